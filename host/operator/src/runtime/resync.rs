//! The periodic pass over everything, which is what corrects drift in Kafka.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::resource::Key;
use topickeeper_core::scope::CLUSTER_NAMESPACE_LABEL;

use super::Operator;

pub(super) async fn run(operator: Arc<Operator>, interval: Duration) {
    while !operator.ledger.lock().has_started() {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    loop {
        report_unlabelled(&operator.ledger.lock());
        tokio::time::sleep(interval).await;
        operator.kafka.forget_broker_defaults().await;
        operator.update(|ledger| {
            ledger.tidy(Timestamp::now());
            ledger.wake_all();
            operator.told.forget_the_deleted(ledger);
        });
        operator.metrics.resync();
        operator.surveys_stale.notify_one();
    }
}

fn report_unlabelled(ledger: &Ledger) {
    let others = ledger
        .others()
        .filter(|(_, other)| other.lacks_cluster_namespace);
    let keys = Vec::from_iter(others.map(|(key, _)| key));
    if let Some(first) = keys.first() {
        tracing::warn!(
            count = keys.len(),
            example = %first,
            "KafkaTopics are ignored because they lack the label {CLUSTER_NAMESPACE_LABEL}={}",
            ledger.scope().cluster_namespace
        );
    }
    for policy in ledger.unlabelled_policies().take(20) {
        warn_of_unlabelled_policy(ledger, policy);
    }
}

pub(crate) fn warn_of_unlabelled_policy(ledger: &Ledger, policy: &Key) {
    tracing::warn!(
        %policy,
        "a KafkaTopicPolicy is not enforced because it lacks the label {CLUSTER_NAMESPACE_LABEL}={}",
        ledger.scope().cluster_namespace
    );
}
