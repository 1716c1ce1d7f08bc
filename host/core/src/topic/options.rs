//! The settings that change what the core decides, apart from which resources it takes.

use super::Alterable;
use crate::user::UserOptions;

#[derive(Debug, Clone)]
pub struct Options {
    /// False lets home do without finalizers. Tenants always have them.
    pub finalizers: bool,
    pub alterable: Alterable,
    pub cruise_control: bool,
    /// What the settings lack for the operator to move replicas itself.
    pub moves_lack: Option<&'static str>,
    /// There is no Kafka, so what depends on it is reported as unknown.
    pub offline: bool,
    /// A dry run goes on past a deletion, to what the heir of the topic then does to it.
    pub follows_deletions: bool,
    pub users: UserOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            finalizers: true,
            alterable: Alterable::All,
            cruise_control: false,
            moves_lack: None,
            offline: false,
            follows_deletions: false,
            users: UserOptions::default(),
        }
    }
}
