//! A cache bounded in bytes, which sheds the least recently used, and only when told to.

use std::hash::Hash;

use lru::LruCache;

pub(crate) struct Cache<K, V> {
    entries: LruCache<K, Entry<V>>,
    bytes: usize,
    most_bytes: usize,
    /// Counts the batches that have touched something.
    batch: u64,
}

struct Entry<V> {
    value: V,
    bytes: usize,
    touched_in: u64,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(most_bytes: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, most_bytes, batch: 0 }
    }

    pub fn get(&mut self, key: &K) -> Option<&mut V> {
        let entry = self.entries.get_mut(key)?;
        entry.touched_in = self.batch;
        Some(&mut entry.value)
    }

    pub fn put(&mut self, key: K, value: V, bytes: usize) {
        let replaced = self.entries.put(key, Entry { value, bytes, touched_in: self.batch });
        self.bytes = self.bytes + bytes - replaced.map_or(0, |entry| entry.bytes);
    }

    pub fn remove(&mut self, key: &K) {
        self.bytes -= self.entries.pop(key).map_or(0, |entry| entry.bytes);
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
        if self.entries.peek_mru().is_none_or(|(_, newest)| newest.touched_in != self.batch) {
            return;
        }
        while self.bytes > self.most_bytes
            && self.entries.peek_lru().is_some_and(|(_, oldest)| oldest.touched_in != self.batch)
        {
            self.bytes -= self.entries.pop_lru().map_or(0, |(_, entry)| entry.bytes);
        }
        self.batch += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::Cache;

    #[test]
    fn it_sheds_the_oldest_but_never_what_the_last_batch_touched() {
        let mut cache = Cache::new(25);
        let keys = |cache: &Cache<char, ()>| cache.iter().map(|(key, _)| key).collect::<String>();
        "abcd".chars().for_each(|key| cache.put(key, (), 10));
        cache.shed();
        cache.shed();
        assert_eq!(keys(&cache), "dcba");
        cache.get(&'a');
        cache.shed();
        assert_eq!(keys(&cache), "ad");
    }
}
