//! Bringing secrets into a pod through its template.

use topickeeper_convert_sdk::{Draft, Path, Proposal, Value, json};

use crate::kafka::members;

pub fn volumes(draft: &Draft) -> Path {
    template(draft).0.at("pod.volumes")
}

pub fn container(draft: &Draft) -> Path {
    let (template, container) = template(draft);
    template.key(container)
}

fn template(draft: &Draft) -> (Path, &'static str) {
    match draft.kind() {
        "Kafka" => ("spec.kafka.template".into(), "kafkaContainer"),
        "KafkaBridge" => ("spec.template".into(), "bridgeContainer"),
        _ => ("spec.template".into(), "connectContainer"),
    }
}

/// Where in `list` to put `item`, unless it is there already. Another item with its name is in the way.
pub fn place_for(proposal: &mut Proposal, list: &Path, item: &Value) -> Option<Path> {
    check_node_pools(proposal);
    let draft = &proposal.draft;
    let mut present = draft.items(list).into_iter().map(|other| draft.get(other));
    match present.find(|other| other["name"] == item["name"]) {
        Some(other) if other == *item => return None,
        Some(_) => proposal.needs_person(format!(
            "{list} already has another item named {}",
            item["name"]
        )),
        None => {}
    }
    Some(proposal.draft.end_of(list))
}

fn add(proposal: &mut Proposal, list: &Path, item: Value) {
    if let Some(place) = place_for(proposal, list, &item) {
        proposal.draft.set(place, item);
    }
}

/// Adds a variable that holds a Secret's key. Returns the text that reads it in a Kafka setting.
pub fn secret_variable(proposal: &mut Proposal, name: &str, secret: &Value, key: &Value) -> Value {
    let name = dns_label(name).replace('-', "_").to_uppercase();
    let variable =
        json!({"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}});
    add(proposal, &container(&proposal.draft).key("env"), variable);
    format!("${{strimzienv:{name}}}").into()
}

/// Mounts a volume that is in the template. The operator allows mounts only under `/mnt`.
pub fn mount(proposal: &mut Proposal, volume: &str) -> String {
    let folder = format!("/mnt/{volume}");
    add(
        proposal,
        &container(&proposal.draft).key("volumeMounts"),
        json!({"name": volume, "mountPath": folder}),
    );
    folder
}

/// Mounts a Secret, and returns its folder.
pub fn mount_secret(proposal: &mut Proposal, name: &str, secret: &Value) -> String {
    let name = dns_label(name);
    add(
        proposal,
        &volumes(&proposal.draft),
        json!({"name": name, "secret": {"secretName": secret}}),
    );
    mount(proposal, &name)
}

/// Mounts `owner`'s `tlsTrustedCertificates`, and returns the PEM file that holds them.
pub fn truststore(proposal: &mut Proposal, owner: &Path, name: &str) -> Option<String> {
    let certificates = proposal.draft.get(owner.key("tlsTrustedCertificates"));
    let (secret, file) = match certificates.as_array()?.as_slice() {
        [] => return None,
        [only] if only["certificate"].is_string() => {
            (only["secretName"].clone(), only["certificate"].as_str()?)
        }
        _ => {
            let secret = dns_label(&format!("{name}-bundle"));
            proposal.needs_person(format!(
                "Join the trusted certificates into one PEM file, ca.crt in a Secret named {secret}"
            ));
            (secret.into(), "ca.crt")
        }
    };
    Some(format!("{}/{file}", mount_secret(proposal, name, &secret)))
}

/// A pool's own template replaces the Kafka's, and would hide what is added here.
fn check_node_pools(proposal: &mut Proposal) {
    if proposal.draft.kind() != "Kafka" {
        return;
    }
    let has_own = |pool: &&Value| {
        ["pod", "kafkaContainer"]
            .iter()
            .any(|part| !pool["spec"]["template"][part].is_null())
    };
    let hiding: Vec<_> = members(&proposal.draft)
        .filter(has_own)
        .map(|pool| pool["metadata"]["name"].to_string())
        .collect();
    if hiding.is_empty() {
        proposal.caveat("A KafkaNodePool with its own template.pod or template.kafkaContainer needs the same additions");
    } else {
        proposal.needs_person(format!(
            "Make the same additions in the node pools that have their own template: {}",
            hiding.join(", ")
        ));
    }
}

fn dns_label(text: &str) -> String {
    let plain = text.chars().map(|c| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    });
    plain.take(63).collect::<String>().trim_matches('-').into()
}
