//! What an edit means for data. The text is held to this.

use std::fmt;

use serde_json::Value;

use super::{Edit, EditError};
use crate::{FieldPath, Step};

impl Edit {
    pub fn apply(&self, root: &mut Value) -> Result<(), EditError> {
        let done = match self {
            Self::Set { path, value } => put(root, path, value.clone()),
            Self::Remove { path } => remove(root, path),
            Self::Copy { source, target } => copy(root, source, target),
            Self::Move { source, target } => {
                copy(root, source, target).and_then(|()| remove(root, source))
            }
        };
        done.ok_or_else(|| EditError::NoSuchPlace(self.to_string()))
    }

    /// The same edit, for an object that lies at `prefix`.
    pub fn under(&self, prefix: &FieldPath) -> Self {
        let mut edit = self.clone();
        match &mut edit {
            Self::Set { path, .. } | Self::Remove { path } => *path = prefix.join(path),
            Self::Move { source, target } | Self::Copy { source, target } => {
                (*source, *target) = (prefix.join(source), prefix.join(target));
            }
        }
        edit
    }

    /// The field that it starts from.
    pub fn subject(&self) -> &FieldPath {
        match self {
            Self::Set { path, .. } | Self::Remove { path } => path,
            Self::Move { source, .. } | Self::Copy { source, .. } => source,
        }
    }
}

/// Values are left out, since they may be secret.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { path, .. } => write!(f, "set {path}"),
            Self::Remove { path } => write!(f, "remove {path}"),
            Self::Move { source, target } => write!(f, "move {source} to {target}"),
            Self::Copy { source, target } => write!(f, "copy {source} to {target}"),
        }
    }
}

fn parent_mut<'a>(root: &'a mut Value, path: &'a FieldPath) -> Option<(&'a mut Value, &'a Step)> {
    let (last, parent) = path.0.split_last()?;
    Some((
        parent
            .iter()
            .try_fold(root, |value, step| step.get_mut(value))?,
        last,
    ))
}

fn put(root: &mut Value, path: &FieldPath, value: Value) -> Option<()> {
    match parent_mut(root, path)? {
        (Value::Object(fields), Step::Key(key)) => drop(fields.insert(key.clone(), value)),
        (Value::Array(items), &Step::Index(index)) if index == items.len() => items.push(value),
        (parent, step) => *step.get_mut(parent)? = value,
    }
    Some(())
}

fn remove(root: &mut Value, path: &FieldPath) -> Option<()> {
    match parent_mut(root, path)? {
        (Value::Object(fields), Step::Key(key)) => fields.shift_remove(key).map(drop),
        (Value::Array(items), &Step::Index(index)) => {
            (index < items.len()).then(|| drop(items.remove(index)))
        }
        _ => None,
    }
}

fn copy(root: &mut Value, source: &FieldPath, target: &FieldPath) -> Option<()> {
    let nested = source.0.starts_with(&target.0) || target.0.starts_with(&source.0);
    let value = source.get(root).filter(|_| !nested)?.clone();
    put(root, target, value)
}
