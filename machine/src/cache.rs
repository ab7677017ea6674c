//! A cache bounded in bytes, which sheds the least recently used, and only when told to.

use std::hash::Hash;

use foldhash::HashMap;

/// The largest entry stays one batch longer for so many bytes, and does not count meanwhile. Replaying a very large
/// instance is then never much of a batch's work.
const BYTES_PER_BATCH_OF_GRACE: usize = 16 << 10;

pub(crate) struct Cache<K, V> {
    entries: HashMap<K, Entry<V>>,
    bytes: usize,
    most_bytes: usize,
    /// Counts the batches that have touched something.
    batch: u64,
    is_touched: bool,
    /// The size of the entry that was last spared, and the end of its grace. Until then it need not be looked for again.
    spared: (usize, u64),
}

struct Entry<V> {
    value: V,
    bytes: usize,
    touched_in: u64,
}

impl<V> Entry<V> {
    fn grace_ends(&self) -> u64 {
        self.touched_in + (self.bytes / BYTES_PER_BATCH_OF_GRACE) as u64
    }

    /// Entries are told apart by this, so that the order of the map decides nothing.
    fn rank(&self) -> (usize, u64) {
        (self.bytes, self.touched_in)
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            entries: HashMap::default(),
            bytes: 0,
            most_bytes,
            batch: 0,
            is_touched: false,
            spared: (0, 0),
        }
    }

    pub fn get(&mut self, key: &K) -> Option<&mut V> {
        let entry = self.entries.get_mut(key)?;
        (entry.touched_in, self.is_touched) = (self.batch, true);
        Some(&mut entry.value)
    }

    /// This does not count as a use.
    pub fn peek(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    pub fn put(&mut self, key: K, value: V, bytes: usize) {
        let replaced = self.entries.insert(key, Entry { value, bytes, touched_in: self.batch });
        self.bytes = self.bytes + bytes - replaced.map_or(0, |entry| entry.bytes);
        self.is_touched = true;
    }

    pub fn remove(&mut self, key: &K) {
        let bytes = self.entries.remove(key).map_or(0, |entry| entry.bytes);
        self.bytes -= bytes;
        if bytes > self.most_bytes / 4 {
            self.spared = (0, 0);
        }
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
        let (spared_bytes, until) = self.spared;
        if self.bytes > self.most_bytes + if self.batch <= until { spared_bytes } else { 0 } {
            self.shed_oldest();
        }
        self.batch += 1;
    }

    fn shed_oldest(&mut self) {
        let large = self.entries.values().filter(|entry| {
            entry.bytes > BYTES_PER_BATCH_OF_GRACE.max(self.most_bytes / 4)
                && entry.grace_ends() >= self.batch
        });
        let largest = large.max_by_key(|entry| entry.rank());
        let spared = largest.map(Entry::rank);
        self.spared = largest.map_or((0, 0), |entry| (entry.bytes, entry.grace_ends()));
        let others = self.entries.values().filter(|entry| Some(entry.rank()) != spared);
        let mut ages: Vec<_> = others.map(|entry| (entry.touched_in, entry.bytes)).collect();
        let mut left: usize = ages.iter().map(|(_, bytes)| bytes).sum();
        if left <= self.most_bytes {
            return;
        }
        ages.sort_unstable_by_key(|(touched_in, _)| *touched_in);
        // A quarter more than it must, since this goes through all entries.
        let shed = ages.iter().take_while(|(touched_in, bytes)| {
            let is_over = left > self.most_bytes / 4 * 3;
            left -= bytes;
            is_over && *touched_in < self.batch
        });
        if let Some(&(last, _)) = shed.last() {
            let gone =
                self.entries.extract_if(|_, entry| entry.touched_in <= last && Some(entry.rank()) != spared);
            self.bytes -= gone.map(|(_, entry)| entry.bytes).sum::<usize>();
        }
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

    #[test]
    fn only_one_large_entry_does() {
        let mut cache = Cache::new(100);
        for key in 'a'..='f' {
            cache.put(key, (), 100 * BYTES_PER_BATCH_OF_GRACE);
            cache.shed();
        }
        assert_eq!(keys(&cache), "f");
    }
}
