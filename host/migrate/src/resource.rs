//! `convert-resource`: converts the resources that are in a cluster.

use anyhow::{Context, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use futures::StreamExt;
use serde_json::{Value, json};
use topickeeper_convert::{Converters, Goal};
use topickeeper_kube::{Client, Write, path};
use topickeeper_settings::BadSetting;
use topickeeper_settings::flags::dns_label;
use topickeeper_terminal::count;
use topickeeper_yaml::{Diagnostic, printable, to_yaml};

use crate::cluster::{
    Backup, ClusterFlags, Crd, Owners, Verdict, content, find_crds, in_parallel, label,
    with_retries,
};
use crate::{Conversion, LogLevel, MANAGER, Report, unified_diff};

#[derive(clap::Args)]
pub struct ConvertResource {
    /// Only this namespace [default: the kubeconfig context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,

    /// Convert in every namespace
    #[arg(short = 'A', short_alias = 'a', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// Convert only the resource of this name. It needs exactly one --kind
    #[arg(long, conflicts_with = "all_namespaces", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,

    /// Print the changes and have the API server check them, but write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    conversion: Conversion,
}

struct Job<'a> {
    args: &'a ConvertResource,
    client: Client,
    converters: Converters,
    goal: Goal,
    backup: Backup,
}

impl ConvertResource {
    pub async fn run(&self) -> anyhow::Result<Report> {
        if self.name.is_some() && self.cluster.kinds.len() != 1 {
            bail!(BadSetting("--name needs exactly one --kind".into()));
        }
        let (converters, goal) = self.conversion.load_for_cluster().await?;
        let client = Client::connect(&self.cluster.kube).await?;
        let backup = Backup::new(&self.cluster.backup, self.dry_run);
        Job {
            args: self,
            client,
            converters,
            goal,
            backup,
        }
        .run()
        .await
    }
}

impl Job<'_> {
    async fn run(&self) -> anyhow::Result<Report> {
        let ConvertResource {
            dry_run,
            conversion,
            ..
        } = self.args;
        let crds = find_crds(
            &self.client,
            &self.converters,
            &self.goal,
            &self.args.cluster.kinds,
        )
        .await?;
        let (mut pending, mut diagnostics, mut owners) =
            (Vec::new(), Vec::new(), Owners::default());
        let (mut current, mut refused) = (0, Vec::new());
        for crd in &crds {
            let objects = self.read(crd).await?;
            let neighbours = if objects.is_empty() {
                None
            } else {
                self.neighbours(crd).await
            };
            for object in objects {
                let related = neighbours
                    .as_ref()
                    .map(|all| self.converters.related(&object, all));
                let verdict = Verdict::of(
                    crd,
                    &object,
                    &self.converters,
                    &self.goal,
                    related.as_deref(),
                );
                if verdict.converted.is_some() && !verdict.changes {
                    current += 1;
                    continue;
                }
                owners.note(&object);
                diagnostics.extend(verdict.diagnostics);
                if verdict.changes {
                    pending.push((crd, object))
                } else {
                    refused.push(label(&object))
                }
            }
        }
        diagnostics.extend(owners.warnings());
        conversion.print(&diagnostics);
        self.backup.save(pending.iter().map(|(_, object)| object))?;
        if let Some(path) = self.backup.path() {
            conversion.log(
                LogLevel::Info,
                format!("saved the originals in {}", path.display()),
            );
        }

        let writes = pending.into_iter().map(async |(crd, object)| {
            (
                label(&object),
                with_retries(&self.client, crd, object, async |object| {
                    self.write(crd, object).await
                })
                .await,
            )
        });
        let results: Vec<_> = in_parallel("converting", writes).collect().await;
        let (mut converted, mut text) = (Vec::new(), String::new());
        for (label, result) in results {
            match result {
                Ok(None) => {}
                Ok(Some(diff)) => {
                    text += &if *dry_run || conversion.debug {
                        diff
                    } else {
                        format!("{label} converted\n")
                    };
                    converted.push(label);
                }
                Err(error) => {
                    diagnostics
                        .push(Diagnostic::error("write", format!("{error:#}")).in_file(&label));
                    conversion.print(diagnostics.last());
                    refused.push(label);
                }
            }
        }
        let report = json!({
            "dryRun": dry_run,
            "converted": converted,
            "refused": refused,
            "unchanged": current,
            "backup": self.backup.path(),
            "diagnostics": diagnostics,
        });

        let verb = if *dry_run {
            "would convert"
        } else {
            "converted"
        };
        let mut summary = vec![format!(
            "{verb} {}; {current} needed no change; {} left for you",
            count(converted.len(), "resource"),
            refused.len()
        )];
        if let (0, Some(namespace)) = (converted.len() + current + refused.len(), self.namespace())
        {
            let note =
                format!("note: the namespace {namespace} holds none; give -n, or -A for all");
            summary.push(note);
        }
        summary.retain(|_| conversion.shows(LogLevel::Info));
        Ok(Report {
            data: report,
            text: printable(&text),
            summary,
            has_findings: !refused.is_empty(),
        })
    }

    fn namespace(&self) -> Option<&str> {
        (!self.args.all_namespaces).then(|| {
            self.args
                .namespace
                .as_deref()
                .unwrap_or(self.client.default_namespace())
        })
    }

    async fn read(&self, crd: &Crd) -> anyhow::Result<Vec<Value>> {
        let path = crd.collection_path(&crd.source, self.namespace());
        let Some(name) = &self.args.name else {
            return crd.list(&self.client, self.namespace()).await;
        };
        let object = self
            .client
            .find(&format!("{path}/{}", path::escaped(name)))
            .await?;
        Ok(vec![object.with_context(|| {
            format!(
                "there is no {} {name:?} in the namespace {}",
                crd.kind.kind,
                self.namespace().unwrap_or_default()
            )
        })?])
    }

    /// They only make the messages more exact, so a missing right to list them is no failure.
    async fn neighbours(&self, crd: &Crd) -> Option<Vec<Value>> {
        let mut all = Vec::new();
        if !crd.kind.related.is_empty() {
            for other in find_crds(
                &self.client,
                &self.converters,
                &self.goal,
                &crd.kind.related,
            )
            .await
            .ok()?
            {
                all.extend(
                    self.client
                        .list_whole(&other.collection_path(&other.source, self.namespace()))
                        .await
                        .ok()?,
                );
            }
        }
        Some(all)
    }

    /// Converts one object as it is now, and returns the difference.
    async fn write(&self, crd: &Crd, object: &Value) -> anyhow::Result<String> {
        let Verdict {
            converted,
            diagnostics,
            ..
        } = Verdict::of(crd, object, &self.converters, &self.goal, None);
        let Some(converted) = converted else {
            let reasons: Vec<_> = diagnostics
                .into_iter()
                .filter(Diagnostic::is_error)
                .map(|refusal| refusal.message)
                .collect();
            bail!(
                "it has changed since it was checked: {}",
                reasons.join("; ")
            );
        };
        self.backup.save([object])?;
        let mut new = to_yaml(&content(&converted.value));
        for needed in &converted.new_objects {
            self.create(needed, object["metadata"]["namespace"].as_str())
                .await
                .with_context(|| format!("cannot create {}", label(needed)))?;
            new += &format!("---\n{}", to_yaml(needed));
        }
        self.client
            .write(
                &crd.object_path(&crd.target, object),
                Write::Replace(&converted.value),
                MANAGER,
                self.args.dry_run,
            )
            .await?;
        Ok(unified_diff(
            &label(object).replace(' ', "/"),
            &to_yaml(&content(object)),
            &new,
        ))
    }

    /// An object that is there already is never overwritten. It will do if it has the same fields.
    async fn create(&self, needed: &Value, namespace: Option<&str>) -> anyhow::Result<()> {
        let [api_version, kind, name] = [
            &needed["apiVersion"],
            &needed["kind"],
            &needed["metadata"]["name"],
        ]
        .map(|field| field.as_str().unwrap_or_default());
        let resource = crate::cluster::discover(&self.client, api_version, kind)
            .await?
            .context("the cluster does not serve that kind")?;
        ensure!(
            resource["namespaced"] == true && namespace.is_some(),
            "a converter may add objects only to the namespace of the one it converts"
        );
        let path = path::collection(
            api_version,
            namespace,
            resource["name"].as_str().unwrap_or_default(),
        );
        match self
            .client
            .find(&format!("{path}/{}", path::escaped(name)))
            .await?
        {
            Some(present) => ensure!(
                has_fields_of(&present, needed),
                "another one has that name; rename or delete it"
            ),
            None => drop(
                self.client
                    .write(&path, Write::Create(needed), MANAGER, self.args.dry_run)
                    .await?,
            ),
        }
        Ok(())
    }
}

fn has_fields_of(present: &Value, needed: &Value) -> bool {
    needed
        .as_object()
        .into_iter()
        .flatten()
        .all(|(key, inner)| {
            present
                .get(key)
                .is_some_and(|own| has_fields_of(own, inner))
        })
}
