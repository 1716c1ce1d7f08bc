//! The logins that take a token: OAuth on a broker that validates it, and Amazon MSK IAM.

mod issuer;
mod msk;
mod oauth;
mod server;

use topickeeper_tests::*;

/// librdkafka creates the topic, and our own connection deletes it.
#[track_caller]
fn assert_manages_topics(rig: &Rig, operator: &Operator) {
    let topic = rig.home.topic(&unique("topic"), json!({}));
    assert_eq!(
        topic.wait_ready()["status"]["topicId"],
        rig.kafka.topic(&topic.name).id
    );
    topic.delete().wait_gone();
    rig.kafka.wait_gone(&topic.name);
    let log = operator.log();
    assert!(!log.contains("by name"), "{log}");
}

/// With all that the operator and librdkafka can be made to log.
fn verbose(operator: OperatorBuilder) -> OperatorBuilder {
    operator.env("STRIMZI_LOG_LEVEL", "TRACE").env(
        "TOPICKEEPER_KAFKA_CONFIG",
        pki::file("debug.properties", "debug=security,protocol,conf"),
    )
}

#[track_caller]
fn assert_keeps_secret(text: &str, secrets: &[impl AsRef<str>]) {
    for secret in secrets.iter().map(AsRef::as_ref) {
        assert!(!text.contains(secret), "{secret} is in:\n{text}");
    }
}
