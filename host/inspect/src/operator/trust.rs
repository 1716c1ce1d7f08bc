//! What the settings of a Deployment may make a command do with the user's own credentials.
//!
//! Anybody who may create a Deployment can make one that looks like an operator. So until the user
//! has named its namespace, it gets nothing from them that it does not have already.

use topickeeper_kube::Client;
use topickeeper_settings::{AWS_MSK_IAM, Group, KafkaSettings, Kind, OperatorSettings};

use super::Deployed;
use crate::access::{Right, Subject};

/// Drops the paths and names their flags. They mean nothing here, and whoever can write a
/// Deployment must not choose which local files are read or run.
pub(super) fn drop_paths(installed: &mut OperatorSettings) -> Vec<String> {
    let mut flags = Vec::new();
    for mut field in installed
        .fields()
        .into_iter()
        .filter(|field| field.setting.kind == Kind::Path)
    {
        let before = field.text();
        field.reset();
        flags.extend((field.text() != before).then(|| field.setting.flag()));
    }
    flags
}

/// Takes back what `settings` have from an untrusted Deployment and could misuse, and says what
/// that was. `own` are the user's settings alone.
pub(super) async fn confine(
    settings: &mut OperatorSettings,
    own: &OperatorSettings,
    deployed: &Deployed,
    client: &Client,
) -> anyhow::Result<Confined> {
    let scope = settings.selection.scope(client.default_namespace())?;
    let mut confined = Confined {
        secrets_namespace: scope.cluster_namespace,
        left_out: Vec::new(),
    };

    // Its address would draw the login to it, and its protocol, CA or host check would expose the
    // login on the way to the user's own address.
    let danger = match topickeeper_kafka::has_credentials(&own.kafka) {
        true => Some("its way to Kafka is not used with your credentials"),
        false => borrowed_login(&settings.kafka),
    };
    if let Some(danger) = danger {
        settings.kafka = own.kafka.clone();
        confined.secrets_namespace = own
            .selection
            .scope(client.default_namespace())?
            .cluster_namespace;
        confined.left_out.push(danger.into());
    } else if let Some(name) = &settings.kafka.tls_secret
        && !may_read(deployed, &confined.secrets_namespace, name, client).await
    {
        confined
            .left_out
            .push(unread(&confined.secrets_namespace, name));
        settings.kafka.tls_secret = None;
    }

    // Over TLS, a registry's credentials reach only that registry.
    let (registry, own_registry) = (&mut settings.modules.registry, &own.modules.registry);
    if registry != own_registry {
        registry.clone_from(own_registry);
        confined.left_out.push(
            "its --plain-http-registries would send credentials in the clear, and is not used"
                .into(),
        );
    }
    if own.modules.module_pull_secrets.is_empty() {
        for name in std::mem::take(&mut settings.modules.module_pull_secrets) {
            match may_read(deployed, &scope.operator_namespace, &name, client).await {
                true => settings.modules.module_pull_secrets.push(name),
                false => confined
                    .left_out
                    .push(unread(&scope.operator_namespace, &name)),
            }
        }
    }
    Ok(confined)
}

/// These logins send its brokers what is found on this machine, or can be fetched from it.
fn borrowed_login(kafka: &KafkaSettings) -> Option<&'static str> {
    if kafka.sasl_mechanism.as_deref() == Some(AWS_MSK_IAM) {
        return Some("its way to Kafka would sign with your AWS credentials, and is not used");
    }
    let asks =
        "its way to Kafka would ask an issuer for a token from this machine, and is not used";
    kafka.oauth.oauth_token_endpoint.as_ref().map(|_| asks)
}

pub(super) struct Confined {
    /// Where the Secrets for Kafka are read.
    pub secrets_namespace: String,
    pub left_out: Vec<String>,
}

fn unread(namespace: &str, name: &str) -> String {
    format!(
        "the Secret {namespace}/{name} is not read for it, as it is not known to have that right itself"
    )
}

/// A pod can mount any Secret of its own namespace.
async fn may_read(deployed: &Deployed, namespace: &str, name: &str, client: &Client) -> bool {
    let right = Right {
        verb: "get",
        group: "",
        resource: "secrets",
        namespace,
        name,
    };
    let account = Subject::Account(deployed.service_account());
    namespace == deployed.key.namespace || account.may(client, right).await.unwrap_or(false)
}
