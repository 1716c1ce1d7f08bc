//! The trash is the operator's. What is in it stays its tenant's.

use super::*;

/// An account with the rights that we ship for a namespace's editors, and those that `topics` asks for.
fn editor(rig: &Rig, team: &Namespace) -> Account {
    let roles = std::fs::read_to_string(repository().join("deploy/roles.yaml")).unwrap();
    let roles = documents(&roles);
    let edit = roles
        .iter()
        .find(|role| role["metadata"]["name"] == "topickeeper-edit");
    let account = rig.kube.account(&team.name, "editor");
    account.grant(&team.name, edit.unwrap()["rules"].clone());
    let policies = json!({"apiGroups": ["kafka.strimzi.io"], "resources": ["kafkatopicpolicies"], "verbs": ["list"]});
    account.grant(&rig.home.name, json!([policies]));
    account
}

#[test]
fn another_tenant_cannot_take_see_or_empty_a_topic_in_the_trash() {
    let rig = Rig::new();
    let (owner, other) = (rig.tenant("owner"), rig.tenant("other"));
    let _operator = rig.operator().watch(&[&owner, &other]).start();
    let (topic, data) = holding_data(&rig, &owner, "orders", json!({}));
    let entry = discard(&rig, &topic, &data);
    let before = entry.get();

    let by_spec = other.topic("by-spec", json!({"topicName": data.topic}));
    let mut by_annotation = other.topic_manifest("orders", json!({}));
    by_annotation["metadata"]["annotations"] =
        json!({NAME_ANNOTATION: data.topic, CONFIRM: "delete"});
    for attempt in [by_spec, other.apply(by_annotation)] {
        let status = attempt.wait_condition("Ready", "False")["status"].take();
        assert!(status["topicId"].is_null(), "{status}");
        assert!(!status.to_string().contains("trash"), "{status}");
        attempt.annotate(CONFIRM, "delete").delete().wait_gone();
    }

    let account = editor(&rig, &other);
    let run = |args: &[&str]| {
        let command = command(&rig, &[&owner, &other], args);
        command
            .env("KUBECONFIG", account.kubeconfig(&other.name))
            .run()
    };
    assert_eq!(account.request("GET", &entry.path(), None).code, 403);
    run(&["trash"]).exits(1).stderr_has("cannot list the trash");
    run(&["trash", "empty", "--yes", &data.topic])
        .exits(1)
        .stderr_has("forbidden");
    for shown in [
        run(&["topics", "-n", &other.name]),
        command(&rig, &[&owner, &other], &["topics", "-n", &other.name]).run(),
        command(&rig, &[&owner, &other], &["trash", "-n", &other.name]).run(),
    ] {
        assert!(!shown.ok().stdout.contains(&data.topic));
    }

    assert_eq!(entry.get()["spec"], before["spec"]);

    let doctor = || command(&rig, &[&owner, &other], &["doctor"]).run();
    let warning = "can write DeletedKafkaTopics";
    assert!(!doctor().stdout.contains(warning));
    let rule = json!({"apiGroups": ["kafka.strimzi.io"], "resources": ["deletedkafkatopics"], "verbs": ["patch"]});
    account.grant(&rig.home.name, json!([rule]));
    doctor().stdout_has(warning);
    assert_taken_back(&rig, &owner.topic("orders", json!({})), &data);
}

#[test]
fn a_tenant_frees_its_own_room_and_is_told_what_it_cannot_see() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    in_force(platform_policy(
        &rig,
        "quota",
        &[&team],
        json!({"quota": {"topics": 1}}),
    ));
    let account = editor(&rig, &team);
    let run = |args: &[&str]| {
        let command = command(&rig, &[&team], args).args(["-n", &team.name]);
        command
            .env("KUBECONFIG", account.kubeconfig(&team.name))
            .run()
    };
    let (old, data) = holding_data(&rig, &team, "old", json!({}));
    // The trash could not change this plan.
    run(&["plan", "--exit-code"]).ok();
    let entry = discard(&rig, &old, &data);

    let new = account.apply(&team.topic_manifest("new", json!({})));
    let refusal = new.wait_refused("QuotaExceeded");
    for words in [&data.topic, "trash", "topickeeper/confirm: delete"] {
        assert!(refusal.contains(words), "{refusal}");
    }
    for name in ["topics", "plan"] {
        run(&[name]).ok().stderr_has("cannot be seen from here");
    }
    let released = run(&["release", "old"])
        .exits(1)
        .stderr_has("the trash cannot be checked");
    assert!(!released.stdout.contains("stays"));
    assert_eq!(hours(&entry.get()), 72);

    let mut manifest = team.topic_manifest("old", json!({}));
    manifest["metadata"]["annotations"] = json!({CONFIRM: "delete"});
    let old = account.apply(&manifest);
    assert_taken_back(&rig, &old, &data);
    old.delete().wait_gone();
    rig.kafka.wait_gone(&data.topic);
    new.wait_ready();
}

#[test]
fn an_entry_of_another_cluster_or_operator_is_left_alone() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = resyncing(rig.operator().watch(&[&team])).start();
    let names = ["cluster", "operator", "namespace", "elsewhere", "ours"];
    let trashed = names.map(|name| {
        let (topic, data) = holding_data(&rig, &team, name, json!({}));
        (discard(&rig, &topic, &data), data)
    });
    operator.kill();
    let [cluster, another, namespace, elsewhere, ours] = &trashed;
    let labels = json!({"strimzi.io/cluster": "another"});
    cluster
        .0
        .patch_spec(json!({"clusterId": "MkU3OEVBNTcwNTJENDM2Qk"}));
    another
        .0
        .patch_spec(json!({"manifest": {"metadata": {"labels": labels}}}));
    namespace
        .0
        .patch_spec(json!({"manifest": {"metadata": {"namespace": "unwatched"}}}));
    for (entry, _) in &trashed {
        make_due(entry).annotate(CONFIRM, "delete");
    }
    // An operator that the team runs for itself keeps its entries there.
    let mut moved = elsewhere.0.get();
    moved["metadata"] = json!({"name": "moved", "annotations": {CONFIRM: "delete"}});
    elsewhere.0.delete().wait_gone();
    let left = [&cluster.0, &another.0, &namespace.0, &team.apply(moved)]
        .map(|entry| (entry.clone(), entry.get()));

    operator.restart();
    rig.kafka.wait_gone(&ours.1.topic);
    settle(&operator);
    for (entry, before) in left {
        assert_eq!(entry.get(), before);
    }
    trashed[..4]
        .iter()
        .for_each(|(_, data)| data.assert_intact());
    command(&rig, &[&team], &["trash"])
        .run()
        .ok()
        .stderr_has("left out 2 DeletedKafkaTopics");
}
