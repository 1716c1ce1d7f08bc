//! Many resources that want one name.

#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use jiff::Timestamp;
use serde_json::json;
use topickeeper_core::forecast::{Forecast, Snapshot};
use topickeeper_core::options::Options;
use topickeeper_core::reconcile::State;
use topickeeper_core::resource::Topic;
use topickeeper_core::scope::{Scope, ScopeSettings};

const CROWD: i64 = 1500;

/// The lower its number, the older it is.
fn rival(number: i64) -> Topic {
    let metadata = json!({
        "name": format!("r{}", 9000 - number), "namespace": "team", "uid": number.to_string(),
        "creationTimestamp": Timestamp::from_second(number).unwrap(),
    });
    Topic::from_json(&json!({"metadata": metadata, "spec": {"topicName": "team.one"}})).unwrap()
}

fn crowd() -> Forecast {
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        ..ScopeSettings::default()
    });
    let (standard, topics) = (support::loaded().module, (1..=CROWD).map(|n| rival(2 * n)));
    Forecast::new(scope.unwrap(), Options::default(), standard, topics, [])
}

#[test]
fn the_oldest_wins_and_every_other_names_it() {
    let reports = crowd().run(&Snapshot::default(), Timestamp::UNIX_EPOCH);
    let (winners, losers): (Vec<_>, Vec<_>) =
        (reports.values()).partition(|report| report.state == State::Ready);
    assert_eq!(
        Vec::from_iter(winners.iter().map(|w| w.topic.key())),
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
fn only_a_change_of_winner_wakes_the_crowd() {
    let forecast = crowd();
    let mut ledger = forecast.ledger();
    ledger.take_woken();
    for (number, woken_by_coming, woken_by_going) in [(3, 1, 0), (1, CROWD + 1, CROWD)] {
        ledger.topic_seen(rival(number));
        assert_eq!(ledger.take_woken().len() as i64, woken_by_coming);
        ledger.topic_deleted(rival(number), Timestamp::UNIX_EPOCH);
        assert_eq!(ledger.take_woken().len() as i64, woken_by_going);
    }
}
