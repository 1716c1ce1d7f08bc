//! The policies and modules in the ledger, and each namespace's governance made from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Ledger, LoadFailure};
use crate::governance::{Governance, LoadedModule};
use crate::policy::{
    Fault, MOST_OWN_POLICIES, ModuleEntry, ModuleSpec, Platform, Policy, Rules, Territories,
    Territory,
};
use crate::resource::{Key, Problem};
use crate::scope::Selection;
use crate::source::ModuleSource;

/// What a namespace's policies come to. Every namespace with a resource of ours has one.
#[derive(Clone)]
pub(super) struct Resolved {
    pub territory: Territory,
    pub has_quota: bool,
    policies: Vec<Key>,
    /// `None` while one of its modules is loading.
    pub governance: Option<Arc<Governance>>,
}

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
        self.update_policies(&[], vec![policy]);
    }

    pub fn policy_deleted(&mut self, key: &Key) {
        self.update_policies(std::slice::from_ref(key), Vec::new());
    }

    /// Takes many changes at once, so that what they govern is reviewed once.
    pub(super) fn update_policies(&mut self, gone: &[Key], seen: Vec<Policy>) {
        let mut changed = Vec::new();
        for key in gone {
            self.unlabelled_policies.remove(key);
            changed.extend(self.policies.remove(key));
        }
        for new in seen.into_iter().map(Arc::new) {
            let key = new.key();
            self.unlabelled_policies.remove(&key);
            let old = self.policies.remove(&key);
            match (self.scope).select_policy(&new.metadata, new.spec.namespaces.is_some()) {
                Selection::Ours => {
                    let same =
                        |old: &Arc<Policy>| old.spec == new.spec && old.problems == new.problems;
                    if !old.as_ref().is_some_and(same) {
                        changed.extend(old.into_iter().chain([Arc::clone(&new)]));
                    }
                    self.policies.insert(key, new);
                    continue;
                }
                Selection::LacksClusterNamespace => self.unlabelled_policies.extend([key]),
                Selection::NotOurs => {}
            }
            changed.extend(old);
        }
        if !changed.is_empty() {
            self.policies_changed(&changed);
        }
    }

    /// The modules that must be loaded.
    pub fn wanted_modules(&self) -> BTreeSet<ModuleSpec> {
        self.wanted.keys().cloned().collect()
    }

    /// A namespace policy can make us load only built-ins.
    fn modules_in_use(&self) -> BTreeMap<ModuleSpec, BTreeSet<Key>> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        let mut counts = HashMap::<&str, usize>::new();
        for policy in self.policies() {
            let trusted = Platform::includes(&self.scope, policy);
            let count = counts.entry(&policy.metadata.namespace).or_default();
            *count += usize::from(!trusted);
            if !policy.problems.is_empty() || (!trusted && *count > MOST_OWN_POLICIES) {
                continue;
            }
            let specs = policy.modules().map(|(_, spec)| spec);
            for spec in specs.filter(|m| trusted || matches!(m.source, ModuleSource::Builtin(_))) {
                wanted.entry(spec).or_default().insert(policy.key());
            }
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
        let Some(users) = self.wanted.get(spec).filter(|_| !unchanged) else {
            return;
        };
        self.modules.insert(spec.clone(), result);
        let governed = (self.resolved.iter())
            .filter(|(_, resolved)| resolved.policies.iter().any(|key| users.contains(key)));
        for namespace in Vec::from_iter(governed.map(|(namespace, _)| namespace.clone())) {
            self.regovern(Some(&namespace));
        }
    }

    /// True when it knows a namespace's policies as a list has them. The list may hold others too.
    pub fn has_policies(&self, namespace: &str, listed: &[Policy]) -> bool {
        // Not the resource version, which our own status writes move.
        fn version(policy: &Policy) -> (&str, i64) {
            (&policy.metadata.uid, policy.metadata.generation)
        }
        let ours = listed.iter().filter(|Policy { metadata, spec, .. }| {
            metadata.namespace == namespace
                && (self.scope).select_policy(metadata, spec.namespaces.is_some())
                    == Selection::Ours
        });
        BTreeSet::from_iter(ours.map(version)) == self.policies_in(namespace).map(version).collect()
    }

    fn policies_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Policy> {
        let from_start = self.policies.range(Key::new(namespace, "")..);
        let policies = from_start.map(|(_, policy)| policy.as_ref());
        policies.take_while(move |policy| policy.metadata.namespace == namespace)
    }

    /// A namespace's rules. Their faults include the modules that failed to load.
    pub fn rules(&self, namespace: &str) -> Rules {
        let own = (self.policies_in(namespace)).filter(|p| !Platform::includes(&self.scope, p));
        let mut rules = Rules::resolve(&self.territories, namespace, &Vec::from_iter(own));
        let policies = rules.policies.iter().filter_map(|k| self.policies.get(k));
        rules
            .faults
            .extend(policies.flat_map(|p| self.module_faults(p)));
        rules
    }

    pub(super) fn module_faults(&self, policy: &Policy) -> Vec<Fault> {
        let fault = |(index, (entry, spec)): (usize, (&ModuleEntry, ModuleSpec))| {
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
        let listed = self.policies_are_listed(namespace);
        self.resolve(namespace)
            .governance
            .clone()
            .filter(|_| listed)
    }

    pub(super) fn resolve(&mut self, namespace: &str) -> &Resolved {
        if !self.resolved.contains_key(namespace) {
            let rules = self.rules(namespace);
            let resolved = Resolved {
                territory: rules.territory.clone(),
                has_quota: !rules.quota.is_empty(),
                policies: rules.policies.clone(),
                governance: self.govern(rules).map(Arc::new),
            };
            self.resolved.insert(namespace.to_owned(), resolved);
        }
        &self.resolved[namespace]
    }

    pub(super) fn is_loading(&self, policy: &Policy) -> bool {
        let mut specs = policy.modules().map(|(_, spec)| spec);
        specs.any(|spec| self.wanted.contains_key(&spec) && !self.has_module(&spec))
    }

    fn govern(&self, rules: Rules) -> Option<Governance> {
        // Even with faults in hand, since a module can add one and statuses would be written twice.
        let mut policies = rules
            .policies
            .iter()
            .filter_map(|key| self.policies.get(key));
        if policies.any(|policy| self.is_loading(policy)) {
            return None;
        }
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

    /// Learns that these namespaces exist, which matters where their territories nest in others.
    pub fn meet<'a>(&mut self, namespaces: impl IntoIterator<Item = &'a String>) {
        let nested = namespaces.into_iter().filter(|n| self.territories.meet(n));
        if nested.count() > 0 {
            self.regovern(None);
        }
    }

    /// Reviews again what these policies govern. A tenant's own policy disturbs only that tenant.
    fn policies_changed(&mut self, changed: &[Arc<Policy>]) {
        self.wanted = self.modules_in_use();
        self.modules
            .retain(|spec, _| self.wanted.contains_key(spec));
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
            let namespaces = BTreeSet::from_iter(changed.iter().map(|p| &p.metadata.namespace));
            self.meet(namespaces.iter().copied());
            for namespace in namespaces {
                self.regovern(Some(namespace));
            }
        }
    }

    fn regovern(&mut self, namespace: Option<&str>) {
        let keys = match namespace {
            Some(namespace) => {
                self.resolved.remove(namespace);
                self.keys_in(namespace)
            }
            None => {
                self.resolved.clear();
                self.entries.keys().cloned().collect()
            }
        };
        for key in keys {
            // A hint is checked under the new rules, as it would be after a restart.
            if let Some(entry) = self.entries.get_mut(&key) {
                entry.hint_is_void = false;
            }
            self.rewish(&key, None);
            self.wake_changed(&key);
        }
        let keys = self.policies.keys();
        let unresolved = keys.filter(|key| !self.resolved.contains_key(&key.namespace));
        for namespace in BTreeSet::from_iter(unresolved.map(|key| key.namespace.clone())) {
            self.resolve(&namespace);
        }
        self.woken.append(&mut self.blinded);
    }
}
