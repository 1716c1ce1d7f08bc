//! `./dev soak`: tenants at work while everything around the operator fails. See `docs/developing/faults.md`.

mod audit;
mod faults;
mod footprint;
mod history;
mod killer;
mod stage;
mod tenant;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::scope;
use std::time::{Duration, Instant};

use clap::Parser;
use fastrand::Rng;
use topickeeper_tests::{Crds, Kube, wait_eq};

use crate::audit::StrayKeys;
use crate::faults::{Fault, Faults};
use crate::footprint::Footprint;
use crate::history::History;
use crate::stage::{Stage, Stop};
use crate::tenant::Tenant;

const FEWEST_KILLS: usize = 4;

/// Runs the operator through faults, on servers of its own
#[derive(Parser)]
#[command(bin_name = "./dev soak")]
struct Settings {
    /// Picks the faults and what tenants do. A random one by default
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How long to go on, at least. With 0, it ends once every fault has happened
    #[arg(long, value_name = "M", default_value_t = 10)]
    minutes: u32,

    /// Skip the rounds with one broker
    #[arg(long)]
    only_three_brokers: bool,
}

fn main() {
    let settings = Settings::parse();
    let seed = settings.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let fifth = Duration::from_secs(12) * settings.minutes;
    let mut random = Rng::with_seed(seed);
    let history = History::new(seed);
    history.announce(format_args!("Starting the servers, for seed {seed}"));
    let mut tally = Tally::default();
    let kube = if settings.only_three_brokers {
        Kube::builder(Crds::Ours).without_audit().start()
    } else {
        let stage = Stage::with_one_broker(seed, Arc::clone(&history));
        println!(
            "{}",
            with_one_broker(&stage, &mut random, 2 * fifth, &mut tally)
        );
        stage.rig.kube.clone()
    };

    history.announce("Starting three brokers");
    let stage = Stage::with_three_brokers(&kube, seed, Arc::clone(&history));
    with_three_brokers(&stage, &mut random, fifth, &mut tally);

    history.announce("Done");
    println!("kill -9: {} times", tally.kills.into_inner());
    for (fault, (times, hits)) in tally.faults {
        println!("{fault:?}: {times} times, {hits} hits");
    }
    for (deed, times) in tally.deeds {
        println!("topics {deed}: {times}");
    }
    println!("The soak passed with --seed {seed}");
}

#[derive(Default)]
struct Tally {
    kills: AtomicUsize,
    faults: BTreeMap<Fault, (usize, usize)>,
    deeds: BTreeMap<&'static str, usize>,
}

impl Tally {
    fn add(&mut self, faults: Faults, tenants: &[Tenant]) {
        self.faults.extend(faults.tally);
        for (deed, times) in tenants.iter().flat_map(|tenant| &tenant.tally) {
            *self.deeds.entry(deed).or_default() += times;
        }
    }
}

fn with_one_broker(stage: &Stage, random: &mut Rng, half: Duration, tally: &mut Tally) -> String {
    let (history, kills) = (&stage.history, &tally.kills);
    let mut tenants = tenants(stage, random);
    let mut faults = Faults::new(stage, random.fork());

    history.announce("Faults, while the operator is killed again and again");
    let kill = |stop: &Stop| killer::run(stage, random.fork(), stop, kills);
    let until = Instant::now() + half;
    churn(&mut tenants, kill, || {
        while kills.load(Ordering::Relaxed) < FEWEST_KILLS {
            faults.inject_shuffled(&Fault::ON_THE_WIRE);
        }
        faults.inject_until(until);
    });

    history.announce("Faults, for one operator process");
    let mut footprint = Footprint::of_a_new_operator(stage);
    let sample = |stop: &Stop| footprint.sample(stop);
    let until = Instant::now() + half;
    churn(&mut tenants, sample, || {
        faults.inject_shuffled(&Fault::all());
        faults.inject_until(until);
    });

    history.announce("Comparing");
    compare(&tenants, StrayKeys::Tolerated);
    let footprint = footprint.assert_flat(stage).to_string();
    history.announce("Comparing after a restart");
    stage.operator.lock().restart();
    compare(&tenants, StrayKeys::Gone);
    tally.add(faults, &tenants);
    footprint
}

fn with_three_brokers(stage: &Stage, random: &mut Rng, time: Duration, tally: &mut Tally) {
    let mut tenants = tenants(stage, random);
    let mut faults = Faults::new(stage, random.fork());

    stage.history.announce("Faults, while replicas change");
    let until = Instant::now() + time;
    let trouble = || {
        faults.inject_shuffled(&Fault::AMONG_BROKERS);
        while Instant::now() < until {
            faults.inject_shuffled(&Fault::AMONG_BROKERS);
        }
    };
    churn(&mut tenants, |_| (), trouble);

    stage.history.announce("Comparing");
    compare(&tenants, StrayKeys::Gone);
    wait_eq("the brokers' throttles", BTreeMap::new(), || {
        stage.rig.kafka.rates()
    });
    tally.add(faults, &tenants);
}

fn tenants<'a>(stage: &'a Stage, random: &mut Rng) -> Vec<Tenant<'a>> {
    let tenant = |team| Tenant::new(stage, team, random.fork());
    stage.teams.iter().map(tenant).collect()
}

/// Runs the tenants and `beside` for as long as `trouble` takes.
fn churn(tenants: &mut [Tenant], beside: impl FnOnce(&Stop) + Send, trouble: impl FnOnce()) {
    let stop = &Stop::default();
    scope(|scope| {
        scope.spawn(|| beside(stop));
        for tenant in tenants {
            scope.spawn(|| tenant.work(stop));
        }
        trouble();
        stop.set();
    });
}

fn compare(tenants: &[Tenant], stray_keys: StrayKeys) {
    scope(|scope| {
        for tenant in tenants {
            scope.spawn(move || audit::check(tenant, stray_keys));
        }
    });
}
