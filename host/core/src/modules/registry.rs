//! The modules that policies ask for, and the result of loading each.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{ModuleError, ModuleSource, PolicyModule, STANDARD};
use crate::object::Key;

/// A module with its settings: the unit that is loaded and checked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleSpec {
    pub source: ModuleSource,
    /// Lower-case hex.
    pub sha256: Option<String>,
    /// A JSON object.
    pub settings: String,
}

impl ModuleSpec {
    pub(crate) fn standard(settings: &serde_json::Value) -> Self {
        Self {
            source: ModuleSource::Builtin(STANDARD.into()),
            sha256: None,
            settings: settings.to_string(),
        }
    }
}

/// A module that passed `check-settings`.
#[derive(Clone)]
pub struct LoadedModule {
    pub module: Arc<dyn PolicyModule>,
    /// The SHA-256 of its bytes, in hex.
    pub digest: String,
}

/// Why a module is not there to be called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadFailure {
    /// Completes the sentence "The module ...".
    pub message: String,
    /// True when fetching it again can cure it.
    pub transient: bool,
}

impl LoadedModule {
    /// Accepts a module for an entry of `spec.modules` if it accepts that entry's settings.
    pub fn checked(self, settings: &str) -> Result<Self, LoadFailure> {
        let (message, transient) = match self.module.check_settings(settings) {
            Ok(problems) if problems.is_empty() => return Ok(self),
            Ok(problems) => (
                format!("refuses its settings: {}", problems.join("; ")),
                false,
            ),
            Err(error) => (
                format!("{error}, while checking its settings"),
                matches!(error, ModuleError::Exhausted(_)),
            ),
        };
        Err(LoadFailure { message, transient })
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    /// With the policies that use each.
    wanted: BTreeMap<ModuleSpec, BTreeSet<Key>>,
    results: HashMap<ModuleSpec, Result<LoadedModule, LoadFailure>>,
}

impl Registry {
    pub(crate) fn wanted(&self) -> &BTreeMap<ModuleSpec, BTreeSet<Key>> {
        &self.wanted
    }

    /// Drops the modules that are no longer wanted.
    pub(crate) fn set_wanted(&mut self, wanted: BTreeMap<ModuleSpec, BTreeSet<Key>>) {
        self.results.retain(|spec, _| wanted.contains_key(spec));
        self.wanted = wanted;
    }

    pub(crate) fn result(&self, spec: &ModuleSpec) -> Option<&Result<LoadedModule, LoadFailure>> {
        self.results.get(spec)
    }

    pub(crate) fn is_loading(&self, spec: &ModuleSpec) -> bool {
        self.wanted.contains_key(spec) && !self.results.contains_key(spec)
    }

    /// Gives the policies for which this result is news.
    pub(crate) fn loaded(
        &mut self,
        spec: &ModuleSpec,
        result: Result<LoadedModule, LoadFailure>,
    ) -> Option<&BTreeSet<Key>> {
        let unchanged = match (self.results.get(spec), &result) {
            (Some(Ok(old)), Ok(new)) => old.digest == new.digest,
            (Some(Err(old)), Err(new)) => old == new,
            _ => false,
        };
        let users = self.wanted.get(spec).filter(|_| !unchanged)?;
        self.results.insert(spec.clone(), result);
        Some(users)
    }
}
