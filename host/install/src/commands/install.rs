//! `topickeeper install`.

use anyhow::bail;
use serde_json::{Value, json};
use topickeeper_core::tenancy::scope::{Namespaces, Scope};
use topickeeper_kube::Client;
use topickeeper_settings::flags::dns_label;
use topickeeper_settings::{BadSetting, Group, KubeSettings, Selection};
use topickeeper_terminal::tell;

use super::cluster::{Cluster, Found, title};
use super::cluster_wide;
use super::forwarded::Forwarded;
use super::leave::Leaving;
use crate::{Identity, Installation, LOCAL_IMAGE, Mount, NAME};

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    target: Target,

    /// Create the operator's namespace and the watched ones, where they are missing
    #[arg(long)]
    create_namespace: bool,

    /// Print the YAML, and change nothing. It also works with no cluster
    #[arg(long)]
    dry_run: bool,

    /// Install or upgrade only the CRDs and the roles for people
    #[arg(long, conflicts_with_all = ["no_crds", "from_kafka"])]
    crds_only: bool,

    /// Leave the CRDs and the roles for people alone
    #[arg(long)]
    no_crds: bool,

    /// The operator's image. By default, the one that `./dev dist` builds
    #[arg(long)]
    pub(super) image: Option<String>,

    /// A Secret with which to pull that image
    #[arg(long, value_name = "NAME")]
    pub(super) image_pull_secret: Vec<String>,

    /// By default strimzi-topic-operator, or the value of --name
    #[arg(long, value_name = "NAME")]
    pub(super) service_account: Option<String>,

    /// The IAM role of the ServiceAccount on EKS, for --sasl-mechanism aws-msk-iam
    #[arg(long, value_name = "ARN")]
    pub(super) irsa_role: Option<String>,

    /// By default 1, or 2 with --leader-elect
    #[arg(long, value_name = "N")]
    pub(super) replicas: Option<u32>,

    /// Take the address, TLS and both labels from a Strimzi Kafka resource
    #[arg(long, value_name = "NAMESPACE/NAME")]
    pub(super) from_kafka: Option<String>,

    /// The listener of that resource to use. By default, the first internal one that will do
    #[arg(long, value_name = "NAME", requires = "from_kafka")]
    pub(super) listener: Option<String>,

    /// A Secret whose entries become the operator's variables. This is the way to pass a password
    #[arg(long, value_name = "NAME")]
    pub(super) env_from_secret: Vec<String>,

    /// Mount secret/NAME=/PATH or configmap/NAME=/PATH, for settings that name files. token/AUDIENCE=/PATH
    /// puts a token of the ServiceAccount in /PATH/token
    #[arg(long, value_name = "SOURCE=PATH")]
    pub(super) mount: Vec<Mount>,

    /// Start from the defaults. Otherwise an upgrade keeps each setting that it is not given anew
    #[arg(long)]
    pub(super) reset: bool,

    #[command(flatten)]
    pub(super) forwarded: Forwarded,
}

/// The flags that say which installation is meant.
#[derive(clap::Args)]
pub(super) struct Target {
    /// The operator's namespace. By default, that of the kubeconfig's context
    #[arg(short, long, visible_alias = "operator-namespace", value_parser = dns_label)]
    namespace: Option<String>,

    /// The installation's name, for a second one in the same namespace
    #[arg(long, default_value = NAME, value_parser = dns_label)]
    name: String,

    /// How long to wait for old pods to stop before their namespaces are released
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    pub(super) timeout: std::time::Duration,

    #[command(flatten)]
    pub(super) kube: KubeSettings,
}

impl Target {
    pub(super) fn identity(&self, context_namespace: &str) -> Identity {
        let namespace = self.namespace.as_deref().unwrap_or(context_namespace);
        Identity {
            namespace: namespace.to_owned(),
            name: self.name.clone(),
        }
    }
}

impl Install {
    /// Under `--dry-run`, gives the objects that it would have written.
    pub async fn run(&self) -> anyhow::Result<Vec<Value>> {
        let connected = Client::connect(&self.target.kube).await.map(Cluster::new);
        let identity = self
            .target
            .identity(connected.as_ref().map_or(NAME, Cluster::default_namespace));
        let cluster = match async { connected?.reachable().await }.await {
            Ok(cluster) => Some(cluster),
            // A context that was asked for by name is meant to be read.
            Err(error)
                if self.dry_run
                    && self.from_kafka.is_none()
                    && self.target.kube.context.is_none() =>
            {
                tell!(
                    "note: this is a first installation into an empty cluster, since none could be read: {error:#}"
                );
                None
            }
            Err(error) => return Err(error),
        };
        let shared = match self.no_crds {
            true => Vec::new(),
            false => {
                let mut given = Selection::default();
                given.read(self.forwarded.variables()?);
                cluster_wide::plan(cluster.as_ref(), self.crds_only, given.users).await?
            }
        };
        if self.crds_only {
            return match cluster.filter(|_| !self.dry_run) {
                Some(cluster) => cluster_wide::apply(&cluster, &shared, true)
                    .await
                    .map(|()| Vec::new()),
                None => Ok(shared),
            };
        }
        if self.target.namespace.is_none() && identity.namespace != NAME {
            tell!(
                "note: using the namespace {:?} of the kubeconfig's context; the suggested one is {NAME:?} \
                 (-n {NAME} --create-namespace)",
                identity.namespace
            );
        }

        let earlier = match &cluster {
            Some(cluster) => installed(cluster, &identity).await?,
            None => None,
        };
        let wanted = self
            .plan(cluster.as_ref(), identity, earlier.as_ref())
            .await?;
        if self.image.is_none() && wanted.image == LOCAL_IMAGE {
            tell!(
                "note: the image is {LOCAL_IMAGE}, which no registry has. Load what `./dev dist` builds \
                 into your nodes, or push it and give --image"
            );
        }
        let scope = wanted
            .scope()
            .map_err(|error| BadSetting(error.to_string()))?;
        if scope.home != scope.operator_namespace && !scope.watches(&scope.home) {
            tell!(
                "warning: home, {:?}, is not watched, so no KafkaTopic there is reconciled; if it has any, add it to --watch",
                scope.home
            );
        }
        let namespaces = self.missing_namespaces(cluster.as_ref(), &scope).await?;
        let mut own = wanted.rbac()?;
        if needs_account(cluster.as_ref(), &wanted).await? {
            own.insert(0, wanted.account());
        } else if let Some(role) = &self.irsa_role {
            bail!(BadSetting(format!(
                "--irsa-role: the ServiceAccount {} is somebody else's; give it the annotation \
                 eks.amazonaws.com/role-arn={role} yourself, or name another with --service-account",
                wanted.service_account
            )));
        }
        let Some(cluster) = cluster.filter(|_| !self.dry_run) else {
            return Ok([shared, namespaces, own, vec![wanted.deployment()]].concat());
        };

        cluster_wide::apply(&cluster, &shared, false).await?;
        for namespace in &namespaces {
            cluster.create(namespace).await?;
        }
        self.roll_out(&cluster, wanted, earlier.as_ref(), &own)
            .await?;
        tell!("{}", summary(&scope));
        Ok(Vec::new())
    }

    /// Grants before the new operator needs it, and revokes only after the old one has stopped.
    async fn roll_out(
        &self,
        cluster: &Cluster,
        wanted: Installation,
        earlier: Option<&Installation>,
        own: &[Value],
    ) -> anyhow::Result<()> {
        // A refusal half way would leave roles that no Deployment records. A binding cannot be
        // tried before its role exists.
        let deployment = wanted.deployment();
        for object in own
            .iter()
            .chain([&deployment])
            .filter(|object| object["roleRef"].is_null())
        {
            cluster.try_out(object).await?;
        }
        for object in own {
            cluster.apply(object).await?;
        }
        let mut bound = wanted.record.bound.clone();
        bound.extend(
            earlier
                .iter()
                .flat_map(|earlier| earlier.record.bound.clone()),
        );
        let leaving = Leaving::find(cluster, &wanted.identity, &bound, own).await?;

        // Until the clean-up is done, the record covers the old roles too, so a second run finds them.
        let mut meanwhile = wanted.clone();
        meanwhile.record.bound = bound;
        cluster.apply(&meanwhile.deployment()).await?;
        leaving
            .finish(
                cluster,
                earlier.unwrap_or(&wanted),
                Some(&wanted),
                self.target.timeout,
            )
            .await?;
        if meanwhile.record != wanted.record {
            cluster.apply(&deployment).await?;
        }
        Ok(())
    }

    /// The Namespace objects to create.
    async fn missing_namespaces(
        &self,
        cluster: Option<&Cluster>,
        scope: &Scope,
    ) -> anyhow::Result<Vec<Value>> {
        let mut names = match &scope.watch {
            Namespaces::All => Default::default(),
            Namespaces::Only(names) => names.clone(),
        };
        names.insert(scope.operator_namespace.clone());
        let mut missing = Vec::new();
        for name in names {
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            let absent = match cluster {
                // A team may not read even its own namespace. If that is missing, a later step says so.
                Some(cluster) => matches!(cluster.find(&namespace).await?, Found::Absent),
                None => self.create_namespace,
            };
            if absent && !self.create_namespace {
                let problem = format!(
                    "the namespace {name:?} does not exist; create it, or add --create-namespace"
                );
                if !self.dry_run {
                    bail!(problem);
                }
                tell!("warning: {problem}");
            } else if absent {
                missing.push(namespace);
            }
        }
        Ok(missing)
    }
}

/// The installation that is there now.
pub(super) async fn installed(
    cluster: &Cluster,
    identity: &Identity,
) -> anyhow::Result<Option<Installation>> {
    let wanted = Installation::new(identity.clone()).deployment();
    match cluster.find(&wanted).await? {
        Found::Present(found) if identity.owns(&found) => Ok(Some(Installation::from_deployment(
            identity.clone(),
            &found,
        ))),
        Found::Present(_) => bail!(
            "{} was not made by `topickeeper install`; manage it with what made it, or choose another --name",
            title(&wanted)
        ),
        Found::Absent => Ok(None),
        Found::Forbidden(refusal) => Err(refusal),
    }
}

/// An account that somebody else made, such as Strimzi's, is used as it is and never deleted.
async fn needs_account(
    cluster: Option<&Cluster>,
    installation: &Installation,
) -> anyhow::Result<bool> {
    let Some(cluster) = cluster else {
        return Ok(true);
    };
    let found = cluster.find(&installation.account()).await?;
    Ok(!matches!(found, Found::Present(account) if !installation.identity.owns(&account)))
}

fn summary(scope: &Scope) -> String {
    let own = &scope.operator_namespace;
    let (mode, watched) = match &scope.watch {
        Namespaces::All => ("AllNamespaces", "all namespaces".to_owned()),
        Namespaces::Only(names) => {
            let mode = match names.len() {
                1 if names.contains(own) => "OwnNamespace",
                1 => "SingleNamespace",
                _ => "MultiNamespace",
            };
            (mode, names.iter().cloned().collect::<Vec<_>>().join(", "))
        }
    };
    let mut labels = scope.selector.clone();
    if labels.contains_key("strimzi.io/cluster") {
        labels.insert(
            "strimzi.io/cluster-namespace".to_owned(),
            scope.cluster_namespace.clone(),
        );
    }
    let labels: String = labels
        .iter()
        .map(|(key, value)| format!("\n  {key}: {value}"))
        .collect();
    let taken = if labels.is_empty() {
        "every KafkaTopic there.".to_owned()
    } else {
        format!("resources with these labels:{labels}")
    };
    format!(
        "\nInstalled in {own} ({mode}). It watches {watched}, and takes {taken}\nTo see it start: kubectl -n {own} get pods --watch\nTo check it:     topickeeper doctor"
    )
}
