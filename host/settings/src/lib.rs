//! The operator's settings: one typed model, read from flags and variables and written to variables.
//!
//! A setting is declared once, as a field in a `group!`. That gives it its flag, its variable, its
//! row in `docs/reference/settings.md`, and its way into and out of a Deployment.

#![warn(unreachable_pub)]

#[macro_use]
mod group;

mod cruise_control;
pub mod files;
pub mod flags;
mod kafka;
mod listen;
mod modules;
mod moves;
mod objects;
mod run;
mod selection;
mod tokens;
mod users;
mod value;
mod variables;

pub use cruise_control::CruiseControlSettings;
pub use group::{Field, Group, Setting, variable};
pub use kafka::KafkaSettings;
pub use listen::listen;
pub use modules::{ModuleSettings, RegistrySettings};
pub use moves::MoveSettings;
pub use objects::{Entries, NamedObjects};
pub use run::{
    InstalledSettings, KubeSettings, LeaseSettings, LogSettings, OperatorSettings, Pace,
    Reconciling, RunSettings,
};
pub use selection::Selection;
pub use tokens::{AWS_MSK_IAM, AwsSettings, OAUTHBEARER, OAuthSettings};
pub use users::UserSettings;
pub use value::{Kind, LogFormat, Masked, Protocol, Value};
pub use variables::{Rejected, Variables};

/// A mistake in a flag or a variable. Anywhere in an error's chain, it makes the exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub String);
