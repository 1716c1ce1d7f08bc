//! Taking a topic back from the trash.

use std::sync::Arc;

use super::{Binding, Reconciler, Stop, Wait};
use crate::effects::{ApiError, Reader, Writer};
use crate::index::Context;
use crate::kafka::LiveTopic;
use crate::object::{Finding, Kind, Reason, quoted};
use crate::tenancy::{Rules, Territory};
use crate::topic::trash::DeletedTopic;
use crate::topic::{Pin, Topic, Topics, naming};

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// Gives a resource with no pin the one that its namespace left in the trash, if it means that
    /// topic. From there on it is a running topic, whatever the policies now say of its name or size.
    pub(super) async fn take_back(&mut self, rules: &Rules) -> Result<(), Stop> {
        let topic = self.topic();
        if !self.topics(|_, context| context.watches.trash().is_usable()) {
            return Err(Wait::Trash.into());
        }
        let desired = self.desired_name().await?.name;
        let entries = self.topics(|t, context| candidates(t, context, &topic, desired.as_deref()));
        let of_hook = self.topics(|topics, context| {
            let pin = topics.hooks.left_for(&topic)?;
            let (territories, namespace) =
                (context.tenancy.territories(), &topic.metadata.namespace);
            // With an entry, another resource has had the topic since.
            let is_free = topics.trash.holding(pin).next().is_none();
            (is_free && !naming::is_frozen(territories, namespace, pin.name))
                .then(|| (pin.name.to_owned(), pin.id.to_owned()))
        });
        let of_hook = of_hook.as_ref().map(|(name, id)| Pin { name, id });
        let pins: Vec<_> = of_hook
            .into_iter()
            .chain(entries.iter().map(|e| e.pin()))
            .collect();
        for pin in pins {
            let live = self.observe(pin.name).await?;
            if let (None, Some(writer)) = (&live, self.writer) {
                super::removal::confirm_absence(writer, pin.name).await?;
            }
            if live.is_none_or(|live| live.id != pin.id) {
                continue;
            }
            let is_free = self.topics(|topics, _| {
                // The resource that left it may still be on its way out.
                let is_held = topics.claims.holders(pin).next().is_some();
                (!is_held).then(|| {
                    topics
                        .locks
                        .lock(pin.name, topic.key().of_kind(Kind::Topic))
                })
            });
            match is_free {
                Some(true) => return Ok(self.restore_pin(pin, rules).await?),
                Some(false) => return Err(Wait::Rivals.into()),
                None if self.topics(|t, _| t.claims.holders(pin).all(|h| h.is_deleting())) => {
                    return Err(Wait::LastOwner.into());
                }
                None => {}
            }
        }
        Ok(())
    }

    async fn restore_pin(&mut self, pin: Pin<'_>, rules: &Rules) -> Result<(), ApiError> {
        let topic = self.topic();
        self.write_metadata(
            self.uses_finalizers,
            naming::annotation(&topic, pin.name, rules),
        )
        .await?;
        self.status.topic_name = Some(pin.name.into());
        self.status.topic_id = Some(pin.id.into());
        self.write_pin().await?;
        self.report.binding = Some(Binding::Restored);
        Ok(())
    }

    /// A resource with a pin leaves no older entry for its topic behind, whatever becomes of it.
    pub(super) async fn remove_stale_entries(&self) -> Result<(), ApiError> {
        let topic = &self.report.topic;
        let (Some(pin), Some(writer)) = (topic.pin(), self.writer) else {
            return Ok(());
        };
        let is_stale = |entry: &&Arc<DeletedTopic>| entry.spec.resource_uid != topic.metadata.uid;
        let stale: Vec<_> =
            self.topics(|t, _| t.trash.holding(pin).filter(is_stale).cloned().collect());
        for entry in stale {
            writer.delete_object(&*entry).await?;
            self.topics(|topics, context| topics.entry_gone(context, &entry));
        }
        Ok(())
    }

    /// A tenant's topic in the trash is still that tenant's, as it was while its resource held it.
    pub(super) fn conflict_with_trash(
        &self,
        name: &str,
        live: &LiveTopic,
        rules: &Rules,
    ) -> Option<Finding> {
        let pin = Pin { name, id: &live.id };
        let is_anothers = self.topics(|topics, context| {
            topics.trash.holding(pin).any(|entry| {
                let namespace = &entry.origin.namespace;
                let theirs = &context.tenancy.rules(namespace).territory;
                ![&rules.territory, theirs].contains(&&Territory::Open)
                    && *theirs != rules.territory
                    && !naming::is_frozen(context.tenancy.territories(), namespace, name)
            })
        });
        is_anothers.then(|| {
            let message = format!(
                "Managed by a resource in another namespace, which has the Kafka name {}",
                quoted(name)
            );
            Finding::refuse(Reason::ResourceConflict, "conflict", "spec", message)
        })
    }
}

/// The entries that a resource could mean, the likeliest first: those of its namespace for a topic
/// that it names, and those that were left under its own name.
fn candidates(
    topics: &Topics,
    context: Context<'_>,
    topic: &Topic,
    desired: Option<&str>,
) -> Vec<Arc<DeletedTopic>> {
    let (trash, namespace) = (&topics.trash, &topic.metadata.namespace);
    let mut namesakes: Vec<_> = trash.left_by(&topic.key()).collect();
    namesakes.sort_by_key(|entry| std::cmp::Reverse(entry.spec.deleted_at));
    let named = |name: Option<&str>| name.map(|name| trash.named(name)).into_iter().flatten();
    let entries: Vec<_> = match topic.written_name() {
        Some(written) => trash.named(written).collect(),
        None => named(topic.restored_name())
            .chain(namesakes)
            .chain(named(desired))
            .collect(),
    };
    let territories = context.tenancy.territories();
    let is_ours = |entry: &&Arc<DeletedTopic>| {
        entry.origin.namespace == *namespace
            && !naming::is_frozen(territories, namespace, &entry.spec.topic_name)
    };
    entries.into_iter().filter(is_ours).cloned().collect()
}
