//! `externalConfiguration` and a listener's `secrets` as variables and volumes of the pod template.

use topickeeper_convert_sdk::{Path, Proposal, Value};

use super::pod;
use crate::kafka::members;

pub fn external_configuration(proposal: &mut Proposal, external: &Path) {
    for item in proposal.draft.items(external.key("env")) {
        let name = proposal.draft.text(item.key("name")).unwrap_or_default();
        if name.starts_with("KAFKA_") || name.starts_with("STRIMZI_") {
            proposal.caveat(format!(
                "The variable {name} is left out, because the operator ignored it"
            ));
        } else {
            copy_item(proposal, &item, &pod::container(&proposal.draft).key("env"));
        }
    }
    for item in proposal.draft.items(external.key("volumes")) {
        let name = proposal.draft.text(item.key("name")).unwrap_or_default();
        copy_item(proposal, &item, &pod::volumes(&proposal.draft));
        let folder = pod::mount(proposal, &name);
        report_move(
            proposal,
            "/opt/kafka/external-configuration",
            &name,
            &folder,
        );
    }
    proposal.draft.remove(external);
}

pub fn listener_secrets(proposal: &mut Proposal, secrets: &Path) {
    let listener = secrets.parent().parent();
    let [name, port] =
        ["name", "port"].map(|key| proposal.draft.text(listener.key(key)).unwrap_or_default());
    for item in proposal.draft.items(secrets) {
        let secret = proposal
            .draft
            .text(item.key("secretName"))
            .unwrap_or_default();
        let folder = pod::mount_secret(
            proposal,
            &format!("{name}-{secret}"),
            &secret.as_str().into(),
        );
        let old_parent = format!("/opt/kafka/custom-authn-secrets/custom-listener-{name}-{port}");
        report_move(proposal, &old_parent, &secret, &folder);
    }
    proposal.draft.remove(secrets);
}

fn copy_item(proposal: &mut Proposal, item: &Path, list: &Path) {
    let value = proposal.draft.get(item);
    if let Some(place) = pod::place_for(proposal, list, &value) {
        proposal.draft.copy_to(item, place);
    }
}

/// Whatever names the old folder would break, and the built-in config providers cannot read the new one.
fn report_move(proposal: &mut Proposal, old_parent: &str, name: &str, new: &str) {
    let old = format!("{old_parent}/{name}");
    let names_it = |spec: &Value| spec.to_string().contains(&old);
    let label = |other: &Value| {
        format!(
            "{} {}",
            other["kind"].as_str().unwrap_or_default(),
            other["metadata"]["name"]
        )
    };
    let mut users: Vec<_> = members(&proposal.draft)
        .filter(|other| names_it(&other["spec"]))
        .map(label)
        .collect();
    if names_it(&proposal.draft.get("spec")) {
        users.insert(0, "this resource".into());
    }
    if users.is_empty() {
        proposal.caveat(format!(
            "The files of {old} move to {new}, so change whatever names the old path"
        ));
    } else {
        proposal.needs_person(format!(
            "Change {old} to {new} in {}; Strimzi's own config providers cannot read under /mnt",
            users.join(" and ")
        ));
    }
}
