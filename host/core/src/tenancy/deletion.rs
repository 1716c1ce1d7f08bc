//! What a namespace's policies say about `deletion` and `deletionDelay`.

use super::{Delay, Deletion, Policy};
use crate::object::Key;

/// What the policies of a namespace say about one field. Greater values are safer.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Statements<T> {
    pub in_force: Option<(T, Key)>,
    pub all: Vec<(T, Key)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct DeletionRules {
    pub choice: Statements<Deletion>,
    pub delay: Statements<Delay>,
}

impl DeletionRules {
    /// Hears a namespace policy.
    pub(super) fn narrow(&mut self, policy: &Policy) {
        self.choice.narrow(policy.spec.deletion, policy.key());
        self.delay.narrow(policy.spec.deletion_delay, policy.key());
    }

    /// Hears a policy that is not in force here. It can protect, and has no say in weakening.
    pub(super) fn protect(&mut self, policy: &Policy) {
        self.choice.protect(policy.spec.deletion, policy.key());
        self.delay.protect(policy.spec.deletion_delay, policy.key());
    }
}

impl<T: Copy + Ord + Default> Statements<T> {
    pub(crate) fn value(&self) -> T {
        self.in_force.as_ref().map_or_else(T::default, |(v, _)| *v)
    }

    /// Hears a namespace policy, which counts only where it is safer.
    pub(crate) fn narrow(&mut self, value: Option<T>, policy: Key) {
        let Some(value) = value else { return };
        if self.in_force.is_none() || value > self.value() {
            self.in_force = Some((value, policy.clone()));
        }
        self.all.push((value, policy));
    }

    pub(super) fn protect(&mut self, value: Option<T>, policy: Key) {
        let safer = value.filter(|value| *value > self.value());
        self.narrow(safer, policy);
    }
}
