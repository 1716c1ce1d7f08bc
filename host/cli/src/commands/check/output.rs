//! The forms of `check`'s result.

use std::io::{self, BufWriter, Write};

use topickeeper_check::{File, TopicVerdict, Verdict, Verdicts};
use topickeeper_terminal::tell;
use topickeeper_yaml::{Level, one_line, to_yaml};

use super::github;
use crate::output;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A table of topics, and each finding with its text
    #[value(alias = "table", alias = "wide")]
    Text,
    /// One object, with topics, diagnostics and assumptions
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
            table(&mut out, &verdicts.topics)?;
        }
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(verdicts)?)?,
        Format::Yaml => write!(out, "{}", to_yaml(&serde_json::to_value(verdicts)?))?,
        Format::Github => github::print(&mut out, &verdicts.diagnostics, files)?,
    }
    out.flush()?;
    tell!("{}", summary(verdicts));
    Ok(())
}

fn table(out: &mut impl Write, topics: &[TopicVerdict]) -> io::Result<()> {
    if topics.is_empty() {
        return Ok(());
    }
    let cell = |text: &str| {
        if text.is_empty() {
            "-".into()
        } else {
            one_line(&topickeeper_sandbox::clean(text, 253))
        }
    };
    let row = |topic: &TopicVerdict| {
        let kafka_name = topic.kafka_name.as_deref().unwrap_or_default();
        let verdict = match topic.verdict {
            Verdict::Accepted if !topic.governed => "accepted (no policy)",
            other => other.as_str(),
        };
        [&topic.namespace, &topic.name, kafka_name, verdict].map(cell)
    };
    let header = ["NAMESPACE", "NAME", "KAFKA NAME", "VERDICT"].map(String::from);
    let rows: Vec<_> = [header].into_iter().chain(topics.iter().map(row)).collect();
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
    format!(
        "{accepted} of {} accepted under {}{ungoverned}: {}, {}. Kafka was not asked, so its topics, defaults and limits are not known.",
        count(verdicts.topics.len(), "topic", "topics"),
        count(verdicts.policies, "policy", "policies"),
        count(at(Level::Error), "error", "errors"),
        count(at(Level::Warning), "warning", "warnings"),
    )
}
