//! `crd-upgrade`: makes the new version the only stored one, so that the old ones can be dropped.
//!
//! Nothing is written until every object has been checked. Each later step can be repeated, and
//! the last one, which says that the work is done, comes only after all the others.

mod helm;
mod managed_fields;
mod rewrite;
mod storage;
mod survey;

use serde_json::json;
use topickeeper_convert::{Converters, Goal};
use topickeeper_inspect::count;

use self::survey::Survey;
use super::cluster::{Api, Backup, ClusterFlags, Owners, find_crds};
use super::{LogLevel, Shared};
use crate::exit::Outcome;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and say whether CRDs without the old versions (Strimzi 1.0) can be installed now
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,

    /// Check everything and say what would be done, but write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    shared: Shared,
}

struct Job {
    api: Api,
    converters: Converters,
    goal: Goal,
    backup: Backup,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    block_on(async {
        let (converters, goal) = args.shared.load_for_cluster().await?;
        let job = Job {
            api: Api::connect(&args.cluster.kube).await?,
            converters,
            goal,
            backup: Backup::new(&args.cluster.backup, false),
        };
        let (mut surveys, mut diagnostics, mut owners) =
            (Vec::new(), Vec::new(), Owners::default());
        for crd in find_crds(&job.api, &job.converters, &job.goal, &args.cluster.kinds).await? {
            let survey = job.survey(crd, &mut diagnostics).await?;
            if survey.crd.source != survey.crd.target {
                survey
                    .objects
                    .iter()
                    .chain([&survey.crd.definition])
                    .for_each(|object| owners.note(object));
            }
            surveys.push(survey);
        }
        diagnostics.extend(owners.warnings());
        let crds: Vec<_> = surveys.iter().map(|survey| &survey.crd).collect();
        let objects = surveys.iter().flat_map(|survey| &survey.objects);
        let releases = helm::releases_in_the_way(&job.api, &crds, objects).await?;
        let helm_is_ready = releases.is_empty();
        diagnostics.extend(releases);
        args.shared.print(&diagnostics);

        let is_blocked = surveys
            .iter()
            .any(|survey| survey.blocking > 0 || survey.stranded_at.is_some());
        let upgrades = !is_blocked && !args.check && !args.dry_run;
        if upgrades {
            upgrade(&job, &surveys, &args.shared).await?;
        }
        let next_step = next_step(&surveys, upgrades, helm_is_ready, &args.shared.goal_flags());
        let entry = |survey: &Survey| {
            let (name, remaining) = (survey.crd.name(), survey.remaining(upgrades));
            json!({"name": name, "objects": survey.objects.len(), "remaining": remaining})
        };
        let report = json!({
            "ready": next_step.is_none(),
            "crds": surveys.iter().map(entry).collect::<Vec<_>>(),
            "backup": job.backup.path(),
            "diagnostics": diagnostics,
        });
        let text = || describe(&surveys, upgrades, next_step.as_deref());
        args.cluster.output.print(&report, text)?;
        Ok(Outcome::findings_if(
            is_blocked || (args.check && next_step.is_some()),
        ))
    })
}

async fn upgrade(job: &Job, surveys: &[Survey], shared: &Shared) -> anyhow::Result<()> {
    let surveys: Vec<_> = surveys
        .iter()
        .filter(|survey| survey.needs_writing())
        .collect();
    job.backup
        .save(surveys.iter().flat_map(|survey| &survey.objects))?;
    if let Some(path) = job.backup.path() {
        shared.log(
            LogLevel::Info,
            format!("saved the originals in {}", path.display()),
        );
    }
    for (survey, rewritten) in surveys.iter().zip(job.upgrade(&surveys).await?) {
        let (name, objects) = (survey.crd.name(), count(rewritten, "object"));
        match (survey.is_done(), rewritten) {
            (true, 0) => {}
            (true, _) => shared.log(
                LogLevel::Warn,
                format!("{name}: rewrote {objects} that an earlier upgrade had left behind"),
            ),
            (false, _) => shared.log(LogLevel::Info, format!("{name}: rewrote {objects}")),
        }
    }
    Ok(())
}

/// There is none when CRDs without the other versions can be installed.
fn next_step(
    surveys: &[Survey],
    upgraded: bool,
    helm_is_ready: bool,
    flags: &str,
) -> Option<String> {
    let hooked = surveys.iter().filter(|survey| survey.has_webhook());
    let hooked: Vec<_> = hooked.map(|survey| survey.crd.name()).collect();
    Some(
        if surveys.iter().any(|survey| survey.stranded_at.is_some()) {
            format!(
                "Not ready, and nothing was changed: give the CRD its old version back, then run `topickeeper crd-upgrade{flags}`."
            )
        } else if surveys.iter().any(|survey| survey.blocking > 0) {
            format!(
                "Not ready, and nothing was changed: run `topickeeper convert-resource -A{flags}`, \
             mend what it refuses, then run `topickeeper crd-upgrade{flags}`."
            )
        } else if !upgraded && !surveys.iter().all(Survey::is_done) {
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
        },
    )
}

fn describe(surveys: &[Survey], upgraded: bool, next_step: Option<&str>) -> String {
    let line = |survey: &Survey| match survey.remaining(upgraded).as_slice() {
        [] => format!(
            "{}: stored only as {}\n",
            survey.crd.name(),
            survey.crd.target
        ),
        remaining => format!("{}: {}\n", survey.crd.name(), remaining.join("; ")),
    };
    let verdict =
        next_step.unwrap_or("Ready: CRDs without the other versions can be installed now.");
    format!(
        "{}{verdict}\n",
        surveys.iter().map(line).collect::<String>()
    )
}
