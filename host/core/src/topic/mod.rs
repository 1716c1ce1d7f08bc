//! KafkaTopics: their names, who holds each, their quotas, and how one is reconciled.

mod audit;
mod claims;
mod confirmation;
mod deletion_record;
mod holdings;
mod hooks;
mod locks;
mod lulls;
mod module_calls;
mod moves;
mod naming;
mod options;
mod plan;
mod quota;
mod recent;
mod reconcile;
mod refusals;
mod replicas;
mod resource;
mod review;
mod status;
mod topics;
mod trash;

pub use self::confirmation::{CONFIRM_ANNOTATION, CONFIRM_DELETE, confirmable_keys};
pub use self::moves::{Agenda, MoveLimits, Moves, Round};
pub(crate) use self::naming::check_ground;
pub use self::naming::may_adopt;
pub use self::options::Options;
pub use self::plan::{Alterable, Change, Risk, risk};
pub(crate) use self::quota::counts_bytes;
pub use self::quota::{Usage, UsageListing};
pub use self::reconcile::{Binding, Kept, Report, ResourceWrite, State, Wait};
pub(crate) use self::reconcile::{name, name_all, reconcile};
pub use self::replicas::{ChangeState, ReplicasChange, TaskProgress};
pub(crate) use self::resource::Rank;
pub use self::resource::{
    FINALIZER, MANAGED_ANNOTATION, NAME_ANNOTATION, PAUSE_ANNOTATION, Pin, Spec, Topic, TopicSpec,
};
pub use self::review::Review;
pub use self::status::Status;
pub(crate) use self::status::conditions;
pub use self::topics::{Other, Topics};
pub(crate) use self::trash::reconcile as reconcile_entry;
pub use self::trash::{
    DeletedTopic, DeletedTopicSpec, DeletedTopicStatus, Held, ORIGIN_LABEL, Removed, Trash,
    TrashReport, TrashState,
};

/// How to be rid of a topic's records, given that applying a deleted resource takes them back.
pub const START_AFRESH: &str = "give the resource the annotation topickeeper/confirm: delete, \
                                delete it, and apply it again without. A policy that sets \
                                deletionDelay or Retain overrules that";
