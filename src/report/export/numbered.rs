//! Gives each distinct shader or pipeline one place in a program's tables.

use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Values, numbered in the order in which their keys first came.
pub(super) struct Numbered<K, V> {
    numbers: FxHashMap<K, usize>,
    pub values: Vec<V>,
}

impl<K: Hash + Eq, V> Numbered<K, V> {
    pub fn new() -> Self {
        Self { numbers: FxHashMap::default(), values: Vec::new() }
    }

    /// The number that a key has been given.
    pub fn number_of(&self, key: &K) -> usize {
        self.numbers[key]
    }

    pub fn number(&mut self, key: K, make: impl FnOnce(&K) -> V) -> usize {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.values.push(make(key));
            self.values.len() - 1
        })
    }
}
