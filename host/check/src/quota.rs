//! How much of its quota each tenant would use.

use serde::Serialize;
use topickeeper_core::index::TenantQuota;
use topickeeper_core::tenancy::{Bytes, Dimension};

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
