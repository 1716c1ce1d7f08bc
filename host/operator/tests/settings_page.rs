//! Generates `docs/settings.md` from the flags of `run`, and fails when the page is stale.

use clap::{Arg, Args, Command};
use topickeeper_operator::settings::RunSettings;

const INTRODUCTION: &str = "\
# Settings

<!-- Generated from the code: UPDATE_GENERATED=1 cargo test -p topickeeper-operator --test settings_page -->

These are the settings of `topickeeper run`. A flag wins over its `TOPICKEEPER_` variable, and that
over Strimzi's. A bad value ends the start with exit code 2.

- An empty variable counts as unset, except for `TOPICKEEPER_WATCH`.
- A switch takes `true` or `false` in any letter case, and nothing else. As a flag it is `--name` or
  `--name=false`.
- A time is a number of milliseconds, or has a unit: `500ms`, `30s`, `2m`.
- Give passwords as variables, since other users of a machine can read its command lines.
- Variables that are not listed are ignored, Strimzi's JVM variables among them.
";

fn row(arg: &Arg) -> String {
    let flag = arg.get_long().expect("every setting is a flag");
    let help = arg
        .get_long_help()
        .or(arg.get_help())
        .expect("every flag has help")
        .to_string();
    let own = arg
        .get_env()
        .map(|name| name.to_string_lossy().into_owned());
    let (help, variables) = match help.rsplit_once(" [env: ") {
        Some((help, variables)) => (help, variables.trim_end_matches(']')),
        None => (
            &*help,
            own.as_deref()
                .unwrap_or_else(|| panic!("--{flag} has no variable")),
        ),
    };
    let defaults = arg
        .get_default_values()
        .iter()
        .map(|value| format!("`{}`", value.display()));
    let (help, default) = match help.split_once(" [default: ") {
        Some((help, default)) => (help, default.trim_end_matches(']').to_owned()),
        None => (help, defaults.collect()),
    };
    let choices = arg
        .get_possible_values()
        .into_iter()
        .map(|choice| format!("`{}`", choice.get_name()));
    let choices = match Vec::from_iter(choices).join(", ") {
        none if none.is_empty() => none,
        choices => format!(". One of {choices}"),
    };
    let help = help
        .replace('\n', " ")
        .replace('|', "\\|")
        .replace(" * ", " `*` ")
        .replace("'*'", "`'*'`");
    format!(
        "| `--{flag}` | `{}` | {default} | {help}{choices} |\n",
        variables.replace(", ", "`<br>`")
    )
}

fn page() -> String {
    let command = RunSettings::augment_args(Command::new("run"));
    let mut sections: Vec<(&str, String)> = Vec::new();
    for arg in command.get_arguments() {
        let heading = arg.get_help_heading().unwrap_or("General");
        match sections.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) => *rows += &row(arg),
            None => sections.push((heading, row(arg))),
        }
    }
    sections.into_iter().fold(INTRODUCTION.to_owned(), |page, (heading, rows)| {
        format!("{page}\n## {heading}\n\n| Flag | Variables | Default | Meaning |\n|---|---|---|---|\n{rows}")
    })
}

#[test]
fn the_settings_page_matches_the_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        committed == page(),
        "docs/settings.md is stale: run this test with UPDATE_GENERATED=1"
    );
}
