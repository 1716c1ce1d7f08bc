//! `./dev bench`: the binary on real servers, beside a bare client that makes only the writes that
//! any operator must. The result is Markdown on stdout. `docs/performance.md` explains the method.

mod backlog;
mod chart;
mod client;
mod floor;
mod footprint;
mod gauge;
mod latency;
mod machine;
mod offline;
mod report;
mod resting;
mod run;
mod stage;
mod stop;
mod turns;

use std::path::PathBuf;

use clap::Parser;

use crate::backlog::Extras;
use crate::offline::Offline;
use crate::report::Report;
use crate::stage::Stage;

#[derive(Parser)]
#[command(name = "./dev bench", bin_name = "./dev bench")]
struct Args {
    /// The large backlog. The small one is a tenth of it, and the flood is half
    #[arg(long, default_value = "10000", value_parser = clap::value_parser!(u16).range(20..=15_000))]
    topics: u16,

    /// How often each figure is measured. The small backlog gets three times as many
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,

    /// Measure only these
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,

    /// Draw the ratios to the floor into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    SmallBacklog,
    LargeBacklog,
    Quota,
    OneTopic,
    Flood,
    Stop,
    Footprint,
    Offline,
}

/// A short run feels more of the machine's noise.
const SMALL_ROUNDS: usize = 3;

fn main() {
    let args = Args::parse();
    let wants = |part| args.only.is_empty() || args.only.contains(&part);
    let (large, rounds) = (usize::from(args.topics), usize::from(args.rounds));
    let small = large / 10;
    let mut report = Report::default();
    let mut offline = wants(Part::Offline).then(|| Offline::new(large));
    let stage = (args.only != [Part::Offline]).then(|| {
        let mut stage = Stage::new(small.min(100));
        backlog::warm_up(&stage, small);
        floor::calibrate(&mut stage, small);
        report.note(format!("The floor did best with {}.", stage.pace));
        stage
    });

    let one_topic = (stage.as_ref().filter(|_| wants(Part::OneTopic)))
        .map(|stage| latency::one_topic(stage, small.min(30), rounds, &mut report));
    if let Some(offline) = &offline {
        offline.measure_small(one_topic, &mut report);
    }
    if let Some(stage) = &stage {
        let few = wants(Part::SmallBacklog)
            .then(|| backlog::measure(stage, small, SMALL_ROUNDS * rounds, None, &mut report));
        let many = wants(Part::LargeBacklog).then(|| {
            let extras = Some(Extras::new(offline.as_mut()));
            backlog::measure(stage, large, rounds, extras, &mut report)
        });
        if let Some((few, many)) = few.as_ref().zip(many.as_ref()) {
            backlog::compare_cpu(few, many, &mut report);
        }
        if wants(Part::Quota) {
            backlog::measure_quota(stage, large, many.as_ref(), &mut report);
        }
        if wants(Part::Flood) {
            latency::flood(stage, large / 2, rounds, &mut report);
        }
        if wants(Part::Stop) {
            stop::measure(stage, large / 2, &mut report);
        }
        if wants(Part::Footprint) {
            footprint::measure(stage, small, rounds, &mut report);
        }
    }
    if let Some(offline) = offline {
        offline.report_large(&mut report);
    }

    print!("{report}");
    if let Some(path) = &args.chart {
        std::fs::write(path, chart::svg(&report.ratios))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    }
}
