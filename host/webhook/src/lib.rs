//! The webhook: an HTTPS server, with routes that validate and convert resources.

#![warn(unreachable_pub)]

mod certificate;
pub mod conversion;
mod server;
pub mod validation;

pub use server::{Server, ServerSettings};
