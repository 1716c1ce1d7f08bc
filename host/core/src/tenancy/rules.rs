//! The rules of one namespace, resolved from the platform's policies and its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::platform::{Matches, Won, disagreements};
use super::{
    Delay, Deletion, DeletionRules, Dimension, Exceptions, Limit, Mode, Policy, Statements,
    Territories, Territory, UserRules, narrowing,
};
use crate::kafka::{NamePrefixes, config_value};
use crate::modules::{ModuleSpec, Origin};
use crate::object::{Key, Problem};

/// Each one costs module calls for every topic, and tenants can write them.
pub(crate) const MOST_OWN_POLICIES: usize = 16;

/// A broker takes seconds for each thousand, and makes nobody else's topic meanwhile.
const DEFAULT_MAX_PARTITIONS: u32 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub territory: Territory,
    /// What to list in Kafka to find all of the tenant's topics.
    pub listed: NamePrefixes,
    /// False when nobody has let the namespace in on purpose. It may then adopt no topic.
    pub admitted: bool,
    /// The limit of a tenant for which no platform policy enforces `maxPartitions`.
    pub(crate) default_max_partitions: Option<u32>,
    /// The prefix that new names get: the territory's, or a namespace policy's longer one.
    pub prefix: String,
    /// The prefixes that equally specific policies give it, where they disagree.
    pub(crate) contested_prefixes: BTreeSet<String>,
    /// Every policy that applies: the platform's, most specific first, then the namespace's.
    pub policies: Vec<Key>,
    /// The module calls, in the order in which they name and review.
    pub steps: Vec<Step>,
    pub default_partitions: Option<u32>,
    pub default_replicas: Option<u32>,
    pub quota: Vec<Limit>,
    pub users: UserRules,
    pub(crate) exceptions: Exceptions,
    pub(crate) deletion: DeletionRules,
    pub allow_shorter_retention: bool,
    /// Why the policies cannot be applied. With any, running topics are held and new ones refused.
    pub faults: Vec<Fault>,
}

/// One module, with the settings and the authority that it is called with.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The entry's name in `spec.modules`. `None` for the step that carries a policy's own fields.
    pub name: Option<String>,
    pub module: ModuleSpec,
    pub policy: Key,
    pub mode: Mode,
    pub from_platform: bool,
    /// False for a policy's own fields when `defaults` is not among them, which saves a call.
    pub(crate) may_give_defaults: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub policy: Key,
    pub problem: Problem,
    /// True when trying again can cure it.
    pub transient: bool,
}

impl Fault {
    pub(crate) fn new(policy: &Policy, problem: Problem) -> Self {
        Self {
            policy: policy.key(),
            problem,
            transient: false,
        }
    }
}

/// The platform's limits for a namespace, which its own policies may only narrow.
pub(super) struct Ceiling<'a> {
    pub allowed_configs: Won<'a, BTreeSet<&'a String>>,
    pub max_partitions: Won<'a, u32>,
    pub max_replicas: Won<'a, u32>,
    pub quota: Vec<Limit>,
    pub deletion: DeletionRules,
    pub allow_shorter_retention: bool,
}

impl Rules {
    /// `own` holds the namespace's policies that do not speak for the platform, and `unlabelled`
    /// those that would apply to it if they had the second label.
    pub(super) fn resolve(
        territories: &Territories,
        namespace: &str,
        own: &[&Policy],
        unlabelled: &[&Policy],
    ) -> Self {
        let is_home = namespace == territories.scope.home;
        let platform = territories.platform.matching(namespace);
        let territory = territories.of(namespace);
        let all = || platform.policies().chain(own.iter().copied());

        let mut faults = Vec::new();
        for policy in all() {
            let problems = policy.problems.iter().cloned();
            faults.extend(problems.map(|problem| Fault::new(policy, problem)));
        }
        platform.pick("topicNamePrefix", |p| p.prefix_for(namespace), &mut faults);
        let prefixes = platform.contenders(|p| p.prefix_for(namespace)).into_iter();
        let prefixes: BTreeSet<_> = prefixes.map(|(prefix, _)| prefix).collect();
        let reserved = |p: &Policy| p.spec.reserved_prefixes.clone().map(BTreeSet::from_iter);
        platform.pick("reservedPrefixes", reserved, &mut faults);
        let ceiling = Ceiling::resolve(&platform, &mut faults);

        let mut narrowers = Vec::new();
        for policy in own.iter().skip(MOST_OWN_POLICIES) {
            let message = format!("a namespace may have at most {MOST_OWN_POLICIES} policies");
            faults.push(Fault::new(policy, Problem::new("metadata.name", message)));
        }
        for policy in own.iter().take(MOST_OWN_POLICIES) {
            let oversteps = narrowing::oversteps(policy, &ceiling, &territory, &territories.scope);
            if oversteps.is_empty() && policy.problems.is_empty() {
                narrowers.push(*policy);
            }
            faults.extend(oversteps.into_iter().map(|p| Fault::new(policy, p)));
        }

        let mut steps: Vec<_> = platform
            .policies()
            .flat_map(|p| module_steps(p, true))
            .collect();
        steps.extend(narrowers.iter().flat_map(|p| module_steps(p, false)));
        steps.extend(platform_field_steps(&platform, &ceiling, &mut faults));
        steps.extend(own_field_steps(&narrowers, namespace, &mut faults));

        let mut default = |field, get: fn(&Policy) -> Option<u32>| {
            let inherited = platform.pick(field, get, &mut faults).map(|(n, _)| n);
            narrowers.iter().filter_map(|p| get(p)).min().or(inherited)
        };
        let default_partitions = default("defaultPartitions", |p| p.spec.default_partitions);
        let default_replicas = default("defaultReplicas", |p| p.spec.default_replicas);

        let mut quota = ceiling.quota;
        for policy in &narrowers {
            quota.extend(Dimension::ALL.iter().filter_map(|d| limit(policy, *d)));
        }
        // Even an invalid policy is heard when it asks for safer deletion.
        let mut deletion = ceiling.deletion;
        own.iter().for_each(|policy| deletion.narrow(policy));
        if is_home {
            let by_glob = territories.platform.mentioning(namespace);
            for (_, policy) in by_glob.contenders(|p| p.spec.deletion) {
                deletion.protect_choice(policy);
            }
            for (_, policy) in by_glob.contenders(|p| p.spec.deletion_delay) {
                deletion.protect_delay(policy);
            }
        }
        unlabelled
            .iter()
            .for_each(|policy| deletion.protect(policy));

        let default_max_partitions = match ceiling.max_partitions {
            _ if is_home => None,
            Some((_, policy)) if policy.mode() == Mode::Enforce => None,
            Some((audited, _)) => Some(audited.max(DEFAULT_MAX_PARTITIONS)),
            None => Some(DEFAULT_MAX_PARTITIONS),
        };
        let forbids_shorter = |p: &&Policy| p.spec.allow_shorter_retention == Some(false);
        Self {
            prefix: longest_prefix(&narrowers, namespace, &mut faults)
                .unwrap_or_else(|| territory.prefix().to_owned()),
            contested_prefixes: Some(prefixes).filter(|p| p.len() > 1).unwrap_or_default(),
            users: UserRules::resolve(&platform, &mut faults),
            listed: territories.prefixes_of(&territory),
            exceptions: Exceptions::of(platform.policies()),
            territory,
            admitted: is_home || territories.scope.names(namespace) || platform.is_deliberate(),
            default_max_partitions,
            policies: all().map(Policy::key).collect(),
            steps,
            default_partitions,
            default_replicas,
            quota,
            deletion,
            allow_shorter_retention: ceiling.allow_shorter_retention
                && !own.iter().any(forbids_shorter),
            faults,
        }
    }

    /// Why a rule only warns about a topic, if a policy makes that exception.
    pub fn excuse_for(&self, topic: &str, rule: &str) -> Option<&str> {
        Some(&self.exceptions.find(topic, rule)?.0.reason)
    }

    /// What deleting a resource does to its topic, and after how long. Greater is safer.
    pub fn protection(&self) -> (Deletion, Delay) {
        let delay = self.deletion.delay.in_force.as_ref();
        let heard = |(delay, policy): &(Delay, Key)| self.heard(*delay, &policy.to_string());
        (
            self.deletion.choice.value(),
            delay.map_or(Delay::DEFAULT, heard),
        )
    }

    /// An invalid policy is heard only where it asks for more than the default delay.
    pub(crate) fn heard(&self, delay: Delay, policy: &str) -> Delay {
        match self.faults.iter().any(|f| f.policy.to_string() == policy) {
            true => delay.max(Delay::DEFAULT),
            false => delay,
        }
    }

    /// True for home with no policy, where everything is as under Strimzi.
    pub(crate) fn is_ungoverned(&self) -> bool {
        self.territory == Territory::Open && self.policies.is_empty()
    }
}

impl Step {
    /// The origin of the config defaults that this step gives.
    pub(crate) fn origin(&self) -> Origin {
        if self.from_platform && self.name.is_none() {
            Origin::Platform
        } else {
            Origin::Defaulted
        }
    }

    fn for_fields(policy: &Policy, settings: Map<String, Value>, from_platform: bool) -> Self {
        Self {
            may_give_defaults: settings.contains_key("defaults"),
            name: None,
            module: ModuleSpec::standard(&Value::Object(settings)),
            policy: policy.key(),
            mode: policy.mode(),
            from_platform,
        }
    }
}

impl<'a> Ceiling<'a> {
    fn resolve(platform: &Matches<'a>, faults: &mut Vec<Fault>) -> Self {
        let mut quota = Vec::new();
        for dimension in Dimension::ALL {
            let field = format!("quota.{dimension}");
            let won = platform.pick(&field, |p| Some(limit(p, dimension)?.most), faults);
            quota.extend(won.and_then(|(_, policy)| limit(policy, dimension)));
        }
        let allowed = |p: &'a Policy| p.spec.allowed_configs.as_ref().map(BTreeSet::from_iter);
        let shorter = |p: &Policy| p.spec.allow_shorter_retention;
        Self {
            allowed_configs: platform.pick("allowedConfigs", allowed, faults),
            max_partitions: platform.pick("maxPartitions", |p| p.spec.max_partitions, faults),
            max_replicas: platform.pick("maxReplicas", |p| p.spec.max_replicas, faults),
            quota,
            deletion: DeletionRules {
                choice: statements(platform, "deletion", |p| p.spec.deletion, faults),
                delay: statements(platform, "deletionDelay", |p| p.spec.deletion_delay, faults),
            },
            allow_shorter_retention: platform
                .pick("allowShorterRetention", shorter, faults)
                .is_some_and(|(allowed, _)| allowed),
        }
    }
}

fn statements<T: Copy + Ord + Default>(
    platform: &Matches<'_>,
    field: &str,
    get: fn(&Policy) -> Option<T>,
    faults: &mut Vec<Fault>,
) -> Statements<T> {
    platform.pick(field, get, faults);
    // In a tie that disagrees, the safer value holds.
    let safest = platform.contenders(get).into_iter().max_by_key(|(v, _)| *v);
    let all = platform.policies().filter_map(|p| Some((get(p)?, p.key())));
    Statements {
        in_force: safest.map(|(value, policy)| (value, policy.key())),
        all: all.collect(),
    }
}

pub(super) fn limit(policy: &Policy, dimension: Dimension) -> Option<Limit> {
    let quota = policy.spec.quota.as_ref()?;
    Some(Limit {
        dimension,
        most: match dimension {
            Dimension::Topics => quota.topics?,
            Dimension::Partitions => quota.partitions?,
            Dimension::Bytes => quota.bytes?.0,
        },
        policy: policy.key(),
        mode: policy.mode(),
    })
}

fn module_steps(policy: &Policy, from_platform: bool) -> impl Iterator<Item = Step> {
    policy.modules().map(move |(entry, module)| Step {
        name: Some(entry.name.clone()),
        may_give_defaults: true,
        module,
        policy: policy.key(),
        mode: policy.mode().max(entry.mode.unwrap_or_default()),
        from_platform,
    })
}

fn default_for(policy: &Policy, key: &str) -> Option<String> {
    config_value::text(policy.spec.defaults.as_ref()?.get(key)?).ok()
}

fn default_keys<'a>(policies: impl Iterator<Item = &'a Policy>) -> BTreeSet<&'a String> {
    let defaults = policies.filter_map(|policy| policy.spec.defaults.as_ref());
    defaults.flat_map(BTreeMap::keys).collect()
}

/// A step for each platform policy with the fields that it won, so that each keeps its own mode.
fn platform_field_steps(
    platform: &Matches<'_>,
    ceiling: &Ceiling<'_>,
    faults: &mut Vec<Fault>,
) -> Vec<Step> {
    let mut settings = BTreeMap::<Key, Map<String, Value>>::new();
    let allowed = ceiling.allowed_configs.as_ref();
    for (field, won) in [
        ("allowedConfigs", allowed.map(|(v, p)| (json!(v), *p))),
        (
            "maxPartitions",
            ceiling.max_partitions.map(|(v, p)| (json!(v), p)),
        ),
        (
            "maxReplicas",
            ceiling.max_replicas.map(|(v, p)| (json!(v), p)),
        ),
    ] {
        if let Some((value, policy)) = won {
            settings
                .entry(policy.key())
                .or_default()
                .insert(field.into(), value);
        }
    }
    for (key, setters) in platform.by_default() {
        let field = format!("defaults.{key}");
        if let Some((value, policy)) = setters.pick(&field, |p| default_for(p, key), faults) {
            let fields = settings.entry(policy.key()).or_default();
            fields.entry("defaults").or_insert(json!({}))[key] = json!(value);
        }
    }
    let step = |policy: &Policy| {
        Some(Step::for_fields(
            policy,
            settings.remove(&policy.key())?,
            true,
        ))
    };
    platform.policies().filter_map(step).collect()
}

/// A step for each namespace policy. All of them review, so the strictest decides.
fn own_field_steps(policies: &[&Policy], namespace: &str, faults: &mut Vec<Fault>) -> Vec<Step> {
    for key in default_keys(policies.iter().copied()) {
        let values = policies
            .iter()
            .filter_map(|p| Some((default_for(p, key)?, *p)));
        let field = format!("defaults.{key}");
        faults.extend(disagreements(
            &field,
            &values.collect::<Vec<_>>(),
            "beside it",
        ));
    }
    let step = |policy: &&Policy| {
        let defaults = policy.spec.defaults.as_ref().map(|defaults| {
            let texts = defaults.keys().map(|key| (key, default_for(policy, key)));
            texts.collect::<BTreeMap<_, _>>()
        });
        let fields = [
            ("allowedConfigs", json!(policy.spec.allowed_configs)),
            ("maxPartitions", json!(policy.spec.max_partitions)),
            ("maxReplicas", json!(policy.spec.max_replicas)),
            ("topicNamePrefix", json!(policy.prefix_for(namespace))),
            ("defaults", json!(defaults)),
        ];
        let set = fields.into_iter().filter(|(_, value)| !value.is_null());
        let settings: Map<_, _> = set.map(|(field, value)| (field.into(), value)).collect();
        (!settings.is_empty()).then(|| Step::for_fields(policy, settings, false))
    };
    policies.iter().filter_map(step).collect()
}

/// The strictest of the namespace's own prefixes. It must extend all the others.
fn longest_prefix(
    policies: &[&Policy],
    namespace: &str,
    faults: &mut Vec<Fault>,
) -> Option<String> {
    let prefixes = || {
        policies
            .iter()
            .filter_map(|p| Some((p.prefix_for(namespace)?, *p)))
    };
    let longest = prefixes().max_by_key(|(prefix, _)| prefix.len())?;
    if let Some(other) = prefixes().find(|(prefix, _)| !longest.0.starts_with(prefix)) {
        let both = [longest.clone(), other];
        faults.extend(disagreements("topicNamePrefix", &both, "beside it"));
    }
    Some(longest.0)
}
