//! What earlier releases stored in clusters opens whole, and still means the same.

mod support;

use serde_json::{Value, json};
use topickeeper_core::crd;
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::index::Object;
use topickeeper_core::object::{Kind, Resource};
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::tenancy::{Deletion, Policy};
use topickeeper_core::tenant::Tenant;
use topickeeper_core::topic::{DeletedTopic, Kept, Options, Report, State, Topic};
use topickeeper_core::user::{Grant, User};

fn samples() -> Vec<Value> {
    let files = [
        include_str!("stored/0.1.yaml"),
        include_str!("stored/0.1-more.yaml"),
        include_str!("stored/trash.yaml"),
        include_str!("stored/existing.yaml"),
        include_str!("stored/tenant.yaml"),
        include_str!("stored/users.yaml"),
    ];
    let read = |file| serde_saphyr::from_str_multiple::<Value, Vec<_>>(file).unwrap();
    files.into_iter().flat_map(read).collect()
}

fn sample(name: &str) -> Value {
    let named = |sample: &Value| sample["metadata"]["name"] == name;
    samples().into_iter().find(named).unwrap()
}

/// A reconcile of a sample whose policies have gone, while Kafka has its topic.
fn reconciled(name: &str, kafka_name: &str) -> Report {
    let stored = sample(name);
    let topic = Topic::from_json(&stored).unwrap();
    assert!(topic.has_finalizer());
    let id = stored["status"]["topicId"].as_str();
    if id.is_some() {
        assert_eq!(json!(topic.status), stored["status"]);
    }

    let mut kafka = Snapshot::default();
    let live = support::live_topic(id.unwrap_or("unrecorded"), 6, &[].into());
    kafka.topics.insert(kafka_name.into(), live);
    let scope = Scope::new(&ScopeSettings {
        watch: Some(if name == "creating" { "*" } else { "team-a" }.into()),
        operator_namespace: "kafka".into(),
        ..ScopeSettings::default()
    });
    let standard = support::loaded().module;
    let dry_run = DryRun::new(
        scope.unwrap(),
        Options::default(),
        standard,
        [Object::from(topic.clone())],
    );
    let reports = dry_run.run(&kafka, "2026-01-02T01:00:00Z".parse().unwrap());
    reports[&topic.key()].clone()
}

#[test]
fn a_stored_policy_opens_with_every_field() {
    for name in ["teams", "search", "audited", "with-users"] {
        let stored = sample(name);
        let policy = Policy::from_json(&stored).unwrap();
        assert_eq!(policy.problems, []);
        let mut spec = json!(policy.spec);
        spec.as_object_mut()
            .unwrap()
            .retain(|_, field| !field.is_null());
        assert_eq!(spec, stored["spec"]);
        assert_eq!(json!(policy.status), stored["status"]);
    }
}

#[test]
fn a_stored_status_still_delays_a_deletion_whose_policy_has_gone() {
    let due = "2026-01-02T02:30:00Z".parse().unwrap();
    let report = reconciled("orders", "team-a.orders");
    assert_eq!(report.state, State::Trashed(Some(due)));
}

#[test]
fn a_stored_status_still_retains_a_topic_whose_policy_has_gone() {
    let report = reconciled("retained", "team-a.retained");
    assert_eq!(report.state, State::Kept(Kept::Retain));
}

#[test]
fn a_stored_status_counts_in_what_a_move_would_give_up() {
    let settings = ScopeSettings {
        operator_namespace: "kafka".into(),
        ..ScopeSettings::default()
    };
    let (scope, standard) = (Scope::new(&settings).unwrap(), support::loaded().module);
    let dry_run = DryRun::new(scope, Options::default(), standard, Vec::<Object>::new());
    let rules = dry_run.index().tenancy().rules("team-a");
    let protection = |stored: &Value| Topic::from_json(stored).unwrap().protection(&rules);
    assert_eq!(protection(&sample("retained")).0, Deletion::Retain);
    let longer = sample("orders")
        .to_string()
        .replace("deletionDelay: ", "deletionDelay: 30d");
    assert!(protection(&longer.parse().unwrap()).1 > rules.protection().1);
}

#[test]
fn a_stored_annotation_still_binds_a_restored_resource_to_its_topic() {
    let name = "team-a.payments.restored.v1";
    let report = reconciled("restored", name);
    assert_eq!(report.kafka_name.as_deref(), Some(name));
    assert_eq!(report.state, State::Ready);
}

#[test]
fn a_stored_entry_in_the_trash_opens_with_every_field() {
    let stored = sample("team-a-carts-7c9e6679");
    let entry = DeletedTopic::from_json(&stored).unwrap();
    assert_eq!(
        (json!(entry.spec), json!(entry.status)),
        (stored["spec"].clone(), stored["status"].clone())
    );
    assert_eq!(entry.origin.key().to_string(), "team-a/carts");
    assert!(entry.is_in_use() && entry.is_emptied() && entry.held().is_some());
}

#[test]
fn a_stored_tenant_opens_with_every_field() {
    let stored = sample("my-cluster");
    let tenant = Tenant::from_json(&stored).unwrap();
    assert_eq!(json!(tenant.status), stored["status"]);
    assert_eq!(
        tenant.platform_policies().unwrap()[0].spec.max_partitions,
        Some(24)
    );
    assert!(tenant.trash().unwrap()[0].is_in_use());
}

#[test]
fn a_stored_status_still_says_what_waits_to_be_confirmed() {
    let topic = Topic::from_json(&sample("unconfirmed")).unwrap();
    assert_eq!(topic.unconfirmed(), ["retention.ms=604800"]);
}

#[test]
fn a_stored_creation_still_gives_a_namespace_that_is_not_admitted_its_own_topic() {
    let report = reconciled("creating", "prod.creating");
    assert_eq!((report.state, report.binding), (State::Ready, None));
}

#[test]
fn stored_users_and_grants_open_whole() {
    for name in ["app", "signer"] {
        let user = User::from_json(&sample(name)).unwrap();
        assert_eq!(json!(user.status), sample(name)["status"]);
        assert_eq!(user.principal(), user.status.username);
        assert!(user.has_finalizer());
    }
    let stored = sample("orders-for-search");
    let grant = Grant::from_json(&stored).unwrap();
    assert_eq!(json!(grant.in_force()), stored["spec"]);
    assert_eq!(json!(grant.status), stored["status"]);
    let stored = sample("with-grants");
    let tenant = Tenant::from_json(&stored).unwrap();
    assert_eq!(json!(tenant.status.grants), stored["status"]["grants"]);
}

/// So a release that adds a field also adds a sample.
#[test]
fn every_field_of_the_crds_is_in_some_sample() {
    fn unused(schema: &Value, values: &[&Value], path: &str) -> Vec<String> {
        if schema["items"].is_object() {
            let items = values.iter().filter_map(|value| value.as_array()).flatten();
            return unused(&schema["items"], &items.collect::<Vec<_>>(), path);
        }
        let mut found = Vec::new();
        for (key, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{key}");
            match values
                .iter()
                .filter_map(|value| value.get(key))
                .collect::<Vec<_>>()
            {
                given if given.is_empty() => found.push(path),
                given => found.extend(unused(field, &given, &path)),
            }
        }
        found
    }
    let samples = samples();
    for definition in Kind::ALL.map(crd::of) {
        let kind = definition["spec"]["names"]["kind"].as_str().unwrap();
        let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let own: Vec<_> = samples
            .iter()
            .filter(|sample| sample["kind"] == kind)
            .collect();
        assert_eq!(unused(schema, &own, kind), [""; 0]);
    }
}
