//! A quota on bytes counts a compacted topic by what it holds.

use crate::scene::scene;

const QUOTA: &str = "policy home/a {namespaces: [a], quota: {bytes: 100}}";

#[test]
fn its_retention_bytes_neither_hide_it_nor_make_it_unlimited() {
    for (config, size, verdict) in [
        ("compact, retention.bytes: '1'", 46, "!quota-bytes"),
        (
            "compact, retention.bytes: '1'",
            45,
            "create a.new x1 retention.bytes=10",
        ),
        (
            "compact, retention.bytes: '-1'",
            45,
            "create a.new x1 retention.bytes=10",
        ),
        ("'', retention.bytes: '1'", 46, "!quota-bytes"),
        (
            "'compact,delete', retention.bytes: '1'",
            46,
            "create a.new x1 retention.bytes=10",
        ),
        ("'compact,delete', retention.bytes: '-1'", 0, "!quota-bytes"),
    ] {
        scene(&format!(
            "{QUOTA}
             kafka a.table {{cleanup.policy: {config}}}
             size a.table {size}
             topic a/new {{config: {{retention.bytes: 10}}}} => {verdict}"
        ));
    }
}

#[test]
fn a_new_one_needs_no_retention_bytes_and_a_tenant_that_is_over_gets_none() {
    for (size, verdict) in [
        (50, "create a.new x1 cleanup.policy=compact"),
        (51, "!quota-bytes"),
    ] {
        scene(&format!(
            "{QUOTA}
             kafka a.table {{cleanup.policy: compact}}
             size a.table {size}
             topic a/new {{config: {{cleanup.policy: compact}}}} => {verdict}"
        ));
    }
}

#[test]
fn a_size_that_cannot_be_seen_is_not_taken_as_nothing() {
    // Kafka hides all sizes, or the brokers that have this topic are down.
    for sizes in ["", "size other 0"] {
        scene(&format!(
            "{QUOTA}
             kafka a.table {{cleanup.policy: compact, retention.bytes: '50'}}
             {sizes}
             topic a/new {{config: {{retention.bytes: 1}}}} => !quota-bytes"
        ));
    }
    scene(&format!(
        "{QUOTA}
         topic a/new {{config: {{cleanup.policy: compact}}}} => !quota-bytes"
    ));
}

#[test]
fn one_that_has_outgrown_the_quota_can_still_be_changed() {
    scene(&format!(
        "{QUOTA}
         kafka a.table {{cleanup.policy: compact}}
         size a.table 500
         topic a/table {{pin: a.table, config: {{cleanup.policy: compact, segment.ms: 9}}}} => segment.ms=9
         topic a/new {{config: {{retention.bytes: 1}}}} => !quota-bytes"
    ));
}

#[test]
fn a_refused_limit_does_not_let_the_old_one_start_discarding() {
    scene(&format!(
        "{QUOTA}
         kafka a.table {{cleanup.policy: compact, retention.bytes: '1'}}
         size a.table 10
         topic a/table {{pin: a.table, confirm: cleanup.policy=delete, config: {{cleanup.policy: delete, retention.bytes: 51}}}} => !quota-bytes"
    ));
}
