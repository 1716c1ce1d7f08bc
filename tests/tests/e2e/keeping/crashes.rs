//! Tenants work on while the operator is killed and Kafka's answers are lost.

use std::collections::BTreeMap;

use topickeeper_tests::{Rig, json, wait_until};

use crate::common::{MANAGED, deletable_data, in_force};

#[test]
fn kills_and_lost_answers_cost_no_topic_and_leave_no_finalizer() {
    let mut rng = fastrand::Rng::with_seed(4);
    let rig = Rig::new();
    let team = rig.tenant("team");
    let gate = rig.kafka.gate();
    let mut operator = rig.operator().watch(&[&team]).through(&gate).start();
    in_force(team.policy("quota", json!({"quota": {"topics": 100}})));
    let mut running: Vec<_> = (0..12)
        .map(|n| deletable_data(&rig, &team, &format!("old{n}"), json!({})))
        .collect();
    let (mut deleted, mut unmanaged, mut created) = (Vec::new(), Vec::new(), Vec::new());
    let mut partitions = BTreeMap::new();

    for round in 0..4 {
        let writes = gate.writes();
        created.push(team.topic(&format!("new{round}"), json!({"partitions": 2})));
        let (topic, data) = &running[rng.usize(..running.len())];
        topic.patch_spec(json!({"partitions": round + 2}));
        partitions.insert(data.topic.clone(), round + 2);
        deleted.push(running.swap_remove(rng.usize(..running.len())));
        deleted[round].0.delete();
        unmanaged.push(running.swap_remove(rng.usize(..running.len())));
        unmanaged[round].0.annotate(MANAGED, "false").delete();

        // The fault strikes between a write to Kafka and the status that would record it.
        wait_until("a write to Kafka", || gate.writes() > writes);
        if round % 2 == 0 {
            operator.restart();
        } else {
            gate.close();
            gate.open();
        }
    }

    for (topic, data) in &deleted {
        topic.wait_gone();
        rig.kafka.wait_gone(&data.topic);
    }
    for (topic, data) in &unmanaged {
        topic.wait_gone();
        data.assert_intact();
    }
    for (topic, data) in &running {
        assert_eq!(topic.wait_ready()["status"]["topicId"], data.id);
        let wanted = partitions.get(&data.topic).copied().unwrap_or(1);
        rig.kafka
            .wait_topic(&data.topic, "have its partitions", |live| {
                live.partitions == wanted
            });
        data.assert_intact();
    }
    for topic in &created {
        let id = topic.wait_ready()["status"]["topicId"].take();
        assert_eq!(id, rig.kafka.topic(&team.prefixed(&topic.name)).id);
    }
}
