//! KafkaUsers and KafkaTopicGrants: who may log in to Kafka, and what each may reach there.

mod acls;
mod effects;
mod grant;
mod grants;
mod ground;
mod judgement;
mod known;
mod links;
mod options;
mod quotas;
mod reach;
mod reconcile;
mod resource;
mod secret;
mod secret_checks;
mod users;

pub use self::effects::{Authorities, Certificate, Issued, UserReader, UserWriter, Validity};
pub use self::grant::{Grant, GrantOperation, GrantReport, GrantSpec, GrantStatus};
pub use self::grants::Grants;
pub use self::options::{Listener, UserOptions};
pub use self::reach::Reach;
pub use self::reconcile::{SecretWrite, UserReport, UserState};
pub(crate) use self::reconcile::{reconcile_grant, reconcile_user};
pub use self::resource::{ROTATE_ANNOTATION, USER_FINALIZER, User, UserSpec, UserStatus};
pub use self::secret::Secret;
pub use self::users::Users;
