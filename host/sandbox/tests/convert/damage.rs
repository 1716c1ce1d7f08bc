//! Files that have been damaged at random: each is converted rightly or refused, with no panic.

use topickeeper_convert::{Goal, Purpose, Status};
use topickeeper_yaml::Source;

use crate::{CONVERTERS, convert_text};

const FILE: &str = r#"apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker2
spec:
  connectCluster: é # target
  clusters:
  # first
  - &one
    alias: é
    config: {group.id: "g", k: [1]}
    tls: |
      text
  - <<: *one
    alias: two
  mirrors:
    - sourceCluster: two
      sourceConnector:
        pause: true
      heartbeatConnector:
"#;

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "\n", "\r", " ", "\t", "- ", ": ", "? ", "#", "é", "\"", "{", "}", "]", ",", "&a ", "*one", "!!str ", "|+", "---\n", "\u{feff}",
    "{{ .x }}", "\n{{ if .x }}\n", "\n{{ end }}\n", "\n  {{- toYaml . | nindent 4 }}\n", " {{ x | nindent 2 }}\n",
];

#[test]
fn damaged_files_are_converted_rightly_or_not_at_all() {
    let mut converted = 0;
    for seed in 0..500 {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), FILE.to_owned());
        for _ in 0..random.u8(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let start = if random.bool() {
                start + text[start..].find(['\n', ' ']).unwrap_or(0)
            } else {
                start
            };
            let end = text.floor_char_boundary(start + random.choice([0, 0, 0, 1, 9]).unwrap());
            text.replace_range(start..end, random.choice(SCRAPS).unwrap());
        }
        let report = convert_text(&text);
        report
            .diagnostics
            .iter()
            .for_each(|diagnostic| drop(diagnostic.render(false)));
        let (Status::Converted, Some(new)) = (report.status, report.text) else {
            continue;
        };
        assert_eq!(convert_text(&new).text, None, "seed {seed}");
        assert!(!new.contains("tkhole"), "seed {seed}");
        if !text.contains("{{") {
            let values = |text: &str| {
                Source::new("f", text)
                    .read()
                    .objects
                    .into_iter()
                    .map(|object| object.value)
            };
            let as_data = |value| {
                CONVERTERS
                    .convert(&value, &Goal::default(), Purpose::Manifest, None)
                    .map_or(value, |new| new.value)
            };
            assert!(values(&text).map(as_data).eq(values(&new)), "seed {seed}");
            converted += 1;
        }
    }
    assert!(converted > 20);
}
