//! An application needs nothing but its Secret.

use topickeeper_tests::pki::file;

use super::*;
use crate::common::{in_force, platform_policy};

#[test]
fn a_team_produces_and_consumes_with_each_kind_of_secret() {
    let teams = Teams::start();
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let theirs = teams.topic(&teams.search, "queries");
    for (login, subject) in [("scram-sha-512", ""), ("tls", "CN=")] {
        let (user, app) = ready(pay, login, user(login, &own_rules(pay)));
        let status = user.status();
        assert_eq!(
            status["username"],
            format!("{subject}{}", pay.prefixed(login))
        );
        assert_eq!(status["secret"], login);
        app.wait_produces(&orders, login);
        assert_eq!(
            app.consume(&pay.prefixed(login), &orders),
            Ok(orders.clone())
        );
        assert_eq!(app.produce(&theirs, "no"), Err(NO_TOPIC.into()));
    }
    assert_eq!(
        teams.rig.kafka.records(&orders),
        [&orders, "scram-sha-512", "tls"]
    );
}

#[test]
fn a_transactional_producer_works_under_its_prefix_and_fences_nobody_else() {
    let teams = Teams::start();
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let rules = [
        rule("topic", &orders, &["Write"]),
        rule("transactionalId", &pay.prefixed("checkout-*"), &["Write"]),
    ];
    let (_, app) = ready(pay, "checkout", scram(&rules));
    app.wait_produces(&orders, "plain");
    let produce = |id: String| app.produce_in_transaction(&id, &orders, "once");
    assert_eq!(produce(pay.prefixed("checkout-1")), Ok(()));
    assert_eq!(
        produce(teams.search.prefixed("checkout-1")),
        Err("TransactionalIdAuthorizationFailed".into())
    );
}

/// Apache Kafka's own word count, in Java, with exactly-once processing. Its topics' names are fixed.
#[test]
fn kafka_streams_runs_on_the_rules_that_the_manual_recommends() {
    const INPUT: &str = "streams-plaintext-input";
    const OUTPUT: &str = "streams-wordcount-output";
    let teams = Teams::start();
    let (rig, pay) = (&teams.rig, &teams.pay);
    let policy = json!({"ownedTopics": [INPUT, OUTPUT], "users": {"topicAdmin": true}});
    in_force(platform_policy(rig, "streams", &[pay], policy));
    for name in [INPUT, OUTPUT] {
        pay.topic(name, json!({"topicName": name, "partitions": 1}))
            .wait_ready();
    }
    let manual = std::fs::read_to_string(repository().join("docs/guides/users.md")).unwrap();
    let block = manual
        .split("```")
        .find(|block| block.starts_with("yaml\nacls:"))
        .unwrap();
    let rules = block
        .trim_start_matches("yaml")
        .replace("payments.orders", INPUT);
    let rules = rules
        .replace("payments.sums", OUTPUT)
        .replace("payments.", &pay.prefixed(""));
    let rules = documents(&rules).remove(0)["acls"].take();
    let (_, app) = ready(pay, "totals", scram(rules.as_array().unwrap()));

    let from_secret = [
        "bootstrap.servers",
        "security.protocol",
        "sasl.mechanism",
        "sasl.jaas.config",
    ];
    let mut properties = from_secret
        .map(|key| format!("{key}={}", app.entry(key)))
        .to_vec();
    let dir = scratch_dir("streams");
    properties.extend([
        format!("application.id={}", pay.prefixed("totals")),
        format!("state.dir={}", dir.display()),
        format!(
            "ssl.truststore.location={}",
            file("ca.pem", app.entry("ssl.truststore.crt")).display()
        ),
        "ssl.truststore.type=PEM".into(),
        "processing.guarantee=exactly_once_v2".into(),
        "default.dsl.store=in_memory".into(),
    ]);
    let mut java = rig
        .kafka
        .java("org.apache.kafka.streams.examples.wordcount.WordCountDemo");
    let streams = Process::spawn(
        java.arg(file("app.properties", properties.join("\n"))),
        &dir.join("log"),
    );
    rig.kafka.produce(INPUT, "paid");
    let (_, reader) = ready(
        pay,
        "reader",
        scram(&[own_rules(pay), vec![rule("topic", OUTPUT, &["Read"])]].concat()),
    );
    let count = wait_for("a committed count", || {
        let read = reader.consume(&pay.prefixed("reader"), OUTPUT);
        read.map_err(|error| format!("{error}\n{}", streams.log_tail(40)))
    });
    assert_eq!(count.as_bytes(), 1_i64.to_be_bytes());
    assert_eq!(rig.kafka.names(&pay.prefixed("totals-")).len(), 2);
    assert!(
        !streams.log().contains("AuthorizationException"),
        "{}",
        streams.log()
    );
}

#[test]
fn a_kafka_without_an_authorizer_gets_no_user() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().users().watch(&[&team]).start();
    let user = team.user("app", scram(&[]));
    assert!(user.wait_refused("KafkaError").contains("no authorizer"));
    assert!(!team.secret("app").exists() && user.finalizers().is_empty());
}

#[test]
fn without_the_flag_the_operator_neither_asks_for_users_nor_may() {
    let rig = secured_rig();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let user = team.user("app", scram(&[]));
    team.topic("orders", json!({})).wait_ready();
    let asked: BTreeSet<_> = operator
        .requests()
        .into_iter()
        .map(|r| r.resource)
        .collect();
    for resource in [
        "secrets",
        "kafkausers.kafka.strimzi.io",
        "kafkatopicgrants.kafka.strimzi.io",
    ] {
        assert!(
            !asked.contains(resource.split('.').next().unwrap()),
            "{asked:?}"
        );
        assert!(!operator.account.can("get", resource, &team.name));
    }
    assert!(user.status().is_null());
}
