//! What earlier releases stored in clusters opens whole, and still means the same.

mod support;

use serde_json::{Value, json};
use topickeeper_core::forecast::{Forecast, Snapshot};
use topickeeper_core::options::Options;
use topickeeper_core::policy::Policy;
use topickeeper_core::reconcile::State;
use topickeeper_core::resource::Topic;
use topickeeper_core::scope::{Scope, ScopeSettings};

fn release_0_1() -> Vec<Value> {
    serde_saphyr::from_str_multiple(include_str!("stored/0.1.yaml")).unwrap()
}

#[test]
fn a_stored_policy_opens_with_every_field() {
    let stored = &release_0_1()[0];
    let policy = Policy::from_json(stored).unwrap();
    assert_eq!(policy.problems, []);
    assert_eq!(json!(policy.spec), stored["spec"]);
    assert_eq!(json!(policy.status), stored["status"]);
}

#[test]
fn a_stored_status_still_delays_a_deletion_whose_policy_has_gone() {
    let stored = &release_0_1()[1];
    let topic = Topic::from_json(stored).unwrap();
    assert_eq!(json!(topic.status), stored["status"]);

    let (pin, mut kafka) = (topic.pin().unwrap(), Snapshot::default());
    (kafka.topics).insert(pin.name.into(), support::live_topic(pin.id, 6, &[].into()));
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "kafka".into(),
        ..ScopeSettings::default()
    });
    let standard = support::loaded().module;
    let forecast = Forecast::new(
        scope.unwrap(),
        Options::default(),
        standard,
        [topic.clone()],
        [],
    );
    let reports = forecast.run(&kafka, "2026-01-02T01:00:00Z".parse().unwrap());
    let due = "2026-01-02T01:30:00Z".parse().unwrap();
    assert_eq!(reports[&topic.key()].state, State::DeletionDelayed(due));
}
