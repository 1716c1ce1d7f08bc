//! A kind that a converter handles, as it is installed.

use anyhow::{bail, ensure};
use serde_json::Value;
use topickeeper_convert::{Converters, Goal, HandledKind};

use super::Stranded;
use super::api::{Api, collection, crd_path, escaped, items};
use crate::exit::BadSetting;

pub struct Crd {
    pub kind: HandledKind,
    pub definition: Value,
    /// The version to read through. A newer one would hide the old fields.
    pub source: String,
    pub target: String,
}

/// The CRDs of the named kinds or, with none named, of all that are installed.
pub async fn find_crds(
    api: &Api,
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
        match definition(api, kind).await? {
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
async fn definition(api: &Api, kind: &HandledKind) -> anyhow::Result<Option<Value>> {
    for version in kind.versions.iter().rev() {
        if let Some(resource) = api.discover(&kind.api_version(version), &kind.kind).await? {
            return api
                .get(&crd_path(&format!(
                    "{}.{}",
                    resource["name"].as_str().unwrap_or_default(),
                    kind.group
                )))
                .await;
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

    pub fn name(&self) -> &str {
        self.definition["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn stored_versions(&self) -> impl Iterator<Item = &str> {
        items(&self.definition["status"]["storedVersions"])
            .iter()
            .filter_map(Value::as_str)
    }

    pub fn stores_only_target(&self) -> bool {
        self.version(&self.target)
            .is_some_and(|entry| entry["storage"] == true)
            && self.stored_versions().eq([self.target.as_str()])
    }

    pub fn has_other_versions(&self) -> bool {
        items(&self.definition["spec"]["versions"]).len() > 1
    }

    pub fn serves(&self, version: &str) -> bool {
        self.version(version)
            .is_some_and(|entry| entry["served"] == true)
    }

    /// Its objects, with all of their fields. The error may be [`Stranded`].
    pub async fn list(&self, api: &Api, namespace: Option<&str>) -> anyhow::Result<Vec<Value>> {
        let listed = api
            .list(&self.collection_path(&self.source, namespace))
            .await;
        listed.map_err(|error| Stranded::behind(&error, self).map_or(error, Into::into))
    }

    pub fn target_schema(&self) -> &Value {
        self.version(&self.target)
            .map_or(&Value::Null, |entry| &entry["schema"]["openAPIV3Schema"])
    }

    pub fn collection_path(&self, version: &str, namespace: Option<&str>) -> String {
        let spec = &self.definition["spec"];
        let namespace = namespace.filter(|_| spec["scope"] == "Namespaced");
        collection(
            &self.kind.api_version(version),
            namespace,
            spec["names"]["plural"].as_str().unwrap_or_default(),
        )
    }

    pub fn object_path(&self, version: &str, object: &Value) -> String {
        let metadata = &object["metadata"];
        format!(
            "{}/{}",
            self.collection_path(version, metadata["namespace"].as_str()),
            escaped(metadata["name"].as_str().unwrap_or_default())
        )
    }

    fn version(&self, name: &str) -> Option<&Value> {
        items(&self.definition["spec"]["versions"])
            .iter()
            .find(|entry| entry["name"] == name)
    }
}
