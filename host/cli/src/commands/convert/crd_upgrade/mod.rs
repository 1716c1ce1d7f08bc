//! `crd-upgrade`: makes the new version the only stored one, so that the old ones can be dropped.
//!
//! Nothing is written until every object has been checked. Each later step can be repeated, and
//! the last one, which says that the work is done, comes only after all the others.

mod managed_fields;
mod storage;

use anyhow::{Context, ensure};
use futures::StreamExt;
use http::Method;
use serde_json::{Value, json};
use topickeeper_convert::{Converters, Goal};
use topickeeper_inspect::count;
use topickeeper_manifest::{Diagnostic, FieldPath, Step};

use super::cluster::{
    Api, Backup, ClusterFlags, Crd, Owners, Verdict, find_crds, in_parallel, label, with_retries,
};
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

/// How things stand with one CRD.
struct Survey {
    crd: Crd,
    objects: Vec<Value>,
    /// How many objects cannot be stored at the new version as they are.
    blocking: usize,
    /// How many objects name an old version in their `managedFields`.
    stale: usize,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    block_on(async {
        let (converters, goal) = args.shared.load().await?;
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
        args.shared.print(&diagnostics);

        let blocking: usize = surveys.iter().map(|survey| survey.blocking).sum();
        let upgrades = blocking == 0 && !args.check && !args.dry_run;
        if upgrades {
            let unfinished = || surveys.iter().filter(|survey| !survey.is_done());
            job.backup
                .save(unfinished().flat_map(|survey| &survey.objects))?;
            if let Some(path) = job.backup.path() {
                args.shared.log(
                    LogLevel::Info,
                    format!("saved the originals in {}", path.display()),
                );
            }
            for survey in unfinished() {
                let rewritten = job.upgrade(survey).await.with_context(|| {
                    format!(
                        "{} is not upgraded yet; it is safe to run this again",
                        survey.crd.name()
                    )
                })?;
                args.shared.log(
                    LogLevel::Info,
                    format!(
                        "{}: rewrote {}",
                        survey.crd.name(),
                        count(rewritten, "object")
                    ),
                );
            }
        }
        let ready = surveys
            .iter()
            .all(|survey| (upgrades || survey.is_done()) && !survey.has_webhook());
        let entry = |survey: &Survey| {
            let (name, remaining) = (survey.crd.name(), survey.remaining(upgrades));
            json!({"name": name, "objects": survey.objects.len(), "remaining": remaining})
        };
        let report = json!({
            "ready": ready,
            "crds": Vec::from_iter(surveys.iter().map(entry)),
            "backup": job.backup.path(),
            "diagnostics": diagnostics,
        });
        let text = || describe(&surveys, upgrades, ready, &args.shared.goal_flags());
        args.cluster.output.print(&report, text)?;
        Ok(Outcome::findings_if(blocking > 0 || (args.check && !ready)))
    })
}

fn describe(surveys: &[Survey], upgraded: bool, ready: bool, flags: &str) -> String {
    let line = |survey: &Survey| match survey.remaining(upgraded).as_slice() {
        [] => format!(
            "{}: stored only as {}\n",
            survey.crd.name(),
            survey.crd.target
        ),
        remaining => format!("{}: {}\n", survey.crd.name(), remaining.join("; ")),
    };
    let verdict = if ready {
        "Ready: CRDs without the other versions can be installed now.".to_owned()
    } else if surveys.iter().any(|survey| survey.blocking > 0) {
        format!(
            "Not ready, and nothing was changed: run `topickeeper convert-resource -A{flags}`, \
             mend what it refuses, then run `topickeeper crd-upgrade{flags}`."
        )
    } else if upgraded || surveys.iter().all(Survey::is_done) {
        let hooked = surveys.iter().filter(|survey| survey.has_webhook());
        let names = Vec::from_iter(hooked.map(|survey| survey.crd.name())).join(" ");
        format!("Not ready: run `topickeeper webhook disable {names}`.")
    } else {
        format!("Not ready: run `topickeeper crd-upgrade{flags}`. No object is in its way.")
    };
    format!(
        "{}{verdict}\n",
        surveys.iter().map(line).collect::<String>()
    )
}

impl Survey {
    fn stores_only_target(&self) -> bool {
        self.crd.stores_at_target() && self.crd.stored_versions().eq([self.crd.target.as_str()])
    }

    fn is_done(&self) -> bool {
        self.stores_only_target() && self.blocking + self.stale == 0
    }

    fn has_webhook(&self) -> bool {
        self.crd.definition["spec"]["conversion"]["strategy"] == "Webhook"
    }

    /// What stands between this CRD and one without the other versions.
    fn remaining(&self, upgraded: bool) -> Vec<String> {
        let stored = self.crd.stored_versions().collect::<Vec<_>>().join(" and ");
        let all = [
            (
                self.blocking > 0,
                format!("{} not converted", count(self.blocking, "object")),
            ),
            (
                !upgraded && !self.stores_only_target(),
                format!("{} stored as {stored}", count(self.objects.len(), "object")),
            ),
            (
                !upgraded && self.stale > 0,
                format!("{} with another version in managedFields", self.stale),
            ),
            (self.has_webhook(), "a conversion webhook is on".into()),
        ];
        all.into_iter()
            .filter_map(|(holds, text)| holds.then_some(text))
            .collect()
    }
}

impl Job {
    async fn survey(&self, crd: Crd, diagnostics: &mut Vec<Diagnostic>) -> anyhow::Result<Survey> {
        let objects = self
            .api
            .list(&crd.collection_path(&crd.source, None))
            .await?;
        let obstacles: Vec<_> = objects
            .iter()
            .filter_map(|object| self.storable(&crd, object).err())
            .collect();
        let stale = objects
            .iter()
            .filter(|object| managed_fields::is_stale(object, &crd.kind.api_version(&crd.target)))
            .count();
        let blocking = obstacles.len();
        diagnostics.extend(obstacles.into_iter().flatten());
        Ok(Survey {
            crd,
            objects,
            blocking,
            stale,
        })
    }

    /// The object at the new version, if it gets there with nothing lost and nothing missing.
    fn storable(&self, crd: &Crd, object: &Value) -> Result<Value, Vec<Diagnostic>> {
        let Verdict {
            converted,
            changes,
            mut diagnostics,
        } = Verdict::of(crd, object, &self.converters, &self.goal, None);
        let Some(converted) = converted else {
            diagnostics.retain(Diagnostic::is_error);
            return Err(diagnostics);
        };
        if !changes {
            return Ok(converted.value);
        }
        let is_content = |path: &FieldPath| !matches!(path.0.first(), Some(Step::Key(key)) if key == "status" || key == "apiVersion");
        let steps: Vec<_> = converted
            .edits
            .iter()
            .filter(|edit| is_content(edit.subject()))
            .map(ToString::to_string)
            .collect();
        let message = format!(
            "it would lose or lack fields at {}, because it is not converted",
            crd.target
        );
        Err(vec![
            Diagnostic::error("not-converted", message)
                .in_file(label(object))
                .with_help(format!("convert-resource would {}", steps.join(", "))),
        ])
    }

    /// Returns how many objects it rewrote.
    async fn upgrade(&self, survey: &Survey) -> anyhow::Result<usize> {
        let crd = &survey.crd;
        let generation = storage::switch(&self.api, crd).await?;
        // Whatever was written since the survey may still be stored at the old version.
        let mut objects = self
            .api
            .list(&crd.collection_path(&crd.source, None))
            .await?;
        let api_version = crd.kind.api_version(&crd.target);
        objects.retain(|object| {
            !survey.stores_only_target() || managed_fields::is_stale(object, &api_version)
        });
        let writes = objects.into_iter().map(async |object| {
            let label = label(&object);
            with_retries(&self.api, crd, object, async |object| {
                self.rewrite(crd, object).await
            })
            .await
            .context(label)
        });
        let results: Vec<_> = in_parallel(crd.name(), writes).collect().await;
        let failures: Vec<_> = results
            .iter()
            .filter_map(|result| Some(format!("\n  {:#}", result.as_ref().err()?)))
            .collect();
        ensure!(
            failures.is_empty(),
            "cannot rewrite {}:{}",
            count(failures.len(), "object"),
            failures.concat()
        );
        storage::forget_other_versions(&self.api, crd, &generation).await?;
        Ok(results.len())
    }

    /// The write holds the resource version that was checked, so nothing unchecked can be pruned.
    async fn rewrite(&self, crd: &Crd, object: &Value) -> anyhow::Result<()> {
        let mut stored = self
            .storable(crd, object)
            .ok()
            .context("it has changed since it was checked, and needs convert-resource")?;
        self.backup.save([object])?;
        managed_fields::relabel(&mut stored, &crd.kind.api_version(&crd.target));
        self.api
            .write(
                Method::PUT,
                &crd.object_path(&crd.target, object),
                &stored,
                false,
            )
            .await
            .map(drop)
    }
}
