//! The series that Strimzi's dashboards and alerts read, and ours beside them.

use topickeeper_tests::{Rig, json, unique, wait_eq, wait_until};

use super::support::*;

#[test]
fn strimzis_series_have_its_names_labels_and_buckets() {
    let rig = Rig::new();
    let install = Install::on(&rig, |operator| {
        operator.env("STRIMZI_ENABLE_ADDITIONAL_METRICS", "true")
    });
    let selector = format!("strimzi.io/cluster={}", rig.cluster);
    let labels = [
        ("kind", "KafkaTopic"),
        ("namespace", &rig.home.name),
        ("selector", &selector),
    ];
    let read = |name: &str, more: &[(&str, &str)]| {
        install
            .operator
            .metrics()
            .get(&format!("strimzi_{name}"), &[&labels, more].concat())
    };

    let topic = install.ready(json!({}));
    topic
        .patch_spec(json!({"partitions": 2, "config": {"flush.ms": 9}}))
        .wait_ready();
    topic.delete().wait_gone();
    assert_eq!(read("reconciliations_failed_total", &[]), Some(0.0));
    install
        .topic(json!({"replicas": 5}))
        .wait_refused("KafkaError");
    install
        .annotated(PAUSED, "true", json!({}))
        .wait_condition("ReconciliationPaused", "True");
    rig.home
        .with_labels(json!({}))
        .topic(&unique("unselected"), json!({}));

    wait_eq("the resources", [Some(3.0), Some(1.0)], || {
        ["resources", "resources_paused"].map(|name| read(name, &[]))
    });
    install.resync();
    for name in [
        "successful_total",
        "failed_total",
        "duration_seconds_max",
        "max_queue_size",
        "max_batch_size",
    ] {
        assert!(
            read(&format!("reconciliations_{name}"), &[]) > Some(0.0),
            "{name}"
        );
    }
    assert!(read("reconciliations_locked_total", &[]).is_some());
    assert!(
        read(
            "reconciliations_duration_seconds_bucket",
            &[("le", "300.0")]
        ) > Some(0.0)
    );
    for operation in [
        "add_finalizer",
        "remove_finalizer",
        "update_status",
        "create_topics",
        "delete_topics",
        "describe_topics",
        "describe_configs",
        "alter_configs",
        "create_partitions",
    ] {
        assert!(
            read(&format!("{operation}_duration_seconds_count"), &[]) > Some(0.0),
            "{operation}"
        );
        assert!(
            read(
                &format!("{operation}_duration_seconds_bucket"),
                &[("le", "0.02")]
            )
            .is_some(),
            "{operation}"
        );
    }

    let scrape = install.operator.metrics();
    let passes =
        |outcome: &str| scrape.sum(&format!("strimzi_reconciliations{outcome}_total"), &[]);
    assert_eq!(passes(""), passes("_successful") + passes("_failed"));
    assert_has(
        &scrape.text,
        "# TYPE strimzi_reconciliations_total counter\n",
    );
    for reason in ["KafkaError", "ReconciliationPaused"] {
        assert_eq!(
            scrape.get(
                "topickeeper_topics",
                &[("namespace", &rig.home.name), ("reason", reason)]
            ),
            Some(1.0)
        );
    }
    assert!(scrape.sum("topickeeper_queue_wait_seconds_count", &[]) > 0.0);
    assert!(
        !scrape.text.contains("topic-"),
        "no series names a topic:\n{}",
        scrape.text
    );
}

#[test]
fn requests_are_timed_only_when_asked_for() {
    let install = Install::start();
    install.ready(json!({}));
    wait_until("a pass to be counted", || {
        install
            .operator
            .metrics()
            .sum("strimzi_reconciliations_total", &[])
            > 0.0
    });
    assert!(
        !install
            .operator
            .metrics()
            .text
            .contains("strimzi_create_topics")
    );
}
