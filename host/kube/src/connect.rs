//! Reaching the Kubernetes API server the way kubectl does, or as a pod does.

use std::error::Error;

use anyhow::Context;
use kube::Config;
use kube::config::KubeConfigOptions;
use topickeeper_settings::KubeSettings;

use crate::Client;

impl Client {
    /// Reads `KUBECONFIG`, else `~/.kube/config`, else the pod's service account. It sends no
    /// request. The client's default namespace is the context's, or the pod's.
    pub async fn connect(settings: &KubeSettings) -> anyhow::Result<Client> {
        let mut config = match settings.context.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => {
                let options = KubeConfigOptions {
                    context: Some(name.to_owned()),
                    ..KubeConfigOptions::default()
                };
                Config::from_kubeconfig(&options)
                    .await
                    .with_context(|| format!("cannot use the kubeconfig context {name:?}"))?
            }
            None => Config::infer().await.map_err(|error| {
                // Its source is the kubeconfig's failure. The rest is of use only in a pod.
                let in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
                let cause = error.source().filter(|_| !in_pod).unwrap_or(&error);
                anyhow::anyhow!("found no Kubernetes cluster; set KUBECONFIG ({cause})")
            })?,
        };
        // kube would look for an IPv6 address in the certificate as a name, with its brackets.
        let host = config.cluster_url.host().unwrap_or_default();
        if let Some(address) = host
            .strip_prefix('[')
            .and_then(|host| host.strip_suffix(']'))
        {
            config.tls_server_name.get_or_insert(address.to_owned());
        }
        kube::Client::try_from(config)
            .map(Self::from)
            .context("cannot set up the Kubernetes client")
    }
}
