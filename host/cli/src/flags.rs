//! Parsers for the values that several commands take.

use topickeeper_core::modules::ModuleSource;
use topickeeper_core::tenancy::scope::is_namespace_name;

/// A namespace, or another name that Kubernetes wants as a DNS label.
pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let problem =
        "it takes up to 63 lower-case letters, digits and '-', with a letter or digit at both ends";
    is_namespace_name(text)
        .then(|| text.to_owned())
        .ok_or(problem)
}

/// Where to push a component. It gives the reference without its scheme.
pub fn oci_reference(text: &str) -> Result<String, String> {
    match text.parse() {
        Ok(ModuleSource::Oci(reference)) => Ok(reference),
        Err(cause) if text.starts_with("oci:") => Err(cause.to_string()),
        _ => Err("it must start with oci://".into()),
    }
}
