//! A plan for people.

use std::fmt;

use topickeeper_core::tenancy::Bytes;
use topickeeper_terminal::count;

use super::steps::{Action, Risk, Step};
use super::{Plan, Summary};
use crate::text::{one_line, table};

impl Step {
    /// Action, field, from, to and risk.
    pub(crate) fn cells(&self) -> [String; 5] {
        let action = match self.action {
            Action::Create => "create",
            Action::Adopt => "adopt",
            Action::Restore => "restore",
            Action::Trash => "trash",
            Action::Set => "set",
            Action::Unset => "unset",
            Action::Delete => "delete",
        };
        let to = match (self.action, &self.to) {
            (Action::Unset, Some(to)) => format!("{to} (the broker's)"),
            (Action::Unset, None) => "(the broker's)".into(),
            (_, to) => to.clone().unwrap_or_default(),
        };
        let risk = match (self.risk, self.at) {
            (None, None) => String::new(),
            (None, Some(at)) => format!("can be taken back until {at:.0}"),
            (Some(Risk::ShortensRetention), _) => "! SHORTENS RETENTION".into(),
            (Some(Risk::RemovesCopies), _) => "! REMOVES COPIES".into(),
            (Some(Risk::DeletesTopic), None) => "! DELETES THE TOPIC".into(),
            (Some(Risk::DeletesTopic), Some(at)) => format!("! DELETES THE TOPIC at {at:.0}"),
        };
        let copies = self
            .bytes_to_move
            .map(|bytes| format!("copies {}", amount(bytes)));
        let notes = (!risk.is_empty()).then_some(risk).into_iter().chain(copies);
        [
            action.into(),
            self.field.clone().unwrap_or_default(),
            self.from.clone().unwrap_or_default(),
            to,
            notes.collect::<Vec<_>>().join(", "),
        ]
    }
}

fn amount(bytes: Option<u64>) -> String {
    bytes.map_or("an unknown amount".into(), |bytes| Bytes(bytes).rounded())
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        lines.extend(
            self.pruned_policies
                .iter()
                .map(|key| format!("pruned   policy {key}")),
        );
        for policy in &self.policies {
            lines.extend(
                policy
                    .problems
                    .iter()
                    .map(|problem| format!("invalid  policy {}: {problem}", policy.key)),
            );
            lines.extend(
                policy
                    .warnings
                    .iter()
                    .map(|problem| format!("warning  policy {}: {problem}", policy.key)),
            );
        }
        for topic in &self.topics {
            let (key, name) = (&topic.key, topic.kafka_name.clone().unwrap_or_default());
            for step in &topic.changes {
                let [action, field, from, to, risk] = step.cells();
                rows.push([key.to_string(), name.clone(), action, field, from, to, risk]);
            }
            for finding in &topic.findings {
                lines.push(format!(
                    "{}  {key}: {finding}",
                    if finding.refuses() {
                        "refused"
                    } else {
                        "warning"
                    }
                ));
            }
            let anew = topic.name_if_made_anew.iter();
            lines.extend(anew.map(|anew| {
                format!("name     {key}: stays {name:?}, and would be {anew:?} if made anew")
            }));
            lines.extend(
                topic
                    .note
                    .iter()
                    .map(|note| format!("note     {key}: {note}")),
            );
        }
        lines.extend(self.access.iter().flat_map(|entry| entry.lines()));
        if !rows.is_empty() {
            writeln!(
                f,
                "{}",
                table(
                    [
                        "RESOURCE",
                        "KAFKA NAME",
                        "ACTION",
                        "FIELD",
                        "FROM",
                        "TO",
                        "RISK"
                    ],
                    &rows
                )
            )?;
        }
        if !lines.is_empty() {
            lines
                .iter()
                .try_for_each(|line| writeln!(f, "{}", one_line(line)))?;
            writeln!(f)?;
        }
        write!(f, "{}", self.summary)?;
        if !self.gaps.is_empty() {
            writeln!(
                f,
                "This plan is incomplete: not everything could be seen from here."
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if self.create + self.change + self.change_access + self.delete == 0 {
            parts.push("no changes in Kafka".to_owned());
        }
        let totals = [
            (self.create, "to create"),
            (self.adopt, "to adopt"),
            (self.restore, "to take back from the trash"),
            (self.change, "to change"),
            (self.shorten_retention, "with shorter retention"),
            (self.change_access, "with other access"),
            (self.trash, "to put in the trash"),
            (self.delete, "to delete"),
            (self.refused, "refused"),
            (self.warned, "warned about"),
            (self.grandfathered, "left running but refused if made anew"),
            (self.named_differently, "named differently if made anew"),
        ];
        parts.extend(
            totals
                .iter()
                .filter(|(total, _)| *total > 0)
                .map(|(total, what)| format!("{total} {what}")),
        );
        write!(f, "{}", count(self.resources, "KafkaTopic"))?;
        match self.users_and_grants {
            0 => {}
            1 => write!(f, ", and 1 user or grant")?,
            many => write!(f, ", and {many} users and grants")?,
        }
        writeln!(f, ": {}.", parts.join(", "))?;
        if let Some(bytes) = self.bytes_to_move {
            writeln!(f, "New replicas copy {} between brokers.", amount(bytes))?;
        }
        if self.invalid_policies > 0 {
            writeln!(f, "Invalid policies: {}.", self.invalid_policies)?;
        }
        if self.standing_findings > 0 {
            writeln!(
                f,
                "Not listed: {} that the files do not cause.",
                count(self.standing_findings, "finding")
            )?;
        }
        Ok(())
    }
}
