//! What the platform lets a namespace's KafkaUsers ask for.

use std::collections::{BTreeMap, BTreeSet};

use super::platform::Matches;
use super::{Fault, Login, Mode, Policy, UsersSpec};
use crate::kafka::principal::QuotaKey;
use crate::object::{Finding, Key};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct UserRules {
    pub max: Option<Stated<u32>>,
    pub logins: Option<Stated<BTreeSet<Login>>>,
    pub topic_admin: bool,
    pub quotas: BTreeMap<QuotaKey, Stated<f64>>,
}

/// A value, and the policy that set it.
#[derive(Debug, Clone, PartialEq)]
pub struct Stated<T> {
    pub value: T,
    pub policy: Key,
    pub mode: Mode,
}

impl<T> Stated<T> {
    /// A refusal in its policy's name, which is a warning if that only audits.
    pub(crate) fn finding(&self, refusal: Finding) -> Finding {
        let refusal = refusal.under(Some(&self.policy));
        match self.mode {
            Mode::Enforce => refusal,
            Mode::Audit => refusal.into_warning(),
        }
    }
}

impl UserRules {
    pub(super) fn resolve(platform: &Matches<'_>, faults: &mut Vec<Fault>) -> Self {
        let quota = |key: QuotaKey| {
            let field = format!("quotas.{}", key.field());
            let value = |users: &UsersSpec| users.quotas.as_ref()?.get(key);
            Some((key, pick(platform, &field, value, faults)?))
        };
        let logins = |users: &UsersSpec| users.authentication.clone().map(BTreeSet::from_iter);
        let mut rules = Self {
            quotas: QuotaKey::ALL.into_iter().filter_map(quota).collect(),
            max: pick(platform, "max", |users| users.max, faults),
            logins: pick(platform, "authentication", logins, faults),
            topic_admin: pick(platform, "topicAdmin", |users| users.topic_admin, faults)
                .is_some_and(|stated| stated.value),
        };
        // A tie that disagrees is a fault, under which nobody gains anything. Nor shall they lose
        // what one side allows.
        let admins = platform.contenders(|policy| policy.spec.users.as_ref()?.topic_admin);
        rules.topic_admin |= admins.iter().any(|(is_admin, _)| *is_admin);
        let lists = platform.contenders(|policy| logins(policy.spec.users.as_ref()?));
        if let Some(listed) = &mut rules.logins {
            listed
                .value
                .extend(lists.into_iter().flat_map(|(list, _)| list));
        }
        rules
    }

    /// Somebody else's CA decides who is a `tls-external` user, so that is never allowed unasked.
    pub(crate) fn allows(&self, login: Login) -> bool {
        match &self.logins {
            Some(listed) if listed.value.contains(&login) => true,
            Some(listed) if listed.mode == Mode::Enforce => false,
            _ => login != Login::TlsExternal,
        }
    }
}

fn pick<T: PartialEq>(
    platform: &Matches<'_>,
    field: &str,
    get: impl Fn(&UsersSpec) -> Option<T>,
    faults: &mut Vec<Fault>,
) -> Option<Stated<T>> {
    let get = |policy: &Policy| get(policy.spec.users.as_ref()?);
    let (value, policy) = platform.pick(&format!("users.{field}"), get, faults)?;
    Some(Stated {
        value,
        policy: policy.key(),
        mode: policy.mode(),
    })
}
