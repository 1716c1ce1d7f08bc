//! What a reconcile found and did.

use std::sync::Arc;

use jiff::Timestamp;

use crate::effects::Retry;
use crate::kafka::LiveTopic;
use crate::object::Finding;
use crate::topic::{Change, Review, Topic};

#[derive(Debug, Clone)]
pub struct Report {
    /// The resource, with the writes of this reconcile.
    pub topic: Arc<Topic>,
    pub state: State,
    /// The name in Kafka that it has or asks for.
    pub kafka_name: Option<String>,
    pub findings: Vec<Finding>,
    /// The topic in Kafka before this reconcile.
    pub live: Option<Arc<LiveTopic>>,
    pub review: Option<Review>,
    /// What was changed in Kafka, or in a dry run would have been.
    pub changes: Vec<Change>,
    /// How it came by a topic that it did not have before, unless by creating its first.
    pub binding: Option<Binding>,
    /// Why no entry could be stored in a trash that is there.
    pub trash_failure: Option<String>,
    pub wrote_status: bool,
    /// What a dry run would have written to the resource.
    pub withheld: Vec<ResourceWrite>,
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
    /// No verdict yet. It is enqueued or retried when there can be one.
    Waiting(Wait),
    /// A request to the API server failed.
    Failed(String),
    /// The resource is deleted, and its topic is in the trash, with this due time.
    Trashed(Option<Timestamp>),
    /// There is no trash, so the finalizer holds the resource until its topic goes at this time.
    DeletionDelayed(Timestamp),
    /// The same, until clients no longer use the topic.
    InUse,
    /// The resource is deleted, and so is its topic.
    Deleted,
    /// The resource is deleted, and its topic stays.
    Kept(Kept),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Adopted,
    /// Its own topic is gone, and it has taken an empty one of that name.
    Replaced,
    /// It has taken its topic back from the trash.
    Restored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Wait {
    #[error("its policies are not listed or loaded yet")]
    Policies,
    #[error("the trash is not listed yet")]
    Trash,
    #[error("the resource that put its topic in the trash has not gone yet")]
    LastOwner,
    #[error("another resource may hold its name")]
    Rivals,
    #[error("it changed meanwhile")]
    Changed,
    #[error("older resources come first in the quota")]
    OlderInQuota,
    #[error("Kafka has the topic, but does not show it yet")]
    NotShown,
    #[error("its topic seems to have no clients, and is looked at once more")]
    SecondLook,
    #[error("the API server may not have heard yet that the CRD is being deleted")]
    Discovery,
    #[error("it is being deleted, and holds no finalizer of ours")]
    OtherFinalizers,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Kept {
    #[error("the resource is unmanaged")]
    Unmanaged,
    #[error("the annotation strimzi.io/managed is not true")]
    MaybeUnmanaged,
    #[error("the resource is paused")]
    Paused,
    #[error("the resource has no topic id on record")]
    NoTopicId,
    #[error("it is one of Kafka's internal topics")]
    Internal,
    #[error("the deletion policy is Retain")]
    Retain,
    #[error("the KafkaTopic CRD is being deleted")]
    CrdDeleted,
    #[error("its name now belongs to another tenant")]
    Frozen,
    #[error("spec.topicName was changed, so it is not clear which is meant")]
    Renamed,
    #[error("the topic is not the one whose id is on record")]
    OtherTopicId,
    #[error("another resource holds it")]
    OtherHolder,
    #[error("another resource takes it over")]
    Heir,
    #[error("a resource that a broken policy cannot name may be waiting for it")]
    PossibleHeir,
    #[error("there is neither a trash nor a finalizer to wait with")]
    NothingToWaitWith,
    #[error("the resource was deleted with --cascade=orphan")]
    Orphaned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ResourceWrite {
    #[error("add the finalizer")]
    AddFinalizer,
    #[error("remove the finalizer")]
    RemoveFinalizer,
    #[error("set the name annotation")]
    NameAnnotation,
    #[error("update the status")]
    Status,
}
