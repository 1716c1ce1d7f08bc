//! Finds the field of a policy that a finding comes from.

use serde_json::Value;
use topickeeper_core::object::Finding;
use topickeeper_yaml::FieldPath;

/// A rule is mostly named after its field, as `max-partitions` is. For a module it falls back on the
/// module's entry.
pub(crate) fn field_of(finding: &Finding, policy: &Value) -> Option<FieldPath> {
    let (spec, named_after) = (FieldPath(vec!["spec".into()]), camel_case(&finding.rule));
    let Some(module) = &finding.module else {
        let path = match finding.rule.strip_prefix("quota-") {
            Some(dimension) => spec.child("quota").child(dimension),
            None => spec.child(&*named_after),
        };
        return path.get(policy).is_some().then_some(path);
    };
    let mut entries = policy["spec"]["modules"].as_array()?.iter().enumerate();
    let (index, entry) = entries.find(|(_, entry)| entry["name"] == **module)?;
    let path = spec.child("modules").child(index);
    let judged = ["spec.config.", "metadata.labels."]
        .iter()
        .find_map(|holder| finding.field.strip_prefix(holder));
    let settings = &entry["settings"];
    let setting = find_key(settings, &named_after).or_else(|| find_key(settings, judged?));
    Some(match setting {
        Some(setting) => path.child("settings").join(&setting),
        None => path,
    })
}

/// Among the settings, or one level below.
fn find_key(settings: &Value, key: &str) -> Option<FieldPath> {
    if settings.get(key).is_some() {
        return Some(FieldPath(vec![key.into()]));
    }
    let (holder, _) = settings
        .as_object()?
        .iter()
        .find(|(_, inner)| inner.get(key).is_some())?;
    Some(FieldPath(vec![holder.as_str().into(), key.into()]))
}

fn camel_case(rule: &str) -> String {
    let mut words = rule.split('-');
    let mut text = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        text.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        text.extend(letters);
    }
    text
}
