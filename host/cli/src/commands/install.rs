//! `topickeeper install` and `uninstall`.

use std::io::Write;

use anyhow::{Context, Result};
use topickeeper_install::{Install, Uninstall, to_yaml};

use crate::exit::Outcome;
use crate::runtime::block_on;

pub fn install(args: &Install) -> Result<Outcome> {
    let unwritten = to_yaml(&block_on(args.run())?);
    std::io::stdout()
        .write_all(unwritten.as_bytes())
        .context("cannot print")?;
    Ok(Outcome::Clean)
}

pub fn uninstall(args: &Uninstall) -> Result<Outcome> {
    for object in block_on(args.run())? {
        writeln!(anstream::stdout(), "would delete {object}")?;
    }
    Ok(Outcome::Clean)
}
