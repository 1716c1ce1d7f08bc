//! A move for people: what it does, and the steps for a repository.

use std::fmt::Write;

use topickeeper_core::topic::MANAGED_ANNOTATION;
use topickeeper_install::to_yaml;
use topickeeper_terminal::count;

use super::policies::PolicyChange;
use super::{Move, Transfer, resource};
use crate::text::{one_line, some, table};

impl Move {
    fn unfinished(&self) -> impl Iterator<Item = &Transfer> {
        self.topics.iter().filter(|topic| !topic.is_done())
    }

    /// The topics, and the edits to policies.
    pub fn summary(&self) -> String {
        let row = |topic: &Transfer| {
            let old: Vec<_> = topic.from.iter().map(|old| old.key().to_string()).collect();
            let from = if old.is_empty() {
                "-".into()
            } else {
                old.join(", ")
            };
            [topic.kafka_name.clone(), from, topic.to.to_string()]
        };
        let rows: Vec<_> = self.unfinished().map(row).collect();
        let mut text = table(["KAFKA NAME", "FROM", "TO"], &rows);
        if !text.is_empty() && !self.policies.is_empty() {
            text.push('\n');
        }
        for line in self.policies.iter().flat_map(PolicyChange::in_words) {
            let _ = writeln!(text, "{}", one_line(&line));
        }
        text
    }

    /// YAML that can be applied as it is, with the steps in comments.
    pub fn for_git(&self) -> String {
        let mut text = comment(&self.summary());
        let mut number = 0;
        let mut step = |words: String, manifests: &[serde_json::Value]| {
            number += 1;
            text += if manifests.is_empty() { "\n" } else { "---\n" };
            text += &comment(&format!("{number}. {words}"));
            text += &to_yaml(manifests);
        };
        let policies: Vec<_> = self.policies.iter().map(|p| p.manifest.clone()).collect();
        if !policies.is_empty() {
            step("Commit the policies as they are here.".into(), &policies);
        }
        let new: Vec<_> = self
            .topics
            .iter()
            .filter_map(|t| t.manifest.clone())
            .collect();
        if !new.is_empty() {
            step(format!("Add {}.", count(new.len(), "KafkaTopic")), &new);
        }
        let old = || self.topics.iter().flat_map(|topic| &topic.from);
        let lines = |keys: Vec<String>| {
            keys.iter()
                .map(|key| format!("\n     {key}"))
                .collect::<String>()
        };
        let managed: Vec<_> = old()
            .filter(|old| old.is_managed())
            .map(|old| old.key().to_string())
            .collect();
        if !managed.is_empty() {
            step(
                format!(
                    "Annotate these with {MANAGED_ANNOTATION}: \"false\", and do not delete them yet.{}",
                    lines(managed)
                ),
                &[],
            );
        }
        let awaited: Vec<_> = self
            .unfinished()
            .filter(|t| !t.arrived)
            .map(|t| t.to.name.as_str())
            .collect();
        if !awaited.is_empty() {
            let command = format!(
                "kubectl wait -n {} --for=condition=Ready kafkatopic {}",
                self.to,
                awaited.join(" ")
            );
            step(
                format!("Wait until this succeeds.{}", lines(vec![command])),
                &[],
            );
        }
        let all: Vec<_> = old().map(|old| old.key().to_string()).collect();
        if !all.is_empty() {
            step(
                format!("Delete these, in a commit of its own.{}", lines(all)),
                &[],
            );
        }
        text
    }

    /// The warning for a move that goes behind a deploy tool's back.
    pub fn bypassed_tools(&self) -> Option<String> {
        let old = self
            .topics
            .iter()
            .flat_map(|topic| &topic.from)
            .map(|old| &old.metadata);
        let policies = self
            .policies
            .iter()
            .filter_map(|change| change.before.as_ref());
        let deployed = policies
            .chain(old)
            .filter(|metadata| resource::is_deployed_by_a_tool(metadata));
        let keys: Vec<_> = deployed
            .map(|metadata| metadata.key().to_string())
            .collect();
        (!keys.is_empty()).then(|| {
            format!("a deploy tool seems to apply {}, and may undo this; without --apply, move prints what to commit", some(&keys))
        })
    }
}

impl PolicyChange {
    fn in_words(&self) -> Vec<String> {
        let key = &self.key;
        let mut lines = Vec::new();
        lines.extend(
            self.before
                .is_none()
                .then(|| format!("The policy {key} is new.")),
        );
        for (verb, entries) in [("gains", &self.gains), ("loses", &self.loses)] {
            lines.extend((!entries.is_empty()).then(|| {
                format!(
                    "The policy {key} {verb} the ownedTopics {}.",
                    entries.join(", ")
                )
            }));
        }
        lines.extend(self.exceptions.iter().map(|exception| {
            let (rules, topics) = (exception.rules.join(", "), exception.topics.join(", "));
            format!(
                "The policy {key} makes an exception from {rules} for {topics}: {:?}.",
                exception.reason
            )
        }));
        lines
    }
}

fn comment(text: &str) -> String {
    text.lines()
        .map(|line| format!("# {line}").trim_end().to_owned() + "\n")
        .collect()
}
