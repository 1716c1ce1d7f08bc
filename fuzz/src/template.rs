//! The input is a Helm template of a made-up kind, whose converter is native for the sake of speed.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::{Value, json};
use topickeeper_convert::{
    Conversion, Converter, Converters, File, FileReport, Goal, HandledKind, Purpose, Request,
    Status, convert_files,
};
use topickeeper_yaml::{Edit, FieldPath, Source};

/// How the markers that stand for actions start.
const MARKER: &str = "tkhole";

static CONVERTERS: LazyLock<Converters> = LazyLock::new(|| {
    Converters::new(vec![Arc::new(Widgets([HandledKind {
        group: "w.io".into(),
        kind: "W".into(),
        versions: vec!["v1".into(), "v2".into()],
        related: Vec::new(),
    }]))])
});

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let template = str::from_utf8(input).ok()?;
    let report = convert(template);
    let said = format!("{:?} {:?}", report.diagnostics, report.objects);
    let converted = report.text.as_deref().unwrap_or_default();
    assert!(
        template.contains(MARKER) || !(said + converted).contains(MARKER),
        "a marker got out: {report:#?}"
    );
    let converted = report.text.as_deref()?;
    assert_eq!(
        convert(converted).text,
        None,
        "a second run changes\n{converted}"
    );

    let mut changes = report.objects.iter().flat_map(|object| &object.changes);
    if changes.all(|change| change == "set apiVersion") && !template.contains(['\\', '|', '>', '*'])
    {
        let unversioned = |text: &str| text.replace("w.io/v2", "w.io/v1");
        assert_eq!(unversioned(converted), unversioned(template));
    }

    // Whatever the values, converting and rendering give the same in either order.
    let warns = report.diagnostics.iter().any(|found| found.code != "alias");
    (report.status == Status::Converted && !warns).then_some(())?;
    for conditions in 0..4 {
        let Some(before) = objects(&render(template, conditions)?) else {
            continue;
        };
        let as_data = |object: Value| {
            let converted = CONVERTERS.convert(&object, &Goal::default(), Purpose::Manifest, None);
            substance(converted.map_or(object, |converted| converted.value))
        };
        let after = render(converted, conditions).and_then(|text| objects(&text));
        assert_eq!(
            after.map(|objects| objects.into_iter().map(substance).collect::<Vec<_>>()),
            Some(before.into_iter().map(as_data).collect()),
            "under the conditions {conditions:02b}, of\n{converted}"
        );
    }
    Some(())
}

fn convert(text: &str) -> FileReport {
    let file = File {
        source: &Source::new("f", text),
        is_patch: false,
        targets: &[],
    };
    convert_files(&[file], &CONVERTERS, &Goal::default()).remove(0)
}

fn objects(text: &str) -> Option<Vec<Value>> {
    let manifest = Source::new("f", text).read();
    let values = manifest.objects.into_iter().map(|object| object.value);
    manifest.diagnostics.is_empty().then(|| values.collect())
}

/// A branch that is not taken leaves a null where there was a mapping.
fn substance(mut value: Value) -> Value {
    for item in value.as_array_mut().into_iter().flatten() {
        *item = substance(item.take());
    }
    if let Value::Object(fields) = &mut value {
        fields
            .values_mut()
            .for_each(|field| *field = substance(field.take()));
        fields.retain(|_, field| !field.is_null());
    }
    if value == json!({}) {
        Value::Null
    } else {
        value
    }
}

/// As Go does, for `if .a`, `if .b`, `else`, `end` and `.word`. Any other template gives `None`.
fn render(template: &str, conditions: u8) -> Option<String> {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| {
        let action =
            r"(?:[ \t\r\n]*\{\{- |\{\{) *(if \.[ab]|else|end|\.[a-z]+) *(?: -\}\}[ \t\r\n]*|\}\})";
        Regex::new(action).unwrap()
    });
    let (mut rendered, mut open) = (String::new(), Vec::new());
    let actions = ACTION
        .captures_iter(template)
        .map(|found| found.extract::<1>().1);
    for (text, [action]) in ACTION.split(template).zip(actions.chain([[""]])) {
        (!text.contains("{{") && !text.ends_with('{')).then_some(())?;
        if open.iter().all(|(is_taken, _)| *is_taken) {
            rendered += text;
            rendered.extend(action.strip_prefix('.').map(|word| format!("x{word}")));
        }
        match action {
            "if .a" => open.push((conditions & 1 != 0, "if")),
            "if .b" => open.push((conditions & 2 != 0, "if")),
            "else" => {
                let (was_taken, _) = open.pop().filter(|(_, opener)| *opener == "if")?;
                open.push((!was_taken, "else"));
            }
            "end" => drop(open.pop()?),
            _ => {}
        }
    }
    open.is_empty().then_some(rendered)
}

/// In v2, `old` is called `new`, `config.id` is `id`, `gone` is gone, and `size` needs `count`.
struct Widgets([HandledKind; 1]);

impl Converter for Widgets {
    fn kinds(&self) -> &[HandledKind] {
        &self.0
    }

    fn convert(&self, request: &Request) -> Result<Conversion, String> {
        let object = request.object;
        if object["apiVersion"] == "w.io/v2" {
            return Ok(Conversion::default());
        }
        let path = |text: &str| FieldPath(text.split('.').map(Into::into).collect());
        let has = |field: &str| path(field).get(object).is_some();
        let mut edits = Vec::new();
        for (source, target) in [("spec.old", "spec.new"), ("spec.config.id", "spec.id")] {
            edits.extend(has(source).then(|| Edit::Move {
                source: path(source),
                target: path(target),
            }));
        }
        edits.extend(has("spec.gone").then(|| Edit::Remove {
            path: path("spec.gone"),
        }));
        edits.extend((has("spec.size") && !has("spec.count")).then(|| Edit::Set {
            path: path("spec.count"),
            value: json!(3),
        }));
        let looked_into = [object, &object["spec"], &object["spec"]["config"]];
        let words = looked_into.into_iter().flat_map(|value| match value {
            Value::Object(fields) => fields.keys().cloned().collect(),
            other => vec![other.to_string()],
        });
        Ok(Conversion {
            edits,
            depends_on: Some(words.filter(|word| word.contains(MARKER)).collect()),
            ..Conversion::default()
        })
    }
}
