//! What one reconcile of a user found and did.

use std::sync::Arc;

use crate::effects::Retry;
use crate::kafka::principal::AccessChange;
use crate::object::{Finding, Key};
use crate::user::User;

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
