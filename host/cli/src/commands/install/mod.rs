//! `topickeeper install` and `uninstall`.

mod api;
mod cluster_wide;
mod forwarded;
mod leave;
mod plan;
mod uninstall;

use anstream::eprintln;
use anyhow::{Context, bail};
use serde_json::{Value, json};
use topickeeper_core::tenancy::scope::{Namespaces, Scope};
use topickeeper_install::{IMAGE, Identity, Installation, Mount, NAME, to_yaml};
use topickeeper_operator::kube_access::KubeSettings;

use self::api::{Api, Found, title};
use self::forwarded::Forwarded;
use self::leave::Leaving;
pub use self::uninstall::Uninstall;
use crate::exit::{BadSetting, Outcome};
use crate::flags::dns_label;
use crate::runtime::block_on;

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
    image: Option<String>,

    /// A Secret with which to pull that image
    #[arg(long, value_name = "NAME")]
    image_pull_secret: Vec<String>,

    /// By default strimzi-topic-operator, or the value of --name
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,

    /// By default 1, or 2 with --leader-elect
    #[arg(long, value_name = "N")]
    replicas: Option<u32>,

    /// Take the address, TLS and both labels from a Strimzi Kafka resource
    #[arg(long, value_name = "NAMESPACE/NAME")]
    from_kafka: Option<String>,

    /// The listener of that resource to use. By default, the first internal one that will do
    #[arg(long, value_name = "NAME", requires = "from_kafka")]
    listener: Option<String>,

    /// A Secret whose entries become the operator's variables. This is the way to pass a password
    #[arg(long, value_name = "NAME")]
    env_from_secret: Vec<String>,

    /// Mount secret/NAME=/PATH or configmap/NAME=/PATH, for settings that name files
    #[arg(long, value_name = "SOURCE=PATH")]
    mount: Vec<Mount>,

    /// Start from the defaults. Otherwise an upgrade keeps each setting that it is not given anew
    #[arg(long)]
    reset: bool,

    #[command(flatten)]
    forwarded: Forwarded,
}

/// The flags that say which installation is meant.
#[derive(clap::Args)]
struct Target {
    /// The operator's namespace. By default, that of the kubeconfig's context
    #[arg(short, long, visible_alias = "operator-namespace", value_parser = dns_label)]
    namespace: Option<String>,

    /// The installation's name, for a second one in the same namespace
    #[arg(long, default_value = NAME, value_parser = dns_label)]
    name: String,

    /// How long to wait for old pods to stop before their namespaces are released
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: std::time::Duration,

    #[command(flatten)]
    kube: KubeSettings,
}

impl Target {
    fn identity(&self, context_namespace: &str) -> Identity {
        let namespace = self.namespace.as_deref().unwrap_or(context_namespace);
        Identity {
            namespace: namespace.to_owned(),
            name: self.name.clone(),
        }
    }
}

impl Install {
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.install()).map(|()| Outcome::Clean)
    }

    async fn install(&self) -> anyhow::Result<()> {
        let connected = self.target.kube.connect().await.map(Api::new);
        let identity = self
            .target
            .identity(connected.as_ref().map_or(NAME, Api::default_namespace));
        let api = match async { connected?.reachable().await }.await {
            Ok(api) => Some(api),
            // A context that was asked for by name is meant to be read.
            Err(error)
                if self.dry_run
                    && self.from_kafka.is_none()
                    && self.target.kube.context.is_none() =>
            {
                eprintln!(
                    "note: this is a first installation into an empty cluster, since none could be read: {error:#}"
                );
                None
            }
            Err(error) => return Err(error),
        };
        let shared = match self.no_crds {
            true => Vec::new(),
            false => cluster_wide::plan(api.as_ref(), self.crds_only).await?,
        };
        if self.crds_only {
            return match api.filter(|_| !self.dry_run) {
                Some(api) => cluster_wide::apply(&api, &shared, true).await,
                None => print(&shared),
            };
        }
        if self.target.namespace.is_none() && identity.namespace != NAME {
            eprintln!(
                "note: using the namespace {:?} of the kubeconfig's context; the suggested one is {NAME:?} \
                 (-n {NAME} --create-namespace)",
                identity.namespace
            );
        }

        let earlier = match &api {
            Some(api) => installed(api, &identity).await?,
            None => None,
        };
        let wanted = self.plan(api.as_ref(), identity, earlier.as_ref()).await?;
        if self.image.is_none() && wanted.image == IMAGE {
            eprintln!(
                "note: the image is {IMAGE}, which no registry has. Load what `./dev dist` builds \
                 into your nodes, or push it and give --image"
            );
        }
        let scope = wanted
            .scope()
            .map_err(|error| BadSetting(error.to_string()))?;
        let namespaces = self.missing_namespaces(api.as_ref(), &scope).await?;
        let mut own = wanted.rbac()?;
        if needs_account(api.as_ref(), &wanted).await? {
            own.insert(0, wanted.account());
        }
        let Some(api) = api.filter(|_| !self.dry_run) else {
            return print(&[shared, namespaces, own, vec![wanted.deployment()]].concat());
        };

        cluster_wide::apply(&api, &shared, false).await?;
        for namespace in &namespaces {
            api.create(namespace).await?;
        }
        self.roll_out(&api, wanted, earlier.as_ref(), &own).await?;
        eprintln!("{}", summary(&scope));
        Ok(())
    }

    /// Grants before the new operator needs it, and revokes only after the old one has stopped.
    async fn roll_out(
        &self,
        api: &Api,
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
            api.try_out(object).await?;
        }
        for object in own {
            api.apply(object).await?;
        }
        let mut bound = wanted.record.bound.clone();
        bound.extend(
            earlier
                .iter()
                .flat_map(|earlier| earlier.record.bound.clone()),
        );
        let leaving = Leaving::find(api, &wanted.identity, &bound, own).await?;

        // Until the clean-up is done, the record covers the old roles too, so a second run finds them.
        let mut meanwhile = wanted.clone();
        meanwhile.record.bound = bound;
        api.apply(&meanwhile.deployment()).await?;
        leaving
            .finish(
                api,
                earlier.unwrap_or(&wanted),
                Some(&wanted),
                self.target.timeout,
            )
            .await?;
        if meanwhile != wanted {
            api.apply(&deployment).await?;
        }
        Ok(())
    }

    /// The Namespace objects to create.
    async fn missing_namespaces(
        &self,
        api: Option<&Api>,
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
            let absent = match api {
                // A team may not read even its own namespace. If that is missing, a later step says so.
                Some(api) => matches!(api.find(&namespace).await?, Found::Absent),
                None => self.create_namespace,
            };
            if absent && !self.create_namespace {
                let problem = format!(
                    "the namespace {name:?} does not exist; create it, or add --create-namespace"
                );
                if !self.dry_run {
                    bail!(problem);
                }
                eprintln!("warning: {problem}");
            } else if absent {
                missing.push(namespace);
            }
        }
        Ok(missing)
    }
}

/// The installation that is there now.
async fn installed(api: &Api, identity: &Identity) -> anyhow::Result<Option<Installation>> {
    let wanted = Installation::new(identity.clone()).deployment();
    match api.find(&wanted).await? {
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
async fn needs_account(api: Option<&Api>, installation: &Installation) -> anyhow::Result<bool> {
    let Some(api) = api else { return Ok(true) };
    let found = api.find(&installation.account()).await?;
    Ok(!matches!(found, Found::Present(account) if !installation.identity.owns(&account)))
}

fn print(objects: &[Value]) -> anyhow::Result<()> {
    std::io::Write::write_all(&mut std::io::stdout(), to_yaml(objects).as_bytes())
        .context("cannot print")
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
            (mode, Vec::from_iter(names.iter().cloned()).join(", "))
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
