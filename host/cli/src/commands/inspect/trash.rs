//! `topickeeper trash`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_inspect::trash::{Listing, Results, Trash};
use topickeeper_inspect::{Operator, one_line};
use topickeeper_terminal::{count, tell};

use super::Target;
use crate::exit::Outcome;
use crate::output::{Format, say};
use crate::prompt::agrees;
use crate::runtime::block_on;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Take topics back, by applying their KafkaTopics again
    Restore(Choice),
    /// Have the operator delete topics now, in use or not
    Empty {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,

        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Args)]
#[group(skip)]
struct Choice {
    /// An entry's name, a Kafka name, or NAMESPACE/RESOURCE
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,

    /// Everything in the trash, or with -n everything from that namespace
    #[arg(long, conflicts_with = "names")]
    all: bool,

    /// How long to wait for a silent operator
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = humantime::parse_duration)]
    timeout: Duration,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let target = match &args.action {
        None => &args.target,
        Some(Action::Restore(choice) | Action::Empty { choice, .. }) => &choice.target,
    };
    // No spinner, which would draw over the question.
    block_on(async {
        let operator = target.operator.resolve().await?;
        say("note", &operator.notes);
        act(args, &operator, target.namespace.as_deref()).await
    })
}

async fn act(args: &Args, operator: &Operator, namespace: Option<&str>) -> Result<Outcome> {
    let trash = Trash::open(operator, namespace).await?;
    say("note", &trash.notes);
    match &args.action {
        None => {
            let listing = Listing::of(&trash.entries);
            args.output.print(&listing, || listing.to_string())?;
            Ok(Outcome::Clean)
        }
        Some(Action::Restore(choice)) => {
            let results = trash.restore(&choice.of(&trash)?, choice.timeout).await?;
            report(results, "taken back")
        }
        Some(Action::Empty { yes, choice }) => {
            let chosen = choice.of(&trash)?;
            if !chosen.is_empty() && !yes {
                tell!("{}", Listing::of(chosen.iter().copied()).table().trim_end());
                let topics = count(chosen.len(), "topic");
                if !agrees(&format!(
                    "This cannot be taken back. Delete {topics}, with every record?"
                ))? {
                    return Ok(Outcome::Findings);
                }
            }
            report(trash.empty(&chosen, choice.timeout).await?, "deleted")
        }
    }
}

impl Choice {
    fn of<'a>(&self, trash: &'a Trash<'_>) -> Result<Vec<&'a DeletedTopic>> {
        if self.all {
            Ok(trash.entries.iter().collect())
        } else {
            trash.named(&self.names)
        }
    }
}

fn report(results: Results<'_>, done: &str) -> Result<Outcome> {
    if results.is_empty() {
        tell!("the trash is empty");
    }
    // With its id, since a newer topic may have the name, and is never touched.
    for (entry, result) in &results {
        let topic = format!(
            "the topic {:?} with the id {} of {}",
            entry.spec.topic_name,
            entry.spec.topic_id,
            entry.origin.key()
        );
        match result {
            Ok(()) => writeln!(anstream::stdout(), "{} is {done}", one_line(&topic))?,
            Err(why) => say(
                "error",
                &[one_line(&format!("{topic} is not {done}: {why:#}"))],
            ),
        }
    }
    Ok(Outcome::findings_if(
        results.iter().any(|(_, r)| r.is_err()),
    ))
}
