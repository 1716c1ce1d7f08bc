//! Works out the installation from the flags, a Kafka resource, and what is installed already.

use anyhow::{anyhow, bail};
use serde_json::{Value, json};
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope, is_namespace_name};
use topickeeper_settings::{BadSetting, Group, RunSettings, UserSettings};
use topickeeper_terminal::tell;

use super::Install;
use super::cluster::{Cluster, Found};
use crate::{Identity, Installation, from_kafka, strimzi_users};

/// What Strimzi's examples call their cluster.
const EXAMPLE_CLUSTER: &str = "my-cluster";

impl Install {
    pub(super) async fn plan(
        &self,
        cluster: Option<&Cluster>,
        identity: Identity,
        earlier: Option<&Installation>,
    ) -> anyhow::Result<Installation> {
        let earlier = earlier.filter(|_| !self.reset);
        let mut wanted = earlier
            .cloned()
            .unwrap_or_else(|| Installation::new(identity));
        let given = self.forwarded.variables()?;
        let mut alone = RunSettings::default();
        alone.read(given);
        let elected = wanted.settings.lease.leader_elect;
        self.set_pod(&mut wanted);

        let mut kafka = None;
        if let (Some(reference), Some(cluster)) = (&self.from_kafka, cluster) {
            let resource = read_kafka(cluster, reference).await?;
            let logs_in = !wanted.record.env_from_secrets.is_empty();
            // What an earlier run took from a Kafka resource must be taken anew.
            let old = &mut wanted.settings.operator.kafka;
            (old.bootstrap_servers, old.tls_ca_secret) = (None, None);
            (old.sasl, old.sasl_mechanism) = (false, None);
            wanted.settings.override_with(given);
            let known = &wanted.settings.operator;
            let found = from_kafka::settings(&resource, self.listener.as_deref(), known, logs_in)
                .map_err(|problem| {
                anyhow!("cannot connect to the Kafka cluster {reference}: {problem}")
            })?;
            wanted.settings.operator = found;
            if wanted.settings.operator.selection.users {
                strimzi_users::fill_in(&resource, &mut wanted.settings.operator.users);
            }
            kafka = Some(resource);
        }
        let has_new_address = kafka.is_some() || alone.operator.kafka.bootstrap_servers.is_some();
        wanted.settings.override_with(given);
        wanted.variables.extend(given.clone());
        if elected != wanted.settings.lease.leader_elect {
            wanted.replicas = self.replicas;
        }
        fill_in_defaults(&mut wanted)?;

        let scope = wanted.scope()?;
        if let Some(earlier) = earlier.filter(|_| !has_new_address) {
            check_same_cluster(earlier, &scope)?;
        }
        if let Some(namespace) = kafka
            .as_ref()
            .and_then(|kafka| from_kafka::contested_namespace(kafka, &scope))
        {
            tell!(
                "warning: this cluster's own Topic Operator watches {namespace:?} too, and the two would fight over \
                 its topics. Remove spec.entityOperator.topicOperator from the Kafka resource, or leave that \
                 namespace out with --exclude-namespaces or -w."
            );
        }
        if scope.users {
            warn_about_users(kafka.as_ref(), &scope, &wanted.settings.operator.users);
        }
        let place = |object: &Value| {
            object["metadata"]["namespace"]
                .as_str()
                .unwrap_or("*")
                .to_owned()
        };
        wanted.record.bound = wanted.rbac()?.iter().map(place).collect();
        Ok(wanted)
    }

    fn set_pod(&self, wanted: &mut Installation) {
        fn replace<T: Clone>(kept: &mut Vec<T>, given: &[T]) {
            if !given.is_empty() {
                *kept = given.to_vec();
            }
        }
        // An interrupted `uninstall` leaves none.
        let running = wanted.replicas.filter(|&replicas| replicas > 0);
        wanted.replicas = self.replicas.or(running);
        if let Some(account) = &self.service_account {
            wanted.service_account.clone_from(account);
        }
        if self.irsa_role.is_some() {
            wanted.record.irsa_role.clone_from(&self.irsa_role);
        }
        match &self.image {
            Some(image) => wanted.image.clone_from(image),
            None => wanted.upgrade_default_image(),
        }
        replace(
            &mut wanted.record.image_pull_secrets,
            &self.image_pull_secret,
        );
        replace(&mut wanted.record.env_from_secrets, &self.env_from_secret);
        replace(&mut wanted.record.mounts, &self.mount);
    }
}

fn warn_about_users(kafka: Option<&Value>, scope: &Scope, settings: &UserSettings) {
    if settings.scram_listener.is_none() && settings.tls_listener.is_none() {
        tell!(
            "warning: users' Secrets will name no broker; give --scram-listener or --tls-listener"
        );
    }
    let has_user_operator = |kafka| strimzi_users::user_operator_ignores(kafka).is_some();
    if kafka.is_none_or(has_user_operator) {
        tell!(
            "warning: a Strimzi User Operator wipes every user that it does not know, unless you tell \
             it not to: {}",
            strimzi_users::sweep_advice(kafka.unwrap_or(&Value::Null), scope)
        );
    }
}

/// With the address kept, another cluster's resources would become topics in this one.
fn check_same_cluster(earlier: &Installation, now: &Scope) -> anyhow::Result<()> {
    let cluster = |scope: &Scope| {
        let name = scope
            .selector
            .get(CLUSTER_LABEL)
            .map_or("*", String::as_str);
        format!("{}/{name}", scope.cluster_namespace)
    };
    let (was, now) = (cluster(&earlier.scope()?), cluster(now));
    match &earlier.settings.operator.kafka.bootstrap_servers {
        Some(servers) if was != now => bail!(BadSetting(format!(
            "this changes the cluster from {was} to {now}, but not its address {servers}; \
             give --bootstrap-servers or --from-kafka too"
        ))),
        _ => Ok(()),
    }
}

fn fill_in_defaults(wanted: &mut Installation) -> anyhow::Result<()> {
    let selection = &mut wanted.settings.operator.selection;
    if selection.watch.is_none() && selection.strimzi_namespace.is_none() {
        selection.watch = Some("*".into());
    }
    let scope = wanted
        .scope()
        .map_err(|error| BadSetting(error.to_string()))?;
    let settings = &mut wanted.settings;
    // A Secret or a file of librdkafka properties may hold the address.
    let may_be_elsewhere = !wanted.record.env_from_secrets.is_empty()
        || settings.operator.kafka.kafka_config.is_some();
    if settings.operator.kafka.bootstrap_servers.is_none() && !may_be_elsewhere {
        // Having to guess the cluster, it should not also take every resource that it sees.
        if scope.selector.is_empty() {
            settings.operator.selection.cluster = Some(EXAMPLE_CLUSTER.into());
        }
        let cluster = scope
            .selector
            .get(CLUSTER_LABEL)
            .map_or(EXAMPLE_CLUSTER, String::as_str);
        let servers = format!(
            "{cluster}-kafka-bootstrap.{}.svc:9092",
            scope.cluster_namespace
        );
        tell!(
            "note: assuming the cluster {cluster} at {servers}; otherwise give --from-kafka or --bootstrap-servers"
        );
        settings.operator.kafka.bootstrap_servers = Some(servers);
    }
    if settings.lease.leader_elect {
        let name = topickeeper_settings::variable("lease-name");
        if wanted
            .variables
            .iter()
            .all(|(set, value)| *set != name || value.is_empty())
        {
            settings.lease.lease_name.clone_from(&wanted.identity.name);
            wanted
                .variables
                .extend([(name, wanted.identity.name.clone())]);
        }
    } else if wanted.replicas > Some(1) {
        bail!(BadSetting(
            "more than one replica needs --leader-elect".to_owned()
        ));
    }
    Ok(())
}

async fn read_kafka(cluster: &Cluster, reference: &str) -> anyhow::Result<Value> {
    let is_name = |name: &str| name.split('.').all(is_namespace_name);
    let (namespace, name) = reference
        .split_once('/')
        .filter(|(namespace, name)| is_namespace_name(namespace) && is_name(name))
        .ok_or_else(|| {
            BadSetting(format!(
                "--from-kafka takes NAMESPACE/NAME, not {reference:?}"
            ))
        })?;
    for version in ["v1", "v1beta2"] {
        let api_version = format!("kafka.strimzi.io/{version}");
        let kafka = json!({"apiVersion": api_version, "kind": "Kafka", "metadata": {"namespace": namespace, "name": name}});
        match cluster.find(&kafka).await? {
            Found::Present(kafka) => return Ok(kafka),
            Found::Forbidden(refusal) => return Err(refusal),
            Found::Absent => {}
        }
    }
    bail!(
        "there is no Kafka resource {reference}; `kubectl get kafkas -A` lists them. Without Strimzi, give --bootstrap-servers, --cluster and --cluster-namespace instead"
    )
}
