//! Paths to fields.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The way from an object's root to one of its fields. It prints as `spec.listeners[0].name`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Step {
    pub fn get<'v>(&self, parent: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Key(key) => parent.get(key),
            Self::Index(index) => parent.get(index),
        }
    }

    pub fn get_mut<'v>(&self, parent: &'v mut Value) -> Option<&'v mut Value> {
        match self {
            Self::Key(key) => parent.get_mut(key),
            Self::Index(index) => parent.get_mut(index),
        }
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl FieldPath {
    /// Follows a printed path through `value` as far as it leads. Keys may hold dots, as in
    /// `spec.config.retention.ms`: at each level the longest key that fits is taken.
    pub fn resolve(mut printed: &str, mut value: &Value) -> Self {
        let mut path = Self::default();
        while let Some((step, rest)) = first_step(printed, value) {
            let Some(child) = step.get(value) else { break };
            (printed, value) = (rest.strip_prefix('.').unwrap_or(rest), child);
            path.0.push(step);
        }
        path
    }

    pub fn child(&self, step: impl Into<Step>) -> Self {
        Self(self.0.iter().cloned().chain([step.into()]).collect())
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self([self.0.as_slice(), &rest.0].concat())
    }

    pub fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, step| step.get(value))
    }

    pub fn get_mut<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.0
            .iter()
            .try_fold(root, |value, step| step.get_mut(value))
    }
}

fn first_step<'p>(printed: &'p str, value: &Value) -> Option<(Step, &'p str)> {
    if let Value::Object(fields) = value {
        let fits = |key: &&String| {
            let rest = printed.strip_prefix(key.as_str());
            !key.is_empty()
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let key = fields.keys().filter(fits).max_by_key(|key| key.len())?;
        return Some((Step::Key(key.clone()), &printed[key.len()..]));
    }
    let (index, rest) = printed.strip_prefix('[')?.split_once(']')?;
    Some((Step::Index(index.parse().ok()?), rest))
}

impl fmt::Display for FieldPath {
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
