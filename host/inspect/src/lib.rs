//! Standing in for the operator: `plan`, `topics`, `import`, `move`, `doctor`, `confirm` and `trash`.
//!
//! Nothing here holds a rule. Every verdict comes of the operator's own reconciles, run dry. Only
//! `confirm`, `trash` and `move` write, and only to Kubernetes.

#![warn(unreachable_pub)]

mod access;
mod as_tenant;
pub mod confirm;
pub mod doctor;
pub mod evaluator;
pub mod import;
pub mod inventory;
pub mod kafka;
pub mod moving;
mod operator;
mod patience;
pub mod plan;
pub mod resources;
mod territories;
mod text;
pub mod trash;
pub mod users;
mod view;

pub use operator::{Operator, OperatorArgs};
pub use text::one_line;
pub use view::View;
