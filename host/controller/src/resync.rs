//! The periodic reconcile over everything, which is what corrects drift in Kafka.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::index::Index;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::CLUSTER_NAMESPACE_LABEL;

use super::Operator;

pub(super) async fn run(operator: Arc<Operator>, interval: Duration) {
    while !operator.index.lock().watches().have_started() {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    loop {
        report_unlabelled(&operator.index.lock());
        tokio::time::sleep(interval).await;
        operator.update(|index| {
            index.tidy(Timestamp::now());
            index.enqueue_all();
            operator.logged.forget_the_deleted(index);
        });
        operator.metrics.resync();
        operator.usage_stale.notify_one();
        operator.users.orphans_stale.notify_one();
    }
}

fn report_unlabelled(index: &Index) {
    let others = index
        .topics()
        .others()
        .filter(|(_, other)| other.lacks_cluster_namespace);
    let keys: Vec<_> = others.map(|(key, _)| key).collect();
    if let Some(first) = keys.first() {
        tracing::warn!(
            count = keys.len(),
            example = %first,
            "KafkaTopics are ignored because they lack the label {CLUSTER_NAMESPACE_LABEL}={}",
            index.scope().cluster_namespace
        );
    }
    for policy in index.tenancy().unlabelled_policies().take(20) {
        warn_of_unlabelled_policy(index, &policy.key());
    }
}

pub(crate) fn warn_of_unlabelled_policy(index: &Index, policy: &Key) {
    tracing::warn!(
        %policy,
        "a KafkaTopicPolicy is not enforced because it lacks the label {CLUSTER_NAMESPACE_LABEL}={}",
        index.scope().cluster_namespace
    );
}
