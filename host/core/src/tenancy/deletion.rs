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
        self.protect_choice(policy);
        self.protect_delay(policy);
    }

    pub(super) fn protect_choice(&mut self, policy: &Policy) {
        let safer = policy
            .spec
            .deletion
            .filter(|choice| *choice > self.choice.value());
        self.choice.narrow(safer, policy.key());
    }

    pub(super) fn protect_delay(&mut self, policy: &Policy) {
        let in_force = self
            .delay
            .in_force
            .as_ref()
            .map_or(Delay::DEFAULT, |(delay, _)| *delay);
        let longer = policy.spec.deletion_delay.filter(|delay| *delay > in_force);
        self.delay.narrow(longer, policy.key());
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
}
