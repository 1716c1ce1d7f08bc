//! How much of its quota each tenant would use, and what would still fit.

use std::collections::BTreeMap;

use serde::Serialize;
use topickeeper_core::index::TenantQuota;
use topickeeper_core::modules::EffectiveTopic;
use topickeeper_core::object::{Finding, Key, Reason};
use topickeeper_core::tenancy::{Bytes, Dimension, Mode};
use topickeeper_core::topic::{Report, State};

/// How many of the topics that come before a refused one are named.
const MOST_NAMED: usize = 3;

/// One dimension of a tenant's quota, counting every topic of the files that it lets in.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct QuotaUse {
    /// `topics`, `partitions` or `bytes`.
    pub dimension: String,
    /// Amounts as a policy writes them, such as `12` or `2Gi`. The use may be `unlimited`.
    pub used: String,
    pub limit: String,
    /// The use as a share of the limit, rounded down and at most 100.
    pub percent: u8,
}

/// Of several limits on one dimension, the lowest is given.
pub(crate) fn of(tenant: &TenantQuota) -> Vec<QuotaUse> {
    let usage = tenant.usage.unwrap_or_default();
    let in_dimension = |dimension: Dimension| {
        let limits = tenant.limits.iter().filter(|l| l.dimension == dimension);
        let most = limits.map(|limit| limit.most).min()?;
        let amount = usage.amount(dimension);
        let (used, limit) = match dimension {
            Dimension::Bytes => (usage.bytes_text(), Bytes(most).to_string()),
            _ => (amount.to_string(), most.to_string()),
        };
        let share = amount.saturating_mul(100).checked_div(most.into());
        Some(QuotaUse {
            dimension: dimension.to_string(),
            used,
            limit,
            percent: share.map_or(100, |share| share.min(100) as u8),
        })
    };
    Dimension::ALL
        .into_iter()
        .filter_map(in_dimension)
        .collect()
}

/// For each topic that a quota refuses, and each of its findings: what would fit, and who came first.
pub(crate) fn advise<'t>(
    reports: &BTreeMap<Key, Report>,
    tenant_of: impl Fn(&Key) -> Option<&'t TenantQuota>,
) -> BTreeMap<Key, Vec<Option<String>>> {
    let is_refused = |report: &Report| {
        report
            .findings
            .iter()
            .any(|found| refused_in(found).is_some())
    };
    if !reports.values().any(is_refused) {
        return BTreeMap::new();
    }
    let mut turns = BTreeMap::<_, Vec<_>>::new();
    for (key, report) in reports {
        if let Some(tenant) = tenant_of(key) {
            turns
                .entry(tenant.territory.prefix())
                .or_default()
                .push((key, report, tenant));
        }
    }
    let mut advice = BTreeMap::new();
    for mut turns in turns.into_values() {
        turns.sort_by_key(|(key, report, _)| (report.topic.created(), *key));
        let mut let_in = Vec::new();
        for (key, report, tenant) in turns {
            let advise = |finding: &Finding| {
                let room = room(
                    refused_in(finding)?,
                    &report.review.as_ref()?.effective,
                    tenant,
                )?;
                Some(room + &order(&let_in))
            };
            if is_refused(report) {
                advice.insert(key.clone(), report.findings.iter().map(advise).collect());
            } else if report.state == State::Ready {
                let_in.push(key);
            }
        }
    }
    advice
}

fn order(before: &[&Key]) -> String {
    if before.is_empty() {
        return String::new();
    }
    let mut names: Vec<_> = before
        .iter()
        .take(MOST_NAMED)
        .map(ToString::to_string)
        .collect();
    if before.len() > MOST_NAMED {
        names.push(format!("{} more", before.len() - MOST_NAMED));
    }
    let rule = "topics are let in oldest first, then by namespace and name";
    format!("\n{rule}; this one comes after {}", names.join(", "))
}

fn refused_in(finding: &Finding) -> Option<Dimension> {
    if finding.reason != Reason::QuotaExceeded || !finding.refuses() {
        return None;
    }
    let named = finding.rule.strip_prefix("quota-")?;
    Dimension::ALL
        .into_iter()
        .find(|dimension| dimension.to_string() == named)
}

/// What fits beside all the accepted topics, so that taking the advice pushes none of them out.
fn room(dimension: Dimension, topic: &EffectiveTopic, tenant: &TenantQuota) -> Option<String> {
    let limits = tenant
        .limits
        .iter()
        .filter(|limit| limit.dimension == dimension && limit.mode == Mode::Enforce);
    let most = limits.map(|limit| limit.most).min()?;
    let used = u64::try_from(tenant.usage?.amount(dimension)).ok()?;
    let left = most.saturating_sub(used);
    let partitions = u64::from(topic.partitions.unwrap_or(1));
    let copies = partitions * u64::from(topic.replicas.unwrap_or(1));
    Some(match dimension {
        Dimension::Topics => format!("it would fit under a quota of {} topics", used + 1),
        Dimension::Partitions if left > 0 => {
            format!("`partitions: {left}` would fit, as the accepted topics take {used} of {most}")
        }
        Dimension::Partitions => format!(
            "the accepted topics leave no room; it would fit under a quota of {} partitions",
            used + partitions
        ),
        Dimension::Bytes => match left.checked_div(copies)? {
            0 => "the accepted topics leave no room".into(),
            each => format!(
                "`retention.bytes: {each}` would fit, as the accepted topics take {} of {}",
                Bytes(used),
                Bytes(most)
            ),
        },
    })
}
