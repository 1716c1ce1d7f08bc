//! The Kubernetes objects that make up an installation, and the commands that apply and remove them.

#![warn(unreachable_pub)]

pub mod cluster_wide;
mod commands;
mod from_kafka;
mod identity;
mod installation;
pub mod permissions;
pub mod strimzi_users;

pub use commands::{Install, Uninstall};
pub use identity::Identity;
pub use installation::{Installation, Mount, Record};

/// The default name of an installation, and the namespace that we suggest for it.
pub const NAME: &str = "topickeeper";

/// The image that `./dev dist` builds. With no registry in it, a node would ask Docker Hub.
const LOCAL_IMAGE: &str = concat!("localhost/topickeeper:", env!("CARGO_PKG_VERSION"));

/// The default image. The release workflow names the one that it publishes.
pub const IMAGE: &str = match option_env!("TOPICKEEPER_RELEASE_IMAGE") {
    Some(published) => published,
    None => LOCAL_IMAGE,
};

/// Objects as a stream of YAML documents.
pub fn to_yaml(objects: &[serde_json::Value]) -> String {
    objects
        .iter()
        .map(topickeeper_yaml::to_yaml)
        .collect::<Vec<_>>()
        .join("---\n")
}
