//! `topickeeper/confirm`: the consent to what cannot be taken back.

use super::Topic;
use super::plan::{Drastic, guarded_keys};
use crate::kafka::config_value::same;
use crate::object::{Condition, Finding, Reason, config_field, quoted};

/// A list separated by `;`. Each item names exactly what it allows.
pub const CONFIRM_ANNOTATION: &str = "topickeeper/confirm";

/// Its message is the items that a resource waits for, for programs to read.
const CONDITION: &str = "Unconfirmed";

pub const CONFIRM_DELETE: &str = "delete";
const TOPIC_ID: &str = "topicId";
const REPLICAS: &str = "replicas";

/// All that can stand before the `=` of an item.
pub fn confirmable_keys() -> Vec<&'static str> {
    [TOPIC_ID, REPLICAS]
        .into_iter()
        .chain(guarded_keys())
        .collect()
}

/// Something that waits to be confirmed.
pub(crate) struct Question {
    key: String,
    value: String,
    field: String,
    /// What would happen.
    what: String,
}

impl Question {
    pub(crate) fn drastic(Drastic { key, from, to }: Drastic) -> Self {
        let (from, shown) = (quoted(&from), quoted(&to));
        Self {
            what: format!("changing {key} from {from} to {shown} can make Kafka discard records"),
            field: config_field(&key),
            key,
            value: to,
        }
    }

    pub(crate) fn fewer_replicas(from: u32, to: u32) -> Self {
        Self {
            key: REPLICAS.into(),
            value: to.to_string(),
            field: "spec.replicas".into(),
            what: format!("going from {from} replicas to {to} removes copies of every record"),
        }
    }

    pub(crate) fn other_topic(name: &str, recorded: &str, found: &str) -> Self {
        Self {
            key: TOPIC_ID.into(),
            value: found.into(),
            field: "spec".into(),
            what: format!(
                "the topic {} has the id {found} and is not the one on record, {recorded}: \
                 somebody has replaced it, or this is another Kafka cluster. Nothing in it is \
                 changed, and deleting this resource keeps it",
                quoted(name)
            ),
        }
    }

    pub(crate) fn field(&self) -> &str {
        &self.field
    }

    fn item(&self) -> String {
        format!("{}={}", self.key, self.value)
    }
}

/// The refusals for some questions. Each gives the one annotation that answers them all.
pub(crate) fn findings(topic: &Topic, questions: &[Question]) -> Vec<Finding> {
    let items: Vec<_> = questions.iter().map(Question::item).collect();
    let annotation = quoted(&topic.confirmation_with(&items));
    let finding = |question: &Question| {
        let message = format!(
            "{}; to go ahead, add the annotation {CONFIRM_ANNOTATION}: {annotation}",
            question.what
        );
        Finding {
            confirm: Some(question.item()),
            ..Finding::refuse(
                Reason::ConfirmationNeeded,
                "confirm",
                &question.field,
                message,
            )
        }
    };
    questions.iter().map(finding).collect()
}

pub(crate) fn condition(findings: &[Finding]) -> Option<Condition> {
    let items: Vec<_> = findings
        .iter()
        .filter_map(|f| f.confirm.as_deref())
        .collect();
    let reason = Reason::ConfirmationNeeded.as_str();
    (!items.is_empty()).then(|| Condition::new(CONDITION, reason, items.join(";")))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(';')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// True when a list allows deleting with no trash, and with no wait for clients.
pub(crate) fn allows_deletion(list: &str) -> bool {
    items(list).any(|item| item == CONFIRM_DELETE)
}

fn split(item: &str) -> (&str, &str) {
    let (key, value) = item.split_once('=').unwrap_or((item, ""));
    (key.trim(), value.trim())
}

impl Topic {
    fn confirmed(&self) -> impl Iterator<Item = &str> {
        items(self.annotation(CONFIRM_ANNOTATION).unwrap_or_default())
    }

    fn confirms(&self, key: &str, value: &str) -> bool {
        self.confirmed().map(split).any(|(given_key, given)| {
            given_key == key && (given == value || (key != TOPIC_ID && same(given, value)))
        })
    }

    pub(crate) fn answers(&self, question: &Question) -> bool {
        self.confirms(&question.key, &question.value)
    }

    pub(crate) fn confirms_deletion(&self) -> bool {
        self.annotation(CONFIRM_ANNOTATION)
            .is_some_and(allows_deletion)
    }

    pub(crate) fn confirms_topic_id(&self, id: &str) -> bool {
        self.confirms(TOPIC_ID, id)
    }

    /// The items that the status waits for and the annotation lacks. A status that describes an
    /// older spec waits for nothing.
    pub fn unconfirmed(&self) -> Vec<String> {
        let is_current = self.status.observed_generation == Some(self.metadata.generation);
        let condition = self.status.condition(CONDITION).filter(|_| is_current);
        let waiting = items(condition.map_or("", |condition| &condition.message));
        let lacking = waiting.filter(|item| !self.confirms(split(item).0, split(item).1));
        lacking.map(String::from).collect()
    }

    /// The annotation's value with these items, in place of older ones for the same keys.
    pub fn confirmation_with(&self, new: &[String]) -> String {
        let is_replaced = |item: &str| new.iter().any(|new| split(new).0 == split(item).0);
        let kept = self.confirmed().filter(|item| !is_replaced(item));
        let all: Vec<_> = kept.chain(new.iter().map(String::as_str)).collect();
        all.join(";")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn annotated(value: &str) -> Topic {
        let metadata = json!({"annotations": {CONFIRM_ANNOTATION: value}});
        Topic::from_json(&json!({"metadata": metadata})).unwrap()
    }

    #[test]
    fn an_item_allows_exactly_what_it_names() {
        let topic = annotated(" retention.ms = 60000 ;cleanup.policy=compact, delete;;topicId=01");
        for (key, value, expected) in [
            ("retention.ms", "60000", true),
            ("retention.ms", "6000", false),
            ("delete.retention.ms", "60000", false),
            ("cleanup.policy", "compact,delete", true),
            ("cleanup.policy", "compact", false),
            ("topicId", "01", true),
            ("topicId", "1", false),
        ] {
            assert_eq!(topic.confirms(key, value), expected, "{key}={value}");
        }
    }

    #[test]
    fn the_annotation_to_paste_keeps_what_else_is_confirmed() {
        let topic = annotated("topicId=x; retention.ms=1");
        let new = ["retention.ms=2".to_owned(), "replicas=1".to_owned()];
        assert_eq!(
            topic.confirmation_with(&new),
            "topicId=x;retention.ms=2;replicas=1"
        );
    }
}
