//! What one call may use, and the cache.

use std::time::Duration;

use wasmtime::ResourceLimiter;

/// Fits well inside the 2 MiB that a Rust thread has.
pub(crate) const MAX_STACK: usize = 512 << 10;
/// No `Limits::memory` may be larger.
pub(crate) const MAX_MEMORY: usize = 1 << 30;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;
/// Bytes of stdout and stderr together.
pub(crate) const MAX_LOG: usize = 16 << 10;
/// Streams, pollables and other WASI resources held at once.
pub(crate) const MAX_HANDLES: usize = 1000;

/// Of pulled modules on disk, and again of machine code. A pod that fills its 1 GiB of /tmp is evicted.
pub(crate) const MAX_CACHE_BYTES: u64 = 256 << 20;

/// The limits that differ between kinds of guest.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// Roughly, instructions. Unlike time, it runs out at the same point on every machine.
    pub(crate) fuel: u64,
    /// Bytes, summed over all of the guest's memories.
    pub(crate) memory: usize,
    /// Bytes that the guest may hand to the host at once.
    pub(crate) reply: usize,
    /// A backstop for work that burns little fuel. It is generous, because machines get starved.
    pub(crate) time: Duration,
}

/// The cause of a call that wanted more memory than it may have.
#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub(crate) struct OutOfMemory;

/// Sums the growth of all memories. wasmtime's own limiter caps each one alone.
pub(crate) struct MemoryBudget {
    pub(crate) used: usize,
    pub(crate) limit: usize,
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let used = self.used.saturating_add(desired.saturating_sub(current));
        if used > self.limit {
            // Merely refusing would end in a trap inside the guest, with the cause lost.
            return Err(OutOfMemory.into());
        }
        self.used = used;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}
