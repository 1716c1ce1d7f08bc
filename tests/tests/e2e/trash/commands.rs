//! `trash` and `release`, and what the other commands say of a topic in the trash.

use super::*;

#[test]
fn trash_lists_restores_and_empties() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let run = |args: &[&str]| command(&rig, &[&team], &["trash"]).args(args).run();
    run(&[]).ok().stdout_has("The trash is empty");
    let spec = json!({"partitions": 2, "config": {"retention.ms": 86_400_000}});
    let [a, b, c] = ["a", "b", "c"].map(|name| holding_data(&rig, &team, name, spec.clone()));
    let discard_all = || [&a, &b, &c].map(|(topic, data)| discard(&rig, topic, data));
    let [entry, ..] = discard_all();

    let due = entry.get()["spec"]["due"].take();
    run(&[])
        .ok()
        .stdout_has(&entry.name)
        .stdout_has(due.as_str().unwrap())
        .stdout_has("3 topics");
    let first = run(&["-o", "json"]).ok().json()["entries"][0].take();
    assert_eq!(
        first["origin"],
        json!({"namespace": team.name, "name": "a"})
    );
    assert_eq!(
        [&first["kafkaName"], &first["due"], &first["inUse"]],
        [&json!(a.1.topic), &due, &json!(false)]
    );

    run(&["restore", &entry.name, "typo"])
        .exits(1)
        .stderr_has("found no \"typo\"");
    assert!(!a.0.exists());
    run(&[
        "restore",
        &entry.name,
        &b.1.topic,
        &format!("{}/c", team.name),
    ])
    .ok()
    .stdout_has("is taken back");
    for (topic, data) in [&a, &b, &c] {
        assert_eq!(topic.get()["spec"], spec);
        assert_taken_back(&rig, topic, data);
    }

    let [entry, held, _] = discard_all();
    run(&["empty", &a.1.topic])
        .exits(1)
        .stderr_has("give --yes");
    operator.freeze();
    run(&["empty", "--yes", &a.1.topic, "--timeout", "1ms"])
        .exits(1)
        .stderr_has("has not answered");
    assert!(entry.get()["metadata"]["annotations"][CONFIRM].is_null());
    operator.thaw();
    a.1.assert_intact();
    // Its record is recent, so it has been held as in use.
    make_due(&entry).wait_condition("Held", "True");
    run(&["empty", "--yes", &a.1.topic])
        .ok()
        .stdout_has("is deleted");
    assert!(!entry.exists());
    rig.kafka.wait_gone(&a.1.topic);

    in_force(team.policy("keep", json!({"deletion": "Retain"})));
    run(&["empty", "--yes", &b.1.topic])
        .exits(1)
        .stderr_has("the deletion policy is now Retain");
    assert!(held.get()["metadata"]["annotations"][CONFIRM].is_null());

    let usurper = team.topic("c", json!({"topicName": team.prefixed("another")}));
    usurper.wait_ready();
    run(&["restore", "--all", "-n", &team.name])
        .exits(1)
        .stderr_has("has another topic");
    assert_eq!(usurper.get()["spec"]["topicName"], team.prefixed("another"));
    assert_taken_back(&rig, &b.0, &b.1);
    c.1.assert_intact();
}

#[test]
fn release_cancels_due_times_and_says_no_more_than_it_knows() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let operator = rig.operator().watch(&[&team, &other]).start();
    let [a, b, elsewhere] = [(&team, "a"), (&team, "b"), (&other, "a")].map(|(namespace, name)| {
        let (topic, data) = holding_data(&rig, namespace, name, json!({}));
        (discard(&rig, &topic, &data), data)
    });
    let are_due = || [&a, &b, &elsewhere].map(|(entry, _)| !entry.get()["spec"]["due"].is_null());
    let release = |args: &[&str]| rig.cli(["release", "-n", &team.name]).args(args);

    release(&["--dry-run"])
        .run()
        .ok()
        .stdout_has("would be released");
    release(&["--cluster", "another"]).run().ok();
    assert_eq!(are_due(), [true; 3]);
    release(&["a"])
        .run()
        .ok()
        .stdout_has("stays in the trash with no due time");
    assert_eq!(are_due(), [false, true, true]);

    let account = rig.kube.account(&team.name, "helper");
    let rule = |resource: &str, verbs: Value| json!([{"apiGroups": ["kafka.strimzi.io"], "resources": [resource], "verbs": verbs}]);
    account.grant(
        &team.name,
        rule("kafkatopics", json!(["get", "list", "patch"])),
    );
    let as_helper = |args: &[&str]| {
        release(args)
            .env("KUBECONFIG", account.kubeconfig(&team.name))
            .run()
    };
    let (going, _) = holding_data(&rig, &team, "going", json!({}));
    operator.kill();
    going.delete();
    let blind = as_helper(&["going"])
        .exits(1)
        .stderr_has("may be in the trash");
    account.grant(&rig.home.name, rule("deletedkafkatopics", json!(["list"])));
    let powerless = as_helper(&["b"]).exits(1).stderr_has("is not cancelled");
    assert_eq!([blind.stdout, powerless.stdout], ["", ""]);
    account.grant(&rig.home.name, rule("deletedkafkatopics", json!(["patch"])));
    as_helper(&[]).ok();
    assert_eq!(are_due(), [false, false, true]);
    b.1.assert_intact();
}

#[test]
fn plan_topics_import_and_doctor_know_the_trash() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({"partitions": 4}));
    let entry = discard(&rig, &topic, &data);
    let (going, _) = holding_data(&rig, &team, "going", json!({}));
    let (confirmed, _) = holding_data(&rig, &team, "confirmed", json!({}));
    let stray = team.prefixed("stray");
    rig.kafka.create(&stray, 1, &[]);
    in_force(team.policy("newer", json!({"maxPartitions": 2})));
    let cli = |args: &[&str]| command(&rig, &[&team], args).args(["-n", &team.name]);

    let inventory = cli(&["topics"]).run().ok();
    inventory.stdout_has("2 KafkaTopics, 1 unowned topic, 1 in the trash.");
    for flags in [&[][..], &["--without-kafka"]] {
        let shown = cli(&["topics", &data.topic, "-o", "json"])
            .args(flags)
            .run()
            .ok()
            .json();
        assert_eq!(shown["state"], "InTrash");
        assert_eq!(shown["trash"]["due"], entry.get()["spec"]["due"]);
    }
    let import = cli(&["import"])
        .run()
        .ok()
        .stdout_has(&stray)
        .stderr_has("left out 1 topic in the trash");
    assert!(!import.stdout.contains(&data.topic));
    cli(&["doctor"]).run().stdout_has("ok       trash");
    let longer = in_force(team.policy("longer", json!({"deletionDelay": "30d"})));
    make_due(&entry).wait_condition("Held", "True");
    cli(&["doctor"]).run().stdout_has("warning  trash");
    longer.delete().wait_gone();

    operator.kill();
    // The delay that is on record would outweigh the annotation.
    confirmed.patch_status(json!({"conditions": []}));
    going.delete();
    confirmed.annotate(CONFIRM, "delete").delete();
    let manifest = team
        .topic_manifest("orders", json!({"partitions": 4}))
        .to_string();
    for flags in [&[][..], &["--without-kafka"]] {
        let plan = cli(&["plan", "-f", "-", "-o", "json"])
            .args(flags)
            .stdin(manifest.clone())
            .run()
            .ok()
            .json();
        let steps = |name: &str| {
            let topics = plan["topics"].as_array().unwrap().iter();
            let steps = topics
                .filter(|topic| topic["name"] == name)
                .flat_map(|topic| topic["changes"].as_array().unwrap());
            Value::from_iter(steps.map(|step| json!([step["action"], step["risk"]])))
        };
        assert_eq!(steps("orders"), json!([["restore", null]]), "{plan:#}");
        assert_eq!(steps("going"), json!([["trash", null]]), "{plan:#}");
        assert_eq!(
            steps("confirmed"),
            json!([["delete", "deletes-topic"]]),
            "{plan:#}"
        );
        assert_eq!(plan["summary"]["refused"], 0, "{plan:#}");
    }
    cli(&["plan"])
        .run()
        .ok()
        .stdout_has("can be taken back until")
        .stdout_has("1 to put in the trash, 1 to delete");
}
