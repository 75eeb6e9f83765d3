//! A bounded cache that threads share.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{hash::Hash, mem, sync::Arc};

/// Keeps two generations of values. Use moves a value to the young one, and when that is full the
/// old one is dropped. Values are made and dropped outside the lock, and live while anyone holds them.
pub(super) struct Cache<K, V> {
    generations: Mutex<[FxHashMap<K, Arc<V>>; 2]>,
    generation_size: usize,
}

impl<K: Copy + Eq + Hash, V> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { generations: Mutex::default(), generation_size: capacity / 2 }
    }

    pub fn get_or_make<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let aged = {
            let [young, old] = &mut *self.generations.lock();
            if let Some(value) = young.get(key) {
                return Ok(value.clone());
            }
            old.remove(key)
        };
        let made = aged.map_or_else(|| make().map(Arc::new), Ok)?;
        let mut generations = self.generations.lock();
        let [young, old] = &mut *generations;
        let evicted = (young.len() >= self.generation_size).then(|| mem::replace(old, mem::take(young)));
        let value = young.entry(*key).or_insert_with(|| made.clone()).clone();
        drop(generations);
        drop(evicted);
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_use_stay_and_the_rest_are_dropped() {
        let cache = Cache::new(8);
        let get = |key: u32| cache.get_or_make(&key, || Ok::<_, ()>(key)).unwrap();
        let (busy, idle) = (Arc::downgrade(&get(0)), Arc::downgrade(&get(1)));
        for key in 2..100 {
            assert_eq!((*get(key), *get(0)), (key, 0));
        }
        assert!(busy.upgrade().is_some() && idle.upgrade().is_none());
        assert!(cache.generations.lock().iter().map(FxHashMap::len).sum::<usize>() <= 8);
    }
}
