//! The Kafka name that a resource asks for, and the host's own check of it.

use serde_json::json;

use super::module_calls::{Calls, module_failure};
use super::{NAME_ANNOTATION, Topic};
use crate::kafka::limits::MAX_NAME_BYTES;
use crate::kafka::{is_internal, is_name_character, starts_with_folded};
use crate::modules::Naming;
use crate::object::{Finding, Reason, quoted};
use crate::tenancy::scope::Scope;
use crate::tenancy::{Gift, Rules, Tenure, Territories, Territory};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct DesiredName {
    pub name: Option<String>,
    /// The name is one that it had before, and is dropped unless such a topic exists.
    pub restored: bool,
    /// What the naming modules said.
    pub findings: Vec<Finding>,
    /// A policy or a module was broken, so the name may not be the one that it would give.
    pub guessed: bool,
}

impl DesiredName {
    /// The name where no module has a say, or `None` where the modules must be asked.
    pub(crate) fn fixed(topic: &Topic, restored_is_missing: bool) -> Option<Self> {
        let named = |name: &str, restored| Self {
            name: Some(name.into()),
            restored,
            ..Self::default()
        };
        let restored = topic.restored_name().filter(|_| !restored_is_missing);
        match (topic.pin(), topic.written_name()) {
            _ if !topic.is_managed() => Some(Self::default()),
            (Some(pin), _) => Some(named(pin.name, false)),
            _ if topic.is_deleting() => Some(Self::default()),
            (None, Some(written)) => Some(named(written, false)),
            (None, None) => restored.map(|name| named(name, true)),
        }
    }

    /// Asks the modules in order. The first name wins, and the built-in one is the last resort.
    pub(crate) fn from_modules(calls: &mut Calls<'_>) -> Self {
        let loaded = calls.loaded;
        let mut desired = Self {
            guessed: !loaded.rules.faults.is_empty(),
            ..Self::default()
        };
        for (step, module) in loaded.steps().filter(|(step, _)| step.name.is_some()) {
            match calls.call(Some(step), |request| module.name_topic(request)) {
                Ok(Naming::Pass) => {}
                Ok(Naming::Named(name)) => {
                    desired.name = Some(name);
                    return desired;
                }
                Ok(Naming::Refused(findings)) => {
                    let findings = findings.into_iter().map(|found| step.finding(found));
                    desired.findings.extend(findings);
                    if desired.findings.iter().any(Finding::refuses) {
                        return desired;
                    }
                }
                Err(error) => {
                    let failure = step.failure(&error);
                    desired.guessed |= failure.refuses();
                    desired.findings.push(failure);
                }
            }
        }
        match calls.call(None, |request| loaded.standard.name_topic(request)) {
            Ok(Naming::Named(name)) => desired.name = Some(name),
            Ok(Naming::Pass | Naming::Refused(_)) => desired.findings.push(Finding::refuse(
                Reason::PolicyError,
                "module-failed",
                "metadata.name",
                "no module gave this topic a name",
            )),
            Err(error) => {
                desired.guessed = true;
                desired.findings.push(module_failure(None, &error));
            }
        }
        desired
    }
}

/// Why a namespace may not have a name. None of these says whose name it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum BadName {
    Illegal,
    TooLong,
    Internal,
    NoTerritory,
    Outside,
    InLongerTerritory,
    GivenAway,
    Reserved(String),
    /// The topic exists, and might belong to a namespace that has not been seen.
    DoubtfulAdoption,
}

/// The check that every name passes, whoever produced it.
pub(crate) fn check(
    territories: &Territories,
    namespace: &str,
    name: &str,
    adopting: bool,
) -> Result<(), BadName> {
    if matches!(name, "" | "." | "..") || !name.chars().all(is_name_character) {
        return Err(BadName::Illegal);
    }
    if name.len() > MAX_NAME_BYTES {
        return Err(BadName::TooLong);
    }
    if is_internal(name) {
        return Err(BadName::Internal);
    }
    check_ground(territories, namespace, name, adopting)
}

/// Whether a name lies in a namespace's territory.
pub(crate) fn check_ground(
    territories: &Territories,
    namespace: &str,
    name: &str,
    adopting: bool,
) -> Result<(), BadName> {
    let territory = territories.of(namespace);
    let unreserved = |beyond| match territories.reserved_over(namespace, name, beyond) {
        Some(prefix) => Err(BadName::Reserved(prefix.into())),
        None => Ok(()),
    };
    match (&territory, territories.gift(&territory, name)) {
        (Territory::Open, _) => return Ok(()),
        (_, Some(Gift::Own { length })) => return unreserved(length),
        (Territory::Shut(_), _) => return Err(BadName::NoTerritory),
        _ if !territory.covers(name) => return Err(BadName::Outside),
        (_, Some(Gift::Others)) => return Err(BadName::GivenAway),
        (_, None) => unreserved(0)?,
    }
    match territories.rival_tenure(&territory, name) {
        Some(Tenure::Given | Tenure::Default) => Err(BadName::InLongerTerritory),
        Some(Tenure::Possible) if adopting => Err(BadName::DoubtfulAdoption),
        Some(Tenure::Possible) | None => Ok(()),
    }
}

/// True when the name is no bar to the namespace's adopting an existing topic.
pub fn may_adopt(territories: &Territories, namespace: &str, name: &str) -> bool {
    check(territories, namespace, name, true).is_ok()
}

/// True when a platform policy has given a pinned name to another tenant.
pub(crate) fn is_frozen(territories: &Territories, namespace: &str, name: &str) -> bool {
    let territory = territories.of(namespace);
    territory != Territory::Open
        && match territories.gift(&territory, name) {
            Some(gift) => gift == Gift::Others,
            None => territories.rival_tenure(&territory, name) == Some(Tenure::Given),
        }
}

pub(crate) fn frozen(name: &str) -> Finding {
    let message = format!(
        "the topic {} is frozen, because a platform policy now gives its name to another tenant; \
         nothing is changed in it, and deleting this resource keeps it",
        quoted(name)
    );
    Finding::refuse(Reason::PolicyViolation, "territory", "spec", message)
}

/// The refusal of an adoption by a namespace that only its name speaks for.
pub(crate) fn not_admitted(scope: &Scope, namespace: &str, name: &str) -> Finding {
    let message = format!(
        "the topic {} exists already, and only a namespace that the platform team has admitted may \
         adopt a topic; that takes a KafkaTopicPolicy in the namespace {}, with spec: {}",
        quoted(name),
        scope.operator_namespace,
        json!({"namespaces": [namespace]}),
    );
    Finding::refuse(Reason::PolicyViolation, "not-admitted", "spec", message)
}

/// The refusal of a name, with the name that would pass where `passes` accepts one.
pub(crate) fn refusal(
    fault: &BadName,
    topic: &Topic,
    desired: &DesiredName,
    rules: &Rules,
    passes: impl Fn(&str) -> bool,
) -> Finding {
    let name = desired.name.as_deref().unwrap_or_default();
    let prefix = &rules.prefix;
    let (rule, why) = match fault {
        BadName::Illegal => (
            "legal-name",
            "is not legal in Kafka, which takes letters, digits, '.', '_' and '-'".into(),
        ),
        BadName::TooLong => (
            "legal-name",
            format!(
                "has {} characters, and Kafka takes {MAX_NAME_BYTES}",
                name.len()
            ),
        ),
        BadName::Internal => ("internal-topic", "is one of Kafka's internal topics".into()),
        BadName::NoTerritory => (
            "territory",
            format!(
                "cannot be used, because the default prefix {} is taken or reserved; a platform \
                 policy must give this namespace a topicNamePrefix",
                quoted(rules.territory.prefix())
            ),
        ),
        BadName::Outside => (
            "territory",
            format!("is outside this namespace's prefix {}", quoted(prefix)),
        ),
        BadName::InLongerTerritory => (
            "territory",
            "lies under a longer prefix that is not this namespace's ('.' and '_' count as the \
             same); choose a name that starts otherwise"
                .into(),
        ),
        BadName::GivenAway => (
            "territory",
            "has been given to another tenant by a platform policy; choose another name".into(),
        ),
        BadName::Reserved(reserved) => (
            "reserved-prefix",
            format!("starts with the reserved prefix {}", quoted(reserved)),
        ),
        BadName::DoubtfulAdoption => (
            "territory",
            "cannot be adopted, because the platform's prefix template could give it to another \
             namespace; a platform policy that lists namespaces by name settles it"
                .into(),
        ),
    };
    let mut message = format!("the Kafka name {} {why}", quoted(name));
    let mended = match name.get(prefix.len()..) {
        Some(rest) if starts_with_folded(name, prefix) => format!("{prefix}{rest}"),
        _ => format!("{prefix}{name}"),
    };
    let field = if !desired.restored {
        if *fault == BadName::Outside && passes(&mended) {
            message += &format!(
                "; {} would pass, as a new, empty topic if there is none of that name",
                quoted(&mended)
            );
        }
        if *fault == BadName::Outside {
            message += ". For an existing topic, ask the platform team to list it in ownedTopics";
        }
        topic
            .written_name()
            .map_or("metadata.name", |_| "spec.topicName")
            .to_owned()
    } else if topic.annotation(NAME_ANNOTATION).is_some() {
        message += &format!(
            ". It comes from the annotation {NAME_ANNOTATION}: restore the policy that gave it, \
             or remove the annotation to get a new, empty topic"
        );
        format!("metadata.annotations.{NAME_ANNOTATION}")
    } else {
        message += ". It comes from status.topicName; set spec.topicName to use another";
        "spec.topicName".to_owned()
    };
    if rules.territory == Territory::Open && matches!(fault, BadName::Illegal | BadName::TooLong) {
        // Under Strimzi it is Kafka that refuses these, and tools match on its exception.
        let message = format!("org.apache.kafka.common.errors.InvalidTopicException: {message}");
        return Finding::refuse(Reason::KafkaError, rule, &field, message);
    }
    Finding::refuse(Reason::PolicyViolation, rule, &field, message)
}

/// The refusal of a change of name, if the resource asks for one.
pub(crate) fn rename(topic: &Topic, rules: &Rules) -> Option<Finding> {
    let pinned = topic.pin()?.name;
    let renamed = match topic.given_spec()?.topic_name.as_deref() {
        Some(written) => written != pinned,
        // Elsewhere a policy may have chosen the name. Here `spec.topicName` has been removed.
        None => {
            rules.is_ungoverned()
                && topic.metadata.name != pinned
                && topic.annotation(NAME_ANNOTATION) != Some(pinned)
        }
    };
    renamed.then(|| {
        let message = format!(
            "Changing spec.topicName is not supported: this resource is bound to {}. Set it back, \
             or unmanage the resource first",
            quoted(pinned)
        );
        Finding::refuse(Reason::NotSupported, "rename", "spec.topicName", message)
    })
}

/// The value that the name annotation should have. It is left out wherever a restore finds the
/// same topic without it, with or without its policies.
pub(crate) fn annotation<'a>(topic: &'a Topic, name: &'a str, rules: &Rules) -> Option<&'a str> {
    let present = topic.annotation(NAME_ANNOTATION);
    let policy_names_it =
        name != topic.metadata.name || !rules.prefix.is_empty() || !rules.steps.is_empty();
    if topic.written_name().is_none() && policy_names_it {
        Some(name)
    } else {
        present.filter(|present| *present == name)
    }
}
