//! Backlogs of users, and a topic that is applied beside them.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use topickeeper_tests::{Crds, Kube, Operator, Rig, Secured, block_on, json, wait_within};

use crate::client::Client;
use crate::machine;
use crate::stage::{PATIENCE, TENANTS};

const NAMESPACES: usize = 100;

pub struct Measured {
    pub seconds: f64,
    pub peak_megabytes: f64,
    /// The longest that a topic took meanwhile.
    pub slowest_topic: f64,
}

/// On servers of its own, so that no backlog pays for an earlier one.
pub fn measure(count: usize) -> Measured {
    eprintln!("starting the servers for {count} users");
    let secured = Secured::start(1);
    let rig = Rig::on(
        &Kube::builder(Crds::Ours).without_audit().start(),
        &secured.kafka,
    );
    rig.home
        .policy("tenants", json!({"namespaces": [format!("{TENANTS}*")]}));
    let tenants = (0..count.min(NAMESPACES)).map(|n| rig.namespace(&format!("{TENANTS}{n:04}")));
    let (tenants, admin) = (Vec::from_iter(tenants), Client::new(&rig.kube, "tenant"));
    let create = async |number: usize| {
        let tenant = &tenants[number % tenants.len()];
        let rule = |topic| {
            let name = tenant.prefixed(&format!("topic-{number}-{topic}"));
            json!({"resource": {"type": "topic", "name": name}, "operations": ["Read"]})
        };
        let mut user = tenant.topic_manifest(&format!("user-{number}"), json!({}));
        user["kind"] = json!("KafkaUser");
        user["spec"] = json!({
            "authentication": {"type": "scram-sha-512"},
            "authorization": {"type": "simple", "acls": Vec::from_iter((0..5).map(rule))},
        });
        admin.create(&user).await;
    };
    block_on(stream::iter(0..count).for_each_concurrent(12, &create));
    machine::wait_until_quiet();

    let started = Instant::now();
    let operator = secured.operator(&rig).watch_all().start();
    let (mut slowest, mut topics) = (Duration::ZERO, 0..);
    wait_within(PATIENCE * 4, "every user to be Ready", || {
        let (applied, name) = (
            Instant::now(),
            format!("t{}", topics.next().unwrap_or_default()),
        );
        tenants[0].topic(&name, json!({})).wait_ready();
        slowest = slowest.max(applied.elapsed());
        // Each scrape counts every user, so it is kept rare.
        std::thread::sleep(Duration::from_millis(500));
        let ready = ready(&operator);
        (ready == count).then_some(()).ok_or(ready.to_string())
    });
    let seconds = started.elapsed().as_secs_f64();
    let principals = block_on(rig.kafka.admin().principals()).expect("Kafka lists its users");
    let whole = principals
        .by_name
        .values()
        .filter(|p| p.acls.len() == 6 && p.password.is_some());
    assert_eq!(whole.count(), count);
    Measured {
        seconds,
        peak_megabytes: machine::peak_megabytes(operator.pid()),
        slowest_topic: slowest.as_secs_f64(),
    }
}

fn ready(operator: &Operator) -> usize {
    operator
        .metrics()
        .sum("topickeeper_users", &[("reason", "Ready")]) as usize
}
