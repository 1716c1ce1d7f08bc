//! Starting, building and publishing a converter of one's own.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use topickeeper_convert::Converter;
use topickeeper_sandbox::digest;
use topickeeper_sandbox::loader::oci::Artifact;
use topickeeper_sandbox::loader::read_file;
use topickeeper_settings::{BadSetting, ModuleSettings};
use topickeeper_terminal::tell;

use crate::build::rust_component;
use crate::project::write_project;

pub const COMPONENT: &str = "converter.wasm";

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../", $path))
    };
}

// The SDK finds the WIT two folders up, here as in this repository.
#[rustfmt::skip]
const PROJECT: [(&str, &str); 11] = [
    (".gitignore",                   "/converter.wasm\n/target/\n"),
    ("Cargo.toml",                   template!("guest-modules/converters/example/Cargo.toml.in")),
    ("README.md",                    template!("guest-modules/converters/example/README.md.in")),
    ("sample.yaml",                  template!("guest-modules/converters/example/sample.yaml")),
    ("src/lib.rs",                   template!("guest-modules/converters/example/src/lib.rs")),
    ("sdk/rust/sdk/Cargo.toml",      template!("guest-modules/convert-sdk/Cargo.toml")),
    ("sdk/rust/sdk/src/draft.rs",    template!("guest-modules/convert-sdk/src/draft.rs")),
    ("sdk/rust/sdk/src/lib.rs",      template!("guest-modules/convert-sdk/src/lib.rs")),
    ("sdk/rust/sdk/src/path.rs",     template!("guest-modules/convert-sdk/src/path.rs")),
    ("sdk/rust/sdk/src/proposal.rs", template!("guest-modules/convert-sdk/src/proposal.rs")),
    ("sdk/wit/convert/convert.wit",  template!("wit/convert/convert.wit")),
];

/// A working converter and its tests.
pub fn new(folder: &Path) -> Result<()> {
    write_project(
        folder,
        PROJECT
            .into_iter()
            .map(|(path, text)| (path, text.to_owned())),
    )
}

/// Says what was built.
pub fn build(folder: &Path) -> Result<String> {
    if !folder.join("Cargo.toml").is_file() {
        return Err(BadSetting(format!(
            "{} has no Cargo.toml; `topickeeper converter new NAME` starts a project",
            folder.display()
        ))
        .into());
    }
    let bytes = rust_component(folder)?;
    let kinds = describe(&bytes, &ModuleSettings::default())?;
    let file = folder.join(COMPONENT);
    std::fs::write(&file, &bytes).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(format!(
        "Built {}: sha256 {}{kinds}",
        file.display(),
        digest(&bytes)
    ))
}

/// Gives the flag that uses the converter.
pub async fn push(reference: &str, file: &Path, modules: &ModuleSettings) -> Result<String> {
    let artifact = Artifact::new(reference, &modules.registry)
        .map_err(|error| BadSetting(format!("{error:#}")))?;
    if file.join("Cargo.toml").is_file() {
        tell!("{}", build(file)?);
    }
    let file = if file.is_dir() {
        file.join(COMPONENT)
    } else {
        file.to_owned()
    };
    let bytes = read_file(&file)
        .await
        .map_err(|error| BadSetting(format!("the converter {error:#}")))?;
    // What could not be loaded is not worth publishing.
    describe(&bytes, modules)?;
    let flag = format!("--module 'oci://{reference}#sha256={}'", digest(&bytes));
    artifact
        .push(bytes, COMPONENT)
        .await
        .context("cannot push")?;
    Ok(flag)
}

/// A line for each kind that the converter handles.
fn describe(bytes: &[u8], modules: &ModuleSettings) -> Result<String> {
    let converter = topickeeper_sandbox::loader::sandbox(modules)?
        .load_converter(bytes)
        .map_err(|error| anyhow!("the converter {error}"))?;
    Ok(converter
        .kinds()
        .iter()
        .map(|kind| {
            format!(
                "\n  {}.{}: {}",
                kind.kind,
                kind.group,
                kind.versions.join(", ")
            )
        })
        .collect())
}
