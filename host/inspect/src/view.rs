//! Everything that an operator would see, read once, and its verdict on that.

use std::collections::BTreeMap;
use std::sync::Arc;

use topickeeper_core::kafka::{LiveTopic, NamePrefixes};
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::Selection;
use topickeeper_core::topic::{Report, Topic};
use topickeeper_kafka::{Admin, KafkaAccess};
use topickeeper_settings::BadSetting;
use topickeeper_terminal::count;

use crate::evaluator::{Evaluator, Verdicts};
use crate::kafka::{self, KafkaView, WrongCluster};
use crate::operator::Operator;
use crate::resources::Resources;
use crate::text::some;

pub struct View<'a> {
    pub(crate) operator: &'a Operator,
    /// The namespace that the user asks about. The others still bear on its verdicts.
    pub(crate) focus: Option<&'a str>,
    pub(crate) evaluator: Evaluator,
    pub(crate) resources: Resources,
    pub(crate) kafka: KafkaView,
    /// Why `kafka` is assumed.
    pub(crate) outage: Option<String>,
    /// The way to Kafka, unless it is assumed.
    pub(crate) admin: Option<Arc<Admin>>,
    pub(crate) now: Verdicts,
    /// In a tenant's view, the dry run's own verdicts, which those in the statuses have replaced.
    pub(crate) guessed: BTreeMap<Key, Report>,
}

impl<'a> View<'a> {
    pub async fn take(operator: &'a Operator, focus: Option<&'a str>) -> anyhow::Result<Self> {
        operator.must_watch(focus)?;
        let resources = Resources::list(operator, focus).await?;
        match kafka::connect(operator).await {
            Err(error) if error.is::<WrongCluster>() => {
                Err(BadSetting(format!("{error}; correct it or --bootstrap-servers")).into())
            }
            access => {
                Self::of(
                    operator,
                    focus,
                    resources,
                    access.as_ref().map_err(|error| format!("{error:#}")),
                )
                .await
            }
        }
    }

    pub(crate) async fn of(
        operator: &'a Operator,
        focus: Option<&'a str>,
        resources: Resources,
        access: Result<&KafkaAccess, String>,
    ) -> anyhow::Result<Self> {
        let evaluator = Evaluator::new(operator)?;
        let admin = access.as_ref().ok().map(|access| access.admin());
        let read = async {
            let (admin, everything) = (access?.admin(), NamePrefixes::all());
            let read = tokio::try_join!(
                KafkaView::read(&admin, &everything),
                kafka::broker_defaults(operator, &admin)
            );
            let (mut view, defaults) =
                read.map_err(|error| format!("Kafka cannot be read from here: {error}"))?;
            view.snapshot.defaults = defaults;
            view.snapshot.brokers = admin.running_brokers().await.ok();
            view.find_unwritten(&admin, |_| true).await;
            view.find_sizes(&admin).await;
            if operator.scope.users {
                view.find_principals(&admin).await;
            }
            Ok::<_, String>(view)
        };
        let (kafka, outage) = match read.await {
            Ok(view) => (view, None),
            Err(outage) => {
                let ours = |topic: &&Topic| {
                    operator.scope.select_topic(&topic.metadata) == Selection::Ours
                };
                let mut view = KafkaView::assume(resources.topics.values().filter(ours));
                view.assume_trash(&resources.trash.entries);
                if let Some(tenant) = &operator.tenant {
                    view.assume_reported(&tenant.status, resources.topics.values());
                }
                let first = evaluator.evaluate(resources.inputs(), &view).await;
                view.assume_defaults(first.reports.values());
                (view, Some(outage))
            }
        };
        let now = evaluator.evaluate(resources.inputs(), &kafka).await;
        let mut view = Self {
            admin: admin.filter(|_| outage.is_none()),
            guessed: BTreeMap::new(),
            operator,
            focus,
            evaluator,
            resources,
            kafka,
            outage,
            now,
        };
        view.believe_statuses();
        Ok(view)
    }

    /// For a command that has nothing to say of assumed topics.
    pub(crate) fn needs_kafka(&self, command: &str) -> anyhow::Result<()> {
        match &self.outage {
            None => Ok(()),
            Some(outage) => anyhow::bail!(
                "{outage}; {command} needs it, so give --bootstrap-servers with an address that works here, or run this in the operator's pod"
            ),
        }
    }

    /// A topic whose counts are Kafka's own word or the operator's, and not assumed.
    pub(crate) fn known(&self, name: &str) -> Option<&LiveTopic> {
        let live = self.kafka.snapshot.topics.get(name);
        live.filter(|_| !self.kafka.assumed || self.reported(name).is_some())
    }

    pub(crate) fn shows(&self, namespace: &str) -> bool {
        self.focus.is_none_or(|focus| focus == namespace)
    }

    /// The gap that a trash which cannot be listed leaves, for a result that it `could_change`.
    pub(crate) fn trash_gap(&self, could_change: bool) -> Option<String> {
        self.resources.trash.unseen.clone().filter(|_| could_change)
    }

    /// True when sizes are hidden, and a quota on bytes has a compacted topic to count.
    pub(crate) fn says_sizes_are_hidden(&self, verdicts: &Verdicts) -> bool {
        if self.kafka.sizes_hidden.is_none() {
            return false;
        }
        let tenants = verdicts.dry_run.index().tenant_quotas().into_values();
        tenants.filter(|tenant| tenant.with_bytes).any(|tenant| {
            let mut topics = tenant.listed.select(&self.kafka.snapshot.topics);
            topics.any(|(_, live)| live.is_compacted())
        })
    }

    /// What could not be seen from here, so that these verdicts may not be the operator's.
    pub(crate) fn gaps(&self, verdicts: &Verdicts) -> Vec<String> {
        let mut gaps = self.resources.gaps.clone();
        gaps.extend(self.tenant().into_iter().flat_map(|t| self.tenants_gaps(t)));
        gaps.extend(self.outage.iter().filter(|_| self.tenant().is_none()).map(|outage| {
            format!("{outage}. Running topics are taken to be as their resources say, so drift, unowned topics and the broker's defaults are unknown")
        }));
        if let Some(refusal) = self.kafka.unreadable.values().next() {
            let names: Vec<_> = self.kafka.unreadable.keys().collect();
            gaps.push(format!(
                "Kafka will not describe {} ({}): {refusal}",
                count(names.len(), "topic"),
                some(&names)
            ));
        }
        if let Some(cause) = &self.kafka.sizes_hidden
            && self.says_sizes_are_hidden(verdicts)
        {
            gaps.push(format!("sizes on disk cannot be seen, because {cause}. So a quota counts a compacted topic by its retention.bytes here"));
        }
        gaps.extend(verdicts.unloaded.iter().map(|(source, why)| format!("from here, the module {source} {why}. The topics under it are shown as held or refused")));
        gaps
    }
}
