//! The part of a cluster's topics that somebody asks about.

use std::collections::BTreeMap;

/// Sorted, and none starts with another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamePrefixes(Vec<String>);

impl NamePrefixes {
    pub fn new<'a>(prefixes: impl IntoIterator<Item = &'a str>) -> Self {
        let mut prefixes: Vec<_> = prefixes.into_iter().map(String::from).collect();
        prefixes.sort();
        prefixes.dedup_by(|longer, kept| longer.starts_with(kept.as_str()));
        Self(prefixes)
    }

    pub fn all() -> Self {
        Self::new([""])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn matches(&self, name: &str) -> bool {
        let before = &self.0[..self.0.partition_point(|prefix| prefix.as_str() <= name)];
        before.last().is_some_and(|prefix| name.starts_with(prefix))
    }

    /// The entries of a map by name that match, found without reading the others.
    pub fn select<'a, T>(
        &'a self,
        topics: &'a BTreeMap<String, T>,
    ) -> impl Iterator<Item = (&'a String, &'a T)> {
        self.0.iter().flat_map(|prefix| {
            let from_start = topics.range(prefix.clone()..);
            from_start.take_while(move |(name, _)| name.starts_with(prefix))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_is_found_once_however_the_prefixes_nest() {
        let prefixes = NamePrefixes::new(["b.x", "d", "b.", "b.", "b.xy"]);
        let names = ["a", "b", "b.", "b.x", "b.z", "c", "d", "dd", "e"];
        let topics: BTreeMap<_, _> = names.iter().map(|name| (name.to_string(), ())).collect();
        let expected = ["b.", "b.x", "b.z", "d", "dd"];
        let selected: Vec<_> = prefixes.select(&topics).map(|(name, ())| name).collect();
        assert_eq!(selected, expected);
        let matching: Vec<_> = names.into_iter().filter(|n| prefixes.matches(n)).collect();
        assert_eq!(matching, expected);
    }
}
