//! `policy test`: runs cases through the real sandbox.

use std::io::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::HumanCount;
use topickeeper_manifest::{Diagnostic, Object, Source, printable};
use topickeeper_operator::module_loader::ModuleSettings;
use topickeeper_sandbox::Policy;

use super::cases::{Case, Cases};
use super::{Module, diff, shown, size};
use crate::exit::{Outcome, Usage};
use crate::inputs;

const CASES: &str = "cases.yaml";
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

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let file_in = |path: &PathBuf| {
        if path.is_dir() {
            shown(&path.join(CASES)).into()
        } else {
            path.clone()
        }
    };
    let files: Vec<PathBuf> = args.paths.iter().map(file_in).collect();
    let inputs = inputs::gather(&files, &[]);
    let mut problems = inputs.problems;
    let (mut passed, mut failed) = (0, 0);
    for input in &inputs.files {
        let folder = input
            .path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        let manifest = input.source.read();
        if manifest.objects.is_empty() && manifest.diagnostics.is_empty() {
            problems.push(
                Diagnostic::error("cases", "the file holds no cases").in_file(input.source.name()),
            );
        }
        problems.extend(manifest.diagnostics);
        for object in &manifest.objects {
            match Suite::read(&input.source, object) {
                Ok(suite) => {
                    let policy = suite
                        .module(args, folder)?
                        .fetch(&args.modules)?
                        .compile(&args.modules)?;
                    for (index, case) in suite.cases.cases.iter().enumerate() {
                        *(if suite.run(index, case, &policy)? {
                            &mut passed
                        } else {
                            &mut failed
                        }) += 1;
                    }
                }
                Err(problem) => problems.push(*problem),
            }
        }
    }
    inputs::print(&problems);
    if problems.iter().any(Diagnostic::is_error) {
        return Err(Usage("the cases could not all be read".into()).into());
    }
    writeln!(anstream::stdout(), "\n{passed} passed, {failed} failed")?;
    Ok(if failed == 0 {
        Outcome::Clean
    } else {
        Outcome::Findings
    })
}

/// One document of cases, and where it is written.
struct Suite<'a> {
    cases: Cases,
    source: &'a Source,
    object: &'a Object,
}

impl<'a> Suite<'a> {
    fn read(source: &'a Source, object: &'a Object) -> Result<Self, Box<Diagnostic>> {
        let problem = |field: &str, message: String| {
            Box::new(Diagnostic::error("cases", message).at(source, object.span(field)))
        };
        let cases: Cases = serde_path_to_error::deserialize(&object.value)
            .map_err(|error| problem(&error.path().to_string(), error.inner().to_string()))?;
        if cases.cases.is_empty() {
            return Err(problem("cases", "the list of cases is empty".into()));
        }
        Ok(Self {
            cases,
            source,
            object,
        })
    }

    fn module(&self, args: &Args, folder: &Path) -> Result<Module, Usage> {
        if let Some(module) = &args.module {
            return Ok(module.clone());
        }
        Ok(
            match self
                .cases
                .module
                .as_deref()
                .unwrap_or(".")
                .parse()
                .map_err(Usage)?
            {
                Module::Path(path) => Module::Path(folder.join(path)),
                source => source,
            },
        )
    }

    /// Prints the case's result, and returns whether it passed.
    fn run(&self, index: usize, case: &Case, policy: &Policy) -> Result<bool> {
        let module = policy.metered();
        let answer = case.ask(&module, &self.cases.settings);
        let usage = module.usage();
        let differences = diff::differences(&case.expect, &answer);

        let mut out = anstream::stdout().lock();
        let (style, verdict) = if differences.is_empty() {
            (GOOD, "ok  ")
        } else {
            (BAD, "FAIL")
        };
        let (fuel, memory) = (HumanCount(usage.fuel), size(usage.memory));
        writeln!(
            out,
            "{style}{verdict}{style:#}  {} (fuel {fuel}, memory {memory})",
            printable(&case.name)
        )?;
        if !differences.is_empty() {
            let line = self
                .source
                .position(self.object.span(&format!("cases[{index}].expect")).start)
                .line;
            writeln!(
                out,
                "      {}:{line}: - expected, + got",
                printable(self.source.name())
            )?;
        }
        for line in &differences {
            let style = if line.starts_with('+') { GOOD } else { BAD };
            writeln!(out, "      {style}{}{style:#}", printable(line))?;
        }
        let prefix = case.prefix();
        if let Some(name) = answer.name.filter(|name| !name.starts_with(&prefix)) {
            let note =
                format!("note: the operator refuses {name}, which is outside the prefix {prefix}");
            writeln!(out, "      {}", printable(&note))?;
        }
        for line in &usage.log {
            writeln!(out, "      log: {line}")?;
        }
        Ok(differences.is_empty())
    }
}
