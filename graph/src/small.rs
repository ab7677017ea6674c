//! An ordered map and set that allocate nothing while they are small, as they are in most instances, and that stay
//! logarithmic with a million entries.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

/// More entries go into a tree.
const MOST_LISTED: usize = 32;

/// Holds `N` entries in place.
#[derive(Clone)]
pub struct SmallMap<K, V, const N: usize> {
    /// In order. It is empty once there is a tree.
    list: SmallVec<[(K, V); N]>,
    #[expect(clippy::box_collection, reason = "the rare case must not make the common one larger")]
    tree: Option<Box<BTreeMap<K, V>>>,
}

impl<K: Ord, V, const N: usize> SmallMap<K, V, N> {
    pub fn len(&self) -> usize {
        self.tree.as_ref().map_or(self.list.len(), |tree| tree.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// From the end, since the newest is wanted most.
    #[inline]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        match self.list.iter().rfind(|(other, _)| other.borrow() == key) {
            Some((_, value)) => Some(value),
            None => self.get_in_tree(key),
        }
    }

    #[inline(never)]
    fn get_in_tree<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.tree.as_ref()?.get(key)
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        match self.list.iter_mut().rfind(|(other, _)| other == key) {
            Some((_, value)) => Some(value),
            None => self.tree.as_mut()?.get_mut(key),
        }
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        if self.list.len() == MOST_LISTED {
            self.tree = Some(Box::new(std::mem::take(&mut self.list).into_iter().collect()));
        }
        if let Some(tree) = &mut self.tree {
            tree.insert(key, value);
        } else if self.list.last().is_none_or(|(last, _)| *last < key) {
            self.list.push((key, value));
        } else {
            match self.list.binary_search_by(|(other, _)| other.cmp(&key)) {
                Ok(at) => self.list[at].1 = value,
                Err(at) => self.list.insert(at, (key, value)),
            }
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        match self.list.iter().rposition(|(other, _)| other == key) {
            Some(last) if last + 1 == self.list.len() => self.list.pop().map(|(_, value)| value),
            Some(at) => Some(self.list.remove(at).1),
            None => self.tree.as_mut()?.remove(key),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.list.iter().map(|(key, value)| (key, value)).chain(self.tree.as_deref().into_iter().flatten())
    }

    /// None if they are many, so that going through them costs little.
    pub(crate) fn few_values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.list.iter_mut().map(|(_, value)| value)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }
}

impl<K: Ord, const N: usize> SmallMap<K, u64, N> {
    /// Adds one to a key's count, and gives what that was.
    pub(crate) fn count(&mut self, key: K) -> u64 {
        let before = self.get(&key).copied().unwrap_or(0);
        self.insert(key, before + 1);
        before
    }
}

impl<K, V, const N: usize> Default for SmallMap<K, V, N> {
    fn default() -> Self {
        Self { list: SmallVec::new(), tree: None }
    }
}

impl<K: Ord, V, const N: usize> Index<&K> for SmallMap<K, V, N> {
    type Output = V;

    #[inline]
    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the key is in the map")
    }
}

impl<K: Ord, V: PartialEq, const N: usize> PartialEq for SmallMap<K, V, N> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<K: Ord + fmt::Debug, V: fmt::Debug, const N: usize> fmt::Debug for SmallMap<K, V, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<K: Ord + Serialize, V: Serialize, const N: usize> Serialize for SmallMap<K, V, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.iter().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>, const N: usize> Deserialize<'de>
    for SmallMap<K, V, N>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = Vec::<(K, V)>::deserialize(deserializer)?;
        Ok(match entries.len() {
            ..=MOST_LISTED => Self { list: entries.into(), tree: None },
            _ => Self { list: SmallVec::new(), tree: Some(Box::new(entries.into_iter().collect())) },
        })
    }
}

/// A set of tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SmallSet(SmallMap<u64, (), 2>);

impl SmallSet {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: &u64) -> bool {
        self.0.contains_key(id)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &u64> {
        self.0.keys()
    }

    pub(crate) fn insert(&mut self, id: u64) {
        self.0.insert(id, ());
    }

    pub(crate) fn remove(&mut self, id: &u64) {
        self.0.remove(id);
    }
}

#[cfg(test)]
mod tests {
    use perdure_journal::codec::{from_bytes, to_bytes};

    use super::*;
    use crate::Random;

    #[test]
    fn it_is_a_sorted_map_at_every_size() {
        let mut random = Random::new([1; 32]);
        for keys in [3, 40, 200] {
            let (mut small, mut plain) = (SmallMap::<u8, u8, 2>::default(), BTreeMap::new());
            for _ in 0..2000 {
                let [key, value] = random.bytes();
                let key = key % keys;
                if value % 4 == 0 {
                    assert_eq!(small.remove(&key), plain.remove(&key));
                } else {
                    small.insert(key, value);
                    plain.insert(key, value);
                }
                assert!(small.iter().eq(&plain) && small.len() == plain.len());
                assert_eq!(small.get(&(value % keys)), plain.get(&(value % keys)));
            }
            assert_eq!(from_bytes(&to_bytes(&small)), Ok(small));
        }
    }
}
