//! `topickeeper move`.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use topickeeper_inspect::OperatorArgs;
use topickeeper_inspect::moving::{Move, Wanted};
use topickeeper_terminal::tell;

use crate::exit::Outcome;
use crate::output::{Format, say};
use crate::prompt::agrees;
use crate::runtime::block_on_threads;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wanted: Wanted,

    /// Carry the move out, in place of printing what to commit
    #[arg(long)]
    apply: bool,

    /// Do not ask
    #[arg(short, long, requires = "apply")]
    yes: bool,

    /// How long to wait for the operator's next step
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = humantime::parse_duration)]
    timeout: Duration,

    /// Manifests with the steps in comments, or the same as data
    #[arg(
        short,
        long,
        value_enum,
        default_value = "text",
        conflicts_with = "apply"
    )]
    output: Format,

    #[command(flatten)]
    operator: OperatorArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    block_on_threads(async {
        let operator = args.operator.resolve().await?;
        say("note", &operator.notes);
        let plan = Move::make(&operator, &args.wanted).await?;
        say("note", &plan.notes);
        if !plan.problems.is_empty() {
            say("error", &plan.problems);
            tell!("nothing is moved");
            return Ok(Outcome::Findings);
        }
        say("warning", &plan.warnings);
        if plan.is_done() {
            tell!("nothing is left to move");
        }
        if plan.is_done() || !args.apply {
            args.output.print(&plan, || plan.for_git())?;
            return Ok(Outcome::Clean);
        }

        say("warning", plan.bypassed_tools().as_slice());
        let mut out = std::io::stdout();
        writeln!(out, "{}", plan.summary())?;
        if !args.yes {
            if !agrees("Carry this out?")? {
                return Ok(Outcome::Findings);
            }
            // A value that was edited meanwhile would be set back by the new resource.
            let fresh = Move::make(&operator, &args.wanted).await?;
            ensure!(
                fresh.problems.is_empty() && fresh.is_same(&plan),
                "these topics or their policies have changed meanwhile, so nothing is moved; run this again"
            );
        }
        let progress = |step: &str| tell!("{step}");
        let (moved, stopped) = plan.apply(&operator.client, args.timeout, progress).await?;
        for line in moved {
            writeln!(out, "{line}")?;
        }
        say("error", &stopped);
        if !stopped.is_empty() {
            tell!("no topic has lost anything; run this again to go on");
        }
        Ok(Outcome::findings_if(!stopped.is_empty()))
    })
}
