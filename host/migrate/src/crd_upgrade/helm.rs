//! Helm's records of its releases. One whose manifest names a version that is gone cannot be
//! upgraded, even to a mended chart.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;
use topickeeper_convert::split_api_version;
use topickeeper_kube::{Client, path};
use topickeeper_yaml::limits::MAX_FILE_BYTES;
use topickeeper_yaml::{Diagnostic, Object, Source};

use crate::cluster::Crd;

const RECORDS: &str = "owner=helm,status!=superseded";

/// An error for each release that is in the way, or that may be and cannot be read.
pub(super) async fn releases_in_the_way<'a>(
    client: &Client,
    crds: &[&Crd],
    objects: impl Iterator<Item = &'a Value>,
) -> anyhow::Result<Vec<Diagnostic>> {
    let namespaces: BTreeSet<_> = objects.filter_map(release_namespace).collect();
    let (mut records, mut problems) = (Vec::new(), Vec::new());
    for plural in ["secrets", "configmaps"] {
        if let Some(all) = list(client, None, plural).await? {
            records.extend(all);
            continue;
        }
        for &namespace in &namespaces {
            match list(client, Some(namespace), plural).await? {
                Some(own) => records.extend(own),
                None if plural == "secrets" => problems.push(unseen(namespace)),
                None => {}
            }
        }
    }
    problems.extend(current(&records).filter_map(|record| problem(record, crds)));
    Ok(problems)
}

fn release_namespace(object: &Value) -> Option<&str> {
    let metadata = &object["metadata"];
    metadata["annotations"]["meta.helm.sh/release-name"].as_str()?;
    let named = metadata["annotations"]["meta.helm.sh/release-namespace"].as_str();
    named.or(metadata["namespace"].as_str())
}

/// `None` when that is forbidden.
async fn list(
    client: &Client,
    namespace: Option<&str>,
    plural: &str,
) -> anyhow::Result<Option<Vec<Value>>> {
    let path = path::collection("v1", namespace, plural);
    match client
        .list_whole(&format!("{path}?labelSelector={}", path::escaped(RECORDS)))
        .await
    {
        Err(error) if error.code == Some(403) => Ok(None),
        other => other
            .map(Some)
            .with_context(|| format!("cannot list {path}")),
    }
}

fn unseen(namespace: &str) -> Diagnostic {
    let message = format!(
        "Helm manages some of the resources, and its releases in {namespace} cannot be read"
    );
    Diagnostic::error("helm-release", message).with_help(format!(
        "run this as somebody who may list Secrets in {namespace}"
    ))
}

fn label<'a>(record: &'a Value, key: &str) -> &'a str {
    record["metadata"]["labels"][key]
        .as_str()
        .unwrap_or_default()
}

/// For each release, the revision that Helm upgrades from: the deployed one, or else the last.
fn current(records: &[Value]) -> impl Iterator<Item = &Value> {
    let rank = |record: &Value| {
        let is_settled = ["deployed", "uninstalled"].contains(&label(record, "status"));
        (is_settled, label(record, "version").parse::<u64>().ok())
    };
    let mut releases = BTreeMap::new();
    for record in records {
        let key = (
            record["metadata"]["namespace"].as_str(),
            label(record, "name"),
        );
        let best = releases.entry(key).or_insert(record);
        if rank(record) > rank(best) {
            *best = record;
        }
    }
    releases
        .into_values()
        .filter(|record| label(record, "status") != "uninstalled")
}

/// `None` for a record that Helm could not read either.
fn manifest(record: &Value) -> Option<String> {
    #[derive(Deserialize)]
    struct Release {
        manifest: String,
    }
    let mut bytes = BASE64_STANDARD
        .decode(record["data"]["release"].as_str()?)
        .ok()?;
    // A Secret has a type, and encodes its data once more.
    if record["type"].is_string() {
        bytes = BASE64_STANDARD.decode(bytes).ok()?;
    }
    let mut json = Vec::new();
    GzDecoder::new(&bytes[..])
        .take(MAX_FILE_BYTES as u64)
        .read_to_end(&mut json)
        .ok()?;
    Some(serde_json::from_slice::<Release>(&json).ok()?.manifest)
}

fn problem(record: &Value, crds: &[&Crd]) -> Option<Diagnostic> {
    let manifest =
        manifest(record).filter(|text| crds.iter().any(|crd| text.contains(&crd.kind.group)))?;
    let is_old = |object: &Object| {
        let (group, version) = split_api_version(object.api_version()?);
        let crd = crds
            .iter()
            .find(|crd| crd.kind.group == group && object.kind() == Some(&crd.kind.kind))?;
        (version != crd.target).then(|| (crd, version.to_owned()))
    };
    let objects = Source::new("", manifest).read().objects;
    let (crd, version) = objects.iter().find_map(is_old)?;
    let namespace = record["metadata"]["namespace"].as_str().unwrap_or_default();
    let help = match crd.serves(&version) {
        true => {
            "convert its chart with convert-file, and run `helm upgrade` while both versions are served"
        }
        false => {
            "rewrite its record with Helm's mapkubeapis plugin, since that version is served no more"
        }
    };
    let message = format!(
        "its record names a {} at {version}, so it cannot be upgraded once that is gone",
        crd.kind.kind
    );
    let release = format!("Helm release {namespace}/{}", label(record, "name"));
    Some(
        Diagnostic::error("helm-release", message)
            .in_file(release)
            .with_help(help),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_revision_that_helm_upgrades_from_counts() {
        for (history, expected) in [
            (&[("9", "failed"), ("10", "deployed")][..], Some("10")),
            (&[("1", "deployed"), ("2", "failed")], Some("1")),
            (&[("10", "failed"), ("9", "failed")], Some("10")),
            (&[("1", "failed"), ("2", "uninstalled")], None),
        ] {
            let record = |(version, status): &(&str, &str)| json!({"metadata": {"labels": {"version": version, "status": status}}});
            let records: Vec<_> = history.iter().map(record).collect();
            assert_eq!(
                current(&records)
                    .map(|record| label(record, "version"))
                    .next(),
                expected
            );
        }
    }
}
