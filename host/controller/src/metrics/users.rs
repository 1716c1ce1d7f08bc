//! The gauges about users and grants, counted from the index at each scrape.

use std::collections::BTreeMap;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use topickeeper_core::index::Index;
use topickeeper_core::object::{Condition, Metadata};

use super::{Labels, add, is_word};

pub(super) fn registry(index: &Index) -> Registry {
    let (mut registry, users) = (Registry::with_prefix("topickeeper"), index.users());
    let mut gauge = |name| add(&mut registry, name, Family::<Labels, Gauge>::default());
    let by_state = gauge("users");
    let grants = gauge("grants");
    let orphans = gauge("orphaned_users");
    let expiry = gauge("user_certificate_expiry_timestamp_seconds");

    let mut first_ends = BTreeMap::new();
    for user in users.iter() {
        by_state
            .get_or_create(&state(&user.metadata, &user.status.conditions))
            .inc();
        if let Some(end) = users.certificate_end(&user.key()) {
            let first = first_ends.entry(&user.metadata.namespace).or_insert(end);
            *first = end.min(*first);
        }
    }
    for (namespace, end) in first_ends {
        expiry
            .get_or_create(&vec![("namespace", namespace.clone())])
            .set(end.as_second());
    }
    for grant in users.grants().iter() {
        grants
            .get_or_create(&state(&grant.metadata, &grant.status.conditions))
            .inc();
    }
    for key in users.orphans() {
        let namespace = key.namespace.escape_default().to_string();
        orphans.get_or_create(&vec![("namespace", namespace)]).inc();
    }
    registry
}

fn state(metadata: &Metadata, conditions: &[Condition]) -> Labels {
    let reason = conditions
        .first()
        .map(|first| match first.status == "True" {
            true => &first.kind,
            false => &first.reason,
        });
    let reason = reason
        .filter(|reason| is_word(reason))
        .map_or("Pending", String::as_str);
    vec![
        ("namespace", metadata.namespace.clone()),
        ("reason", reason.into()),
    ]
}
