//! What the commands that work on a cluster share.

mod backup;
mod crd;
mod owners;
mod schema;
mod stranded;

use std::time::Duration;

use anyhow::Context;
use futures::{Stream, StreamExt};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use topickeeper_convert::{Converted, Converters, Goal, Purpose};
use topickeeper_kube::{Client, RequestError};
use topickeeper_settings::KubeSettings;
use topickeeper_yaml::Diagnostic;

pub use self::backup::BACKUP_PREFIX;
pub(crate) use self::backup::Backup;
use self::backup::BackupFlags;
pub(crate) use self::crd::{Crd, find_crds};
pub(crate) use self::owners::Owners;
pub(crate) use self::stranded::Stranded;

/// More writes at once make an API server no faster.
const WRITES_IN_FLIGHT: usize = 8;
const CONFLICT_RETRIES: u32 = 8;

#[derive(clap::Args)]
pub(crate) struct ClusterFlags {
    /// The kinds to work on [default: all that are installed]
    #[arg(short, long = "kind", value_name = "KIND", num_args = 0.., value_delimiter = ',')]
    pub kinds: Vec<String>,

    #[command(flatten)]
    pub backup: BackupFlags,

    #[command(flatten)]
    pub kube: KubeSettings,
}

/// What converting one stored object comes to.
pub(crate) struct Verdict {
    /// Absent when it is refused.
    pub converted: Option<Converted>,
    /// True when the stored object has to change. Its status does not count, since its operator
    /// writes that anew.
    pub changes: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Verdict {
    pub(crate) fn of(
        crd: &Crd,
        object: &Value,
        converters: &Converters,
        goal: &Goal,
        related: Option<&[&Value]>,
    ) -> Self {
        let converted = converters.convert(object, goal, Purpose::Manifest, related);
        let mut diagnostics = match &converted {
            Ok(converted) => converted
                .findings
                .iter()
                .map(|finding| finding.diagnostic())
                .collect(),
            Err(error) => vec![Diagnostic::error("converter", error.to_string())],
        };
        let converted = converted.ok().filter(|converted| !converted.is_refused());
        for field in converted
            .iter()
            .flat_map(|converted| schema::pruned(&converted.value, crd.target_schema()))
        {
            let message = format!(
                "{field} would be lost: {} does not have it, and no rule moves it",
                crd.target
            );
            diagnostics.push(Diagnostic::error("lost-field", message));
        }
        let converted = converted.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
        Self {
            changes: converted.as_ref().is_some_and(|converted| {
                !converted.new_objects.is_empty() || content(&converted.value) != content(object)
            }),
            diagnostics: diagnostics
                .into_iter()
                .map(|diagnostic| diagnostic.in_file(label(object)))
                .collect(),
            converted,
        }
    }
}

/// What discovery says of a kind, if it is served at `api_version`.
pub(crate) async fn discover(
    client: &Client,
    api_version: &str,
    kind: &str,
) -> Result<Option<Value>, RequestError> {
    let resources = client.resources(api_version).await?;
    Ok(resources
        .into_iter()
        .find(|resource| resource["kind"] == kind))
}

/// An object without what the API server and its operator maintain.
pub(crate) fn content(object: &Value) -> Value {
    let mut content = object.clone();
    if let Some(fields) = content.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "status");
    }
    if let Some(metadata) = content["metadata"].as_object_mut() {
        metadata.retain(|key, _| {
            ["name", "namespace", "labels", "annotations"].contains(&key.as_str())
        });
    }
    content
}

/// Such as `KafkaUser team-a/orders`.
pub(crate) fn label(object: &Value) -> String {
    let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
        .map(|field| field.as_str().unwrap_or_default());
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    }
}

/// Runs `write`, and again on a fresh copy of the object whenever somebody else wrote first.
/// Returns `None` when the object has been deleted.
pub(crate) async fn with_retries<T>(
    client: &Client,
    crd: &Crd,
    mut object: Value,
    write: impl AsyncFn(&Value) -> anyhow::Result<T>,
) -> anyhow::Result<Option<T>> {
    let path = crd.object_path(&crd.source, &object);
    for attempt in 0..CONFLICT_RETRIES {
        match write(&object).await {
            Err(error) if matches!(RequestError::code_of(&error), Some(404 | 409)) => {
                tokio::time::sleep(Duration::from_millis(10 << attempt)).await;
                match client.find(&path).await? {
                    Some(fresh) => object = fresh,
                    None => return Ok(None),
                }
            }
            other => return other.map(Some),
        }
    }
    write(&object)
        .await
        .map(Some)
        .with_context(|| format!("gave up after {CONFLICT_RETRIES} retries"))
}

/// Runs writes side by side, with a progress bar on a terminal. Results keep their order.
pub(crate) fn in_parallel<W: Future>(
    title: &str,
    writes: impl ExactSizeIterator<Item = W>,
) -> impl Stream<Item = W::Output> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(writes.len() as u64)
        .with_style(style)
        .with_message(title.to_owned());
    futures::stream::iter(writes)
        .buffered(WRITES_IN_FLIGHT)
        .inspect(move |_| bar.inc(1))
}
