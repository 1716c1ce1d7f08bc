//! The policies and modules in the ledger, and each namespace's governance made from them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Ledger, LoadFailure};
use crate::governance::{Governance, LoadedModule};
use crate::policy::{Fault, ModuleSpec, Platform, Policy, Rules, Territories};
use crate::resource::{Key, Problem};
use crate::scope::Selection;
use crate::source::ModuleSource;

impl Ledger {
    /// The policies that are ours.
    pub fn policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.policies.values()
    }

    /// Policies that are not enforced only because they lack `strimzi.io/cluster-namespace`.
    pub fn unlabelled_policies(&self) -> impl Iterator<Item = &Key> {
        self.unlabelled_policies.iter()
    }

    pub fn policy_seen(&mut self, policy: Policy) {
        let key = policy.key();
        let names_namespaces = policy.spec.namespaces.is_some();
        let selection = self.scope.select_policy(&policy.metadata, names_namespaces);
        if selection != Selection::Ours {
            self.policy_deleted(&key);
            if selection == Selection::LacksClusterNamespace {
                self.unlabelled_policies.insert(key);
            }
            return;
        }
        self.unlabelled_policies.remove(&key);
        self.meet(&key.namespace);
        let new = Arc::new(policy);
        let old = self.policies.insert(key, Arc::clone(&new));
        if (old.as_ref()).is_none_or(|old| old.spec != new.spec || old.problems != new.problems) {
            self.policies_changed(&Vec::from_iter(old.into_iter().chain([new])));
        }
    }

    pub fn policy_deleted(&mut self, key: &Key) {
        self.unlabelled_policies.remove(key);
        if let Some(old) = self.policies.remove(key) {
            self.policies_changed(&[old]);
        }
    }

    /// The modules that must be loaded. A namespace policy can make us load only built-ins.
    pub fn wanted_modules(&self) -> BTreeSet<ModuleSpec> {
        let mut wanted = BTreeSet::new();
        for policy in self.policies().filter(|policy| policy.problems.is_empty()) {
            let trusted = Platform::includes(&self.scope, policy);
            let specs = policy.modules().map(|(_, spec)| spec);
            wanted
                .extend(specs.filter(|m| trusted || matches!(m.source, ModuleSource::Builtin(_))));
        }
        wanted
    }

    /// True once there is a result for this module. It is dropped when no policy wants it.
    pub fn has_module(&self, spec: &ModuleSpec) -> bool {
        self.modules.contains_key(spec)
    }

    /// Takes the result of loading a module. The same result as before changes nothing.
    pub fn module_loaded(&mut self, spec: &ModuleSpec, result: Result<LoadedModule, LoadFailure>) {
        let unchanged = match (self.modules.get(spec), &result) {
            (Some(Ok(old)), Ok(new)) => old.digest == new.digest,
            (Some(Err(old)), Err(new)) => old == new,
            _ => false,
        };
        let users = self
            .policies()
            .filter(|p| p.modules().any(|(_, m)| m == *spec));
        let users = Vec::from_iter(users.cloned());
        if !unchanged && !users.is_empty() {
            self.modules.insert(spec.clone(), result);
            self.policies_changed(&users);
        }
    }

    /// A namespace's rules. Their faults include the modules that failed to load.
    pub fn rules(&self, namespace: &str) -> Rules {
        let beside = self.policies.range(Key::new(namespace, "")..);
        let own = (beside.map(|(_, policy)| policy.as_ref()))
            .take_while(|policy| policy.metadata.namespace == namespace)
            .filter(|policy| !Platform::includes(&self.scope, policy));
        let mut rules = Rules::resolve(&self.territories, namespace, &Vec::from_iter(own));
        let policies = rules.policies.iter().filter_map(|k| self.policies.get(k));
        rules
            .faults
            .extend(policies.flat_map(|p| self.module_faults(p)));
        rules
    }

    pub(super) fn module_faults(&self, policy: &Policy) -> Vec<Fault> {
        let fault = |(index, (entry, spec)): (usize, (&crate::policy::ModuleEntry, ModuleSpec))| {
            let failure = self.modules.get(&spec)?.as_ref().err()?;
            let message = format!("the module {:?} {}", entry.name, failure.message);
            Some(Fault {
                policy: policy.key(),
                problem: Problem::new(format!("spec.modules[{index}]"), message),
                transient: failure.transient,
            })
        };
        policy.modules().enumerate().filter_map(fault).collect()
    }

    /// `None` until the namespace's policies are listed and their modules are loaded.
    pub(super) fn governance(&mut self, namespace: &str) -> Option<Arc<Governance>> {
        if !self.policies_are_listed(namespace) {
            return None;
        }
        if !self.governance.contains_key(namespace) {
            let governance = self.govern(self.rules(namespace)).map(Arc::new);
            self.governance.insert(namespace.to_owned(), governance);
        }
        self.governance.get(namespace)?.clone()
    }

    fn govern(&self, rules: Rules) -> Option<Governance> {
        let steps = rules.steps.iter().filter(|_| rules.faults.is_empty());
        let modules = steps.map(|step| match step.name {
            None => Some(Arc::clone(&self.standard)),
            Some(_) => Some(Arc::clone(
                &self.modules.get(&step.module)?.as_ref().ok()?.module,
            )),
        });
        Some(Governance {
            modules: modules.collect::<Option<_>>()?,
            rules,
            standard: Arc::clone(&self.standard),
            offline: self.options.offline,
        })
    }

    pub(super) fn meet(&mut self, namespace: &str) {
        if self.territories.meet(namespace) {
            self.regovern(None);
        }
    }

    /// Reviews again what these policies govern. A tenant's own policy disturbs only that tenant.
    fn policies_changed(&mut self, changed: &[Arc<Policy>]) {
        let wanted = self.wanted_modules();
        self.modules.retain(|spec, _| wanted.contains(spec));
        if changed.iter().any(|p| Platform::includes(&self.scope, p)) {
            let policies = self.policies.keys();
            let seen = self
                .entries
                .keys()
                .chain(policies)
                .map(|key| &key.namespace);
            let seen = BTreeSet::from_iter(seen).into_iter().cloned();
            self.territories = Territories::new(Arc::clone(&self.scope), self.policies(), seen);
            self.regovern(None);
        } else {
            for policy in changed {
                self.regovern(Some(&policy.metadata.namespace));
            }
        }
    }

    fn regovern(&mut self, namespace: Option<&str>) {
        let keys = match namespace {
            Some(namespace) => {
                self.governance.remove(namespace);
                self.keys_in(namespace)
            }
            None => {
                self.governance.clear();
                self.entries.keys().cloned().collect()
            }
        };
        for key in keys {
            self.rewish(&key, None);
            self.wake_changed(&key);
        }
        self.woken.append(&mut self.blinded);
    }
}
