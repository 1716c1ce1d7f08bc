//! The CRDs and the roles for people. These tests change CRDs, and a private API server is costly,
//! so they are the steps of one test.

use super::chart::{helm, helm_of, helm_program};
use super::*;

#[test]
fn from_an_empty_cluster_to_a_team_with_its_own_operator() {
    let rig = Rig::with_crds(Crds::None);
    rig.kube.start_controllers();
    let team = rig.kube.account(&rig.home.name, "team");
    let as_team = |args: &[&str]| {
        rig.cli(args)
            .env("KUBECONFIG", team.kubeconfig(&rig.home.name))
            .run()
    };
    team.install(&[team.binding(&rig.home.name, "ClusterRole", "admin")]);
    wait_until("`admin` to be aggregated", || {
        team.can("create", "deployments.apps", &rig.home.name)
    });

    as_team(&["install", "--crds-only"])
        .exits(1)
        .stderr_has("forbidden");
    as_team(&["install", "-w", &rig.home.name])
        .exits(1)
        .stderr_has("install --crds-only");
    assert!(
        rig.kube.list(RBAC, "Role", &rig.home.name).is_empty(),
        "a refused install leaves nothing"
    );

    rig.cli(["install", "--crds-only"]).run().ok();
    assert!(!deployment(&rig).exists());
    wait_until("editors to get their rights", || {
        team.can("create", TOPICS, &rig.home.name)
    });
    assert!(team.can("list", POLICIES, &rig.home.name));
    assert!(!team.can("create", POLICIES, &rig.home.name));
    assert!(!team.can("list", ENTRIES, &rig.home.name));
    let tenants = "kafkatenants.kafka.strimzi.io";
    assert!(team.can("list", tenants, &rig.home.name));
    for verb in ["create", "update", "patch", "delete"] {
        assert!(!team.can(verb, tenants, &rig.home.name));
        assert!(!team.can(verb, &format!("{tenants}/status"), &rig.home.name));
    }
    assert!(!team.can("patch", &format!("{TOPICS}/status"), &rig.home.name));

    team.install(&[team.binding(&rig.home.name, "ClusterRole", "topickeeper-install")]);
    wait_until("the operator's rights", || {
        team.can("patch", &format!("{TOPICS}/status"), &rig.home.name)
    });
    as_team(&["install"]).exits(1).stderr_has("ClusterRole");
    as_team(&["install", "-w", &rig.home.name, "--leader-elect"]).ok();
    let operator = as_deployed(&rig, &deployment(&rig).get());
    let topic = reconciles(&rig, &rig.home, "");
    assert!(!operator.log().contains("older than this release"));
    assert!(operator.stop().success());

    the_policy_crd_may_be_older_or_newer(&rig);

    as_team(&["uninstall"]).ok();
    assert!(topic.finalizers().is_empty());
    for crd in [TOPICS, POLICIES, ENTRIES] {
        assert!(rig.kube.crd(crd).exists());
    }

    a_topic_crd_that_exists_is_never_written(&rig);
    the_chart_creates_missing_crds_and_never_deletes_them(&rig);
}

fn the_policy_crd_may_be_older_or_newer(rig: &Rig) {
    const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    let crd = rig.kube.crd(POLICIES);
    crd.patch(json!([
        {"op": "remove", "path": format!("{FIELDS}/allowedConfigs")},
        {"op": "add", "path": format!("{FIELDS}/fromTheFuture"), "value": {"type": "string"}},
    ]));
    wait_until("the schema to be published", || {
        rig.kube
            .request("GET", "/openapi/v3/apis/kafka.strimzi.io/v1", None)
            .body
            .to_string()
            .contains("fromTheFuture")
    });
    let policy = rig.home.policy(
        "limits",
        json!({"maxPartitions": 4, "fromTheFuture": "yes"}),
    );
    let operator = as_deployed(rig, &deployment(rig).get());
    operator.wait_log("lacks spec.allowedConfigs");
    policy.wait_ready();
    rig.home
        .topic("large", json!({"partitions": 5}))
        .wait_refused("PolicyViolation");

    let has_field = || {
        crd.get()
            .pointer(&format!("{FIELDS}/allowedConfigs"))
            .is_some()
    };
    crd.annotate("topickeeper/version", "99.0.0");
    rig.cli(["install", "--crds-only"])
        .run()
        .ok()
        .stderr_has("later release 99.0.0");
    assert!(!has_field());
    crd.annotate("topickeeper/version", "0.0.1");
    rig.cli(["install", "--crds-only"]).run().ok();
    assert!(has_field());
}

fn a_topic_crd_that_exists_is_never_written(rig: &Rig) {
    let crd = rig.kube.crd(TOPICS);
    crd.patch(json!([{"op": "remove", "path": "/spec/versions/0/additionalPrinterColumns/4"}]));
    let before = crd.get()["spec"].take();
    rig.cli(["install", "--crds-only"]).run().ok();
    rig.cli(["install"]).run().ok();
    helm(rig, &["install", "beside"]).ok();
    helm(rig, &["uninstall", "beside"]).ok();
    assert_eq!(crd.get()["spec"], before);
}

fn the_chart_creates_missing_crds_and_never_deletes_them(rig: &Rig) {
    let crds = [TOPICS, POLICIES].map(|name| rig.kube.crd(name));
    for topic in rig.home.topics() {
        rig.kube
            .object_for(&topic)
            .patch(json!({"metadata": {"finalizers": null}}));
    }
    for version in ["helm", "helm3"] {
        for crd in &crds {
            crd.delete().wait_gone();
        }
        let helm = |args: &[&str]| helm_of(version, rig, args).ok();
        let ids = || {
            crds.each_ref()
                .map(|crd| crd.get()["metadata"]["uid"].take())
        };
        helm(&["install", version]);
        let first = ids();
        for step in [
            &["upgrade", version][..],
            &["rollback", version, "1"],
            &["uninstall", version],
        ] {
            helm(step);
            assert_eq!(ids(), first, "after {step:?}");
        }
    }
    a_release_that_holds_the_topic_crd_rolls_back_too(rig);
}

/// Earlier charts made that CRD a part of the first revision.
fn a_release_that_holds_the_topic_crd_rolls_back_too(rig: &Rig) {
    let (crd, earlier) = (rig.kube.crd(TOPICS), scratch_dir("chart"));
    let chart = json!({"apiVersion": "v2", "name": "topickeeper", "version": "0.0.1"});
    std::fs::write(earlier.join("Chart.yaml"), chart.to_string()).unwrap();
    std::fs::create_dir(earlier.join("templates")).unwrap();
    let manifest = topickeeper_install::cluster_wide::topic_crd().to_string();
    std::fs::write(earlier.join("templates/crd.yaml"), manifest).unwrap();
    for version in ["helm", "helm3"] {
        crd.delete().wait_gone();
        let name = format!("earlier-{version}");
        let install = helm_program(version)
            .args(["install", &name])
            .args([&earlier]);
        install
            .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
            .run()
            .ok();
        let spec = crd.get()["spec"].take();
        for step in [&["upgrade", &name][..], &["rollback", &name, "1"]] {
            helm_of(version, rig, step).ok();
            assert_eq!(crd.get()["spec"], spec, "after {step:?}");
        }
    }
}
