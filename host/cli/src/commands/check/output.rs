//! The forms of `check`'s result.

use std::io::{self, BufWriter, Write};

use topickeeper_check::{AccessVerdict, File, TopicVerdict, Verdict, Verdicts};
use topickeeper_terminal::tell;
use topickeeper_yaml::{Level, one_line, to_yaml};

use super::github;
use crate::output;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A table of topics, and each finding with its text
    #[value(alias = "table", alias = "wide")]
    Text,
    /// One object, with topics, access, diagnostics and assumptions
    Json,
    /// The same object
    Yaml,
    /// Annotations for GitHub Actions
    Github,
}

pub fn print(verdicts: &Verdicts, files: &[File], format: Format) -> io::Result<()> {
    for assumption in &verdicts.assumptions {
        tell!("Assuming that {assumption}.");
    }
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => {
            if !verdicts.assumptions.is_empty() {
                tell!("");
            }
            output::diagnostics(&verdicts.diagnostics);
            let header = ["NAMESPACE", "NAME", "KAFKA NAME", "VERDICT"];
            table(&mut out, header, verdicts.topics.iter().map(topic_row))?;
            let header = ["NAMESPACE", "NAME", "KIND", "VERDICT"];
            table(&mut out, header, verdicts.access.iter().map(access_row))?;
        }
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(verdicts)?)?,
        Format::Yaml => write!(out, "{}", to_yaml(&serde_json::to_value(verdicts)?))?,
        Format::Github => github::print(&mut out, &verdicts.diagnostics, files)?,
    }
    out.flush()?;
    tell!("{}", summary(verdicts));
    Ok(())
}

fn topic_row(topic: &TopicVerdict) -> [&str; 4] {
    let kafka_name = topic.kafka_name.as_deref().unwrap_or_default();
    let verdict = match topic.verdict {
        Verdict::Accepted if !topic.governed => "accepted (no policy)",
        other => other.as_str(),
    };
    [&topic.namespace, &topic.name, kafka_name, verdict]
}

fn access_row(row: &AccessVerdict) -> [&str; 4] {
    [&row.namespace, &row.name, row.kind, row.verdict.as_str()]
}

fn table<'a>(
    out: &mut impl Write,
    header: [&'a str; 4],
    rows: impl ExactSizeIterator<Item = [&'a str; 4]>,
) -> io::Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    let cell = |text: &str| {
        if text.is_empty() {
            "-".into()
        } else {
            one_line(&topickeeper_sandbox::clean(text, 253))
        }
    };
    let rows = [header].into_iter().chain(rows);
    let rows: Vec<_> = rows.map(|row| row.map(cell)).collect();
    let [a, b, c] = [0, 1, 2].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    for [namespace, name, kafka_name, verdict] in &rows {
        writeln!(out, "{namespace:a$}  {name:b$}  {kafka_name:c$}  {verdict}")?;
    }
    writeln!(out)
}

fn summary(verdicts: &Verdicts) -> String {
    let count = |number: usize, one: &str, many: &str| {
        format!("{number} {}", if number == 1 { one } else { many })
    };
    let at = |level| {
        verdicts
            .diagnostics
            .iter()
            .filter(|found| found.level == level)
            .count()
    };
    let accepted = verdicts
        .topics
        .iter()
        .filter(|topic| topic.verdict == Verdict::Accepted);
    let ungoverned = match accepted.clone().filter(|topic| !topic.governed).count() {
        number if number > 0 && verdicts.policies > 0 => format!(" ({number} under none)"),
        _ => String::new(),
    };
    let accepted = accepted.count();
    let granted = verdicts
        .access
        .iter()
        .filter(|row| row.verdict == Verdict::Accepted);
    let access = match verdicts.access.len() {
        0 => String::new(),
        all => format!(", and {} of {all} users and grants", granted.count()),
    };
    format!(
        "{accepted} of {} accepted under {}{ungoverned}{access}: {}, {}. Kafka was not asked, so its topics, defaults and limits are not known.",
        count(verdicts.topics.len(), "topic", "topics"),
        count(verdicts.policies, "policy", "policies"),
        count(at(Level::Error), "error", "errors"),
        count(at(Level::Warning), "warning", "warnings"),
    )
}
