//! `topickeeper uninstall`. It never deletes a CRD, a KafkaTopic or a topic.

use anstream::{eprintln, println};
use topickeeper_install::Installation;

use super::api::{Api, title};
use super::leave::Leaving;
use super::{Target, installed};
use crate::exit::{BadSetting, Outcome};
use crate::runtime::block_on;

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
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.uninstall()).map(|()| Outcome::Clean)
    }

    async fn uninstall(&self) -> anyhow::Result<()> {
        let api = Api::new(self.target.kube.connect().await?)
            .reachable()
            .await?;
        let identity = self.target.identity(api.default_namespace());
        let installation = installed(&api, &identity).await?;
        let mut bound = installation
            .as_ref()
            .map(|found| found.record.bound.clone())
            .unwrap_or_default();
        bound.insert(identity.namespace.clone());
        let leaving = Leaving::find(&api, &identity, &bound, &[]).await?;
        if installation.is_none() && leaving.objects.is_empty() {
            eprintln!(
                "There is no installation {:?} in the namespace {:?}. Choose one with -n and --name; this lists them:\n  \
                 kubectl get deployments -A -l app.kubernetes.io/managed-by=topickeeper",
                identity.name, identity.namespace
            );
            return Ok(());
        }
        if let (Some(watch), Some(installation)) = (&self.watch, &installation) {
            let mut meant = Installation::new(identity.clone());
            meant.settings.set("watch", watch);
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
            for object in leaving
                .objects
                .iter()
                .chain(&installation.map(|found| found.deployment()))
            {
                println!("would delete {}", title(object));
            }
            return Ok(());
        }

        let Some(mut installation) = installation else {
            for object in &leaving.objects {
                api.delete(object).await?;
            }
            eprintln!(
                "warning: the Deployment was gone, and with it the record of which resources were its own. Use `topickeeper release` for their finalizers."
            );
            return Ok(());
        };
        // The Deployment goes last, since a second run needs its settings.
        installation.replicas = Some(0);
        api.apply(&installation.deployment()).await?;
        leaving
            .finish(&api, &installation, None, self.target.timeout)
            .await?;
        api.delete(&installation.deployment()).await?;
        eprintln!(
            "\nUninstalled. The CRDs, the KafkaTopics and the topics in Kafka are as they were."
        );
        Ok(())
    }
}
