//! The forms of `check`'s result.

use std::io::{self, BufWriter, Write};

use topickeeper_check::{TopicVerdict, Verdict, Verdicts};
use topickeeper_manifest::{Diagnostic, Level, printable, to_yaml};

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

pub fn print(verdicts: &Verdicts, format: Format) -> io::Result<()> {
    for assumption in &verdicts.assumptions {
        anstream::eprintln!("Assuming that {assumption}.");
    }
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => {
            if !verdicts.assumptions.is_empty() {
                anstream::eprintln!();
            }
            output::diagnostics(&verdicts.diagnostics);
            table(&mut out, &verdicts.topics)?;
        }
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(verdicts)?)?,
        Format::Yaml => write!(out, "{}", to_yaml(&serde_json::to_value(verdicts)?))?,
        Format::Github => {
            for diagnostic in &verdicts.diagnostics {
                writeln!(out, "{}", annotation(diagnostic))?;
            }
        }
    }
    out.flush()?;
    anstream::eprintln!("{}", summary(verdicts));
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
            topickeeper_sandbox::clean(text, 253)
        }
    };
    let row = |topic: &TopicVerdict| {
        let kafka_name = topic.kafka_name.as_deref().unwrap_or_default();
        [
            &topic.namespace,
            &topic.name,
            kafka_name,
            topic.verdict.as_str(),
        ]
        .map(cell)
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
        .filter(|topic| topic.verdict == Verdict::Accepted)
        .count();
    format!(
        "{accepted} of {} accepted under {}: {}, {}. Kafka was not asked, so its topics, defaults and limits are not known.",
        count(verdicts.topics.len(), "topic", "topics"),
        count(verdicts.policies, "policy", "policies"),
        count(at(Level::Error), "error", "errors"),
        count(at(Level::Warning), "warning", "warnings"),
    )
}

/// A workflow command. Escaping keeps a user's text from starting one of its own.
fn annotation(diagnostic: &Diagnostic) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match diagnostic.level {
        Level::Note => "notice",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let mut properties = Vec::new();
    if let Some(file) = &diagnostic.file {
        properties.push(format!("file={}", property(file.trim_start_matches("./"))));
    }
    if let Some(at) = diagnostic.position {
        properties.push(format!("line={},col={}", at.line, at.column));
    }
    properties.push(format!("title={}", property(&diagnostic.code)));
    let help = diagnostic
        .help
        .as_ref()
        .map(|help| format!("\n{help}"))
        .unwrap_or_default();
    format!(
        "::{level} {}::{}",
        properties.join(","),
        data(&format!("{}{help}", diagnostic.message))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_stays_one_command() {
        let diagnostic = Diagnostic::error("a,b", "100%\n::warning::x")
            .in_file("./c:d.yaml")
            .with_help("e");
        assert_eq!(
            annotation(&diagnostic),
            "::error file=c%3Ad.yaml,title=a%2Cb::100%25%0A::warning::x%0Ae"
        );
    }
}
