//! The four modes.

use super::*;

/// Installs, reconciles in each watched namespace, and stays out of the rest.
fn check_mode(rig: &Rig, mode: &str, watched: &[&Namespace]) {
    let outsider = rig.tenant("outsider");
    let names = watched
        .iter()
        .map(|namespace| namespace.name.as_str())
        .collect::<Vec<_>>()
        .join(",");
    install(rig, &["-n", &rig.home.name, "-w", &names])
        .ok()
        .stderr_has(mode);
    let deployment = deployment(rig).get();
    let operator = as_deployed(rig, &deployment);
    assert_eq!(operator.account.name, "strimzi-topic-operator");
    for namespace in watched {
        let prefix = if namespace.name == rig.home.name {
            String::new()
        } else {
            namespace.prefixed("")
        };
        reconciles(rig, namespace, &prefix);
        assert_least_privilege(&operator.account, namespace);
    }
    assert!(!operator.account.can("list", TOPICS, &outsider.name));
    assert!(!operator.account.can("list", TOPICS, ""));
    assert_eq!(
        operator.account.can("list", TOPICS, &rig.home.name),
        mode == "OwnNamespace"
    );
    assert_eq!(
        operator
            .requests()
            .into_iter()
            // No Role can allow that read, and the operator does without it.
            .filter(|request| request.code == 403 && request.resource != "customresourcedefinitions")
            .collect::<Vec<_>>(),
        []
    );
}

#[test]
fn own_namespace() {
    let rig = Rig::new();
    check_mode(&rig, "OwnNamespace", &[&rig.home]);
}

#[test]
fn single_namespace() {
    let rig = Rig::new();
    check_mode(&rig, "SingleNamespace", &[&rig.tenant("b")]);
}

#[test]
fn multi_namespace() {
    let rig = Rig::new();
    check_mode(
        &rig,
        "MultiNamespace",
        &[&rig.tenant("b"), &rig.tenant("c")],
    );
}

#[test]
fn all_namespaces_is_the_default_and_the_context_gives_the_namespace() {
    let rig = Rig::new();
    install(&rig, &[])
        .ok()
        .stderr_has("AllNamespaces")
        .stderr_has("the suggested one is \"topickeeper\"");
    let operator = as_deployed(&rig, &deployment(&rig).get());
    let late = rig.tenant("late");
    reconciles(&rig, &late, &late.prefixed(""));
    assert_least_privilege(&operator.account, &late);
}

#[test]
fn a_missing_namespace_is_an_error_unless_it_is_to_be_created() {
    let rig = Rig::new();
    let name = unique("new");
    install(&rig, &["-n", &name, "-w", &name])
        .exits(1)
        .stderr_has("--create-namespace");
    install(&rig, &["-w", &name]).exits(1).stderr_has(&name);
    assert!(!deployment(&rig).exists());
    install(&rig, &["-n", &name, "-w", &name, "--create-namespace"]).ok();
    let bindings = rig.kube.list(RBAC, "RoleBinding", &name);
    assert_eq!(
        bindings
            .iter()
            .map(|binding| text(&binding["subjects"][0]["namespace"]))
            .collect::<Vec<_>>(),
        [&name, &name]
    );
}

#[test]
fn two_installations_of_one_name_share_nothing() {
    let (one, two) = (Rig::new(), Rig::new());
    let tenant = one.tenant("tenant");
    for rig in [&one, &two] {
        install(rig, &["-w", &tenant.name]).ok();
    }
    let survivor = account_of(&two, &deployment(&two).get());
    assert_eq!(one.kube.list(RBAC, "Role", &tenant.name).len(), 2);
    one.cli(["uninstall"]).run().ok();
    assert_eq!(one.kube.list(RBAC, "Role", &tenant.name).len(), 1);
    assert!(survivor.can("patch", TOPICS, &tenant.name));
}
