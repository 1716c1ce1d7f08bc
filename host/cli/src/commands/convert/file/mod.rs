//! `convert-file`: converts manifests, and changes only the lines that have to change.

mod reading;
mod replace;
mod summary;
mod writing;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::json;
use topickeeper_convert::convert_files;
use topickeeper_migrate::{Conversion, unified_diff};
use topickeeper_settings::BadSetting;
use topickeeper_yaml::{Diagnostic, one_line};

use self::reading::Reading;
use self::summary::Tally;
use crate::exit::Outcome;
use crate::inputs::Input;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "file")]
    paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(short, long, alias = "filename", value_name = "PATH")]
    file: Vec<PathBuf>,

    /// Write the result here, and not to standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "in_place")]
    output: Option<PathBuf>,

    /// Change the files themselves
    #[arg(long)]
    in_place: bool,

    /// Write nothing; list the files that need converting, and exit 1 if there are any
    #[arg(long, conflicts_with_all = ["in_place", "output"])]
    check: bool,

    /// Print the changes as a unified diff
    #[arg(long)]
    diff: bool,

    /// Write a JSON report to FILE, or to standard output for -
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Apply the suggested replacements that need no decision
    #[arg(long)]
    apply_suggestions: bool,

    /// Take every file for a patch, which gets no defaults. Those that a kustomization names are known
    #[arg(long)]
    patch: bool,

    #[command(flatten)]
    conversion: Conversion,
}

impl Args {
    fn output_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| !is_dash(path))
    }

    fn report_file(&self) -> Option<&Path> {
        self.report.as_deref().filter(|path| !is_dash(path))
    }

    fn reports_to_stdout(&self) -> bool {
        self.report.as_deref().is_some_and(is_dash)
    }

    fn check_usage(&self, paths: &[PathBuf]) -> anyhow::Result<()> {
        let usage = |message: &str| BadSetting(message.into());
        ensure!(
            !self.in_place || !paths.iter().any(|path| is_dash(path)),
            usage("--in-place cannot change standard input")
        );
        ensure!(
            !self.reports_to_stdout() || !self.diff,
            usage("--diff and --report - both need standard output; give --report a file")
        );
        if let Some((output, report)) = self.output_file().zip(self.report_file()) {
            ensure!(
                !replace::is_replaceable(output)
                    || writing::place(output) != writing::place(report),
                usage("--output and --report name the same file")
            );
        }
        Ok(())
    }
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let paths = [args.file.as_slice(), &args.paths].concat();
    args.check_usage(&paths)?;
    let (converters, mut goal) = block_on(args.conversion.load())?;
    goal.apply_suggestions = args.apply_suggestions;
    let Reading {
        inputs,
        problems,
        overlays,
        mentions: mut others,
    } = reading::read(&paths, &converters, &goal);
    let real_paths: Vec<_> = inputs.iter().map(Input::real_path).collect();
    let files: Vec<_> = inputs
        .iter()
        .zip(&real_paths)
        .map(|(input, path)| overlays.file(path.as_deref(), &input.source, args.patch))
        .collect();
    let mut reports = convert_files(&files, &converters, &goal);
    others.extend(overlays.name_missing(&real_paths, &mut reports, &converters, &goal));
    if let Some(path) = args.report_file() {
        writing::guard("--report", path, &inputs, None)?;
    }
    if let Some(path) = args.output_file() {
        writing::guard(
            "--output",
            path,
            &inputs,
            Some(&writing::joined(&inputs, &reports)),
        )?;
    }
    let of_files = reports.iter().flat_map(|report| &report.diagnostics);
    args.conversion
        .print(problems.iter().chain(of_files).chain(&others));

    let tally = Tally::of(&reports, problems.len(), others.len());
    let changes: Vec<_> = inputs
        .iter()
        .zip(&reports)
        .filter_map(|(input, report)| Some((input, report.text.as_deref()?)))
        .collect();
    let mut stdout = std::io::stdout().lock();
    for (input, text) in &changes {
        let (name, old) = (input.source.name(), input.source.text());
        if args.diff {
            stdout.write_all(unified_diff(name, old, text).as_bytes())?;
        } else if args.check && !args.reports_to_stdout() {
            writeln!(stdout, "{}", one_line(name))?;
        }
    }
    // A stream with resources missing could be applied, and they could then be pruned.
    let written = if args.in_place {
        writing::in_place(&changes)?;
        for (input, _) in changes
            .iter()
            .filter(|(input, _)| !input.source.encoding().is_utf8())
        {
            let note = Diagnostic::note("encoding", "this was UTF-16, and is saved as UTF-8");
            args.conversion.print([&note.in_file(input.source.name())]);
        }
        true
    } else if tally.refused > 0 || args.check {
        false
    } else if let Some(path) = args.output_file() {
        replace::write(path, &writing::joined(&inputs, &reports))?;
        true
    } else if args.diff || args.reports_to_stdout() {
        false
    } else {
        stdout.write_all(&writing::joined(&inputs, &reports))?;
        stdout.flush()?;
        true
    };
    if args.report.is_some() {
        let mut report = json!({"written": written, "files": reports, "unreadable": problems});
        if !others.is_empty() {
            report["otherFiles"] = json!(others);
        }
        match args.report_file() {
            Some(path) => replace::write(path, format!("{report:#}\n").as_bytes())?,
            None => writeln!(stdout, "{report:#}")?,
        }
    }
    tally.print(&args.conversion, &reports, written);
    Ok(Outcome::findings_if(
        tally.refused + tally.incomplete > 0 || (args.check && tally.changed > 0),
    ))
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}
