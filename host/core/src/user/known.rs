//! What a principal has, given that a broker may not show our last writes, and a write may have
//! happened though it failed.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};

use crate::kafka::acl::Acl;
use crate::kafka::principal::{
    AccessChange, ClientQuotas, Principal, Principals, QuotaKey, StoredPassword,
};

/// No broker that lags for longer is still in the cluster.
const LAG: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone, Default)]
pub(super) struct Known {
    /// No write is skipped for anything but this.
    pub surely: Principal,
    pub maybe: Principal,
}

#[derive(Default)]
pub(super) struct RecentWrites(HashMap<String, (Timestamp, Known)>);

impl RecentWrites {
    pub(super) fn known(&self, principals: &Principals, name: &str) -> Known {
        let shown = principals.by_name.get(name).cloned().unwrap_or_default();
        let shown = Known {
            surely: shown.clone(),
            maybe: shown,
        };
        match self.0.get(name) {
            Some((at, written)) if principals.taken <= *at => written.clone(),
            Some((at, written)) if principals.taken.duration_since(*at) < LAG => shown.or(written),
            _ => shown,
        }
    }

    /// Whether our last writes left this ACL, if they are recent.
    pub(super) fn left(&self, name: &str, acl: &Acl, now: Timestamp) -> Option<bool> {
        let (at, written) = self.0.get(name)?;
        (now.duration_since(*at) < LAG).then(|| written.maybe.acls.contains(acl))
    }

    pub(super) fn record(&mut self, name: &str, known: Known, now: Timestamp) {
        self.0.insert(name.to_owned(), (now, known));
    }

    pub(super) fn tidy(&mut self, now: Timestamp) {
        // A listing may be in use for a while after it was taken.
        self.0
            .retain(|_, (at, _)| now.duration_since(*at) < LAG * 2);
    }
}

impl Known {
    /// One of the two is true.
    pub(super) fn or(mut self, other: &Self) -> Self {
        let (surely, maybe) = (&mut self.surely, &mut self.maybe);
        surely.acls.retain(|acl| other.surely.acls.contains(acl));
        surely
            .quotas
            .retain(|key, value| other.surely.quotas.get(key) == Some(value));
        surely.password = surely
            .password
            .filter(|p| other.surely.password == Some(*p));
        maybe.acls.extend(other.maybe.acls.iter().cloned());
        maybe.quotas.extend(&other.maybe.quotas);
        maybe.password = maybe.password.or(other.maybe.password);
        self
    }

    pub(super) fn after(mut self, change: &AccessChange) -> Self {
        for principal in [&mut self.surely, &mut self.maybe] {
            match change {
                AccessChange::AddAcls(acls) => principal.acls.extend(acls.iter().cloned()),
                AccessChange::RemoveAcls(acls) => {
                    for acl in acls {
                        principal.acls.remove(acl);
                    }
                }
                AccessChange::RemoveEvery(permission) => {
                    principal.acls.retain(|acl| acl.permission != *permission);
                }
                AccessChange::SetQuotas(quotas) => {
                    for (&key, value) in quotas {
                        principal.quotas.remove(&key);
                        principal.quotas.extend(value.map(|value| (key, value)));
                    }
                }
                &AccessChange::SetPassword { iterations, .. } => {
                    principal.password = Some(StoredPassword::Ours { iterations });
                }
                AccessChange::RemovePassword => principal.password = None,
            }
        }
        self
    }

    /// The change that adds those of `wanted` that may be missing.
    pub(super) fn adding<'a>(&self, wanted: impl Iterator<Item = &'a Acl>) -> Option<AccessChange> {
        let missing = wanted.filter(|acl| !self.surely.acls.contains(acl));
        let missing: Vec<_> = missing.cloned().collect();
        (!missing.is_empty()).then_some(AccessChange::AddAcls(missing))
    }

    pub(super) fn removing(&self, is_unwanted: impl Fn(&Acl) -> bool) -> Option<AccessChange> {
        let unwanted = self.maybe.acls.iter().filter(|acl| is_unwanted(acl));
        let unwanted: Vec<_> = unwanted.cloned().collect();
        (!unwanted.is_empty()).then_some(AccessChange::RemoveAcls(unwanted))
    }

    pub(super) fn setting(&self, wanted: &ClientQuotas) -> Option<AccessChange> {
        let differs = |key: &QuotaKey| match wanted.get(key) {
            None => self.maybe.quotas.contains_key(key),
            value => self.surely.quotas.get(key) != value,
        };
        let keys = QuotaKey::ALL.into_iter().filter(differs);
        let changes: BTreeMap<_, _> = keys.map(|key| (key, wanted.get(&key).copied())).collect();
        (!changes.is_empty()).then_some(AccessChange::SetQuotas(changes))
    }
}
