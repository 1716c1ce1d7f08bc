//! The policies and modules that are known, and the rules that they give each namespace.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::rules::MOST_OWN_POLICIES;
use super::scope::{Scope, Selection};
use super::{
    Fault, ModuleEntry, ModuleStatus, Platform, Policy, Rules, Territories, idle_exceptions,
};
use crate::modules::{LoadFailure, LoadedModule, ModuleSource, ModuleSpec, PolicyModule, Registry};
use crate::object::{Key, Problem};
use crate::store::{Store, Watch};

pub struct Tenancy {
    territories: Territories,
    policies: Store<Policy>,
    /// They lack `strimzi.io/cluster-namespace`, and count only where they make deletion safer.
    unlabelled: Store<Policy>,
    modules: Registry,
    standard: Arc<dyn PolicyModule>,
    /// By namespace, worked out when first asked for.
    resolved: RefCell<BTreeMap<String, Resolved>>,
}

#[derive(Clone)]
struct Resolved {
    rules: Arc<Rules>,
    /// `None` while one of its modules is loading.
    loaded: Option<Arc<LoadedRules>>,
}

/// A namespace's rules with their modules, ready to be called.
pub(crate) struct LoadedRules {
    pub rules: Arc<Rules>,
    /// One for each step, or none at all when there are faults.
    pub modules: Vec<Arc<dyn PolicyModule>>,
    pub standard: Arc<dyn PolicyModule>,
}

/// The namespaces whose rules may have changed.
#[must_use]
pub(crate) enum Affected {
    Namespaces(BTreeSet<String>),
    All,
}

impl Affected {
    const NONE: Self = Self::Namespaces(BTreeSet::new());
}

impl Tenancy {
    pub(crate) fn new(scope: Arc<Scope>, standard: Arc<dyn PolicyModule>) -> Self {
        Self {
            territories: Territories::new(scope, [].into_iter(), []),
            policies: Store::default(),
            unlabelled: Store::default(),
            modules: Registry::default(),
            standard,
            resolved: RefCell::default(),
        }
    }

    pub fn scope(&self) -> &Scope {
        &self.territories.scope
    }

    pub fn territories(&self) -> &Territories {
        &self.territories
    }

    /// The policies that are ours.
    pub fn policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.policies.values()
    }

    pub(crate) fn policy(&self, key: &Key) -> Option<&Arc<Policy>> {
        self.policies.get(key)
    }

    /// Policies that are not enforced only because they lack `strimzi.io/cluster-namespace`.
    pub fn unlabelled_policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.unlabelled.values()
    }

    /// The modules that must be loaded, with the policies that use each.
    pub fn wanted_modules(&self) -> &BTreeMap<ModuleSpec, BTreeSet<Key>> {
        self.modules.wanted()
    }

    /// True once there is a result for this module. It is dropped when no policy wants it.
    pub fn has_module(&self, spec: &ModuleSpec) -> bool {
        self.modules.result(spec).is_some()
    }

    /// True when it knows a namespace's policies as a list has them. The list may hold others too.
    pub fn has_policies(&self, namespace: &str, listed: &[Policy]) -> bool {
        // Not the resource version, which our own status writes move.
        let version = |policy: &Policy| {
            let is_ours = self.select(policy) == Selection::Ours;
            (
                policy.metadata.uid.clone(),
                policy.metadata.generation,
                is_ours,
            )
        };
        let counts = |policy: &&Policy| {
            policy.metadata.namespace == namespace && self.select(policy) != Selection::NotOurs
        };
        let listed: BTreeSet<_> = listed.iter().filter(counts).map(version).collect();
        let known = self.policies.in_namespace(namespace);
        let known = known.chain(self.unlabelled.in_namespace(namespace));
        listed == known.map(|policy| version(policy)).collect()
    }

    /// A namespace's rules. Their faults include the modules that failed to load.
    pub fn rules(&self, namespace: &str) -> Arc<Rules> {
        self.resolved(namespace).rules
    }

    /// `None` while one of the namespace's modules is loading.
    pub(crate) fn loaded_rules(&self, namespace: &str) -> Option<Arc<LoadedRules>> {
        self.resolved(namespace).loaded
    }

    /// What is wrong with each invalid policy.
    pub fn policy_faults(&self) -> BTreeMap<Key, Vec<Fault>> {
        let mut all = Vec::new();
        // A platform policy may match no namespace yet, and is still checked.
        for policy in self.territories.platform.policies() {
            let problems = policy.problems.iter().cloned();
            all.extend(problems.map(|problem| Fault::new(policy, problem)));
            all.extend(self.module_faults(policy));
        }
        for namespace in self.territories.known_namespaces() {
            all.extend(self.rules(namespace).faults.iter().cloned());
        }
        let mut faults = BTreeMap::<Key, Vec<Fault>>::new();
        for fault in all {
            let of_policy = faults.entry(fault.policy.clone()).or_default();
            if !of_policy.contains(&fault) {
                of_policy.push(fault);
            }
        }
        faults
    }

    /// What a policy's author should know, though the policy is in force.
    pub fn policy_warnings(&self, policy: &Policy) -> Vec<Problem> {
        [policy.warnings(), idle_exceptions::of(self, policy)].concat()
    }

    pub(crate) fn module_statuses(&self, policy: &Policy) -> Vec<ModuleStatus> {
        let loaded = policy.modules().filter_map(|(entry, spec)| {
            Some(ModuleStatus {
                name: entry.name.clone(),
                sha256: self.modules.result(&spec)?.as_ref().ok()?.digest.clone(),
            })
        });
        loaded.collect()
    }

    pub(crate) fn is_loading(&self, policy: &Policy) -> bool {
        let mut modules = policy.modules();
        modules.any(|(_, spec)| self.modules.is_loading(&spec))
    }

    pub(crate) fn missing_from(&self, watch: &Watch, listed: &BTreeSet<Key>) -> Vec<Key> {
        let stores = [&self.policies, &self.unlabelled];
        stores
            .map(|store| store.missing_from(watch, listed))
            .concat()
    }

    /// Takes many changes at once, so that what they govern is reviewed once. `occupied` holds
    /// the namespaces with a resource of another kind.
    pub(crate) fn update_policies<'a>(
        &mut self,
        gone: &[Key],
        seen: Vec<Arc<Policy>>,
        occupied: impl Iterator<Item = &'a String>,
    ) -> Affected {
        let mut changed: Vec<_> = gone.iter().filter_map(|key| self.remove(key)).collect();
        for new in seen {
            let (old, selection) = (self.remove(&new.key()), self.select(&new));
            let is_same = |old: &Arc<Policy>| {
                (&old.spec, &old.problems, self.select(old))
                    == (&new.spec, &new.problems, selection)
            };
            if !old.as_ref().is_some_and(is_same) {
                changed.extend(old);
                changed.extend((selection != Selection::NotOurs).then(|| Arc::clone(&new)));
            }
            match selection {
                Selection::Ours => self.policies.insert(new),
                Selection::LacksClusterNamespace => self.unlabelled.insert(new),
                Selection::NotOurs => None,
            };
        }
        if changed.is_empty() {
            return Affected::NONE;
        }
        self.modules.set_wanted(self.modules_in_use());
        if changed.iter().any(|p| Platform::includes(self.scope(), p)) {
            let seen = occupied.cloned().chain(self.policies.namespaces().cloned());
            let scope = Arc::clone(&self.territories.scope);
            self.territories = Territories::new(scope, self.policies(), seen);
            return self.forget(Affected::All);
        }
        // A tenant's own policy disturbs only that tenant.
        let namespace = |policy: &Arc<Policy>| policy.metadata.namespace.clone();
        let ours = changed.iter().filter(|p| self.select(p) == Selection::Ours);
        let met: Vec<_> = ours.map(namespace).collect();
        match self.meet(&met) {
            Affected::All => Affected::All,
            Affected::Namespaces(_) => self.forget(Affected::Namespaces(
                changed.iter().map(namespace).collect(),
            )),
        }
    }

    /// Takes the result of loading a module. The same result as before changes nothing.
    pub(crate) fn module_loaded(
        &mut self,
        spec: &ModuleSpec,
        result: Result<LoadedModule, LoadFailure>,
    ) -> Affected {
        let Some(users) = self.modules.loaded(spec, result) else {
            return Affected::NONE;
        };
        let governed = self.resolved.get_mut().iter();
        let governed = governed.filter(|(_, r)| r.rules.policies.iter().any(|p| users.contains(p)));
        let governed = governed.map(|(namespace, _)| namespace.clone()).collect();
        self.forget(Affected::Namespaces(governed))
    }

    /// Learns that these namespaces exist, which matters where their territories nest in others.
    pub(crate) fn meet<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Affected {
        let nested = names.into_iter().filter(|name| self.territories.meet(name));
        match nested.count() {
            0 => Affected::NONE,
            _ => self.forget(Affected::All),
        }
    }

    fn forget(&mut self, affected: Affected) -> Affected {
        let resolved = self.resolved.get_mut();
        match &affected {
            Affected::Namespaces(names) => names.iter().for_each(|n| drop(resolved.remove(n))),
            Affected::All => resolved.clear(),
        }
        affected
    }

    fn select(&self, policy: &Policy) -> Selection {
        let names_namespaces = policy.spec.namespaces.is_some();
        self.scope()
            .select_policy(&policy.metadata, names_namespaces)
    }

    fn remove(&mut self, key: &Key) -> Option<Arc<Policy>> {
        self.policies.remove(key).or(self.unlabelled.remove(key))
    }

    /// A namespace policy can make us load only built-ins.
    fn modules_in_use(&self) -> BTreeMap<ModuleSpec, BTreeSet<Key>> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        let mut counts = HashMap::<&str, usize>::new();
        for policy in self.policies() {
            let trusted = Platform::includes(self.scope(), policy);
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

    fn resolved(&self, namespace: &str) -> Resolved {
        if let Some(resolved) = self.resolved.borrow().get(namespace) {
            return resolved.clone();
        }
        let rules = Arc::new(self.resolve(namespace));
        let loaded = self.load(&rules).map(Arc::new);
        let resolved = Resolved { rules, loaded };
        let mut all = self.resolved.borrow_mut();
        all.entry(namespace.to_owned()).or_insert(resolved).clone()
    }

    fn resolve(&self, namespace: &str) -> Rules {
        let scope = self.scope();
        let is_own = |policy: &&Policy| !Platform::includes(scope, policy);
        let own = self.policies.in_namespace(namespace).map(Arc::as_ref);
        let own: Vec<_> = own.filter(is_own).collect();
        let platform = Platform::new(scope, self.unlabelled.values());
        let unlabelled = self.unlabelled.in_namespace(namespace).map(Arc::as_ref);
        let mut unlabelled: Vec<_> = unlabelled.filter(is_own).collect();
        unlabelled.extend(platform.mentioning(namespace).policies());

        let mut rules = Rules::resolve(&self.territories, namespace, &own, &unlabelled);
        let policies = rules.policies.iter().filter_map(|k| self.policies.get(k));
        rules
            .faults
            .extend(policies.flat_map(|p| self.module_faults(p)));
        rules
    }

    fn module_faults(&self, policy: &Policy) -> Vec<Fault> {
        let fault = |(index, (entry, spec)): (usize, (&ModuleEntry, ModuleSpec))| {
            let failure = self.modules.result(&spec)?.as_ref().err()?;
            let message = format!("the module {:?} {}", entry.name, failure.message);
            Some(Fault {
                policy: policy.key(),
                problem: Problem::new(format!("spec.modules[{index}]"), message),
                transient: failure.transient,
            })
        };
        policy.modules().enumerate().filter_map(fault).collect()
    }

    fn load(&self, rules: &Arc<Rules>) -> Option<LoadedRules> {
        // Even with faults in hand, since a module can add one and statuses would be written twice.
        let mut policies = rules.policies.iter().filter_map(|k| self.policies.get(k));
        if policies.any(|policy| self.is_loading(policy)) {
            return None;
        }
        let steps = rules.steps.iter().filter(|_| rules.faults.is_empty());
        let modules = steps.map(|step| match step.name {
            None => Some(Arc::clone(&self.standard)),
            Some(_) => {
                let loaded = self.modules.result(&step.module)?.as_ref().ok()?;
                Some(Arc::clone(&loaded.module))
            }
        });
        Some(LoadedRules {
            modules: modules.collect::<Option<_>>()?,
            rules: Arc::clone(rules),
            standard: Arc::clone(&self.standard),
        })
    }
}
