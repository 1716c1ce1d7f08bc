//! The index's way in and out for users and grants, which have a queue of their own.

use std::collections::BTreeSet;

use super::{Context, Index, SharedIndex};
use crate::effects::Retry;
use crate::kafka::principal::Principals;
use crate::object::{Key, Kind, ObjectKey};
use crate::tenant::GrantReceived;
use crate::user::{self, GrantReport, Reach, UserReader, UserReport, UserWriter, Users};

/// What one reconcile of a user or a grant found and did.
#[derive(Debug, Clone)]
pub enum AccessOutcome {
    User(UserReport),
    Grant(GrantReport),
}

impl AccessOutcome {
    pub fn retry(&self) -> Retry {
        match self {
            Self::User(report) => report.retry,
            Self::Grant(report) => report.retry,
        }
    }
}

/// As [`super::reconcile`], for what [`Index::take_enqueued_access`] gives.
pub async fn reconcile_access<R: UserReader, W: UserWriter>(
    index: &SharedIndex,
    reader: &R,
    writer: Option<&W>,
    ObjectKey { kind, key }: &ObjectKey,
) -> Option<AccessOutcome> {
    if *kind == Kind::Grant {
        let report = user::reconcile_grant(index, reader, writer, key).await;
        return report.map(AccessOutcome::Grant);
    }
    let report = user::reconcile_user(index, reader, writer, key).await;
    report.map(AccessOutcome::User)
}

impl Index {
    pub fn users(&self) -> &Users {
        &self.users
    }

    pub(crate) fn users_mut(&mut self) -> (&mut Users, Context<'_>) {
        self.follow_holdings();
        let (tenancy, watches) = (&self.tenancy, &self.watches);
        (&mut self.users, Context { tenancy, watches })
    }

    pub fn take_enqueued_access(&mut self) -> Vec<ObjectKey> {
        self.users_mut().0.take_enqueued()
    }

    /// Takes what Kafka has, to find the principals of ours whose resources have gone.
    pub fn principals_listed(&mut self, principals: &Principals) {
        let (users, context) = self.users_mut();
        let namespaces = users.principals_listed(context, principals);
        self.meet(&namespaces);
    }

    /// Takes a watch's word that a Secret was written or deleted, at this resource version.
    pub fn secret_seen(&mut self, secret: &Key, version: u64) {
        self.users.secret_seen(secret, version);
    }

    /// Secrets may have changed unseen, in a namespace or in all. Each is read at its next reconcile.
    pub fn doubt_secrets(&mut self, namespace: Option<&str>) {
        self.users.doubt_secrets(namespace);
    }

    pub fn enqueue_users(&mut self, namespace: Option<&str>) {
        match namespace {
            Some(namespace) => self.users.enqueue_in(namespace),
            None => self.users.enqueue_all(),
        }
    }

    /// The grants to a namespace, each with those of its topics that were its owner's to give.
    pub fn grants_received(&self, namespace: &str) -> Vec<GrantReceived> {
        self.users.grants_received(self.context(), namespace)
    }

    /// Which principals may read or write a topic, by the ACLs that Kafka has.
    pub fn reach(&mut self, topic: &str, principals: &Principals) -> Vec<Reach> {
        let (users, context) = self.users_mut();
        users.reach(context, topic, principals)
    }

    /// A change in the platform's policies can give any name another owner.
    pub(super) fn territories_changed(&mut self) {
        if self.scope().users {
            self.review_holdings(self.topics.held_names().cloned().collect());
            self.users.enqueue_all();
        }
    }

    pub(super) fn follow_holdings(&mut self) {
        let moved = self.topics.take_moved();
        if self.scope().users {
            self.review_holdings(moved);
        }
    }

    fn review_holdings(&mut self, names: BTreeSet<String>) {
        for name in names {
            let holder = self.topics.holder_abroad(self.context(), &name);
            self.users.set_holder(&name, holder);
        }
    }
}
