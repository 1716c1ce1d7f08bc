//! Taking over a topic that exists. It is all or nothing: a resource that is refused for any
//! reason neither pins the topic nor changes it.

use super::apply::Wanted;
use super::{Binding, Reconciler, Stop, quota};
use crate::effects::{Reader, Writer};
use crate::kafka::{LiveTopic, is_topic_id};
use crate::object::{Finding, Reason, quoted};
use crate::store::Health;
use crate::topic::confirmation::{self, Question};
use crate::topic::{CONFIRM_ANNOTATION, Pin, naming};

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn adopt(
        &mut self,
        wanted: &Wanted<'_>,
        live: &LiveTopic,
    ) -> Result<(), Stop> {
        let (topic, name) = (self.topic(), wanted.name);
        let is_own = self.creating.as_deref() == Some(name);
        let mut binding = (!is_own).then_some(Binding::Adopted);
        if let Some(pin) = topic.pin().filter(|_| !topic.confirms_topic_id(&live.id)) {
            if !self.has_held_records(name, live).await {
                binding = Some(Binding::Replaced);
            } else {
                let question = Question::other_topic(name, pin.id, &live.id);
                self.report
                    .findings
                    .splice(..0, confirmation::findings(&topic, &[question]));
                self.refuse_adoption(wanted, !is_own);
                return Ok(());
            }
        }
        self.refuse_adoption(wanted, binding == Some(Binding::Adopted));

        let views = self.views_with_moves(wanted, live).await?;
        let mut update = self.plan(wanted, &views);
        self.refuse_replicas(wanted, &views, &mut update, true)
            .await?;
        self.await_confirmations(wanted, &views, &mut update).await;
        if self.is_refused() {
            return Ok(());
        }
        let (rules, effective) = (wanted.rules, &wanted.review.effective);
        let usage = self
            .reserve_for_update(rules, effective, views.newest(), &mut update)
            .await?;
        if self.is_refused() {
            return Ok(());
        }
        // Kafka takes or refuses a topic's configs as a whole. So with this, it does both or neither.
        if let (Some(total), Some(writer), false) =
            (update.partitions, self.writer, update.config.is_empty())
        {
            writer.validate_partitions(name, total).await?;
        }
        self.take(wanted, true).await?;
        let is_put_off = self.put_off_min_in_sync(name, &views, &mut update);
        self.alter(name, live, &update, usage, true).await;
        if self.is_refused() {
            return Ok(());
        }

        self.pin(name, &live.id);
        // With no id to pin, every reconcile is an adoption, and only the first is news.
        let is_news = is_topic_id(&live.id) || topic.status.topic_name.as_deref() != Some(name);
        self.report.binding = binding.filter(|_| is_news);
        if binding == Some(Binding::Replaced) {
            self.report.findings.push(replaced(name, Some(&live.id)));
        }
        self.change_replicas(wanted, &views, update.replicas, is_put_off)
            .await;
        Ok(())
    }

    /// Lists beside a conflict all that would refuse the resource once the holder has gone.
    pub(super) async fn wait_as_heir(
        &mut self,
        wanted: &Wanted<'_>,
        conflict: Finding,
        live: Option<&LiveTopic>,
    ) -> Result<(), Stop> {
        self.report.findings.insert(0, conflict);
        match live {
            Some(live) => {
                let (name, id) = (wanted.name, live.id.as_str());
                let is_handed_over = self.topics(|topics, context| {
                    let mut holders = topics.claims.holders(Pin { name, id });
                    context.watches.trash() != Health::Waived
                        && holders
                            .any(|h| h.metadata.namespace == self.report.topic.metadata.namespace)
                });
                self.refuse_adoption(wanted, !is_handed_over);
                let views = self.views(wanted.name, live);
                let mut update = self.plan(wanted, &views);
                self.refuse_replicas(wanted, &views, &mut update, true)
                    .await?;
            }
            None => self
                .report
                .findings
                .extend(wanted.review.findings.iter().cloned()),
        }
        self.report.findings.retain(Finding::refuses);
        self.creating = None;
        Ok(())
    }

    /// What the policies say against it.
    fn refuse_adoption(&mut self, wanted: &Wanted<'_>, needs_admission: bool) {
        let findings = &mut self.report.findings;
        if needs_admission && !wanted.rules.admitted {
            let namespace = &self.report.topic.metadata.namespace;
            findings.push(naming::not_admitted(
                self.index.lock().scope(),
                namespace,
                wanted.name,
            ));
        }
        findings.extend(wanted.review.findings.iter().cloned());
        findings.extend(quota::shut_out(wanted.rules, wanted.name));
    }

    /// The warning of a replaced topic stays until somebody has edited or acknowledged it.
    pub(super) fn keep_replaced_warning(&mut self, name: &str, id: &str) {
        let topic = &self.report.topic;
        if topic
            .status
            .warnings(Reason::TopicReplaced)
            .next()
            .is_some()
            && topic.status.observed_generation == Some(topic.metadata.generation)
            && !topic.confirms_topic_id(id)
        {
            self.report.findings.push(replaced(name, Some(id)));
        }
    }
}

pub(super) fn replaced(name: &str, new_id: Option<&str>) -> Finding {
    let mut message = format!(
        "the topic {} that this resource was bound to is gone from Kafka, with its records, and an \
         empty one takes its place",
        quoted(name)
    );
    if let Some(id) = new_id {
        message += &format!(
            "; to clear this warning, add the annotation {CONFIRM_ANNOTATION}: \"topicId={id}\""
        );
    }
    Finding::warn(Reason::TopicReplaced, "replaced", "spec", message)
}
