//! The flags by which `confirm` and `release` choose KafkaTopics.

use topickeeper_core::object::Metadata;
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_kube::Client;
use topickeeper_settings::flags::dns_label;

#[derive(clap::Args)]
pub(super) struct Chosen {
    // Each command gives its own help for this.
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,

    /// Only this namespace [default: the kubeconfig context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,

    /// Every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "names"])]
    all_namespaces: bool,

    /// Only resources labelled strimzi.io/cluster=NAME
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
}

impl Chosen {
    /// `None` is every namespace.
    pub(super) fn namespace<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        let given = self.namespace.as_deref();
        (!self.all_namespaces).then(|| given.unwrap_or(client.default_namespace()))
    }

    pub(super) fn includes(&self, resource: &Metadata) -> bool {
        (self.names.is_empty() || self.names.contains(&resource.name))
            && (self.cluster.is_none()
                || resource.labels.get(CLUSTER_LABEL) == self.cluster.as_ref())
    }
}
