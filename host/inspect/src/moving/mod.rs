//! `move`: gives existing topics to a namespace, with no change in Kafka.
//!
//! A move is worked out from the cluster as it is, and remembers nothing. So one that was cut short
//! is finished by making it again.

mod apply;
mod choice;
mod policies;
mod render;
mod resource;
mod trial;
mod users;

use std::sync::Arc;

use anyhow::ensure;
use serde::Serialize;
use serde_json::Value;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::{LABEL_FORM, is_label_key, is_label_value};
use topickeeper_core::topic::Topic;
use topickeeper_kube::{Collection, path};
use topickeeper_settings::BadSetting;
use topickeeper_settings::flags::dns_label;

use self::policies::{Edits, PolicyChange};
use crate::import::tools::Included;
use crate::inventory::Holdings;
use crate::operator::Operator;
use crate::view::View;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "what")]
pub struct Wanted {
    /// Kafka names, or globs with * and ?
    #[arg(value_name = "TOPIC", required = true)]
    names: Vec<String>,

    /// The namespace that gets them
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_label)]
    to: String,

    /// Make an exception, with this reason, from each rule that would refuse one of them
    #[arg(long, value_name = "REASON", value_parser = reason)]
    exception: Option<String>,

    /// A further label for the new KafkaTopics. It can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,

    /// Go ahead though other teams' KafkaUsers lose the topics, unless the new owner grants them
    #[arg(long)]
    ignore_users: bool,

    #[command(flatten)]
    included: Included,
}

#[derive(Serialize)]
pub struct Move {
    /// What was left out on purpose, and what else the move brings about.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// What could cost data later.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// With any, nothing may be moved.
    #[serde(skip)]
    pub problems: Vec<String>,
    #[serde(skip)]
    collection: Collection,
    to: String,
    /// The one that gains comes first.
    policies: Vec<PolicyChange>,
    topics: Vec<Transfer>,
}

/// One topic on its way.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Transfer {
    kafka_name: String,
    topic_id: String,
    /// The resources that let it go.
    #[serde(serialize_with = "keys")]
    from: Vec<Arc<Topic>>,
    to: Key,
    /// `None` when the new resource is there already.
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<Value>,
    /// The new resource has the topic.
    arrived: bool,
}

impl Move {
    pub async fn make(operator: &Operator, wanted: &Wanted) -> anyhow::Result<Self> {
        let to = &wanted.to;
        ensure!(
            operator.scope.watches(to),
            BadSetting(format!(
                "--to: this operator does not watch {to}; add it to the operator's --watch first"
            ))
        );
        let view = View::take(operator, None).await?;
        view.needs_kafka("move")?;
        ensure!(
            view.resources.gaps.is_empty(),
            "move must see every KafkaTopic, since any could have one of these topics: {}",
            view.resources.gaps.join("; ")
        );
        let mut plan = Self {
            notes: view.trash_gap(true).into_iter().collect(),
            warnings: Vec::new(),
            problems: Vec::new(),
            collection: view.resources.collection,
            to: to.clone(),
            policies: Vec::new(),
            topics: Vec::new(),
        };
        let namespace = path::object("v1", None, "namespaces", to);
        if let Ok(None) = operator.client.find(&namespace).await {
            plan.problems.push(format!(
                "there is no namespace {to}; make it with `kubectl create namespace {to}`"
            ));
            return Ok(plan);
        }
        let holdings = Holdings::of(&view).await;
        let prefixes = plan.choose(&view, &holdings, wanted).await;
        if plan.topics.is_empty() {
            return Ok(plan);
        }
        let mut edits = Edits::new(&view, to)?;
        let names: Vec<_> = plan.topics.iter().map(|t| t.kafka_name.as_str()).collect();
        edits.give(&names, &prefixes);
        plan.try_out(&view, &mut edits, wanted).await?;
        if operator.scope.users && !wanted.ignore_users {
            plan.judge_users(&view);
        }
        plan.problems.extend(edits.excess());
        plan.policies = edits.into_changes().await?;
        Ok(plan)
    }

    /// True when the topics are where they should be, and nothing is left over.
    pub fn is_done(&self) -> bool {
        self.policies.is_empty() && self.topics.iter().all(Transfer::is_done)
    }

    /// True when both would write the same.
    pub fn is_same(&self, other: &Self) -> bool {
        serde_json::json!(self) == serde_json::json!(other)
    }
}

impl Transfer {
    fn is_done(&self) -> bool {
        self.arrived && self.from.is_empty()
    }
}

fn keys<S: serde::Serializer>(topics: &[Arc<Topic>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(topics.iter().map(|topic| topic.key()))
}

fn reason(text: &str) -> Result<String, &'static str> {
    match text.trim().chars().count() {
        1..=300 => Ok(text.trim().to_owned()),
        _ => Err("a reason has 1 to 300 characters"),
    }
}

fn label(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if is_label_key(key) && is_label_value(value) => {
            Ok((key.into(), value.into()))
        }
        _ => Err(format!("give KEY=VALUE, each {LABEL_FORM}")),
    }
}
