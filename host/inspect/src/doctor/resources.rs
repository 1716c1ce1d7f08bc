//! Resources that no operator takes, or that two do.

use std::collections::{BTreeMap, BTreeSet};

use topickeeper_core::object::{Key, Kind, Metadata};
use topickeeper_core::tenancy::scope::{
    CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL, Namespaces, Selection,
};
use topickeeper_core::topic::Topic;
use topickeeper_kube::json::{items, text};
use topickeeper_terminal::count;
use wildmatch::WildMatch;

use super::{Check, Examination, Level};
use crate::operator::Deployed;
use crate::text::some;
use crate::view::View;

fn by_namespace(keys: impl IntoIterator<Item = Key>) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    keys.into_iter()
        .for_each(|key| groups.entry(key.namespace).or_default().push(key.name));
    groups
}

fn words<'a>(start: &[&'a str], names: &'a [String]) -> Vec<&'a str> {
    start
        .iter()
        .copied()
        .chain(names.iter().map(String::as_str))
        .collect()
}

/// Tells whether any other operator in sight acts on a resource.
fn taken_elsewhere<'a>(exam: &Examination<'a>) -> impl Fn(&Topic) -> bool + use<'a> {
    let others: Vec<_> = exam.operator.others.iter().map(Deployed::takes).collect();
    move |topic| others.iter().any(|takes| takes(&topic.metadata))
}

pub(super) fn labels(exam: &mut Examination<'_>, view: &View<'_>) {
    let index = view.now.dry_run.index();
    let taken = taken_elsewhere(exam);
    let label = format!(
        "{CLUSTER_NAMESPACE_LABEL}={}",
        exam.operator.scope.cluster_namespace
    );
    // One that another operator serves belongs to another cluster of the same name.
    let topics = index.topics().others().filter(|(key, other)| {
        other.lacks_cluster_namespace && !view.resources.topics.get(key).is_some_and(&taken)
    });
    let topics = by_namespace(topics.map(|(key, _)| key.clone()));
    let policies = by_namespace(
        index
            .tenancy()
            .unlabelled_policies()
            .map(|policy| policy.key()),
    );
    let unlabelled = |kind| {
        let all = view
            .resources
            .access
            .iter()
            .flat_map(|access| &access.objects);
        let lacking = all.filter(|(key, object)| {
            key.kind == kind
                && object.selection(&exam.operator.scope) == Selection::LacksClusterNamespace
        });
        by_namespace(lacking.map(|(key, _)| key.key.clone()))
    };
    let [users, grants] = [Kind::User, Kind::Grant].map(unlabelled);
    for (kind, groups, level, effect) in [
        ("KafkaTopic", topics, Level::Warning, "not reconciled"),
        ("KafkaUser", users, Level::Warning, "not reconciled"),
        ("KafkaTopicGrant", grants, Level::Warning, "not in force"),
        ("KafkaTopicPolicy", policies, Level::Error, "not enforced"),
    ] {
        for (namespace, names) in groups {
            if view.shows(&namespace)
                || (level == Level::Error && namespace == exam.operator.scope.operator_namespace)
            {
                let message = format!(
                    "in {namespace}, {effect} for lack of the label {label}: {kind} {}",
                    some(&names)
                );
                let mut words = words(&["-n", &namespace], &names);
                words.push(&label);
                exam.found(
                    Check::Labels,
                    level,
                    message,
                    exam.command(&format!("kubectl label {}", kind.to_lowercase()), &words),
                );
            }
        }
    }
}

/// KafkaTopics on which no operator has ever acted, for another label than the second.
pub(super) fn strays(exam: &mut Examination<'_>, view: &View<'_>) {
    let (taken, selector) = (taken_elsewhere(exam), &exam.operator.scope.selector);
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (key, topic) in &view.resources.topics {
        let labels = &topic.metadata.labels;
        let is_wrong = |(label, value): &(&String, &String)| {
            *label != CLUSTER_NAMESPACE_LABEL && labels.get(*label) != Some(value)
        };
        if let Some((label, value)) = selector.iter().find(is_wrong)
            && topic.status.conditions.is_empty()
            && exam.operator.scope.watches(&key.namespace)
            && view.shows(&key.namespace)
            && !taken(topic)
        {
            let cause = (key.namespace.as_str(), label, value, labels.get(label));
            by_cause.entry(cause).or_default().push(key.name.clone());
        }
    }
    for ((namespace, label, value, given), names) in by_cause {
        let cause = match given {
            Some(given) => format!("{label} is {given:?}, not {value:?}"),
            None => format!("the label {label}={value} is missing"),
        };
        let message = format!(
            "in {namespace}, no operator in sight takes KafkaTopic {}, because {cause}",
            some(&names)
        );
        let pair = format!("{label}={value}");
        let mut words = words(&["--overwrite", "-n", namespace], &names);
        words.push(&pair);
        let fix = exam.command("kubectl label kafkatopic", &words);
        exam.found(Check::Labels, Level::Warning, message, fix);
    }
}

pub(super) fn other_operators(exam: &mut Examination<'_>, view: &View<'_>) {
    let operator = exam.operator;
    if let Some(refusal) = &operator.unseen {
        exam.skip(Check::OtherOperators, refusal.message.clone());
    }
    for other in &operator.others {
        let takes = other.takes();
        let shared =
            view.now.reports.iter().filter(|(key, report)| {
                view.shows(&key.namespace) && takes(&report.topic.metadata)
            });
        let shared: Vec<_> = shared.map(|(key, _)| key.to_string()).collect();
        if shared.is_empty() {
            continue;
        }
        let Key { namespace, name } = &other.key;
        let owners = items(&other.deployment["metadata"]["ownerReferences"]);
        let fix = match owners.iter().find(|owner| owner["kind"] == "Kafka") {
            // Strimzi would scale its own Deployment up again.
            Some(kafka) => {
                let patch = r#"[{"op":"remove","path":"/spec/entityOperator/topicOperator"}]"#;
                exam.command(
                    "kubectl patch kafka",
                    &[
                        text(&kafka["name"]),
                        "-n",
                        namespace,
                        "--type=json",
                        "-p",
                        patch,
                    ],
                )
            }
            None => exam.command(
                "kubectl scale deployment",
                &[name, "-n", namespace, "--replicas=0"],
            ),
        };
        let who = if other.is_topickeeper {
            "another topickeeper"
        } else {
            "Strimzi's Topic Operator"
        };
        let message = format!(
            "{who}, {}, also acts on {}: {}. Stop one of the two, or part what they watch",
            other.key,
            count(shared.len(), "KafkaTopic"),
            some(&shared)
        );
        exam.found(Check::OtherOperators, Level::Error, message, fix);
    }
}

/// `locked_out` holds the namespaces where the operator has lost its rights, or "" for all.
pub(super) async fn finalizers(
    exam: &mut Examination<'_>,
    view: &View<'_>,
    locked_out: &BTreeSet<String>,
) {
    let (operator, scope) = (exam.operator, &exam.operator.scope);
    // A namespace that is no longer watched is where they are mostly found.
    let mut unwatched = Vec::new();
    if scope.watch != Namespaces::All {
        match view
            .resources
            .collection
            .list(&operator.client, exam.focus)
            .await
        {
            Ok(objects) => unwatched.extend(
                objects
                    .iter()
                    .filter_map(|object| Topic::from_json(object).ok()),
            ),
            Err(refusal) => exam.skip(
                Check::Finalizers,
                format!("only the watched namespaces are looked at: {refusal}"),
            ),
        }
        unwatched.retain(|topic| !scope.watches(&topic.metadata.namespace));
    }
    let taken = taken_elsewhere(exam);
    let differs = |topic: &Topic, label, ours: Option<&String>| {
        topic
            .metadata
            .labels
            .get(label)
            .zip(ours)
            .is_some_and(|(its, ours)| its != ours)
    };
    let is_abandoned = |topic: &&Topic| {
        let namespace = &topic.metadata.namespace;
        if view.now.reports.contains_key(&topic.key()) {
            return topic.is_deleting()
                && (locked_out.contains(namespace) || locked_out.contains(""));
        }
        // Another cluster's operator may run out of sight, so its resources count only once stuck.
        let foreign = differs(topic, CLUSTER_LABEL, scope.selector.get(CLUSTER_LABEL))
            || differs(
                topic,
                CLUSTER_NAMESPACE_LABEL,
                Some(&scope.cluster_namespace),
            );
        !taken(topic) && (!foreign || (topic.is_deleting() && !topic.status.is_deletion_pending()))
    };
    let all = view.resources.topics.values().chain(&unwatched);
    let shown = all.filter(|topic| view.shows(&topic.metadata.namespace));
    // Whoever names a namespace as home, or applies a resource with our labels, wants it looked after.
    let our_labels = scope.labels();
    let is_wanted = |topic: &Topic| {
        let Metadata {
            namespace, labels, ..
        } = &topic.metadata;
        let is_new = !topic.has_finalizer() && topic.status.conditions.is_empty();
        let is_for_us = our_labels
            .iter()
            .all(|(key, ours)| labels.get(key) == Some(ours));
        !scope.watches(namespace) && (*namespace == scope.home || (is_new && is_for_us))
    };
    let (mut wanted, mut abandoned): (Vec<_>, Vec<_>) = shown
        .filter(is_abandoned)
        .partition(|topic| is_wanted(topic));
    wanted.sort_by_key(|topic| topic.key());
    // One command for all, since each would undo the last.
    let fix = watching_too(
        exam,
        wanted
            .iter()
            .map(|t| t.metadata.namespace.clone())
            .collect(),
    );
    for topics in wanted.chunk_by(|a, b| a.metadata.namespace == b.metadata.namespace) {
        not_watched(exam, topics, fix.clone());
    }
    abandoned.retain(|topic| topic.has_finalizer());
    for (deleting, level, effect) in [
        (true, Level::Error, "stuck in deletion"),
        (false, Level::Warning, "that would hang if deleted"),
    ] {
        for (namespace, names) in by_namespace(
            abandoned
                .iter()
                .filter(|topic| topic.is_deleting() == deleting)
                .map(|topic| topic.key()),
        ) {
            let message = format!(
                "in {namespace}, no operator in sight can release {} {effect}: {}. Releasing keeps the topics",
                count(names.len(), "KafkaTopic"),
                some(&names)
            );
            exam.found(
                Check::Finalizers,
                level,
                message,
                exam.command("topickeeper release", &words(&["-n", &namespace], &names)),
            );
        }
    }
}

fn watching_too(exam: &Examination<'_>, namespaces: BTreeSet<String>) -> String {
    match &exam.operator.scope.watch {
        Namespaces::Only(list) => {
            exam.setting("watch", &Namespaces::Only(list | &namespaces).to_string())
        }
        Namespaces::All => {
            let mut globs = exam.operator.settings.selection.exclude_namespaces.clone();
            globs.retain(|glob| {
                !namespaces
                    .iter()
                    .any(|n| WildMatch::new(glob.trim()).matches(n))
            });
            exam.setting("exclude-namespaces", &globs.join(","))
        }
    }
}

/// `topics` are those of one namespace.
fn not_watched(exam: &mut Examination<'_>, topics: &[&Topic], fix: String) {
    let place = match &topics[0].metadata.namespace {
        home if *home == exam.operator.scope.home => format!("home, {home},"),
        namespace => namespace.clone(),
    };
    let names: Vec<_> = topics.iter().map(|topic| &topic.metadata.name).collect();
    let message = format!(
        "{place} is not watched, so no operator in sight reconciles {} there: {}",
        count(names.len(), "KafkaTopic"),
        some(&names)
    );
    let level = match topics
        .iter()
        .any(|topic| topic.is_deleting() && topic.has_finalizer())
    {
        true => Level::Error,
        false => Level::Warning,
    };
    exam.found(Check::Installation, level, message, fix);
}
