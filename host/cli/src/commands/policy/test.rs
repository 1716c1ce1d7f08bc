//! `policy test`: runs cases through the real sandbox.

use std::io::Write;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};
use indicatif::HumanCount;
use serde_json::json;
use topickeeper_authoring::{CaseResult, Module, Suite, cases_file};
use topickeeper_settings::{BadSetting, ModuleSettings};
use topickeeper_yaml::{Diagnostic, printable};

use super::size;
use crate::exit::Outcome;
use crate::inputs;
use crate::output::{self, Format};
use crate::runtime::block_on;

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, or folders that hold a cases.yaml
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A .wasm file, a project's folder, builtin:NAME or oci://REGISTRY/REPOSITORY:TAG
    /// [default: the file's `module`, else the project in the file's folder]
    #[arg(long)]
    module: Option<Module>,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let files: Result<Vec<_>> = args.paths.iter().map(|path| cases_file(path)).collect();
    let inputs = inputs::gather(&files?, &[]);
    let mut problems = inputs.problems;
    let mut suites = Vec::new();
    for input in &inputs.files {
        suites.extend(Suite::all_in(
            &input.source,
            input.path.as_deref(),
            &mut problems,
        ));
    }
    output::diagnostics(&problems);
    if problems.iter().any(Diagnostic::is_error) {
        bail!(BadSetting("no case was run; mend the above".into()));
    }

    let mut results = Vec::new();
    for suite in &suites {
        let module = args.module.as_ref().unwrap_or(&suite.module);
        let policy = block_on(module.fetch(&args.modules))?.compile(&args.modules)?;
        for result in suite.run(&policy) {
            if args.output == Format::Text {
                print(&result)?;
            }
            results.push(result);
        }
    }
    let passed = results.iter().filter(|result| result.passed).count();
    let failed = results.len() - passed;
    let report = json!({"passed": passed, "failed": failed, "cases": results});
    let summary = || format!("\n{passed} passed, {failed} failed\n");
    args.output.print(&report, summary)?;
    Ok(Outcome::findings_if(failed > 0))
}

fn print(result: &CaseResult) -> std::io::Result<()> {
    let mut out = anstream::stdout().lock();
    let (style, verdict) = if result.passed {
        (GOOD, "ok  ")
    } else {
        (BAD, "FAIL")
    };
    let (fuel, memory) = (HumanCount(result.fuel), size(result.memory));
    let name = printable(&result.name);
    writeln!(
        out,
        "{style}{verdict}{style:#}  {name} (fuel {fuel}, memory {memory})"
    )?;
    if !result.passed {
        let file = printable(&result.file);
        writeln!(out, "      {file}:{}: - expected, + got", result.line)?;
    }
    for line in &result.differences {
        let style = if line.starts_with('+') { GOOD } else { BAD };
        writeln!(out, "      {style}{}{style:#}", printable(line))?;
    }
    if let Some(note) = &result.note {
        writeln!(out, "      note: {}", printable(note))?;
    }
    for line in &result.log {
        writeln!(out, "      log: {line}")?;
    }
    Ok(())
}
