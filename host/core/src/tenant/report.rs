//! What a namespace's KafkaTenant should say. It names nothing of another tenant's.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Defaults, Limits, OperatorView, PolicyExcerpt, Sums, Survey, TenantModule, TenantStatus,
    TopicUse, TrashedTopic, Use,
};
use crate::index::Index;
use crate::kafka::Pairs;
use crate::object::{Condition, Reason, join, quoted, stamp};
use crate::tenancy::scope::Namespaces;
use crate::tenancy::{Bytes, Dimension, Mode, Quota, Rules, Territory};
use crate::topic::{Alterable, DeletedTopic};

/// Of each list, as JSON. All of them together stay under what etcd takes.
const MOST_BYTES: usize = 128 << 10;
/// Sizes move all the time, and each move would be a write.
const SIZES_LAST: SignedDuration = SignedDuration::from_hours(1);

/// The names of the lists that were cut.
#[derive(Default)]
struct Truncated(BTreeSet<String>);

impl Truncated {
    fn fit<T: Serialize, C: FromIterator<T>>(
        &mut self,
        list: &str,
        items: impl IntoIterator<Item = T>,
    ) -> C {
        let mut bytes = 0;
        let fitting = items.into_iter().take_while(|item| {
            bytes += serde_json::to_vec(item).map_or(0, |json| json.len());
            bytes <= MOST_BYTES
        });
        let fitting = fitting.collect();
        self.0.extend((bytes > MOST_BYTES).then(|| list.to_owned()));
        fitting
    }
}

impl Index {
    pub(super) fn tenant_status(
        &self,
        namespace: &str,
        last: &TenantStatus,
        now: Timestamp,
    ) -> TenantStatus {
        let (rules, territories) = (
            self.tenancy().rules(namespace),
            self.tenancy().territories(),
        );
        let mut cut = Truncated::default();
        let mut conditions = conditions(&rules);
        stamp(&mut conditions, &last.conditions, now);
        let quota = quota(&rules);
        let usage = match &self.tenants.survey {
            Some(survey) => {
                let new = self.tenant_use(namespace, &rules, survey, &mut cut);
                let most = quota.as_ref().and_then(|quota| quota.bytes);
                let standing = last.usage.clone().filter(|old| old.stands_for(&new, most));
                standing.or(Some(new))
            }
            // Until Kafka has been asked, the last figures stand, so that a restart writes nothing.
            None => {
                let of_usage = last.truncated.iter().filter(|l| l.starts_with("usage"));
                cut.0.extend(of_usage.cloned());
                last.usage.clone()
            }
        };
        let may_tell = |name: &str| self.topics().may_tell(self.context(), namespace, name);
        let excerpts = territories.excerpts(namespace, &rules.listed, may_tell);
        let excerpts = excerpts.map(|(key, spec)| {
            let faults = rules.faults.iter().filter(|fault| fault.policy == key);
            let problems: Vec<_> = faults.map(|fault| &fault.problem).collect();
            PolicyExcerpt {
                name: key.name,
                spec,
                error: (!problems.is_empty()).then(|| join(&problems)),
            }
        });
        let trash = self.topics().trash().left_in(namespace);
        let (deletion, deletion_delay) = rules.protection();
        TenantStatus {
            conditions,
            operator: self.operator_view(namespace),
            topic_name_prefix: match rules.territory {
                Territory::Shut(_) => None,
                _ => Some(rules.prefix.clone()),
            },
            admitted: rules.admitted,
            owned_topics: cut.fit("ownedTopics", territories.owned_by(&rules.territory)),
            reserved_prefixes: cut.fit(
                "reservedPrefixes",
                territories.reserved_in(namespace, &rules.listed),
            ),
            limits: limits(&rules, &mut cut),
            defaults: defaults(&rules, &mut cut),
            modules: cut.fit("modules", modules(&rules)),
            quota,
            usage,
            deletion,
            deletion_delay,
            trash: cut.fit("trash", trash.map(|entry| trashed(entry))),
            grants: cut.fit("grants", self.grants_received(namespace)),
            policies: cut.fit("policies", excerpts),
            truncated: cut.0.into_iter().collect(),
        }
    }

    fn operator_view(&self, namespace: &str) -> OperatorView {
        let (scope, options) = (self.scope(), self.topics().options());
        OperatorView {
            namespace: scope.operator_namespace.clone(),
            cluster_namespace: scope.cluster_namespace.clone(),
            home_namespace: scope.home.clone(),
            labels: scope.labels_needed_in(namespace),
            watches_all_namespaces: scope.watch == Namespaces::All,
            trusts_namespace_policies: scope.trust_namespace_policies,
            alterable_configs: match &options.alterable {
                Alterable::All => None,
                Alterable::Only(keys) => Some(keys.clone()),
            },
            cruise_control: options.cruise_control,
        }
    }

    fn tenant_use(
        &self,
        namespace: &str,
        rules: &Rules,
        survey: &Survey,
        cut: &mut Truncated,
    ) -> Use {
        let own = survey.of_tenant(self.tenancy().territories(), &rules.territory);
        let sums: Sums = own.iter().map(|(_, topic)| *topic).sum();
        let on_bytes = rules.quota.iter().any(|l| l.dimension == Dimension::Bytes);
        let told = own.into_iter();
        let told = told.filter(|(name, _)| self.topics().may_tell(self.context(), namespace, name));
        let by_topic = told.map(|(name, topic)| {
            let counted = survey.topics_counted.get(name).filter(|_| on_bytes);
            let copies = u128::from(topic.partitions) * u128::from(topic.replicas);
            let limited = counted.filter(|usage| usage.unlimited + usage.measured == 0);
            let holders = self.topics().claimants(name);
            let mut holders = holders.filter(|t| t.pin().is_some_and(|pin| pin.name == name));
            TopicUse {
                name: name.clone(),
                partitions: topic.partitions,
                replicas: topic.replicas,
                size_bytes: topic.size,
                retention_bytes: limited.and_then(|u| u.bytes.checked_div(copies)?.try_into().ok()),
                compacted: counted.is_some_and(|usage| usage.measured > 0),
                held_elsewhere: holders.any(|holder| holder.metadata.namespace != namespace),
            }
        });
        let counted = survey.tenants_counted.get(&rules.territory);
        Use {
            reported_at: Timestamp::from_second(survey.taken.as_second()).unwrap_or_default(),
            topics: sums.topics,
            partitions: sums.partitions,
            size_bytes: sums.size_bytes,
            bytes: counted.filter(|_| on_bytes).map(|usage| usage.bytes_text()),
            by_topic: cut.fit("usage.byTopic", by_topic),
        }
    }
}

impl Use {
    /// True when `new` is not worth a write. `most` is the quota on bytes.
    fn stands_for(&self, new: &Self, most: Option<Bytes>) -> bool {
        let undated = |usage: &Self| Self {
            reported_at: Timestamp::UNIX_EPOCH,
            ..usage.clone()
        };
        let shape = |usage: &Self| {
            let without_size = |topic: &TopicUse| TopicUse {
                size_bytes: topic.size_bytes.map(|_| 0),
                ..topic.clone()
            };
            let topics: Vec<_> = usage.by_topic.iter().map(without_size).collect();
            (
                usage.topics,
                usage.partitions,
                usage.bytes.is_some(),
                topics,
            )
        };
        let counted = |usage: &Self| Some(Bytes::try_from(json!(usage.bytes)).ok()?.0);
        let is_over = |usage| counted(usage).zip(most).map(|(bytes, most)| bytes > most.0);
        let are_close = |old: Option<u64>, new: Option<u64>| match (old, new) {
            (Some(old), Some(new)) => old.abs_diff(new) <= old / 10,
            _ => old == new,
        };
        undated(self) == undated(new)
            || (new.reported_at.duration_since(self.reported_at) < SIZES_LAST
                && shape(self) == shape(new)
                && are_close(self.size_bytes, new.size_bytes)
                && are_close(counted(self), counted(new))
                && is_over(self) == is_over(new))
    }
}

fn conditions(rules: &Rules) -> Vec<Condition> {
    if !rules.faults.is_empty() {
        let describe = |f: &crate::tenancy::Fault| format!("policy {}: {}", f.policy, f.problem);
        let problems: Vec<_> = rules.faults.iter().map(describe).collect();
        return Condition::failure(Reason::PolicyError, &join(&problems), false);
    }
    if let Territory::Shut(prefix) = &rules.territory {
        let message = format!(
            "the default prefix {} is taken or reserved; a platform policy must give this \
             namespace a topicNamePrefix",
            quoted(prefix)
        );
        return Condition::failure(Reason::PolicyViolation, &message, false);
    }
    vec![Condition::new("Ready", "", "")]
}

/// The policies' own fields as they are in force, the platform's first, each with its mode.
fn fields(rules: &Rules) -> impl Iterator<Item = (Value, Mode)> {
    let steps = rules.steps.iter().filter(|step| step.name.is_none());
    steps.filter_map(|step| Some((serde_json::from_str(&step.module.settings).ok()?, step.mode)))
}

fn limits(rules: &Rules, cut: &mut Truncated) -> Limits {
    let enforced = fields(rules).filter(|(_, mode)| *mode == Mode::Enforce);
    let enforced: Vec<Limits> = enforced
        .filter_map(|(fields, _)| serde_json::from_value(fields).ok())
        .collect();
    let most_partitions = enforced.iter().filter_map(|limits| limits.max_partitions);
    let lists = enforced.iter().filter_map(|l| l.allowed_configs.as_ref());
    let allowed = lists.map(BTreeSet::from_iter).reduce(|a, b| &a & &b);
    Limits {
        max_partitions: most_partitions.chain(rules.default_max_partitions).min(),
        max_replicas: enforced.iter().filter_map(|l| l.max_replicas).min(),
        allowed_configs: allowed
            .map(|keys| cut.fit("limits.allowedConfigs", keys.into_iter().cloned())),
    }
}

fn defaults(rules: &Rules, cut: &mut Truncated) -> Defaults {
    let given = fields(rules).filter_map(|(mut fields, _)| {
        serde_json::from_value::<Pairs>(fields.get_mut("defaults")?.take()).ok()
    });
    // The namespace's own come last, and win.
    let config: Pairs = given.flatten().collect();
    Defaults {
        partitions: rules.default_partitions,
        replicas: rules.default_replicas,
        config: cut.fit("defaults.config", config),
    }
}

fn modules(rules: &Rules) -> impl Iterator<Item = TenantModule> {
    rules.steps.iter().filter_map(|step| {
        Some(TenantModule {
            name: step.name.clone()?,
            source: step.module.source.to_string(),
            policy: step.policy.to_string(),
            mode: step.mode,
        })
    })
}

fn quota(rules: &Rules) -> Option<Quota> {
    let lowest = |dimension| {
        let enforced = rules.quota.iter().filter(|l| l.mode == Mode::Enforce);
        let limits = enforced.filter(|limit| limit.dimension == dimension);
        limits.map(|limit| limit.most).min()
    };
    let quota = Quota {
        topics: lowest(Dimension::Topics),
        partitions: lowest(Dimension::Partitions),
        bytes: lowest(Dimension::Bytes).map(Bytes),
    };
    (quota != Quota::default()).then_some(quota)
}

fn trashed(entry: &DeletedTopic) -> TrashedTopic {
    let spec = Some(&entry.spec.manifest["spec"]).filter(|spec| spec.is_object());
    TrashedTopic {
        topic_name: entry.spec.topic_name.clone(),
        topic_id: entry.spec.topic_id.clone(),
        entry: entry.metadata.name.clone(),
        resource: entry.origin.name.clone(),
        spec: spec.cloned().unwrap_or(json!({})),
        deleted_at: entry.spec.deleted_at,
        due: entry.spec.due,
        in_use: entry.is_in_use(),
        held: entry.held().map(|held| held.message.clone()),
    }
}
