//! Finding the operator through a KafkaTenant, for a user who cannot see its Deployment or policies.

use anyhow::bail;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL, Scope};
use topickeeper_core::tenant::Tenant;
use topickeeper_core::topic::Alterable;
use topickeeper_kube::{Collection, tenants};
use topickeeper_settings::BadSetting;

use super::{Operator, OperatorArgs};

impl OperatorArgs {
    /// Like [`Self::resolve`], for a command that only reads and has answers for a tenant too.
    pub async fn resolve_for_anybody(&self, focus: Option<&str>) -> anyhow::Result<Operator> {
        let mut operator = self.resolve().await?;
        let selection = &self.alone.selection;
        let places = [
            &selection.operator_namespace,
            &selection.home_namespace,
            &selection.strimzi_namespace,
        ];
        // With none of these, the user's own namespace would be taken for home.
        let is_guessed = operator.deployment.is_none() && places.iter().all(|p| p.is_none());
        if self.choice.ignore_installed || !(is_guessed || hides_policies(&operator).await) {
            return Ok(operator);
        }
        let namespace = focus.unwrap_or(operator.client.default_namespace());
        let (mut found, refusal) = match tenants::list(&operator.client, Some(namespace)).await {
            Ok(found) => (found, None),
            Err(refusal) => (Vec::new(), Some(refusal)),
        };
        let mut wanted = operator.scope.selector.clone();
        let cluster_namespace = selection.cluster_namespace.clone();
        wanted.extend(cluster_namespace.map(|name| (CLUSTER_NAMESPACE_LABEL.to_owned(), name)));
        found.retain(|tenant| {
            let has = |(key, value)| tenant.metadata.labels.get(key) == Some(value);
            !tenant.status.operator.namespace.is_empty() && wanted.iter().all(has)
        });
        match &found[..] {
            [tenant] => operator.stand_in_for(tenant.clone())?,
            [] if is_guessed && operator.unseen.is_some() && selection.watch.is_none() => bail!(
                "cannot tell which operator serves {namespace}, or under which rules: you may not \
                 list Deployments everywhere, and {}. For an operator that takes {namespace} as \
                 home, give its flags and --ignore-installed",
                match refusal {
                    Some(refusal) => format!("its KafkaTenant cannot be read: {refusal}"),
                    None => format!(
                        "it has no KafkaTenant{}. An operator that watches it writes one once a \
                         KafkaTopic there has its label {CLUSTER_LABEL}",
                        if wanted.is_empty() {
                            ""
                        } else {
                            " with the labels that you gave"
                        }
                    ),
                }
            ),
            [] => {}
            several => {
                let flags: Vec<_> = several.iter().map(flags_for).collect();
                let flags = flags.join(", or ");
                bail!(BadSetting(format!(
                    "several operators serve {namespace}; choose one with {flags}"
                )));
            }
        }
        Ok(operator)
    }
}

async fn hides_policies(operator: &Operator) -> bool {
    let path = Collection::POLICIES.path(Some(&operator.scope.operator_namespace));
    let listed = operator.client.get(&format!("{path}?limit=1")).await;
    listed.is_err_and(|refusal| refusal.code == Some(403))
}

fn flags_for(tenant: &Tenant) -> String {
    let labels = tenant.metadata.labels.iter();
    let labels: Vec<_> = labels
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    format!("-l {}", labels.join(","))
}

impl Operator {
    fn stand_in_for(&mut self, tenant: Tenant) -> anyhow::Result<()> {
        let key = tenant.metadata.key();
        self.scope = Scope::new(&tenant.selection())
            .map_err(|error| anyhow::anyhow!("the KafkaTenant {key} cannot be used: {error}"))?;
        let reported = &tenant.status.operator;
        let alterable = reported.alterable_configs.clone();
        self.settings.reconciling.alterable_topic_config =
            alterable.map_or(Alterable::All, Alterable::Only);
        self.settings.cruise_control.cruise_control = reported.cruise_control;
        if self.deployment.is_none() {
            self.notes.clear();
        }
        self.notes.push(format!(
            "using the KafkaTenant {key}, so only {} is looked at",
            key.namespace
        ));
        self.tenant = Some(tenant);
        Ok(())
    }

    /// The only namespace that there are answers for, if the operator is known by its KafkaTenant.
    pub fn tenants_namespace(&self) -> Option<&str> {
        Some(&self.tenant.as_ref()?.metadata.namespace)
    }
}
