//! Keeps the topics in the trash that an operator leaves behind.
//!
//! Their due times would run out with nobody watching, and an operator that came back weeks later
//! would delete them all at its start.

use anyhow::{Context, ensure};
use topickeeper_core::object::Metadata;
use topickeeper_kube::{Client, trash};
use topickeeper_terminal::tell;

/// Cancels the deletion of the entries in `namespace` whose resources `is_left` accepts.
pub(super) async fn keep(
    client: &Client,
    namespace: &str,
    is_left: impl Fn(&Metadata) -> bool,
) -> anyhow::Result<()> {
    let mut entries = match trash::list(client, Some(namespace)).await {
        Err(refusal) if refusal.code == Some(403) => {
            tell!(
                "warning: topics in the trash keep their due times, which an operator that comes \
                 back acts on; somebody who may should run `topickeeper release`: {refusal}"
            );
            return Ok(());
        }
        listed => listed.context("cannot list the trash")?.unwrap_or_default(),
    };
    entries.retain(|entry| is_left(&entry.origin));
    let mut failures = 0;
    for entry in entries.iter().filter(|entry| entry.is_doomed()) {
        let name = &entry.spec.topic_name;
        match trash::cancel_deletion(client, entry).await {
            Ok(()) => tell!("cancelled the due time of the topic {name:?}"),
            Err(error) => {
                tell!("error: cannot cancel the due time of the topic {name:?}: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(
        failures == 0,
        "some topics in the trash keep their due times, so the roles stay too; run this again"
    );
    if !entries.is_empty() {
        tell!(
            "note: what is in the trash stays there, with no due time ({} in all). Once an operator \
             watches its namespace again, applying a KafkaTopic takes its topic back, and \
             `topickeeper trash empty` deletes one",
            entries.len()
        );
    }
    Ok(())
}
