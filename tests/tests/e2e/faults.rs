//! The soak in brief, and what an outage of Kafka costs.

use std::process::Command;
use std::time::{Duration, Instant};

use futures::future::join_all;
use topickeeper_tests::{
    DEADLINE, Kafka, Kube, Operator, Process, Rig, block_on, condition, json, new_topic,
    scratch_dir, wait_eq, wait_until, wait_within,
};

use crate::common::{in_force, settle};

#[test]
fn a_brief_soak_meets_every_fault_and_loses_nothing() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_soak"));
    command.args(["--seed", "1", "--minutes", "0"]);
    let soak = Process::spawn(&mut command, &scratch_dir("soak").join("log"));
    let status = wait_within(15 * DEADLINE, "the soak to end", || {
        soak.exit_status().ok_or_else(|| soak.log_tail(40))
    });
    let report = soak.log();
    // The cause comes first, where a report that is cut short still has it.
    let cause = report
        .rsplit_once("\nerror: ")
        .map_or("", |(_, cause)| cause);
    assert!(status.success(), "{cause}\n{report}");
    let faults = report.lines().filter(|line| line.ends_with(" hits"));
    assert_eq!(faults.count(), 13, "{report}");
    for deed in [
        "created",
        "produced",
        "edited",
        "given a replica count",
        "deleted",
        "taken back",
        "left to become due",
    ] {
        assert!(report.contains(&format!("topics {deed}: ")), "{report}");
    }
}

/// Each answer names a random broker as the controller, so it takes many clients to meet every case.
#[test]
fn among_several_brokers_no_write_goes_to_one_that_is_not_reading() {
    const CLIENTS: usize = 24;
    let kafka = Kafka::builder().brokers(2).start();
    kafka.set_mutation_quota("throttled", Some(1));
    // Once a later change shows, the quota is in force too.
    kafka.create("orders", 1, &[]);
    let gate = kafka.gate();
    // This spends a minute's allowance, so that every creation below gets its connection throttled.
    let spender = gate.admin("throttled");
    let spent = block_on(spender.create(&[new_topic("large", 70, &[])]));
    assert_eq!(spent, [Ok(())]);

    let clients = (0..CLIENTS).map(async |client| {
        let admin = gate.admin("throttled");
        for attempt in 0..3 {
            // A later one fails, unless it finds the broker that this client has not yet written to.
            let small = new_topic(&format!("small-{client}-{attempt}"), 1, &[]);
            admin.create(&[small]).await;
        }
    });
    block_on(join_all(clients));
    let counts = gate.counts();
    assert!(counts.throttled >= CLIENTS, "{counts:?}");
    assert_eq!(counts.writes_left_waiting, 0, "{counts:?}");
}

#[test]
fn configs_that_a_restarted_broker_takes_from_a_deleted_namesake_are_removed() {
    let rig = Rig::starting(Kube::shared, || Kafka::builder().start());
    let (team, kafka) = (rig.tenant("team"), &rig.kafka);
    let name = team.prefixed("orders");
    kafka.create(
        &name,
        1,
        &[("retention.ms", "60000"), ("segment.ms", "70000")],
    );
    kafka.delete(&name);
    assert!(kafka.create(&name, 1, &[]).config.is_empty());
    let data = kafka.seed(&name);
    kafka.restart();

    // Kafka's defect, with no operator: the keys are back, and removing them does nothing.
    kafka.alter(&name, "segment.ms", None);
    kafka.alter(&name, "flush.ms", Some("80000"));
    kafka.wait_config(&name, "flush.ms", Some("80000"));
    let keys = || kafka.topic(&name).config.into_keys().collect::<Vec<_>>();
    assert_eq!(keys(), ["flush.ms", "retention.ms", "segment.ms"]);

    let _operator = rig.operator().watch(&[&team]).start();
    team.topic("orders", json!({})).wait_ready();
    wait_until("the keys to go", || keys().is_empty());
    data.assert_intact();
}

#[test]
fn while_kafka_is_down_it_backs_off_and_rewrites_no_status_even_after_a_restart() {
    const TOPICS: usize = 200;
    let rig = Rig::new();
    let (plain, limited) = (rig.tenant("plain"), rig.tenant("limited"));
    let teams = [&plain, &limited];
    let gate = rig.kafka.gate();
    let operator = rig.operator().watch(&teams).through(&gate);
    let mut operator = operator.resync(Duration::from_secs(2)).start();
    let policy = in_force(limited.policy("quota", json!({"quota": {"topics": TOPICS}})));
    for number in 0..TOPICS {
        teams[number % 2].topic(&format!("t{number}"), json!({}));
    }
    wait_eq("the ready topics", TOPICS, || {
        let topics = teams.iter().flat_map(|team| team.topics());
        topics
            .filter(|topic| condition(topic, "Ready")["status"] == "True")
            .count()
    });
    policy.wait_for("count its topics", |policy| {
        policy["status"]["usage"][0]["topics"] == TOPICS / 2
    });
    settle(&operator);
    let (writes, connections) = (operator.writes().len(), gate.counts().connections);
    // All of them, but for the Events of the one resource that comes late.
    let written = |operator: &Operator| {
        let writes = operator.writes().into_iter().skip(writes);
        let writes = writes.filter(|write| !write.name.starts_with("late."));
        writes
            .map(|write| format!("{} {}", write.resource, write.name))
            .collect::<Vec<_>>()
    };

    let since = Instant::now();
    gate.close();
    for outages in 1..=2 {
        wait_until("it to notice the outage", || {
            for probe in ["/healthy", "/ready"] {
                assert_eq!(operator.http(probe).unwrap().0, 200, "{probe}");
            }
            operator.log().matches("Kafka cannot be reached").count() >= outages
        });
        settle(&operator);
        assert_eq!(written(&operator), [""; 0]);
        if outages == 1 {
            operator.restart();
        }
    }
    // A slow machine only lowers the rate.
    let (attempts, seconds) = (
        gate.counts().connections - connections,
        since.elapsed().as_secs(),
    );
    assert!(
        (1..=20 + 4 * seconds as usize).contains(&attempts),
        "{attempts} attempts to connect in {seconds} s"
    );

    // Only a resource with no verdict is told of the outage, and only once.
    let late = plain.topic("late", json!({}));
    assert!(late.wait_refused("KafkaError").contains("TimeoutException"));
    settle(&operator);
    assert_eq!(written(&operator), ["kafkatopics/status late"]);
    gate.open();
    late.wait_ready();
    settle(&operator);
    let written = written(&operator);
    assert!(
        written.iter().all(|write| write.ends_with(" late")),
        "{written:?}"
    );

    // So many topics would slow the other tests down.
    operator.kill();
    let names = teams
        .iter()
        .flat_map(|team| rig.kafka.names(&team.prefixed("")));
    block_on(
        rig.kafka
            .admin()
            .delete(&names.into_iter().collect::<Vec<_>>()),
    );
}
