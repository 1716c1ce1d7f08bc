//! Many resources that want one name.

#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use jiff::Timestamp;
use serde_json::json;
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::index::Object;
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::topic::{Options, State, Topic};

const CROWD: i64 = 1500;

/// The lower its number, the older it is.
fn rival(number: i64) -> Topic {
    let metadata = json!({
        "name": format!("r{}", 9000 - number), "namespace": "team", "uid": number.to_string(),
        "creationTimestamp": Timestamp::from_second(number).unwrap(),
    });
    Topic::from_json(&json!({"metadata": metadata, "spec": {"topicName": "team.one"}})).unwrap()
}

fn crowd() -> DryRun {
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        ..ScopeSettings::default()
    });
    let (standard, topics) = (support::loaded().module, (1..=CROWD).map(|n| rival(2 * n)));
    DryRun::new(
        scope.unwrap(),
        Options::default(),
        standard,
        topics.map(Object::from),
    )
}

#[test]
fn the_oldest_wins_and_every_other_names_it() {
    let reports = crowd().run(&Snapshot::default(), Timestamp::UNIX_EPOCH);
    let (winners, losers): (Vec<_>, Vec<_>) = reports
        .values()
        .partition(|report| report.state == State::Ready);
    assert_eq!(
        winners.iter().map(|w| w.topic.key()).collect::<Vec<_>>(),
        [rival(2).key()]
    );
    assert_eq!(losers.len() as i64, CROWD - 1);
    for loser in losers {
        assert!(
            loser.findings[0]
                .message
                .starts_with("Managed by team/r8998,")
        );
    }
}

#[test]
fn only_a_change_of_winner_enqueues_the_crowd() {
    let dry_run = crowd();
    let mut index = dry_run.index();
    index.take_enqueued();
    for (number, enqueued_by_coming, enqueued_by_going) in [(3, 1, 0), (1, CROWD + 1, CROWD)] {
        index.seen(rival(number).into());
        assert_eq!(index.take_enqueued().len() as i64, enqueued_by_coming);
        index.deleted(rival(number).into(), Timestamp::UNIX_EPOCH);
        assert_eq!(index.take_enqueued().len() as i64, enqueued_by_going);
    }
}
