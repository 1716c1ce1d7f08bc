//! Access needs the owner's grant and the user's own rule, and follows the topic's owner.

use super::*;
use crate::common::{in_force, platform_policy};

fn read_grant(topics: &[&str], to: &Namespace) -> Value {
    json!({"topics": topics, "namespaces": [to.name]})
}

fn reader_of(teams: &Teams, topic: &str) -> Value {
    scram(
        &[
            own_rules(&teams.search),
            vec![rule("topic", topic, &["Read"])],
        ]
        .concat(),
    )
}

#[track_caller]
fn wait_reads(teams: &Teams, app: &Application, topic: &str, expected: Result<&str, &str>) {
    let expected = expected.map(String::from).map_err(String::from);
    wait_eq(topic, expected, || {
        app.consume(&teams.search.prefixed(&unique("group")), topic)
    });
}

#[test]
fn one_grant_shares_a_topic_and_removing_either_side_ends_that() {
    let teams = Teams::start();
    let Teams { pay, search, .. } = &teams;
    let (orders, cards) = (teams.topic(pay, "orders"), teams.topic(pay, "cards"));
    let user = search.user("indexer", reader_of(&teams, &orders));
    let refusal = user.wait_refused("PolicyViolation");
    let app = Application::of(&search.secret("indexer"));
    wait_reads(&teams, &app, &orders, Err(NO_TOPIC));
    app.wait_produces(&teams.topic(search, "queries"), "its other rules hold");

    let missing = pay.prefixed("missing");
    let prober = search.user("prober", reader_of(&teams, &missing));
    assert_eq!(
        prober
            .wait_refused("PolicyViolation")
            .replace(&missing, &orders),
        refusal
    );

    let grant = pay.grant("orders", read_grant(&[&orders], search));
    grant.wait_ready();
    user.wait_ready();
    wait_reads(&teams, &app, &orders, Ok(&orders));
    wait_reads(&teams, &app, &cards, Err(NO_TOPIC));
    assert_eq!(app.produce(&orders, "no"), Err(NO_TOPIC.into()));

    search.user("indexer", scram(&own_rules(search)));
    wait_reads(&teams, &app, &orders, Err(NO_TOPIC));
    search.user("indexer", reader_of(&teams, &orders));
    wait_reads(&teams, &app, &orders, Ok(&orders));
    grant.delete();
    wait_reads(&teams, &app, &orders, Err(NO_TOPIC));
}

#[test]
fn a_reader_that_is_no_longer_watched_keeps_its_own_rights_and_loses_a_withdrawn_grant() {
    let mut teams = Teams::start();
    let (pay, search) = (teams.pay.clone(), teams.search.clone());
    let [orders, cards, rates] = ["orders", "cards", "rates"].map(|name| teams.topic(&pay, name));
    let queries = teams.topic(&search, "queries");
    let grant = |name, topic: &str| pay.grant(name, read_grant(&[topic], &search));
    let (early, late) = (grant("early", &orders), grant("late", &cards));
    grant("lasting", &rates);
    // Home holds this one inside the reader's own prefix.
    let (home, legacy) = (teams.rig.home.clone(), search.prefixed("legacy"));
    home.topic("legacy", json!({"topicName": legacy, "partitions": 1}))
        .wait_ready();
    teams.rig.kafka.produce(&legacy, &legacy);
    let homes = home.grant("legacy", read_grant(&[&legacy], &search));
    let reads = [&orders, &cards, &rates].map(|topic| rule("topic", topic, &["Read"]));
    let rules = [own_rules(&search), reads.into()].concat();
    let (_, app) = ready(&search, "indexer", scram(&rules));
    wait_reads(&teams, &app, &orders, Ok(&orders));
    wait_reads(&teams, &app, &legacy, Ok(&legacy));

    teams.operator.stop();
    early.delete();
    let operator = Secured::shared().operator(&teams.rig);
    teams.operator = operator.watch(&[&teams.rig.home, &pay]).start();
    wait_reads(&teams, &app, &orders, Err(NO_TOPIC));
    wait_reads(&teams, &app, &cards, Ok(&cards));
    wait_reads(&teams, &app, &legacy, Ok(&legacy));
    homes.delete();
    wait_reads(&teams, &app, &legacy, Err(NO_TOPIC));
    late.delete();
    wait_reads(&teams, &app, &cards, Err(NO_TOPIC));
    wait_reads(&teams, &app, &rates, Ok(&rates));
    wait_reads(&teams, &app, &queries, Ok(&queries));
}

#[test]
fn a_grant_of_somebody_elses_topic_gives_nothing_and_none_is_passed_on() {
    let rig = secured_rig();
    let (pay, search, third) = (rig.tenant("pay"), rig.tenant("search"), rig.tenant("third"));
    let operator = Secured::shared()
        .operator(&rig)
        .watch(&[&pay, &search, &third])
        .start();
    let teams = Teams {
        rig,
        pay,
        search,
        operator,
    };
    let orders = teams.topic(&teams.pay, "orders");
    teams
        .pay
        .grant("orders", read_grant(&[&orders], &third))
        .wait_ready();
    let passed_on = third.grant("orders", read_grant(&[&orders, "pay*"], &teams.search));
    assert!(
        passed_on
            .wait_refused("PolicyViolation")
            .contains("only its owner")
    );
    let user = teams.search.user("indexer", reader_of(&teams, &orders));
    user.wait_refused("PolicyViolation");
    wait_reads(
        &teams,
        &Application::of(&teams.search.secret("indexer")),
        &orders,
        Err(NO_TOPIC),
    );
}

#[test]
fn a_moved_topic_is_lost_to_its_old_owner_until_that_is_granted_it() {
    let teams = Teams::start();
    let Teams {
        rig, pay, search, ..
    } = &teams;
    let (orders, cards) = (teams.topic(pay, "orders"), teams.topic(pay, "cards"));
    let (_, old) = ready(pay, "app", scram(&own_rules(pay)));
    let new = search.user("app", scram(&[rule("topic", &orders, &["Write"])]));
    old.wait_produces(&orders, "before");

    in_force(platform_policy(
        rig,
        "moved",
        &[search],
        json!({"ownedTopics": [orders]}),
    ));
    old.wait_cannot_produce(&orders, NO_TOPIC);
    assert_eq!(
        old.consume(&pay.prefixed("g"), &orders),
        Err(NO_TOPIC.into())
    );
    assert_eq!(old.produce(&cards, "still"), Ok(()));
    new.wait_ready();
    Application::of(&search.secret("app")).wait_produces(&orders, "after");

    search.grant("back", read_grant(&[&orders], pay));
    wait_eq("a read", Ok::<_, String>(orders.clone()), || {
        old.consume(&pay.prefixed(&unique("g")), &orders)
    });
    assert_eq!(old.produce(&orders, "no"), Err(NO_TOPIC.into()));
}

/// All of these are in the power of a tenant with `edit` or `admin`.
#[test]
fn no_trick_of_the_grantee_outlasts_a_withdrawn_grant() {
    let mut teams = Teams::start();
    let (pay, search) = (teams.pay.clone(), teams.search.clone());
    let orders = teams.topic(&pay, "orders");
    let grant = pay.grant("orders", read_grant(&[&orders], &search));
    type Trick<'a> = &'a dyn Fn(&Object);
    let tricks: [(&str, Trick); 5] = [
        ("paused", &|user| {
            _ = user.annotate("strimzi.io/pause-reconciliation", "true")
        }),
        ("unlabelled", &|user| {
            _ = user.label("strimzi.io/cluster", Value::Null)
        }),
        ("spoilt", &|user| {
            _ = user.patch_spec(json!({"authentication": {"validityDays": 5}}))
        }),
        ("stripped", &|user| {
            _ = user
                .patch(json!({"metadata": {"finalizers": null}}))
                .delete()
        }),
        ("untouched", &|_| ()),
    ];
    let users = tricks.map(|(name, _)| ready(&search, name, reader_of(&teams, &orders)).0);
    let has_orders = |teams: &Teams, name: &str| {
        let rights = teams.rights(&search.prefixed(name));
        assert!(rights.len() >= 3, "its own rules stay: {rights:?}");
        rights.contains(&format!("allow Read on topic {orders}"))
    };
    teams.operator.stop();
    tricks
        .iter()
        .zip(&users)
        .for_each(|((_, trick), user)| trick(user));
    search.policy("invalid", json!({"reservedPrefixes": ["x"]}));
    teams.operator.account.revoke(&search.name);
    assert!(tricks.iter().all(|(name, _)| has_orders(&teams, name)));
    grant.delete();
    teams.operator.restart();
    for (name, _) in tricks {
        wait_until(name, || !has_orders(&teams, name));
    }
}
