//! What each tenant has in all, and how much of its quota that is.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::index::TenantQuota;
use topickeeper_core::kafka::ListedTopic;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::{Bytes, Dimension, Mode};
use topickeeper_core::tenant::{Sums, Survey};
use topickeeper_core::topic::Usage;

use super::Holdings;
use crate::view::View;

#[derive(Serialize)]
pub(super) struct QuotaUse {
    pub of: String,
    /// Absent where it cannot be seen.
    pub used: Option<String>,
    pub limit: String,
    policy: Key,
    pub mode: Mode,
}

/// By prefix, over the topics that a quota would count and `is_wanted` takes. `None` has the topics
/// that are in no territory.
pub(super) fn by_tenant(
    view: &View<'_>,
    holdings: &Holdings,
    is_wanted: impl Fn(&String) -> bool,
) -> BTreeMap<Option<String>, Sums> {
    let snapshot = &view.kafka.snapshot;
    let topics = snapshot.topics.iter().filter(|(name, _)| is_wanted(name));
    let topics = topics.map(|(name, live)| ListedTopic {
        name: name.clone(),
        partitions: live.partition_count(),
        replicas: live.replica_count(),
    });
    let survey = Survey::new(Timestamp::now(), topics, snapshot.sizes.as_deref());
    let (mut sums, mut counted) = (BTreeMap::new(), HashSet::new());
    for territory in holdings.shown_territories(view) {
        let own = survey.of_tenant(holdings.territories(), territory);
        counted.extend(own.iter().map(|(name, _)| *name));
        sums.entry(Some(territory.prefix().to_owned()))
            .or_insert_with(|| own.iter().map(|(_, topic)| *topic).sum());
    }
    if view.focus.is_none() {
        let rest = survey.topics.iter().filter(|(n, _)| !counted.contains(n));
        sums.insert(None, rest.map(|(_, topic)| topic).sum());
    }
    sums
}

/// The operator's own, which count what a tenant cannot see.
pub(super) fn reported(view: &View<'_>) -> Option<Sums> {
    let usage = view.tenant()?.status.usage.as_ref()?;
    Some(Sums {
        topics: usage.topics,
        partitions: usage.partitions,
        size_bytes: usage.size_bytes,
    })
}

/// The tightest limit in each dimension.
pub(super) fn quota_use(
    view: &View<'_>,
    holdings: &Holdings,
    tenant: &TenantQuota,
) -> Vec<QuotaUse> {
    let used = used(view, holdings, tenant);
    let in_dimension = |(dimension, used): (Dimension, Option<String>)| {
        let limits = tenant.limits.iter().filter(|l| l.dimension == dimension);
        let limit = limits.min_by_key(|limit| (limit.mode, limit.most))?;
        Some(QuotaUse {
            of: dimension.to_string(),
            used,
            limit: match dimension {
                Dimension::Bytes => Bytes(limit.most).to_string(),
                _ => limit.most.to_string(),
            },
            policy: limit.policy.clone(),
            mode: limit.mode,
        })
    };
    let dimensions = Dimension::ALL.into_iter().zip(used);
    dimensions.filter_map(in_dimension).collect()
}

fn used(view: &View<'_>, holdings: &Holdings, tenant: &TenantQuota) -> [Option<String>; 3] {
    let texts = |topics: u64, partitions: u64, bytes| {
        [
            Some(topics.to_string()),
            Some(partitions.to_string()),
            bytes,
        ]
    };
    match view.tenant().map(|tenant| &tenant.status.usage) {
        Some(Some(usage)) => return texts(usage.topics, usage.partitions, usage.bytes.clone()),
        None if !view.kafka.assumed => {}
        _ => return Default::default(),
    }
    // The dry run's own count includes the topics that it would create.
    let snapshot = &view.kafka.snapshot;
    let under = tenant.listed.select(&snapshot.topics);
    let own = under.filter(|(name, _)| holdings.territories().counts(&tenant.territory, name));
    let usage: Usage = own
        .map(|(name, live)| Usage::counted(name, live, snapshot.sizes.as_deref()))
        .sum();
    texts(usage.topics, usage.partitions, Some(usage.bytes_text()))
}
