//! What happened when, for the report of a failure.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

pub struct History {
    started: Instant,
    lines: Mutex<Vec<String>>,
    log: Mutex<Option<PathBuf>>,
}

impl History {
    /// From now on, a panic in any thread prints the history and the seed, and ends the process.
    pub fn new(seed: u64) -> Arc<Self> {
        let history = Arc::new(Self {
            started: Instant::now(),
            lines: Mutex::default(),
            log: Mutex::default(),
        });
        let told = Arc::clone(&history);
        std::panic::set_hook(Box::new(move |failure| {
            // Held to the end, so that only the first failure is told.
            let mut lines = told.lines.lock();
            let log = told
                .log
                .lock()
                .as_ref()
                .and_then(|path| std::fs::read_to_string(path).ok());
            lines.extend(log.unwrap_or_default().lines().map(String::from));
            lines.sort();
            eprintln!("--- the history ---\n{}\n---", lines.join("\n"));
            eprintln!("error: the soak failed with --seed {seed}: {failure}");
            std::process::exit(1);
        }));
        history
    }

    /// The lines of this log will be shown among the others, in place of an earlier log's.
    pub fn include(&self, log: &Path) {
        *self.log.lock() = Some(log.to_owned());
    }

    /// Lines start with the time, as those of the operator's log do.
    pub fn note(&self, text: impl Display) {
        let line = format!("{:.6} {text}", jiff::Timestamp::now());
        self.lines.lock().push(line);
    }

    /// Also shows it as progress.
    pub fn announce(&self, text: impl Display) {
        eprintln!("{:5} s  {text}", self.started.elapsed().as_secs());
        self.note(format_args!("== {text}"));
    }
}
