//! Moving resources between API versions: in files, in a cluster and through a webhook.

mod cluster;
mod conformance;
mod files;
mod overlays;
mod storage;
mod strimzi_upgrade;
mod webhook;

use topickeeper_tests::{Api, Cli, Response, Value, cli, json, repository, scratch_dir};

const BACKUPS: &str = "backups.example.com";

fn example_converter() -> String {
    repository()
        .join("guest-modules/built/example-converter.wasm")
        .display()
        .to_string()
}

/// A command for this cluster, which leaves its backups in a folder of its own.
fn command(kube: &Api, args: &str) -> Cli {
    cli(args.split(' '))
        .env("KUBECONFIG", kube.kubeconfig("default"))
        .dir(scratch_dir("convert"))
}

/// The example converter's CRD, stored at the first of `versions`.
fn backup_crd(versions: &[&str]) -> Value {
    let [text, number] = ["string", "integer"].map(|kind| json!({"type": kind}));
    let version = |&name: &&str| {
        let fields = match name {
            "v1" => {
                json!({"bucket": text, "retentionHours": number, "schedule": {"type": "object", "properties": {"cron": text}}})
            }
            _ => {
                let anything = json!({"x-kubernetes-preserve-unknown-fields": true});
                json!({"bucket": text, "keepDays": number, "cron": text, "tape": anything, "forgotten": text})
            }
        };
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        json!({"name": name, "served": true, "storage": name == versions[0], "schema": {"openAPIV3Schema": schema}})
    };
    let mut versions: Vec<_> = versions.iter().map(version).collect();
    // With no webhook, the stored version must have room for the new fields, as Strimzi's has.
    if let [old, new] = versions.as_mut_slice() {
        let pointer = "/schema/openAPIV3Schema/properties/spec/properties";
        let added = new.pointer(pointer).unwrap().as_object().unwrap().clone();
        old.pointer_mut(pointer)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .extend(added);
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": BACKUPS},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Backup", "plural": "backups"}, "versions": versions},
    })
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

/// Has the API server validate an object strictly, and store nothing.
fn try_create(kube: &Api, manifest: &Value) -> Response {
    let mut manifest = manifest.clone();
    manifest["metadata"]["namespace"] = json!("default");
    let path = kube.object_for(&manifest).path();
    let (collection, _) = path.rsplit_once('/').unwrap();
    kube.request(
        "POST",
        &format!("{collection}?dryRun=All&fieldValidation=Strict"),
        Some(&manifest),
    )
}
