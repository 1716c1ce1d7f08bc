//! The real index and the real reconciles, in a simulated cluster, under seeded random histories.
//!
//! Users edit resources and policies, clients write, Kafka changes out of band, watches and brokers
//! lag, requests fail before or after taking effect, reconciles interleave at every request, and
//! the operator restarts at any step. `oracle` checks every write against the first two promises,
//! and each history must end in a state that needs no further write. Set `MODEL_SEEDS=FIRST..LAST`
//! for other or more histories.

mod cluster;
mod effects;
mod operator;
mod oracle;
mod slips;
#[path = "../support/mod.rs"]
mod support;
mod users;
mod world;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use crate::operator::Operator;
use crate::world::World;

const ACTIONS: usize = 120;

fn play(world: &Rc<RefCell<World>>) {
    let mut operator = Operator::start(world);
    let roll = |sides: usize| world.borrow_mut().rng.usize(..sides);
    for _ in 0..ACTIONS {
        users::act(&mut world.borrow_mut());
        for _ in 0..roll(40) {
            operator.step();
        }
        match roll(25) {
            0 => operator = Operator::start(world),
            1 => operator.resync(),
            2 => operator.lose_a_watch(),
            3..=6 => settle(world, &mut operator),
            _ => {}
        }
    }
    // Clients leave, and a topic that the operator first hears of then has its own delay before it.
    slips::stop_reading(&mut world.borrow_mut());
    for _ in 0..3 {
        world.borrow_mut().calm = true;
        slips::let_days_pass(&mut world.borrow_mut());
        settle(world, &mut operator);
    }
    oracle::check_nothing_is_stuck(&world.borrow());

    let writes = world.borrow().writes;
    let mut restarted = Operator::start(world);
    world.borrow_mut().calm = true;
    restarted.run_without_waiting();
    assert_eq!(world.borrow().writes, writes, "a restart changed something");
}

/// Ends all faults and lets the operator finish. A resync must then find nothing to do.
fn settle(world: &Rc<RefCell<World>>, operator: &mut Operator) {
    world.borrow_mut().calm = true;
    world.borrow_mut().cluster.stale.clear();
    world.borrow_mut().note("-- settling".into());
    operator.run_until_idle();
    // Only a resync notices what was done to Kafka directly, or that an audited quota is met again.
    let audited = oracle::has_quota_warning(&world.borrow());
    if std::mem::take(&mut world.borrow_mut().drifted) || audited {
        operator.resync();
        operator.run_until_idle();
    }
    let writes = world.borrow().writes;
    operator.resync();
    operator.run_without_waiting();
    let mut world = world.borrow_mut();
    assert_eq!(
        world.writes, writes,
        "a resync had work that no event had caused"
    );
    oracle::settled(&mut world);
    world.cluster.stale.clear();
    world.calm = false;
}

#[test]
fn no_history_loses_data_crosses_tenants_or_keeps_writing() {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..60".into());
    let (first, last) = seeds.split_once("..").expect("MODEL_SEEDS=FIRST..LAST");
    let mut tested = BTreeMap::new();
    for seed in first.parse().unwrap()..=last.parse().unwrap() {
        let world = Rc::new(RefCell::new(World::new(seed)));
        if catch_unwind(AssertUnwindSafe(|| play(&world))).is_err() {
            panic!(
                "seed {seed} failed after:\n{}",
                world.borrow().history.join("\n")
            );
        }
        for (what, count) in &world.borrow().oracle.tested {
            *tested.entry(*what).or_insert(0) += count;
        }
    }
    // Histories in which nothing is ever lost, or at risk, would prove nothing.
    assert_eq!(
        tested.len(),
        oracle::SITUATIONS,
        "only these arose: {tested:?}"
    );
}
