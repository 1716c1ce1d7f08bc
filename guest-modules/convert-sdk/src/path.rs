//! Paths to fields.

use std::fmt;

use serde_json::Value;

use crate::bindings::topickeeper::convert::types::Step;

/// The way from the object's root to a field. `Path::from("spec.tls")` splits at the dots.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Path(pub(crate) Vec<Step>);

impl Path {
    /// Goes down through keys that are joined by dots.
    pub fn at(&self, keys: &str) -> Self {
        keys.split('.')
            .fold(self.clone(), |path, key| path.key(key))
    }

    /// Goes down by one key, which may hold dots.
    pub fn key(&self, key: &str) -> Self {
        self.child(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(Step::Index(index as u32))
    }

    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    pub fn sibling(&self, key: &str) -> Self {
        self.parent().key(key)
    }

    fn child(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub(crate) fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, step| step.get(value))
    }

    pub(crate) fn get_mut<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.0.iter().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(*index as usize),
        })
    }
}

impl Step {
    pub(crate) fn get<'v>(&self, parent: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Key(key) => parent.get(key),
            Self::Index(index) => parent.get(*index as usize),
        }
    }
}

impl From<&str> for Path {
    fn from(keys: &str) -> Self {
        Self::default().at(keys)
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(at, step)| match step {
                Step::Key(key) if at == 0 => f.write_str(key),
                Step::Key(key) => write!(f, ".{key}"),
                Step::Index(index) => write!(f, "[{index}]"),
            })
    }
}
