//! The built-ins: the components in `guest-modules/built/`, and their machine code.

use std::sync::{Arc, OnceLock};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::{CompiledPolicy, LoadError};

pub(crate) struct BuiltIn {
    name: &'static str,
    pub(crate) component: &'static [u8],
    /// What the build script made of the component.
    machine_code: &'static [u8],
}

macro_rules! embed {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            component: include_bytes!(concat!("../../../guest-modules/built/", $name, ".wasm")),
            machine_code: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm")),
        }
    };
}

static POLICIES: [BuiltIn; 5] = [
    embed!("config-bounds"),
    embed!("durability"),
    embed!("name-template"),
    embed!("required-labels"),
    embed!("standard"),
];
pub(crate) static CONVERTER: BuiltIn = embed!("strimzi-converter");

fn all() -> impl Iterator<Item = &'static BuiltIn> {
    POLICIES.iter().chain([&CONVERTER])
}

/// A built-in policy's place in the table, and its bytes.
pub(crate) fn find(name: &str) -> Result<(usize, &'static [u8]), LoadError> {
    let Some(index) = POLICIES.iter().position(|known| known.name == name) else {
        let names = POLICIES.each_ref().map(|known| known.name).join(", ");
        return Err(LoadError::new(format!(
            "is not a built-in; the built-ins are {names}"
        )));
    };
    Ok((index, POLICIES[index].component))
}

/// `None` unless `bytes` is a built-in whose machine code suits the engine. It does not where the
/// engine is short of address space, and must check bounds in code.
#[allow(unsafe_code)]
pub(crate) fn precompiled(engine: &Engine, bytes: &[u8]) -> Option<Component> {
    let built_in = all().find(|known| known.component == bytes)?;
    // SAFETY: These bytes are part of this program. They are empty, or what `precompile_component`
    // returned in its build. wasmtime refuses those of another version, setting or processor.
    let loaded = unsafe { Component::deserialize(engine, built_in.machine_code) };
    loaded
        .inspect_err(|error| tracing::debug!("compiling {} anew: {error:#}", built_in.name))
        .ok()
}

#[derive(Default)]
pub(crate) struct Compiled([OnceLock<Result<Arc<CompiledPolicy>, LoadError>>; POLICIES.len()]);

impl Compiled {
    pub(crate) fn policy(
        &self,
        name: &str,
        compile: impl FnOnce(&[u8]) -> Result<Arc<CompiledPolicy>, LoadError>,
    ) -> Result<Arc<CompiledPolicy>, LoadError> {
        let (index, bytes) = find(name)?;
        self.0[index].get_or_init(|| compile(bytes)).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code_settings;
    use crate::engine::Runtime;

    #[test]
    fn every_built_in_has_machine_code_that_the_engine_takes() {
        let engine = Runtime::new(None).unwrap().engine;
        for built_in in all() {
            let loaded = precompiled(&engine, built_in.component);
            assert!(loaded.is_some(), "{}", built_in.name);
        }
    }

    #[test]
    fn a_component_that_differs_in_one_byte_gets_no_machine_code() {
        let mut altered = CONVERTER.component.to_vec();
        *altered.last_mut().unwrap() ^= 1;
        assert!(precompiled(&Runtime::new(None).unwrap().engine, &altered).is_none());
    }

    #[test]
    fn an_engine_that_must_check_bounds_refuses_code_that_relies_on_guard_pages() {
        let engine = Engine::new(code_settings::config().memory_reservation(0)).unwrap();
        assert!(precompiled(&engine, CONVERTER.component).is_none());
    }
}
