//! `topickeeper uninstall`. It never deletes a CRD, a KafkaTopic or a topic.

use topickeeper_kube::Client;
use topickeeper_settings::BadSetting;
use topickeeper_terminal::tell;

use super::cluster::{Cluster, title};
use super::install::{Target, installed};
use super::leave::Leaving;
use crate::Installation;

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,

    /// Not needed: the installation records what it watches. If given, it must agree
    #[arg(short, long, value_name = "LIST")]
    watch: Option<String>,

    /// List what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Uninstall {
    /// Under `--dry-run`, names the objects that it would have deleted.
    pub async fn run(&self) -> anyhow::Result<Vec<String>> {
        let cluster = Cluster::new(Client::connect(&self.target.kube).await?)
            .reachable()
            .await?;
        let identity = self.target.identity(cluster.default_namespace());
        let installation = installed(&cluster, &identity).await?;
        let mut bound = installation
            .as_ref()
            .map(|found| found.record.bound.clone())
            .unwrap_or_default();
        bound.insert(identity.namespace.clone());
        let leaving = Leaving::find(&cluster, &identity, &bound, &[]).await?;
        if installation.is_none() && leaving.objects.is_empty() {
            tell!(
                "There is no installation {:?} in the namespace {:?}. Choose one with -n and --name; this lists them:\n  \
                 kubectl get deployments -A -l app.kubernetes.io/managed-by=topickeeper",
                identity.name,
                identity.namespace
            );
            return Ok(Vec::new());
        }
        if let (Some(watch), Some(installation)) = (&self.watch, &installation) {
            let mut meant = Installation::new(identity.clone());
            meant.settings.operator.selection.watch = Some(watch.clone());
            if meant
                .scope()
                .map_err(|error| BadSetting(error.to_string()))?
                .watch
                != installation.scope()?.watch
            {
                let advice = "to drop some namespaces, run `install -w` with those that stay";
                return Err(BadSetting(format!(
                    "the installation does not watch exactly {watch:?}; {advice}"
                ))
                .into());
            }
        }
        if self.dry_run {
            let deployment = installation.map(|found| found.deployment());
            return Ok(leaving
                .objects
                .iter()
                .chain(&deployment)
                .map(title)
                .collect());
        }

        let Some(mut installation) = installation else {
            for object in &leaving.objects {
                cluster.delete(object).await?;
            }
            tell!(
                "warning: the Deployment was gone, and with it the record of which resources were its own. Use `topickeeper release` for their finalizers, and for the due times in the trash."
            );
            return Ok(Vec::new());
        };
        // The Deployment goes last, since a second run needs its settings.
        installation.replicas = Some(0);
        cluster.stop(&installation.deployment()).await?;
        leaving
            .finish(&cluster, &installation, None, self.target.timeout)
            .await?;
        cluster.delete(&installation.deployment()).await?;
        tell!(
            "\nUninstalled. The KafkaTopics and their topics stay, those in the trash too. So do the CRDs and the roles for people, which other installations may use."
        );
        Ok(Vec::new())
    }
}
