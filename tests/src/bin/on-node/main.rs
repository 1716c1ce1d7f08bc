//! `./dev test node`: the image and the chart on a real kubelet. See `docs/developing/testing.md`.

mod application;
mod brokers;
mod kubernetes;
mod machine;
mod release;
mod stage;
mod steps;
mod upgrade;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::stage::Stage;

type Step = (&'static str, fn(&Stage));

/// Each leaves the cluster to the next.
const STEPS: &[Step] = &[
    (
        "an upgrade from the last release",
        upgrade::keeps_everything,
    ),
    ("an installation", steps::install),
    ("TLS and SASL from mounted Secrets", steps::logins),
    ("the webhook through its Service", steps::webhook),
    ("a module from a ConfigMap", steps::module),
    (
        "a KafkaUser's Secret in a pod",
        application::uses_its_secret,
    ),
    ("a leader that is killed", steps::killed_leader),
    ("2,000 topics within the memory limit", steps::memory),
];

/// What scripts/node/run.sh has made ready.
#[derive(Parser)]
struct Settings {
    /// The folder with the emulated machine's kernel and disk
    #[arg(long)]
    machine: PathBuf,

    /// The image under test, as an OCI archive
    #[arg(long)]
    image: PathBuf,

    /// The folder with the last release's `image.tar`, `chart` and `modules`
    #[arg(long)]
    previous: PathBuf,

    /// Leave out the steps with this word in their name
    #[arg(long, value_name = "WORD")]
    skip: Vec<String>,

    /// After a failure, keep the cluster running until interrupted
    #[arg(long)]
    hold: bool,
}

fn main() -> ExitCode {
    let settings = Settings::parse();
    let started = Instant::now();
    let say = |text: &str| println!("[{:>4} s] {text}", started.elapsed().as_secs());
    let passes = |(name, step): &Step, stage: &Stage| {
        say(&format!("Testing {name}"));
        let passed = catch_unwind(AssertUnwindSafe(|| step(stage))).is_ok();
        if !passed {
            say(&format!("FAILED: {name}"));
            // It may be the cluster that has failed.
            let _ = catch_unwind(AssertUnwindSafe(|| stage.show_trouble()));
        }
        passed
    };

    say("Starting the servers and the machine");
    let stage = Stage::start(&settings);
    let is_wanted = |(name, _): &&Step| !settings.skip.iter().any(|word| name.contains(word));
    let steps: Vec<_> = STEPS.iter().filter(is_wanted).collect();
    let mut failed = steps.len();
    if passes(&("that the node joins", Stage::join_node), &stage) {
        failed = steps.iter().filter(|step| !passes(step, &stage)).count();
    }
    say("Done");
    let (passed, skipped) = (steps.len() - failed, STEPS.len() - steps.len());
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    if failed == 0 {
        return ExitCode::SUCCESS;
    }
    if settings.hold {
        println!(
            "Holding. Look with: nsenter --net --target {} kubectl --kubeconfig {} get pods -A",
            std::process::id(),
            stage.rig.kube.kubeconfig("default").display()
        );
        loop {
            std::thread::park();
        }
    }
    ExitCode::FAILURE
}
