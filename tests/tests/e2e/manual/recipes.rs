//! The page for teams, and the recipes that go on from it.

use topickeeper_tests::*;

use super::operating::{start_pod, strimzi_cluster};
use super::reader::Reader;

const TOPIC: &str = "billing.invoices";

pub fn a_topic_is_pruned_renamed_moved_restored_and_failed_over(reader: &mut Reader) {
    let rig = strimzi_cluster(reader, Kafka::shared);
    reader.run(
        "topickeeper install -n topickeeper --create-namespace -w billing,accounts \
         --from-kafka kafka/my-cluster --image registry.example/topickeeper:0.1.0",
    );
    let pod = start_pod(&rig);
    let take = |reader: &mut Reader, page, steps| (0..steps).for_each(|_| _ = reader.step(page));
    take(reader, "for-teams.md", 3);
    let data = rig.kafka.seed(TOPIC);
    reader.follow("for-teams.md");

    // Up to the backup.
    take(reader, "recipes.md", 7);
    data.assert_intact();
    drop(pod);
    let rig = strimzi_cluster(reader, Kafka::shared);
    reader.step("recipes.md");
    let pod = start_pod(&rig);
    take(reader, "recipes.md", 2);
    data.assert_intact();

    let mirror = Kafka::builder().start();
    mirror.create(TOPIC, 3, &[]);
    let mirrored = mirror.seed(TOPIC);
    reader.use_address("mirror.example:9092", mirror.bootstrap());
    reader.step("recipes.md");
    drop(pod);
    let _pod = start_pod(&rig);
    reader.follow("recipes.md");
    let bills = rig
        .kube
        .object("kafka.strimzi.io/v1", "KafkaTopic", "accounts", "bills");
    assert_eq!(bills.status()["topicId"], json!(mirror.topic(TOPIC).id));
    [data, mirrored].iter().for_each(Seeded::assert_intact);
}
