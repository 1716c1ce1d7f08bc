//! Runs WebAssembly components that nobody has vouched for.
//!
//! Every call gets a fresh instance with no files, network or environment, a fixed clock and fixed
//! randomness, under limits on fuel, memory, stack, reply and log. Compiling and calling both
//! block, so async code must do them on a blocking thread.

#![warn(unreachable_pub)]

mod builtin;
mod code_settings;
mod convert;
mod engine;
mod guest;
mod interface;
mod limits;
pub mod loader;
mod policy;
mod wasi;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use convert::CompiledConverter;
pub use guest::Cost;
pub use interface::Outline;
pub use policy::{CompiledPolicy, Measured};
pub use topickeeper_guest_replies::{clean, verify};

/// The largest component that is fetched or compiled.
pub const MAX_MODULE_BYTES: usize = 64 << 20;

/// A wasmtime engine and the built-ins compiled for it. Clones share both.
#[derive(Clone)]
pub struct Sandbox {
    runtime: Arc<engine::Runtime>,
    builtins: Arc<builtin::Compiled>,
}

impl Sandbox {
    /// `cache_dir` keeps machine code between runs, so only trusted users may write there.
    /// A folder that cannot be used is logged and left out.
    pub fn new(cache_dir: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self {
            runtime: Arc::new(engine::Runtime::new(cache_dir)?),
            builtins: Arc::default(),
        })
    }

    /// Compiles a `topickeeper:policy` component.
    pub fn load_policy(&self, bytes: &[u8]) -> Result<Arc<CompiledPolicy>, LoadError> {
        CompiledPolicy::load(&self.runtime, bytes).map(Arc::new)
    }

    /// A built-in policy, which is loaded on first use.
    pub fn builtin_policy(&self, name: &str) -> Result<Arc<CompiledPolicy>, LoadError> {
        self.builtins.policy(name, |bytes| self.load_policy(bytes))
    }
}

/// The bytes of a built-in policy.
pub fn builtin_policy_bytes(name: &str) -> Result<&'static [u8], LoadError> {
    builtin::find(name).map(|(_, bytes)| bytes)
}

/// The SHA-256 of `bytes` in lower-case hex, as `spec.modules[].sha256` has it.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Why a module cannot be used. The text completes the sentence "The module ...".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl LoadError {
    /// The cause may quote names from the component, so it is cleaned.
    fn new(cause: impl AsRef<str>) -> Self {
        Self(clean(
            cause.as_ref(),
            topickeeper_guest_replies::MAX_MESSAGE,
        ))
    }
}
