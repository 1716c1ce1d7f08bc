//! A kind that a converter handles, as it is installed.

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use topickeeper_convert::{Converters, Goal, HandledKind};
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{Client, path};
use topickeeper_settings::BadSetting;

use super::Stranded;

pub(crate) struct Crd {
    pub kind: HandledKind,
    pub definition: Value,
    /// The version to read through. A newer one would hide the old fields.
    pub source: String,
    pub target: String,
}

/// The CRDs of the named kinds or, with none named, of all that are installed.
pub(crate) async fn find_crds(
    client: &Client,
    converters: &Converters,
    goal: &Goal,
    named: &[String],
) -> anyhow::Result<Vec<Crd>> {
    let is_called = |kind: &HandledKind, name: &String| kind.kind.eq_ignore_ascii_case(name);
    if let Some(unknown) = named
        .iter()
        .find(|name| !converters.kinds().any(|kind| is_called(kind, name)))
    {
        let known: Vec<_> = converters.kinds().map(|kind| kind.kind.as_str()).collect();
        bail!(BadSetting(format!(
            "no converter handles the kind {unknown:?}; the kinds are {}",
            known.join(", ")
        )));
    }
    let mut crds: Vec<Crd> = Vec::new();
    for kind in converters
        .kinds()
        .filter(|kind| named.is_empty() || named.iter().any(|name| is_called(kind, name)))
    {
        if crds
            .iter()
            .any(|crd| (&crd.kind.group, &crd.kind.kind) == (&kind.group, &kind.kind))
        {
            continue;
        }
        match definition(client, kind).await? {
            Some(definition) => crds.push(Crd::new(kind, definition, goal)?),
            None => ensure!(
                named.is_empty(),
                "the CRD of {} is not installed; leave it out of --kind, or check --context",
                kind.kind
            ),
        }
    }
    ensure!(
        !crds.is_empty(),
        "this cluster has no CRD that a converter handles; check --context, or add your own converter with --module"
    );
    Ok(crds)
}

/// Goes by name, because Strimzi's documented role may read only its own CRDs.
async fn definition(client: &Client, kind: &HandledKind) -> anyhow::Result<Option<Value>> {
    for version in kind.versions.iter().rev() {
        if let Some(resource) =
            super::discover(client, &kind.api_version(version), &kind.kind).await?
        {
            let name = format!("{}.{}", text(&resource["name"]), kind.group);
            let found = client.find(&path::crd(&name)).await;
            return found.with_context(|| format!("cannot read the CRD {name}"));
        }
    }
    Ok(None)
}

impl Crd {
    fn new(kind: &HandledKind, definition: Value, goal: &Goal) -> anyhow::Result<Self> {
        let target = goal.version_for(kind).to_owned();
        let mut crd = Self {
            kind: kind.clone(),
            definition,
            source: target.clone(),
            target,
        };
        let (name, target) = (crd.name(), &crd.target);
        ensure!(
            crd.serves(target),
            "the CRD {name} does not serve {target}; install one that serves both versions, as those of Strimzi 0.49 to 0.51 do"
        );
        let older = &kind.versions[..kind.versions.len() - 1];
        let source = older.iter().rev().find(|version| crd.serves(version));
        if let (None, Some(hidden)) = (
            source,
            crd.stored_versions().find(|version| version != target),
        ) {
            bail!(
                "the CRD {name} may hold objects at {hidden} but does not serve it, so they cannot be checked; serve {hidden} again"
            );
        }
        crd.source = source.unwrap_or(target).clone();
        Ok(crd)
    }

    pub(crate) fn name(&self) -> &str {
        self.definition["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    pub(crate) fn stored_versions(&self) -> impl Iterator<Item = &str> {
        items(&self.definition["status"]["storedVersions"])
            .iter()
            .filter_map(Value::as_str)
    }

    pub(crate) fn stores_only_target(&self) -> bool {
        self.version(&self.target)
            .is_some_and(|entry| entry["storage"] == true)
            && self.stored_versions().eq([self.target.as_str()])
    }

    pub(crate) fn has_other_versions(&self) -> bool {
        items(&self.definition["spec"]["versions"]).len() > 1
    }

    pub(crate) fn serves(&self, version: &str) -> bool {
        self.version(version)
            .is_some_and(|entry| entry["served"] == true)
    }

    /// Its objects, with all of their fields. The error may be [`Stranded`].
    pub(crate) async fn list(
        &self,
        client: &Client,
        namespace: Option<&str>,
    ) -> anyhow::Result<Vec<Value>> {
        let path = self.collection_path(&self.source, namespace);
        let listed = client
            .list_whole(&path)
            .await
            .with_context(|| format!("cannot list {path}"));
        listed.map_err(|error| Stranded::behind(&error, self).map_or(error, Into::into))
    }

    pub(crate) fn target_schema(&self) -> &Value {
        self.version(&self.target)
            .map_or(&Value::Null, |entry| &entry["schema"]["openAPIV3Schema"])
    }

    pub(crate) fn collection_path(&self, version: &str, namespace: Option<&str>) -> String {
        let spec = &self.definition["spec"];
        let namespace = namespace.filter(|_| spec["scope"] == "Namespaced");
        path::collection(
            &self.kind.api_version(version),
            namespace,
            spec["names"]["plural"].as_str().unwrap_or_default(),
        )
    }

    pub(crate) fn object_path(&self, version: &str, object: &Value) -> String {
        let metadata = &object["metadata"];
        format!(
            "{}/{}",
            self.collection_path(version, metadata["namespace"].as_str()),
            path::escaped(metadata["name"].as_str().unwrap_or_default())
        )
    }

    fn version(&self, name: &str) -> Option<&Value> {
        items(&self.definition["spec"]["versions"])
            .iter()
            .find(|entry| entry["name"] == name)
    }
}
