//! `policy push`: publishes a module, and prints the entry that uses it.

use std::io::Write;

use anyhow::{Context, Result};
use topickeeper_authoring::{Module, POLICY_FILE};
use topickeeper_sandbox::loader::oci::Artifact;
use topickeeper_settings::{BadSetting, ModuleSettings};
use topickeeper_terminal::tell;

use super::size;
use crate::exit::Outcome;
use crate::flags::oci_reference;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// Where to push, with the credentials of `docker login`
    #[arg(value_name = "oci://REGISTRY/REPOSITORY:TAG", value_parser = oci_reference)]
    reference: String,

    /// A .wasm file or a project's folder
    #[arg(default_value = ".")]
    module: Module,

    #[command(flatten)]
    modules: ModuleSettings,
}

pub fn run(
    Args {
        reference,
        module,
        modules,
    }: &Args,
) -> Result<Outcome> {
    let destination = format!("oci://{reference}");
    let artifact = Artifact::new(reference, &modules.registry)
        .map_err(|error| BadSetting(format!("{error:#}")))?;
    let module = block_on(module.fetch(modules))?;
    // What the operator could not load is not worth publishing.
    let policy = module.compile(modules)?;

    tell!(
        "Pushing {} ({}) to {destination}",
        module.name,
        size(module.bytes.len())
    );
    block_on(artifact.push(module.bytes, POLICY_FILE)).context("cannot push")?;
    tell!("Add this, with the module's settings, to the spec of a platform KafkaTopicPolicy:\n");

    let last_part = reference.rsplit('/').next().unwrap_or(reference);
    let name = last_part.split([':', '@']).next().unwrap_or(last_part);
    // Quoted, because YAML would read a name such as `no`, or a digest of digits, as something else.
    writeln!(
        anstream::stdout(),
        "modules:\n  - name: \"{name}\"\n    source: {destination}\n    sha256: \"{}\"\n    settings: {{}}",
        policy.digest()
    )?;
    Ok(Outcome::Clean)
}
