//! `topics` and `import`.

use topickeeper_tests::*;

use super::{command, entry, list};

#[test]
fn topics_shows_owners_quota_use_unowned_topics_and_where_values_come_from() {
    let rig = Rig::new();
    let (a, b) = (rig.tenant("a"), rig.tenant("b"));
    let bounds = json!({"name": "bounds", "source": "builtin:config-bounds", "settings": {"configs": {"retention.ms": {"max": "30d"}}}});
    let policy = json!({"namespaces": [a.name], "quota": {"partitions": 10}, "defaults": {"segment.ms": 700_000}, "modules": [bounds]});
    rig.home.policy("platform", policy);
    rig.kafka.create(&a.prefixed("stray"), 2, &[]);
    let _operator = rig.operator().watch(&[&a, &b]).start();
    a.topic(
        "orders",
        json!({"partitions": 3, "config": {"retention.ms": 5000}}),
    )
    .wait_ready();
    b.topic("orders", json!({"topicName": a.prefixed("stray")}))
        .wait_refused("PolicyViolation");
    let topics = |args: &[&str]| command(&rig, &[&a, &b], &["topics"]).args(args).run();

    let inventory = topics(&["-o", "json"]).ok().json();
    let tenant = entry(&inventory["tenants"], "prefix", &a.prefixed(""));
    let rows = list(&tenant["topics"]).iter().map(|row| {
        json!([
            row["kafkaName"],
            row["owner"]["name"],
            row["state"],
            row["partitions"]
        ])
    });
    assert_eq!(
        rows.into_iter().collect::<Value>(),
        json!([
            [a.prefixed("orders"), "orders", "Ready", 3],
            [a.prefixed("stray"), null, "Unowned", 2]
        ])
    );
    let thief = &entry(&inventory["tenants"], "prefix", &b.prefixed(""))["topics"][0];
    assert_eq!(
        json!([thief["state"], thief["partitions"]]),
        json!(["PolicyViolation", null])
    );
    let table = topics(&["-n", &a.name])
        .ok()
        .stdout_has("Quota: 5 of 10 partitions")
        .stdout_has("1 KafkaTopic, 1 unowned topic.");
    assert!(!table.stdout.contains(&b.name));

    let explained =
        documents(&topics(&[&a.prefixed("orders"), "-o", "yaml"]).ok().stdout).remove(0);
    let origins = ["retention.ms", "segment.ms", "cleanup.policy"]
        .map(|key| &explained["config"][key]["origin"]);
    assert_eq!(origins, ["resource", "policy", "broker"]);
    let module = &explained["policies"][0]["modules"][0];
    assert_eq!(
        (&module["source"], module["sha256"].as_str().unwrap().len()),
        (&json!("builtin:config-bounds"), 64)
    );
    topics(&["orders", "-n", &a.name])
        .ok()
        .stdout_has(&format!("defaults of policy {}/platform", rig.home.name));
    topics(&[&a.prefixed("stray")]).ok().stdout_has("Unowned");
    topics(&["orders"]).exits(1).stderr_has("say which");
    topics(&["-n", "unwatched"])
        .exits(2)
        .stderr_has("does not watch unwatched");
}

#[test]
fn applying_what_import_writes_changes_no_value_in_kafka() {
    let rig = Rig::new();
    let (team, empty) = (rig.tenant("team"), rig.tenant("empty"));
    let defaults = json!({"compression.type": "zstd", "retention.ms": 999_999_999_999_u64});
    rig.home.policy(
        "platform",
        json!({"namespaces": [team.name], "maxPartitions": 4, "defaults": defaults}),
    );
    rig.home
        .policy("admit", json!({"namespaces": [empty.name]}));
    let plain = [
        team.prefixed("orders"),
        team.prefixed("Orders_V2"),
        team.prefixed("taken"),
        empty.prefixed("first"),
    ];
    for name in &plain {
        rig.kafka.create(
            name,
            2,
            &[
                ("cleanup.policy", "compact,delete"),
                ("min.cleanable.dirty.ratio", "0.25"),
            ],
        );
    }
    rig.kafka
        .create(&team.prefixed("app-store-changelog"), 1, &[]);
    rig.kafka.create(&team.prefixed("sync.internal"), 1, &[]);
    rig.kafka.create(&team.prefixed("wide"), 5, &[]);
    let _operator = rig.operator().watch_all().start();
    team.topic("taken", json!({"topicName": team.prefixed("owned")}))
        .wait_ready();
    let before = plain.clone().map(|name| rig.kafka.topic(&name));

    let import = rig
        .cli(["import", &team.prefixed("*"), &empty.prefixed("*")])
        .env("TOPICKEEPER_WATCH", "*");
    let run = import
        .run()
        .exits(1)
        .stderr_has("wide\" is left out, because")
        .stderr_has("--include-streams")
        .stderr_has("--include-internal");
    let objects = rig.kube.apply_yaml(&run.stdout);
    let mut bound: Vec<_> = objects
        .iter()
        .map(|object| {
            let status = object.wait_ready()["status"].take();
            assert_eq!(list(&status["conditions"]).len(), 1, "{status}");
            let name = status["topicName"].as_str().unwrap().to_owned();
            assert!(name.starts_with(&object.namespace));
            name
        })
        .collect();
    bound.sort_by_key(|name| plain.iter().position(|plain| plain == name));
    assert_eq!(bound, plain);
    // Where the policy has a default, the value that the topic inherited is now its own.
    let inherited = [
        ("compression.type", "producer"),
        ("retention.ms", "604800000"),
    ];
    for (name, mut expected) in plain.iter().zip(before) {
        if name.starts_with(&team.name) {
            expected
                .config
                .extend(inherited.map(|(key, value)| (key.into(), value.into())));
        }
        wait_eq(name, expected, || rig.kafka.topic(name));
    }

    let rest = import
        .args([
            "--include-streams",
            "--include-internal",
            "--include-refused",
            "-o",
            "json",
        ])
        .run()
        .json();
    let names: Vec<_> = list(&rest["items"])
        .iter()
        .map(|item| &item["metadata"]["name"])
        .collect();
    assert_eq!(names, ["app-store-changelog", "sync.internal", "wide"]);
    command(&rig, &[&team], &["import", "--without-kafka"])
        .run()
        .exits(1)
        .stderr_has("import needs it");
}
