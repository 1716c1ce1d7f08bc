//! Who the tenants are, and what each may do: selection, policies and territories.

mod borders;
mod deletion;
mod exceptions;
mod excerpts;
mod idle_exceptions;
mod narrowing;
mod owned;
mod platform;
mod policy;
mod prefixes;
mod quota;
mod rules;
pub mod scope;
mod state;
mod territory;
mod user_rules;

pub(crate) use self::deletion::{DeletionRules, Statements};
pub(crate) use self::exceptions::Exceptions;
pub(crate) use self::platform::Platform;
pub(crate) use self::policy::TopicPattern;
pub use self::policy::{
    AuditStatus, AuditedRule, Bytes, Delay, Deletion, Exception, Login, Mode, ModuleEntry,
    ModuleStatus, Policy, PolicySpec, PolicyStatus, Quota, TenantUsage, UserQuotas, UsersSpec,
};
pub use self::quota::{Dimension, Limit};
pub use self::rules::{Fault, Rules, Step};
pub use self::state::Tenancy;
pub(crate) use self::state::{Affected, LoadedRules};
pub(crate) use self::territory::{Gift, Tenure};
pub use self::territory::{Territories, Territory};
pub use self::user_rules::{Stated, UserRules};
