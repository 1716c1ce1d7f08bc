//! Components that implement `topickeeper:policy`.

mod wire;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::{
    EffectiveTopic, Fuel, LiveView, ModuleError, ModuleFinding, Naming, PolicyModule, Request,
};
use wasmtime::Store;

use self::wire::{Exports, PolicyModulePre};
use crate::LoadError;
use crate::engine::Runtime;
use crate::guest::{Cost, Guest, State};
use crate::limits::Limits;

pub(crate) const INTERFACE: &str = "topickeeper:policy/policy";

const LIMITS: Limits = Limits {
    fuel: 200_000_000,
    memory: 128 << 20,
    reply: 256 << 10,
    time: Duration::from_secs(10),
};

/// A compiled policy module.
pub struct CompiledPolicy(Guest<PolicyModulePre<State>>);

impl CompiledPolicy {
    pub(crate) fn load(runtime: &Arc<Runtime>, bytes: &[u8]) -> Result<Self, LoadError> {
        let policy =
            Guest::load(runtime, bytes, INTERFACE, LIMITS, PolicyModulePre::new).map(Self)?;
        // The functions' types are only checked against an instance.
        let started = policy.measured().call(None, |_, _| Ok(()));
        started.map_err(|error| LoadError::new(format!("{error}, on starting as {INTERFACE}")))?;
        Ok(policy)
    }

    /// The SHA-256 of the component, in hex.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// A view of this module that adds up what its calls use.
    pub fn measured(&self) -> Measured<'_> {
        Measured {
            policy: self,
            cost: Mutex::default(),
        }
    }

    /// Runs `calls`, and passes what they print on to our own log.
    fn logged<T>(&self, calls: impl FnOnce(&Measured) -> T) -> T {
        let measured = self.measured();
        let answer = calls(&measured);
        for line in measured.cost().log {
            tracing::debug!(module = self.digest(), line, "a module printed");
        }
        answer
    }
}

impl std::fmt::Debug for CompiledPolicy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CompiledPolicy")
            .field(&self.digest())
            .finish()
    }
}

impl PolicyModule for CompiledPolicy {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        self.logged(|module| module.check_settings(settings))
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        self.logged(|module| module.name_topic(request))
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        self.logged(|module| module.config_defaults(request))
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        self.logged(|module| module.review(request, effective, live))
    }
}

/// A policy module that keeps count of its fuel, memory and log.
pub struct Measured<'a> {
    policy: &'a CompiledPolicy,
    cost: Mutex<Cost>,
}

impl Measured<'_> {
    pub fn cost(self) -> Cost {
        self.cost.into_inner()
    }

    fn call<T: Send>(
        &self,
        budget: Option<&Fuel>,
        call: impl FnOnce(&Exports, &mut Store<State>) -> wasmtime::Result<T> + Send,
    ) -> Result<T, ModuleError> {
        self.policy
            .0
            .call_within(budget, &mut self.cost.lock(), |bindings, store| {
                let instance = bindings.instantiate(&mut *store)?;
                call(instance.topickeeper_policy_policy(), store)
            })
    }
}

impl PolicyModule for Measured<'_> {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        let problems = self.call(None, |guest, store| {
            guest.call_check_settings(store, settings)
        })?;
        Ok(wire::problems(&problems))
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        let budget = request.fuel.as_ref();
        let answer = wire::with_request(request, |request| {
            self.call(budget, |guest, store| guest.call_name_topic(store, request))
        })?;
        wire::naming(answer.map_err(wire::error)?)
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        let budget = request.fuel.as_ref();
        let answer = wire::with_request(request, |request| {
            self.call(budget, |guest, store| {
                guest.call_config_defaults(store, request)
            })
        })?;
        wire::defaults(answer.map_err(wire::error)?)
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        let budget = request.fuel.as_ref();
        let answer = wire::with_request(request, |request| {
            wire::with_topics(effective, live, |effective, live| {
                self.call(budget, |guest, store| {
                    guest.call_review(store, request, effective, live)
                })
            })
        })?;
        wire::findings(answer.map_err(wire::error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_ends_what_fuel_does_not() {
        let limits = Limits {
            fuel: u64::MAX,
            time: Duration::from_secs(1),
            ..LIMITS
        };
        let runtime = Arc::new(Runtime::new(None).unwrap());
        let bytes = include_bytes!("../../../../guest-modules/built/unruly.wasm");
        let guest = Guest::load(&runtime, bytes, INTERFACE, limits, PolicyModulePre::new);
        assert_eq!(
            CompiledPolicy(guest.unwrap()).check_settings(r#"{"act": "loop-at-load"}"#),
            Err(ModuleError::Exhausted("ran for more than 1 s".into()))
        );
    }
}
