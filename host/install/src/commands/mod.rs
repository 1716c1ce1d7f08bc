//! `install` and `uninstall`. They report their progress on stderr.

mod cluster;
mod cluster_wide;
mod forwarded;
mod install;
mod leave;
mod plan;
mod trash;
mod uninstall;

pub use self::install::Install;
pub use self::uninstall::Uninstall;
