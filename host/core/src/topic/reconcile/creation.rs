//! Creating a resource's topic.

use super::adoption::replaced;
use super::apply::Wanted;
use super::{Binding, Reconciler, Stop, Wait};
use crate::effects::{Reader, Writer};
use crate::kafka::{KafkaErrorKind, NewTopic};
use crate::object::{Condition, Reason};
use crate::topic::{Change, Status, plan};

/// Its message is the name of a topic that is being created. A namespace that may adopt nothing
/// needs it to be given its own topic after a crash. It is in the status, which tenants cannot write.
pub(super) const CONDITION: &str = "Creating";

pub(super) fn on_record(status: &Status) -> Option<&str> {
    Some(&status.condition(CONDITION)?.message)
}

pub(super) fn condition(name: &str) -> Condition {
    Condition::new(CONDITION, CONDITION, name)
}

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn create(&mut self, wanted: &Wanted<'_>) -> Result<(), Stop> {
        let (name, rules, effective) = (wanted.name, wanted.rules, &wanted.review.effective);
        self.report
            .findings
            .extend(wanted.review.findings.iter().cloned());
        if self.is_refused() {
            self.creating = None;
            return Ok(());
        }
        let usage = self.reserve_for_creation(rules, effective).await;
        if matches!(usage, Err(Stop::Refused(_))) {
            self.creating = None;
        }
        let usage = usage?;
        self.take(wanted, true).await?;
        let new = plan::creation(effective, wanted.spec, !rules.is_ungoverned());
        let had_pin = self.report.topic.pin().is_some();
        let Some(writer) = self.writer else {
            self.record_usage(name, Some(usage));
            self.created(wanted, new);
            self.report
                .findings
                .extend(had_pin.then(|| replaced(name, None)));
            return Ok(());
        };

        let was_tried = self.creating.as_deref() == Some(name);
        if !rules.admitted && !was_tried {
            if self.report.topic.status.failure() == Some(Reason::KafkaError.as_str()) {
                // What Kafka goes on refusing would cost two writes of the status at each try.
                writer.validate_create(&new).await?;
            }
            self.write_creating(name).await?;
            self.ensure_current()?;
        }
        let answer = writer.create(&new).await;
        let failure = answer.as_ref().err().map(|error| error.kind);
        match failure {
            None | Some(KafkaErrorKind::Unavailable) => self.record_usage(name, Some(usage)),
            Some(KafkaErrorKind::AlreadyExists) if was_tried => {}
            Some(_) => self.creating = None,
        }
        if failure != Some(KafkaErrorKind::AlreadyExists) {
            answer?;
            self.created(wanted, new);
            let old_id = self.report.topic.pin().map(|pin| pin.id.to_owned());
            if let Some(id) = self.await_id(name, old_id.as_deref()).await? {
                self.pin(name, &id);
                self.status.replicas_change = None;
                if had_pin {
                    self.report.binding = Some(Binding::Replaced);
                    self.report.findings.push(replaced(name, Some(&id)));
                }
                return Ok(());
            }
        }
        // Whose topic that is, the next reconcile will see.
        Err(Wait::NotShown.into())
    }

    fn created(&mut self, wanted: &Wanted<'_>, new: NewTopic) {
        self.report.changes.push(Change::Create(new));
        self.report
            .findings
            .extend(self.options.alterable.warnings(wanted.spec));
    }
}
