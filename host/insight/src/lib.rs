//! Standing in for the operator: admission, `plan`, `topics`, `import` and `doctor`.
//!
//! Nothing here writes to Kubernetes or Kafka, and nothing here holds a rule. Every verdict is a
//! forecast: the operator's own passes, run dry.

#![warn(unreachable_pub)]

pub mod admission;
mod api;
pub mod doctor;
pub mod import;
pub mod inventory;
mod json;
mod judge;
mod kafka;
mod operator;
pub mod plan;
mod resources;
mod text;
mod view;

pub use operator::{Operator, OperatorArgs};
pub use text::count;
pub use view::View;
