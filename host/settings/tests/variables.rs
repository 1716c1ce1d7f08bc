//! Settings to and from a container's variables.

use topickeeper_settings::{Group, Kind, RunSettings, Variables};

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

fn read(pairs: &[(&str, &str)]) -> RunSettings {
    RunSettings::of_container(&variables(pairs), &[]).0
}

fn shown(variables: &Variables) -> Vec<String> {
    variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

#[test]
fn a_flag_wins_over_our_variable_and_that_over_strimzis_unless_it_is_empty() {
    let given = variables(&[
        ("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", "theirs:1"),
        ("TOPICKEEPER_BOOTSTRAP_SERVERS", ""),
        ("STRIMZI_CLIENT_ID", "theirs"),
        ("TOPICKEEPER_CLIENT_ID", "ours"),
        ("TOPICKEEPER_WATCH", ""),
        ("TOPICKEEPER_CLUSTER", "by-variable"),
    ]);
    let settings = RunSettings::of_container(&given, &["run", "--cluster", "by-flag"])
        .0
        .operator;
    assert_eq!(
        settings.kafka.bootstrap_servers.as_deref(),
        Some("theirs:1")
    );
    assert_eq!(settings.kafka.client_id.as_deref(), Some("ours"));
    assert_eq!(settings.selection.watch.as_deref(), Some(""));
    assert_eq!(settings.selection.cluster.as_deref(), Some("by-flag"));
}

#[test]
fn every_setting_survives_the_way_through_variables() {
    let mut settings = RunSettings::default();
    for mut field in settings.fields() {
        let (setting, before) = (field.setting, field.text());
        let samples = setting.choices.iter().chain(&[
            "7000",
            "a:1,b:2",
            "DEBUG",
            "SSL://a:1",
            "SASL_SSL://a:1",
            "https://a/b",
        ]);
        let changed = samples
            .into_iter()
            .any(|text| field.set(text).is_ok() && field.text() != before);
        assert!(changed, "no sample changes --{}", setting.flag());
    }
    let mut written = Variables::default();
    written.write(&settings);
    assert_eq!(written.iter().count(), RunSettings::settings().len());
    assert_eq!(RunSettings::of_container(&written, &[]).0, settings);
}

#[test]
fn writing_touches_only_what_changed() {
    let pairs = [
        ("OTHER", "x"),
        ("STRIMZI_CLIENT_ID", "old"),
        ("STRIMZI_NAMESPACE", "a"),
        ("TOPICKEEPER_RESYNC_INTERVAL", "120000"),
    ];
    let (mut written, mut settings) = (variables(&pairs), read(&pairs));
    settings.operator.kafka.client_id = None;
    settings.lease.leader_elect = true;
    written.write(&settings);
    assert_eq!(
        shown(&written),
        [
            "OTHER=x",
            "STRIMZI_NAMESPACE=a",
            "TOPICKEEPER_LEADER_ELECT=true",
            "TOPICKEEPER_RESYNC_INTERVAL=120000"
        ]
    );
}

#[test]
fn a_new_watch_replaces_the_old_one_and_an_empty_value_clears_a_setting() {
    let mut settings = read(&[
        ("STRIMZI_NAMESPACE", "*"),
        ("TOPICKEEPER_EXCLUDE_NAMESPACES", "x"),
        ("TOPICKEEPER_CLUSTER", "kept"),
        ("TOPICKEEPER_CLUSTER_ID", "cleared"),
    ]);
    settings.override_with(&variables(&[
        ("TOPICKEEPER_WATCH", "b"),
        ("TOPICKEEPER_CLUSTER_ID", ""),
    ]));
    assert_eq!(
        settings,
        read(&[("TOPICKEEPER_WATCH", "b"), ("TOPICKEEPER_CLUSTER", "kept")])
    );
}

#[test]
fn no_value_is_quoted_in_an_error_and_no_password_in_a_log() {
    let all = RunSettings::settings().into_iter();
    let given = all
        .clone()
        .map(|setting| (setting.variable(), "hunter2".into()));
    let (_, rejected) = RunSettings::of_container(&given.collect(), &[]);
    assert!(!rejected.is_empty() && !format!("{rejected:?}").contains("hunter2"));

    let secret = all.filter(|setting| setting.kind == Kind::Secret);
    let given: Variables = secret
        .map(|setting| (setting.variable(), "hunter2".into()))
        .collect();
    let (settings, _) = RunSettings::of_container(&given, &[]);
    assert!(settings != RunSettings::default() && !format!("{settings:?}").contains("hunter2"));
}
