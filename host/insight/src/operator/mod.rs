//! The operator that a command stands in for: its installed settings, under the flags given here.

mod deployments;
mod flags;

use anyhow::Context;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use kube::Client;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_install::Settings;
use topickeeper_operator::kube_access::KubeSettings;
use topickeeper_operator::module_loader::ModuleSettings;
use topickeeper_operator::settings::OperatorSettings;
use topickeeper_operator::variables::{BadSetting, Setting};

pub(crate) use self::deployments::Deployed;
use crate::api::{self, Refusal};

/// The flags of `run` that decide a verdict, and the choice of an installation to complete them.
#[derive(Clone)]
pub struct OperatorArgs {
    choice: Choice,
    alone: OperatorSettings,
    given: Settings,
    client: Option<Client>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Which operator", about = None, long_about = None)]
struct Choice {
    #[command(flatten)]
    kube: KubeSettings,

    /// The Deployment to take settings from, where there are several. Flags override them
    #[arg(long, value_name = "[NAMESPACE/]NAME", variables = [])]
    operator: Option<String>,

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
            given: flags::given(matches),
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
    pub(crate) client: Client,
    pub(crate) context: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) settings: OperatorSettings,
    /// The same settings by variable, with those that only `run` has.
    pub(crate) variables: Settings,
    pub(crate) without_kafka: bool,
    pub(crate) deployment: Option<Deployed>,
    /// Every other topic operator in sight, Strimzi's too.
    pub(crate) others: Vec<Deployed>,
    /// Why there may be more.
    pub(crate) unseen: Option<Refusal>,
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
    pub(crate) fn name_an_operator(&self) -> bool {
        let flags = [
            "watch",
            "strimzi-namespace",
            "cluster",
            "selector",
            "bootstrap-servers",
        ];
        self.choice.operator.is_some()
            || flags
                .iter()
                .any(|flag| self.given.0.contains_key(&Settings::variable(flag)))
    }

    pub async fn resolve(&self) -> anyhow::Result<Operator> {
        let client = match &self.client {
            Some(client) => client.clone(),
            None => self.choice.kube.connect().await?,
        };
        let named = self
            .choice
            .operator
            .as_deref()
            .and_then(|name| name.split_once('/'));
        let likely = (named
            .map(|(namespace, _)| namespace)
            .or(self.given.get("operator-namespace")))
        .unwrap_or(client.default_namespace());
        let (mut others, unseen) = deployments::find(&client, likely)
            .await
            .context(api::UNREACHABLE)?;
        let deployment = self
            .choose(&others, client.default_namespace())?
            .map(|index| others.remove(index));

        let mut notes = Vec::new();
        let mut variables = self.given.clone();
        match &deployment {
            Some(deployment) => {
                notes.push(format!("using the settings of the operator {}", deployment.key));
                let mut installed = deployment.settings_with_references(&client, &mut notes).await;
                let in_the_pod = flags::take_paths(&mut installed).into_iter();
                let lacking = in_the_pod.filter(|flag| self.given.get(flag).is_none() && flag != "module-cache-dir");
                notes.extend(lacking.map(|flag| format!("the operator's --{flag} is a path in its pod; give --{flag} to use a copy here")));
                variables = variables.over(&installed);
            }
            None if self.name_an_operator() || self.choice.ignore_installed => {}
            None => notes.push(format!(
                "found no installed operator{}, so only {} is looked at; name one with --operator, or give its flags",
                if unseen.is_some() { " among the Deployments that you may list" } else { "" },
                likely
            )),
        }
        let settings = flags::parse(&variables)?;
        Ok(Operator {
            notes,
            scope: settings.selection.scope(client.default_namespace())?,
            context: self
                .choice
                .kube
                .context
                .clone()
                .filter(|name| !name.is_empty()),
            without_kafka: self.choice.without_kafka,
            client,
            settings,
            variables,
            deployment,
            others,
            unseen,
        })
    }

    fn choose(&self, found: &[Deployed], ambient: &str) -> Result<Option<usize>, BadSetting> {
        let ours = found
            .iter()
            .enumerate()
            .filter(|(_, found)| found.is_topickeeper && !self.choice.ignore_installed);
        let mut candidates = Vec::from_iter(ours);
        let names = |candidates: &[(usize, &Deployed)]| {
            Vec::from_iter(candidates.iter().map(|(_, d)| d.key.to_string())).join(", ")
        };
        let all = names(&candidates);
        if let Some(name) = &self.choice.operator {
            candidates.retain(|(_, d)| d.key.name == *name || d.key.to_string() == *name);
            if candidates.is_empty() {
                let all = if all.is_empty() { "none" } else { &all };
                return Err(BadSetting(format!(
                    "--operator: found no operator {name:?}; those in sight are: {all}"
                )));
            }
        } else if let Some(namespace) = self.given.get("operator-namespace") {
            candidates.retain(|(_, d)| d.settings.get("operator-namespace") == Some(namespace));
        }
        let cluster = |d: &Deployed| {
            d.scope()?
                .selector
                .get(topickeeper_core::tenancy::scope::CLUSTER_LABEL)
                .cloned()
        };
        let hints: [&dyn Fn(&Deployed) -> bool; 2] = [
            &|d| {
                self.given
                    .get("cluster")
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
