//! How things stand with one CRD, before anything is written.

use serde_json::Value;
use topickeeper_terminal::count;
use topickeeper_yaml::{Diagnostic, FieldPath, Step};

use super::{Job, managed_fields, storage};
use crate::cluster::{Crd, Stranded, Verdict, label};

pub(super) struct Scan {
    pub crd: Crd,
    pub objects: Vec<Value>,
    /// How many objects cannot be stored at the new version as they are.
    pub blocking: usize,
    /// How many objects name an old version in their `managedFields`.
    stale: usize,
    /// A version that the CRD has lost while an object is still stored at it.
    pub stranded_at: Option<String>,
}

impl Scan {
    pub(crate) fn is_done(&self) -> bool {
        self.crd.stores_only_target()
            && self.blocking + self.stale == 0
            && self.stranded_at.is_none()
            && !storage::was_interrupted(&self.crd)
    }

    /// While the CRD has another version, only a write shows that nothing is stored at it.
    pub(crate) fn needs_writing(&self) -> bool {
        !self.is_done() || (self.crd.has_other_versions() && !self.objects.is_empty())
    }

    pub(crate) fn has_webhook(&self) -> bool {
        self.crd.definition["spec"]["conversion"]["strategy"] == "Webhook"
    }

    /// What stands between this CRD and one without the other versions.
    pub(crate) fn remaining(&self, upgraded: bool) -> Vec<String> {
        let stored = self.crd.stored_versions().collect::<Vec<_>>().join(" and ");
        let stranded_at = self.stranded_at.as_deref();
        let all = [
            (
                stranded_at.is_some(),
                format!(
                    "an object is stored as {}, which the CRD has no more",
                    stranded_at.unwrap_or_default()
                ),
            ),
            (
                self.blocking > 0,
                format!("{} not converted", count(self.blocking, "object")),
            ),
            (
                !upgraded && !self.crd.stores_only_target(),
                format!("{} stored as {stored}", count(self.objects.len(), "object")),
            ),
            (
                !upgraded && self.stale > 0,
                format!("{} with another version in managedFields", self.stale),
            ),
            (
                !upgraded && storage::was_interrupted(&self.crd),
                "the last run did not finish".into(),
            ),
            (self.has_webhook(), "a conversion webhook is on".into()),
        ];
        all.into_iter()
            .filter_map(|(holds, text)| holds.then_some(text))
            .collect()
    }
}

impl Job {
    pub(super) async fn scan(
        &self,
        crd: Crd,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> anyhow::Result<Scan> {
        let (objects, stranded_at) = match crd.list(&self.client, None).await {
            Ok(objects) => (objects, None),
            Err(error) => {
                let stranded: Stranded = error.downcast()?;
                diagnostics.push(
                    Diagnostic::error("stranded", stranded.problem()).with_help(stranded.way_out()),
                );
                (Vec::new(), Some(stranded.version))
            }
        };
        let obstacles: Vec<_> = objects
            .iter()
            .filter_map(|object| self.storable(&crd, object).err())
            .collect();
        let stale = objects
            .iter()
            .filter(|object| managed_fields::is_stale(object, &crd.kind.api_version(&crd.target)))
            .count();
        let blocking = obstacles.len();
        diagnostics.extend(obstacles.into_iter().flatten());
        Ok(Scan {
            crd,
            objects,
            blocking,
            stale,
            stranded_at,
        })
    }

    /// The object at the new version, if it gets there with nothing lost and nothing missing.
    pub(super) fn storable(&self, crd: &Crd, object: &Value) -> Result<Value, Vec<Diagnostic>> {
        let Verdict {
            converted,
            changes,
            mut diagnostics,
        } = Verdict::of(crd, object, &self.converters, &self.goal, None);
        let Some(converted) = converted else {
            diagnostics.retain(Diagnostic::is_error);
            return Err(diagnostics);
        };
        if !changes {
            return Ok(converted.value);
        }
        let is_content = |path: &FieldPath| !matches!(path.0.first(), Some(Step::Key(key)) if key == "status" || key == "apiVersion");
        let steps: Vec<_> = converted
            .edits
            .iter()
            .filter(|edit| is_content(edit.subject()))
            .map(ToString::to_string)
            .collect();
        let message = format!(
            "it would lose or lack fields at {}, because it is not converted",
            crd.target
        );
        Err(vec![
            Diagnostic::error("not-converted", message)
                .in_file(label(object))
                .with_help(format!("convert-resource would {}", steps.join(", "))),
        ])
    }
}
