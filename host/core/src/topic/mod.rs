//! KafkaTopics: their names, who holds each, their quotas, and how one is reconciled.

mod claims;
mod confirmation;
mod deletion_record;
mod module_calls;
mod naming;
mod options;
mod plan;
mod quota;
mod recent;
mod reconcile;
mod replicas;
mod resource;
mod review;
mod status;
mod topics;

pub use self::confirmation::CONFIRM_ANNOTATION;
pub use self::options::Options;
pub use self::plan::{Alterable, Change, Risk, risk};
pub(crate) use self::quota::counts_bytes;
pub use self::quota::{Usage, UsageListing};
pub use self::reconcile::{Binding, Kept, Report, ResourceWrite, State, Wait};
pub(crate) use self::reconcile::{name_all, reconcile};
pub use self::replicas::{ChangeState, ReplicasChange, TaskProgress};
pub(crate) use self::resource::Rank;
pub use self::resource::{
    FINALIZER, MANAGED_ANNOTATION, NAME_ANNOTATION, PAUSE_ANNOTATION, Pin, Spec, Topic, TopicSpec,
};
pub use self::review::Review;
pub use self::status::Status;
pub use self::topics::{Other, Topics};
