//! The few entries of the trash that bear on one review.

use topickeeper_core::topic::{DeletedTopic, Topic};

/// A refusal for lack of room names five topics in the trash, and says whether there are more.
const MOST_NEIGHBOURS: usize = 6;

/// The entries that a resource could take back, or be in conflict with. `names` are those that it could mean.
pub(super) fn concerning<'a>(
    entries: impl IntoIterator<Item = &'a DeletedTopic>,
    topic: &Topic,
    names: &[String],
) -> Entries {
    let (key, mut found) = (topic.key(), Entries::default());
    for entry in entries {
        let name = entry.spec.topic_name.as_str();
        let is_named = names.iter().any(|n| n == name) || topic.written_name() == Some(name);
        let is_near = entry.origin.namespace == key.namespace;
        if is_named || (is_near && entry.origin.name == key.name) {
            found.meant.push(entry.clone());
        } else if is_near && found.neighbours.len() < MOST_NEIGHBOURS {
            found.neighbours.push(entry.clone());
        }
    }
    found
}

#[derive(Default)]
pub(super) struct Entries {
    pub meant: Vec<DeletedTopic>,
    /// Others of its namespace, which take up room in its quota.
    pub neighbours: Vec<DeletedTopic>,
}
