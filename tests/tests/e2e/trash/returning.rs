//! Slips of the hand under default settings. Applying the resource again is all that it takes.

use super::*;

#[test]
fn a_resource_that_is_applied_again_has_its_topic_back() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let spec = json!({"partitions": 2});
    let (topic, data) = holding_data(&rig, &team, "orders", spec.clone());

    let entry = discard(&rig, &topic, &data);
    assert_eq!(hours(&entry.get()), 72);
    data.assert_intact();
    let table = shell(&rig, "kubectl get deletedkafkatopics")
        .run()
        .ok()
        .stdout;
    let due = entry.get()["spec"]["due"].take();
    for cell in [&data.topic, &team.name, due.as_str().unwrap(), "IN USE"] {
        assert!(table.contains(cell), "no {cell} in {table}");
    }
    assert_taken_back(&rig, &team.topic("orders", spec.clone()), &data);

    // It comes back while no operator runs.
    discard(&rig, &topic, &data);
    operator.kill();
    team.topic("orders", spec.clone());
    operator.restart();
    assert_taken_back(&rig, &topic, &data);

    let manifest = team.topic_manifest("orders", spec).to_string();
    for line in [
        "kubectl replace --force -f -",
        r#"manifest=$(cat); echo "$manifest" | kubectl delete -f -; echo "$manifest" | kubectl apply -f -"#,
    ] {
        let uid = topic.get()["metadata"]["uid"].take();
        shell(&rig, line).stdin(manifest.clone()).run().ok();
        assert_ne!(topic.get()["metadata"]["uid"], uid);
        assert_taken_back(&rig, &topic, &data);
    }
}

#[test]
fn helm_loses_no_record_by_a_hook_or_by_uninstalling() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    // No policy admits the team, so it could adopt nothing.
    let operator = rig.operator().watch_all().start();
    let (hook, plain) = ("carts", "orders");
    let chart = scratch_dir("chart");
    let write = |file: &str, content: Value| std::fs::write(chart.join(file), content.to_string());
    std::fs::create_dir(chart.join("templates")).unwrap();
    write(
        "Chart.yaml",
        json!({"apiVersion": "v2", "name": "demo", "version": "0.1.0"}),
    )
    .unwrap();
    let mut manifests =
        [hook, plain].map(|name| team.topic_manifest(name, json!({"partitions": 1})));
    manifests[0]["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install,pre-upgrade"});
    write("templates/hook.yaml", manifests[0].clone()).unwrap();
    write("templates/plain.yaml", manifests[1].clone()).unwrap();
    let helm = |line: &str| shell(&rig, line).dir(&chart).run().ok();

    helm("helm install demo .");
    let [hook, plain] = manifests.map(|manifest| rig.kube.object_for(&manifest));
    let [hook_data, plain_data] = [&hook, &plain].map(|topic| rig.kafka.seed(&kafka_name(topic)));
    // By default Helm 4 does not wait for the old hook to go, however slow the operator is.
    for (flags, is_slow) in [("", false), ("", true), ("--wait", false)] {
        let uid = hook.get()["metadata"]["uid"].take();
        if is_slow {
            operator.freeze();
        }
        helm(&format!("helm upgrade demo . {flags}"));
        operator.thaw();
        assert_ne!(hook.get()["metadata"]["uid"], uid, "Helm makes a hook anew");
        assert_taken_back(&rig, &hook, &hook_data);
    }

    helm("helm uninstall demo");
    plain.wait_gone();
    entry_of(&rig, &plain_data);
    helm("helm install demo .");
    assert_taken_back(&rig, &plain, &plain_data);
    assert_taken_back(&rig, &hook, &hook_data);

    hook.delete().wait_gone();
    assert_taken_back(&rig, &team.topic("carts", json!({})), &hook_data);
    hook.annotate("helm.sh/hook", "pre-upgrade");
    wait_until("its finalizer to go", || hook.finalizers().is_empty());
    hook.annotate(CONFIRM, "delete");
    wait_eq("its finalizers", [FINALIZER], || hook.finalizers());
    hook.delete().wait_gone();
    rig.kafka.wait_gone(&hook_data.topic);
}

#[test]
fn a_prune_of_200_resources_is_undone_by_reverting_it() {
    const TOTAL: usize = 200;
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let apply = || -> Vec<_> {
        let topics = (0..TOTAL).map(|n| team.topic(&format!("t{n}"), json!({})));
        topics.collect()
    };
    let topics = apply();
    let data = side_by_side(&topics, |topic| rig.kafka.seed(&kafka_name(topic)));

    for topic in &topics {
        topic.delete();
    }
    wait_eq("the resources", 0, || team.topics().len());
    assert_eq!(entries(&rig).len(), TOTAL);
    let gauge = |name| operator.metrics().sum(name, &[("namespace", &team.name)]);
    assert_eq!(gauge("topickeeper_trash_topics"), TOTAL as f64);
    assert_eq!(gauge("topickeeper_trash_topics_new"), TOTAL as f64);

    for (topic, data) in apply().iter().zip(&data) {
        assert_eq!(topic.wait_ready()["status"]["topicId"], data.id);
    }
    wait_eq("the entries", 0, || entries(&rig).len());
    side_by_side(&data, Seeded::assert_intact);
}

/// Kafka's clients spend their time waiting.
fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = items
            .chunks(items.len().div_ceil(8))
            .map(|part| scope.spawn(move || part.iter().map(work).collect::<Vec<_>>()))
            .collect();
        threads
            .into_iter()
            .flat_map(|t| t.join().unwrap())
            .collect()
    })
}

#[test]
fn a_deleted_namespace_goes_at_once_and_has_its_topics_back_when_it_is_made_again() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    // No policy admits it, so it could adopt nothing.
    let _operator = rig.operator().watch_all().start();
    let [(orders, orders_data), (clicks, clicks_data)] =
        ["orders", "clicks"].map(|name| holding_data(&rig, &team, name, json!({})));

    team.object().delete().wait_gone();
    let restore = || {
        rig.cli(["trash", "restore", &clicks_data.topic, "-w", "*"])
            .run()
    };
    restore()
        .exits(1)
        .stderr_has(&format!("the namespace {} is gone", team.name));

    rig.namespace(&team.name).topic("orders", json!({}));
    assert_taken_back(&rig, &orders, &orders_data);
    restore().ok();
    assert_taken_back(&rig, &clicks, &clicks_data);
}

#[test]
fn a_resource_comes_back_under_newer_policies_or_another_name() {
    let rig = Rig::new();
    let teams = ["naming", "prefix", "limit"].map(|name| rig.tenant(name));
    let renaming = rig.tenant("renaming");
    let _operator = rig.operator().watch_all().start();
    for (team, policy) in teams.iter().zip(newer_policies()) {
        let spec = json!({"partitions": 4});
        let (topic, data) = holding_data(&rig, team, "orders", spec.clone());
        discard(&rig, &topic, &data);
        in_force(platform_policy(&rig, &team.name, &[team], policy));
        assert_taken_back(&rig, &team.topic("orders", spec.clone()), &data);

        // A new resource shows that the policy is in force.
        let new = team
            .topic("new", spec)
            .wait_for("get a verdict", |new| !condition(new, "Ready").is_null());
        assert_ne!(new["status"]["topicName"], team.prefixed("new"));
    }

    let spec = json!({"topicName": renaming.prefixed("Orders")});
    let (old, data) = holding_data(&rig, &renaming, "old", spec.clone());
    discard(&rig, &old, &data);
    assert_taken_back(&rig, &renaming.topic("new", spec), &data);
}
