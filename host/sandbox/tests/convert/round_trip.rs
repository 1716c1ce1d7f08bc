//! Conversion for an API server: nothing is lost, and no edit is undone.

use serde_json::{Value, json};
use topickeeper_convert::{KEPT_PREFIX, serve};
use topickeeper_yaml::{Edit, FieldPath};

use crate::{CONVERTERS, resource, yaml};

/// Objects with every troublesome field. The properties take random parts of them.
#[rustfmt::skip]
const SAMPLES: &[(&str, &str)] = &[
    ("Kafka", "{zookeeper: {replicas: 3}, entityOperator: {topicOperator: {reconciliationIntervalSeconds: 5, reconciliationIntervalMs: 7}},
        kafka: {resources: {limits: {cpu: 1}}, authorization: {type: opa, url: u}, rack: {type: x}, listeners: [
        {name: a, authentication: {type: oauth, clientId: a}}, {name: b, authentication: {type: custom, secrets: [{key: k}]}}]}}"),
    ("KafkaUser", "authorization: {acls: [{operation: Read, host: a}, {operation: Write, operations: [All]}, {operation: Read, operations: []}]}"),
    ("KafkaConnector", "{pause: true, state: stopped, tasksMax: 1}"),
    ("KafkaBridge", "{bootstrapServers: b, replicas: 2, enableMetrics: true, metricsConfig: {type: t}, tracing: {type: jaeger}}"),
    ("KafkaConnect", "{bootstrapServers: b, groupId: g, config: {group.id: h, offset.storage.topic: 5, k: v}, externalConfiguration: {env: []},
        build: {output: {additionalKanikoOptions: [a], additionalBuildOptions: [b]}}, template: {deployment: {x: 1}}}"),
    ("KafkaMirrorMaker2", "{connectCluster: t, clusters: [{alias: s, bootstrapServers: s}, {alias: t, config: {group.id: g}}, {alias: idle}],
        mirrors: [{sourceCluster: s, targetCluster: t, heartbeatConnector: {}, sourceConnector: {pause: true}}, {sourceCluster: t, groupsBlacklistPattern: x}]}"),
];

#[track_caller]
fn at(version: &str, object: &Value) -> Value {
    let served = serve(&CONVERTERS, object, &format!("kafka.strimzi.io/{version}")).unwrap();
    assert_eq!(served.trouble, None);
    served.object
}

fn paths(value: &Value, own: FieldPath, all: &mut Vec<FieldPath>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, field)| paths(field, own.child(key.as_str()), all)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| paths(item, own.child(index), all)),
        _ => {}
    }
    all.push(own);
}

/// Removes a field of the spec, or gives it another value of any type.
fn mutate(object: &mut Value, random: &mut fastrand::Rng) {
    let mut all = Vec::new();
    paths(&object["spec"], FieldPath(vec!["spec".into()]), &mut all);
    let path = random.choice(all).unwrap();
    let edit = match random.choice([
        json!("new"),
        json!(false),
        json!(9),
        json!(null),
        json!({}),
        json!([]),
    ]) {
        Some(value) if random.bool() => Edit::Set { path, value },
        _ => Edit::Remove { path },
    };
    let _ = edit.apply(object);
}

fn samples() -> impl Iterator<Item = (fastrand::Rng, Value)> {
    (0..360)
        .zip(SAMPLES.iter().cycle())
        .map(|(seed, (kind, spec))| {
            let (mut random, mut object) = (
                fastrand::Rng::with_seed(seed),
                resource("v1beta2", kind, spec),
            );
            (0..random.u8(0..5)).for_each(|_| mutate(&mut object, &mut random));
            (random, object)
        })
}

#[test]
fn any_object_comes_back_as_it_was() {
    for (_, object) in samples() {
        assert_eq!(at("v1beta2", &at("v1", &object)), object);
    }
}

#[test]
fn an_edit_in_the_other_version_survives_being_stored() {
    for (mut random, object) in samples() {
        let mut edited = at("v1", &object);
        mutate(&mut edited, &mut random);
        let read_back = at("v1", &at("v1beta2", &edited));
        assert_eq!(read_back["spec"], edited["spec"], "{object}");
    }
}

#[test]
fn kept_fields_give_way_to_an_edit_and_stay_beside_it() {
    let edit = |kind, spec, change: fn(&mut Value)| {
        let mut new = at("v1", &resource("v1beta2", kind, spec));
        change(&mut new["spec"]);
        at("v1beta2", &new)["spec"].clone()
    };
    assert_eq!(
        edit("KafkaConnector", "pause: true", |spec| *spec = json!({})),
        json!({})
    );
    assert_eq!(
        edit("KafkaConnector", "pause: true", |spec| spec["tasksMax"] =
            json!(2)),
        yaml("{pause: true, tasksMax: 2}")
    );
    assert_eq!(
        edit(
            "KafkaBridge",
            "{bootstrapServers: b, enableMetrics: true}",
            |spec| spec["replicas"] = json!(4)
        ),
        yaml("{bootstrapServers: b, enableMetrics: true, replicas: 4}")
    );
    let listener = |name: &str, port| {
        format!("{{name: {name}, port: {port}, authentication: {{type: oauth, clientId: {name}}}}}")
    };
    let reordered = edit(
        "Kafka",
        &format!(
            "kafka: {{listeners: [{}, {}]}}",
            listener("a", 1),
            listener("b", 2)
        ),
        |spec| {
            spec["kafka"]["listeners"].as_array_mut().unwrap().reverse();
            spec["kafka"]["listeners"][0]["port"] = json!(3);
        },
    );
    assert_eq!(
        reordered,
        yaml(&format!(
            "kafka: {{listeners: [{}, {}]}}",
            listener("b", 3),
            listener("a", 1)
        ))
    );
}

#[test]
fn an_object_that_loses_nothing_gets_no_annotation() {
    assert_eq!(
        at("v1", &resource("v1alpha1", "KafkaTopic", "partitions: 1")),
        resource("v1", "KafkaTopic", "partitions: 1")
    );
}

#[test]
fn an_older_version_finds_what_was_kept_for_its_twin() {
    let user = |version| {
        resource(
            version,
            "KafkaUser",
            "authorization: {acls: [{operation: Read}]}",
        )
    };
    assert_eq!(
        at("v1beta2", &at("v1", &user("v1alpha1")))["spec"],
        user("v1beta2")["spec"]
    );
    assert_eq!(
        at("v1alpha1", &at("v1beta1", &at("v1", &user("v1alpha1")))),
        user("v1alpha1")
    );
}

#[test]
fn a_forged_annotation_cannot_rename_or_break_anything() {
    let forged = json!({"kafka.strimzi.io/v1beta2": [
        {"path": ["metadata", "namespace"], "was": "x"},
        {"path": []},
        {"path": ["spec", "a"], "parents": 9, "was": 1},
        {"path": ["spec", "a"], "parents": 2, "was": 1},
    ]});
    for text in [forged.to_string(), "deflate:!".into(), "[1".into()] {
        let mut topic = resource("v1", "KafkaTopic", "{}");
        topic["metadata"]["annotations"] = json!({format!("{KEPT_PREFIX}x"): text});
        assert_eq!(
            at("v1beta2", &topic),
            resource("v1beta2", "KafkaTopic", "{}")
        );
    }
}

#[test]
fn large_leftovers_are_packed_and_too_large_ones_are_reported() {
    let mut kafka = resource("v1beta2", "Kafka", "{}");
    kafka["spec"]["zookeeper"] = "abc".repeat(100_000).into();
    assert_eq!(at("v1beta2", &at("v1", &kafka)), kafka);

    kafka["metadata"]["annotations"] = json!({"full": "x".repeat((256 << 10) - 40)});
    let served = serve(&CONVERTERS, &kafka, "kafka.strimzi.io/v1").unwrap();
    assert!(served.trouble.unwrap().contains("do not fit"));
    assert_eq!(served.object["metadata"], kafka["metadata"]);
}
