//! The Kafka name that a resource wishes for, and the host's own check of it.

use crate::finding::{Finding, Reason, quoted};
use crate::governance::{Governance, module_failure};
use crate::kafka::{is_internal, is_name_character, starts_with_folded};
use crate::module::Naming;
use crate::policy::{Rules, Tenure, Territories, Territory};
use crate::resource::{NAME_ANNOTATION, Topic, TopicSpec};

const LONGEST_NAME: usize = 249;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Wish {
    pub name: Option<String>,
    /// The name is only a hint, and is dropped unless such a topic exists.
    pub hinted: bool,
    /// What the naming modules said.
    pub findings: Vec<Finding>,
    /// A policy or a module was broken, so the name may not be the one that it would give.
    pub guessed: bool,
}

impl Wish {
    /// The wish where no module has a say, or `None` where the modules must be asked.
    pub(crate) fn fixed(topic: &Topic, hint_is_void: bool) -> Option<Self> {
        let named = |name: &str, hinted| Self {
            name: Some(name.into()),
            hinted,
            ..Self::default()
        };
        if !topic.is_managed() {
            return Some(Self::default());
        }
        if let Some(pin) = topic.pin() {
            return Some(named(pin.name, false));
        }
        match topic.given_spec().filter(|_| !topic.is_deleting()) {
            None => Some(Self::default()),
            Some(spec) => match &spec.topic_name {
                Some(name) => Some(named(name, false)),
                None => (topic.hint().filter(|_| !hint_is_void)).map(|hint| named(hint, true)),
            },
        }
    }

    /// Asks the modules in order. The first name wins, and the built-in one is the last resort.
    pub(crate) fn from_modules(topic: &Topic, spec: &TopicSpec, governance: &Governance) -> Self {
        let mut request = governance.request(topic, spec);
        let mut wish = Self {
            guessed: !governance.rules.faults.is_empty(),
            ..Self::default()
        };
        for (step, module) in governance.calls().filter(|(step, _)| step.name.is_some()) {
            request.settings.clone_from(&step.module.settings);
            match module.name_topic(&request) {
                Ok(Naming::Pass) => {}
                Ok(Naming::Named(name)) => {
                    wish.name = Some(name);
                    return wish;
                }
                Ok(Naming::Refused(findings)) => {
                    let findings = findings.into_iter().map(|found| step.finding(found));
                    wish.findings.extend(findings);
                    if wish.findings.iter().any(Finding::refuses) {
                        return wish;
                    }
                }
                Err(error) => {
                    let failure = step.failure(&error);
                    wish.guessed |= failure.refuses();
                    wish.findings.push(failure);
                }
            }
        }
        request.settings = "{}".into();
        match governance.standard.name_topic(&request) {
            Ok(Naming::Named(name)) => wish.name = Some(name),
            Ok(Naming::Pass | Naming::Refused(_)) => wish.findings.push(Finding::refuse(
                Reason::PolicyError,
                "module-failed",
                "metadata.name",
                "no module gave this topic a name",
            )),
            Err(error) => wish.findings.push(module_failure(None, &error)),
        }
        wish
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
    if name.len() > LONGEST_NAME {
        return Err(BadName::TooLong);
    }
    if is_internal(name) {
        return Err(BadName::Internal);
    }
    let territory = territories.of(namespace);
    match &territory {
        Territory::Open => return Ok(()),
        Territory::Shut(_) => return Err(BadName::NoTerritory),
        Territory::Prefix(_) if !territory.covers(name) => return Err(BadName::Outside),
        Territory::Prefix(_) => {}
    }
    if let Some(prefix) = territories.reserved_over(namespace, name) {
        return Err(BadName::Reserved(prefix.into()));
    }
    match territories.rival_tenure(&territory, name) {
        Some(Tenure::Given | Tenure::Default) => Err(BadName::InLongerTerritory),
        Some(Tenure::Possible) if adopting => Err(BadName::DoubtfulAdoption),
        Some(Tenure::Possible) | None => Ok(()),
    }
}

/// True when a platform policy has given a pinned name to another tenant.
pub(crate) fn is_frozen(territories: &Territories, namespace: &str, name: &str) -> bool {
    let territory = territories.of(namespace);
    territory != Territory::Open
        && territories.rival_tenure(&territory, name) == Some(Tenure::Given)
}

pub(crate) fn frozen(name: &str) -> Finding {
    let message = format!(
        "the topic {} is frozen, because a platform policy now gives its name to another tenant; \
         nothing is changed in it, and deleting this resource keeps it",
        quoted(name)
    );
    Finding::refuse(Reason::PolicyViolation, "territory", "spec", message)
}

/// The refusal of a name, with the name that would pass where `passes` accepts one.
pub(crate) fn refusal(
    fault: &BadName,
    topic: &Topic,
    wish: &Wish,
    rules: &Rules,
    passes: impl Fn(&str) -> bool,
) -> Finding {
    let name = wish.name.as_deref().unwrap_or_default();
    let prefix = &rules.prefix;
    let (rule, why) = match fault {
        BadName::Illegal => (
            "legal-name",
            "is not legal in Kafka, which takes letters, digits, '.', '_' and '-'".into(),
        ),
        BadName::TooLong => (
            "legal-name",
            format!(
                "has {} characters, and Kafka takes {LONGEST_NAME}",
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
    let field = if !wish.hinted {
        if *fault == BadName::Outside && passes(&mended) {
            message += &format!("; {} would pass", quoted(&mended));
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
/// same topic without it, with or without its policies. In home it also says that a policy has had
/// a hand in the topic, so that losing sight of the policy does not shorten its retention.
pub(crate) fn annotation<'a>(topic: &'a Topic, name: &'a str, rules: &Rules) -> Option<&'a str> {
    let present = topic.annotation(NAME_ANNOTATION);
    let has_steps = !rules.steps.is_empty();
    let policy_names_it = name != topic.metadata.name || !rules.prefix.is_empty() || has_steps;
    let needed =
        (topic.written_name().is_none() && policy_names_it) || (rules.is_home && has_steps);
    if needed {
        Some(name)
    } else {
        present.filter(|present| *present == name)
    }
}
