//! Which resources an operator takes.

use topickeeper_tests::{Rig, Value, json, unique, wait_eq};

use crate::common::{FINALIZER, in_force, kafka_name, resyncing, settle};

#[test]
fn one_namespace_is_home_and_gets_no_prefix() {
    let rig = Rig::new();
    let (apps, other, name) = (rig.tenant("apps"), rig.tenant("other"), unique("orders"));
    let ignored = other.topic(&name, json!({}));
    let builder = rig
        .operator()
        .roles_in(&[&apps, &other])
        .env("STRIMZI_NAMESPACE", &apps.name);
    let operator = resyncing(builder).start();

    let one_label = apps.with_labels(json!({"strimzi.io/cluster": rig.cluster}));
    assert_eq!(kafka_name(&one_label.topic(&name, json!({}))), name);
    rig.kafka.topic(&name);
    settle(&operator);
    assert_eq!(ignored.status(), Value::Null);
}

#[test]
fn a_list_gives_each_team_its_own_orders_with_roles_only() {
    let rig = Rig::new();
    let (a, b) = (rig.tenant("a"), rig.tenant("b"));
    let operator = rig.operator().watch(&[&a, &b]).start();
    for (team, partitions) in [(&a, 2), (&b, 3)] {
        let topic = team.topic("orders", json!({"partitions": partitions}));
        let resource = topic.wait_ready();
        let live = rig.kafka.topic(&team.prefixed("orders"));
        assert_eq!(
            (live.partitions, &json!(live.id)),
            (partitions, &resource["status"]["topicId"])
        );
        assert_eq!(
            resource["metadata"]["annotations"]["topickeeper/topic-name"],
            team.prefixed("orders")
        );
        assert_eq!(topic.finalizers(), [FINALIZER]);
    }
    assert_eq!(
        operator
            .requests()
            .iter()
            .find(|request| request.code == 403),
        None
    );
}

#[test]
fn all_namespaces_take_one_watch_per_kind_and_leave_out_exclusions() {
    let rig = Rig::new();
    let builder = rig.operator().cluster_role().env("TOPICKEEPER_WATCH", "");
    let operator = resyncing(builder.args(["--exclude-namespaces", "left-*"])).start();

    let excluded = rig.tenant("left").topic("orders", json!({}));
    let newcomer = rig.tenant("new");
    assert_eq!(
        kafka_name(&newcomer.topic("orders", json!({}))),
        newcomer.prefixed("orders")
    );
    let at_home = unique("orders");
    assert_eq!(kafka_name(&rig.home.topic(&at_home, json!({}))), at_home);

    settle(&operator);
    assert_eq!(excluded.status(), Value::Null);
    let requests = operator.requests();
    let mut watches: Vec<_> = requests
        .iter()
        .filter(|r| r.verb == "watch")
        .map(|r| &*r.resource)
        .collect();
    watches.sort_unstable();
    assert_eq!(
        watches,
        [
            "deletedkafkatopics",
            "kafkatenants",
            "kafkatopicpolicies",
            "kafkatopics"
        ]
    );
    assert_eq!(
        requests
            .iter()
            .find(|request| request.resource == "namespaces"),
        None
    );
}

#[test]
fn two_clusters_of_one_name_never_write_to_each_others_resources() {
    let first = Rig::new();
    let second = Rig::named(&first.kube, &first.kafka, &first.cluster, &unique("kafka"));
    let team = first.tenant("team");
    let sides = [(&first, "one"), (&second, "two")].map(|(rig, name)| {
        let team = rig.namespace(&team.name);
        let operator = resyncing(rig.operator().watch(&[&team])).start();
        in_force(team.policy(name, json!({"maxPartitions": 4})));
        (operator, team.topic(name, json!({})), name)
    });
    for (_, topic, _) in &sides {
        topic.wait_ready();
    }
    for (_, topic, name) in &sides {
        topic.delete().wait_gone();
        first.kafka.wait_gone(&team.prefixed(name));
    }
    for (operator, _, name) in &sides {
        settle(operator);
        let mut writes = operator.writes();
        writes.retain(|write| write.resource.starts_with("kafkatopic"));
        assert!(
            !writes.is_empty() && writes.iter().all(|write| write.name == *name),
            "{writes:#?}"
        );
    }
}

#[test]
fn resources_that_lack_the_second_label_are_counted_and_left_alone() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let one_label = team.with_labels(json!({"strimzi.io/cluster": rig.cluster}));
    let (topic, policy) = (
        one_label.topic("orders", json!({})),
        one_label.policy("limits", json!({})),
    );
    let operator = resyncing(rig.operator().watch(&[&team])).start();

    assert!(
        operator
            .wait_log("KafkaTopics are ignored")
            .contains("count=1")
    );
    assert!(
        operator
            .wait_log("is not enforced")
            .contains(&format!("{}/limits", team.name))
    );
    let unlabelled = || {
        operator
            .metrics()
            .sum("topickeeper_unlabelled_resources", &[])
    };
    assert_eq!(unlabelled(), 2.0);
    settle(&operator);
    let written: Vec<_> = operator
        .writes()
        .into_iter()
        .map(|write| write.resource)
        .collect();
    assert_eq!(written, ["events"; 2], "each is warned once");

    for object in [topic, policy] {
        object
            .label("strimzi.io/cluster-namespace", rig.home.name.as_str())
            .wait_ready();
    }
    wait_eq("the count of unlabelled resources", 0.0, unlabelled);
}

#[test]
fn a_namespace_that_answers_403_is_reported_and_retried_while_the_others_go_on() {
    let rig = Rig::new();
    let (open, closed) = (rig.tenant("open"), rig.tenant("closed"));
    let waiting = closed.topic("orders", json!({}));
    let operator = rig
        .operator()
        .watch(&[&open, &closed])
        .roles_in(&[&open])
        .start();

    let topic = open.topic("orders", json!({}));
    topic.wait_ready();
    topic.delete().wait_gone();
    rig.kafka.wait_gone(&open.prefixed("orders"));
    let line = operator.wait_log("cannot watch kafkatopics");
    assert!(
        line.contains(&closed.name) && line.contains("403"),
        "{line}"
    );
    let failing = || {
        operator
            .metrics()
            .sum("topickeeper_watch_failing", &[("namespace", &closed.name)])
    };
    assert_eq!(failing(), 2.0);

    let rules = json!([{"apiGroups": ["kafka.strimzi.io"], "resources": ["*"], "verbs": ["list", "watch", "patch"]}]);
    operator.account.grant(&closed.name, rules);
    waiting.wait_ready();
    assert_eq!(failing(), 0.0);
}

#[test]
fn nothing_is_reconciled_before_the_platform_policies_can_be_listed() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    rig.home
        .policy("limits", json!({"namespaces": ["*"], "maxPartitions": 1}));
    let topic = team.topic("orders", json!({"partitions": 2}));
    let account = rig.kube.account(&rig.home.name, "operator");
    let rules = json!([{"apiGroups": ["kafka.strimzi.io"], "resources": ["*"], "verbs": ["list", "watch", "patch"]}]);
    account.grant(&team.name, rules.clone());
    let operator = resyncing(rig.operator().watch(&[&team]).account(&account)).spawn();

    operator.wait_log("cannot watch kafkatopicpolicies");
    settle(&operator);
    assert!(!operator.is_ready());
    assert_eq!(topic.status(), Value::Null);
    account.grant(&rig.home.name, rules);
    topic.wait_refused("PolicyViolation");
}

#[test]
fn contradictory_selections_are_start_up_errors() {
    let rig = Rig::new();
    for (variables, cause) in [
        (
            &[("STRIMZI_NAMESPACE", "a"), ("TOPICKEEPER_WATCH", "b")][..],
            "both set",
        ),
        (&[("TOPICKEEPER_WATCH", "a,b,*")], "* alone"),
        (&[("STRIMZI_NAMESPACE", "a,,b")], "empty item"),
        (&[("STRIMZI_NAMESPACE", "Team_A")], "not a namespace name"),
    ] {
        let cli = variables
            .iter()
            .fold(rig.cli::<&str>([]), |cli, (name, value)| {
                cli.env(name, value)
            });
        cli.run()
            .exits(2)
            .stderr_has(variables[0].0)
            .stderr_has(cause);
    }
}
