//! Where memory comes from. The system's allocator keeps the operator smallest, and mimalloc makes
//! the commands that read a whole repository quickest.

#![expect(unsafe_code, reason = "allocators have no safe interface")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

#[global_allocator]
static HEAP: Heap = Heap;

/// It is never cleared, so a thread that was handed one of mimalloc's blocks sees it set.
static FAVOURS_SPEED: AtomicBool = AtomicBool::new(false);

/// From now on, new blocks come from mimalloc.
pub fn favour_speed() {
    FAVOURS_SPEED.store(true, Ordering::Relaxed);
}

/// glibc gives nearly every thread a heap of its own, and none can use what another has freed. The
/// operator's threads mostly wait, so they lose nothing by sharing. Call it before any has started.
pub fn favour_size() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: it takes two integers, and no other thread has been started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}

struct Heap;

fn is_mimallocs(block: *const u8) -> bool {
    // SAFETY: it looks the address up in a table, and takes any.
    FAVOURS_SPEED.load(Ordering::Relaxed)
        && unsafe { mimalloc::sys::mi_any_heap_contains(block.cast()) }
}

// SAFETY: each call is passed on unchanged, and a block always goes back to the allocator that made it.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the same holds for all")]
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match FAVOURS_SPEED.load(Ordering::Relaxed) {
            true => unsafe { MiMalloc.alloc(layout) },
            false => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match FAVOURS_SPEED.load(Ordering::Relaxed) {
            true => unsafe { MiMalloc.alloc_zeroed(layout) },
            false => unsafe { System.alloc_zeroed(layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match is_mimallocs(block) {
            true => unsafe { MiMalloc.realloc(block, layout, size) },
            false => unsafe { System.realloc(block, layout, size) },
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match is_mimallocs(block) {
            true => unsafe { MiMalloc.dealloc(block, layout) },
            false => unsafe { System.dealloc(block, layout) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_of_any_size_stays_with_the_allocator_that_made_it() {
        let blocks = || [1, 5000, 1 << 20, 70 << 20].map(|size| vec![7u8; size]);
        let before = blocks();
        favour_speed();
        for (blocks, expected) in [(before, false), (blocks(), true)] {
            for mut block in blocks {
                let size = block.len();
                assert_eq!(is_mimallocs(block.as_ptr()), expected, "{size}");
                block.reserve_exact(size + 100);
                assert_eq!(is_mimallocs(block.as_ptr()), expected, "{size}, grown");
                assert!(block == vec![7; size], "{size}");
            }
        }
    }
}
