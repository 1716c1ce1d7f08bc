//! What a pass found and did.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::finding::Finding;
use crate::kafka::LiveTopic;
use crate::plan::Change;
use crate::resource::Topic;
use crate::review::Review;

#[derive(Debug, Clone)]
pub struct Report {
    /// The resource, with the writes of this pass.
    pub topic: Arc<Topic>,
    pub state: State,
    /// The name in Kafka that it has or wishes for.
    pub kafka_name: Option<String>,
    pub findings: Vec<Finding>,
    /// The topic in Kafka before this pass.
    pub live: Option<Arc<LiveTopic>>,
    pub review: Option<Review>,
    /// What was changed in Kafka, or in a dry run would have been.
    pub changes: Vec<Change>,
    pub wrote_status: bool,
    /// What a dry run would have written to the resource, such as "update the status".
    pub withheld: Vec<&'static str>,
    pub retry: Retry,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    Ready,
    /// The findings say why.
    NotReady,
    Paused,
    Unmanaged,
    /// It has no spec, so there is nothing to do.
    NoSpec,
    /// No verdict yet. It is woken or retried when there can be one.
    Waiting(&'static str),
    /// A request to the API server failed.
    Failed(String),
    /// The resource is deleted, and its topic will be at this time.
    DeletionDelayed(Timestamp),
    /// The resource is deleted, and so is its topic.
    Deleted,
    /// The resource is deleted, and its topic stays, for this reason.
    Kept(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// Only a change or a resync calls for another pass.
    No,
    Backoff,
    After(Duration),
}
