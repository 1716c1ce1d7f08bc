//! `crd-upgrade`: makes the new version the only stored one, so that the old ones can be dropped.
//!
//! Nothing is written until every object has been checked. Each later step can be repeated, and
//! the last one, which says that the work is done, comes only after all the others.

mod helm;
mod managed_fields;
mod rewrite;
mod scan;
mod storage;

use serde_json::json;
use topickeeper_convert::{Converters, Goal};
use topickeeper_kube::Client;
use topickeeper_terminal::count;

use self::scan::Scan;
use crate::cluster::{Backup, ClusterFlags, Owners, find_crds};
use crate::{Conversion, LogLevel, Report};

#[derive(clap::Args)]
pub struct CrdUpgrade {
    /// Write nothing, and say whether CRDs without the old versions (Strimzi 1.0) can be installed now
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,

    /// Check everything and say what would be done, but write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    conversion: Conversion,
}

struct Job {
    client: Client,
    converters: Converters,
    goal: Goal,
    backup: Backup,
}

impl CrdUpgrade {
    pub async fn run(&self) -> anyhow::Result<Report> {
        let (converters, goal) = self.conversion.load_for_cluster().await?;
        let job = Job {
            client: Client::connect(&self.cluster.kube).await?,
            converters,
            goal,
            backup: Backup::new(&self.cluster.backup, false),
        };
        let (mut scans, mut diagnostics, mut owners) = (Vec::new(), Vec::new(), Owners::default());
        for crd in find_crds(&job.client, &job.converters, &job.goal, &self.cluster.kinds).await? {
            let scan = job.scan(crd, &mut diagnostics).await?;
            if scan.crd.source != scan.crd.target {
                scan.objects
                    .iter()
                    .chain([&scan.crd.definition])
                    .for_each(|object| owners.note(object));
            }
            scans.push(scan);
        }
        diagnostics.extend(owners.warnings());
        let crds: Vec<_> = scans.iter().map(|scan| &scan.crd).collect();
        let objects = scans.iter().flat_map(|scan| &scan.objects);
        let releases = helm::releases_in_the_way(&job.client, &crds, objects).await?;
        let helm_is_ready = releases.is_empty();
        diagnostics.extend(releases);
        self.conversion.print(&diagnostics);

        let is_blocked = scans
            .iter()
            .any(|scan| scan.blocking > 0 || scan.stranded_at.is_some());
        let upgrades = !is_blocked && !self.check && !self.dry_run;
        if upgrades {
            upgrade(&job, &scans, &self.conversion).await?;
        }
        let next_step = next_step(
            &scans,
            upgrades,
            helm_is_ready,
            &self.conversion.goal_flags(),
        );
        let entry = |scan: &Scan| {
            let (name, remaining) = (scan.crd.name(), scan.remaining(upgrades));
            json!({"name": name, "objects": scan.objects.len(), "remaining": remaining})
        };
        let report = json!({
            "ready": next_step.is_none(),
            "crds": scans.iter().map(entry).collect::<Vec<_>>(),
            "backup": job.backup.path(),
            "diagnostics": diagnostics,
        });
        Ok(Report {
            data: report,
            text: describe(&scans, upgrades, next_step.as_deref()),
            summary: Vec::new(),
            has_findings: is_blocked || (self.check && next_step.is_some()),
        })
    }
}

async fn upgrade(job: &Job, scans: &[Scan], conversion: &Conversion) -> anyhow::Result<()> {
    let scans: Vec<_> = scans.iter().filter(|scan| scan.needs_writing()).collect();
    job.backup
        .save(scans.iter().flat_map(|scan| &scan.objects))?;
    if let Some(path) = job.backup.path() {
        conversion.log(
            LogLevel::Info,
            format!("saved the originals in {}", path.display()),
        );
    }
    for (scan, rewritten) in scans.iter().zip(job.upgrade(&scans).await?) {
        let (name, objects) = (scan.crd.name(), count(rewritten, "object"));
        match (scan.is_done(), rewritten) {
            (true, 0) => {}
            (true, _) => conversion.log(
                LogLevel::Warn,
                format!("{name}: rewrote {objects} that an earlier upgrade had left behind"),
            ),
            (false, _) => conversion.log(LogLevel::Info, format!("{name}: rewrote {objects}")),
        }
    }
    Ok(())
}

/// There is none when CRDs without the other versions can be installed.
fn next_step(scans: &[Scan], upgraded: bool, helm_is_ready: bool, flags: &str) -> Option<String> {
    let hooked = scans.iter().filter(|scan| scan.has_webhook());
    let hooked: Vec<_> = hooked.map(|scan| scan.crd.name()).collect();
    Some(if scans.iter().any(|scan| scan.stranded_at.is_some()) {
        format!(
            "Not ready, and nothing was changed: give the CRD its old version back, then run `topickeeper crd-upgrade{flags}`."
        )
    } else if scans.iter().any(|scan| scan.blocking > 0) {
        format!(
            "Not ready, and nothing was changed: run `topickeeper convert-resource -A{flags}`, \
             mend what it refuses, then run `topickeeper crd-upgrade{flags}`."
        )
    } else if !upgraded && !scans.iter().all(Scan::is_done) {
        format!("Not ready: run `topickeeper crd-upgrade{flags}`. No object is in its way.")
    } else if !hooked.is_empty() {
        format!(
            "Not ready: run `topickeeper webhook disable {}`.",
            hooked.join(" ")
        )
    } else if !helm_is_ready {
        format!(
            "Not ready: see to the Helm releases, then run `topickeeper crd-upgrade --check{flags}`."
        )
    } else {
        return None;
    })
}

fn describe(scans: &[Scan], upgraded: bool, next_step: Option<&str>) -> String {
    let line = |scan: &Scan| match scan.remaining(upgraded).as_slice() {
        [] => format!("{}: stored only as {}\n", scan.crd.name(), scan.crd.target),
        remaining => format!("{}: {}\n", scan.crd.name(), remaining.join("; ")),
    };
    let verdict =
        next_step.unwrap_or("Ready: CRDs without the other versions can be installed now.");
    format!("{}{verdict}\n", scans.iter().map(line).collect::<String>())
}
