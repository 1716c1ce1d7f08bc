//! Runs a file of cases through the real sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use topickeeper_sandbox::CompiledPolicy;
use topickeeper_settings::BadSetting;
use topickeeper_yaml::{Diagnostic, Object, Source};

use crate::cases::{Case, Cases};
use crate::{Module, diff, shown};

const CASES: &str = "cases.yaml";
const EXAMPLE: &str =
    "write `cases: [{name: TEXT, topic: {metadata: {name: orders}}, expect: {}}]`";

/// One document of cases, and where it is written.
pub struct Suite<'a> {
    cases: Cases,
    /// The one that the document names, else the project beside it.
    pub module: Module,
    source: &'a Source,
    object: Object,
}

/// How one case went.
#[derive(Serialize)]
pub struct CaseResult {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub passed: bool,
    pub differences: Vec<String>,
    pub note: Option<String>,
    pub log: Vec<String>,
    pub fuel: u64,
    pub memory: usize,
}

/// The file of cases that a path means.
pub fn cases_file(path: &Path) -> Result<PathBuf> {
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
    /// `path` is absent for standard input.
    pub fn all_in(
        source: &'a Source,
        path: Option<&Path>,
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Self> {
        let manifest = source.read();
        if manifest.objects.is_empty() && manifest.diagnostics.is_empty() {
            let problem = Diagnostic::error("cases", "the file holds no cases");
            problems.push(problem.in_file(source.name()).with_help(EXAMPLE));
        }
        problems.extend(manifest.diagnostics);
        let read =
            |object| Self::read(source, path, object).map_err(|problem| problems.push(*problem));
        manifest.objects.into_iter().flat_map(read).collect()
    }

    fn read(
        source: &'a Source,
        path: Option<&Path>,
        object: Object,
    ) -> Result<Self, Box<Diagnostic>> {
        let problem = |field: &str, message: String| {
            Diagnostic::error("cases", message).at(source, object.span(field))
        };
        let cases: Cases = serde_path_to_error::deserialize(&object.value).map_err(|error| {
            let problem = problem(&error.path().to_string(), error.to_string());
            problem.with_help("counts go without quotes, and label values in them; docs/guides/policy-tests.md lists the keys")
        })?;
        if cases.cases.is_empty() {
            let empty = problem("cases", "the list of cases is empty".into());
            return Err(empty.with_help(EXAMPLE).into());
        }
        let folder = path.and_then(Path::parent);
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

    /// Each case runs as its result is asked for.
    pub fn run(&self, policy: &CompiledPolicy) -> impl Iterator<Item = CaseResult> {
        let cases = self.cases.cases.iter().enumerate();
        cases.map(move |(index, case)| self.run_case(index, case, policy))
    }

    fn run_case(&self, index: usize, case: &Case, policy: &CompiledPolicy) -> CaseResult {
        let module = policy.measured();
        let answer = case.ask(&module, &self.cases.settings);
        let usage = module.cost();
        let differences = diff::differences(&case.expect, &answer);
        let expectation = self.object.span(&format!("cases[{index}].expect"));
        let prefix = case.prefix();
        let outside = answer.name.filter(|name| !name.starts_with(&prefix));
        CaseResult {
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
