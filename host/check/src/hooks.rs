//! Finds the annotations that make Helm or Argo CD delete a KafkaTopic in order to apply it.

use serde_json::Value;

use crate::remarks::Remark;

pub(crate) fn lint(topic: &Value) -> Option<Remark> {
    let mut annotations = topic["metadata"]["annotations"].as_object()?.iter();
    annotations.find_map(|(key, value)| {
        let mut items = value.as_str()?.split(',').map(str::trim).filter(|item| !item.is_empty());
        let what = match key.as_str() {
            "helm.sh/hook" if items.next().is_some() => {
                "a KafkaTopic that is a Helm hook is deleted and made anew at each upgrade or sync that runs the hook"
            }
            "argocd.argoproj.io/hook" if items.any(|phase| phase != "Skip") => {
                "a KafkaTopic that is an Argo CD hook is deleted and made anew at each sync"
            }
            "argocd.argoproj.io/sync-options" if is_forced_replace(value.as_str()?) => {
                "with Force and Replace, Argo CD deletes a KafkaTopic and makes it anew at each sync"
            }
            _ => return None,
        };
        let field = format!("metadata.annotations.{key}");
        let warning = Remark::warning("hook", &*field, format!("{what}, which puts its records at risk"));
        Some(warning.with_help("remove the annotation; Argo CD orders resources by argocd.argoproj.io/sync-wave"))
    })
}

fn is_forced_replace(options: &str) -> bool {
    options.contains("Force=true") && options.contains("Replace=true")
}
