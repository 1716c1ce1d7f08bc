//! Demands enough replicas, and a `min.insync.replicas` that suits them.

use built_in_heap as _;
use serde::Deserialize;
use topickeeper_policy::{Finding, Policy, Result, Review, field};

topickeeper_policy::export!(Durability);

const MIN_INSYNC: &str = "min.insync.replicas";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Durability {
    min_replicas: u16,
    min_insync_replicas: u16,
    /// How many replicas may be down while writes with `acks=all` still succeed.
    spare_replicas: u16,
}

impl Policy for Durability {
    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let topic = &review.effective;
        let replicas = Value {
            noun: "the number of replicas",
            field: field::REPLICAS.into(),
            count: topic.replicas,
        };
        let insync = Value {
            noun: MIN_INSYNC,
            field: field::config(MIN_INSYNC),
            // Text that is no number must not pass as a large one.
            count: (topic.config.get(MIN_INSYNC))
                .map(|config| config.value.trim().parse().unwrap_or(0)),
        };
        let mut findings = Vec::new();
        findings.extend(replicas.at_least(self.min_replicas, "min-replicas", review));
        findings.extend(insync.at_least(self.min_insync_replicas, "min-insync-replicas", review));
        findings.extend(self.review_spares(&replicas, &insync, review));
        Ok(findings)
    }
}

impl Durability {
    fn review_spares(&self, replicas: &Value, insync: &Value, review: &Review) -> Vec<Finding> {
        const RULE: &str = "spare-replicas";
        let spare = u32::from(self.spare_replicas);
        let (Some(have), Some(need)) = (replicas.count, insync.count) else {
            let unknown = [replicas, insync]
                .into_iter()
                .filter(|value| spare > 0 && value.count.is_none());
            return unknown
                .map(|value| value.unknown(RULE, "", review))
                .collect();
        };
        let wanted = need.saturating_add(spare);
        if have >= wanted {
            return Vec::new();
        }
        let with_spares = match spare {
            0 => String::new(),
            _ => format!(" with {spare} to spare"),
        };
        let mut message = format!(
            "{MIN_INSYNC} {need} needs {wanted} replicas{with_spares}, and the topic has {have}; set spec.replicas to {wanted}"
        );
        let highest = have.saturating_sub(spare);
        if highest >= u32::from(self.min_insync_replicas).max(1) {
            message += &format!(", or {MIN_INSYNC} to {highest}");
        }
        // A refusal stops changes to its own field only, so it must name the one that is changing.
        let live = review.live.as_ref();
        let is_shrinking = live.is_some_and(|live| have < live.replicas);
        let is_raised =
            live.is_some_and(|live| live.config.get(MIN_INSYNC) != Some(&need.to_string()));
        let fields = [
            (replicas, is_shrinking),
            (insync, is_raised || !is_shrinking),
        ];
        (fields.iter().filter(|(_, at_fault)| *at_fault))
            .map(|(value, _)| Finding::refuse(RULE, &value.field, &message))
            .collect()
    }
}

struct Value {
    noun: &'static str,
    field: String,
    count: Option<u32>,
}

impl Value {
    fn at_least(&self, least: u16, rule: &str, review: &Review) -> Option<Finding> {
        let Self { noun, field, .. } = self;
        let remedy = format!(" to {least} or more");
        match self.count {
            // Kafka itself demands one.
            _ if least <= 1 => None,
            Some(count) if count >= least.into() => None,
            Some(count) => Some(Finding::refuse(
                rule,
                field,
                format!("{noun} is {count}; set {field}{remedy}"),
            )),
            None => Some(self.unknown(rule, &remedy, review)),
        }
    }

    fn unknown(&self, rule: &str, remedy: &str, review: &Review) -> Finding {
        let Self { noun, field, .. } = self;
        let message = format!(
            "{noun} is left to the broker's default, which is not known; set {field}{remedy}"
        );
        review.request.unknown(rule, field, message)
    }
}
