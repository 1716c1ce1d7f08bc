//! The faults. Each lasts until there is proof that the operator has met it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use topickeeper_tests::{ApiTrouble, block_on, json, unique, wait_until, wait_within};

use crate::stage::{CLIENT_ID, PATIENCE, Stage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    ApiDelay,
    ApiLostReplies,
    Api429,
    Api500,
    KafkaDelay,
    KafkaLostReplies,
    MutationQuota,
    KafkaRestart,
    ApiServerRestart,
    EtcdRestart,
    Compaction,
    KillAmidMoves,
    BrokerLag,
}

impl Fault {
    pub const ON_THE_WIRE: [Self; 6] = [
        Self::ApiDelay,
        Self::ApiLostReplies,
        Self::Api429,
        Self::Api500,
        Self::KafkaDelay,
        Self::KafkaLostReplies,
    ];
    const IN_THE_SERVERS: [Self; 5] = [
        Self::MutationQuota,
        Self::KafkaRestart,
        Self::ApiServerRestart,
        Self::EtcdRestart,
        Self::Compaction,
    ];

    pub const AMONG_BROKERS: [Self; 2] = [Self::KillAmidMoves, Self::BrokerLag];

    /// Those that one broker is enough for.
    pub fn all() -> Vec<Self> {
        [&Self::ON_THE_WIRE[..], &Self::IN_THE_SERVERS].concat()
    }
}

pub struct Faults<'a> {
    stage: &'a Stage,
    random: Rng,
    has_watch_cache: bool,
    /// How often each was injected, and how many of the operator's requests it hit in all.
    pub tally: BTreeMap<Fault, (usize, usize)>,
}

impl<'a> Faults<'a> {
    pub fn new(stage: &'a Stage, random: Rng) -> Self {
        Self {
            stage,
            random,
            has_watch_cache: true,
            tally: BTreeMap::new(),
        }
    }

    pub fn inject_shuffled(&mut self, faults: &[Fault]) {
        let mut faults = faults.to_vec();
        self.random.shuffle(&mut faults);
        for fault in faults {
            self.inject(fault);
        }
    }

    pub fn inject_until(&mut self, end: Instant) {
        let all = Fault::all();
        while Instant::now() < end {
            let fault = all[self.random.usize(..all.len())];
            self.inject(fault);
        }
    }

    /// Nothing waits for the operator to recover, so each fault falls on the aftermath of the last.
    fn inject(&mut self, fault: Fault) {
        self.stage.history.announce(format_args!("{fault:?}"));
        let Stage { proxy, gate, .. } = self.stage;
        let (kube, kafka) = (&self.stage.rig.kube, &self.stage.rig.kafka);
        let (few, many) = (self.random.usize(2..5), self.random.usize(10..30));
        let hits = match fault {
            Fault::ApiDelay => {
                let start = || proxy.make(ApiTrouble::Delay);
                hit(start, 3 * many, || proxy.counts().delayed)
            }
            Fault::ApiLostReplies => {
                let start = || proxy.make(ApiTrouble::LoseReplies);
                hit(start, many, || proxy.counts().lost)
            }
            Fault::Api429 | Fault::Api500 => {
                let code = if fault == Fault::Api429 { 429 } else { 500 };
                let start = || {
                    proxy.make(ApiTrouble::Refuse(code));
                    // Lists and watches get their share only if they have to start anew.
                    proxy.hang_up();
                };
                hit(start, many, || proxy.counts().refused)
            }
            Fault::KafkaDelay => {
                let delay = Duration::from_millis(self.random.u64(50..500));
                let start = || gate.delay_answers(delay);
                hit(start, 2 * few, || gate.counts().delayed)
            }
            Fault::KafkaLostReplies => hit(|| gate.lose_answers(), few, || gate.counts().lost),
            Fault::MutationQuota => {
                let start = || kafka.set_mutation_quota(CLIENT_ID, Some(2));
                let hits = hit(start, 1, || gate.counts().throttled);
                kafka.set_mutation_quota(CLIENT_ID, None);
                hits
            }
            Fault::KafkaRestart => {
                let hits = hit(|| kafka.stop(), few, || gate.counts().turned_away);
                kafka.start_stopped();
                hits
            }
            Fault::ApiServerRestart => {
                let hits = hit(|| kube.stop(), few, || proxy.counts().unreachable);
                kube.restart();
                self.has_watch_cache = true;
                hits
            }
            Fault::EtcdRestart => self.kill_etcd_under_a_write(),
            Fault::Compaction => self.compact_past_the_watches(),
            Fault::KillAmidMoves => self.kill_amid_moves(),
            Fault::BrokerLag => self.lag_a_broker(4 * few),
        };
        proxy.calm();
        gate.open();
        let (times, all_hits) = self.tally.entry(fault).or_default();
        (*times, *all_hits) = (*times + 1, *all_hits + hits);
    }

    /// Waits for the operator to send a reassignment.
    fn await_move(&self) -> usize {
        const ALTER_REASSIGNMENTS: i16 = 45;
        let requests = || self.stage.gate.requests().into_iter();
        hit(
            || (),
            1,
            || requests().filter(|key| *key == ALTER_REASSIGNMENTS).count(),
        )
    }

    fn kill_amid_moves(&self) -> usize {
        let hits = self.await_move();
        let mut operator = self.stage.operator.lock();
        assert_eq!(operator.exit_status(), None, "the operator ended by itself");
        operator.respawn();
        hits
    }

    /// Once replicas are moving, one broker hears no news while the operator goes on writing.
    fn lag_a_broker(&mut self, writes: usize) -> usize {
        let (gate, kafka) = (&self.stage.gate, &self.stage.rig.kafka);
        self.await_move();
        let _lag = self.stage.lag.write();
        let broker = self.random.usize(1..self.stage.brokers);
        let hits = hit(|| kafka.lag(broker), writes, || gate.writes());
        kafka.heal();
        let way = kafka.gate();
        way.lead_to(broker);
        let (marker, witness) = ([unique("marker")], way.admin("witness"));
        kafka.create(&marker[0], 1, &[]);
        wait_until("the broker to catch up", || {
            matches!(block_on(witness.identify(&marker))[..], [Ok(Some(_))])
        });
        hits
    }

    fn kill_etcd_under_a_write(&self) -> usize {
        let (proxy, kube) = (&self.stage.proxy, &self.stage.rig.kube);
        let _spared = self.stage.operator.lock();
        hit(
            || proxy.make(ApiTrouble::HoldWrites),
            1,
            || proxy.counts().held,
        );
        kube.stop_etcd();
        let hits = hit(|| proxy.calm(), 1, || proxy.counts().stalled);
        kube.restart_etcd();
        hits
    }

    /// The watch cache would serve the old revisions from memory, so it is switched off until the
    /// API server next restarts.
    fn compact_past_the_watches(&mut self) -> usize {
        let (proxy, kube) = (&self.stage.proxy, &self.stage.rig.kube);
        let _spared = self.stage.operator.lock();
        hit(
            || proxy.make(ApiTrouble::HoldWatches),
            1,
            || proxy.counts().held,
        );
        if std::mem::take(&mut self.has_watch_cache) {
            kube.restart_with(&["--watch-cache=false"]);
        }
        let marker =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "marker"}});
        let marker = self.stage.rig.home.apply(marker);
        // A watch may resume from the last revision but one, so it takes two to leave it behind.
        for _ in 0..2 {
            marker.annotate("revision", unique("new"));
        }
        kube.compact_etcd();
        hit(|| proxy.calm(), 1, || proxy.counts().expired)
    }
}

/// Waits for `count` to rise by `enough` from before `start`, and gives the rise.
#[track_caller]
fn hit(start: impl FnOnce(), enough: usize, count: impl Fn() -> usize) -> usize {
    let before = count();
    start();
    wait_within(PATIENCE, "the operator to meet the fault", || {
        match count() - before {
            hits if hits >= enough => Ok(hits),
            hits => Err(format!("{hits} of {enough} times")),
        }
    })
}
