//! Where a module comes from: the `source` of an entry in `spec.modules`.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ModuleSource {
    Builtin(String),
    /// A ConfigMap in the operator's own namespace.
    ConfigMap {
        name: String,
        key: String,
    },
    /// A file directly inside `--module-dir`.
    File(String),
    /// An image reference, without the `oci://`.
    Oci(String),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("source {text:?} {problem}")]
pub struct BadSource {
    text: String,
    problem: &'static str,
}

impl FromStr for ModuleSource {
    type Err = BadSource;

    fn from_str(text: &str) -> Result<Self, BadSource> {
        let (source, problem) = match text.split_once(':') {
            Some(("builtin", name)) => (
                is_plain_name(name).then(|| Self::Builtin(name.into())),
                "must have the form builtin:NAME",
            ),
            Some(("configmap", rest)) => (
                rest.split_once('/')
                    .filter(|(name, key)| is_plain_name(name) && is_plain_name(key))
                    .map(|(name, key)| Self::ConfigMap {
                        name: name.into(),
                        key: key.into(),
                    }),
                "must have the form configmap:NAME/KEY",
            ),
            Some(("file", name)) => (
                is_plain_name(name).then(|| Self::File(name.into())),
                "must have the form file:NAME, with the name of a file in --module-dir and no path",
            ),
            Some(("oci", rest)) => (
                rest.strip_prefix("//")
                    .filter(|reference| is_reference(reference))
                    .map(|reference| Self::Oci(reference.into())),
                "must have the form oci://REGISTRY/REPOSITORY:TAG, where REGISTRY is a host name",
            ),
            _ => (
                None,
                "must start with builtin:, configmap:, file: or oci://",
            ),
        };
        source.ok_or_else(|| BadSource {
            text: text.into(),
            problem,
        })
    }
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "builtin:{name}"),
            Self::ConfigMap { name, key } => write!(f, "configmap:{name}/{key}"),
            Self::File(name) => write!(f, "file:{name}"),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}

/// True for a name that cannot climb out of a folder or of a URL's path segment.
fn is_plain_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(allowed)
}

/// The client that pulls checks the rest. It would take `policies/naming` to Docker Hub.
fn is_reference(reference: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
    let is_host = |name: &str| name.contains(['.', ':']) || name == "localhost";
    let is_segment = |name: &str| name.starts_with(|c: char| c.is_ascii_alphanumeric());
    let is_path = |path: &str| path.split('/').all(is_segment) && path.chars().all(allowed);
    reference.split_once('/').is_some_and(|(registry, path)| {
        is_path(path) && (is_ipv6_registry(registry) || (is_host(registry) && is_path(registry)))
    })
}

/// An IPv6 address in brackets, with or without a port, and with no zone.
pub fn is_ipv6_registry(registry: &str) -> bool {
    let is_address = |text: &str| text.parse::<std::net::SocketAddrV6>().is_ok();
    !registry.contains('%') && (is_address(registry) || is_address(&format!("{registry}:443")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_sources_print_as_they_were_written() {
        for text in [
            "builtin:config-bounds",
            "configmap:policies/naming.wasm",
            "file:naming.wasm",
            "oci://registry.example:5000/policies/naming:1.2",
            "oci://[fd00::1]:5000/naming:1",
            "oci://[::1]/naming:1",
        ] {
            assert_eq!(text.parse::<ModuleSource>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn bad_sources_are_told_the_form_that_would_pass() {
        for (text, form) in [
            ("naming.wasm", "must start with"),
            ("builtin:", "builtin:NAME"),
            ("configmap:policies", "configmap:NAME/KEY"),
            ("configmap:../secrets/x", "configmap:NAME/KEY"),
            ("file:../etc/passwd", "no path"),
            ("file:..", "no path"),
            ("file:/naming.wasm", "no path"),
            ("oci:registry.example/naming", "oci://REGISTRY"),
            ("oci://[::1%1]/naming", "oci://REGISTRY"),
            ("oci://[::1]x/naming", "oci://REGISTRY"),
            ("oci://naming", "oci://REGISTRY"),
            ("oci://policies/naming:1", "a host name"),
            ("oci://registry.example/../naming", "oci://REGISTRY"),
        ] {
            let error = text.parse::<ModuleSource>().unwrap_err().to_string();
            assert!(error.contains(form), "{text}: {error}");
        }
    }
}
