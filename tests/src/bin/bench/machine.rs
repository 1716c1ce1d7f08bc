//! What Linux says about the machine, and about the processes that we started.

use std::time::{Duration, Instant};

use topickeeper_tests::{proc_field, proc_number, process_status};

/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

pub fn describe() -> String {
    format!(
        "{} cores of {}, {:.0} GB, Linux {}",
        std::thread::available_parallelism().map_or(1, usize::from),
        proc_field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into()),
        proc_number("/proc/meminfo", "MemTotal") as f64 * 1024.0 / 1e9,
        std::fs::read_to_string("/proc/sys/kernel/osrelease")
            .unwrap_or_default()
            .split('-')
            .next()
            .unwrap_or_default()
            .trim(),
    )
}

/// The most that was ever resident, the program's own pages included.
pub fn peak_megabytes(pid: u32) -> f64 {
    process_status(pid, "VmHWM") as f64 * 1024.0 / 1e6
}

/// Of this process and its living children.
fn cpu_seconds() -> f64 {
    let own = std::process::id().to_string();
    let processes = std::fs::read_dir("/proc").expect("/proc").flatten();
    let seconds = processes.filter_map(|entry| {
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let (pid, rest) = stat.split_once(" (")?;
        let fields: Vec<_> = rest.rsplit_once(") ")?.1.split(' ').collect();
        let ticks = |index: usize| fields.get(index)?.parse::<f64>().ok();
        let seconds = (ticks(11)? + ticks(12)?) / TICKS_PER_SECOND;
        (pid == own || fields[1] == own).then_some(seconds)
    });
    seconds.sum()
}

/// Servers go on working after they have answered, and the next measurement must not pay for it.
pub fn wait_until_quiet() {
    const LOOK: Duration = Duration::from_millis(300);
    const MOST_CORES: f64 = 0.25;
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(60) {
        let before = cpu_seconds();
        std::thread::sleep(LOOK);
        if cpu_seconds() - before < MOST_CORES * LOOK.as_secs_f64() {
            return;
        }
    }
    eprintln!("the servers do not come to rest, so the next figure may be off");
}
