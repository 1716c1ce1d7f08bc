//! `convert-file`: converts manifests, and changes only the lines that have to change.

mod patches;
mod replace;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;
use topickeeper_convert::{Converters, File, FileReport, Status, convert_files};
use topickeeper_inspect::count;
use topickeeper_manifest::{Diagnostic, printable};

use self::replace::Replacement;
use super::{LogLevel, Shared, unified_diff};
use crate::exit::{BadSetting, Outcome};
use crate::inputs::{Input, Inputs, gather};
use crate::runtime::block_on;

const ENDINGS: &[&str] = &["yaml", "yml", "json", "tpl", "tmpl", "gotmpl", "j2"];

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
    shared: Shared,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let paths = [args.file.as_slice(), &args.paths].concat();
    let report_to_stdout = args.report.as_deref().is_some_and(is_dash);
    if args.in_place && paths.iter().any(|path| is_dash(path)) {
        return Err(BadSetting("--in-place cannot change standard input".into()).into());
    }
    if report_to_stdout && args.diff {
        return Err(BadSetting(
            "--diff and --report - both need standard output; give --report a file".into(),
        )
        .into());
    }
    let (converters, mut goal) = block_on(args.shared.load())?;
    goal.apply_suggestions = args.apply_suggestions;
    let Inputs {
        files: inputs,
        problems,
    } = read(&paths, &converters);
    let patches = patches::among(&inputs);
    let files = inputs.iter().zip(patches).map(|(input, named)| File {
        source: &input.source,
        is_patch: named || args.patch,
    });
    let reports = convert_files(&files.collect::<Vec<_>>(), &converters, &goal);
    args.shared.print(
        problems
            .iter()
            .chain(reports.iter().flat_map(|report| &report.diagnostics)),
    );

    let with = |status| {
        reports
            .iter()
            .filter(|report| report.status == status)
            .count()
    };
    let (refused, incomplete) = (
        with(Status::Refused) + problems.len(),
        with(Status::Incomplete),
    );
    let changes: Vec<_> = inputs
        .iter()
        .zip(&reports)
        .filter_map(|(input, report)| Some((input, report.text.as_deref()?)))
        .collect();
    let mut stdout = std::io::stdout().lock();
    for (input, text) in &changes {
        if args.diff {
            stdout.write_all(
                unified_diff(input.source.name(), input.source.text(), text).as_bytes(),
            )?;
        } else if args.check && !report_to_stdout {
            writeln!(stdout, "{}", printable(input.source.name()))?;
        }
    }
    // A stream with resources missing could be applied, and they could then be pruned.
    let written = if args.in_place {
        write_in_place(&changes).map(|()| true)?
    } else if refused > 0 || args.check {
        false
    } else if let Some(path) = args.output.as_deref().filter(|path| !is_dash(path)) {
        replace::write(path, &joined(&inputs, &reports)).map(|()| true)?
    } else if args.diff || report_to_stdout {
        false
    } else {
        stdout
            .write_all(&joined(&inputs, &reports))
            .and_then(|()| stdout.flush())
            .map(|()| true)?
    };
    if let Some(path) = &args.report {
        let report = format!(
            "{:#}\n",
            json!({"written": written, "files": reports, "unreadable": problems})
        );
        if report_to_stdout {
            stdout.write_all(report.as_bytes())?
        } else {
            replace::write(path, report.as_bytes())?
        }
    }
    summarise(&args.shared, &reports, written, refused, incomplete);
    let is_clean = refused + incomplete == 0 && (changes.is_empty() || !args.check);
    Ok(Outcome::findings_if(!is_clean))
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A folder holds all sorts of files. Those that name no kind or group of ours are left out,
/// whether or not they can be read.
fn read(paths: &[PathBuf], converters: &Converters) -> Inputs {
    let mut inputs = gather(paths, ENDINGS);
    inputs.files.retain(|input| {
        !input.from_folder
            || converters.may_concern(input.source.text())
            || patches::is_kustomization(input)
    });
    let is_foreign = |problem: &Diagnostic| {
        let path = Path::new(problem.file.as_deref().unwrap_or_default());
        let ascii = |bytes: Vec<u8>| {
            bytes
                .into_iter()
                .filter(|byte| (1..128).contains(byte))
                .map(char::from)
                .collect::<String>()
        };
        problem.code == "encoding"
            && !paths.iter().any(|named| named == path)
            && std::fs::read(path).is_ok_and(|bytes| !converters.may_concern(&ascii(bytes)))
    };
    inputs.problems.retain(|problem| !is_foreign(problem));
    inputs
}

/// Every file is staged before any is replaced, so a full disk leaves them all as they were.
fn write_in_place(changes: &[(&Input, &str)]) -> anyhow::Result<()> {
    let stage = |(input, text): &(&Input, &str)| {
        let (path, encoding) = (
            input
                .path
                .as_deref()
                .context("standard input has no file")?,
            input.source.encoding(),
        );
        let unchanged =
            path.is_file() && std::fs::read(path)? == encoding.encode(input.source.text());
        anyhow::ensure!(
            unchanged,
            "{} is no longer the file that was read, so nothing was written",
            path.display()
        );
        Replacement::stage(path, &encoding.encode(text))
    };
    let staged: Vec<_> = changes.iter().map(stage).collect::<anyhow::Result<_>>()?;
    staged.into_iter().try_for_each(Replacement::commit)
}

/// One file keeps its encoding. Several become one YAML stream in UTF-8.
fn joined(inputs: &[Input], reports: &[FileReport]) -> Vec<u8> {
    let texts = inputs
        .iter()
        .zip(reports)
        .map(|(input, report)| report.text.as_deref().unwrap_or(input.source.text()));
    if let [only] = inputs {
        return only.source.encoding().encode(&texts.collect::<String>());
    }
    let mut stream = String::new();
    for text in texts.filter(|text| !text.trim().is_empty()) {
        let marker = if text.starts_with("---") { "" } else { "---\n" };
        stream.extend([marker, text, if text.ends_with('\n') { "" } else { "\n" }]);
    }
    stream.into_bytes()
}

fn summarise(
    shared: &Shared,
    reports: &[FileReport],
    written: bool,
    refused: usize,
    incomplete: usize,
) {
    let mut resources = 0;
    for report in reports {
        for object in report.objects.iter().filter(|object| object.converted) {
            resources += 1;
            let name = object.name.as_deref().unwrap_or_default();
            shared.log(
                LogLevel::Debug,
                format!(
                    "{}:{}: {} {name}: {}",
                    report.file,
                    object.line,
                    object.kind,
                    object.changes.join(", ")
                ),
            );
        }
    }
    let files = reports
        .iter()
        .filter(|report| report.text.is_some())
        .count();
    let mut parts = Vec::new();
    if files > 0 {
        let verb = if written {
            "converted"
        } else {
            "would convert"
        };
        parts.push(format!(
            "{verb} {} in {}",
            count(resources, "resource"),
            count(files, "file")
        ));
    }
    if incomplete > 0 {
        parts.push(format!(
            "{} to finish by hand",
            count(incomplete, "template")
        ));
    }
    if refused > 0 {
        parts.push(format!(
            "{} refused and left untouched",
            count(refused, "file")
        ));
    }
    shared.log(
        LogLevel::Info,
        if parts.is_empty() {
            "nothing to convert".into()
        } else {
            parts.join("; ")
        },
    );
}
