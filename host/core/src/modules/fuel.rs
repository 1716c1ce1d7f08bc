//! The fuel that a namespace's own policies share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ModuleError;

/// A namespace can ask for 256 module calls for each topic, so a limit on each call is none.
const BUDGET: u64 = 100_000_000;

/// What is left of one budget, in instructions. Its clones draw on the same one.
#[derive(Debug, Clone)]
pub struct Fuel(Arc<AtomicU64>);

impl Fuel {
    pub(crate) fn full() -> Self {
        Self(Arc::new(AtomicU64::new(BUDGET)))
    }

    pub fn left(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn spent(&self) -> u64 {
        BUDGET - self.left()
    }

    /// The calls that share a budget run one after the other.
    pub fn spend(&self, amount: u64) {
        let left = self.left().saturating_sub(amount);
        self.0.store(left, Ordering::Relaxed);
    }

    /// The error of a call that finds none left.
    pub fn exhausted() -> ModuleError {
        ModuleError::Exhausted(format!(
            "ran out of the fuel that a namespace's own policies share for one topic ({} million \
             instructions); use fewer modules, or simpler patterns",
            BUDGET / 1_000_000
        ))
    }
}
