//! WASI 0.2 with nothing behind it, so that stock toolchains work and reach nothing.

use std::time::Duration;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime::{Engine, StoreContextMut};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock::Host as _;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{
    Deterministic, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
};

use crate::guest::State;
use crate::limits::{MAX_HANDLES, MAX_LOG};

pub(crate) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    log: MemoryOutputPipe,
}

impl Wasi {
    /// A context starts with no files, arguments or variables, and a closed stdin.
    fn new() -> Self {
        let log = MemoryOutputPipe::new(MAX_LOG);
        let fixed_bytes = || Deterministic::new((0..251u8).map(|n| n.wrapping_mul(167)).collect());
        let context = WasiCtx::builder()
            .stdout(log.clone())
            .stderr(log.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .wall_clock(StoppedClock)
            .monotonic_clock(StoppedClock)
            .secure_random(fixed_bytes())
            .insecure_random(fixed_bytes())
            .insecure_random_seed(0)
            .max_random_size(64 << 10)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Self {
            context,
            table,
            log,
        }
    }

    /// What the guest wrote to stdout and stderr, not yet cleaned.
    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&self.log.contents()).into_owned()
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(Wasi::new);
        WasiCtxView {
            ctx: &mut wasi.context,
            table: &mut wasi.table,
        }
    }
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;

    // A sleeping guest would hold its thread where neither fuel nor the deadline can end it.
    linker.allow_shadowing(true);
    let mut clock = linker.instance(MONOTONIC_CLOCK)?;
    clock.func_wrap("subscribe-duration", wake_at_once)?;
    clock.func_wrap("subscribe-instant", wake_at_once)?;
    Ok(linker)
}

/// The version must be the one that wasmtime-wasi defines. A test of a sleeping guest checks it.
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";

fn wake_at_once(
    mut store: StoreContextMut<'_, State>,
    _nanoseconds: (u64,),
) -> wasmtime::Result<(Resource<DynPollable>,)> {
    Ok((store.data_mut().clocks().subscribe_duration(0)?,))
}

/// Always the start of 1970.
struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}
