//! Compares what a tenant remembers with what Kubernetes and Kafka hold in the end.

use topickeeper_tests::{TopicView, Value, condition, wait_within};

use crate::stage::PATIENCE;
use crate::tenant::{Resource, Slot, Tenant};

const FINALIZER: &str = "strimzi.io/topic-operator";

/// Waits until everything agrees, then reads the records back.
pub fn check(tenant: &Tenant) {
    let (kafka, namespace) = (&tenant.stage.rig.kafka, tenant.namespace);
    let what = format!("the namespace {} to come to rest", namespace.name);
    wait_within(PATIENCE, &what, || {
        let mut strays = kafka.names(&namespace.prefixed(""));
        let mut problems = Vec::new();
        for slot in &tenant.slots {
            let name = namespace.prefixed(&slot.name);
            strays.remove(&name);
            let (object, topic) = (tenant.read(slot), kafka.describe(&name));
            if let Some(problem) = problem(slot, object.as_ref(), topic.as_ref()) {
                let status = object.unwrap_or_default()["status"].take();
                problems.push(format!(
                    "{name} {problem}\n  {slot:?}\n  {status}\n  {topic:?}"
                ));
            }
        }
        problems.extend(strays.iter().map(|name| format!("{name} should be gone")));
        (problems.is_empty().then_some(())).ok_or_else(|| problems.join("\n"))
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
