//! `check`: the operator's verdict on files, with no cluster.

mod github;
mod output;

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use futures::future::join_all;
use topickeeper_check::{Check, Settings};
use topickeeper_core::modules::{LoadedModule, ModuleSpec, STANDARD};
use topickeeper_sandbox::loader::ModuleLoader;
use topickeeper_settings::{BadSetting, ModuleSettings, Selection};

use crate::exit::Outcome;
use crate::inputs;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders that hold KafkaTopics and their policies, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "files")]
    paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(short, long = "filename", alias = "file", value_name = "PATH")]
    files: Vec<PathBuf>,

    /// The namespace of the resources that name none
    #[arg(short, long, value_parser = topickeeper_settings::flags::dns_label)]
    namespace: Option<String>,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: output::Format,

    /// Pass when there is no KafkaTopic to check
    #[arg(long)]
    allow_empty: bool,

    #[command(flatten)]
    exclusions: inputs::Exclusions,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let sandbox = topickeeper_sandbox::loader::sandbox(&args.modules)?;
    let (files, unreadable) = std::thread::scope(|scope| {
        // The sandbox keeps it for the call below.
        scope.spawn(|| sandbox.builtin_policy(STANDARD));
        inputs::topics_and_policies(
            &[args.files.as_slice(), &args.paths].concat(),
            &args.exclusions,
        )
    });
    let settings = Settings {
        scope: args.selection.settings(""),
        namespace: args.namespace.clone(),
        allow_empty: args.allow_empty,
    };
    let check = Check::new(&files, &settings, sandbox.builtin_policy(STANDARD)?)
        .map_err(|bad| BadSetting(bad.to_string()))?;

    let loader = ModuleLoader::new(&args.modules, sandbox, None, "");
    let wanted = check.wanted_modules();
    let loading = join_all(wanted.iter().map(|spec| provide(&check, &loader, spec)));
    block_on(async { Ok(loading.await) })?;

    // The process is about to end, and freeing a large repository takes a tenth of its time.
    let mut verdicts = ManuallyDrop::new(check.finish());
    std::mem::forget(check);
    verdicts.add_unread(unreadable);
    output::print(&verdicts, &files, args.output)?;
    Ok(Outcome::findings_if(verdicts.has_errors()))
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
