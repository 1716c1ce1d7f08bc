//! The flags that say which resources an operator takes.

use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};

use crate::variables::{BadSetting, Setting};

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Which resources")]
pub struct Selection {
    /// The namespaces to watch: a name, a comma list, or * for all. Empty also means all
    /// [default: STRIMZI_NAMESPACE, else the operator's own namespace]
    // Not `variables`, for which empty means unset: OLM says "all namespaces" with an empty value.
    #[arg(
        short,
        long,
        env = "TOPICKEEPER_WATCH",
        hide_env_values = true,
        value_name = "NAMESPACES"
    )]
    pub watch: Option<String>,

    /// As --watch, but a single name is also home, as under Strimzi
    #[arg(long, value_name = "NAMESPACES", variables = ["STRIMZI_NAMESPACE"])]
    pub strimzi_namespace: Option<String>,

    /// Names or globs to leave out of --watch '*'
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', variables = [])]
    pub exclude_namespaces: Vec<String>,

    /// The namespace whose topics get no prefix [default: the cluster namespace]
    #[arg(long, value_name = "NAME", variables = [])]
    pub home_namespace: Option<String>,

    /// Where the Kafka cluster lives [default: the selector's, else the operator's own namespace]
    #[arg(long, value_name = "NAME", variables = ["STRIMZI_CLUSTER_NAMESPACE"])]
    pub cluster_namespace: Option<String>,

    /// Where platform policies are read [default: the pod's, else the kubeconfig context's]
    #[arg(long, value_name = "NAME", variables = [])]
    pub operator_namespace: Option<String>,

    /// Take the resources labelled strimzi.io/cluster=NAME
    #[arg(long, value_name = "NAME", variables = [])]
    pub cluster: Option<String>,

    /// Take the resources that have all these labels
    #[arg(short = 'l', long, value_name = "KEY=VALUE,...", variables = ["STRIMZI_RESOURCE_LABELS"])]
    pub selector: Option<String>,

    /// Count each namespace policy as a platform policy for its namespace. Safe only where
    /// tenants cannot write policies
    #[arg(long, switch = false, variables = [])]
    pub trust_namespace_policies: bool,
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
        }
    }
}
