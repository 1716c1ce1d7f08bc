//! Works out the installation from the flags, a Kafka resource, and what is installed already.

use anstream::eprintln;
use anyhow::{anyhow, bail};
use serde_json::{Value, json};
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope, is_namespace_name};
use topickeeper_install::{Identity, Installation, from_kafka};

use super::Install;
use super::api::{Api, Found};
use crate::exit::BadSetting;

/// What Strimzi's examples call their cluster.
const EXAMPLE_CLUSTER: &str = "my-cluster";

impl Install {
    pub(super) async fn plan(
        &self,
        api: Option<&Api>,
        identity: Identity,
        earlier: Option<&Installation>,
    ) -> anyhow::Result<Installation> {
        let earlier = earlier.filter(|_| !self.reset);
        let mut wanted = earlier
            .cloned()
            .unwrap_or_else(|| Installation::new(identity));
        let mut given = self.forwarded.settings()?;
        self.set_pod(&mut wanted);

        let mut kafka = None;
        if let (Some(reference), Some(api)) = (&self.from_kafka, api) {
            let resource = read_kafka(api, reference).await?;
            let logs_in = !wanted.record.env_from_secrets.is_empty();
            // What an earlier run took from a Kafka resource must be taken anew.
            for flag in [
                "bootstrap-servers",
                "tls-ca-secret",
                "sasl",
                "sasl-mechanism",
            ] {
                wanted.settings.unset(flag);
            }
            let known = given.clone().over(&wanted.settings);
            let found = from_kafka::settings(&resource, self.listener.as_deref(), &known, logs_in)
                .map_err(|problem| {
                    anyhow!("cannot connect to the Kafka cluster {reference}: {problem}")
                })?;
            given = given.over(&found);
            kafka = Some(resource);
        }
        let has_new_address = given.get("bootstrap-servers").is_some();
        let elected = wanted.settings.is_on("leader-elect");
        wanted.settings = given.over(&wanted.settings).watching_all_by_default();
        if elected != wanted.settings.is_on("leader-elect") {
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
            eprintln!(
                "warning: this cluster's own Topic Operator watches {namespace:?} too, and the two would fight over \
                 its topics. Remove spec.entityOperator.topicOperator from the Kafka resource, or leave that \
                 namespace out with --exclude-namespaces or -w."
            );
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
    match earlier.settings.get("bootstrap-servers") {
        Some(servers) if was != now => bail!(BadSetting(format!(
            "this changes the cluster from {was} to {now}, but not its address {servers}; \
             give --bootstrap-servers or --from-kafka too"
        ))),
        _ => Ok(()),
    }
}

fn fill_in_defaults(wanted: &mut Installation) -> anyhow::Result<()> {
    let scope = wanted
        .scope()
        .map_err(|error| BadSetting(error.to_string()))?;
    let settings = &mut wanted.settings;
    // A Secret or a file of librdkafka properties may hold the address.
    let may_be_elsewhere =
        !wanted.record.env_from_secrets.is_empty() || settings.get("kafka-config").is_some();
    if settings.get("bootstrap-servers").is_none() && !may_be_elsewhere {
        // Having to guess the cluster, it should not also take every resource that it sees.
        if scope.selector.is_empty() {
            settings.set("cluster", EXAMPLE_CLUSTER);
        }
        let cluster = scope
            .selector
            .get(CLUSTER_LABEL)
            .map_or(EXAMPLE_CLUSTER, String::as_str);
        let servers = format!(
            "{cluster}-kafka-bootstrap.{}.svc:9092",
            scope.cluster_namespace
        );
        eprintln!(
            "note: assuming the cluster {cluster} at {servers}; otherwise give --from-kafka or --bootstrap-servers"
        );
        settings.set("bootstrap-servers", servers);
    }
    if settings.is_on("leader-elect") {
        if settings.get("lease-name").is_none() {
            settings.set("lease-name", &wanted.identity.name);
        }
    } else if wanted.replicas > Some(1) {
        bail!(BadSetting(
            "more than one replica needs --leader-elect".to_owned()
        ));
    }
    Ok(())
}

async fn read_kafka(api: &Api, reference: &str) -> anyhow::Result<Value> {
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
        match api.find(&kafka).await? {
            Found::Present(kafka) => return Ok(kafka),
            Found::Forbidden(refusal) => return Err(refusal),
            Found::Absent => {}
        }
    }
    bail!("there is no Kafka resource {reference}; `kubectl get kafkas -A` lists them")
}
