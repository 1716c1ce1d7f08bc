//! Operators that share a Kafka, and give the same names to different resources. Each settles
//! claims alone, so either may adopt, change or delete the other's topic.

use std::collections::{BTreeSet, HashMap};

use topickeeper_core::kafka::NamePrefixes;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope};
use topickeeper_core::tenancy::{Policy, Territories, Territory};
use topickeeper_core::topic::{Topic, may_adopt};
use topickeeper_kube::{Collection, read_topic};
use topickeeper_terminal::count;

use super::{Check, Examination, Level};
use crate::operator::{Deployed, Operator};
use crate::text::some;
use crate::view::View;

pub(super) async fn examine(exam: &mut Examination<'_>, view: &View<'_>) {
    let operator = exam.operator;
    let neighbours = operator.others.iter().filter(|other| {
        let takes = other.takes();
        // One that takes the very same resources has its own finding.
        other.acts()
            && !view
                .now
                .reports
                .values()
                .any(|report| takes(&report.topic.metadata))
    });
    let neighbours: Vec<_> = neighbours
        .filter_map(|other| Some((other, other.scope()?)))
        .filter(|(other, scope)| shares_kafka(operator, other, scope))
        .collect();
    if neighbours.is_empty() {
        return;
    }
    let everywhere = view.resources.collection.list(&operator.client, None).await;
    let topics: Vec<_> = match everywhere {
        Ok(objects) => objects
            .into_iter()
            .filter_map(|object| read_topic(object).ok())
            .collect(),
        Err(refusal) => {
            return exam.skip(
                Check::OtherOperators,
                format!("territories are not compared: {refusal}"),
            );
        }
    };
    for (other, scope) in neighbours {
        let takes = other.takes();
        let theirs: Vec<_> = topics
            .iter()
            .filter(|topic| takes(&topic.metadata))
            .collect();
        shared_topics(exam, view, other, &theirs);
        if other.is_topickeeper {
            shared_ground(exam, view, other, &scope, &theirs).await;
        }
    }
}

fn shares_kafka(operator: &Operator, other: &Deployed, scope: &Scope) -> bool {
    let (ours, theirs) = (&operator.settings, &other.settings.operator);
    if let (Some(ours), Some(theirs)) =
        (&ours.reconciling.cluster_id, &theirs.reconciling.cluster_id)
    {
        return ours == theirs;
    }
    let cluster = |scope: &Scope| {
        Some((
            scope.selector.get(CLUSTER_LABEL)?.clone(),
            scope.cluster_namespace.clone(),
        ))
    };
    let servers = ours.kafka.bootstrap_servers.as_ref();
    // A bare name such as kafka:9092 is another Service in each namespace.
    let means_the_same = |servers: &String| {
        servers.contains('.') || other.key.namespace == operator.scope.operator_namespace
    };
    cluster(scope).is_some_and(|named| Some(named) == cluster(&operator.scope))
        || (servers.is_some_and(means_the_same)
            && servers == theirs.kafka.bootstrap_servers.as_ref())
}

/// Topics that a resource of each operator is bound to already. That can happen through home too.
fn shared_topics(exam: &mut Examination<'_>, view: &View<'_>, other: &Deployed, theirs: &[&Topic]) {
    let managed = theirs.iter().filter(|topic| topic.is_managed());
    let by_id: HashMap<_, _> = managed
        .filter_map(|topic| Some((topic.pin()?.id, topic.key())))
        .collect();
    for (key, report) in view
        .now
        .reports
        .iter()
        .filter(|(key, _)| view.shows(&key.namespace))
    {
        let pin = report.topic.pin().filter(|_| report.topic.is_managed());
        if let Some((pin, rival)) = pin.and_then(|pin| Some((pin, by_id.get(pin.id)?))) {
            let message = format!(
                "the topic {:?} is managed by {key} and, under the operator {}, by {rival}; deleting either deletes it. Unmanage one",
                pin.name, other.key
            );
            let words = [
                &rival.name,
                "-n",
                &rival.namespace,
                "--overwrite",
                "strimzi.io/managed=false",
            ];
            let fix = exam.command("kubectl annotate kafkatopic", &words);
            exam.found(Check::OtherOperators, Level::Error, message, fix);
        }
    }
}

async fn shared_ground(
    exam: &mut Examination<'_>,
    view: &View<'_>,
    other: &Deployed,
    scope: &Scope,
    theirs: &[&Topic],
) {
    let trusted_from =
        (!scope.trust_namespace_policies).then_some(scope.operator_namespace.as_str());
    let policies = match Collection::POLICIES
        .list(&exam.operator.client, trusted_from)
        .await
    {
        Ok(objects) => objects,
        Err(refusal) if refusal.code == Some(404) => Vec::new(),
        Err(refusal) => {
            return exam.skip(
                Check::OtherOperators,
                format!(
                    "the territories of {} are not compared: {refusal}",
                    other.key
                ),
            );
        }
    };
    let policies = policies
        .iter()
        .filter_map(|object| Policy::from_json(object).ok());
    let occupied = theirs
        .iter()
        .map(|topic| topic.metadata.namespace.clone())
        .collect();
    let theirs = view.territories_under(scope, policies, &occupied);
    let ours = view.now.dry_run.index().tenancy().territories().clone();
    let mut overlaps = overlaps(&ours, &theirs);
    overlaps.retain(|overlap| view.shows(overlap.ours));
    if overlaps.is_empty() {
        return;
    }
    let places: Vec<_> = overlaps
        .iter()
        .map(|overlap| {
            format!(
                "{:?} is for {} here and for {} there",
                overlap.start, overlap.ours, overlap.theirs
            )
        })
        .collect();
    let message = format!(
        "another topickeeper, {}, uses the same Kafka, and its territories overlap these in {}: {}. Neither sees the \
         other's resources, so part the prefixes, or give those namespaces to one operator",
        other.key,
        count(places.len(), "place"),
        some(&places)
    );
    let Key { namespace, name } = &other.key;
    let fix = match overlaps
        .iter()
        .any(|overlap| overlap.ours == overlap.theirs)
    {
        true => exam.command("kubectl edit deployment", &[name, "-n", namespace]),
        false => exam.command(
            "kubectl edit kafkatopicpolicies",
            &["-n", &scope.operator_namespace],
        ),
    };
    exam.found(Check::OtherOperators, Level::Error, message, fix);
}

struct Overlap<'a> {
    start: String,
    ours: &'a str,
    theirs: &'a str,
}

/// Where two territories meet, one of them starts. So it is enough to ask whose each start is.
fn overlaps<'a>(ours: &'a Territories, theirs: &'a Territories) -> Vec<Overlap<'a>> {
    let (our_tenants, their_tenants) = (tenants(ours), tenants(theirs));
    let starts = our_tenants
        .iter()
        .chain(&their_tenants)
        .flat_map(|tenant| tenant.starts.iter());
    let starts: BTreeSet<_> = starts.collect();
    let holder = |all: &Territories, tenants: &[Tenant<'a>], start: &str| {
        let holds = |tenant: &&Tenant<'a>| {
            tenant.starts.matches(start)
                && all.counts(&tenant.territory, start)
                && may_adopt(all, tenant.namespace, start)
        };
        Some(tenants.iter().find(holds)?.namespace)
    };
    let overlap = |start: &str| {
        Some(Overlap {
            ours: holder(ours, &our_tenants, start)?,
            theirs: holder(theirs, &their_tenants, start)?,
            start: start.to_owned(),
        })
    };
    starts.into_iter().filter_map(overlap).collect()
}

struct Tenant<'a> {
    namespace: &'a str,
    territory: Territory,
    starts: NamePrefixes,
}

/// Home is left out: it may have any name, and is trusted with that.
fn tenants(territories: &Territories) -> Vec<Tenant<'_>> {
    let tenant = |namespace| {
        let territory = territories.of(namespace);
        Tenant {
            namespace,
            starts: territories.prefixes_of(&territory),
            territory,
        }
    };
    let all = territories.known_namespaces().map(tenant);
    all.filter(|tenant| tenant.territory != Territory::Open)
        .collect()
}
