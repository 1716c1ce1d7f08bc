//! Paths on the API server. A name cannot lead out of its segment, whoever wrote it.

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::Value;

use crate::json::text;

/// Makes text safe as one segment of a path or one value of a query.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

/// Where discovery lists the resources of a version.
pub fn version(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
        None => format!("/api/{}", escaped(api_version)),
    }
}

/// With no namespace, it spans them all.
pub fn collection(api_version: &str, namespace: Option<&str>, plural: &str) -> String {
    let scope = namespace.map_or(String::new(), |name| {
        format!("/namespaces/{}", escaped(name))
    });
    format!("{}{scope}/{}", version(api_version), escaped(plural))
}

pub fn object(api_version: &str, namespace: Option<&str>, plural: &str, name: &str) -> String {
    format!(
        "{}/{}",
        collection(api_version, namespace, plural),
        escaped(name)
    )
}

pub fn crd(name: &str) -> String {
    object(
        "apiextensions.k8s.io/v1",
        None,
        "customresourcedefinitions",
        name,
    )
}

/// The collection of a manifest, whose plural must follow from its kind by the rules of English.
pub fn collection_of(manifest: &Value) -> String {
    let kind = GroupVersionKind::gvk("", "", text(&manifest["kind"]));
    let namespace = manifest["metadata"]["namespace"].as_str();
    collection(
        text(&manifest["apiVersion"]),
        namespace,
        &ApiResource::from_gvk(&kind).plural,
    )
}

pub fn of(manifest: &Value) -> String {
    format!(
        "{}/{}",
        collection_of(manifest),
        escaped(text(&manifest["metadata"]["name"]))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_in_its_segment() {
        assert_eq!(
            object("v1", Some("a"), "secrets", "../../b/secrets/c?d"),
            "/api/v1/namespaces/a/secrets/..%2F..%2Fb%2Fsecrets%2Fc%3Fd"
        );
    }
}
