//! The input is the selection flags, on a line each. A `-` leaves one unset.

use std::sync::LazyLock;

use regex::Regex;
use topickeeper_core::object::Metadata;
use topickeeper_core::tenancy::scope::{
    CLUSTER_NAMESPACE_LABEL, Namespaces, Scope, ScopeSettings, Selection,
};

/// Kubernetes' own expressions, less the limit on a label key's domain.
static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let part = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
    let name = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
    let namespace = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
    let key = format!(r"({part}(\.{part})*/)?{name}");
    [namespace, &key, name].map(|form| Regex::new(&format!("^{form}$")).unwrap())
});

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let mut lines = str::from_utf8(input).ok()?.lines();
    let mut flag = || lines.next().filter(|line| *line != "-").map(String::from);
    let settings = ScopeSettings {
        selector: flag(),
        watch: flag(),
        strimzi_namespace: flag(),
        cluster: flag(),
        cluster_namespace: flag(),
        home_namespace: flag(),
        exclude_namespaces: flag().into_iter().collect::<Vec<_>>(),
        operator_namespace: flag().unwrap_or("own".into()),
        trust_namespace_policies: false,
        users: false,
    };
    let scope = Scope::new(&settings).ok()?;

    let [namespace, label_key, label_value] = &*FORMS;
    let mut namespaces = vec![
        &scope.home,
        &scope.cluster_namespace,
        &scope.operator_namespace,
    ];
    if let Namespaces::Only(list) = &scope.watch {
        assert!(!list.is_empty());
        namespaces.extend(list);
    }
    for (key, value) in &scope.selector {
        let can_be_met = label_key.is_match(key) && label_value.is_match(value);
        assert!(
            can_be_met,
            "no resource can have the label {key:?}={value:?}"
        );
    }
    let mut labels = scope.selector.clone();
    labels.insert(
        CLUSTER_NAMESPACE_LABEL.into(),
        scope.cluster_namespace.clone(),
    );
    for name in namespaces {
        assert!(namespace.is_match(name), "{name:?} is no namespace");
        let metadata = Metadata {
            namespace: name.clone(),
            labels: labels.clone(),
            ..Metadata::default()
        };
        let is_ours = scope.select_topic(&metadata) == Selection::Ours;
        assert_eq!(is_ours, scope.watches(name));
    }

    let pairs = scope
        .selector
        .iter()
        .map(|(key, value)| format!("{key}={value}"));
    let printed = ScopeSettings {
        selector: Some(pairs.into_iter().collect::<Vec<_>>().join(",")),
        watch: Some(scope.watch.to_string()),
        home_namespace: Some(scope.home.clone()),
        strimzi_namespace: None,
        cluster: None,
        ..settings
    };
    let reread = Scope::new(&printed).unwrap();
    // However the scope came about, it is printed as `--watch`.
    let expected = format!("{scope:?}").replace("has_watch_flag: false", "has_watch_flag: true");
    assert_eq!(format!("{reread:?}"), expected);
    Some(())
}
