//! The map behind a resource's labels, annotations and config.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Sorted by key, and no larger than its entries. A `BTreeMap` of one entry has room for eleven,
/// which would be half of what the operator keeps for a topic.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, V>", into = "BTreeMap<String, V>")]
pub struct SmallMap<V: Clone>(Box<[(String, V)]>);

impl<V: Clone> SmallMap<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        let index = self
            .0
            .binary_search_by(|(other, _)| other.as_str().cmp(key));
        index.ok().map(|index| &self.0[index].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, key: String, value: V) -> Option<V> {
        self.edit(|map| map.insert(key, value))
    }

    pub fn remove(&mut self, key: &str) -> Option<V> {
        self.get(key)?;
        self.edit(|map| map.remove(key))
    }

    /// Changes are rare, so they go by way of a `BTreeMap`.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut BTreeMap<String, V>) -> T) -> T {
        let mut map = std::mem::take(self).into();
        let result = change(&mut map);
        *self = map.into();
        result
    }
}

impl<V: Clone> Default for SmallMap<V> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<V: Clone> From<BTreeMap<String, V>> for SmallMap<V> {
    fn from(map: BTreeMap<String, V>) -> Self {
        let mut entries = Vec::with_capacity(map.len());
        entries.extend(map);
        Self(entries.into())
    }
}

impl<V: Clone> FromIterator<(String, V)> for SmallMap<V> {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        BTreeMap::from_iter(entries).into()
    }
}

impl<V: Clone> From<SmallMap<V>> for BTreeMap<String, V> {
    fn from(map: SmallMap<V>) -> Self {
        map.0.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_btree_map_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut small, mut plain) = (SmallMap::default(), BTreeMap::new());
        for value in 0..500 {
            let key = random.u8(..12).to_string();
            assert_eq!(small.get(&key), plain.get(&key));
            match random.bool() {
                true => assert_eq!(small.insert(key.clone(), value), plain.insert(key, value)),
                false => assert_eq!(small.remove(&key), plain.remove(&key)),
            }
            assert!(small.iter().eq(&plain));
        }
        let json = serde_json::json!(small);
        assert_eq!(json, serde_json::json!(plain));
        assert_eq!(
            serde_json::from_value::<SmallMap<i32>>(json).unwrap(),
            small
        );
    }
}
