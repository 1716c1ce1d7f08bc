//! The territories that some policies would give, for an operator that knows of some namespaces.

use std::collections::BTreeSet;

use topickeeper_core::dry_run::DryRun;
use topickeeper_core::index::Object;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_core::tenancy::{Policy, Territories};
use topickeeper_core::topic::Options;

use crate::view::View;

impl View<'_> {
    pub(crate) fn territories_under(
        &self,
        scope: &Scope,
        policies: impl IntoIterator<Item = Policy>,
        namespaces: &BTreeSet<String>,
    ) -> Territories {
        let policies = policies.into_iter().map(Object::from);
        let standard = self.evaluator.standard();
        let dry_run = DryRun::new(scope.clone(), Options::default(), standard, policies);
        let mut index = dry_run.index();
        index.meet(namespaces);
        index.tenancy().territories().clone()
    }
}
