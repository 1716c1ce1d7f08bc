//! The one client of the API server: requests, discovery, the watch loop and patches.

#![warn(unreachable_pub)]

mod client;
mod collection;
mod connect;
pub mod crd_skew;
mod discovery;
mod error;
pub mod json;
mod old_topics;
pub mod patch;
pub mod path;
mod release;
mod request;
pub mod secrets;
mod stored;
pub mod tenants;
pub mod trash;
pub mod watch;

pub use client::{Client, Write};
pub use collection::Collection;
pub use discovery::{Discovery, Served, discover};
pub use error::{RequestError, UNREACHABLE, explain, status_code};
pub use old_topics::{read_object, read_topic};
pub use release::{Releaser, edit_metadata, release_users};
pub use request::{Request, create, metadata_patch, spec_patch, status_patch};
pub use stored::Stored;
