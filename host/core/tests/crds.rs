//! The committed CRDs, and the manual's pages of their fields, are what the types generate.
//! `UPDATE_GENERATED=1` rewrites them.

use std::path::Path;

use serde_json::Value;
use topickeeper_core::crd;
use topickeeper_core::object::Kind;

fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(file);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == expected,
        "{file} is stale; run this test with UPDATE_GENERATED=1"
    );
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[test]
fn the_committed_crds_match_the_types() {
    for definition in Kind::ALL.map(crd::of) {
        let plural = text(&definition["spec"]["names"]["plural"]);
        let yaml = serde_saphyr::to_string(&definition).unwrap();
        let expected = format!("# Generated from the types in host/core. Do not edit.\n{yaml}");
        assert_current(&format!("crds/{plural}.yaml"), &expected);
    }
}

fn type_of(schema: &Value) -> String {
    match (text(&schema["type"]), schema["enum"].as_array()) {
        (_, Some(choices)) => {
            let choices = choices.iter().filter_map(Value::as_str);
            let choices: Vec<_> = choices.map(|choice| format!("`{choice}`")).collect();
            choices.join(", ")
        }
        ("array", _) => format!("list of {}", type_of(&schema["items"])),
        ("object", _) if !schema["properties"].is_object() => "map".into(),
        ("", _) if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        ("", _) => "any".into(),
        (name, _) => name.into(),
    }
}

fn rows(schema: &Value, path: &str) -> String {
    if schema["items"].is_object() {
        return rows(&schema["items"], &format!("{path}[]"));
    }
    let required = schema["required"].as_array();
    let row = |(name, field): (&String, &Value)| {
        let is_required = required.is_some_and(|all| all.iter().any(|one| one == name));
        let need = if is_required { ", required" } else { "" };
        let path = format!("{path}.{name}");
        let meaning = text(&field["description"]).replace('\n', " ");
        let meaning = ['|', '*', '<']
            .iter()
            .fold(meaning, |text, c| text.replace(*c, &format!("\\{c}")));
        // Conditions are Kubernetes' own, and have a page.
        let below = if name == "conditions" {
            String::new()
        } else {
            rows(field, &path)
        };
        format!(
            "| `{}` | {}{need} | {meaning} |\n{below}",
            &path[1..],
            type_of(field)
        )
    };
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.map(row).collect()
}

#[test]
fn the_pages_of_fields_match_the_crds() {
    for definition in Kind::ALL.map(crd::of) {
        let (names, version) = (
            &definition["spec"]["names"],
            &definition["spec"]["versions"][0],
        );
        let schema = &version["schema"]["openAPIV3Schema"];
        let mut page = format!(
            "# {}\n\n<!-- Generated from the code: UPDATE_GENERATED=1 ./dev test match_the_crds -->\n\n\
             {} Its `apiVersion` is `{}/{}`. [Conditions](conditions.md) explains what a status says.\n",
            text(&names["kind"]),
            text(&schema["description"]),
            text(&definition["spec"]["group"]),
            text(&version["name"]),
        );
        for part in ["spec", "status"] {
            let rows = rows(&schema["properties"][part], "");
            if !rows.is_empty() {
                page +=
                    &format!("\n## {part}\n\n| Field | Type | Meaning |\n|---|---|---|\n{rows}");
            }
        }
        assert_current(
            &format!("docs/reference/{}.md", text(&names["singular"])),
            &page,
        );
    }
}
