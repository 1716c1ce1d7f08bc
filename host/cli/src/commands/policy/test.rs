//! `policy test`: runs cases through the real sandbox.

use std::io::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};
use indicatif::HumanCount;
use serde::Serialize;
use serde_json::json;
use topickeeper_manifest::{Diagnostic, Object, Source, printable};
use topickeeper_sandbox::CompiledPolicy;
use topickeeper_settings::ModuleSettings;

use super::cases::{Case, Cases};
use super::{Module, diff, shown, size};
use crate::exit::{BadSetting, Outcome};
use crate::inputs::{self, Input};
use crate::output::{self, Format};

const CASES: &str = "cases.yaml";
const EXAMPLE: &str =
    "write `cases: [{name: TEXT, topic: {metadata: {name: orders}}, expect: {}}]`";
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

/// One document of cases, and where it is written.
struct Suite<'a> {
    cases: Cases,
    /// The one that the document names, else the project beside it.
    module: Module,
    source: &'a Source,
    object: Object,
}

/// How one case went.
#[derive(Serialize)]
struct Trial {
    name: String,
    file: String,
    line: usize,
    passed: bool,
    differences: Vec<String>,
    note: Option<String>,
    log: Vec<String>,
    fuel: u64,
    memory: usize,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let files: Result<Vec<_>> = args.paths.iter().map(|path| file_in(path)).collect();
    let inputs = inputs::gather(&files?, &[]);
    let mut problems = inputs.problems;
    let mut suites = Vec::new();
    for input in &inputs.files {
        suites.extend(Suite::all_in(input, &mut problems));
    }
    output::diagnostics(&problems);
    if problems.iter().any(Diagnostic::is_error) {
        bail!(BadSetting("no case was run; mend the above".into()));
    }

    let mut trials = Vec::new();
    for suite in &suites {
        let module = args.module.as_ref().unwrap_or(&suite.module);
        let policy = module.fetch(&args.modules)?.compile(&args.modules)?;
        for (index, case) in suite.cases.cases.iter().enumerate() {
            let trial = suite.run(index, case, &policy);
            if args.output == Format::Text {
                trial.print()?;
            }
            trials.push(trial);
        }
    }
    let passed = trials.iter().filter(|trial| trial.passed).count();
    let failed = trials.len() - passed;
    let report = json!({"passed": passed, "failed": failed, "cases": trials});
    let summary = || format!("\n{passed} passed, {failed} failed\n");
    args.output.print(&report, summary)?;
    Ok(Outcome::findings_if(failed > 0))
}

fn file_in(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let file = path.join(CASES);
    if !file.exists() {
        bail!(BadSetting(format!(
            "{} has no {CASES}; name a file of cases, or start a project with `topickeeper policy new NAME`",
            std::path::absolute(path)?.display()
        )));
    }
    Ok(shown(&file).into())
}

impl<'a> Suite<'a> {
    fn all_in(input: &'a Input, problems: &mut Vec<Diagnostic>) -> Vec<Self> {
        let manifest = input.source.read();
        if manifest.objects.is_empty() && manifest.diagnostics.is_empty() {
            let problem = Diagnostic::error("cases", "the file holds no cases");
            problems.push(problem.in_file(input.source.name()).with_help(EXAMPLE));
        }
        problems.extend(manifest.diagnostics);
        let read = |object| Self::read(input, object).map_err(|problem| problems.push(*problem));
        manifest.objects.into_iter().flat_map(read).collect()
    }

    fn read(input: &'a Input, object: Object) -> Result<Self, Box<Diagnostic>> {
        let source = &input.source;
        let problem = |field: &str, message: String| {
            Diagnostic::error("cases", message).at(source, object.span(field))
        };
        let cases: Cases = serde_path_to_error::deserialize(&object.value).map_err(|error| {
            let problem = problem(&error.path().to_string(), error.to_string());
            problem.with_help("counts go without quotes, and label values in them; docs/policy-tests.md lists the keys")
        })?;
        if cases.cases.is_empty() {
            let empty = problem("cases", "the list of cases is empty".into());
            return Err(empty.with_help(EXAMPLE).into());
        }
        let folder = input.path.as_deref().and_then(Path::parent);
        let module = match cases.module.as_deref().unwrap_or(".").parse() {
            Ok(Module::Path(path)) => Module::Path(folder.unwrap_or(Path::new("")).join(path)),
            Ok(source) => source,
            Err(cause) => return Err(problem("module", cause).into()),
        };
        Ok(Self {
            cases,
            module,
            source,
            object,
        })
    }

    fn run(&self, index: usize, case: &Case, policy: &CompiledPolicy) -> Trial {
        let module = policy.measured();
        let answer = case.ask(&module, &self.cases.settings);
        let usage = module.cost();
        let differences = diff::differences(&case.expect, &answer);
        let expectation = self.object.span(&format!("cases[{index}].expect"));
        let prefix = case.prefix();
        let outside = answer.name.filter(|name| !name.starts_with(&prefix));
        Trial {
            name: case.name.clone(),
            file: self.source.name().to_owned(),
            line: self.source.position(expectation.start).line,
            passed: differences.is_empty(),
            differences,
            note: outside.map(|name| {
                format!("the operator refuses {name}, which is outside the prefix {prefix}")
            }),
            log: usage.log,
            fuel: usage.fuel,
            memory: usage.memory,
        }
    }
}

impl Trial {
    fn print(&self) -> std::io::Result<()> {
        let mut out = anstream::stdout().lock();
        let (style, verdict) = if self.passed {
            (GOOD, "ok  ")
        } else {
            (BAD, "FAIL")
        };
        let (fuel, memory) = (HumanCount(self.fuel), size(self.memory));
        let name = printable(&self.name);
        writeln!(
            out,
            "{style}{verdict}{style:#}  {name} (fuel {fuel}, memory {memory})"
        )?;
        if !self.passed {
            let file = printable(&self.file);
            writeln!(out, "      {file}:{}: - expected, + got", self.line)?;
        }
        for line in &self.differences {
            let style = if line.starts_with('+') { GOOD } else { BAD };
            writeln!(out, "      {style}{}{style:#}", printable(line))?;
        }
        if let Some(note) = &self.note {
            writeln!(out, "      note: {}", printable(note))?;
        }
        for line in &self.log {
            writeln!(out, "      log: {line}")?;
        }
        Ok(())
    }
}
