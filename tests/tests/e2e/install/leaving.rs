//! Dropping a namespace, and uninstalling.

use super::*;
use crate::common::CONFIRM;
use crate::trash::{assert_taken_back, discard, make_due};

/// A Ready topic with a record in it, in each namespace, left by an operator that has stopped.
fn topics_in<const N: usize>(rig: &Rig, namespaces: [&Namespace; N]) -> [(Object, Seeded); N] {
    let _operator = as_deployed(rig, &deployment(rig).get());
    namespaces.map(|namespace| {
        let topic = reconciles(rig, namespace, &namespace.prefixed(""));
        assert_eq!(topic.finalizers(), [FINALIZER]);
        let seeded = rig.kafka.seed(&namespace.prefixed(&topic.name));
        (topic, seeded)
    })
}

#[test]
fn a_dropped_namespace_is_released_and_unbound_only_once_the_old_pod_is_gone() {
    let rig = Rig::new();
    let (stays, goes) = (rig.tenant("stays"), rig.tenant("goes"));
    install(&rig, &["-w", &format!("{},{}", stays.name, goes.name)]).ok();
    let [(kept, _), (released, data)] = topics_in(&rig, [&stays, &goes]);
    let mut old_pod = deployment(&rig).get()["spec"]["template"].take();
    (
        old_pod["apiVersion"],
        old_pod["kind"],
        old_pod["metadata"]["name"],
    ) = (json!("v1"), json!("Pod"), json!("old"));
    let old_pod = rig.home.apply(old_pod);

    install(&rig, &["-w", &stays.name, "--timeout", "1ms"])
        .exits(1)
        .stderr_has("is still running");
    assert_eq!(
        variable(&deployment(&rig).get(), "TOPICKEEPER_WATCH"),
        Some(stays.name.as_str())
    );
    assert_eq!(released.finalizers(), [FINALIZER]);
    assert_eq!(rig.kube.list(RBAC, "RoleBinding", &goes.name).len(), 1);

    old_pod.delete().wait_gone();
    install(&rig, &[]).ok();
    assert!(released.finalizers().is_empty());
    assert_eq!(kept.finalizers(), [FINALIZER]);
    for kind in ["Role", "RoleBinding"] {
        assert!(rig.kube.list(RBAC, kind, &goes.name).is_empty());
        assert_eq!(rig.kube.list(RBAC, kind, &stays.name).len(), 1);
    }
    released.delete().wait_gone();
    data.assert_intact();
}

#[test]
fn narrowing_from_all_namespaces_releases_the_rest_and_drops_the_cluster_role() {
    let rig = Rig::new();
    let (stays, excluded, goes) = (
        rig.tenant("stays"),
        rig.tenant("excluded"),
        rig.tenant("goes"),
    );
    install(&rig, &[]).ok();
    let topics = topics_in(&rig, [&stays, &excluded, &goes]);
    let held = || topics.each_ref().map(|(topic, _)| topic.finalizers().len());
    let account = account_of(&rig, &deployment(&rig).get());

    install(&rig, &["--exclude-namespaces", "excluded-*"]).ok();
    assert_eq!(held(), [1, 0, 1]);
    install(&rig, &["-w", &stays.name]).ok();
    assert_eq!(held(), [1, 0, 0]);
    wait_until("the ClusterRole to go", || {
        !account.can("list", TOPICS, &goes.name)
    });

    install(&rig, &["-w", "*"]).ok();
    assert_eq!(held(), [1, 0, 0], "widening releases nothing");
    assert!(rig.kube.list(RBAC, "RoleBinding", &stays.name).is_empty());
}

#[test]
fn uninstalling_keeps_every_topic_and_what_is_not_ours() {
    let rig = Rig::new();
    let tenant = rig.tenant("tenant");
    let strimzis_account = rig.kube.account(&rig.home.name, "strimzi-topic-operator");
    install(&rig, &[]).ok();
    let [(topic, data), (doomed, doomed_data)] = topics_in(&rig, [&tenant, &tenant]);
    doomed.delete();
    let foreign = tenant
        .with_labels(json!({"strimzi.io/cluster": "another"}))
        .topic("foreign", json!({}));
    foreign.patch(json!({"metadata": {"finalizers": [FINALIZER]}}));

    rig.cli(["uninstall", "-w", &tenant.name])
        .run()
        .exits(2)
        .stderr_has("install -w");
    rig.cli(["uninstall", "--dry-run"])
        .run()
        .ok()
        .stdout_has("would delete ClusterRoleBinding");
    assert_eq!(topic.finalizers(), [FINALIZER]);

    rig.cli(["uninstall"]).run().ok();
    assert!(topic.finalizers().is_empty());
    assert_eq!(foreign.finalizers(), [FINALIZER]);
    doomed.wait_gone();
    data.assert_intact();
    doomed_data.assert_intact();
    assert!(!deployment(&rig).exists());
    assert!(
        rig.kube
            .object(
                "v1",
                "ServiceAccount",
                &rig.home.name,
                "strimzi-topic-operator"
            )
            .exists()
    );
    wait_until("the rights to go", || {
        !strimzis_account.can("list", TOPICS, &tenant.name)
    });
    rig.cli(["uninstall"])
        .run()
        .ok()
        .stderr_has("There is no installation");
}

#[test]
fn what_is_in_the_trash_stays_without_an_operator_and_after_a_reinstall() {
    let rig = Rig::new();
    let (stays, goes) = (rig.tenant("stays"), rig.tenant("goes"));
    install(&rig, &["-w", &format!("{},{}", stays.name, goes.name)]).ok();
    let topics = topics_in(&rig, [&stays, &goes]);
    let operator = as_deployed(&rig, &deployment(&rig).get());
    let entries = topics
        .each_ref()
        .map(|(topic, data)| discard(&rig, topic, data));
    drop(operator);
    let are_due = || {
        entries
            .each_ref()
            .map(|entry| !entry.get()["spec"]["due"].is_null())
    };
    // With no flags: these find the installation.
    let run = |args: &[&str]| {
        cli(args)
            .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
            .run()
    };
    run(&["trash"]).ok().stdout_has("2 topics in the trash");

    install(&rig, &["-w", &stays.name]).ok();
    assert_eq!(are_due(), [true, false]);
    make_due(&entries[0]).annotate(CONFIRM, "delete");
    rig.cli(["uninstall"])
        .run()
        .ok()
        .stderr_has("what is in the trash stays there");
    assert_eq!(are_due(), [false, false]);

    install(&rig, &["-w", &stays.name]).ok();
    entries[0].patch_status(json!({"conditions": null}));
    let _operator = as_deployed(&rig, &deployment(&rig).get());
    entries[0].wait_condition("InUse", "False");
    let [(topic, data), (_, left)] = &topics;
    run(&["trash", "restore", &data.topic]).ok();
    assert_taken_back(&rig, topic, data);
    left.assert_intact();
}

#[test]
fn plan_and_doctor_see_that_an_operator_lacks_the_right_to_its_trash() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    install(&rig, &["-w", &team.name]).ok();
    let [(topic, _)] = topics_in(&rig, [&team]);
    topic.delete();
    rig.cli(["plan"])
        .run()
        .ok()
        .stdout_has("1 to put in the trash");

    // The Role of the release before the trash.
    let mut role = rig.kube.list(RBAC, "Role", &rig.home.name).remove(0);
    let rules = role["rules"].as_array_mut().unwrap();
    rules.retain(|rule| !text(&rule["resources"][0]).starts_with("deletedkafkatopics"));
    rig.kube
        .object(
            RBAC,
            "Role",
            &rig.home.name,
            text(&role["metadata"]["name"]),
        )
        .patch(json!({"rules": role["rules"]}));
    let account = account_of(&rig, &deployment(&rig).get());
    wait_until("the right to go", || {
        !account.can("list", ENTRIES, &rig.home.name)
    });
    rig.cli(["plan"])
        .run()
        .ok()
        .stdout_has("! DELETES THE TOPIC at");
    rig.cli(["doctor"])
        .run()
        .exits(1)
        .stdout_has("watch deletedkafkatopics");
}
