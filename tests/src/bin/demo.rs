//! `./dev demo`: the operator at work on `examples/`, with a real API server and a real Kafka.

use std::process::ExitCode;
use std::time::Duration;

use comfy_table::{Table, presets};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use topickeeper_tests::*;

const TOPIC: &str = "team-a.orders";

fn main() -> ExitCode {
    let once = std::env::args().any(|arg| arg == "--once");

    eprintln!("==> Starting etcd, kube-apiserver, kube-controller-manager and Kafka on loopback");
    let (kube, secured) = std::thread::scope(|scope| {
        let kafka = scope.spawn(|| Secured::start(1));
        (
            Kube::builder(Crds::Ours).without_audit().start(),
            kafka.join().expect("Kafka starts"),
        )
    });
    let kafka = secured.kafka.clone();
    kube.start_controllers();
    let rig = Rig::named(&kube, &kafka, "my-cluster", "kafka");

    eprintln!("==> Starting the operator, for all namespaces");
    let operator = secured.operator(&rig).watch_all().start();

    eprintln!("==> Applying examples/");
    let topics = apply_examples(&kube);
    print_topics(&kafka, &topics);
    use_and_share_a_topic(&rig);
    take_a_deletion_back(&rig);
    if once {
        return ExitCode::SUCCESS;
    }
    // Ctrl-C is how the demo is meant to end, so it is no failure.
    let mut ctrl_c = block_on(async { signal(SignalKind::interrupt()) }).expect("a signal handler");
    print_things_to_try(&rig, &operator);
    while operator.exit_status().is_none() {
        if block_on(async { timeout(Duration::from_secs(1), ctrl_c.recv()).await }).is_ok() {
            eprintln!("\n==> Stopping");
            return ExitCode::SUCCESS;
        }
    }
    eprintln!("error: the operator ended:\n{}", operator.log());
    ExitCode::FAILURE
}

/// Returns the KafkaTopics, once each has a verdict.
fn apply_examples(kube: &Kube) -> Vec<Value> {
    let mut topics = Vec::new();
    for object in kube.apply_path(&repository().join("examples")) {
        if object.path().starts_with("/apis/kafka.strimzi.io/") {
            topics.push(object.wait_for("get a verdict", |found| {
                !condition(found, "Ready").is_null()
            }));
        }
    }
    topics.retain(|found| found["kind"] == "KafkaTopic");
    topics
}

fn print_topics(kafka: &Kafka, topics: &[Value]) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header([
        "NAMESPACE",
        "RESOURCE",
        "KAFKA NAME",
        "PARTITIONS",
        "VERDICT",
    ]);
    let mut refusals = Vec::new();
    for topic in topics {
        let (namespace, name) = (
            text(&topic["metadata"]["namespace"]),
            text(&topic["metadata"]["name"]),
        );
        let ready = condition(topic, "Ready");
        let (kafka_name, partitions, verdict) = if ready["status"] == "True" {
            let kafka_name = text(&topic["status"]["topicName"]);
            let partitions = kafka.topic(&kafka_name).partitions.to_string();
            (kafka_name, partitions, "Ready".to_owned())
        } else {
            refusals.push(format!("{namespace}/{name}: {}", text(&ready["message"])));
            ("-".to_owned(), "-".to_owned(), text(&ready["reason"]))
        };
        table.add_row([namespace, name, kafka_name, partitions, verdict]);
    }
    println!("\n{}\n\n{}\n", table.trim_fmt(), refusals.join("\n"));
    println!(
        "All topics in Kafka: {}",
        kafka.names("").into_iter().collect::<Vec<_>>().join(", ")
    );
}

/// Each client knows nothing but its Secret.
fn use_and_share_a_topic(rig: &Rig) {
    let apply = |name: &str| {
        let file = format!("examples/access/{name}.yaml");
        eprintln!("\n==> Applying {file}");
        let object = rig.kube.apply_path(&repository().join(file)).remove(0);
        object.wait_for("get a verdict", |found| {
            !condition(found, "Ready").is_null()
        });
    };
    let show = |who: &str, outcome: Result<String, String>| match outcome {
        Ok(what) => println!("{who}: {what}"),
        Err(error) => println!("{who}: denied, with {error}"),
    };
    apply("team-a");
    let shop = Application::of(&rig.namespace("team-a").secret("shop"));
    shop.wait_produces(TOPIC, "order 1");
    show(
        "team-a.shop writes and reads team-a.orders",
        shop.consume("team-a.shop", TOPIC),
    );

    apply("team-b");
    let reports = Application::of(&rig.namespace("team-b").secret("reports"));
    let read = || reports.consume("team-b.reports", TOPIC);
    show("team-b.reports reads it with no grant", read());

    apply("grant");
    show(
        "team-b.reports reads it with the grant",
        Ok(wait_for("the grant to hold", read)),
    );
    show(
        "team-b.reports writes to it",
        reports.produce(TOPIC, "forged").map(|()| "done".into()),
    );
}

fn take_a_deletion_back(rig: &Rig) {
    let file = repository().join("examples/20-team-a.yaml");
    let orders = rig
        .kube
        .object("kafka.strimzi.io/v1", "KafkaTopic", "team-a", "orders");
    eprintln!("\n==> Deleting the KafkaTopic of {TOPIC} by mistake");
    let id = rig.kafka.topic(TOPIC).id;
    orders.delete().wait_gone();
    let entries = || {
        rig.kube
            .list("kafka.strimzi.io/v1", "DeletedKafkaTopic", &rig.home.name)
    };
    wait_until("the operator to look at the trash", || {
        entries()
            .iter()
            .any(|entry| !condition(entry, "InUse").is_null())
    });
    println!("\n{}", rig.cli(["trash", "--watch", "*"]).run().ok().stdout);

    eprintln!("==> Applying examples/20-team-a.yaml again");
    rig.kube.apply_path(&file);
    assert_eq!(orders.wait_ready()["status"]["topicId"], id);
    wait_until("the trash to be empty", || entries().is_empty());
    println!(
        "\n{TOPIC} is Ready again, with the same id and its records: {}",
        rig.kafka.records(TOPIC).join(", ")
    );
}

fn print_things_to_try(rig: &Rig, operator: &Operator) {
    let binary = binary();
    println!(
        r#"
In another terminal, from this folder:

  export KUBECONFIG="{kubeconfig}"
  export PATH="{kubectl}:{ours}:$PATH"
  # In a cluster, our commands read these from the operator's Deployment.
  export TOPICKEEPER_BOOTSTRAP_SERVERS={bootstrap} TOPICKEEPER_CLUSTER=my-cluster
  export TOPICKEEPER_OPERATOR_NAMESPACE=kafka TOPICKEEPER_WATCH='*' TOPICKEEPER_USERS=true
  export TOPICKEEPER_SCRAM_LISTENER=SASL_SSL://{scram}

  kubectl get kafkatopics -A
  topickeeper topics
  # See who may read and write a topic.
  topickeeper topics team-a.orders
  # Ask for what the policy allows, and the refused topic is created.
  kubectl -n team-b patch kafkatopic clicks --type merge -p '{{"spec":{{"partitions":12}}}}'
  # Reach for the other team's topic, and read the answer.
  kubectl -n team-a create -f examples/try/steal.yaml
  kubectl -n team-a describe kafkatopic steal
  # Delete a topic that has a record, and take it back without its file.
  kubectl -n team-a delete kafkatopic orders
  topickeeper trash
  topickeeper trash restore team-a/orders
  # See what a stricter policy would do, and then edit the real one.
  sed 's/maxPartitions: 12/maxPartitions: 4/' examples/10-platform-policy.yaml | topickeeper plan -f -
  kubectl -n kafka edit kafkatopicpolicy teams

Kafka:    {bootstrap}
Metrics:  {url}/metrics
Log:      {log}

Ctrl-C stops everything."#,
        kubeconfig = rig.kube.kubeconfig("team-a").display(),
        kubectl = tool("kubectl").join("bin").display(),
        ours = binary.parent().unwrap_or(&binary).display(),
        bootstrap = rig.kafka.bootstrap(),
        scram = rig.kafka.listener("SCRAM"),
        url = operator.url(),
        log = operator.log_path().display(),
    );
}
