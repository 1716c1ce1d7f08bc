//! `topickeeper confirm`: lists what waits to be confirmed, and writes the annotations.

use std::io::Write;

use anyhow::Context;
use futures::{StreamExt, stream};
use topickeeper_core::topic::{CONFIRM_ANNOTATION, Topic, confirmable_keys};
use topickeeper_inspect::confirm::confirm;
use topickeeper_inspect::one_line;
use topickeeper_kube::{Client, Releaser};
use topickeeper_settings::KubeSettings;
use topickeeper_terminal::tell;

use super::chosen::Chosen;
use crate::exit::Outcome;
use crate::prompt::agrees;
use crate::runtime::block_on;

#[derive(clap::Args)]
#[command(mut_arg("names", |names| names.help("The KafkaTopics to confirm [default: all in the namespace that wait]")))]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,

    /// Confirm only this kind of change: topicId, replicas, or a config key
    #[arg(long, value_name = "KEY", value_parser = confirmable_keys(), hide_possible_values = true)]
    only: Option<String>,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    kube: KubeSettings,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.confirm())
    }

    fn waiting(&self, topic: &Topic) -> Vec<String> {
        let mut items = topic.unconfirmed();
        if let Some(key) = &self.only {
            items.retain(|item| item.split_once('=').is_some_and(|(own, _)| own == key));
        }
        items
    }

    async fn confirm(&self) -> anyhow::Result<Outcome> {
        let client = Client::connect(&self.kube).await?;
        let namespace = self.chosen.namespace(&client);
        let place = namespace.unwrap_or("any namespace");
        let listed = Releaser::list(&client, namespace).await?;
        let listed = listed.context("this cluster serves no KafkaTopics; check --context")?;
        let mut chosen: Vec<_> = listed
            .topics
            .iter()
            .filter(|topic| self.chosen.includes(&topic.metadata))
            .collect();
        let is_there = |name: &&String| chosen.iter().any(|topic| topic.metadata.name == **name);
        if let Some(name) = self.chosen.names.iter().find(|name| !is_there(name)) {
            let mut all = listed.topics.iter();
            let holder = all.find(|topic| topic.status.topic_name.as_ref() == Some(name));
            let hint = holder.map(|topic| format!(". That is the Kafka name of {}", topic.key()));
            tell!(
                "error: found no KafkaTopic {name:?} in {place}; nothing is confirmed{}",
                hint.unwrap_or_default()
            );
            return Ok(Outcome::Findings);
        }
        chosen.retain(|topic| !self.waiting(topic).is_empty());
        if chosen.is_empty() {
            let only = self.only.as_ref().map(|key| format!(" for {key:?}"));
            tell!(
                "nothing in {place} waits to be confirmed{}",
                only.unwrap_or_default()
            );
            return Ok(Outcome::Clean);
        }

        let mut out = anstream::stdout();
        for topic in &chosen {
            let value = topic.confirmation_with(&self.waiting(topic));
            writeln!(out, "{}  {CONFIRM_ANNOTATION}: {value:?}", topic.key())?;
            let why = topic
                .status
                .condition("Ready")
                .map_or("", |ready| &ready.message);
            writeln!(out, "    {}", one_line(why))?;
            let (mut others, chosen) = (topic.unconfirmed(), self.waiting(topic));
            others.retain(|item| !chosen.contains(item));
            if !others.is_empty() {
                writeln!(out, "    Left waiting: {}", one_line(&others.join(";")))?;
            }
        }
        if !self.yes && !agrees("This cannot be taken back. Confirm all of the above?")? {
            return Ok(Outcome::Findings);
        }
        let write = async |topic| {
            let items = self.waiting(topic);
            (
                topic,
                confirm(&client, listed.collection, topic, &items).await,
            )
        };
        let results: Vec<_> = stream::iter(chosen).map(write).buffered(8).collect().await;
        let mut outcome = Outcome::Clean;
        for (topic, result) in results {
            match result {
                Ok(()) => writeln!(out, "{} confirmed", topic.key())?,
                Err(error) => {
                    tell!("error: {} is not confirmed: {error:#}", topic.key());
                    outcome = Outcome::Findings;
                }
            }
        }
        Ok(outcome)
    }
}
