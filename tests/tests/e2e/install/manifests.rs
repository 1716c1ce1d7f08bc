//! The plain manifests and the OLM bundle.

use super::*;

fn set_variable(deployment: &mut Value, name: &str, value: &str) {
    let env = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
        .as_array_mut()
        .unwrap();
    let found = env
        .iter_mut()
        .find(|found| found["name"] == name)
        .expect("the variable is there to be set");
    *found = json!({"name": name, "value": value});
}

fn point_at(rig: &Rig, deployment: &mut Value) {
    set_variable(deployment, "TOPICKEEPER_CLUSTER", &rig.cluster);
    set_variable(deployment, "TOPICKEEPER_CLUSTER_NAMESPACE", &rig.home.name);
    set_variable(
        deployment,
        "TOPICKEEPER_BOOTSTRAP_SERVERS",
        &rig.kafka.bootstrap(),
    );
}

#[test]
fn kustomize_moves_the_manifests_to_any_namespace() {
    let rig = Rig::new();
    let dir = scratch_dir("kustomize");
    for file in ["kustomization.yaml", "operator.yaml"] {
        std::fs::copy(
            repository().join("deploy/manifests").join(file),
            dir.join(file),
        )
        .unwrap();
    }
    let kustomize = |args: &[&str]| {
        cli(args)
            .program(tool("kustomize").join("bin/kustomize"))
            .dir(&dir)
            .run()
            .ok()
    };
    kustomize(&["edit", "set", "namespace", &rig.home.name]);
    let objects = documents(&kustomize(&["build"]).stdout);
    assert_eq!(
        rights(&objects),
        rights(&documents(&install(&rig, &["--dry-run"]).ok().stdout))
    );

    for object in &objects {
        rig.kube.apply(object);
    }
    let mut deployment = deployment(&rig).get();
    point_at(&rig, &mut deployment);
    let _operator = as_deployed(&rig, &deployment);
    let tenant = rig.tenant("tenant");
    reconciles(&rig, &tenant, &tenant.prefixed(""));
}

/// OLM cannot run here. This does what it does with a bundle: it makes the `permissions` into a
/// Role in each target namespace, or a ClusterRole, and passes the targets on as a list.
#[test]
fn the_bundle_runs_for_a_list_of_targets_and_for_all() {
    let read = |file: &str| {
        let path = repository().join("deploy/olm/bundle/manifests").join(file);
        documents(&std::fs::read_to_string(path).unwrap()).remove(0)
    };
    let strategy = read("topickeeper.clusterserviceversion.yaml")["spec"]["install"]["spec"].take();
    let permissions = &strategy["permissions"][0];
    for all_namespaces in [false, true] {
        let rig = Rig::new();
        let tenant = rig.tenant("tenant");
        let account = rig
            .kube
            .account(&rig.home.name, text(&permissions["serviceAccountName"]));
        rig.home.apply(read("own.role.yaml"));
        rig.home.apply(read("own.rolebinding.yaml"));
        if all_namespaces {
            let role = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": rig.cluster}, "rules": permissions["rules"]});
            let mut binding = account.binding("", "ClusterRole", &rig.cluster);
            binding["kind"] = json!("ClusterRoleBinding");
            account.install(&[role, binding]);
        } else {
            account.grant(&tenant.name, permissions["rules"].clone());
        }
        let mut deployment = json!({"metadata": {"namespace": rig.home.name}, "spec": strategy["deployments"][0]["spec"]});
        point_at(&rig, &mut deployment);
        set_variable(
            &mut deployment,
            "TOPICKEEPER_WATCH",
            if all_namespaces { "" } else { &tenant.name },
        );
        let _operator = as_deployed(&rig, &deployment);
        reconciles(&rig, &tenant, &tenant.prefixed(""));
        assert_least_privilege(&account, &tenant);
    }
}
