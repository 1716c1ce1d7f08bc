//! What each of our series means. The manual's page of metrics is generated from this.

pub(super) struct Series {
    /// Without `topickeeper_`, and without a counter's `_total`.
    pub name: &'static str,
    pub help: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "only the manual shows it"))]
    pub kind: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "only the manual shows it"))]
    pub labels: &'static [&'static str],
}

const fn series(
    name: &'static str,
    kind: &'static str,
    labels: &'static [&'static str],
    help: &'static str,
) -> Series {
    Series {
        name,
        help,
        kind,
        labels,
    }
}

#[rustfmt::skip]
pub(super) const CATALOG: [(&str, &[Series]); 5] = [
    ("Topics", &[
        series("topics", "gauge", &["namespace", "reason"], "KafkaTopics, by the reason of their state"),
        series("unlabelled_resources", "gauge", &["kind"], "Resources that are ignored because they lack strimzi.io/cluster-namespace"),
        series("audit_findings", "gauge", &["policy", "rule"], "KafkaTopics that an audited rule would refuse"),
    ]),
    ("Tenants", &[
        series("tenant_topics", "gauge", &["prefix"], "A tenant's topics in Kafka, managed or not"),
        series("tenant_partitions", "gauge", &["prefix"], "The partitions of a tenant's topics"),
        series("tenant_size_bytes", "gauge", &["prefix"], "What a tenant's topics take up on disk, with all replicas"),
        series("quota_used", "gauge", &["prefix", "resource"], "What a tenant with a quota has in Kafka"),
        series("quota_limit", "gauge", &["prefix", "resource"], "A tenant's lowest quota"),
    ]),
    ("The trash", &[
        series("trash_available", "gauge", &[], "0 where the trash lacks its CRD, or the operator the right to it"),
        series("trash_topics", "gauge", &["namespace"], "Topics in the trash, by the namespace that they came from"),
        series("trash_topics_new", "gauge", &["namespace"], "Topics in the trash that came within the last hour"),
        series("trash_topics_in_use", "gauge", &["namespace"], "Topics in the trash that clients read or write"),
        series("trash_topics_held", "gauge", &["namespace", "reason"], "Topics in the trash that outlast their due time"),
        series("deletions_pending", "gauge", &["namespace"], "Topics whose deletion waits behind a finalizer, for want of a trash"),
    ]),
    ("Users", &[
        series("users", "gauge", &["namespace", "reason"], "KafkaUsers, by the reason of their state"),
        series("grants", "gauge", &["namespace", "reason"], "KafkaTopicGrants, by the reason of their state"),
        series("orphaned_users", "gauge", &["namespace"], "Users that the operator made in Kafka, and whose KafkaUser has gone"),
        series("user_certificate_expiry_timestamp_seconds", "gauge", &["namespace"], "When the first of a namespace's user certificates ends"),
        series("clients_ca_expiry_timestamp_seconds", "gauge", &[], "When the CA that signs users' certificates ends"),
        series("user_reconciles", "counter", &["outcome"], "Reconciles of one user"),
    ]),
    ("The operator", &[
        series("passes", "counter", &["outcome"], "Reconciles of one KafkaTopic"),
        series("pass_duration_seconds", "histogram", &[], "How long a reconcile took"),
        series("passes_in_flight", "gauge", &[], "Reconciles that are running"),
        series("queue_depth", "gauge", &[], "Resources that wait to be reconciled"),
        series("queue_wait_seconds", "histogram", &[], "How long a resource waited"),
        series("resyncs", "counter", &[], "Periodic reconciles of everything"),
        series("watch_failing", "gauge", &["kind", "namespace"], "1 for a watch that cannot list its resources"),
        series("policy_calls", "counter", &["function", "outcome"], "Calls into policy modules"),
        series("api_requests", "counter", &["kind", "outcome"], "Requests to the API server about one resource"),
    ]),
];

pub(super) fn help(name: &str) -> &'static str {
    let mut all = CATALOG.iter().flat_map(|(_, series)| *series);
    let found = all.find(|series| series.name == name);
    found.expect("every series is in the catalog").help
}
