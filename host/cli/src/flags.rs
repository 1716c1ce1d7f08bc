//! Parsers for the values that several commands take.

use topickeeper_core::scope::is_namespace_name;

/// A namespace, or another name that Kubernetes wants as a DNS label.
pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let problem =
        "it takes up to 63 lower-case letters, digits and '-', with a letter or digit at both ends";
    is_namespace_name(text)
        .then(|| text.to_owned())
        .ok_or(problem)
}
