//! What `topics` says of sizes, writes and readers, and what it does not claim to know.

use std::time::Duration;

use topickeeper_tests::*;

use super::{command, entry, list};

const DAY: Duration = Duration::from_secs(86_400);

fn names(rows: &Value) -> Vec<&str> {
    let names = list(rows).iter().map(|row| row["kafkaName"].as_str());
    names
        .map(|name| name.unwrap().split_once('.').unwrap().1)
        .collect()
}

#[test]
fn sizes_last_writes_and_groups_are_kafkas_own_and_tell_what_is_unused() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let name = |name| team.prefixed(name);
    for topic in [
        "busy",
        "old",
        "never",
        "read",
        "batch",
        "app-store-changelog",
    ] {
        rig.kafka.create(&name(topic), 2, &[("retention.ms", "-1")]);
    }
    rig.kafka.create(&other.prefixed("orders"), 3, &[]);
    // Its key and its value.
    rig.kafka.produce(&name("busy"), &"x".repeat(50_000));
    // The newest record counts, and not the last.
    for days in [40, 90] {
        rig.kafka.produce_dated(&name("old"), days * DAY);
    }
    let (member, job) = (
        rig.kafka.consume(&name("read")),
        rig.kafka.commit(&name("batch")),
    );
    let topics = |args: &[&str]| {
        command(&rig, &[&team, &other], &["topics"])
            .args(args)
            .run()
    };

    let all = topics(&["-n", &team.name, "-o", "json"]).ok().json();
    assert_eq!(all["gaps"], json!([]));
    let tenant = &all["tenants"][0];
    let row = |topic| entry(&tenant["topics"], "kafkaName", &name(topic));
    let size = |topic| row(topic)["sizeBytes"].as_u64().unwrap();
    assert!(
        (100_000..101_000).contains(&size("busy")),
        "{}",
        row("busy")
    );
    assert_eq!(
        (size("never"), &row("never")["lastWrite"]),
        (0, &json!("never"))
    );
    assert_eq!(
        ["read", "batch", "old"].map(|topic| row(topic)["groups"].clone()),
        [json!([member.group]), json!([job]), json!([])]
    );
    let total = size("busy") + size("old");
    topics(&["-n", &team.name])
        .ok()
        .stdout_has("Use: 6 topics, 12 partitions, 97.9Ki bytes on disk")
        .stdout_has("40d ago");
    topics(&[&name("batch")])
        .ok()
        .stdout_has(&format!("Groups:     {job}"));

    let csv = topics(&["-o", "csv"]).ok().stdout;
    assert!(csv.starts_with("prefix,namespaces,topics,partitions,size_bytes\n"));
    for line in [
        format!("{0}.,{0},6,12,{total}", team.name),
        format!("{0}.,{0},1,3,0", other.name),
    ] {
        assert!(csv.lines().any(|found| found == line), "{line} in {csv}");
    }
    let operator = rig.operator().watch(&[&team, &other]).start();
    wait_eq(
        "the same sums in the metrics",
        [6.0, 12.0, total as f64],
        || {
            let metrics = operator.metrics();
            ["topics", "partitions", "size_bytes"].map(|sum| {
                metrics.sum(
                    &format!("topickeeper_tenant_{sum}"),
                    &[("prefix", &name(""))],
                )
            })
        },
    );

    let unused = |time, format| topics(&["-n", &team.name, "--unused", time, "-o", format]);
    let month = unused("30d", "json").ok().json();
    assert_eq!(names(&month["tenants"][0]["topics"]), ["never", "old"]);
    assert_eq!(
        names(&month["unused"]["undecided"]),
        ["app-store-changelog"]
    );
    assert_eq!(
        names(&unused("41d", "json").ok().json()["tenants"][0]["topics"]),
        ["never"]
    );
    unused("30d", "csv")
        .ok()
        .stdout_has(&format!(",2,4,{}\n", size("old")));
    unused("30d", "text")
        .ok()
        .stdout_has("2 topics unused for 30d, 1 undecided.");

    unused("a month", "text").exits(2).stderr_has("such as 90s");
    topics(&[&name("old"), "-o", "csv"]).exits(2);
    for flags in [["--unused", "30d"], ["-o", "csv"]] {
        let blind = topics(&[&flags[..], &["--without-kafka"]].concat());
        assert_eq!(blind.exits(1).stderr_has("needs it").stdout, "");
    }
}

#[test]
fn what_kafka_hides_or_has_discarded_is_said_once_and_is_never_called_unused() {
    let jaas = r#"org.apache.kafka.common.security.plain.PlainLoginModule required user_operator="secret";"#;
    let kafka = Kafka::builder()
        .listener("SASL", "SASL_PLAINTEXT")
        .property("sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.sasl.plain.sasl.jaas.config", jaas)
        .property(
            "authorizer.class.name",
            "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        )
        .property("super.users", "User:ANONYMOUS")
        .property("share.coordinator.state.topic.replication.factor", 1)
        .property("share.coordinator.state.topic.min.isr", 1)
        .property("share.coordinator.state.topic.num.partitions", 1)
        .property("log.initial.task.delay.ms", 0)
        .property("log.retention.check.interval.ms", 200);
    let rig = Rig::starting(Kube::shared, || kafka.start());
    let team = rig.tenant("team");
    let allow = |what: &str| {
        let mut acls = rig.kafka.java("org.apache.kafka.tools.AclCommand");
        acls.args(["--bootstrap-server", &rig.kafka.bootstrap()])
            .args(["--add", "--allow-principal", "User:operator"])
            .args(what.split(' '));
        let acls = Process::spawn(&mut acls, &scratch_dir("acls").join("log"));
        assert!(acls.wait_exit().success(), "{}", acls.log());
    };
    allow("--topic * --operation All");
    let [hidden, expired] = ["hidden", "expired"].map(|name| team.prefixed(name));
    rig.kafka.create(&hidden, 1, &[]);
    rig.kafka
        .create(&expired, 1, &[("retention.ms", "86400000")]);
    rig.kafka.produce_dated(&expired, 2 * DAY);
    rig.kafka.commit(&hidden);
    let topics = |args: &[&str]| command(&rig, &[&team], &["topics", "-n", &team.name]).args(args);

    // It was written two days ago, and all that Kafka knows is that this was over one day ago.
    let unused = |time| topics(&["--unused", time, "-o", "json"]).run().ok().json();
    wait_eq("the record to expire", json!("expired"), || {
        unused("1d")["tenants"][0]["topics"][0]["lastWrite"].take()
    });
    let month = unused("30d");
    assert_eq!(month["tenants"][0]["topics"], json!([]));
    assert_eq!(names(&month["unused"]["undecided"]), ["expired"]);

    let login = format!(
        "--security-protocol=SASL_PLAINTEXT --sasl --sasl-mechanism=plain --sasl-username=operator --sasl-password=secret --bootstrap-servers={}",
        rig.kafka.listener("SASL")
    );
    let limited = |args: &[&str]| topics(args).args(login.split(' ')).run().ok();
    let seen = limited(&["-o", "json"]).json();
    let row = entry(&seen["tenants"][0]["topics"], "kafkaName", &hidden);
    assert_eq!(
        json!([
            row["sizeBytes"],
            row["groups"],
            row["lastWrite"],
            row["partitions"]
        ]),
        json!([null, null, "never", 1])
    );
    assert_eq!(
        seen["gaps"],
        json!([
            "sizes on disk cannot be seen, because that takes the right to Describe the cluster",
            "not every consumer group can be seen, because that takes the right to Describe the cluster",
        ])
    );
    limited(&["-o", "csv"]).stdout_has(",2,2,\n");
    limited(&["--unused", "1d"]).stdout_has("0 topics unused for 1d, 2 undecided.");

    let operator = crate::common::resyncing(rig.operator().watch(&[&team]));
    let operator = operator.args(login.split(' ')).start();
    team.topic("orders", json!({})).wait_ready();
    let metric = |name| operator.metrics().get(name, &[]);
    wait_eq("the topics to be counted", Some(3.0), || {
        metric("topickeeper_tenant_topics")
    });
    crate::common::settle(&operator);
    assert_eq!(metric("topickeeper_tenant_size_bytes"), None);
    assert_eq!(
        operator
            .log()
            .matches("sizes on disk cannot be seen")
            .count(),
        1
    );

    // The group is listed now, and its offsets are still hidden.
    allow("--cluster --operation Describe");
    let gap = "not every consumer group can be seen, because that takes the right to Describe every group";
    wait_eq("the gaps", json!([gap]), || {
        limited(&["-o", "json"]).json()["gaps"].take()
    });
    limited(&["--unused", "1d"]).stdout_has("0 topics unused");

    let mut sharer = rig
        .kafka
        .java("org.apache.kafka.tools.consumer.ConsoleShareConsumer");
    sharer
        .args(["--bootstrap-server", &rig.kafka.bootstrap()])
        .args(["--group", "queue", "--topic", &expired]);
    let _sharer = Process::spawn(&mut sharer, &scratch_dir("sharer").join("log"));
    wait_eq(
        "a share group to count as a reader",
        json!(["queue"]),
        || topics(&[&expired, "-o", "json"]).run().ok().json()["groups"].take(),
    );
}
