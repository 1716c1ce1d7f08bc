//! A compiled component of any interface, and one limited call into it.

use std::sync::Arc;
use std::thread;

use topickeeper_core::modules::{Fuel, ModuleError};
use wasmtime::component::InstancePre;
use wasmtime::{Store, Trap};

use crate::engine::{Runtime, TICK};
use crate::limits::{Limits, MAX_HANDLES, MAX_LOG, MAX_STACK, MemoryBudget, OutOfMemory};
use crate::wasi::Wasi;
use crate::{LoadError, Outline};
use topickeeper_guest_replies::{MAX_MESSAGE, clean};

/// What a store holds for one call.
pub(crate) struct State {
    /// Made on first use, which for most guests is never.
    pub(crate) wasi: Option<Wasi>,
    memory: MemoryBudget,
}

/// What calls have used.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cost {
    pub fuel: u64,
    /// The most bytes of memory that a call had.
    pub memory: usize,
    /// The lines written to stdout and stderr, cleaned.
    pub log: Vec<String>,
}

/// `Bindings` is the `...Pre` type that `bindgen!` makes for the component's world.
pub(crate) struct Guest<Bindings> {
    runtime: Arc<Runtime>,
    bindings: Bindings,
    limits: Limits,
    imports_wasi: bool,
    pub(crate) digest: String,
}

impl<Bindings: Sync> Guest<Bindings> {
    /// Compiles a component that must export a 1.x version of `interface`.
    pub(crate) fn load(
        runtime: &Arc<Runtime>,
        bytes: &[u8],
        interface: &str,
        limits: Limits,
        bind: impl FnOnce(InstancePre<State>) -> wasmtime::Result<Bindings>,
    ) -> Result<Self, LoadError> {
        let failed = |what: &str, error| LoadError::new(format!("{what}: {error:#}"));
        let outline = Outline::read(bytes)?;
        outline.require(interface)?;
        let component = runtime
            .compile(bytes)
            .map_err(|e| failed("does not compile", e))?;
        let linked = runtime
            .linker
            .instantiate_pre(&component)
            .map_err(|e| failed("imports something other than WASI 0.2", e))?;
        Ok(Self {
            bindings: bind(linked)
                .map_err(|e| failed(&format!("does not match {interface}"), e))?,
            runtime: runtime.clone(),
            limits,
            imports_wasi: outline.imports.iter().any(|name| name.starts_with("wasi:")),
            digest: crate::digest(bytes),
        })
    }

    /// Gives `call` a new store to instantiate and call the guest in, and adds what it used to `cost`.
    pub(crate) fn call<T: Send>(
        &self,
        cost: &mut Cost,
        call: impl FnOnce(&Bindings, &mut Store<State>) -> wasmtime::Result<T> + Send,
    ) -> Result<T, ModuleError> {
        self.call_within(None, cost, call)
    }

    /// The same, on what is left of a budget that other calls share.
    pub(crate) fn call_within<T: Send>(
        &self,
        budget: Option<&Fuel>,
        cost: &mut Cost,
        call: impl FnOnce(&Bindings, &mut Store<State>) -> wasmtime::Result<T> + Send,
    ) -> Result<T, ModuleError> {
        let _admission = self.runtime.admit();
        if !self.imports_wasi {
            return self.call_here(budget, cost, call);
        }
        // Blocking WASI calls enter a tokio runtime, which panics on a thread that is inside one.
        thread::scope(|scope| {
            let thread = thread::Builder::new().name("wasm-call".into());
            let running = thread.spawn_scoped(scope, || self.call_here(budget, cost, call));
            let ended = running.ok().and_then(|running| running.join().ok());
            ended.unwrap_or_else(|| Err(ModuleError::Failed("could not be run".into())))
        })
    }

    fn call_here<T>(
        &self,
        budget: Option<&Fuel>,
        cost: &mut Cost,
        call: impl FnOnce(&Bindings, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T, ModuleError> {
        let mut limits = self.limits;
        limits.fuel = budget.map_or(limits.fuel, |budget| budget.left().min(limits.fuel));
        let memory = MemoryBudget {
            used: 0,
            limit: limits.memory,
        };
        let mut store = Store::new(&self.runtime.engine, State { wasi: None, memory });
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(limits.reply);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_epoch_deadline(limits.time.div_duration_f64(TICK) as u64 + 1);
        let result = store
            .set_fuel(limits.fuel)
            .and_then(|()| call(&self.bindings, &mut store));

        let log = store
            .data()
            .wasi
            .as_ref()
            .map(Wasi::log)
            .unwrap_or_default();
        let spent = limits.fuel - store.get_fuel().unwrap_or(0);
        cost.fuel += spent;
        budget.inspect(|budget| budget.spend(spent));
        cost.memory = cost.memory.max(store.data().memory.used);
        cost.log
            .extend(log.lines().map(|line| clean(line, MAX_MESSAGE)));
        result.map_err(|error| match (budget, error.downcast_ref()) {
            (Some(_), Some(Trap::OutOfFuel)) => Fuel::exhausted(),
            _ => explain(&error, limits, &log),
        })
    }
}

/// Puts the end of a call into words that complete "The module ...".
fn explain(error: &wasmtime::Error, limits: Limits, log: &str) -> ModuleError {
    let cause = error.root_cause().to_string();
    let text = match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => {
            let millions = limits.fuel / 1_000_000;
            return ModuleError::Exhausted(format!(
                "used up its fuel ({millions} million instructions); it may be in an endless loop"
            ));
        }
        Some(Trap::Interrupt) => {
            let seconds = limits.time.as_secs();
            return ModuleError::Exhausted(format!("ran for more than {seconds} s"));
        }
        Some(Trap::StackOverflow) => {
            format!("overflowed its stack of {} KiB", MAX_STACK >> 10)
        }
        _ if error.is::<OutOfMemory>() => {
            format!("asked for more than {} MiB of memory", limits.memory >> 20)
        }
        // wasmtime has no public type for this error. Only the wording depends on the match.
        _ if cause.contains("fuel allocated for hostcalls") => {
            format!("sent a reply of more than {} KiB", limits.reply >> 10)
        }
        _ if log.len() >= MAX_LOG => format!("wrote more than {} KiB of log", MAX_LOG >> 10),
        _ => {
            let cause = cause.trim_start_matches("wasm trap: ");
            // A panic or an uncaught exception leaves its reason at the end of the log.
            let log = log.trim();
            match &log[log.floor_char_boundary(log.len().saturating_sub(400))..] {
                "" => format!("crashed: {cause}"),
                tail => format!("crashed: {cause}; its log ends: {tail}"),
            }
        }
    };
    ModuleError::Failed(clean(&text, MAX_MESSAGE))
}
