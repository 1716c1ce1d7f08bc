//! Conversion, with the real built-in converter in the real sandbox.

mod contract;
mod damage;
mod explanations;
#[path = "../../../../playground/tests/keep_fixture.rs"]
mod keep_fixture;
mod overlays;
mod round_trip;
mod rules;
mod schemas;
mod suggestions;
mod templates;
mod text;

use std::sync::LazyLock;

use serde_json::{Value, json};
use topickeeper_convert::{Converted, Converters, File, FileReport, Goal, Purpose, convert_files};
use topickeeper_sandbox::Sandbox;
use topickeeper_yaml::{Document, Source};

static CONVERTERS: LazyLock<Converters> = LazyLock::new(|| {
    let sandbox = Sandbox::new(None).unwrap();
    // It was built against the first release of the interface, and is never rebuilt.
    let example = include_bytes!("../../../../guest-modules/released/convert-1.0.0.wasm");
    Converters::new(vec![
        sandbox.load_converter(example).unwrap(),
        sandbox.builtin_converter().unwrap(),
    ])
});

fn yaml(text: &str) -> Value {
    Document::parse(text)
        .unwrap_or_else(|error| panic!("{error}: {text}"))
        .value()
}

fn resource(version: &str, kind: &str, spec: &str) -> Value {
    let object = json!({"apiVersion": format!("kafka.strimzi.io/{version}"), "kind": kind, "metadata": {"name": "main"}, "spec": yaml(spec)});
    keep_fixture::keep_fixture("convert", &topickeeper_yaml::to_yaml(&object));
    object
}

fn convert(object: &Value, goal: &Goal) -> Converted {
    let converted = CONVERTERS
        .convert(object, goal, Purpose::Manifest, None)
        .unwrap();
    assert_explained(&converted);
    converted
}

/// The built-in converter gives a reason for all that it does.
#[track_caller]
fn assert_explained(converted: &Converted) {
    let is_built_in = converted.value["apiVersion"]
        .to_string()
        .contains("strimzi");
    for (number, edit) in converted.edits.iter().enumerate() {
        let needs_one = is_built_in && !converted.is_refused();
        assert!(converted.reason(number).is_some() || !needs_one, "{edit}");
    }
}

/// Each finding as `severity rule`.
fn findings(converted: &Converted) -> Vec<String> {
    converted
        .findings
        .iter()
        .map(|finding| format!("{:?} {}", finding.severity, finding.rule).to_lowercase())
        .collect()
}

fn convert_texts(texts: &[&str], goal: &Goal) -> Vec<FileReport> {
    keep_fixture::keep_fixture("convert", &texts.join("\n---\n"));
    let sources: Vec<_> = texts.iter().map(|&text| Source::new("f", text)).collect();
    let files: Vec<_> = sources
        .iter()
        .map(|source| File {
            source,
            is_patch: false,
            targets: &[],
        })
        .collect();
    convert_files(&files, &CONVERTERS, goal)
}

fn convert_text(text: &str) -> FileReport {
    convert_texts(&[text], &Goal::default()).remove(0)
}

/// Each diagnostic as `line level code`.
fn places(report: &FileReport) -> Vec<String> {
    let place = |found: &topickeeper_yaml::Diagnostic| {
        format!(
            "{} {:?} {}",
            found.position.map_or(0, |at| at.line),
            found.level,
            found.code
        )
    };
    report
        .diagnostics
        .iter()
        .map(place)
        .map(|line| line.to_lowercase())
        .collect()
}

/// Checks a conversion that is written as a diff: each line starts with `-`, `+` or a blank.
/// It must hold with either line end, and a second run must change nothing.
#[track_caller]
fn check_diff(diff: &str) -> FileReport {
    let side = |other: char, newline: &str| -> String {
        let lines = diff.lines().skip(1).filter(|line| !line.starts_with(other));
        lines
            .map(|line| [line.get(1..).unwrap_or_default(), newline].concat())
            .collect()
    };
    let [_, report] = ["\r\n", "\n"].map(|newline| {
        let report = convert_text(&side('+', newline));
        let text = report
            .text
            .as_deref()
            .unwrap_or_else(|| panic!("{:#?}", report.diagnostics));
        assert!(text == side('-', newline), "it gave:\n{text}");
        assert_eq!(convert_text(text).text, None);
        report
    });
    report
}
