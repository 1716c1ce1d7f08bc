//! Which users' Secrets were found in order, so that a resync need not read them again. No
//! Secret's content is kept: a watch tells only which have changed.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::User;
use crate::object::Key;

#[derive(Default)]
pub(super) struct SecretChecks {
    checks: HashMap<Key, Check>,
    /// The last version that a watch told of, for the Secrets that matter to a user.
    latest: HashMap<Key, u64>,
    /// When each user's certificate ends, as it was last seen.
    ends: HashMap<Key, Timestamp>,
    /// Counts the times that all checks were voided, in a namespace or (`None`) everywhere.
    epochs: HashMap<Option<String>, u64>,
}

#[derive(Clone)]
pub(super) struct Check {
    pub user: Arc<User>,
    /// From before the first read.
    pub epoch: u64,
    /// Of each Secret that was read. 0 where there was none.
    pub versions: Vec<(Key, u64)>,
    pub expiry: Option<Expiry>,
}

#[derive(Clone, Copy)]
pub(super) struct Expiry {
    pub renewal: Timestamp,
    pub end: Timestamp,
}

impl SecretChecks {
    pub(super) fn epoch(&self, namespace: &str) -> u64 {
        let scopes = [None, Some(namespace.to_owned())];
        scopes
            .iter()
            .filter_map(|scope| self.epochs.get(scope))
            .sum()
    }

    pub(super) fn holds(&self, user: &User, now: Timestamp) -> bool {
        self.checks.get(&user.key()).is_some_and(|check| {
            check.user.asks_the_same(user)
                && check.epoch == self.epoch(&user.metadata.namespace)
                && check.expiry.is_none_or(|expiry| now < expiry.renewal)
                && self.is_current(check)
        })
    }

    pub(super) fn end_of(&self, user: &Key) -> Option<Timestamp> {
        self.ends.get(user).copied()
    }

    pub(super) fn note_end(&mut self, user: &Key, end: Option<Timestamp>) {
        self.ends.remove(user);
        self.ends.extend(end.map(|end| (user.clone(), end)));
    }

    pub(super) fn record(&mut self, check: Check) {
        self.note_end(&check.user.key(), check.expiry.map(|expiry| expiry.end));
        self.checks.insert(check.user.key(), check);
    }

    /// Notes a Secret's new version, and says whether that is news to a user that depends on it.
    pub(super) fn seen(&mut self, secret: &Key, version: u64, user: &Key) -> bool {
        self.latest.insert(secret.clone(), version);
        !self.checks.get(user).is_some_and(|c| self.is_current(c))
    }

    pub(super) fn void(&mut self, namespace: Option<&str>) {
        *self.epochs.entry(namespace.map(String::from)).or_default() += 1;
        // After a restore of etcd, versions start lower.
        self.latest
            .retain(|key, _| namespace.is_some_and(|namespace| key.namespace != namespace));
    }

    pub(super) fn doubt(&mut self, user: &Key) {
        self.checks.remove(user);
    }

    pub(super) fn forget(&mut self, user: &Key) {
        self.checks.remove(user);
        self.ends.remove(user);
    }

    pub(super) fn tidy(&mut self, matters: impl Fn(&Key) -> bool) {
        self.latest.retain(|secret, _| matters(secret));
    }

    fn is_current(&self, check: &Check) -> bool {
        let mut read = check.versions.iter();
        read.all(|(secret, version)| self.latest.get(secret).is_none_or(|last| last <= version))
    }
}
