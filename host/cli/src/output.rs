//! What commands print: results go to stdout, and everything else to stderr.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use topickeeper_terminal::tell;
use topickeeper_yaml::{Diagnostic, one_line, to_yaml};

/// The values of `-o`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "table", alias = "wide")]
    Text,
    Json,
    Yaml,
}

impl Format {
    /// Prints `text` for people, or `data` for scripts.
    pub fn print(self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let printed = match self {
            Self::Text => text(),
            Self::Json => serde_json::to_string_pretty(data)? + "\n",
            Self::Yaml => to_yaml(&serde_json::to_value(data)?),
        };
        Ok(std::io::stdout().write_all(printed.as_bytes())?)
    }
}

/// Prints diagnostics, in colour on a terminal.
pub fn diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        tell!("{}\n", diagnostic.render(true));
    }
}

/// Prints each line after its level, such as `note`.
pub fn say(level: &str, lines: &[String]) {
    for line in lines {
        tell!("{level}: {}", indented(line));
    }
}

/// Text that may hold users' names, so that none of them starts a line or a command to a CI runner.
pub fn indented(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(one_line).collect();
    lines.join("\n  ")
}
