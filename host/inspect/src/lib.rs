//! Standing in for the operator: `plan`, `topics`, `import`, `doctor` and `confirm`.
//!
//! Nothing here holds a rule. Every verdict comes of the operator's own reconciles, run dry. Only
//! `confirm` writes, and only to Kubernetes.

#![warn(unreachable_pub)]

mod access;
pub mod confirm;
pub mod doctor;
pub mod evaluator;
pub mod import;
pub mod inventory;
pub mod kafka;
mod operator;
pub mod plan;
pub mod resources;
mod text;
mod view;

pub use operator::{Operator, OperatorArgs};
pub use text::{count, one_line};
pub use view::View;
