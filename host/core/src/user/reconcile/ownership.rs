//! Whose a principal is.

use super::{Reconciler, Stop};
use crate::index::Context;
use crate::kafka::principal::Principal;
use crate::object::Kind;
use crate::user::{UserReader, UserWriter, acls};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    /// It has our mark.
    Marked,
    /// Its mark has gone, but the resource's status names it and nothing shows another owner.
    Recorded,
    /// It may become ours.
    Free,
    /// Somebody else's, and never touched.
    Foreign,
}

impl<R: UserReader, W: UserWriter> Reconciler<'_, R, W> {
    pub(super) fn ownership(&self, name: &str) -> Ownership {
        let shown = self.principals.as_ref().and_then(|p| p.by_name.get(name));
        let (is_reserved, has_mark) = self.users(|users, context| {
            let mark = acls::mark(context.tenancy.scope());
            // A broker may not show our last write yet.
            let left = users.recent.left(name, &mark, self.reader.now());
            (
                users.options.is_super_user(name) || users.is_strimzis(&self.report.key),
                left.unwrap_or(shown.is_some_and(|shown| shown.acls.contains(&mark))),
            )
        });
        let user = self.report.user.as_ref();
        let is_recorded = user.is_some_and(|user| user.status.username.as_deref() == Some(name));
        if is_reserved {
            Ownership::Foreign
        } else if has_mark {
            Ownership::Marked
        } else if !self.case(name, |case| case.is_free(is_recorded)) {
            Ownership::Foreign
        } else if is_recorded {
            Ownership::Recorded
        } else {
            Ownership::Free
        }
    }

    pub(super) fn is_marked(&self, name: &str) -> bool {
        self.ownership(name) == Ownership::Marked
    }

    /// A principal that is there without our mark may be that of a KafkaUser in home.
    pub(super) fn see_strimzis_users(&self, name: &str) -> Result<(), Stop> {
        let is_seen = self.users(|_, Context { tenancy, watches }| {
            let scope = tenancy.scope();
            let mut theirs = [&scope.home, &scope.cluster_namespace].into_iter();
            theirs.all(|theirs| !scope.watches(theirs) || watches.is_listed(Kind::User, theirs))
        });
        match is_seen || self.known(name).maybe == Principal::default() {
            true => Ok(()),
            false => Err(Stop::Wait("the KafkaUsers of home")),
        }
    }
}
