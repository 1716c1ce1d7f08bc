//! A map that finds the keys with which a text starts, in time that does not grow with its size.

use std::collections::{BTreeSet, HashMap};

#[derive(Debug, Clone, Default)]
pub(super) struct Prefixes<T> {
    values: HashMap<Vec<u8>, T>,
    lengths: BTreeSet<usize>,
}

impl<T: Default> Prefixes<T> {
    pub(super) fn entry(&mut self, key: impl Into<Vec<u8>>) -> &mut T {
        let key = key.into();
        self.lengths.insert(key.len());
        self.values.entry(key).or_default()
    }

    /// The values of the keys that start `text`, each with its key's length. The shortest is first.
    pub(super) fn over<'a>(&'a self, text: &[u8]) -> impl Iterator<Item = (usize, &'a T)> {
        let lengths = self.lengths.range(..=text.len());
        lengths.filter_map(|&length| Some((length, self.values.get(&text[..length])?)))
    }
}
