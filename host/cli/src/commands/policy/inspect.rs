//! `policy inspect`: what a module is, and whether the operator would load it.

use anyhow::{Result, anyhow};
use serde_json::json;
use topickeeper_authoring::Module;
use topickeeper_sandbox::loader::gzip;
use topickeeper_sandbox::{Outline, clean, digest};
use topickeeper_settings::ModuleSettings;

use super::size;
use crate::exit::Outcome;
use crate::output::Format;
use crate::runtime::block_on;

/// A ConfigMap's limit.
const CONFIG_MAP_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a project's folder, builtin:NAME or oci://REGISTRY/REPOSITORY:TAG
    #[arg(default_value = ".")]
    module: Module,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let module = block_on(args.module.fetch(&args.modules))?;
    let outline =
        Outline::read(&module.bytes).map_err(|cause| anyhow!("{} {cause}", module.name))?;
    let loaded = module.compile(&args.modules);
    let (sha256, bytes) = (digest(&module.bytes), module.bytes.len());
    let report = json!({
        "exports": outline.exports,
        "imports": outline.imports,
        "sha256": sha256,
        "size": bytes,
        "loads": loaded.is_ok(),
    });
    let fits = if bytes < CONFIG_MAP_BYTES {
        "fits in a ConfigMap"
    } else if gzip::packs_into(&module.bytes, CONFIG_MAP_BYTES) {
        "fits in a ConfigMap when gzipped"
    } else {
        "too large for a ConfigMap"
    };
    args.output.print(&report, || {
        [
            format!("Interface  {}\n", column(&outline.exports)),
            format!("SHA-256    {sha256}\n"),
            format!("Size       {} ({fits})\n", size(bytes)),
            format!("Imports    {}\n", column(&outline.imports)),
        ]
        .concat()
    })?;
    loaded.map(|_| Outcome::Clean)
}

fn column(names: &[String]) -> String {
    if names.is_empty() {
        return "none".into();
    }
    let lines: Vec<_> = names.iter().map(|name| clean(name, 200)).collect();
    lines.join("\n           ")
}
