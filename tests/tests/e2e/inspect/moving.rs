//! `move`. Policies here delete at once, so that no trash hides a wrong deletion.

use topickeeper_tests::*;

use super::admission::Webhook;
use super::{command, list, shell};
use crate::common::{CONFIRM, MANAGED, existing_data, holding_data, in_force, platform_policy};

/// A topic of home's, one that a tenant was given, and one of nobody's.
struct Estate {
    rig: Rig,
    old: Namespace,
    new: Namespace,
    gate: Gate,
    operator: Operator,
    resources: [Object; 2],
    data: [Seeded; 3],
    before: [TopicView; 3],
}

impl Estate {
    fn new() -> Self {
        let rig = Rig::new();
        let (old, new, gate) = (rig.tenant("old"), rig.tenant("new"), rig.kafka.gate());
        let data = ["home", "given", "stray"]
            .map(|label| existing_data(&rig, &unique(label), 2, &[("retention.ms", "-1")]));
        let watched = [&rig.home, &old, &new];
        platform_policy(&rig, "hasty", &watched, json!({"deletionDelay": "0s"}));
        platform_policy(
            &rig,
            "old",
            &[&old],
            json!({"ownedTopics": [data[1].topic, "stays"]}),
        );
        let operator = rig.operator().watch(&watched).through(&gate).start();
        let resources = [(&rig.home, &data[0]), (&old, &data[1])].map(|(namespace, data)| {
            let spec = json!({"topicName": data.topic, "config": {"retention.ms": -1}});
            let topic = namespace.topic(&format!("of-{}", namespace.name), spec);
            topic
                .label("tier", "gold")
                .label("app.kubernetes.io/instance", "old-app");
            topic
                .annotate(CONFIRM, "delete")
                .annotate("contact", "on-call")
                .wait_ready();
            topic
        });
        let before = data.each_ref().map(|data| rig.kafka.topic(&data.topic));
        Self {
            rig,
            old,
            new,
            gate,
            operator,
            resources,
            data,
            before,
        }
    }

    fn command(&self, flags: &[&str]) -> Cli {
        command(
            &self.rig,
            &[&self.rig.home, &self.old, &self.new],
            &["move", "--to", &self.new.name],
        )
        .args(self.data.iter().map(|data| &data.topic))
        .args(flags)
    }

    fn policy(&self, name: &str) -> Object {
        self.rig.kube.object(
            "kafka.strimzi.io/v1",
            "KafkaTopicPolicy",
            &self.rig.home.name,
            name,
        )
    }

    #[track_caller]
    fn assert_untouched(&self) {
        let now = self
            .data
            .each_ref()
            .map(|data| self.rig.kafka.topic(&data.topic));
        assert_eq!((self.gate.writes(), &now), (0, &self.before));
    }

    #[track_caller]
    fn assert_moved(&self) {
        let topics = self.new.topics();
        assert_eq!(topics.len(), 3);
        for (data, had_a_resource) in self.data.iter().zip([true, true, false]) {
            let topic = topics
                .iter()
                .find(|topic| topic["spec"]["topicName"] == data.topic)
                .unwrap();
            assert_eq!(
                self.rig.kube.object_for(topic).wait_ready()["status"]["topicId"],
                data.id
            );
            let (labels, annotations) = (
                &topic["metadata"]["labels"],
                &topic["metadata"]["annotations"],
            );
            assert_eq!(
                (
                    labels["tier"] == "gold",
                    annotations["contact"] == "on-call"
                ),
                (had_a_resource, had_a_resource)
            );
            assert!(
                labels["app.kubernetes.io/instance"].is_null() && annotations[CONFIRM].is_null()
            );
            data.assert_intact();
        }
        self.resources.iter().for_each(Object::wait_gone);
        assert_eq!(
            self.policy("old").get()["spec"]["ownedTopics"],
            json!(["stays"])
        );
        self.assert_untouched();
        let again = self
            .command(&[])
            .run()
            .ok()
            .stderr_has("nothing is left to move");
        assert_eq!(again.stdout, "");
    }
}

#[test]
fn killed_after_each_write_and_run_again_it_ends_as_if_it_had_not_been() {
    let estate = Estate::new();
    let (kube, apply) = (&estate.rig.kube, estate.command(&["--apply", "--yes"]));
    let mut kills = 0;
    loop {
        let proxy = kube.proxy(0);
        proxy.make(ApiTrouble::HoldWritesFrom(1));
        let through_proxy = apply
            .clone()
            .env("KUBECONFIG", kube.kubeconfig_via(&proxy.url(), "default"));
        let run = Process::spawn(
            &mut through_proxy.command(),
            &scratch_dir("move").join("log"),
        );
        wait_until("move to end, or to come to its second write", || {
            run.exit_status().is_some() || proxy.counts().held > 0
        });
        if let Some(status) = run.exit_status() {
            assert!(status.success(), "{}", run.log());
            break;
        }
        run.kill();
        kills += 1;
        assert!(kills < 30, "it gets no further: {}", run.log());
        estate.assert_untouched();
    }
    // Two policies, three new resources, and two writes to each old one.
    assert!(kills >= 8, "{kills}");
    estate.assert_moved();
}

#[test]
fn the_steps_for_git_are_safe_in_the_worst_order_that_they_allow_and_can_be_restored() {
    let estate = Estate::new();
    let (kube, printed) = (&estate.rig.kube, estate.command(&[]).run().ok().stdout);
    assert_eq!(estate.new.topics(), [] as [Value; 0]);
    let (policies, topics): (Vec<_>, Vec<_>) = documents(&printed)
        .into_iter()
        .partition(|manifest| manifest["kind"] == "KafkaTopicPolicy");
    assert_eq!((policies.len(), topics.len()), (2, 3));
    let under = |heading: &str| {
        let lines = printed
            .lines()
            .skip_while(|line| !line.starts_with(heading))
            .skip(1);
        lines
            .map_while(|line| line.strip_prefix("#      "))
            .collect::<Vec<_>>()
    };
    let resource = |key: &str| {
        let (namespace, name) = key.split_once('/').unwrap();
        kube.object("kafka.strimzi.io/v1", "KafkaTopic", namespace, name)
    };

    for key in under("# 3. Annotate") {
        resource(key)
            .annotate(MANAGED, "false")
            .wait_condition("Unmanaged", "True");
    }
    for topic in &topics {
        kube.apply(topic).wait_refused("PolicyViolation");
    }
    policies
        .iter()
        .rev()
        .for_each(|policy| drop(kube.apply(policy)));
    shell(&estate.rig, under("# 4. Wait")[0]).run().ok();
    for key in under("# 5. Delete") {
        resource(key).delete();
    }
    estate.assert_moved();

    // A new Kubernetes cluster gets only what Git has, and the topics before their policy.
    for topic in &topics {
        kube.object_for(topic)
            .annotate(MANAGED, "false")
            .delete()
            .wait_gone();
    }
    estate.policy(&estate.new.name).delete().wait_gone();
    for topic in &topics {
        kube.apply(topic).wait_refused("PolicyViolation");
    }
    kube.apply(&policies[0]);
    topics
        .iter()
        .for_each(|topic| drop(kube.object_for(topic).wait_ready()));
    estate.assert_moved();
}

#[test]
fn without_consent_or_an_operator_the_old_resources_stay_in_charge_and_admission_lets_it_through() {
    let mut estate = Estate::new();
    let unasked = estate.command(&["--apply"]).run().exits(1);
    unasked
        .stderr_has("give --yes")
        .stderr_has("a deploy tool seems to apply");
    assert!(!estate.policy(&estate.new.name).exists());

    let watched =
        [&estate.rig.home, &estate.old, &estate.new].map(|namespace| namespace.name.as_str());
    let _webhook = Webhook::start_with(&estate.rig, &estate.new, |webhook| {
        webhook.env("TOPICKEEPER_WATCH", watched.join(","))
    });
    estate.operator.kill();
    let apply = estate.command(&["--apply", "--yes"]);
    estate.resources[0].patch_spec(json!({"partitions": 3}));
    apply
        .run()
        .exits(1)
        .stderr_has("a change that Kafka does not have yet");
    estate.resources[0].patch_spec(json!({"partitions": null}));
    apply
        .clone()
        .args(["--timeout", "1s"])
        .run()
        .exits(1)
        .stderr_has("is the operator running");
    for old in &estate.resources {
        assert_eq!(old.get()["metadata"]["annotations"][MANAGED], Value::Null);
    }
    estate.operator.restart();
    apply
        .run()
        .ok()
        .stdout_has(&format!("{} moved to", estate.data[0].topic));
    estate.assert_moved();
}

#[test]
fn one_topic_that_cannot_move_stops_all_and_the_cause_is_named() {
    let rig = Rig::new();
    let [old, new, unwatched] = ["old", "new", "unwatched"].map(|label| rig.tenant(label));
    let watched = [&rig.home, &old, &new];
    let _operator = rig.operator().watch(&watched).start();
    let (_, fine) = holding_data(&rig, &old, "fine", json!({}));
    let (_, wide) = holding_data(&rig, &old, "wide", json!({"partitions": 3}));
    let (topic, paused) = holding_data(&rig, &old, "paused", json!({}));
    topic.annotate("strimzi.io/pause-reconciliation", "true");
    let (topic, trashed) = holding_data(&rig, &old, "trashed", json!({}));
    topic.delete().wait_gone();
    let (_, contested) = holding_data(&rig, &old, "contested", json!({}));
    rig.home
        .topic("rival", json!({"topicName": contested.topic}))
        .wait_refused("ResourceConflict");
    let foreign = existing_data(&rig, &old.prefixed("foreign"), 1, &[]);
    let status = json!({"topicName": foreign.topic, "topicId": foreign.id});
    unwatched.topic("foreign", json!({})).patch_status(status);
    let (_, edited) = holding_data(&rig, &old, "edited", json!({}));
    new.topic("eager", json!({"topicName": edited.topic, "partitions": 2}));
    in_force(platform_policy(
        &rig,
        "limits",
        &[&new],
        json!({"maxPartitions": 2}),
    ));
    let run = |args: &[&str]| {
        command(&rig, &watched, &["move", "--apply", "--yes", "--to"])
            .args(args)
            .run()
    };

    for (name, cause) in [
        (wide.topic.as_str(), "[rule max-partitions"),
        (&paused.topic, "which is paused"),
        (&trashed.topic, "in the trash"),
        (
            &contested.topic,
            &format!("would lose it to {}/rival", rig.home.name),
        ),
        (&foreign.topic, "which this operator does not take"),
        (&edited.topic, "/eager would change it in Kafka"),
        (&old.prefixed("typo"), "Kafka has no topic that matches"),
    ] {
        run(&[&new.name, &fine.topic, name])
            .exits(1)
            .stderr_has(cause)
            .stderr_has("nothing is moved");
    }
    run(&[&unwatched.name, &fine.topic])
        .exits(2)
        .stderr_has("does not watch");
    let policies = rig
        .kube
        .list("kafka.strimzi.io/v1", "KafkaTopicPolicy", &rig.home.name);
    assert_eq!(
        (
            policies.len(),
            &policies[0]["metadata"]["generation"],
            new.topics().len()
        ),
        (1, &json!(1), 1)
    );
}

#[test]
fn a_glob_gives_a_prefix_only_where_that_takes_nothing_else_and_a_topic_can_move_back() {
    let rig = Rig::new();
    let (old, new, db) = (rig.tenant("old"), rig.tenant("new"), unique("db"));
    let watched = [&rig.home, &old, &new];
    platform_policy(
        &rig,
        "old",
        &[&old],
        json!({"deletion": "Retain", "reservedPrefixes": [format!("{db}-x.secret")]}),
    );
    let defaults = json!({"retention.ms": "1000"});
    platform_policy(
        &rig,
        "new",
        &[&new],
        json!({"defaults": defaults, "quota": {"topics": 1}}),
    );
    let _operator = rig.operator().watch(&watched).start();
    let (_, orders) = holding_data(&rig, &old, "orders", json!({}));
    for rest in [".orders", ".schema-history", "-x.open", "-x.secret"] {
        rig.kafka.create(&format!("{db}{rest}"), 1, &[]);
    }
    let globs = [format!("{db}.*"), format!("{db}-x.*"), old.prefixed("*")];
    let to_new = command(
        &rig,
        &watched,
        &["move", "--to", &new.name, "--label", "owner=new"],
    )
    .args(&globs);

    let planned = to_new.clone().args(["-o", "json"]).run().ok();
    let planned = planned
        .stderr_has("internal to Debezium")
        .stderr_has("under a reserved prefix")
        .stderr_has("over its quota of 1 topics")
        .stderr_has("these are kept for longer now")
        .json();
    assert_eq!(
        planned["policies"][0]["gains"],
        json!([globs[0], format!("{db}-x.open"), orders.topic])
    );
    assert_eq!(list(&planned["topics"]).len(), 3);
    to_new.args(["--apply", "--yes"]).run().ok();
    assert!(
        new.topics()
            .iter()
            .all(|topic| topic["metadata"]["labels"]["owner"] == "new")
    );
    rig.kafka
        .wait_config(&orders.topic, "retention.ms", Some("604800000"));

    for home in [&rig.home, &old] {
        let back = [
            "move",
            &orders.topic,
            "--to",
            &home.name,
            "--apply",
            "--yes",
        ];
        command(&rig, &watched, &back).run().ok();
        assert_eq!(home.topics()[0]["status"]["topicId"], orders.id);
    }
    let policies = rig
        .kube
        .list("kafka.strimzi.io/v1", "KafkaTopicPolicy", &rig.home.name);
    assert!(
        policies
            .iter()
            .all(|policy| !policy["spec"].to_string().contains(&orders.topic))
    );
    assert_eq!((rig.home.topics().len(), new.topics().len()), (0, 2));
    orders.assert_intact();
}
