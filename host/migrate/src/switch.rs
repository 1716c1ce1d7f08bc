//! `webhook enable` and `webhook disable`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use json_patch::PatchOperation;
use serde_json::{Value, json};
use topickeeper_convert::KEPT_PREFIX;
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{Client, Write, patch, path};
use topickeeper_settings::{BadSetting, KubeSettings};
use topickeeper_terminal::count;
use topickeeper_webhook::conversion::{ADMISSION, PATH};
use topickeeper_yaml::Diagnostic;

use crate::MANAGER;

/// Annotations that make another controller write a CA bundle into the CRD.
const CA_INJECTORS: [&str; 3] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "service.beta.openshift.io/inject-cabundle",
];
/// Nothing shows when an API server has taken up a CRD's new conversion, so it is given this long.
const SETTLING: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Enable {
    /// Such as kafkaconnects.kafka.strimzi.io
    #[arg(value_name = "CRD", required = true)]
    crds: Vec<String>,

    /// The Service in front of the webhook
    #[arg(long, value_name = "NAMESPACE/NAME[:PORT]", required_unless_present = "url", value_parser = service)]
    service: Option<Value>,

    /// The address of a webhook outside the cluster, such as https://host:9443
    #[arg(long, conflicts_with = "service")]
    url: Option<String>,

    /// The PEM certificates that the webhook's own is checked against
    #[arg(long, value_name = "FILE")]
    ca_file: PathBuf,

    #[command(flatten)]
    kube: KubeSettings,
}

#[derive(clap::Args)]
pub struct Disable {
    /// Such as kafkaconnects.kafka.strimzi.io
    #[arg(value_name = "CRD", required = true)]
    crds: Vec<String>,

    #[command(flatten)]
    kube: KubeSettings,
}

fn service(text: &str) -> Result<Value, &'static str> {
    const FORM: &str = "it must have the form NAMESPACE/NAME or NAMESPACE/NAME:PORT";
    let (names, port) = text.split_once(':').unwrap_or((text, "443"));
    let (namespace, name) = names.split_once('/').ok_or(FORM)?;
    Ok(
        json!({"namespace": namespace, "name": name, "port": port.parse::<u16>().map_err(|_| FORM)?, "path": PATH}),
    )
}

impl Enable {
    /// Each CRD gets a line in `out` once it is changed.
    pub async fn run(&self, out: &mut impl io::Write) -> anyhow::Result<()> {
        let webhook =
            json!({"conversionReviewVersions": ["v1"], "clientConfig": self.client_config()?});
        let conversion = json!({"strategy": "Webhook", "webhook": webhook});
        let client = Client::connect(&self.kube).await?;
        for (name, crd) in definitions(&client, &self.crds).await? {
            let guard = guard(&crd, &webhook["clientConfig"]);
            let (at, apply) = (path::of(&guard), Write::Apply(&guard));
            let cannot_guard = || format!("cannot register the admission webhook for {name}");
            client
                .write(&at, apply, MANAGER, true)
                .await
                .with_context(cannot_guard)?;
            set_conversion(&client, name, &conversion, Vec::new()).await?;
            tokio::time::sleep(SETTLING).await;
            if let Err(error) = try_each_version(&client, &crd).await {
                set_conversion(&client, name, &crd["spec"]["conversion"], Vec::new()).await?;
                return Err(error.context(format!(
                    "the API server cannot convert through this webhook, so {name} is as it was; \
                     check that the webhook runs, and that --ca-file signed its certificate"
                )));
            }
            client
                .write(&at, apply, MANAGER, false)
                .await
                .with_context(cannot_guard)?;
            writeln!(out, "{name}: conversion webhook on")?;
        }
        Ok(())
    }

    fn client_config(&self) -> anyhow::Result<Value> {
        let file = self.ca_file.display();
        let pem = std::fs::read(&self.ca_file)
            .map_err(|error| BadSetting(format!("cannot read --ca-file {file}: {error}")))?;
        // Only the certificates are taken, so a key in the same file never reaches the CRD.
        let certificates = openssl::x509::X509::stack_from_pem(&pem).unwrap_or_default();
        ensure!(
            !certificates.is_empty(),
            BadSetting(format!(
                "--ca-file {file} holds no PEM certificate; give the one that signed the webhook's"
            ))
        );
        let bundle = certificates
            .iter()
            .map(|certificate| certificate.to_pem())
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        let mut config =
            json!({"caBundle": base64::engine::general_purpose::STANDARD.encode(bundle)});
        match (
            &self.service,
            self.url.as_deref().map(|url| url.trim_end_matches('/')),
        ) {
            (Some(service), _) => config["service"] = service.clone(),
            (None, url) => match url.and_then(|url| url.strip_prefix("https://")) {
                Some(rest) => {
                    config["url"] = format!(
                        "https://{rest}{}",
                        if rest.contains('/') { "" } else { PATH }
                    )
                    .into()
                }
                None => bail!(BadSetting("--url must start with https://".into())),
            },
        }
        Ok(config)
    }
}

impl Disable {
    /// Each CRD gets a line in `out` once it is changed. Gives the warnings.
    pub async fn run(&self, out: &mut impl io::Write) -> anyhow::Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        let client = Client::connect(&self.kube).await?;
        for (name, crd) in definitions(&client, &self.crds).await? {
            let injectors = CA_INJECTORS
                .iter()
                .filter(|key| crd["metadata"]["annotations"][key].is_string());
            let removals = injectors.map(|key| patch::remove(&["metadata", "annotations", key]));
            set_conversion(
                &client,
                name,
                &json!({"strategy": "None"}),
                removals.collect(),
            )
            .await?;
            writeln!(out, "{name}: conversion webhook off")?;
            let guard = client.delete(&path::of(&guard(&crd, &Value::Null))).await;
            if let Some(error) = guard.err().filter(|error| error.code != Some(404)) {
                let message = format!("its admission webhook is still registered: {error}");
                warnings.push(Diagnostic::warning("admission", message).in_file(name));
            }

            // The webhook may be down, which is a reason to turn it off, so this must not fail.
            let storage = items(&crd["spec"]["versions"])
                .iter()
                .find(|version| version["storage"] == true);
            let objects = client
                .list_whole(&path_of(&crd, storage.unwrap_or(&Value::Null)))
                .await
                .unwrap_or_default();
            let annotations = objects
                .iter()
                .filter_map(|object| object["metadata"]["annotations"].as_object());
            let holding = annotations
                .filter(|own| own.keys().any(|key| key.starts_with(KEPT_PREFIX)))
                .count();
            if holding > 0 {
                let message = format!(
                    "in {}, fields of another version are kept only in the annotations {KEPT_PREFIX}*",
                    count(holding, "object")
                );
                warnings.push(
                    Diagnostic::warning("kept-fields", message)
                        .in_file(name)
                        .with_help("they come back if the webhook is turned on again"),
                );
            }
        }
        Ok(warnings)
    }
}

/// The admission webhook that refuses a write of which conversion would lose fields.
fn guard(crd: &Value, conversion: &Value) -> Value {
    let versions = items(&crd["spec"]["versions"]).iter();
    let versions =
        versions.filter(|version| version["served"] == true || version["storage"] == true);
    let versions: String = versions
        .map(|version| format!("/{}", text(&version["name"])))
        .collect();
    let mut config = conversion.clone();
    for place in ["/url", "/service/path"] {
        if let Some(Value::String(path)) = config.pointer_mut(place) {
            *path += &format!("{ADMISSION}{versions}");
        }
    }
    let (name, plural) = (
        text(&crd["metadata"]["name"]),
        text(&crd["spec"]["names"]["plural"]),
    );
    let owner = json!({"apiVersion": crd["apiVersion"], "kind": crd["kind"], "name": name, "uid": crd["metadata"]["uid"]});
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": format!("topickeeper.convert.{name}"), "ownerReferences": [owner]},
        "webhooks": [{
            "name": "convert.topickeeper.kafka.strimzi.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            // While the webhook is down, only the stored version can be written, which loses nothing.
            "failurePolicy": "Ignore",
            "clientConfig": config,
            "rules": [{
                "apiGroups": [crd["spec"]["group"]],
                "apiVersions": ["*"],
                "operations": ["CREATE", "UPDATE"],
                "resources": [plural, format!("{plural}/status")],
            }],
        }],
    })
}

/// All of them are read first, so that a misspelt name changes nothing.
async fn definitions<'a>(
    client: &Client,
    names: &'a [String],
) -> anyhow::Result<Vec<(&'a String, Value)>> {
    let mut found = Vec::new();
    for name in names {
        let crd = client
            .find(&path::crd(name))
            .await?
            .filter(|crd| crd["spec"].is_object());
        found.push((
            name,
            crd.with_context(|| {
                format!(
                    "there is no CRD {name:?}; a name looks like kafkaconnects.kafka.strimzi.io"
                )
            })?,
        ));
    }
    Ok(found)
}

/// Replaces the whole field. A merge would leave behind a `caBundle` that somebody else owns.
async fn set_conversion(
    client: &Client,
    name: &str,
    conversion: &Value,
    mut patch: Vec<PatchOperation>,
) -> anyhow::Result<()> {
    patch.push(patch::add(&["spec", "conversion"], conversion.clone()));
    client
        .write(&path::crd(name), Write::JsonPatch(&patch), MANAGER, false)
        .await
        .map(drop)
        .with_context(|| format!("cannot change {name}"))
}

async fn try_each_version(client: &Client, crd: &Value) -> anyhow::Result<()> {
    for version in items(&crd["spec"]["versions"])
        .iter()
        .filter(|version| version["served"] == true)
    {
        client
            .find(&format!("{}?limit=1", path_of(crd, version)))
            .await?;
    }
    Ok(())
}

fn path_of(crd: &Value, version: &Value) -> String {
    let [group, version, plural] = [
        &crd["spec"]["group"],
        &version["name"],
        &crd["spec"]["names"]["plural"],
    ]
    .map(|field| field.as_str().unwrap_or_default());
    path::collection(&format!("{group}/{version}"), None, plural)
}
