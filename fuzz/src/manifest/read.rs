//! The input is a file.

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Document, Source, printable, split_documents, to_yaml};

use super::{fits_yaml, paths};

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let source = Source::decode("f", input).ok()?;
    let text = source.text();
    if source.encoding().is_utf8() {
        assert_eq!(source.encoding().encode(text), input, "saved as it was");
    }
    let documents = split_documents(text).into_iter().map(|span| &text[span]);
    assert_eq!(documents.collect::<String>(), text);

    let manifest = source.read();
    manifest.diagnostics.iter().for_each(shows_safely);
    for object in manifest
        .objects
        .iter()
        .filter(|object| fits_yaml(&object.value))
    {
        let yaml = to_yaml(&object.value);
        let reread = Document::parse(&yaml).map(|document| document.value());
        assert_eq!(reread.as_ref(), Ok(&object.value), "printed as:\n{yaml}");

        let paths = paths(&object.value);
        for path in &paths {
            assert!(text.get(object.span_of(path)).is_some(), "{path}");
        }
        let last = object.span_of(paths.last()?);
        shows_safely(&Diagnostic::error("c", "m").at(&source, last));
    }
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(text)
        && fits_yaml(&json)
    {
        let read = Document::parse(text).map(|document| by_magnitude(document.value()));
        assert_eq!(read, Ok(by_magnitude(json)), "serde_json disagrees");
    }
    manifest.objects.first().map(drop)
}

fn shows_safely(diagnostic: &Diagnostic) {
    for shown in [diagnostic.render(false), diagnostic.concise()] {
        assert_eq!(printable(&shown), shown);
    }
}

/// To Kubernetes `1.0` is `1`, and to serde_json it is not.
fn by_magnitude(mut root: Value) -> Value {
    for path in paths(&root) {
        let value = path.get_mut(&mut root).unwrap();
        if let Some(number) = value.as_f64() {
            *value = number.into();
        }
    }
    root
}
