use super::*;

/// Settings from words such as `watch=a,b home=a`, for an operator in the namespace `own`.
fn scope(words: &str) -> Result<Scope, BadScope> {
    let mut settings = ScopeSettings {
        operator_namespace: "own".into(),
        ..ScopeSettings::default()
    };
    for (key, value) in words.split(' ').filter_map(|word| word.split_once('=')) {
        let value = value.to_owned();
        match key {
            "strimzi" => settings.strimzi_namespace = Some(value),
            "watch" => settings.watch = Some(value),
            "home" => settings.home_namespace = Some(value),
            "kafka" => settings.cluster_namespace = Some(value),
            "cluster" => settings.cluster = Some(value),
            "selector" => settings.selector = Some(value),
            "exclude" => settings.exclude_namespaces.push(value),
            _ => panic!("unknown setting {key}"),
        }
    }
    Scope::new(&settings)
}

#[test]
fn settings_give_the_watched_namespaces_and_home() {
    for (words, watched, home) in [
        ("strimzi=apps", "apps", "apps"),
        ("strimzi=apps kafka=k", "apps", "apps"),
        ("strimzi=a,b", "a,b", "own"),
        ("strimzi=* kafka=k", "*", "k"),
        ("watch=a", "a", "own"),
        ("watch=b,a,b home=a kafka=k", "a,b", "a"),
        ("watch=", "*", "own"),
        ("watch=* selector=strimzi.io/cluster-namespace=k", "*", "k"),
        ("", "own", "own"),
        ("strimzi= kafka=k", "own", "own"),
    ] {
        let scope = scope(words).unwrap();
        let list = match &scope.watch {
            Namespaces::All => "*".to_owned(),
            Namespaces::Only(list) => list.iter().cloned().collect::<Vec<_>>().join(","),
        };
        assert_eq!((&*list, &*scope.home), (watched, home), "{words}");
    }
}

#[test]
fn bad_settings_are_named() {
    for (words, cause) in [
        ("strimzi=a watch=a", "both set"),
        ("strimzi=a watch=", "both set"),
        ("watch=a,b,*", "* alone"),
        ("strimzi=a,,b", "empty item"),
        ("watch=a,", "empty item"),
        ("watch=Team_A", "not a namespace name"),
        ("strimzi=team-*", "not a namespace name"),
        ("strimzi=a home=b", "--watch a"),
        ("watch=a exclude=b", "needs --watch '*'"),
        ("watch=* exclude=A[1]", "glob"),
        ("selector=bare", "key=value"),
        ("selector=a=", "key=value"),
        ("selector=a!=b", "not a label"),
        ("selector=a==b", "not a label"),
        ("cluster=a,b=c", "not a label"),
        ("cluster=a selector=strimzi.io/cluster=b", "--cluster"),
        ("cluster=kafka/c", "--cluster c --cluster-namespace kafka"),
        ("kafka=a selector=strimzi.io/cluster-namespace=b", "agree"),
    ] {
        let error = scope(words).unwrap_err().to_string();
        assert!(error.contains(cause), "{words}: {error}");
    }
}

#[test]
fn both_labels_keep_clusters_of_one_name_apart() {
    use Selection::*;
    let scope = scope("watch=* exclude=other-* cluster=c kafka=k home=h").unwrap();
    for (namespace, cluster, cluster_namespace, expected) in [
        ("team", Some("c"), Some("k"), Ours),
        ("team", Some("c"), None, LacksClusterNamespace),
        ("team", Some("c"), Some("elsewhere"), NotOurs),
        ("team", Some("d"), Some("k"), NotOurs),
        ("team", None, Some("k"), NotOurs),
        ("h", Some("c"), None, Ours),
        ("k", Some("c"), None, Ours),
        ("h", Some("c"), Some("elsewhere"), NotOurs),
        ("other-team", Some("c"), Some("k"), NotOurs),
    ] {
        let labels = [
            (CLUSTER_LABEL, cluster),
            (CLUSTER_NAMESPACE_LABEL, cluster_namespace),
        ];
        let labels = labels.iter();
        let metadata = Metadata {
            namespace: namespace.into(),
            labels: (labels.filter_map(|(k, v)| Some((k.to_string(), (*v)?.into())))).collect(),
            ..Metadata::default()
        };
        assert_eq!(scope.select_topic(&metadata), expected, "{metadata:?}");
    }
}
