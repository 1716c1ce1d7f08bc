//! One operator's ServiceAccount, roles and Deployment.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use topickeeper_core::tenancy::scope::{BadScope, Scope};
use topickeeper_kube::json::{items, text};
use topickeeper_settings::{Group, RunSettings, Variables};

use crate::permissions::Access;
use crate::{IMAGE, Identity, NAME};

const RECORD: &str = "topickeeper/installation";

#[derive(Clone)]
pub struct Installation {
    pub identity: Identity,
    pub service_account: String,
    pub image: String,
    /// By default 1, or 2 under `--leader-elect`.
    pub replicas: Option<u32>,
    pub settings: RunSettings,
    /// The variables that it was found with or given. They stay, as far as `settings` agree.
    pub variables: Variables,
    pub record: Record,
}

/// What `install` notes on the Deployment, for its next run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Where it may have roles, for a caller who cannot list roles everywhere. `*` is the cluster.
    pub bound: BTreeSet<String>,
    /// Secrets whose entries become variables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env_from_secrets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Mount>,
    /// The IAM role that EKS gives the ServiceAccount.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irsa_role: Option<String>,
}

/// A folder, written `secret/NAME=/PATH`, `configmap/NAME=/PATH` or `token/AUDIENCE=/PATH`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    secret: bool,
    /// The ServiceAccount's token, for the audience in `name`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    token: bool,
    name: String,
    path: String,
}

impl FromStr for Mount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Mount, Self::Err> {
        let parts = text
            .split_once('=')
            .and_then(|(source, path)| Some((source.split_once('/')?, path)));
        match parts {
            Some(((kind @ ("secret" | "configmap" | "token"), name), path))
                if !name.is_empty() && path.starts_with('/') =>
            {
                Ok(Mount {
                    secret: kind == "secret",
                    token: kind == "token",
                    name: name.to_owned(),
                    path: path.to_owned(),
                })
            }
            _ => Err("it takes secret/NAME=/PATH, configmap/NAME=/PATH or token/AUDIENCE=/PATH"),
        }
    }
}

impl Installation {
    /// With every default, and no settings.
    pub fn new(identity: Identity) -> Installation {
        // Two installations in one namespace must not share an account, and with it their rights.
        let service_account = if identity.name == NAME {
            "strimzi-topic-operator"
        } else {
            &identity.name
        }
        .to_owned();
        Installation {
            identity,
            service_account,
            image: IMAGE.to_owned(),
            replicas: None,
            settings: RunSettings::default(),
            variables: Variables::default(),
            record: Record::default(),
        }
    }

    /// Reads back a Deployment that [`Installation::deployment`] made.
    pub fn from_deployment(identity: Identity, deployment: &Value) -> Installation {
        let pod = &deployment["spec"]["template"]["spec"];
        let (variables, mut settings) = (literal_variables(pod), RunSettings::default());
        settings.read(&variables);
        Installation {
            identity,
            service_account: text(&pod["serviceAccountName"]).to_owned(),
            image: text(&pod["containers"][0]["image"]).to_owned(),
            replicas: serde_json::from_value(deployment["spec"]["replicas"].clone()).ok(),
            settings,
            variables,
            record: serde_json::from_str(text(&deployment["metadata"]["annotations"][RECORD]))
                .unwrap_or_default(),
        }
    }

    /// An image that was chosen stays, and an earlier release's default becomes this one's.
    pub fn upgrade_default_image(&mut self) {
        let untagged = |image| {
            str::rsplit_once(image, ':').filter(|(_, tag)| semver::Version::parse(tag).is_ok())
        };
        if untagged(&self.image).map(|(name, _)| name) == untagged(IMAGE).map(|(name, _)| name) {
            IMAGE.clone_into(&mut self.image);
        }
    }

    pub fn scope(&self) -> Result<Scope, BadScope> {
        let mut settings = self.settings.operator.selection.settings("");
        settings
            .operator_namespace
            .clone_from(&self.identity.namespace);
        Scope::new(&settings)
    }

    /// The roles and bindings that its settings call for.
    pub fn rbac(&self) -> Result<Vec<Value>, BadScope> {
        let (scope, settings) = (self.scope()?, &self.settings);
        let mut secrets = BTreeMap::<String, BTreeSet<String>>::new();
        let kafka = &settings.operator.kafka;
        let for_kafka = kafka.tls_ca_secret.iter().chain(&kafka.tls_secret).cloned();
        let for_users = settings.operator.users.authority_secrets(&scope);
        let strimzis = [scope.home.clone(), scope.cluster_namespace.clone()];
        secrets
            .entry(scope.cluster_namespace)
            .or_default()
            .extend(for_kafka.chain(for_users));
        secrets
            .entry(scope.operator_namespace)
            .or_default()
            .extend(settings.operator.modules.module_pull_secrets.clone());
        let access = Access {
            name: self.identity.name.clone(),
            namespace: self.identity.namespace.clone(),
            service_account: self.service_account.clone(),
            watch: scope.watch,
            secrets,
            users: scope.users.then(|| strimzis.into()),
            lease: settings
                .lease
                .leader_elect
                .then(|| settings.lease.lease_name.clone()),
        };
        let mut objects = access.objects();
        for object in &mut objects {
            object["metadata"]["labels"] = self.identity.labels();
        }
        Ok(objects)
    }

    fn metadata(&self, name: &str) -> Value {
        json!({"name": name, "namespace": self.identity.namespace, "labels": self.identity.labels()})
    }

    pub fn account(&self) -> Value {
        let mut metadata = self.metadata(&self.service_account);
        if let Some(role) = &self.record.irsa_role {
            metadata["annotations"] = json!({"eks.amazonaws.com/role-arn": role});
        }
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    }

    pub fn deployment(&self) -> Value {
        let mut metadata = self.metadata(&self.identity.name);
        if self.record != Record::default() {
            metadata["annotations"] = json!({RECORD: json!(self.record).to_string()});
        }
        let mut template = json!({"labels": self.identity.pod_labels()});
        if let Some(role) = &self.record.irsa_role {
            // EKS gives a pod its role as it starts, so a new role must make a new pod.
            template["annotations"] = json!({"topickeeper/irsa-role": role});
        }
        let standby = u32::from(self.settings.lease.leader_elect);
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {
                "replicas": self.replicas.unwrap_or(1 + standby),
                // Old and new settings never act side by side, with or without a Lease.
                "strategy": {"type": "Recreate"},
                "selector": {"matchLabels": self.identity.pod_labels()},
                "template": {"metadata": template, "spec": self.pod()},
            },
        })
    }

    /// It meets the restricted Pod Security Standard.
    fn pod(&self) -> Value {
        let mut volumes = vec![json!({"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}})];
        let mut mounts = vec![json!({"name": "tmp", "mountPath": "/tmp"})];
        for (index, mount) in self.record.mounts.iter().enumerate() {
            let name = format!("mount-{index}");
            mounts.push(json!({"name": name, "mountPath": mount.path, "readOnly": true}));
            volumes.push(match mount.secret {
                _ if mount.token => {
                    let token = json!({"audience": mount.name, "path": "token"});
                    json!({"name": name, "projected": {"sources": [{"serviceAccountToken": token}]}})
                }
                true => json!({"name": name, "secret": {"secretName": mount.name}}),
                false => json!({"name": name, "configMap": {"name": mount.name}}),
            });
        }
        let mut variables = self.variables.clone();
        variables.write(&self.settings);
        // The kubelet expands `$(NAME)` in a value, and reads `$$` as `$`.
        let variable = |(name, value): (&String, &String)| json!({"name": name, "value": value.replace('$', "$$")});
        let probe = |path| json!({"httpGet": {"path": path, "port": "http"}, "periodSeconds": 10, "timeoutSeconds": 5});
        let mut startup = probe("/healthy");
        startup["failureThreshold"] = json!(12);
        let mut container = json!({
            "name": NAME,
            "image": self.image,
            "args": ["run"],
            "env": variables.iter().map(variable).collect::<Vec<_>>(),
            "ports": [{"name": "http", "containerPort": 8080}],
            "startupProbe": startup,
            "livenessProbe": probe("/healthy"),
            "readinessProbe": probe("/ready"),
            "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": mounts,
        });
        if !self.record.env_from_secrets.is_empty() {
            let sources = self
                .record
                .env_from_secrets
                .iter()
                .map(|name| json!({"secretRef": {"name": name}}));
            container["envFrom"] = sources.collect();
        }
        let apart = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": self.identity.pod_labels()}});
        let mut pod = json!({
            "serviceAccountName": self.service_account,
            // A Service called topickeeper would otherwise set variables that start as ours do.
            "enableServiceLinks": false,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "affinity": {"podAntiAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}],
            }},
            "containers": [container],
            "volumes": volumes,
        });
        if !self.record.image_pull_secrets.is_empty() {
            pod["imagePullSecrets"] = self
                .record
                .image_pull_secrets
                .iter()
                .map(|name| json!({"name": name}))
                .collect();
        }
        pod
    }
}

/// The variables in a pod's spec that refer to nothing.
pub(crate) fn literal_variables(pod: &Value) -> Variables {
    let all = items(&pod["containers"][0]["env"]).iter();
    let literal = all.filter(|variable| variable["valueFrom"].is_null());
    literal
        .map(|variable| {
            (
                text(&variable["name"]).to_owned(),
                text(&variable["value"]).replace("$$", "$"),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installation(namespace: &str, name: &str, settings: &[(&str, &str)]) -> Installation {
        let mut installation = Installation::new(Identity {
            namespace: namespace.into(),
            name: name.into(),
        });
        let variable = |&(flag, value): &(&str, &str)| {
            (topickeeper_settings::variable(flag), value.to_owned())
        };
        installation
            .settings
            .read(&settings.iter().map(variable).collect());
        installation
    }

    #[test]
    fn a_deployment_reads_back_as_what_made_it() {
        let mut made = installation("a", "b", &[("client-id", "$(HOME) $$ $"), ("watch", "")]);
        made.replicas = Some(3);
        made.record
            .mounts
            .push("secret/kafka=/etc/kafka".parse().unwrap());
        let deployment = made.deployment();
        assert!(deployment.to_string().contains("$$(HOME)"));
        let read = Installation::from_deployment(made.identity.clone(), &deployment);
        assert_eq!(read.deployment(), deployment);
        assert_eq!((read.settings, read.record), (made.settings, made.record));
    }

    #[test]
    fn installations_whose_names_run_together_share_no_role() {
        let mut seen = BTreeSet::new();
        for (namespace, name) in [("a-b", "c"), ("a", "b-c"), ("a", "c")] {
            for watch in ["*", "tenant"] {
                let objects = installation(namespace, name, &[("watch", watch)])
                    .rbac()
                    .unwrap();
                let watching = objects.last().unwrap();
                assert!(seen.insert(format!(
                    "{} {}",
                    watching["kind"], watching["metadata"]["name"]
                )));
            }
        }
    }

    #[test]
    fn secrets_are_granted_by_name_where_they_live() {
        let settings = [
            ("cluster-namespace", "kafka"),
            ("tls-ca-secret", "ca"),
            ("module-pull-secrets", "p,q"),
        ];
        let granted = |settings| {
            let roles = installation("own", NAME, settings)
                .rbac()
                .unwrap()
                .into_iter();
            let roles = roles.filter(|role| role["rules"][0]["resources"][0] == "secrets");
            roles
                .map(|role| {
                    json!([
                        role["metadata"]["namespace"],
                        role["rules"][0]["resourceNames"]
                    ])
                })
                .collect::<Value>()
        };
        assert_eq!(
            granted(&settings),
            json!([["kafka", ["ca"]], ["own", ["p", "q"]]])
        );
        assert_eq!(granted(&[]), json!([]));
    }
}
