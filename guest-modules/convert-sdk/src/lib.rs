//! Write a topickeeper converter in Rust: implement [`Converter`] and call [`export_converter!`].
//!
//! A converter changes a [`Draft`] as it would change any JSON value. The draft records the edits,
//! and notices when an answer rests on a part of a Helm template that is not known.

mod draft;
mod path;
mod proposal;

#[doc(hidden)]
#[allow(clippy::too_many_arguments)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/convert",
        pub_export_macro: true,
        default_bindings_module: "topickeeper_convert_sdk::bindings",
        additional_derives: [PartialEq],
    });
}

use bindings::topickeeper::convert::types::Severity;
pub use bindings::topickeeper::convert::types::{Conversion, HandledKind, Purpose, Request};
pub use draft::Draft;
pub use path::Path;
pub use proposal::Proposal;
pub use serde_json::{self, Value, json};

pub trait Converter {
    /// The kinds to be sent.
    fn kinds() -> Vec<HandledKind>;

    /// Brings the draft to [`Draft::to_version`], at which it may be already. The host sets
    /// `apiVersion`. An error means that the converter could not work, as with a bad option.
    fn convert(draft: &mut Draft) -> Result<(), String>;
}

impl HandledKind {
    /// `versions` go from the oldest to the newest.
    pub fn new(group: &str, kind: &str, versions: &[&str]) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
            versions: versions.iter().map(|&version| version.into()).collect(),
            related: Vec::new(),
            extra: Vec::new(),
        }
    }
}

/// Answers one request, as the exported component does.
pub fn answer<C: Converter>(request: Request) -> Result<Conversion, String> {
    let mut draft = Draft::new(request)?;
    C::convert(&mut draft)?;
    Ok(draft.finish())
}

/// For unit tests: a whole object at `to_version`, or the first refusal.
pub fn try_out<C: Converter>(object: &Value, to_version: &str) -> Result<Value, String> {
    let mut draft = Draft::new(Request {
        object: object.to_string(),
        to_version: to_version.into(),
        purpose: Purpose::Manifest,
        apply_suggestions: false,
        related: None,
        unknown_marker: None,
        options: Vec::new(),
        extra: Vec::new(),
    })?;
    C::convert(&mut draft)?;
    if let Some(refusal) = draft
        .findings
        .iter()
        .find(|finding| finding.severity == Severity::Refuse)
    {
        return Err(refusal.message.clone());
    }
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = api_version
        .strip_suffix(draft.version())
        .unwrap_or_default();
    draft.set("apiVersion", [group, to_version].concat());
    Ok(draft.value)
}

/// Makes a type that implements [`Converter`] the component's export.
#[macro_export]
macro_rules! export_converter {
    ($converter:ty) => {
        struct ExportedConverter;

        // A native build, for tests, exports nothing and would take the rules for dead code.
        const _: fn() -> Vec<$crate::HandledKind> =
            <ExportedConverter as $crate::bindings::exports::topickeeper::convert::converter::Guest>::describe;

        impl $crate::bindings::exports::topickeeper::convert::converter::Guest for ExportedConverter {
            fn describe() -> Vec<$crate::HandledKind> {
                <$converter as $crate::Converter>::kinds()
            }

            fn convert(request: $crate::Request) -> Result<$crate::Conversion, String> {
                $crate::answer::<$converter>(request)
            }
        }

        #[cfg(target_family = "wasm")]
        $crate::bindings::export!(ExportedConverter with_types_in $crate::bindings);
    };
}
