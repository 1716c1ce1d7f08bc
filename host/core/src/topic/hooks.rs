//! KafkaTopics that are Helm hooks, which each upgrade deletes and makes anew.
//!
//! Helm 4 does not wait for the deletion. Behind a finalizer, it would apply the new hook to the
//! old one and report success, and the topic would become due with no resource left to save it. So
//! a hook has no finalizer, deleting it keeps its topic, and the next one is handed the pin.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::{Pin, Topic};
use crate::object::Key;

const HOOK_ANNOTATION: &str = "helm.sh/hook";
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(1);
const MOST_REMEMBERED: usize = 10_000;

impl Topic {
    /// One that confirms its deletion is like any other resource.
    pub(super) fn is_hook(&self) -> bool {
        self.annotation(HOOK_ANNOTATION).is_some() && !self.confirms_deletion()
    }
}

/// The pins of hooks that have just gone. Where one is forgotten, the next hook adopts the topic.
#[derive(Default)]
pub(super) struct Hooks(HashMap<Key, Left>);

struct Left {
    name: String,
    id: String,
    first_tidied: Option<Timestamp>,
}

impl Hooks {
    pub(super) fn gone(&mut self, topic: &Topic) {
        let is_kept = topic.is_hook() && topic.is_managed() && self.0.len() < MOST_REMEMBERED;
        if let Some(pin) = topic.pin().filter(|_| is_kept) {
            let left = Left {
                name: pin.name.into(),
                id: pin.id.into(),
                first_tidied: None,
            };
            self.0.insert(topic.key(), left);
        }
    }

    pub(super) fn seen(&mut self, topic: &Topic) {
        if !self.0.is_empty() && topic.pin().is_some() {
            self.0.remove(&topic.key());
        }
    }

    /// The pin of the last hook under this resource's name, unless it asks for another topic.
    pub(super) fn left_for(&self, topic: &Topic) -> Option<Pin<'_>> {
        let Left { name, id, .. } = self.0.get(&topic.key())?;
        let asked = topic.written_name().or(topic.restored_name());
        asked
            .is_none_or(|asked| asked == name)
            .then_some(Pin { name, id })
    }

    pub(super) fn tidy(&mut self, now: Timestamp) {
        self.0.retain(|_, left| {
            now.duration_since(*left.first_tidied.get_or_insert(now)) < REMEMBERED_FOR
        });
    }
}
