//! The built-in policies, embedded from `guest-modules/built/`.

use std::sync::{Arc, OnceLock};

use crate::{CompiledPolicy, LoadError};

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../../guest-modules/built/", $name, ".wasm")))),*]
    };
}

const POLICIES: &[(&str, &[u8])] = embed![
    "config-bounds",
    "durability",
    "name-template",
    "required-labels",
    "standard"
];

/// A built-in's place in the table, and its bytes.
pub(crate) fn find(name: &str) -> Result<(usize, &'static [u8]), LoadError> {
    let Some(index) = POLICIES.iter().position(|(known, _)| *known == name) else {
        let names: Vec<_> = POLICIES.iter().map(|(name, _)| *name).collect();
        let names = names.join(", ");
        return Err(LoadError::new(format!(
            "is not a built-in; the built-ins are {names}"
        )));
    };
    Ok((index, POLICIES[index].1))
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
