//! The input is a module's `source`.

use std::path::{Component, Path};

use oci_client::Reference;
use topickeeper_core::modules::ModuleSource;

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let parsed = text.parse::<ModuleSource>();

    // The client that pulls is the judge of a reference. It sends one without a host to Docker Hub.
    if let Some(written) = text.strip_prefix("oci://").filter(|rest| rest.is_ascii())
        && let Ok(reference) = written.parse::<Reference>()
    {
        let host = written.split_once('/').map(|(host, _)| host);
        let goes_there = [
            Some(reference.registry()),
            Some(reference.resolve_registry()),
        ];
        assert_eq!(parsed.is_ok(), goes_there.contains(&host), "{reference:?}");
    }

    let source = parsed.ok()?;
    assert_eq!(source.to_string(), text);
    let names = match &source {
        ModuleSource::Builtin(name) | ModuleSource::File(name) => vec![name.as_str()],
        ModuleSource::ConfigMap { name, key } => vec![name.as_str(), key],
        ModuleSource::Oci(reference) => reference.split('/').collect(),
    };
    for name in names {
        let parts: Vec<_> = Path::new(name).components().collect();
        assert_eq!(
            parts,
            [Component::Normal(name.as_ref())],
            "it leaves its folder"
        );
        assert!(
            !name.contains(['?', '#', '%', '\\', ' ']),
            "it leaves its place in a URL"
        );
    }
    Some(())
}
