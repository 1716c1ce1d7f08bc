//! The platform's policies, and which of them speaks for a namespace.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wildmatch::WildMatch;

use super::prefixes::Prefixes;
use super::{Fault, Policy};
use crate::object::Problem;
use crate::tenancy::scope::Scope;

#[derive(Debug, Clone)]
pub(crate) struct Platform {
    home: String,
    policies: Vec<Arc<Policy>>,
    /// The numbers of the policies that name each namespace.
    named: HashMap<String, Vec<usize>>,
    /// By the text before the first wildcard, then by that after the last, reversed. So a namespace
    /// is tried against few of them.
    globs: Prefixes<Prefixes<Vec<Glob>>>,
}

#[derive(Debug, Clone)]
struct Glob {
    pattern: WildMatch,
    literals: usize,
    policy: usize,
}

const WILDCARDS: [char; 2] = ['*', '?'];

/// The platform policies that match one namespace, the most specific first.
pub(super) struct Matches<'a>(Vec<(usize, &'a Policy)>);

/// A field's value, and the policy that set it.
pub(super) type Won<'a, T> = Option<(T, &'a Policy)>;

impl Platform {
    pub(crate) fn new<'a>(scope: &Scope, policies: impl Iterator<Item = &'a Arc<Policy>>) -> Self {
        let mut platform = Self {
            home: scope.home.clone(),
            policies: Vec::new(),
            named: HashMap::new(),
            globs: Prefixes::default(),
        };
        for policy in policies.filter(|policy| Self::includes(scope, policy)) {
            for pattern in policy.namespaces() {
                platform.add(pattern, platform.policies.len());
            }
            platform.policies.push(Arc::clone(policy));
        }
        platform
    }

    fn add(&mut self, pattern: &str, policy: usize) {
        let (Some((head, _)), Some((_, tail))) = (
            pattern.split_once(WILDCARDS),
            pattern.rsplit_once(WILDCARDS),
        ) else {
            return self.named.entry(pattern.into()).or_default().push(policy);
        };
        self.globs.entry(head).entry(reversed(tail)).push(Glob {
            pattern: WildMatch::new(pattern),
            literals: literals(pattern),
            policy,
        });
    }

    /// True for a policy that speaks with the platform's authority.
    pub(crate) fn includes(scope: &Scope, policy: &Policy) -> bool {
        match policy.spec.namespaces {
            Some(_) => policy.metadata.namespace == scope.operator_namespace,
            None => scope.trust_namespace_policies,
        }
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().map(Arc::as_ref)
    }

    pub(super) fn shared_policies(&self) -> &[Arc<Policy>] {
        &self.policies
    }

    /// The namespaces that some policy names literally.
    pub(crate) fn named_namespaces(&self) -> impl Iterator<Item = &String> {
        self.named.keys()
    }

    /// The policies in force for a namespace. Only its name matches home.
    pub(super) fn matching(&self, namespace: &str) -> Matches<'_> {
        self.matches(namespace, namespace != self.home)
    }

    /// The policies that speak of a namespace, home's globs included.
    pub(super) fn mentioning(&self, namespace: &str) -> Matches<'_> {
        self.matches(namespace, true)
    }

    fn matches(&self, namespace: &str, by_glob: bool) -> Matches<'_> {
        let mut best = BTreeMap::new();
        for glob in self
            .candidates(namespace)
            .into_iter()
            .filter(|glob| by_glob && glob.pattern.matches(namespace))
        {
            let specificity = best.entry(glob.policy).or_default();
            *specificity = glob.literals.max(*specificity);
        }
        let named = self.named.get(namespace).into_iter().flatten();
        best.extend(named.map(|policy| (*policy, usize::MAX)));
        let ranked = best
            .into_iter()
            .map(|(policy, best)| (best, self.policies[policy].as_ref()));
        let mut matches: Vec<_> = ranked.collect();
        matches.sort_by_key(|(specificity, _)| Reverse(*specificity));
        Matches(matches)
    }

    /// The globs that start and end as the namespace does.
    fn candidates(&self, namespace: &str) -> Vec<&Glob> {
        let backwards = reversed(namespace);
        let by_head = self.globs.over(namespace.as_bytes());
        let by_tail = by_head.flat_map(|(_, tails)| tails.over(&backwards));
        by_tail.flat_map(|(_, globs)| globs).collect()
    }
}

fn literals(glob: &str) -> usize {
    glob.len() - glob.matches(WILDCARDS).count()
}

/// The one of a policy's names and globs that decides its rank for a namespace.
pub(super) fn closest_pattern<'a>(patterns: &'a [String], namespace: &str) -> Option<&'a String> {
    let globs = patterns.iter().filter(|p| p.contains(WILDCARDS));
    let matching = globs.filter(|glob| WildMatch::new(glob).matches(namespace));
    let named = patterns.iter().find(|pattern| *pattern == namespace);
    named.or_else(|| matching.max_by_key(|glob| literals(glob)))
}

fn reversed(text: &str) -> Vec<u8> {
    text.bytes().rev().collect()
}

impl<'a> Matches<'a> {
    pub(super) fn policies(&self) -> impl Iterator<Item = &'a Policy> {
        self.0.iter().map(|(_, policy)| *policy)
    }

    /// Those that have each key of `spec.defaults`.
    pub(super) fn by_default(&self) -> BTreeMap<&'a String, Self> {
        let mut setters = BTreeMap::new();
        for &(rank, policy) in &self.0 {
            for (key, _) in policy.spec.defaults.iter().flatten() {
                setters
                    .entry(key)
                    .or_insert(Self(Vec::new()))
                    .0
                    .push((rank, policy));
            }
        }
        setters
    }

    /// True when a policy matches by more than wildcards, which any namespace would.
    pub(super) fn is_deliberate(&self) -> bool {
        self.0
            .first()
            .is_some_and(|(specificity, _)| *specificity > 0)
    }

    /// The most specific policies that set a field, with their values.
    pub(crate) fn contenders<T>(
        &self,
        get: impl Fn(&'a Policy) -> Option<T>,
    ) -> Vec<(T, &'a Policy)> {
        let mut best = None;
        let setters = self
            .0
            .iter()
            .filter_map(|(rank, policy)| Some((rank, get(policy)?, *policy)));
        let tied = setters.take_while(|(rank, ..)| *best.get_or_insert(*rank) == *rank);
        tied.map(|(_, value, policy)| (value, policy)).collect()
    }

    /// The value in force. A tie that disagrees is a fault of every policy in it.
    pub(super) fn pick<T: PartialEq>(
        &self,
        field: &str,
        get: impl Fn(&'a Policy) -> Option<T>,
        faults: &mut Vec<Fault>,
    ) -> Won<'a, T> {
        let contenders = self.contenders(get);
        faults.extend(disagreements(field, &contenders, "as specific"));
        // Of two that agree, one that enforces counts.
        contenders.into_iter().min_by_key(|(_, p)| p.mode())
    }
}

/// A fault for each policy whose value another one contradicts.
pub(super) fn disagreements<T: PartialEq>(
    field: &str,
    values: &[(T, &Policy)],
    standing: &str,
) -> Vec<Fault> {
    let first = values.first();
    let dissenter = first.and_then(|(first, _)| values.iter().find(|(other, _)| other != first));
    let fault = |(value, policy): &(T, &Policy)| {
        let (_, other) = first
            .into_iter()
            .chain(dissenter)
            .find(|(other, _)| other != value)?;
        let message = format!(
            "policy {} is {standing} and sets it otherwise; make them agree, or set it in one",
            other.key()
        );
        Some(Fault::new(
            policy,
            Problem::new(format!("spec.{field}"), message),
        ))
    };
    values.iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tenancy::scope::ScopeSettings;

    #[test]
    fn a_namespace_is_tried_only_against_the_globs_that_may_match_it() {
        let scope = Scope::new(&ScopeSettings {
            operator_namespace: "home".into(),
            ..ScopeSettings::default()
        });
        let globs = (0..300).flat_map(|n| {
            [
                format!("t{n}-*"),
                format!("*-e{n}"),
                format!("t*-e{n}"),
                format!("t{n}-e{n}"),
            ]
        });
        let policy = |glob: String| {
            let metadata = json!({"namespace": "home", "name": glob});
            Arc::new(
                Policy::from_json(&json!({"metadata": metadata, "spec": {"namespaces": [glob]}}))
                    .unwrap(),
            )
        };
        let policies: Vec<_> = globs.chain(["*".into(), "t?".into()]).map(policy).collect();
        let platform = Platform::new(&scope.unwrap(), policies.iter());
        assert_eq!(platform.candidates("t17-e17").len(), 5);
        let matches = platform.matching("t17-e17");
        let names: Vec<_> = matches
            .policies()
            .map(|policy| &*policy.metadata.name)
            .collect();
        assert_eq!(names, ["t17-e17", "t*-e17", "t17-*", "*-e17", "*"]);
    }
}
