//! Tools that keep their own copy of a resource, and would put the old one back.

use std::collections::BTreeMap;

use serde_json::Value;
use topickeeper_kube::json::items;
use topickeeper_terminal::count;
use topickeeper_yaml::Diagnostic;

use super::label;

/// A tool, the labels or annotations that it leaves, and its field managers.
#[rustfmt::skip]
const TOOLS: &[(&str, &[&str], &[&str])] = &[
    ("Argo CD", &["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"],     &["argocd-controller", "argocd-application-controller"]),
    ("Flux",    &["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"],   &["kustomize-controller", "helm-controller"]),
    ("Helm",    &["meta.helm.sh/release-name"],                                         &["helm"]),
    ("OLM",     &["olm.managed"],                                                       &[]),
];

/// For each tool, and for CRDs apart from resources: how many it keeps, and the first of them.
#[derive(Default)]
pub(crate) struct Owners(BTreeMap<(&'static str, bool), (usize, String)>);

impl Owners {
    pub(crate) fn note(&mut self, object: &Value) {
        let metadata = &object["metadata"];
        for (tool, marks, managers) in TOOLS {
            let is_marked = marks.iter().any(|mark| {
                metadata["labels"][mark].is_string() || metadata["annotations"][mark].is_string()
            });
            let is_managed = items(&metadata["managedFields"])
                .iter()
                .any(|entry| managers.iter().any(|manager| entry["manager"] == *manager));
            if is_marked || is_managed {
                let is_crd = object["kind"] == "CustomResourceDefinition";
                self.0
                    .entry((tool, is_crd))
                    .or_insert_with(|| (0, label(object)))
                    .0 += 1;
            }
        }
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.0.iter().map(|(&(tool, is_crd), (number, first))| {
            let (noun, advice) = match (is_crd, tool) {
                (true, _) => ("CRD", "applying the old CRDs again undoes the upgrade; pause that until the new CRDs replace them"),
                (false, "Helm") => ("resource", "convert the charts with convert-file, and run `helm upgrade` while both versions are served: a release that names a version that is gone cannot be upgraded"),
                (false, _) => ("resource", "convert their source with convert-file too, or the next sync brings the old fields back"),
            };
            Diagnostic::warning("managed", format!("{tool} manages {}, such as {first}", count(*number, noun))).with_help(advice)
        })
    }
}
