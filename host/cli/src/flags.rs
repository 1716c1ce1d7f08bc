//! Parsers for the values that several commands take.

use topickeeper_core::modules::ModuleSource;

/// Where to push a component. It gives the reference without its scheme.
pub fn oci_reference(text: &str) -> Result<String, String> {
    match text.parse() {
        Ok(ModuleSource::Oci(reference)) => Ok(reference),
        Err(cause) if text.starts_with("oci:") => Err(cause.to_string()),
        _ => Err("it must start with oci://".into()),
    }
}
