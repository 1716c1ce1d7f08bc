//! Reading files as people save them.

use serde_json::{Value, json};
use topickeeper_yaml::limits::{MAX_DEPTH, MAX_FILE_BYTES};
use topickeeper_yaml::{Diagnostic, Source};

const TOPIC: &str = "# Café\nkind: KafkaTopic\nspec:\n  config:\n    retention.ms: 5 # short\n  note: |\n    a\n    b\n  list:\n  - x: 1\n";

fn values(source: &Source) -> Vec<Value> {
    let manifest = source.read();
    assert_eq!(manifest.diagnostics, []);
    manifest
        .objects
        .into_iter()
        .map(|object| object.value)
        .collect()
}

fn problems(text: &str) -> Vec<String> {
    Source::new("f", text)
        .read()
        .diagnostics
        .iter()
        .map(Diagnostic::concise)
        .collect()
}

#[test]
fn every_way_of_saving_reads_the_same_and_is_written_back_as_utf8() {
    let clean = values(&Source::new("f", TOPIC));
    for text in [
        TOPIC.into(),
        TOPIC.replace('\n', "\r\n"),
        TOPIC.replace('\n', "\r"),
    ] {
        let marked = format!("\u{feff}{text}");
        let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for (bytes, written) in [
            (little, &marked),
            (big, &marked),
            (marked.clone().into_bytes(), &marked),
            (text.clone().into_bytes(), &text),
        ] {
            let source = Source::decode("f", &bytes).unwrap();
            assert_eq!(values(&source), clean);
            assert_eq!(source.encoding().encode(source.text()), written.as_bytes());
            let span = source.read().objects[0].span("spec.config.retention.ms");
            assert_eq!(source.position(span.start).line, 5);
        }
    }
}

#[test]
fn any_other_encoding_is_refused_and_never_read_as_an_empty_file() {
    for bytes in [
        &b"a\0:\0 \x001\0"[..],
        b"\0a\0:\0 \x001",
        b"\xff\xfe\0\0a\0\0\0",
        b"\xff\xfea\0:",
        b"a: 1\n\0\nb: 2\n",
    ] {
        let is_refused = match Source::decode("f", bytes) {
            Ok(source) => source.read().diagnostics.iter().any(Diagnostic::is_error),
            Err(problem) => problem.message.ends_with("as UTF-8"),
        };
        assert!(is_refused, "{bytes:?}");
    }
}

#[test]
fn scalars_mean_what_they_mean_to_kubernetes() {
    for (text, value) in [
        ("yes", json!(true)),
        ("Off", json!(false)),
        ("'yes'", json!("yes")),
        ("!!str 5", json!("5")),
        ("010", json!(8)),
        ("09", json!(9)),
        ("-0x1F", json!(-31)),
        ("1_000", json!(1000)),
        ("1e3", json!(1000)),
        ("0.5", json!(0.5)),
        ("9223372036854775807", json!(i64::MAX)),
        ("1:30", json!("1:30")),
        ("4.1.0", json!("4.1.0")),
        ("-inf", json!("-inf")),
        ("2024-01-02", json!("2024-01-02")),
        ("", json!(null)),
    ] {
        assert_eq!(
            values(&Source::new("f", format!("a: {text}\n"))),
            [json!({"a": value})],
            "{text}"
        );
    }
}

#[test]
fn objects_are_found_in_every_kind_of_container() {
    for text in [
        "a: 1\n---\n---\n# nothing\n--- # two\na: 2\n...\n",
        "%YAML 1.1\n---\na: 1\n...\n%YAML 1.1\n---\na: 2\n",
        "a: 1\n\u{feff}---\na: 2\n",
        "kind: List\nitems:\n- a: 1\n- {kind: KafkaTopicList, items: [{a: 2}]}\n",
        "kind: Template\nobjects: [{a: 1}, {a: 2}]\n",
        "{\n\t\"a\":\t1\n}\n{\"a\":2}",
        "[{\"a\": 1}, {\"a\": 2}]",
        "- &one {a: 1}\n- {<<: *one, a: 2}\n",
        "- &one {a: 1}\n- {<<: [{a: 2}, *one]}\n",
    ] {
        assert_eq!(
            values(&Source::new("f", text)),
            [json!({"a": 1}), json!({"a": 2})],
            "{text}"
        );
    }
}

#[test]
fn a_merge_key_overrides_the_keys_above_it_as_in_kubectl_and_is_an_error() {
    let text = "a: own\n<<: {a: merged}\n";
    assert_eq!(
        Source::new("f", text).read().objects[0].value,
        json!({"a": "merged"})
    );
    assert!(problems(text)[0].starts_with("f:2:1: error[repeated-key]"));
}

#[test]
fn json_escapes_are_read() {
    let source = Source::new("f", r#"{"a": "\ud83d\ude00 \/"}"#);
    assert_eq!(values(&source), [json!({"a": "😀 /"})]);
}

#[test]
fn a_field_is_found_or_else_its_nearest_parent() {
    let topic = Source::new("f", TOPIC).read().objects.remove(0);
    for (field, written) in [
        ("spec.config.retention.ms", "retention.ms: 5"),
        ("spec.config.retention", "config:\n    retention.ms: 5"),
        ("spec.list[0].x", "x: 1"),
        ("spec.note", "note: |\n    a\n    b"),
    ] {
        assert_eq!(&TOPIC[topic.span(field)], written);
    }
}

#[test]
fn a_column_counts_characters_however_long_its_line_is() {
    let text = format!("é\n{}", "aé€😀".repeat(1024));
    let source = Source::new("f", &text);
    for (column, (at, _)) in text[3..].char_indices().enumerate() {
        let position = source.position(3 + at);
        assert_eq!((position.line, position.column), (2, column + 1));
    }
    assert_eq!(source.position(text.len()).column, 4097);
}

#[test]
fn every_broken_document_is_reported_and_the_rest_are_read() {
    let text = "a: [1\n---\nb: 1\nb: 2\n---\nc: *gone\n---\nd: &d [*d]\n---\ne: .inf\n";
    assert_eq!(
        Source::new("f", text).read().objects[0].value,
        json!({"b": 2})
    );
    let found = problems(text);
    assert_eq!(found.len(), 5, "{found:#?}");
    assert!(
        found[1].starts_with("f:4:1: error[repeated-key]"),
        "{found:#?}"
    );
    assert!(found[2].starts_with("f:6:4: error[syntax]"), "{found:#?}");
    let error = Source::decode("f", b"a: 1\nb: caf\xe9\n").unwrap_err();
    assert!(error.message.contains("line 2 is not UTF-8"), "{error:?}");
}

#[test]
fn damage_from_a_web_page_is_named_where_it_is() {
    for (text, place, cause) in [
        ("a:\u{a0}1\nb: 2\n", "f:1:3", "no-break space"),
        ("a: 1\n---\n```yaml\na: 1\n```\n", "f:3:1", "Markdown fence"),
        ("a: x:\u{a0}y\nb: ]\n", "f:2:4", "not valid YAML"),
    ] {
        let found = &problems(text)[0];
        assert!(found.starts_with(place) && found.contains(cause), "{found}");
    }
}

#[test]
fn each_limit_holds_on_both_sides() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(problems(&nested(MAX_DEPTH)), [""; 0]);
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert!(problems(&nested(depth))[0].contains("limit of 100 levels"));
    }
    let through_alias = format!("- &a {}\n- [[*a]]", nested(MAX_DEPTH - 2));
    assert!(problems(&through_alias)[0].contains("limit of 100 levels"));

    let laughs = |levels| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
        format!(
            "a0: &a0 ha\n{}",
            (1..=levels).map(level).collect::<String>()
        )
    };
    assert_eq!(problems(&laughs(4)), [""; 0]);
    assert!(problems(&laughs(12))[0].contains("limit of 16 MiB"));
    let spread = vec![laughs(4); 100].join("---\n");
    assert!(problems(&spread)[0].contains("limit of 16 MiB"));

    let error = Source::decode("f", &vec![b' '; MAX_FILE_BYTES + 1]).unwrap_err();
    assert!(error.message.contains("limit of 64 MiB"));
}

#[test]
fn a_diagnostic_shows_the_line_and_no_control_characters() {
    let source = Source::new("topic.yaml", TOPIC);
    let span = source.read().objects[0].span("spec.config.retention.ms");
    let diagnostic = Diagnostic::error("too-short", "5 is \u{1b}[2Jtoo short")
        .at(&source, span)
        .with_help("use 1000");
    assert_eq!(
        diagnostic.render(false),
        "error[too-short]: 5 is \u{fffd}[2Jtoo short
 --> topic.yaml:5:5
  |
5 |     retention.ms: 5 # short
  |     ^^^^^^^^^^^^^^^
  |
  = help: use 1000"
    );
}

#[test]
fn a_name_starts_no_line_of_a_diagnostic() {
    let name = "a\n::error::b";
    let source = Source::new(name, TOPIC);
    let diagnostic = Diagnostic::error("c", name)
        .at(&source, 0..1)
        .with_help(name);
    let shown = diagnostic.render(false);
    assert!(
        shown
            .lines()
            .all(|line| !line.trim_start().starts_with("::")),
        "{shown}"
    );
}
