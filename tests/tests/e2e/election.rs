//! `--leader-elect`.

use topickeeper_tests::*;

const LOAD: usize = 20;

struct Pair {
    rig: Rig,
    tenant: Namespace,
    /// The leader's way to Kafka.
    gate: Gate,
    leader: Operator,
    standby: Operator,
}

impl Pair {
    fn start(lease_duration: &str) -> Pair {
        let rig = Rig::new();
        let (tenant, gate) = (rig.tenant("tenant"), rig.kafka.gate());
        let replica = rig.operator().watch(&[&tenant]).leader_elect();
        let leader = replica
            .clone()
            .args(["--lease-duration", lease_duration])
            .through(&gate)
            .start();
        tenant.topic("first", json!({})).wait_ready();
        // It waits out the leader's duration. Its own is long, so that a busy machine cannot end its term.
        let standby = replica.args(["--lease-duration", "2m"]).start();
        standby.wait_log("standing by");
        Pair {
            rig,
            tenant,
            gate,
            leader,
            standby,
        }
    }

    /// Leaves the leader in the middle of a backlog, waiting for Kafka.
    fn load(&self) -> Vec<Object> {
        self.gate.hold_answers();
        let asked = self.gate.requests().len();
        let topics: Vec<_> = (0..LOAD)
            .map(|n| self.tenant.topic(&format!("t{n}"), json!({})))
            .collect();
        wait_until("the leader to be at work", || {
            self.gate.requests().len() > asked
        });
        assert_eq!(self.standby.writes(), [], "a standby writes nothing");
        assert_eq!(self.standby.tenant_writes(), []);
        topics
    }

    fn assert_done(&self, topics: &[Object]) {
        for topic in topics {
            let id = topic.wait_ready()["status"]["topicId"].take();
            assert_eq!(
                id,
                self.rig.kafka.topic(&self.tenant.prefixed(&topic.name)).id
            );
        }
    }
}

#[test]
fn the_standby_finishes_the_work_of_a_leader_that_is_killed() {
    let pair = Pair::start("9s");
    let topics = pair.load();
    pair.leader.kill();
    pair.assert_done(&topics);
}

#[test]
fn a_leader_frozen_past_its_lease_writes_nothing_when_it_wakes() {
    let pair = Pair::start("9s");
    let topics = pair.load();
    pair.leader.freeze();
    // It wakes to the answer that none of these topics exists, and to a backlog that says to create them.
    pair.gate.open();
    pair.assert_done(&topics);
    topics[0].delete().wait_gone();
    let before = (pair.leader.writes(), pair.gate.writes());

    pair.leader.thaw();
    assert_eq!(pair.leader.wait_exit().code(), Some(1));
    pair.tenant.topic("last", json!({})).wait_ready();
    assert_eq!((pair.leader.writes(), pair.gate.writes()), before);
    assert!(
        !pair
            .rig
            .kafka
            .exists(&pair.tenant.prefixed(&topics[0].name))
    );
}

#[test]
fn a_leader_that_is_asked_to_stop_hands_over_without_the_wait() {
    // The Lease outlasts the deadline of the wait below, so only a hand-over can pass.
    let pair = Pair::start("2m");
    assert!(pair.leader.stop().success());
    pair.tenant.topic("next", json!({})).wait_ready();
}
