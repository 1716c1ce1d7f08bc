//! Generates `docs/reference/settings.md` from the flags of `run`, and fails when the page is stale.

use topickeeper_settings::{Group, Kind, RunSettings, Setting};

const INTRODUCTION: &str = "\
# Settings

<!-- Generated from the code: UPDATE_GENERATED=1 ./dev test settings_page -->

These are the settings of `topickeeper run`. A flag wins over its `TOPICKEEPER_` variable, and that
over Strimzi's. A bad value ends the start with exit code 2.

- An empty variable counts as unset, except for `TOPICKEEPER_WATCH`.
- A switch takes `true` or `false` in any letter case, and nothing else. As a flag it is `--name` or
  `--name=false`.
- A time is a number of milliseconds, or has a unit: `500ms`, `30s`, `2m`.
- Give passwords as variables, since other users of a machine can read its command lines.
- Variables that are not listed are ignored. Among them are Strimzi's JVM variables,
  `STRIMZI_MAX_QUEUE_SIZE` and `STRIMZI_FEATURE_GATES`.
";

fn row(setting: &Setting) -> String {
    let (help, default) = match (setting.help().split_once(" [default: "), setting.default) {
        (Some((help, default)), _) => (help, default.trim_end_matches(']').to_owned()),
        (None, "") => (setting.help(), String::new()),
        (None, default) => (setting.help(), format!("`{default}`")),
    };
    let choices = match setting.kind == Kind::Switch || setting.choices.is_empty() {
        true => String::new(),
        false => format!(". One of `{}`", setting.choices.join("`, `")),
    };
    let help = help
        .replace('|', "\\|")
        .replace(" * ", " `*` ")
        .replace("'*'", "`'*'`");
    let (flag, variables) = (setting.flag(), setting.variables().join("`<br>`"));
    format!("| `--{flag}` | `{variables}` | {default} | {help}{choices} |\n")
}

fn page() -> String {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for setting in RunSettings::settings() {
        let heading = Some(setting.heading)
            .filter(|heading| !heading.is_empty())
            .unwrap_or("General");
        match sections.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) => *rows += &row(setting),
            None => sections.push((heading, row(setting))),
        }
    }
    sections.into_iter().fold(INTRODUCTION.to_owned(), |page, (heading, rows)| {
        format!("{page}\n## {heading}\n\n| Flag | Variables | Default | Meaning |\n|---|---|---|---|\n{rows}")
    })
}

#[test]
fn the_settings_page_matches_the_code() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/reference/settings.md"
    );
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        committed == page(),
        "docs/reference/settings.md is stale: run this test with UPDATE_GENERATED=1"
    );
}
