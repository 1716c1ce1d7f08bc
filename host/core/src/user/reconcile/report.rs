//! What one reconcile of a user found and did.

use std::sync::Arc;

use crate::effects::Retry;
use crate::kafka::principal::AccessChange;
use crate::object::{Finding, Key};
use crate::user::User;
use crate::user::acls::is_mark;

#[derive(Debug, Clone)]
pub struct UserReport {
    pub key: Key,
    /// `None` where there is only a principal, or the resource cannot be seen.
    pub user: Option<Arc<User>>,
    pub state: UserState,
    pub findings: Vec<Finding>,
    /// What was changed in Kafka, or in a dry run would be, each with its principal.
    pub changes: Vec<(String, AccessChange)>,
    pub secret: Option<SecretWrite>,
    pub wrote_status: bool,
    pub retry: Retry,
}

impl UserReport {
    /// Its changes for people, a line each. The mark is bookkeeping, and is left out.
    pub fn lines(&self) -> Vec<String> {
        let lines = self.changes.iter().flat_map(|(_, change)| match change {
            AccessChange::AddAcls(acls) => {
                let rules = acls.iter().filter(|acl| !is_mark(acl));
                AccessChange::AddAcls(rules.cloned().collect()).lines()
            }
            other => other.lines(),
        });
        lines.collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UserState {
    Ready,
    NotReady,
    Paused,
    /// Its resource is being deleted, and it has nothing left in Kafka.
    Withdrawn,
    /// Its resource goes with the CRD, and it keeps what it has.
    Kept,
    /// It has no resource that can be seen. It keeps as much as its namespace may have.
    Absent,
    /// For what is named.
    Waiting(&'static str),
    /// A request to the API server failed.
    Failed(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretWrite {
    NewPassword,
    NewCertificate,
    /// The credentials in it are as they were.
    Updated,
    Deleted,
}
