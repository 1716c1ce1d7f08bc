//! The operator that a command stands in for: its installed settings, under the flags given here.

pub(crate) mod deployments;
mod tenant;
mod trust;

use anyhow::Context;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_core::tenant::Tenant;
use topickeeper_kube::{Client, RequestError};
use topickeeper_settings::{
    BadSetting, Group, InstalledSettings, KubeSettings, ModuleSettings, OperatorSettings,
    RunSettings, Variables, flags,
};

pub(crate) use self::deployments::Deployed;

/// The flags of `run` that decide a verdict, and the choice of an installation to complete them.
#[derive(Clone)]
pub struct OperatorArgs {
    choice: Choice,
    alone: OperatorSettings,
    given: Variables,
    client: Option<Client>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Which operator", about = None, long_about = None)]
struct Choice {
    #[command(flatten)]
    kube: KubeSettings,

    #[command(flatten)]
    installed: InstalledSettings,

    /// Take settings from flags and variables alone
    #[arg(long, conflicts_with = "operator")]
    ignore_installed: bool,

    /// Do not ask Kafka, and do what can be done without it
    #[arg(long)]
    without_kafka: bool,
}

impl Args for OperatorArgs {
    fn augment_args(command: Command) -> Command {
        OperatorSettings::augment_args(Choice::augment_args(command))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OperatorArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self {
            choice: Choice::from_arg_matches(matches)?,
            alone: OperatorSettings::from_arg_matches(matches)?,
            given: flags::given(OperatorSettings::settings(), matches),
            client: None,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

pub struct Operator {
    /// Where the settings came from, for the user.
    pub notes: Vec<String>,
    pub client: Client,
    pub(crate) context: Option<String>,
    pub scope: Scope,
    pub settings: OperatorSettings,
    /// Where the Secrets for Kafka are read.
    pub(crate) secrets_namespace: String,
    /// Kafka's address, unless it is the word of a Deployment that the user has not named.
    pub(crate) trusted_servers: Option<String>,
    pub(crate) without_kafka: bool,
    /// A Deployment or flags say which resources it takes.
    pub(crate) is_known: bool,
    pub(crate) deployment: Option<Deployed>,
    /// Every other topic operator in sight, Strimzi's too.
    pub(crate) others: Vec<Deployed>,
    /// Why there may be more.
    pub(crate) unseen: Option<RequestError>,
    /// What it tells a tenant, where that is all that the user can see of it.
    pub(crate) tenant: Option<Tenant>,
}

impl OperatorArgs {
    pub fn modules(&self) -> &ModuleSettings {
        &self.alone.modules
    }

    /// Reaches Kubernetes through this client, and reads no kubeconfig.
    pub fn through(self, client: Client) -> Self {
        Self {
            client: Some(client),
            ..self
        }
    }

    /// True when the flags say which resources or which Kafka are meant.
    pub fn name_an_operator(&self) -> bool {
        let (selection, kafka) = (&self.alone.selection, &self.alone.kafka);
        let flags = [
            &self.choice.installed.operator,
            &selection.watch,
            &selection.strimzi_namespace,
            &selection.cluster,
            &selection.selector,
            &kafka.bootstrap_servers,
        ];
        flags.iter().any(|flag| flag.is_some())
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        match &self.client {
            Some(client) => Ok(client.clone()),
            None => Client::connect(&self.choice.kube).await,
        }
    }

    pub async fn resolve(&self) -> anyhow::Result<Operator> {
        let client = self.client().await?;
        let named = self.named_namespace();
        let likely = named.unwrap_or(client.default_namespace());
        let (mut others, unseen) = deployments::find(&client, likely)
            .await
            .context(topickeeper_kube::UNREACHABLE)?;
        let mut deployment = self
            .choose(&others, client.default_namespace())?
            .map(|index| others.remove(index));

        let mut notes = Vec::new();
        let mut settings = self.alone.clone();
        let mut trusted_servers = settings.kafka.bootstrap_servers.clone();
        let mut secrets_namespace = None;
        match &mut deployment {
Some(deployed) => {
    settings = self.over(deployed, &client, &mut notes).await?;
    if named == Some(&deployed.key.namespace) {
        trusted_servers.clone_from(&settings.kafka.bootstrap_servers);
    } else {
        let confined = trust::confine(&mut settings, &self.alone, deployed, &client).await?;
        let advice = format!("if {0} is your platform's operator, give --operator {0}", deployed.key);
        notes.extend(confined.left_out.iter().map(|what| format!("{what}; {advice}")));
        secrets_namespace = Some(confined.secrets_namespace);
    }
}
            None if self.name_an_operator() || self.choice.ignore_installed => {}
            None => notes.push(format!(
                "found no installed operator{}, so only {} is looked at; name one with --operator, or give its flags",
                if unseen.is_some() { " among the Deployments that you may list" } else { "" },
                likely
            )),
        }
        let scope = settings.selection.scope(client.default_namespace())?;
        Ok(Operator {
            notes,
            secrets_namespace: secrets_namespace.unwrap_or_else(|| scope.cluster_namespace.clone()),
            scope,
            context: self
                .choice
                .kube
                .context
                .clone()
                .filter(|name| !name.is_empty()),
            without_kafka: self.choice.without_kafka,
            is_known: deployment.is_some() || self.name_an_operator(),
            client,
            settings,
            trusted_servers,
            deployment,
            others,
            unseen,
            tenant: None,
        })
    }

    /// Where the user has said that the operator runs. Whoever writes there is trusted with everything.
    fn named_namespace(&self) -> Option<&str> {
        let operator = self.choice.installed.operator.as_deref();
        let named = operator.and_then(|name| Some(name.split_once('/')?.0));
        named.or(self.alone.selection.operator_namespace.as_deref())
    }

    /// The user's settings, over those of a Deployment.
    async fn over(
        &self,
        deployed: &mut Deployed,
        client: &Client,
        notes: &mut Vec<String>,
    ) -> Result<OperatorSettings, BadSetting> {
        notes.push(format!(
            "using the settings of the operator {}",
            deployed.key
        ));
        let rejected = deployed.follow_references(client, notes).await;
        let wanted: Vec<_> = OperatorSettings::settings()
            .into_iter()
            .filter(|setting| !self.given.names(setting))
            .map(|setting| setting.flag())
            .collect();
        if let Some(rejected) = rejected
            .iter()
            .find(|bad| wanted.contains(&bad.setting.flag()))
        {
            return Err(BadSetting(format!(
                "a setting of the installed operator cannot be used: {rejected}"
            )));
        }
        let mut settings: RunSettings = deployed.settings.clone();
        let in_the_pod = trust::drop_paths(&mut settings.operator).into_iter();
        let lacking = in_the_pod.filter(|flag| wanted.contains(flag) && flag != "module-cache-dir");
        notes.extend(lacking.map(|flag| {
            format!(
                "the operator's --{flag} is a path in its pod; give --{flag} to use a copy here"
            )
        }));
        settings.override_with(&self.given);
        Ok(settings.operator)
    }

    fn choose(&self, found: &[Deployed], ambient: &str) -> Result<Option<usize>, BadSetting> {
        let ours = found
            .iter()
            .enumerate()
            .filter(|(_, found)| found.is_topickeeper && !self.choice.ignore_installed);
        let mut candidates: Vec<_> = ours.into_iter().collect();
        let names = |candidates: &[(usize, &Deployed)]| {
            candidates
                .iter()
                .map(|(_, d)| d.key.to_string())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let all = names(&candidates);
        if let Some(name) = &self.choice.installed.operator {
            candidates.retain(|(_, d)| d.key.name == *name || d.key.to_string() == *name);
            if candidates.is_empty() {
                let all = if all.is_empty() { "none" } else { &all };
                return Err(BadSetting(format!(
                    "--operator: found no operator {name:?}; those in sight are: {all}"
                )));
            }
        } else if let Some(namespace) = &self.alone.selection.operator_namespace {
            candidates.retain(|(_, d)| {
                d.settings.operator.selection.operator_namespace.as_ref() == Some(namespace)
            });
        }
        let cluster = |d: &Deployed| {
            d.scope()?
                .selector
                .get(topickeeper_core::tenancy::scope::CLUSTER_LABEL)
                .cloned()
        };
        let hints: [&dyn Fn(&Deployed) -> bool; 3] = [
            &|d| self.named_namespace() == Some(&d.key.namespace),
            &|d| {
                self.alone
                    .selection
                    .cluster
                    .as_deref()
                    .is_some_and(|given| cluster(d).as_deref() == Some(given))
            },
            &|d| d.key.namespace == ambient,
        ];
        for hint in hints {
            if candidates.iter().any(|(_, d)| hint(d)) {
                candidates.retain(|(_, d)| hint(d));
            }
        }
        match candidates[..] {
            [] => Ok(None),
            [(index, _)] => Ok(Some(index)),
            _ => Err(BadSetting(format!(
                "several operators are installed; choose one with --operator: {}",
                names(&candidates)
            ))),
        }
    }
}

impl Operator {
    /// Refuses a namespace that the operator does not watch, which would look like an empty one.
    pub(crate) fn must_watch(&self, namespace: Option<&str>) -> Result<(), BadSetting> {
        match namespace {
            Some(namespace) if !self.scope.watches(namespace) => Err(BadSetting(format!(
                "--namespace: this operator does not watch {namespace}; to see what it would do there, add --watch {namespace}"
            ))),
            _ => Ok(()),
        }
    }
}
