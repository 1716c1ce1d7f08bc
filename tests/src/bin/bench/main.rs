//! `./dev bench`: the binary on real servers, beside a bare client that makes only the writes that
//! any operator must. The result is Markdown on stdout. `docs/reference/performance.md` explains the method.

mod backlog;
mod client;
mod flood;
mod floor;
mod machine;
mod stage;
mod users;

use clap::Parser;

use crate::stage::{Stage, Work};

/// The most that our time may be, over the floor's.
const MOST_RATIO: f64 = 1.5;
/// The most that a quiet tenant may wait, as a share of the flood's time.
const MOST_PERCENT: f64 = 10.0;
const MOST_MEGABYTES: f64 = 150.0;

#[derive(Parser)]
#[command(name = "./dev bench", bin_name = "./dev bench")]
struct Args {
    /// The size of each backlog. The flood is half of the largest
    #[arg(long, default_value = "1000,10000", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(2..=15_000))]
    topics: Vec<u16>,

    /// Measure backlogs of this many users instead, each with five rules and a password
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..=15_000))]
    users: Vec<u16>,
}

fn main() {
    let args = Args::parse();
    match args.users[..] {
        [] => bench_topics(&args.topics),
        _ => bench_users(&args.users),
    }
    println!("\nMeasured on {}.", machine::describe());
}

fn bench_users(sizes: &[u16]) {
    println!(
        "| Users | Time | Over the first row | Peak memory | Slowest topic meanwhile |\n|---|---|---|---|---|"
    );
    let mut first = None;
    for &count in sizes {
        let users::Measured {
            seconds,
            peak_megabytes,
            slowest_topic,
        } = users::measure(count.into());
        let ratio = seconds / *first.get_or_insert(seconds);
        println!(
            "| {count} | {seconds:.1} s | {ratio:.1}× | {peak_megabytes:.0} MB | {slowest_topic:.1} s |"
        );
    }
}

fn bench_topics(sizes: &[u16]) {
    let mut sizes: Vec<_> = sizes.iter().copied().map(usize::from).collect();
    sizes.sort_unstable();
    let (smallest, largest) = (sizes[0], sizes[sizes.len() - 1]);
    let stage = Stage::new(smallest.min(100));
    backlog::warm_up(&stage, smallest.min(1000));

    println!("| Work | Measured | Against | Result | Target | Met |\n|---|---|---|---|---|---|");
    for count in sizes {
        let floor = backlog::by_floor(&stage, count);
        let (ours, peak) = backlog::by_operator(&stage, count);
        for ((work, ours), floor) in Work::ALL.into_iter().zip(ours).zip(floor) {
            let ratio = ours / floor;
            println!(
                "| {work:?} {count} topics | {ours:.1} s | {floor:.1} s | {ratio:.2}× | {MOST_RATIO}× | {} |",
                met(ratio <= MOST_RATIO)
            );
        }
        println!(
            "| Peak memory, working on {count} topics | {peak:.0} MB | | | {MOST_MEGABYTES} MB | {} |",
            met(peak < MOST_MEGABYTES)
        );
    }

    let count = largest / 2;
    let (p99, flood) = flood::measure(&stage, count);
    let percent = 100.0 * p99 / flood;
    println!(
        "| One tenant's topic while another has {count} waiting, p99 | {p99:.2} s | {flood:.1} s | {percent:.1}% | {MOST_PERCENT}% | {} |",
        met(percent < MOST_PERCENT)
    );
}

fn met(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}
