//! The platform's policies, and which of them speaks for a namespace.

use std::cmp::Reverse;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::{Fault, Policy};
use crate::object::Problem;
use crate::tenancy::scope::Scope;

#[derive(Debug, Clone)]
pub(crate) struct Platform {
    home: String,
    policies: Vec<(Arc<Policy>, Vec<Pattern>)>,
}

#[derive(Debug, Clone)]
enum Pattern {
    Literal(String),
    Glob(WildMatch, usize),
}

/// The platform policies that match one namespace, the most specific first.
pub(super) struct Matches<'a>(Vec<(usize, &'a Policy)>);

/// A field's value, and the policy that set it.
pub(super) type Won<'a, T> = Option<(T, &'a Policy)>;

impl Platform {
    pub(crate) fn new<'a>(scope: &Scope, policies: impl Iterator<Item = &'a Arc<Policy>>) -> Self {
        let with_patterns = |policy: &Arc<Policy>| {
            let own = &policy.metadata.namespace;
            let patterns = match &policy.spec.namespaces {
                Some(globs) if *own == scope.operator_namespace => {
                    globs.iter().map(|glob| Pattern::new(glob)).collect()
                }
                _ => vec![Pattern::Literal(own.clone())],
            };
            (Arc::clone(policy), patterns)
        };
        let policies = policies.filter(|policy| Self::includes(scope, policy));
        Self {
            home: scope.home.clone(),
            policies: policies.map(with_patterns).collect(),
        }
    }

    /// True for a policy that speaks with the platform's authority.
    pub(crate) fn includes(scope: &Scope, policy: &Policy) -> bool {
        match policy.spec.namespaces {
            Some(_) => policy.metadata.namespace == scope.operator_namespace,
            None => scope.trust_namespace_policies,
        }
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().map(|(policy, _)| policy.as_ref())
    }

    /// The namespaces that some policy names literally.
    pub(crate) fn named_namespaces(&self) -> impl Iterator<Item = &String> {
        let patterns = self.policies.iter().flat_map(|(_, patterns)| patterns);
        patterns.filter_map(|pattern| match pattern {
            Pattern::Literal(name) => Some(name),
            Pattern::Glob(..) => None,
        })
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
        let specificity = |pattern: &Pattern| match pattern {
            Pattern::Literal(name) => (name == namespace).then_some(usize::MAX),
            Pattern::Glob(glob, literals) => {
                (by_glob && glob.matches(namespace)).then_some(*literals)
            }
        };
        let mut matches = Vec::new();
        for (policy, patterns) in &self.policies {
            let best = patterns.iter().filter_map(specificity).max();
            matches.extend(best.map(|best| (best, policy.as_ref())));
        }
        matches.sort_by_key(|(specificity, _)| Reverse(*specificity));
        Matches(matches)
    }
}

impl Pattern {
    fn new(text: &str) -> Self {
        match text.matches(['*', '?']).count() {
            0 => Self::Literal(text.into()),
            wildcards => Self::Glob(WildMatch::new(text), text.len() - wildcards),
        }
    }
}

impl<'a> Matches<'a> {
    pub(super) fn policies(&self) -> impl Iterator<Item = &'a Policy> {
        self.0.iter().map(|(_, policy)| *policy)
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
        let setters =
            (self.0.iter()).filter_map(|(rank, policy)| Some((rank, get(policy)?, *policy)));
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
    let fault = |(value, policy): &(T, &Policy)| {
        let (_, other) = values.iter().find(|(other, _)| other != value)?;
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
