//! `check`: the operator's verdict on files, with no cluster.

mod output;

use std::path::PathBuf;

use anyhow::Result;
use futures::future::join_all;
use topickeeper_check::{Check, Settings};
use topickeeper_core::governance::LoadedModule;
use topickeeper_core::module::STANDARD;
use topickeeper_core::policy::ModuleSpec;
use topickeeper_core::scope::is_namespace_name;
use topickeeper_operator::module_loader::{ModuleLoader, ModuleSettings};
use topickeeper_operator::selection::Selection;

use crate::exit::{Outcome, Usage};
use crate::inputs::{self, Input};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders that hold KafkaTopics and their policies, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The namespace of the resources that name none
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: output::Format,

    /// Pass when there is no KafkaTopic to check
    #[arg(long)]
    allow_empty: bool,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let inputs = inputs::gather(&args.paths, inputs::MANIFESTS);
    let sources: Vec<_> = (inputs.files.into_iter().filter(may_matter))
        .map(|input| input.source)
        .collect();
    let settings = Settings {
        scope: args.selection.settings(""),
        namespace: args.namespace.clone(),
        allow_empty: args.allow_empty,
    };
    let sandbox = args.modules.sandbox()?;
    let check = Check::new(&sources, &settings, sandbox.builtin_policy(STANDARD)?)
        .map_err(|bad| Usage(bad.to_string()))?;

    let loader = ModuleLoader::new(&args.modules, sandbox, None, "");
    let wanted = check.wanted_modules();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(join_all(
        wanted.iter().map(|spec| provide(&check, &loader, spec)),
    ));

    let mut verdicts = check.finish();
    verdicts.diagnostics.splice(..0, inputs.problems);
    output::print(&verdicts, args.output)?;
    Ok(if verdicts.has_errors() {
        Outcome::Findings
    } else {
        Outcome::Clean
    })
}

async fn provide(check: &Check<'_>, loader: &ModuleLoader, spec: &ModuleSpec) {
    let sha256 = spec.sha256.as_deref();
    let loaded = match check.config_map_module(spec) {
        Some(Ok(bytes)) => loader.load_bytes(bytes, sha256).await,
        Some(Err(cause)) => Err(cause),
        None => loader.load(&spec.source, sha256).await,
    };
    let loaded = loaded.map(|module| LoadedModule {
        digest: module.digest().into(),
        module,
    });
    check.provide(spec, &loaded);
}

/// A folder may hold any kind of YAML and JSON, and a mistake in the rest is not ours to report.
pub(super) fn may_matter(input: &Input) -> bool {
    let text = input.source.text();
    !input.from_folder
        || ["KafkaTopic", "strimzi", "binaryData"]
            .iter()
            .any(|word| text.contains(word))
}

pub(super) fn namespace(text: &str) -> Result<String, &'static str> {
    (is_namespace_name(text).then(|| text.into()))
        .ok_or("a namespace has up to 63 lower-case letters, digits and '-'")
}
