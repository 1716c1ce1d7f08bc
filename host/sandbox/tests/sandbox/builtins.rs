//! The built-ins that a policy names in `spec.modules`.

use serde_json::{Value, json};
use topickeeper_core::modules::BUILTIN_RULES;
use topickeeper_core::modules::Origin::{Broker, Written};
use topickeeper_core::modules::{LiveView, Naming, PolicyModule};

use crate::{SANDBOX, effective, request, review};

#[test]
fn bad_settings_name_their_field() {
    let bounds = |bounds: Value| json!({"configs": {"retention.ms": bounds}});
    for (builtin, settings, problem) in [
        ("name-template", json!({}), "set template, pattern or both"),
        (
            "name-template",
            json!({"template": "{name"}),
            "template: a { is never closed",
        ),
        ("name-template", json!({"pattern": "("}), "pattern: "),
        (
            "name-template",
            json!({"template": "{name}", "defaults": {"env": "a"}}),
            "defaults.env: ",
        ),
        (
            "config-bounds",
            bounds(json!({})),
            "configs.retention.ms: set min, max or allowed",
        ),
        (
            "config-bounds",
            bounds(json!({"min": "2d", "max": "1h"})),
            "min is greater than max",
        ),
        (
            "config-bounds",
            bounds(json!({"max": "1Gi"})),
            "one of ms, s, m, h, d",
        ),
        (
            "config-bounds",
            bounds(json!({"maximum": 1})),
            "unknown field `maximum`",
        ),
        (
            "durability",
            json!({"minReplicas": "3"}),
            "minReplicas: invalid type",
        ),
        ("required-labels", json!({}), "missing field `labels`"),
        (
            "required-labels",
            json!({"labels": {"a": {"pattern": "["}}}),
            "labels.a: ",
        ),
    ] {
        let module = SANDBOX.builtin_policy(builtin).unwrap();
        let problems = module.check_settings(&settings.to_string()).unwrap();
        assert!(
            matches!(&problems[..], [one] if one.contains(problem)),
            "{settings}: {problems:?}"
        );
    }
}

#[test]
fn a_template_is_filled_from_labels_and_defaults() {
    let module = SANDBOX.builtin_policy("name-template").unwrap();
    let mut request = request(
        json!({"template": "{env}.{domain}.{name}.v{version}", "defaults": {"version": "1"}}),
    );
    let Ok(Naming::Refused(missing)) = module.name_topic(&request) else {
        panic!("a topic without labels was named");
    };
    let fields: Vec<_> = missing.iter().map(|finding| &finding.field).collect();
    assert_eq!(fields, ["metadata.labels.env", "metadata.labels.domain"]);

    request.topic.labels = [
        ("env".into(), "prod".into()),
        ("domain".into(), "pay".into()),
    ]
    .into();
    assert_eq!(
        module.name_topic(&request),
        Ok(Naming::Named("team-a.prod.pay.orders.v1".into()))
    );
    request.prefix.clear();
    request.topic.labels.insert("version".into(), "2".into());
    assert_eq!(
        module.name_topic(&request),
        Ok(Naming::Named("prod.pay.orders.v2".into()))
    );
}

#[test]
fn a_written_topic_name_follows_the_template_unless_it_is_let_off() {
    let findings = |settings| {
        let mut request = request(settings);
        request.topic.topic_name = Some("team-a.orders".into());
        review("name-template", &request, &effective(&[]))
    };
    assert!(findings(json!({"template": "{namespace}.{name}"})).is_empty());
    assert!(findings(json!({"template": "{name}.v1", "allowTopicName": true})).is_empty());
    assert_eq!(
        findings(json!({"template": "{name}.v1"})),
        [
            r#"Refuse name-template spec.topicName: spec.topicName "team-a.orders" does not follow the template {name}.v1; remove it to get "team-a.orders.v1""#
        ]
    );
}

#[test]
fn a_pattern_must_match_the_whole_name() {
    for (pattern, findings) in [(r"team-a\.[a-z]+", 0), ("orders", 1), ("team|orders", 1)] {
        let request = request(json!({"pattern": pattern}));
        assert_eq!(
            review("name-template", &request, &effective(&[])).len(),
            findings,
            "{pattern}"
        );
    }
}

#[test]
fn config_values_are_held_to_their_bounds() {
    let range = json!({"min": "1h", "max": "7d"});
    let policies = json!({"allowed": ["delete", "compact"]});
    for (key, bounds, value, passes) in [
        ("retention.ms", &range, "3600000", true),
        ("retention.ms", &range, " 604800000 ", true),
        ("retention.ms", &range, "3599999", false),
        ("retention.ms", &range, "604800001", false),
        ("retention.ms", &range, "-1", false),
        ("retention.ms", &range, "NaN", false),
        ("retention.ms", &json!({"min": "1h"}), "-1", true),
        ("retention.bytes", &json!({"max": "1Gi"}), "-2", false),
        ("cleanup.policy", &policies, "compact, delete", true),
        ("cleanup.policy", &policies, "", false),
        (
            "cleanup.policy",
            &json!({"allowed": ["delete"]}),
            "compact,delete",
            false,
        ),
        ("preallocate", &json!({"allowed": [false]}), "TRUE", false),
    ] {
        let request = request(json!({"configs": {key: bounds}}));
        let found = review(
            "config-bounds",
            &request,
            &effective(&[(key, value, Written)]),
        );
        assert_eq!(found.is_empty(), passes, "{key}={value}: {found:?}");
    }
}

#[test]
fn a_value_with_a_unit_is_refused_for_the_unit() {
    let request = request(json!({"configs": {"retention.ms": {"min": "1h", "max": "30d"}}}));
    let range = "write one that is at least 3600000 (1h) and at most 2592000000 (30d)";
    for (value, advice) in [("7d", "write 604800000"), ("31d", range), ("a week", range)] {
        let topic = effective(&[("retention.ms", value, Written)]);
        assert_eq!(
            review("config-bounds", &request, &topic),
            [format!(
                "Refuse config-bounds spec.config.retention.ms: retention.ms is {value}, and Kafka takes only a plain number of milliseconds; {advice}"
            )]
        );
    }
}

#[test]
fn the_rules_that_an_exception_may_name_are_those_of_the_manual() {
    let manual = include_str!("../../../../docs/reference/built-in-policies.md");
    let sections: Vec<_> = manual
        .split("\n## `")
        .filter_map(|s| s.split_once('`'))
        .skip(1)
        .collect();
    assert_eq!(sections.len(), BUILTIN_RULES.len());
    for ((name, text), (builtin, rules)) in sections.into_iter().zip(BUILTIN_RULES) {
        assert_eq!(name, builtin);
        topickeeper_sandbox::builtin_policy_bytes(name).unwrap();
        let in_tables = text
            .lines()
            .filter_map(|row| row.strip_suffix("` |")?.rsplit_once("| `"));
        for (_, rule) in in_tables {
            assert!(rules.contains(&rule), "{name} has {rule}");
        }
        for rule in rules {
            assert!(text.contains(&format!("`{rule}`")), "{name} lacks {rule}");
        }
    }
}

#[test]
fn leaving_a_config_out_does_not_get_past_its_bounds() {
    let mut request = request(json!({"configs": {"retention.ms": {"max": "1d"}}}));
    assert_eq!(
        review(
            "config-bounds",
            &request,
            &effective(&[("retention.ms", "-1", Broker)])
        ),
        [
            "Refuse config-bounds spec.config.retention.ms: retention.ms is -1 (unlimited), by the broker's default; set it to at most 86400000 (1d)"
        ]
    );
    assert!(review("config-bounds", &request, &effective(&[]))[0].starts_with("Refuse"));
    request.offline = true;
    assert!(review("config-bounds", &request, &effective(&[]))[0].starts_with("Warn"));
}

#[test]
fn durability_weighs_replicas_against_min_insync_replicas() {
    let module = SANDBOX.builtin_policy("durability").unwrap();
    let strict = json!({"minReplicas": 3, "minInsyncReplicas": 2, "spareReplicas": 1});
    let live = LiveView {
        partitions: 1,
        replicas: 4,
        config: [("min.insync.replicas".into(), "3".into())].into(),
    };
    let insync = "spec.config.min.insync.replicas";
    for (settings, replicas, min_insync, live, expected) in [
        (&strict, 3, "2", None, vec![]),
        (
            &strict,
            2,
            "1",
            None,
            vec![
                ("min-replicas", "spec.replicas"),
                ("min-insync-replicas", insync),
            ],
        ),
        (&strict, 3, "3", None, vec![("spare-replicas", insync)]),
        (
            &strict,
            3,
            "3",
            Some(&live),
            vec![("spare-replicas", "spec.replicas")],
        ),
        (
            &strict,
            4,
            "4",
            Some(&live),
            vec![("spare-replicas", insync)],
        ),
        (&json!({}), 1, "1", None, vec![]),
        (&json!({}), 1, "2", None, vec![("spare-replicas", insync)]),
    ] {
        let mut topic = effective(&[("min.insync.replicas", min_insync, Written)]);
        topic.replicas = Some(replicas);
        let found = module
            .review(&request(settings.clone()), &topic, live)
            .unwrap();
        let found: Vec<_> = found.iter().map(|f| (&*f.rule, &*f.field)).collect();
        assert_eq!(found, expected, "{replicas} replicas, {min_insync} in sync");
    }
}

#[test]
fn labels_must_be_there_and_have_a_fitting_value() {
    let mut request = request(json!({"labels": {
        "cost": {"pattern": "cc-[0-9]+"}, "owner": {}, "tier": {"allowed": ["gold", "tin"]},
    }}));
    let labels = |cost: &str, owner: &str, tier: &str| {
        [("cost", cost), ("owner", owner), ("tier", tier)]
            .map(|(k, v)| (k.into(), v.into()))
            .into()
    };
    request.topic.labels = labels("cc-7", "search", "tin");
    assert!(review("required-labels", &request, &effective(&[])).is_empty());
    request.topic.labels = labels("cc-7x", "", "lead");
    assert_eq!(
        review("required-labels", &request, &effective(&[])),
        [
            r#"Refuse label-value metadata.labels.cost: the label cost is "cc-7x"; give it a value that matches cc-[0-9]+"#,
            "Refuse required-label metadata.labels.owner: the label owner is missing; add it to metadata.labels",
            r#"Refuse label-value metadata.labels.tier: the label tier is "lead"; set it to gold or tin"#,
        ]
    );
}
