//! `converter`: starting, building and publishing a converter of one's own.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use topickeeper_convert::Converter;
use topickeeper_sandbox::digest;
use topickeeper_sandbox::loader::oci::Artifact;
use topickeeper_sandbox::loader::read_file;
use topickeeper_settings::ModuleSettings;

use super::policy::{rust_component, write_project};
use crate::exit::{BadSetting, Outcome};
use crate::flags::oci_reference;
use crate::runtime::block_on;

const COMPONENT: &str = "converter.wasm";

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../../", $path))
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

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a Rust project, with a working converter and its tests
    New {
        /// The folder to make. Its last part names the converter
        #[arg(value_name = "NAME")]
        folder: PathBuf,
    },
    /// Build a project into converter.wasm, and list the kinds that it handles
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Push a converter to an OCI registry, and print the --module flag that uses it
    Push {
        /// Where to push, with the credentials of `docker login`
        #[arg(value_name = "oci://REGISTRY/REPOSITORY:TAG", value_parser = oci_reference)]
        reference: String,

        /// A .wasm file, or a project's folder, which is built first
        #[arg(default_value = ".")]
        file: PathBuf,

        #[command(flatten)]
        modules: ModuleSettings,
    },
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let message = match self {
            Self::New { folder } => {
                write_project(
                    &folder,
                    PROJECT
                        .into_iter()
                        .map(|(path, text)| (path, text.to_owned())),
                )?;
                let next = format!(
                    "topickeeper converter build\n  topickeeper convert-file --module {COMPONENT} --diff sample.yaml"
                );
                format!(
                    "Made {0}. The rules are in src/lib.rs. Next:\n\n  cd {0}\n  {next}",
                    folder.display()
                )
            }
            Self::Build { folder } => build(&folder)?,
            Self::Push {
                reference,
                file,
                modules,
            } => push(&reference, &file, &modules)?,
        };
        writeln!(anstream::stdout(), "{message}")?;
        Ok(Outcome::Clean)
    }
}

fn build(folder: &Path) -> Result<String> {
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

fn push(reference: &str, file: &Path, modules: &ModuleSettings) -> Result<String> {
    let artifact = Artifact::new(reference, &modules.registry)
        .map_err(|error| BadSetting(format!("{error:#}")))?;
    if file.join("Cargo.toml").is_file() {
        anstream::eprintln!("{}", build(file)?);
    }
    let file = if file.is_dir() {
        file.join(COMPONENT)
    } else {
        file.to_owned()
    };
    let bytes = block_on(read_file(&file))
        .map_err(|error| BadSetting(format!("the converter {error:#}")))?;
    // What could not be loaded is not worth publishing.
    describe(&bytes, modules)?;
    let flag = format!("--module 'oci://{reference}#sha256={}'", digest(&bytes));
    block_on(artifact.push(bytes, COMPONENT)).context("cannot push")?;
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
