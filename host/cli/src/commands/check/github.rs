//! Findings as annotations of GitHub Actions.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use topickeeper_check::File;
use topickeeper_yaml::{Diagnostic, Level, Source, printable, split_documents};

use crate::inputs::{STDIN, files_in, gather};

pub fn print(out: &mut impl Write, diagnostics: &[Diagnostic], files: &[File]) -> io::Result<()> {
    let piped = files.iter().find(|file| file.source.name() == STDIN);
    let templates = piped
        .filter(|_| !diagnostics.is_empty())
        .map(|file| Templates::of(&file.source));
    for diagnostic in diagnostics {
        let template = templates
            .as_ref()
            .and_then(|templates| templates.behind(diagnostic));
        writeln!(out, "{}", annotation(diagnostic, template.as_deref()))?;
    }
    Ok(())
}

/// The templates that Helm's output names in its `# Source:` lines.
struct Templates<'a> {
    /// By the first line of each document.
    sources: BTreeMap<usize, Option<&'a str>>,
    /// The folders of the charts below the current one, by name.
    charts: BTreeMap<String, Vec<String>>,
}

impl<'a> Templates<'a> {
    fn of(rendered: &'a Source) -> Self {
        let text = rendered.text();
        let sources = split_documents(text).into_iter().map(|span| {
            let line = rendered.line_number(span.start);
            let named = text[span]
                .lines()
                .find_map(|line| line.strip_prefix("# Source: "));
            (line, named.map(str::trim))
        });
        let sources: BTreeMap<_, _> = sources.collect();
        let charts = match sources.values().any(Option::is_some) {
            true => charts(),
            false => BTreeMap::new(),
        };
        Self { sources, charts }
    }

    /// Helm starts a path with the chart's name, and GitHub wants the chart's folder.
    fn behind(&self, diagnostic: &Diagnostic) -> Option<String> {
        let line = diagnostic
            .position
            .filter(|_| diagnostic.file.as_deref() == Some(STDIN))?
            .line;
        let named = (*self.sources.range(..=line).next_back()?.1)?;
        let (chart, within) = named.split_once('/').unwrap_or_default();
        let folders = self.charts.get(chart).into_iter().flatten();
        let mut paths = folders.map(|folder| format!("{folder}/{within}"));
        Some(
            paths
                .find(|path| Path::new(path).is_file())
                .unwrap_or_else(|| named.into()),
        )
    }
}

fn charts() -> BTreeMap<String, Vec<String>> {
    let paths: Vec<_> = files_in(Path::new("."))
        .filter(|path| path.ends_with("Chart.yaml"))
        .collect();
    let mut charts = BTreeMap::<_, Vec<_>>::new();
    for input in gather(&paths, &[]).files {
        let folder = input.source.name().trim_end_matches("/Chart.yaml");
        let objects = input.source.read().objects;
        if let Some(name) = objects
            .first()
            .and_then(|chart| chart.value["name"].as_str())
        {
            charts
                .entry(name.to_owned())
                .or_default()
                .push(folder.to_owned());
        }
    }
    charts
}

/// A workflow command. Escaping keeps a user's text from starting one of its own. The lines of
/// rendered text are not those of its `template`, so that is marked as a whole.
fn annotation(diagnostic: &Diagnostic, template: Option<&str>) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match diagnostic.level {
        Level::Note => "notice",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let mut properties = Vec::new();
    if let Some(file) = template.or(diagnostic.file.as_deref()) {
        properties.push(format!("file={}", property(file.trim_start_matches("./"))));
    }
    if let Some(at) = diagnostic.position.filter(|_| template.is_none()) {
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
            annotation(&diagnostic, None),
            "::error file=c%3Ad.yaml,title=a%2Cb::100%25%0A::warning::x%0Ae"
        );
    }
}
