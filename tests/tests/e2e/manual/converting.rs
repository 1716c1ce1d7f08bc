//! The pages on moving between Strimzi's API versions.

use topickeeper_tests::pki::Identity;
use topickeeper_tests::*;

use super::reader::Reader;

const USER: &str = "\
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata: {name: orders, namespace: kafka}
spec:
  authorization:
    type: simple
    acls:
      - resource: {type: cluster}
        operation: Read
";

pub fn a_file_is_converted(reader: &mut Reader) {
    reader.follow("converting-files.md");
    assert!(reader.run("cat connector.yaml").contains("state: paused"));
}

pub fn a_repository_and_its_cluster_go_to_v1_and_back(reader: &mut Reader) {
    let [Some(oldest), Some(both), Some(newest)] = ["0.48.0", "0.51.0", "1.2.0"].map(strimzi_crds)
    else {
        return reader.skip();
    };
    let kube = Kube::builder(Crds::Files(vec![both.clone()]));
    let kube = kube.without_audit().start();
    reader.use_cluster(&kube);
    turn_the_webhook_on_and_off(reader, &kube);

    const PAGE: &str = "upgrading-strimzi.md";
    reader.use_tools(&["jq"]);
    reader.set("KUBE_EDITOR", "true");
    reader.write("user.yaml", USER);
    reader.run("git init --quiet");
    reader.run("kubectl create namespace kafka && kubectl apply -f user.yaml");
    assert!(reader.step(PAGE).contains("Ready: CRDs without"));
    assert!(reader.run("cat user.yaml").contains("operations:"));

    // Back to the start for one kind, to take the same steps by hand.
    kube.apply_path(&both.join("044-Crd-kafkauser.yaml"));
    reader.run("! topickeeper crd-upgrade --check || exit 1");
    reader.step(PAGE);
    reader.run("topickeeper crd-upgrade --check");
    kube.apply_path(&newest);

    let backups = reader.run("cat topickeeper-backup-*.yaml");
    assert!(backups.contains("operation: Read"));
    let to_commit = reader.run("git status --short");
    assert!(to_commit.contains("user.yaml") && !to_commit.contains("backup"));
    reader.link("crds-0.51", &both);
    reader.link("crds-0.48", &oldest);
    reader.follow(PAGE);
    let user = kube.object_for(&documents(USER)[0]).get();
    assert_eq!(
        user["spec"]["authorization"]["acls"][0]["operations"],
        json!(["Read"])
    );
    assert_eq!(
        documents(&reader.run("cat user.yaml"))[0]["apiVersion"],
        user["apiVersion"]
    );
    // They lie in the repository, and converting that must not touch them.
    assert!(
        reader
            .run("cat topickeeper-backup-*.yaml")
            .starts_with(&backups)
    );
}

/// No Service leads to the webhook here. With no KafkaConnect to convert, the API server calls none.
fn turn_the_webhook_on_and_off(reader: &mut Reader, kube: &Kube) {
    const PAGE: &str = "conversion-webhook.md";
    let authority = Identity::root("webhook-ca");
    let server = authority.issue("webhook");
    reader.write("ca.crt", &authority.chain_pem());
    reader.write("tls.crt", &server.chain_pem());
    reader.write("tls.key", &server.key_pem());
    let _webhook = reader.serve(PAGE);
    let printed = reader.follow(PAGE);
    assert!(printed.contains("conversion webhook on"), "{printed}");
    let crd = kube.crd("kafkaconnects.kafka.strimzi.io").get();
    assert_eq!(crd["spec"]["conversion"], json!({"strategy": "None"}));
}
