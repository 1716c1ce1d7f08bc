//! Edits in text: what changes, and above all what does not.

use serde_json::{Value, json};
use topickeeper_yaml::{Document, Edit, EditError, Edited, FieldPath, Step, to_yaml};

fn edit_text(text: &str, edits: &[Edit]) -> Result<Edited, EditError> {
    topickeeper_yaml::edit_text(text, &Document::parse(text).unwrap(), edits)
}

fn path(text: &str) -> FieldPath {
    FieldPath(
        text.split('/')
            .map(|part| part.parse().map_or_else(|_| part.into(), Step::Index))
            .collect(),
    )
}

fn set(at: &str, value: Value) -> Edit {
    Edit::Set {
        path: path(at),
        value,
    }
}

fn remove(at: &str) -> Edit {
    Edit::Remove { path: path(at) }
}

fn moved(source: &str, target: &str) -> Edit {
    Edit::Move {
        source: path(source),
        target: path(target),
    }
}

/// Checks the text with LF and CRLF, and with and without a break at its end.
#[track_caller]
fn check(before: &str, edits: &[Edit], after: &str) {
    let edited = |text: &str| edit_text(text, edits).unwrap().text;
    assert_eq!(edited(before), after);
    assert_eq!(
        edited(&before.replace('\n', "\r\n")),
        after.replace('\n', "\r\n")
    );
    assert_eq!(edited(before.trim_end()).trim_end(), after.trim_end());
}

#[test]
fn a_changed_scalar_keeps_its_quotes_and_its_comment() {
    let edits = ["a", "b", "c"].map(|key| set(key, json!("new")));
    check(
        "a:   'x'  # one\nb: \"x\"\n\nc: x # three\n",
        &edits,
        "a:   'new'  # one\nb: \"new\"\n\nc: new # three\n",
    );
    check("a: x\n", &[set("a", json!("yes"))], "a: \"yes\"\n");
    check(
        "a:\nb: 1 # c\n",
        &[set("a", json!(2)), set("b", json!(3))],
        "a: 2\nb: 3 # c\n",
    );
}

#[test]
fn new_values_follow_the_indentation_of_the_file() {
    let edits = [
        set("a/n", json!({"l": [{"x": 1, "z": "two\nlines\n"}]})),
        set("a/s", json!(1)),
    ];
    check(
        "a:\n    k: 0\n    l:\n    - 1\n# end\nb: 1\n",
        &edits,
        "a:\n    k: 0\n    s: 1\n    l:\n    - 1\n    \"n\":\n        l:\n        - x: 1\n          z: |\n              two\n              lines\n# end\nb: 1\n",
    );
    check(
        "a: {} # none\nb: []\n",
        &[set("a/k", json!(1)), set("b/0", json!({"k": 1}))],
        "a: # none\n  k: 1\nb:\n  - k: 1\n",
    );
}

#[test]
fn a_removal_takes_its_block_and_leaves_its_parent_a_mapping() {
    check(
        "# top\na:\n  b: 1\n  # inner\n\n# next\nc: 1\n",
        &[remove("a")],
        "# top\n\n# next\nc: 1\n",
    );
    check(
        "a: # why\n  b:\n    - 1\nc: 1\n",
        &[remove("a/b")],
        "a: {} # why\nc: 1\n",
    );
    check(
        "l:\n- a: 1\n  # on b\n  b: 2\n- a: 1\n",
        &[remove("l/0/a"), remove("l/1/a")],
        "l:\n  # on b\n- b: 2\n- {}\n",
    );
    check(
        "a: |\n  x\n\nb:\nc: >-\n  y\nd: 1\n",
        &[remove("a"), remove("b"), remove("c")],
        "\nd: 1\n",
    );
}

#[test]
fn an_empty_block_scalar_ends_on_its_own_line() {
    check(
        "a: |-\nb: !!str >\nc: 1\n",
        &[remove("a"), set("b", json!(1))],
        "b: 1\nc: 1\n",
    );
}

#[test]
fn a_missing_last_break_belongs_to_its_line() {
    assert_eq!(
        edit_text("a: 1", &[set("a", json!(2))]).unwrap().text,
        "a: 2"
    );
    assert_eq!(
        edit_text("a: |\n  x\nb: 1", &[remove("b")]).unwrap().text,
        "a: |\n  x\n"
    );
}

#[test]
fn comments_travel_with_what_moves() {
    check(
        "config:\n  # why\n  g: 'x' # how\n  k: 1\n",
        &[set("z", json!(0)), moved("config/g", "id")],
        "config:\n  k: 1\n# why\nid: 'x' # how\nz: 0\n",
    );
    check(
        "to: b # main\nl:\n  # first\n  - n: a # name\n    # deep\n    t: |\n      x\n  - n: b\n",
        &[moved("l/0", "to")],
        "# first\nto: # main\n  n: a # name\n  # deep\n  t: |\n    x\nl:\n  - n: b\n",
    );
    check(
        "- op: \"Read\" # r\n",
        &[moved("0/op", "0/ops"), set("0/ops", json!(["Read"]))],
        "- ops: # r\n    - \"Read\"\n",
    );
}

#[test]
fn brackets_stay_brackets() {
    let edits = [
        remove("s/a"),
        set("s/d", json!(["x, y"])),
        moved("s/c", "s/e"),
    ];
    check(
        "s: {a: 1, b: 2, c: 3} # flow\n",
        &edits,
        "s: {b: 2, e: 3, d: [\"x, y\"]} # flow\n",
    );
    check(
        "{\n\t\"a\": {\n\t\t\"b\": 1,\n\t\t\"c\": {\n\t\t\t\"d\": 1.50\n\t\t}\n\t},\n\t\"z\": {}\n}\n",
        &[moved("a/c", "z/c"), set("l", json!(["x"]))],
        "{\n\t\"a\": {\n\t\t\"b\": 1\n\t},\n\t\"z\": {\n\t\t\"c\": {\n\t\t\t\"d\": 1.50\n\t\t}\n\t},\n\t\"l\": [\n\t\t\"x\"\n\t]\n}\n",
    );
}

#[test]
fn an_alias_stays_when_all_who_share_it_change_alike() {
    let text = "- &base\n  old: 1\n  k: 1\n- *base\n- <<: *base\n  k: 2\n";
    let all = [0, 1, 2].map(|item| moved(&format!("{item}/old"), &format!("{item}/new")));
    check(
        text,
        &all,
        "- &base\n  new: 1\n  k: 1\n- *base\n- <<: *base\n  k: 2\n",
    );
    check(
        text,
        &all[..1],
        "- &base\n  new: 1\n  k: 1\n- old: 1\n  k: 1\n- old: 1\n  k: 2\n",
    );
    check(
        text,
        &all[2..],
        "- &base\n  old: 1\n  k: 1\n- *base\n- new: 1\n  k: 2\n",
    );
    check(
        "a: &r\n  k: 1\nb: *r # same\n",
        &[remove("a")],
        "b: # same\n  k: 1\n",
    );
}

#[test]
fn text_that_would_read_back_differently_is_never_returned() {
    assert_eq!(
        edit_text("a: 1\na: 2\nb: 1\n", &[remove("a")]).unwrap_err(),
        EditError::Unfaithful
    );
    for edit in [remove("x"), set("a/b/c", json!(1)), moved("a", "a/b")] {
        assert!(matches!(
            edit_text("a: {}\n", &[edit]),
            Err(EditError::NoSuchPlace(_))
        ));
    }
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    const TEXTS: &[&str] = &[
        "a", "no", "010", "x: y", "é #", "", " ", "- a", "l1\nl2\n", "l1\n l2", "'\"", "\u{85}\t",
        "<<", "1:30", "a\n\n",
    ];
    let children = 0..random.usize(0..4);
    match random.u8(0..if depth == 0 { 3 } else { 7 }) {
        0 => json!([null, true, 1, -2.5])[random.usize(0..4)].clone(),
        1 | 2 => TEXTS[random.usize(..TEXTS.len())].into(),
        3 => children.map(|_| random_value(random, depth - 1)).collect(),
        _ => Value::Object(
            children
                .map(|_| {
                    (
                        TEXTS[random.usize(..8)].into(),
                        random_value(random, depth - 1),
                    )
                })
                .collect(),
        ),
    }
}

/// A field that exists or, when `new`, one that could.
fn random_path(random: &mut fastrand::Rng, root: &Value, new: bool) -> FieldPath {
    let mut at = path("spec");
    loop {
        let (present, next): (Vec<Step>, _) = match at.get(root) {
            Some(Value::Object(fields)) => (
                fields.keys().map(|key| key.as_str().into()).collect(),
                "new".into(),
            ),
            Some(Value::Array(items)) => (
                (0..items.len()).map(Step::Index).collect(),
                Step::Index(items.len()),
            ),
            _ => return at,
        };
        match random.choice(present).filter(|_| random.u8(0..4) > 0) {
            Some(step) => at = at.child(step),
            None if new => return at.child(next),
            None => return at,
        }
    }
}

#[test]
fn any_edits_can_be_made_in_any_layout() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let root = json!({"keep": 1, "spec": {"a": random_value(&mut random, 3), "b": random_value(&mut random, 3)}});
        let mut expected = root.clone();
        let mut edits = Vec::new();
        for _ in 0..5 {
            let (source, target) = (
                random_path(&mut random, &expected, false),
                random_path(&mut random, &expected, true),
            );
            let edit = match random.u8(0..4) {
                0 => Edit::Set {
                    path: target,
                    value: random_value(&mut random, 2),
                },
                1 => Edit::Remove { path: source },
                2 => Edit::Move { source, target },
                _ => Edit::Copy { source, target },
            };
            if edit.apply(&mut expected).is_ok() {
                edits.push(edit);
            }
        }
        for text in [to_yaml(&root), format!("{root:#}"), root.to_string()] {
            assert_eq!(Document::parse(&text).unwrap().value(), root, "{text}");
            let edited = edit_text(&text, &edits)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}\n{edits:?}"))
                .text;
            assert_eq!(Document::parse(&edited).unwrap().value(), expected);
            assert!(
                text.starts_with("keep") || serde_json::from_str::<Value>(&edited).is_ok(),
                "{edited}"
            );
        }
    }
}
