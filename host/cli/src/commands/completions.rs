//! `topickeeper completions`.

use std::io::Write;

use crate::exit::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::parser(), "topickeeper", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Outcome::Clean)
}
