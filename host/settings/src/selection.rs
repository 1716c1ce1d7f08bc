//! Which resources an operator takes.

use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};

use crate::BadSetting;

group! {
    pub struct Selection under "Which resources" {
        // OLM says "all namespaces" with an empty value.
        /// The namespaces to watch: a name, a comma list, or * for all. Empty also means all
        /// [default: STRIMZI_NAMESPACE, else the operator's own namespace]
        watch: Option<String> { value: "NAMESPACES", short: 'w', empty_counts: true },

        /// As --watch, but a single name is also home, as under Strimzi
        strimzi_namespace: Option<String> { value: "NAMESPACES", strimzi: "STRIMZI_NAMESPACE" },

        /// Names or globs to leave out of --watch '*'
        exclude_namespaces: Vec<String> { value: "GLOBS" },

        /// The namespace whose topics get no prefix [default: the cluster namespace]
        home_namespace: Option<String> { value: "NAME" },

        /// Where the Kafka cluster lives [default: the selector's, else the operator's own namespace]
        cluster_namespace: Option<String> { value: "NAME", strimzi: "STRIMZI_CLUSTER_NAMESPACE" },

        /// Where platform policies are read [default: the pod's, else the kubeconfig context's]
        operator_namespace: Option<String> { value: "NAME" },

        /// Take the resources labelled strimzi.io/cluster=NAME
        cluster: Option<String> { value: "NAME" },

        /// Take the resources that have all these labels
        selector: Option<String> { value: "KEY=VALUE,...", strimzi: "STRIMZI_RESOURCE_LABELS", short: 'l' },

        /// Count each namespace policy as a platform policy for its namespace. Safe only where
        /// tenants cannot write policies
        trust_namespace_policies: bool {},

        /// Also take tenants' KafkaUsers and KafkaTopicGrants
        users: bool {},
    }
}

impl Selection {
    /// `ambient_namespace` is the pod's or the kubeconfig context's.
    pub fn scope(&self, ambient_namespace: &str) -> Result<Scope, BadSetting> {
        Scope::new(&self.settings(ambient_namespace)).map_err(|error| BadSetting(error.to_string()))
    }

    /// The flags as given, not yet checked.
    pub fn settings(&self, ambient_namespace: &str) -> ScopeSettings {
        let own = self
            .operator_namespace
            .as_deref()
            .unwrap_or(ambient_namespace);
        ScopeSettings {
            strimzi_namespace: self.strimzi_namespace.clone(),
            watch: self.watch.clone(),
            exclude_namespaces: self.exclude_namespaces.clone(),
            home_namespace: self.home_namespace.clone(),
            cluster_namespace: self.cluster_namespace.clone(),
            operator_namespace: own.to_owned(),
            cluster: self.cluster.clone(),
            selector: self.selector.clone(),
            trust_namespace_policies: self.trust_namespace_policies,
            users: self.users,
        }
    }

    /// Makes room for a new value of `--watch` or `--strimzi-namespace`, which are two ways to say
    /// one thing. Exclusions go with `*`, and are refused beside a list.
    pub(crate) fn forget_watched(&mut self, new: &str) {
        (self.watch, self.strimzi_namespace) = (None, None);
        if !["", "*"].contains(&new) {
            self.exclude_namespaces.clear();
        }
    }

    /// Whether both name the same namespaces, and the same kinds in them.
    pub fn watches_as(&self, other: &Self) -> bool {
        self.users == other.users
            && (
                &self.watch,
                &self.strimzi_namespace,
                &self.exclude_namespaces,
            ) == (
                &other.watch,
                &other.strimzi_namespace,
                &other.exclude_namespaces,
            )
    }
}
