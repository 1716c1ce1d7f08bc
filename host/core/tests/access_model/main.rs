//! Seeded histories of users, grants, policies, tricks, lost replies, lagging brokers and restarts.
//! Whatever the history, no principal is allowed anything outside its territory and its grants.
//! `MODEL_SEEDS=0..5000` runs more of them.

mod effects;
mod history;
mod promise;
#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "it has no use for topics in Kafka")]
mod support;
mod world;

use world::World;

#[test]
fn no_history_lets_a_principal_out_of_its_territory_and_grants() {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..40".into());
    let (first, last) = seeds.split_once("..").expect("MODEL_SEEDS is FROM..TO");
    let mut reached = 0;
    for seed in first.parse().unwrap()..last.parse().unwrap() {
        let world = World::new(seed);
        for _ in 0..6 {
            for _ in 0..8 {
                history::step(&world);
                world.work_a_little();
            }
            world.come_to_rest();
            reached += promise::check_at_rest(&world.state.borrow());
        }
    }
    assert!(
        reached > 0,
        "no history gave any right, so none was checked"
    );
}
