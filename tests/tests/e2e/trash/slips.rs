//! Slips that come on top of a deletion.

use topickeeper_core::tenancy::Delay;

use super::*;

/// A record that is too old to count as use.
fn long_idle(rig: &Rig, namespace: &Namespace, name: &str) -> (Object, String) {
    let topic = namespace.topic(name, json!({}));
    let name = kafka_name(&topic);
    rig.kafka.produce_dated(&name, Duration::from_secs(3600));
    (topic, name)
}

fn rights(resources: &[&str]) -> Value {
    let resources = resources
        .iter()
        .flat_map(|resource| [resource.to_string(), format!("{resource}/status")]);
    let verbs = ["list", "get", "watch", "create", "patch", "delete"];
    json!([{"apiGroups": ["kafka.strimzi.io"], "resources": resources.collect::<Vec<_>>(), "verbs": verbs}])
}

#[test]
fn rights_that_were_pruned_and_come_back_are_not_taken_for_an_image_swap() {
    let rig = Rig::new();
    let home = &rig.home.name;
    let all = || rights(&["kafkatopics", "kafkatopicpolicies", "deletedkafkatopics"]);
    let account = rig.kube.account(home, "operator");
    account.grant(home, all());
    let mut operator = rig.operator().account(&account).start();
    let (topic, name) = long_idle(&rig, &rig.home, &unique("idle"));
    let id = rig.kafka.topic(&name).id;

    operator.kill();
    account.revoke(home);
    topic.delete();
    operator.respawn();
    // By then the watch of topics is tried more often than those that are done without.
    wait_until("its retries to slow down", || {
        let requests = operator.requests().into_iter();
        let refused = requests.filter(|r| r.resource == "deletedkafkatopics" && r.code == 403);
        refused.count() >= 7
    });
    account.grant(home, all());
    topic.wait_gone();
    entry_with_id(&rig, &id);
    assert_eq!(rig.kafka.records(&name), ["old"]);
}

#[test]
fn an_invalid_policy_leaves_no_short_delay_behind() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, name) = long_idle(&rig, &team, "idle");
    let id = rig.kafka.topic(&name).id;
    let spec = json!({"deletionDelay": "1s", "topicNamePrefix": "other."});
    team.policy("own", spec);
    topic.wait_warning("PolicyError");
    // A record would outlive the policy when both are pruned.
    assert!(condition(&topic.get(), "DeletionPolicy").is_null());
    topic.delete().wait_gone();
    let entry = entry_with_id(&rig, &id).get();
    assert_eq!(entry["spec"]["delay"], json!(Delay::DEFAULT));
}

#[test]
fn an_installation_that_starts_without_its_rights_is_not_taken_for_an_image_swap() {
    let rig = Rig::new();
    let account = rig.kube.account(&rig.home.name, "operator");
    account.grant(&rig.home.name, rights(&["kafkatopics"]));
    let _operator = rig.operator().watch(&[&rig.home]).account(&account).start();
    let (topic, name) = long_idle(&rig, &rig.home, &unique("idle"));
    topic.delete().wait_condition("DeletionPending", "True");
    assert_eq!(rig.kafka.records(&name), ["old"]);
}

#[test]
fn an_operator_that_loses_its_policies_and_its_trash_still_waits_three_days() {
    let rig = Rig::new();
    let home = &rig.home.name;
    let account = rig.kube.account(home, "operator");
    account.grant(
        home,
        rights(&["kafkatopics", "kafkatopicpolicies", "deletedkafkatopics"]),
    );
    let proxy = rig.kube.proxy(0);
    let operator = rig.operator().account(&account).api_proxy(&proxy.url());
    let operator = operator.start();
    let (topic, name) = long_idle(&rig, &rig.home, &unique("idle"));

    account.revoke(home);
    account.grant(home, rights(&["kafkatopics"]));
    proxy.hang_up();
    operator.wait_log("going on without kafkatopicpolicies");
    operator.wait_log("going on without deletedkafkatopics");
    let pending = topic.delete().wait_condition("DeletionPending", "True");
    assert_eq!(
        condition(&pending, "DeletionPending")["reason"],
        "DeletionDelay"
    );
    assert_eq!(rig.kafka.records(&name), ["old"]);
}

#[test]
fn a_resource_that_comes_back_with_a_misspelt_label_holds_its_topic() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    let labels = topic.get()["metadata"]["labels"].take();
    let entry = discard(&rig, &topic, &data);

    let misspelt = team.with_labels(json!({"strimzi.io/cluster": "misspelt"}));
    let topic = misspelt.topic("orders", json!({}));
    make_due(&entry).wait_for("be wanted", |entry| {
        condition(entry, "Held")["reason"] == "Wanted"
    });
    topic.patch(json!({"metadata": {"labels": labels}}));
    assert_taken_back(&rig, &topic, &data);
}

#[test]
fn an_entry_that_is_being_removed_deletes_nothing() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = resyncing(rig.operator().watch(&[&team])).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    let entry = discard(&rig, &topic, &data);
    entry.patch(json!({"metadata": {"finalizers": ["example.com/backup"]}}));
    entry.delete().annotate(CONFIRM, "delete");
    settle(&operator);
    data.assert_intact();
    entry.patch(json!({"metadata": {"finalizers": []}}));
}

#[test]
fn a_namespace_that_may_adopt_nothing_gets_its_retained_topic_back() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch_all().start();
    let retain = json!({"namespaces": ["*"], "deletion": "Retain"});
    in_force(rig.home.policy("retain", retain));
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    topic.delete().wait_gone();
    assert!(entry_of(&rig, &data).get()["spec"]["due"].is_null());
    assert_taken_back(&rig, &team.topic("orders", json!({})), &data);
}
