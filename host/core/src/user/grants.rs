//! The KafkaTopicGrants that are known, by whom they are for.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Grant;
use super::links::Links;
use crate::kafka::acl::Pattern;
use crate::object::Key;
use crate::store::{Store, Watch};

#[derive(Default)]
pub struct Grants {
    store: Store<Grant>,
    by_grantee: Links<String>,
    by_topic: Links<Pattern>,
    /// A watch that fails later leaves its grants as they were last seen.
    listed: BTreeSet<Watch>,
    pub(super) enqueued: BTreeSet<Key>,
}

impl Grants {
    /// The grants that are ours.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Grant>> {
        self.store.values()
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Grant>> {
        self.store.get(key)
    }

    /// The grants to a namespace.
    pub fn to(&self, namespace: &str) -> impl Iterator<Item = &Arc<Grant>> + use<'_> {
        let keys = self.by_grantee.of(namespace);
        keys.filter_map(|key| self.store.get(key))
    }

    /// The grants to a namespace that cover these topics, each with the pattern that does. Those
    /// of one pattern and one namespace come together.
    pub(super) fn over(&self, namespace: &str, topics: &Pattern) -> Vec<(&Pattern, &Grant)> {
        if self.to(namespace).next().is_none() {
            return Vec::new();
        }
        let starts = (1..=topics.name.len()).filter_map(|end| topics.name.get(..end));
        let name = (!topics.is_prefix()).then(|| topics.clone());
        let patterns = starts.map(Pattern::prefix).chain(name);
        let links = patterns.flat_map(|pattern| self.by_topic.entries(&pattern));
        let links = links.filter(|(_, key)| self.by_grantee.has(namespace, key));
        let grants = links.filter_map(|(pattern, key)| Some((pattern, &**self.store.get(key)?)));
        grants.collect()
    }

    pub(super) fn enqueue_for(&mut self, topic: &str) {
        let naming = self.by_topic.of(&Pattern::literal(topic));
        self.enqueued.extend(naming.cloned());
    }

    pub(super) fn were_listed(&self, watch: &Watch) -> bool {
        self.listed.contains(watch)
    }

    /// Notes a whole list, and gives what is missing from it.
    pub(super) fn listed(&mut self, watch: &Watch, keys: &BTreeSet<Key>) -> Vec<Key> {
        self.listed.insert(watch.clone());
        self.store.missing_from(watch, keys)
    }

    /// Stores or drops a grant, and gives the namespaces whose access may have changed.
    pub(super) fn replace(&mut self, key: &Key, new: Option<Arc<Grant>>) -> Vec<String> {
        let old = self.store.remove(key);
        self.by_grantee.unlink(grantees(&old), key);
        self.by_grantee.link(grantees(&new), key);
        self.by_topic.unlink(topics(&old), key);
        self.by_topic.link(topics(&new), key);
        if let Some(new) = &new {
            self.store.insert(Arc::clone(new));
        }
        let is_same = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| {
            old.spec == new.spec && old.metadata.is_same_but_for_version(&new.metadata)
        });
        if is_same {
            return Vec::new();
        }
        self.enqueued.insert(key.clone());
        [grantees(&old), grantees(&new)].concat()
    }
}

fn grantees(grant: &Option<Arc<Grant>>) -> Vec<String> {
    let spec = grant.as_ref().and_then(|grant| grant.in_force());
    spec.map_or_else(Vec::new, |spec| spec.namespaces.clone())
}

fn topics(grant: &Option<Arc<Grant>>) -> Vec<Pattern> {
    let spec = grant.as_ref().and_then(|grant| grant.in_force());
    spec.map_or_else(Vec::new, |spec| spec.patterns().collect())
}
