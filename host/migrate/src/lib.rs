//! Moves a cluster between API versions: `convert-resource`, `crd-upgrade`, and turning a
//! conversion webhook on and off. Progress and diagnostics go to stderr.

#![warn(unreachable_pub)]

mod cluster;
mod conversion;
mod crd_upgrade;
mod resource;
pub mod switch;

pub use cluster::BACKUP_PREFIX;
pub use conversion::{Conversion, LogLevel, load_converters, unified_diff};
pub use crd_upgrade::CrdUpgrade;
pub use resource::ConvertResource;

/// The field manager of every write.
const MANAGER: &str = "topickeeper";

/// How a command went.
pub struct Report {
    /// The result for scripts.
    pub data: serde_json::Value,
    /// The result for people.
    pub text: String,
    /// Lines for stderr, after the result.
    pub summary: Vec<String>,
    /// Something is left for the user to do.
    pub has_findings: bool,
}
