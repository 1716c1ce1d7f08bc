//! The webhook: an HTTPS server, with routes that validate and convert resources.

#![warn(unreachable_pub)]

mod body;
mod callers;
mod certificate;
pub mod conversion;
mod oversize;
mod registration;
mod server;
pub mod validation;

pub use registration::Registration;
pub use server::{Server, ServerSettings};
