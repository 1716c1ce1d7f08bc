//! Discovery can go on listing a CRD as if nothing were deleting it.

use topickeeper_tests::{Crds, Rig, Value, condition, json, wait_until};

use crate::common::{deletable_data, holding_data};

#[test]
fn a_crd_that_can_be_read_is_believed_before_discovery() {
    let rig = Rig::with_crds(Crds::Ours);
    let builder = rig.operator().watch_all();
    let operator = builder.env("STRIMZI_USE_FINALIZERS", "false").start();
    let (_, data) = deletable_data(&rig, &rig.home, &rig.cluster, json!({}));

    // Once its resources have gone, a CRD that another finalizer holds is offered again.
    operator.freeze();
    let crd = rig.kube.crd("kafkatopics.kafka.strimzi.io");
    crd.patch(json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    crd.delete().wait_for("have no resources left", |crd| {
        condition(crd, "Terminating")["status"] == "False"
    });
    wait_until("discovery to offer it again", || {
        let found = rig.kube.request("GET", "/apis/kafka.strimzi.io/v1", None);
        let mut resources = found.body["resources"].as_array().into_iter().flatten();
        resources.any(|r| r["name"] == "kafkatopics" && r["verbs"].to_string().contains("create"))
    });
    operator.thaw();

    wait_until("a verdict", || {
        let is_kept = |line: &str| line.contains(&data.topic) && line.contains("is being deleted");
        operator.log().lines().any(is_kept) || !rig.kafka.exists(&data.topic)
    });
    data.assert_intact();
}

#[test]
fn with_only_roles_discovery_gets_time_to_catch_up_and_the_crd_is_asked_for_once() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    for name in ["orders", "payments"] {
        let (topic, data) = holding_data(&rig, &team, name, json!({}));
        let marked = rig.kube.request("DELETE", &topic.path(), None).ok();
        topic.wait_gone();
        let trash = (rig.kube).list("kafka.strimzi.io/v1", "DeletedKafkaTopic", &rig.home.name);
        let entry = trash.iter().find(|e| e["spec"]["topicId"] == data.id);
        let stored = time(&entry.unwrap()["metadata"]["creationTimestamp"]);
        let waited = stored.duration_since(time(&marked["metadata"]["deletionTimestamp"]));
        assert!(waited.as_secs() >= 2, "{waited:?}");
    }
    let mut requests = operator.requests();
    requests.retain(|request| request.resource == "customresourcedefinitions");
    assert_eq!(requests.len(), 1, "{requests:?}");
}
