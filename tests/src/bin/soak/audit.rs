//! Compares what a tenant remembers with what Kubernetes and Kafka hold in the end.

use std::collections::BTreeSet;

use topickeeper_tests::{TopicView, Value, condition, wait_within};

use crate::stage::PATIENCE;
use crate::tenant::{Resource, Slot, Tenant};

const FINALIZER: &str = "strimzi.io/topic-operator";

/// A restarted broker can give a topic config keys of an earlier namesake, and nothing tells of it.
/// Only a resync finds those.
#[derive(Clone, Copy, PartialEq)]
pub enum StrayKeys {
    Tolerated,
    Gone,
}

/// Waits until everything agrees, then reads the records back.
pub fn check(tenant: &Tenant, stray_keys: StrayKeys) {
    let (kafka, namespace) = (&tenant.stage.rig.kafka, tenant.namespace);
    let what = format!("the namespace {} to come to rest", namespace.name);
    wait_within(PATIENCE, &what, || {
        let mut strays = kafka.names(&namespace.prefixed(""));
        let mut problems = Vec::new();
        let mut entries = entries(tenant);
        for slot in &tenant.slots {
            let name = namespace.prefixed(&slot.name);
            strays.remove(&name);
            // One that was deleted in haste has an entry if Kafka could not say that it was empty.
            let has_entry = entries.remove(&name);
            if has_entry != slot.in_trash && !slot.in_doubt {
                problems.push(format!("{name} has an entry: {has_entry}\n  {slot:?}"));
            }
            let (object, mut topic) = (tenant.read(slot), kafka.describe(&name));
            if let Some(topic) = topic
                .as_mut()
                .filter(|_| stray_keys == StrayKeys::Tolerated)
            {
                topic.config.retain(|key, _| slot.config.contains_key(key));
            }
            if let Some(count) = slot.replicas.filter(|_| slot.resource == Resource::Present) {
                let replicas = kafka.replicas(&name);
                if replicas.iter().any(|brokers| brokers.len() != count) {
                    problems.push(format!("{name} is on the brokers {replicas:?}\n  {slot:?}"));
                }
            }
            if (topic.iter().flat_map(|t| t.config.keys())).any(|key| key.contains("throttled")) {
                problems.push(format!("{name} has a throttle left\n  {topic:?}"));
            }
            if let Some(problem) = problem(slot, object.as_ref(), topic.as_ref()) {
                let status = object.unwrap_or_default()["status"].take();
                problems.push(format!(
                    "{name} {problem}\n  {slot:?}\n  {status}\n  {topic:?}"
                ));
            }
        }
        problems.extend(
            entries
                .iter()
                .map(|name| format!("{name} has left an entry")),
        );
        problems.extend(strays.iter().map(|name| format!("{name} should be gone")));
        problems
            .is_empty()
            .then_some(())
            .ok_or_else(|| problems.join("\n"))
    });
    for slot in &tenant.slots {
        let Some(data) = &slot.data else { continue };
        let name = namespace.prefixed(&slot.name);
        let records = kafka.records(&name);
        for record in &data.records {
            assert!(records.contains(record), "{name} lost {record}");
        }
    }
}

/// The Kafka names that a tenant has in the trash.
fn entries(tenant: &Tenant) -> BTreeSet<String> {
    let rig = &tenant.stage.rig;
    let all = rig
        .kube
        .list("kafka.strimzi.io/v1", "DeletedKafkaTopic", &rig.home.name);
    let names = all
        .iter()
        .filter_map(|entry| entry["spec"]["topicName"].as_str());
    let own = names.filter(|name| name.starts_with(&tenant.namespace.prefixed("")));
    own.map(String::from).collect()
}

fn problem(slot: &Slot, object: Option<&Value>, topic: Option<&TopicView>) -> Option<&'static str> {
    let id = topic.map(|topic| &topic.id);
    if slot.data.as_ref().is_some_and(|data| Some(&data.id) != id) {
        return Some("was lost, or has a new id");
    }
    if id.is_some() && id == slot.deleted_id.as_ref() {
        return Some("was not deleted");
    }
    if slot.resource != Resource::Present {
        let may_stay = slot.data.is_some() || slot.in_doubt;
        return match (object, topic) {
            (Some(_), _) => Some("is stuck on its finalizer"),
            (None, Some(_)) if !may_stay => Some("should be gone"),
            (None, _) => None,
        };
    }
    let (Some(object), Some(topic)) = (object, topic) else {
        return Some("is missing");
    };
    let (metadata, status) = (&object["metadata"], &object["status"]);
    let is_current = status["observedGeneration"] == metadata["generation"];
    let checks = [
        (is_current, "has an old status"),
        (
            condition(object, "Ready")["status"] == "True",
            "is not ready",
        ),
        (status["topicId"] == topic.id, "has the wrong id on record"),
        (status["replicasChange"].is_null(), "is still changing"),
        (metadata["finalizers"][0] == FINALIZER, "has no finalizer"),
        (
            topic.partitions == slot.partitions,
            "has the wrong partitions",
        ),
        (topic.config == slot.config, "has the wrong config"),
    ];
    let failed = checks.into_iter().find(|(holds, _)| !holds);
    failed.map(|(_, problem)| problem)
}

#[cfg(test)]
mod tests {
    use topickeeper_tests::json;

    use super::*;
    use crate::tenant::Data;

    struct End {
        slot: Slot,
        object: Option<Value>,
        topic: Option<TopicView>,
    }

    fn sound() -> End {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        End {
            slot: Slot {
                resource: Resource::Present,
                partitions: 1,
                data: Some(Data {
                    id: "id".into(),
                    records: Vec::new(),
                }),
                ..Slot::default()
            },
            object: Some(json!({
                "metadata": {"generation": 2, "finalizers": [FINALIZER]},
                "status": {"observedGeneration": 2, "topicId": "id", "conditions": ready},
            })),
            topic: Some(TopicView {
                id: "id".into(),
                partitions: 1,
                replicas: 1,
                config: [].into(),
            }),
        }
    }

    impl End {
        fn set(&mut self, pointer: &str, value: Value) {
            *self.object.as_mut().unwrap().pointer_mut(pointer).unwrap() = value;
        }

        fn let_go(&mut self) {
            (self.slot.resource, self.slot.data) = (Resource::Deleting, None);
            self.object = None;
        }
    }

    #[test]
    fn each_wrong_ending_is_found() {
        type Damage = fn(&mut End);
        #[rustfmt::skip]
        let endings: [(Damage, &str); 13] = [
            (|_| {}, ""),
            (|end| end.topic = None, "was lost, or has a new id"),
            (|end| end.topic.as_mut().unwrap().id = "new".into(), "was lost, or has a new id"),
            (|end| end.slot.deleted_id = Some("id".into()), "was not deleted"),
            (|end| end.slot.resource = Resource::Deleting, "is stuck on its finalizer"),
            (End::let_go, "should be gone"),
            (|end| end.object = None, "is missing"),
            (|end| end.set("/metadata/generation", json!(3)), "has an old status"),
            (|end| end.set("/status/conditions", json!([])), "is not ready"),
            (|end| end.set("/status/topicId", json!("old")), "has the wrong id on record"),
            (|end| end.set("/metadata/finalizers", json!([])), "has no finalizer"),
            (|end| end.slot.partitions = 2, "has the wrong partitions"),
            (|end| end.slot.config = [("a".into(), "1".into())].into(), "has the wrong config"),
        ];
        for (damage, expected) in endings {
            let mut end = sound();
            damage(&mut end);
            let found = problem(&end.slot, end.object.as_ref(), end.topic.as_ref());
            assert_eq!(found.unwrap_or_default(), expected);
        }
    }
}
