//! Who gets a name that several resources ask for: the holder, else the oldest.

use std::sync::Arc;

use super::{Claims, Entry, Standing, is_entitled};
use crate::index::Context;
use crate::object::{Finding, Reason, quoted};
use crate::topic::{NAME_ANNOTATION, Pin, Topic};

#[derive(Debug)]
pub(crate) enum Claim {
    Won,
    Lost(Finding),
    /// It cannot be told yet. The resource is enqueued when it can.
    Wait,
}

impl Claims {
    /// Taking or deleting an existing topic needs every possible rival in view. Creating a topic
    /// and looking after one's own do not, so a namespace that is out of sight holds up little.
    pub(crate) fn claim(
        &mut self,
        context: Context<'_>,
        topic: &Topic,
        name: &str,
        live_id: Option<&str>,
    ) -> Claim {
        let key = topic.key();
        if let Some(conflict) = self.conflict(context, topic, name, live_id) {
            return Claim::Lost(conflict);
        }
        if live_id.is_some()
            && (!holds(topic, live_id) || topic.is_deleting())
            && self.is_blind_to(context, name)
        {
            self.waiting_for_view.insert(key);
            return Claim::Wait;
        }
        Claim::Won
    }

    /// The resources that are pinned to this very topic.
    pub(crate) fn holders<'a>(&'a self, pin: Pin<'a>) -> impl Iterator<Item = &'a Arc<Topic>> {
        let pinned = self
            .entries_for(pin.name)
            .take_while(|entry| entry.topic.pin().is_some());
        let holding =
            pinned.filter(move |e| e.standing == Standing::Claims && holds(&e.topic, Some(pin.id)));
        holding.map(|entry| &entry.topic)
    }

    pub(crate) fn conflict(
        &self,
        context: Context<'_>,
        topic: &Topic,
        name: &str,
        live_id: Option<&str>,
    ) -> Option<Finding> {
        // Less is better. Strimzi can leave an id in a loser's status, hence the third test.
        let standing = |topic: &Topic| {
            let pin = topic.pin();
            let pinned_loser = pin.is_some() && topic.lost_conflict();
            (
                !holds(topic, live_id),
                pin.is_none(),
                pinned_loser,
                topic.rank(),
            )
        };
        let key = topic.key();
        let mut best = (standing(topic), None);
        for other in self
            .entries_for(name)
            .filter(|other| other.topic.key() != key)
        {
            let standing = standing(&other.topic);
            if standing < best.0 && other.has_valid_claim(context, live_id) {
                best = (standing, Some(other));
            } else if standing > best.0 && other.topic.pin().is_none() {
                // The rest are younger still.
                break;
            }
        }
        Some(conflict_with(best.1?, topic, name))
    }

    /// The conflict of a resource that is refused before Kafka is asked, if it waits for a topic.
    pub(crate) fn conflict_of_heir(
        &self,
        context: Context<'_>,
        heir: &Topic,
        name: &str,
    ) -> Option<Finding> {
        let namespace = &heir.metadata.namespace;
        let mut holders = self
            .entries_for(name)
            .take_while(|e| e.topic.pin().is_some());
        let holder = holders.find(|holder| {
            holder.standing == Standing::Claims
                && holder.claimed.as_deref() == Some(name)
                && (holder.topic.metadata.namespace == *namespace
                    || (is_entitled(context, namespace, name)
                        && holder.has_valid_claim(context, None)))
        });
        Some(conflict_with(holder?, heir, name))
    }
}

impl Entry {
    /// A pin reaches outside its territory only for the very topic that it was made for. It could
    /// otherwise be carried in from another cluster, by a change of label, to block a name here.
    pub(super) fn has_valid_claim(&self, context: Context<'_>, live_id: Option<&str>) -> bool {
        let passes = |name: &String| is_entitled(context, &self.topic.metadata.namespace, name);
        self.standing == Standing::Claims
            && (holds(&self.topic, live_id) || self.claimed.as_ref().is_some_and(passes))
    }
}

/// True when a resource's pin is for this very topic.
pub(super) fn holds(topic: &Topic, live_id: Option<&str>) -> bool {
    topic.pin().is_some_and(|pin| Some(pin.id) == live_id)
}

fn conflict_with(holder: &Entry, topic: &Topic, name: &str) -> Finding {
    let mut message = match holder.topic.key() {
        holder if holder.namespace == topic.metadata.namespace => format!("Managed by {holder}"),
        _ => "Managed by a resource in another namespace".to_owned(),
    };
    message += &format!(", which has the Kafka name {}", quoted(name));
    if holder.claimed.as_deref() != Some(name) {
        message += " ('.' and '_' count as the same)";
    }
    let field = match topic.written_name() {
        Some(_) => "spec.topicName",
        None if topic.pin().is_none() && topic.annotation(NAME_ANNOTATION) == Some(name) => {
            message += &format!("; this resource asks for it by the annotation {NAME_ANNOTATION}");
            "metadata.name"
        }
        None => "metadata.name",
    };
    Finding::refuse(Reason::ResourceConflict, "conflict", field, message)
}
