//! The review of one KafkaUser or KafkaTopicGrant. Kafka is not asked, so whether a principal is
//! somebody else's shows only in the status.

use std::sync::Arc;

use jiff::Timestamp;
use topickeeper_core::dry_run::Snapshot;
use topickeeper_core::index::Object;
use topickeeper_core::object::{Finding, Key, Kind};
use topickeeper_inspect::evaluator::Inputs;
use topickeeper_inspect::kafka::KafkaView;
use topickeeper_kube::read_object;
use topickeeper_kube::watch::Sink;

use super::decision::Decision;
use super::reviewer::Reviewer;

impl Reviewer {
    pub(super) async fn decide_on_access(
        &self,
        mut inputs: Inputs,
        new: &Object,
        old: Option<&Object>,
    ) -> Decision {
        let namespace = &new.metadata().namespace;
        let names = [new]
            .into_iter()
            .chain(old)
            .flat_map(|object| match object {
                Object::User(user) => user.topic_names(),
                Object::Grant(grant) => grant
                    .in_force()
                    .map_or_else(Vec::new, |spec| spec.topics.clone()),
                _ => Vec::new(),
            });
        inputs.topics = names
            .flat_map(|name| self.cache.rivals(&name, &Key::default()))
            .collect();
        self.cache.read(|index| {
            let users = index.users();
            // Grants that were read past the watch count instead.
            if inputs.access.is_empty() {
                inputs
                    .access
                    .extend(users.grants().to(namespace).cloned().map(Object::Grant));
            }
            if index.tenancy().rules(namespace).users.max.is_some() {
                let peers = users
                    .iter()
                    .filter(|user| user.metadata.namespace == *namespace);
                inputs
                    .access
                    .extend(peers.map(Arc::clone).map(Object::User));
            }
        });
        let findings = self.findings(&inputs, new).await;
        let standing = match old.filter(|_| findings.iter().any(Finding::refuses)) {
            Some(old) => self.findings(&inputs, old).await,
            None => Vec::new(),
        };
        Decision::on_access(&findings, &standing)
    }

    /// Reads the grants past the watch, for a user that would be refused. True when it did.
    pub(super) async fn refresh_grants(
        &self,
        inputs: &mut Inputs,
        subject: &Object,
    ) -> anyhow::Result<bool> {
        if subject.kind() != Kind::User {
            return Ok(false);
        }
        let listed = topickeeper_inspect::users::list(&self.operator, Kind::Grant).await?;
        let grants = listed
            .into_iter()
            .filter_map(|json| read_object(Kind::Grant, json).ok());
        inputs.access = grants.collect();
        Ok(true)
    }

    async fn findings(&self, inputs: &Inputs, subject: &Object) -> Vec<Finding> {
        let (mut inputs, key) = (inputs.clone(), subject.key());
        inputs.access.push(subject.clone());
        let verdicts = self
            .evaluator
            .evaluate(inputs, &KafkaView::assume([]))
            .await;
        let (kafka, now) = (Snapshot::default(), Timestamp::now());
        let reports = verdicts
            .dry_run
            .run_access_on(vec![key.clone()], &kafka, now);
        reports.findings(&key).to_vec()
    }
}
