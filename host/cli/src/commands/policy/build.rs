//! `policy build`: leaves a component in the project.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use topickeeper_authoring::{build_policy, shown};
use topickeeper_sandbox::digest;

use super::size;
use crate::exit::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let file = build_policy(&args.folder)?;
    let bytes = fs::read(&file)?;
    let (size, digest) = (size(bytes.len()), digest(&bytes));
    writeln!(
        anstream::stdout(),
        "Built {}: {size}, sha256 {digest}",
        shown(&file)
    )?;
    Ok(Outcome::Clean)
}
