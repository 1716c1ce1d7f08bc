//! Entries as a table, or as data.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::object::Key;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_terminal::count;

use crate::text::table;

#[derive(Serialize)]
pub struct Listing {
    entries: Vec<Row>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    kafka_name: String,
    topic_id: String,
    origin: Key,
    deleted_at: Timestamp,
    due: Option<Timestamp>,
    /// Absent until the operator has looked.
    in_use: Option<bool>,
    /// Why it outlasts its due time.
    held: Option<String>,
}

pub(crate) fn due_text(due: Option<Timestamp>) -> String {
    due.map_or("never".into(), |due| format!("{due:.0}"))
}

impl Listing {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a DeletedTopic>) -> Self {
        let row = |entry: &DeletedTopic| Row {
            name: entry.metadata.name.clone(),
            kafka_name: entry.spec.topic_name.clone(),
            topic_id: entry.spec.topic_id.clone(),
            origin: entry.origin.key(),
            deleted_at: entry.spec.deleted_at,
            due: entry.spec.due,
            in_use: (!entry.status.conditions.is_empty()).then(|| entry.is_in_use()),
            held: entry.held().map(|held| held.message.clone()),
        };
        Self {
            entries: entries.into_iter().map(row).collect(),
        }
    }

    pub fn table(&self) -> String {
        let cells = |row: &Row| {
            let in_use = match row.in_use {
                Some(true) => "yes",
                Some(false) => "no",
                None => "?",
            };
            [
                row.name.clone(),
                row.kafka_name.clone(),
                row.origin.to_string(),
                due_text(row.due),
                in_use.into(),
                row.held.clone().unwrap_or_default(),
            ]
        };
        let rows: Vec<_> = self.entries.iter().map(cells).collect();
        table(
            ["NAME", "KAFKA NAME", "FROM", "DUE", "IN USE", "HELD"],
            &rows,
        )
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entries.len() {
            0 => writeln!(f, "The trash is empty."),
            total => writeln!(
                f,
                "{}\n{} in the trash. Applying a KafkaTopic again takes its topic back.",
                self.table(),
                count(total, "topic")
            ),
        }
    }
}
