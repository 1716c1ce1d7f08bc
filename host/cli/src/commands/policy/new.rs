//! `policy new`: writes a working project.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use topickeeper_authoring::{Language, new_policy};

use crate::exit::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its last part names the module
    #[arg(value_name = "NAME")]
    folder: PathBuf,

    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub fn run(Args { folder, lang }: &Args) -> Result<Outcome> {
    new_policy(folder, *lang)?;
    let (folder, source) = (folder.display(), lang.source());
    writeln!(
        anstream::stdout(),
        "Made {folder}. The rules are in {source}, and their cases in cases.yaml. Next:\n\n  cd {folder}\n  topickeeper policy test"
    )?;
    Ok(Outcome::Clean)
}
