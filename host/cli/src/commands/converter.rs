//! `converter`: starting, building and publishing a converter of one's own.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use topickeeper_authoring::converter::{self, COMPONENT};
use topickeeper_settings::ModuleSettings;

use crate::exit::Outcome;
use crate::flags::oci_reference;
use crate::runtime::block_on;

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
                converter::new(&folder)?;
                let next = format!(
                    "topickeeper converter build\n  topickeeper convert-file --module {COMPONENT} --diff sample.yaml"
                );
                format!(
                    "Made {0}. The rules are in src/lib.rs. Next:\n\n  cd {0}\n  {next}",
                    folder.display()
                )
            }
            Self::Build { folder } => converter::build(&folder)?,
            Self::Push {
                reference,
                file,
                modules,
            } => block_on(converter::push(&reference, &file, &modules))?,
        };
        writeln!(anstream::stdout(), "{message}")?;
        Ok(Outcome::Clean)
    }
}
