//! What the host does with a converter that breaks the contract.

use std::sync::Arc;

use serde_json::json;
use topickeeper_convert::{
    Conversion, Converter, Converters, Goal, HandledKind, Purpose, Request, serve,
};
use topickeeper_sandbox::{Sandbox, builtin_policy_bytes};
use topickeeper_yaml::{Edit, FieldPath};

struct Scripted(Vec<HandledKind>, Vec<Edit>);

impl Converter for Scripted {
    fn kinds(&self) -> &[HandledKind] {
        &self.0
    }

    fn convert(&self, _: &Request) -> Result<Conversion, String> {
        Ok(Conversion {
            edits: self.1.clone(),
            ..Conversion::default()
        })
    }
}

#[test]
fn bad_edits_are_refused_and_never_fail_a_webhook() {
    let path = |text: &str| FieldPath(text.split('.').map(Into::into).collect());
    let doubling = (0..60).map(|turn| {
        let [source, target] = if turn % 2 == 0 {
            ["a", "b"]
        } else {
            ["b", "a"]
        };
        Edit::Copy {
            source: path(source),
            target: path(&format!("{target}.{turn}")),
        }
    });
    for (edits, expected) in [
        (
            vec![Edit::Set {
                path: path("metadata.name"),
                value: json!("other"),
            }],
            "tried to change metadata.name",
        ),
        (
            vec![Edit::Remove {
                path: path("missing"),
            }],
            "cannot remove missing",
        ),
        (doubling.collect(), "limit of 16 MiB"),
        (
            vec![
                Edit::Set {
                    path: path("a"),
                    value: json!(1)
                };
                20_001
            ],
            "limit of 20000 edits",
        ),
    ] {
        let kind = HandledKind {
            group: "g".into(),
            kind: "K".into(),
            versions: vec!["v1".into(), "v2".into()],
            related: Vec::new(),
        };
        let converters = Converters::new(vec![Arc::new(Scripted(vec![kind], edits))]);
        let mut object = json!({"apiVersion": "g/v1", "kind": "K", "metadata": {"name": "n"}, "a": {"k": "x".repeat(1000)}, "b": {}});
        let error = converters
            .convert(&object, &Goal::default(), Purpose::Manifest, None)
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");

        let served = serve(&converters, &object, "g/v2").unwrap();
        object["apiVersion"] = json!("g/v2");
        assert_eq!((served.object, served.trouble), (object, Some(error)));
    }
}

#[test]
fn a_policy_is_not_taken_for_a_converter() {
    let loaded = Sandbox::new(None)
        .unwrap()
        .load_converter(builtin_policy_bytes("durability").unwrap());
    assert!(
        loaded
            .err()
            .unwrap()
            .to_string()
            .contains("topickeeper:convert")
    );
}
