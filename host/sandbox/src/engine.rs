//! The wasmtime engine: its settings, its pool of instances and its clock.

use std::path::Path;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use wasmtime::component::{Component, Linker};
use wasmtime::{Cache, CacheConfig, Engine, PoolingAllocationConfig};

use crate::guest::State;
use crate::limits::{MAX_CACHE_BYTES, MAX_MEMORY, MAX_STACK, MAX_TABLE_ELEMENTS};
use crate::{builtin, code_settings};

/// How often the wall clock is looked at.
pub(crate) const TICK: Duration = Duration::from_millis(250);

/// Calls beyond this many wait. The pool is sized so that these never find it empty.
const CONCURRENT_CALLS: u32 = 32;
/// Each memory reserves 4 GiB of address space, and no RAM until it is touched.
const MEMORIES_PER_CALL: u32 = 4;
const TABLES_PER_CALL: u32 = 16;
/// A Python guest links a core instance for each native library.
const INSTANCES_PER_CALL: u32 = 200;
/// This much of a used memory is overwritten, and the rest goes back to the kernel. Faulting pages
/// in again would be most of a small call. The built-ins are linked to fit.
const WIPED_IN_PLACE: usize = 256 << 10;

/// Each holds a function's worth of memory, and a pod has the same limit on a node of any size.
const MOST_COMPILE_THREADS: usize = 4;
/// Compiling takes many times a module's size in memory, so those over this size take turns.
const LARGE_MODULE: usize = 4 << 20;

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) linker: Linker<State>,
    running: Mutex<u32>,
    finished: Condvar,
    compiling_large: Mutex<()>,
}

impl Runtime {
    pub(crate) fn new(cache_dir: Option<&Path>) -> anyhow::Result<Self> {
        let mut config = code_settings::config();
        config
            .max_wasm_stack(MAX_STACK)
            // No backtrace is shown, and taking one of a deep recursion is slow.
            .wasm_backtrace_max_frames(None)
            .cache(cache_dir.and_then(open_cache));

        let engine = Engine::new(config.clone().allocation_strategy(pool())).or_else(|error| {
            tracing::debug!("no address space for a pool of instances: {error:#}");
            Engine::new(
                config
                    .memory_reservation(0)
                    .memory_reservation_for_growth(16 << 20),
            )
        })?;
        start_clock(&engine)?;
        Ok(Self {
            linker: crate::wasi::linker(&engine)?,
            engine,
            running: Mutex::new(0),
            finished: Condvar::new(),
            compiling_large: Mutex::default(),
        })
    }

    /// Compiles on threads of its own. In a shared pool, a small module would wait for a large one.
    pub(crate) fn compile(&self, bytes: &[u8]) -> wasmtime::Result<Component> {
        if let Some(component) = builtin::precompiled(&self.engine, bytes) {
            return Ok(component);
        }
        let _turn = (bytes.len() > LARGE_MODULE).then(|| self.compiling_large.lock());
        let cores = thread::available_parallelism().map_or(1, usize::from);
        rayon::ThreadPoolBuilder::new()
            .num_threads(cores.min(MOST_COMPILE_THREADS))
            .thread_name(|_| "wasm-compile".into())
            .build()?
            .install(|| Component::from_binary(&self.engine, bytes))
    }

    /// Waits until the pool has room for one more call.
    pub(crate) fn admit(&self) -> Admission<'_> {
        let mut running = self.running.lock();
        self.finished
            .wait_while(&mut running, |running| *running == CONCURRENT_CALLS);
        *running += 1;
        Admission(self)
    }
}

pub(crate) struct Admission<'a>(&'a Runtime);

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        *self.0.running.lock() -= 1;
        self.0.finished.notify_one();
    }
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(CONCURRENT_CALLS)
        .max_core_instances_per_component(INSTANCES_PER_CALL)
        .total_core_instances(CONCURRENT_CALLS * INSTANCES_PER_CALL)
        .max_component_instance_size(16 << 20)
        .max_core_instance_size(8 << 20)
        .max_memories_per_component(MEMORIES_PER_CALL)
        .max_memories_per_module(MEMORIES_PER_CALL)
        .total_memories(CONCURRENT_CALLS * MEMORIES_PER_CALL)
        .max_memory_size(MAX_MEMORY)
        .max_tables_per_component(TABLES_PER_CALL)
        .max_tables_per_module(TABLES_PER_CALL)
        .total_tables(CONCURRENT_CALLS * TABLES_PER_CALL)
        .table_elements(MAX_TABLE_ELEMENTS)
        .table_keep_resident(4096)
        .linear_memory_keep_resident(WIPED_IN_PLACE);
    pool
}

fn open_cache(folder: &Path) -> Option<Cache> {
    let open = || {
        let mut config = CacheConfig::new();
        config
            .with_directory(std::path::absolute(folder)?)
            .with_files_total_size_soft_limit(MAX_CACHE_BYTES)
            // It prunes only after a write, and by default at most once an hour.
            .with_cleanup_interval(Duration::from_secs(1));
        Cache::new(config)
    };
    let warn = |error: &wasmtime::Error| {
        tracing::warn!(
            "compiled modules are not cached in {}: {error:#}",
            folder.display()
        );
    };
    open().inspect_err(warn).ok()
}

/// Ticks that are missed on a starved machine are not made up, so healthy guests are spared.
fn start_clock(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine
            .upgrade()
            .map(|engine| engine.increment_epoch())
            .is_some()
        {
            thread::sleep(TICK);
        }
    };
    thread::Builder::new()
        .name("wasm-clock".into())
        .spawn(tick)
        .map(drop)
}
