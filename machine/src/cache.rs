//! A cache bounded in bytes, which sheds the least recently used, and only when told to.

use std::hash::Hash;

use foldhash::HashMap;

/// An entry stays one batch longer for so many bytes. Replaying a large instance is then never much of a batch's work.
const BYTES_PER_BATCH_OF_GRACE: usize = 16 << 10;

pub(crate) struct Cache<K, V> {
    entries: HashMap<K, Entry<V>>,
    bytes: usize,
    most_bytes: usize,
    /// Counts the batches that have touched something.
    batch: u64,
    is_touched: bool,
}

struct Entry<V> {
    value: V,
    bytes: usize,
    touched_in: u64,
}

impl<V> Entry<V> {
    /// The last batch that it must outlast.
    fn stays_until(&self) -> u64 {
        self.touched_in + (self.bytes / BYTES_PER_BATCH_OF_GRACE) as u64
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(most_bytes: usize) -> Self {
        Self { entries: HashMap::default(), bytes: 0, most_bytes, batch: 0, is_touched: false }
    }

    pub fn get(&mut self, key: &K) -> Option<&mut V> {
        let entry = self.entries.get_mut(key)?;
        (entry.touched_in, self.is_touched) = (self.batch, true);
        Some(&mut entry.value)
    }

    pub fn put(&mut self, key: K, value: V, bytes: usize) {
        let replaced = self.entries.insert(key, Entry { value, bytes, touched_in: self.batch });
        self.bytes = self.bytes + bytes - replaced.map_or(0, |entry| entry.bytes);
        self.is_touched = true;
    }

    pub fn remove(&mut self, key: &K) {
        self.bytes -= self.entries.remove(key).map_or(0, |entry| entry.bytes);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.most_bytes);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter().map(|(key, entry)| (key, &entry.value))
    }

    /// Ends a batch. What that has touched stays: an instance larger than the cache would else be replayed for
    /// each of its commands.
    pub fn shed(&mut self) {
        if !std::mem::take(&mut self.is_touched) {
            return;
        }
        if self.bytes > self.most_bytes {
            // A quarter more than it must, since this goes through all entries.
            let mut ages: Vec<_> =
                self.entries.values().map(|entry| (entry.stays_until(), entry.bytes)).collect();
            ages.sort_unstable_by_key(|(until, _)| *until);
            let mut left = self.bytes;
            let shed = ages.iter().take_while(|(until, bytes)| {
                let is_over = left > self.most_bytes / 4 * 3;
                left -= bytes;
                is_over && *until < self.batch
            });
            if let Some(&(last, _)) = shed.last() {
                let gone = self.entries.extract_if(|_, entry| entry.stays_until() <= last);
                self.bytes -= gone.map(|(_, entry)| entry.bytes).sum::<usize>();
            }
        }
        self.batch += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{BYTES_PER_BATCH_OF_GRACE, Cache};

    fn keys(cache: &Cache<char, ()>) -> String {
        cache.iter().map(|(key, _)| key).collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn it_sheds_the_oldest_but_never_what_the_last_batch_touched() {
        let mut cache = Cache::new(28);
        "abcd".chars().for_each(|key| cache.put(key, (), 10));
        cache.shed();
        cache.shed();
        assert_eq!(keys(&cache), "abcd");
        for (touched, left) in [("ab", "ab"), ("c", "c")] {
            touched.chars().for_each(|key| cache.put(key, (), 10));
            cache.shed();
            assert_eq!(keys(&cache), left);
        }
    }

    #[test]
    fn a_large_entry_outlasts_some_batches_of_other_work() {
        let mut cache = Cache::new(100);
        cache.put('z', (), 2 * BYTES_PER_BATCH_OF_GRACE);
        for left in ["az", "az", "az", "a"] {
            cache.put('a', (), 10);
            cache.shed();
            assert_eq!(keys(&cache), left);
        }
    }
}
