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
}

fn main() {
    let settings = Settings::parse();
    let seed = settings.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let half = Duration::from_secs(30) * settings.minutes;
    let mut random = Rng::with_seed(seed);
    let history = History::new(seed);
    history.announce(format_args!("Starting the servers, for seed {seed}"));
    let stage = Stage::start(seed, Arc::clone(&history));
    let tenants = stage.teams.iter();
    let mut tenants: Vec<_> = tenants
        .map(|team| Tenant::new(&stage, team, random.fork()))
        .collect();
    let mut faults = Faults::new(&stage, random.fork());

    history.announce("Faults, while the operator is killed again and again");
    let kills = AtomicUsize::new(0);
    let kill = |stop: &Stop| killer::run(&stage, random, stop, &kills);
    let until = Instant::now() + half;
    churn(&mut tenants, kill, || {
        while kills.load(Ordering::Relaxed) < FEWEST_KILLS {
            faults.inject_shuffled(&Fault::ON_THE_WIRE);
        }
        faults.inject_until(until);
    });

    history.announce("Faults, for one operator process");
    let mut footprint = Footprint::of_a_new_operator(&stage);
    let sample = |stop: &Stop| footprint.sample(stop);
    let until = Instant::now() + half;
    churn(&mut tenants, sample, || {
        faults.inject_shuffled(&Fault::all());
        faults.inject_until(until);
    });

    history.announce("Comparing");
    compare(&tenants, StrayKeys::Tolerated);
    let footprint = footprint.assert_flat(&stage);
    history.announce("Comparing after a restart");
    stage.operator.lock().restart();
    compare(&tenants, StrayKeys::Gone);
    history.announce("Done");
    println!("kill -9: {} times", kills.into_inner());
    for (fault, (times, hits)) in &faults.tally {
        println!("{fault:?}: {times} times, {hits} hits");
    }
    print_deeds(&tenants);
    println!("{footprint}\nThe soak passed with --seed {seed}");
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

fn print_deeds(tenants: &[Tenant]) {
    let mut deeds = BTreeMap::<_, usize>::new();
    for (deed, times) in tenants.iter().flat_map(|tenant| &tenant.tally) {
        *deeds.entry(deed).or_default() += times;
    }
    for (deed, times) in deeds {
        println!("topics {deed}: {times}");
    }
}
