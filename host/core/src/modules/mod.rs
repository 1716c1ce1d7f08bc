//! Policy modules: the contract with them, where they come from, and which are loaded.

mod builtin_rules;
mod contract;
mod fuel;
mod registry;
pub mod source;

pub use self::builtin_rules::BUILTIN_RULES;
pub use self::contract::{
    ConfigValue, EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Origin,
    PolicyModule, Request, STANDARD, TopicView,
};
pub use self::fuel::Fuel;
pub(crate) use self::registry::Registry;
pub use self::registry::{LoadFailure, LoadedModule, ModuleSpec};
pub use self::source::{ModuleSource, is_ipv6_registry};
