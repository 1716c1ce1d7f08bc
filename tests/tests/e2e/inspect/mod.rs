//! The commands that stand in for the operator: admission, `plan`, `topics`, `import` and `doctor`.

pub mod admission;
mod as_tenant;
mod doctor;
mod existing;
mod inventory;
mod moving;
mod neighbours;
mod plan;
mod real_use;
mod rolling_out;
mod settings;
mod strangers;

use topickeeper_tests::*;

use crate::common::with_tools;

/// A command for an operator that watches these namespaces.
pub fn command(rig: &Rig, watched: &[&Namespace], args: &[&str]) -> Cli {
    let names: Vec<_> = watched
        .iter()
        .map(|namespace| namespace.name.as_str())
        .collect();
    rig.cli(args).env("TOPICKEEPER_WATCH", names.join(","))
}

/// A command with a kubeconfig, and no settings.
fn bare(rig: &Rig, args: &[&str]) -> Cli {
    cli(args).env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
}

/// Runs a line as a user would, with `kubectl` and `topickeeper` on the path.
fn shell(rig: &Rig, line: &str) -> Cli {
    with_tools(bare(rig, &["-c", line]), &["kubectl"])
        .program("sh")
        .env("KUBECACHEDIR", scratch_dir("kubectl"))
}

fn stream(manifests: &[Value]) -> String {
    manifests
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join("\n---\n")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

/// The entry of a list that has this value in this field.
#[track_caller]
fn entry<'a>(entries: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = list(entries).iter().find(|entry| entry[field] == value);
    found.unwrap_or_else(|| panic!("no {field} {value} in {entries:#}"))
}

/// A Deployment in the rig's own namespace. Nothing here can run its pod.
fn deployment(rig: &Rig, name: &str, container: Value) -> Value {
    let labels = json!({"app": name});
    let mut pod = json!({"serviceAccountName": name, "containers": [container]});
    pod["containers"][0]["name"] = json!("operator");
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": rig.home.name},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}
