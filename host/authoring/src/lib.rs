//! A module author's loop: starting, building and testing a policy or a converter.
//!
//! A toolchain's progress goes to stderr.

#![warn(unreachable_pub)]

mod build;
mod cases;
pub mod converter;
mod diff;
mod language;
mod module;
mod project;
mod suite;

pub use build::{POLICY_FILE, build_policy};
pub use language::Language;
pub use module::{Fetched, Module, shown};
pub use project::new_policy;
pub use suite::{CaseResult, Suite, cases_file};
