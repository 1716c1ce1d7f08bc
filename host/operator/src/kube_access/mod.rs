//! Reaching the Kubernetes API server the way kubectl does, or as a pod does.

mod transport;

use std::error::Error;

use anyhow::Context;
use kube::config::KubeConfigOptions;
use kube::{Client, Config};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct KubeSettings {
    /// The kubeconfig context to use, in place of the current one
    #[arg(long, env = "TOPICKEEPER_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
}

impl KubeSettings {
    /// Reads `KUBECONFIG`, else `~/.kube/config`, else the pod's service account. It sends no
    /// request. The client's default namespace is the context's, or the pod's.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let config = match self.context.as_deref().filter(|name| !name.is_empty()) {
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
        transport::client(config).context("cannot set up the Kubernetes client")
    }
}

/// The HTTP status with which the API server refused a request, if it answered at all.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// An error in one line. The `Display` of an API error also dumps the whole `Status`.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} ({})", status.message.trim(), status.code),
        // The outer errors say only which layer of the client gave up.
        kube::Error::Service(_) | kube::Error::HyperError(_) => {
            let chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
            let cause = chain.last().unwrap_or(error);
            format!("the API server cannot be reached: {cause}; check KUBECONFIG and --context")
        }
        other => other.to_string(),
    }
}
