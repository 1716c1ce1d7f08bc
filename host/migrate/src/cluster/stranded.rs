//! An object that is stored at a version which its CRD has no more. Every list of its kind fails.

use serde_json::json;

use super::Crd;

const SYMPTOM: &str = "request to convert CR from an invalid group/version: ";

#[derive(Debug, thiserror::Error)]
#[error("{}; {}", self.problem(), self.way_out())]
pub(crate) struct Stranded {
    crd: String,
    pub version: String,
}

impl Stranded {
    pub(super) fn behind(error: &anyhow::Error, crd: &Crd) -> Option<Self> {
        let message = format!("{error:#}");
        let (_, rest) = message.split_once(SYMPTOM)?.1.split_once('/')?;
        Some(Self {
            crd: crd.name().into(),
            version: rest
                .chars()
                .take_while(char::is_ascii_alphanumeric)
                .collect(),
        })
    }

    pub(crate) fn problem(&self) -> String {
        let Self { crd, version } = self;
        format!(
            "an object of {crd} is still stored as {version}, which the CRD has no more, so none can be listed"
        )
    }

    /// The old CRD would do too, but it would prune the fields that came since.
    pub(crate) fn way_out(&self) -> String {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": self.version, "served": true, "storage": false, "schema": {"openAPIV3Schema": schema}});
        let patch = json!([{"op": "add", "path": "/spec/versions/-", "value": version}]);
        format!(
            "nothing is lost: add the version with this command, run crd-upgrade, then apply the new CRDs again\n\
             kubectl patch crd {} --type json -p '{patch}'",
            self.crd
        )
    }
}
