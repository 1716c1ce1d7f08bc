//! The operator's settings, as the environment of its container.

use std::collections::BTreeMap;

use topickeeper_core::tenancy::scope::{BadScope, Scope, ScopeSettings};

/// The two ways to say what is watched. Giving one anew drops the other.
const WATCHED: [&str; 2] = ["TOPICKEEPER_WATCH", "TOPICKEEPER_STRIMZI_NAMESPACE"];

/// Values by variable.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    /// The variable of a flag of `run`, which is named without its dashes.
    pub fn variable(flag: &str) -> String {
        format!("TOPICKEEPER_{}", flag.to_uppercase().replace('-', "_"))
    }

    /// As for the operator, an empty value is no value.
    pub fn get(&self, flag: &str) -> Option<&str> {
        self.0
            .get(&Self::variable(flag))
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.get(flag)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn list(&self, flag: &str) -> Vec<String> {
        let items = self.get(flag).unwrap_or_default().split(',').map(str::trim);
        items
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub fn set(&mut self, flag: &str, value: impl Into<String>) {
        self.0.insert(Self::variable(flag), value.into());
    }

    pub fn unset(&mut self, flag: &str) {
        self.0.remove(&Self::variable(flag));
    }

    /// Whether both name the same namespaces.
    pub fn selects_as(&self, other: &Settings) -> bool {
        let mut variables = WATCHED
            .into_iter()
            .chain(["TOPICKEEPER_EXCLUDE_NAMESPACES"]);
        variables.all(|variable| self.0.get(variable) == other.0.get(variable))
    }

    /// These settings, and those of `earlier` that they do not replace.
    pub fn over(mut self, earlier: &Settings) -> Settings {
        let mut kept = earlier.0.clone();
        if WATCHED
            .iter()
            .any(|variable| self.0.contains_key(*variable))
        {
            kept.retain(|variable, _| !WATCHED.contains(&variable.as_str()));
        }
        // Exclusions go with `*`, and the operator refuses them beside a list.
        if self
            .get("watch")
            .or(self.get("strimzi-namespace"))
            .is_some_and(|watch| watch != "*")
        {
            kept.remove(&Self::variable("exclude-namespaces"));
        }
        kept.append(&mut self.0);
        Settings(kept)
    }

    /// An installation watches every namespace unless it is told otherwise.
    pub fn watching_all_by_default(mut self) -> Settings {
        if !WATCHED
            .iter()
            .any(|variable| self.0.contains_key(*variable))
        {
            self.set("watch", "*");
        }
        self
    }

    /// What an operator in `namespace` takes under these settings.
    pub fn scope(&self, namespace: &str) -> Result<Scope, BadScope> {
        let text = |flag| self.get(flag).map(str::to_owned);
        let strimzi = |variable: &str| self.0.get(variable).cloned();
        Scope::new(&ScopeSettings {
            strimzi_namespace: text("strimzi-namespace").or_else(|| strimzi("STRIMZI_NAMESPACE")),
            watch: self.0.get(&Self::variable("watch")).cloned(),
            exclude_namespaces: self.list("exclude-namespaces"),
            home_namespace: text("home-namespace"),
            cluster_namespace: text("cluster-namespace")
                .or_else(|| strimzi("STRIMZI_CLUSTER_NAMESPACE")),
            operator_namespace: namespace.to_owned(),
            cluster: text("cluster"),
            selector: text("selector").or_else(|| strimzi("STRIMZI_RESOURCE_LABELS")),
            trust_namespace_policies: self.is_on("trust-namespace-policies"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        Settings(
            pairs
                .iter()
                .map(|&(variable, value)| (variable.to_owned(), value.to_owned()))
                .collect(),
        )
    }

    #[test]
    fn a_new_watch_replaces_the_old_one_and_a_selector_keeps_the_cluster() {
        let earlier = settings(&[
            ("TOPICKEEPER_STRIMZI_NAMESPACE", "a"),
            ("TOPICKEEPER_CLUSTER", "old"),
        ]);
        let given = [
            ("TOPICKEEPER_WATCH", "b"),
            ("TOPICKEEPER_SELECTOR", "x=y"),
            ("TOPICKEEPER_CLUSTER", "old"),
        ];
        assert_eq!(settings(&given[..2]).over(&earlier), settings(&given));
    }

    #[test]
    fn an_upgrade_does_not_widen_what_is_watched() {
        for earlier in [
            settings(&[("TOPICKEEPER_STRIMZI_NAMESPACE", "a")]),
            settings(&[("TOPICKEEPER_WATCH", "a")]),
        ] {
            assert_eq!(
                Settings::default().over(&earlier).watching_all_by_default(),
                earlier
            );
        }
    }
}
