//! How long SIGTERM waits for the passes in flight when there are as many as there can be.

use std::time::Instant;

use crate::floor;
use crate::report::Report;
use crate::run::{Contender, await_log};
use crate::stage::{Stage, Work};

/// Fewer creations than changes or deletions are under way at a time, so those are left out.
pub fn measure(stage: &Stage, count: usize, report: &mut Report) {
    stage.prepare(Work::Create, &stage.tenants, count);
    drop(Contender::Ours.work_off(stage, Work::Create, count));
    for work in [Work::Change, Work::Delete] {
        stage.prepare(work, &stage.tenants, count);
        let operator = stage.operator().spawn();
        await_log(&operator, work, count / 3);
        let asked = Instant::now();
        let is_clean = operator.stop().success();
        report.add_plain(
            format!("{work:?} {count} topics: SIGTERM to exit, after a third"),
            format!("{:.1} s", asked.elapsed().as_secs_f64()),
            "its grace of 25 s",
            is_clean,
        );
    }
    floor::clear(stage, &stage.tenants);
}
