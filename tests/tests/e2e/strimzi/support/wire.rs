//! Admin requests that rdkafka lacks. Kafka's own tools would cost a JVM's start for each.

use std::io::{Read, Write};
use std::net::TcpStream;

use topickeeper_tests::Kafka;

pub const ALL: u8 = 2;
pub const DESCRIBE: u8 = 8;
pub const DESCRIBE_CONFIGS: u8 = 10;

const ONE_ITEM: &[u8] = &1i32.to_be_bytes();
/// Where the error code stands in an answer with one item: after the throttle time and the count.
const FIRST_ERROR: std::ops::Range<usize> = 8..10;

/// CreateAcls, version 1: lets a user do something to the topics with a prefix.
pub fn allow(kafka: &Kafka, user: &str, operation: u8, prefix: &str) {
    let (topic, prefixed, allow) = (2, 4, 3);
    let principal = string(&format!("User:{user}"));
    let body = [
        ONE_ITEM,
        &[topic],
        &string(prefix),
        &[prefixed],
        &principal,
        &string("*"),
        &[operation, allow],
    ];
    assert_eq!(send(kafka, 30, 1, &body.concat())[FIRST_ERROR], [0, 0]);
}

/// IncrementalAlterConfigs, version 0. With no broker, it sets the default of the whole cluster.
pub fn set_broker_config(kafka: &Kafka, broker: Option<usize>, key: &str, value: &str) {
    let (of_a_broker, set, validate_only) = (4, 0, 0);
    let name = string(&broker.map(|id| id.to_string()).unwrap_or_default());
    let body = [
        ONE_ITEM,
        &[of_a_broker],
        &name,
        ONE_ITEM,
        &string(key),
        &[set],
        &string(value),
        &[validate_only],
    ];
    let address = kafka
        .bootstrap()
        .split(',')
        .nth(broker.unwrap_or(0))
        .unwrap()
        .to_owned();
    assert_eq!(
        send_to(&address, 44, 0, &body.concat())[FIRST_ERROR],
        [0, 0]
    );
}

/// CreateTopics, version 2: a topic with these brokers for each partition.
pub fn create_on(kafka: &Kafka, topic: &str, partitions: &[&[i32]]) {
    let numbers =
        |numbers: &[i32]| -> Vec<u8> { numbers.iter().flat_map(|n| n.to_be_bytes()).collect() };
    // The counts of partitions and replicas are -1.
    let mut body = [
        ONE_ITEM,
        &string(topic),
        &[0xff; 6],
        &numbers(&[partitions.len() as i32]),
    ]
    .concat();
    for (index, brokers) in (0..).zip(partitions) {
        body.extend(numbers(
            &[&[index, brokers.len() as i32], *brokers].concat(),
        ));
    }
    let (configs, timeout, validate_only) = (0, 30_000, 0);
    body.extend(numbers(&[configs, timeout]));
    body.push(validate_only);
    let answer = send(kafka, 19, 2, &body);
    assert_eq!(
        answer[FIRST_ERROR.start + string(topic).len()..][..2],
        [0, 0]
    );
}

/// AlterPartitionReassignments, version 0: starts to move partition 0 to these brokers.
pub fn reassign(kafka: &Kafka, topic: &str, brokers: &[i32]) {
    // This request counts in varints, from 1, and ends each structure with an empty list of tags.
    let count = |count: usize| {
        [u8::try_from(count + 1)
            .ok()
            .filter(|&byte| byte < 128)
            .unwrap()]
    };
    let replicas: Vec<u8> = brokers.iter().flat_map(|id| id.to_be_bytes()).collect();
    let name_and_partition = [
        &count(topic.len()),
        topic.as_bytes(),
        &count(1),
        &0i32.to_be_bytes(),
    ]
    .concat();
    let timeout = 30_000i32.to_be_bytes();
    let body = [
        &[0][..],
        &timeout,
        &count(1),
        &name_and_partition,
        &count(brokers.len()),
        &replicas,
        &[0; 3],
    ];
    let answer = send(kafka, 45, 0, &body.concat());
    let no_error = [&name_and_partition[..], &[0, 0]].concat();
    assert!(
        answer
            .windows(no_error.len())
            .any(|bytes| bytes == no_error),
        "{}",
        answer.escape_ascii()
    );
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

fn send(kafka: &Kafka, key: i16, version: i16, body: &[u8]) -> Vec<u8> {
    send_to(
        kafka.bootstrap().split(',').next().unwrap(),
        key,
        version,
        body,
    )
}

/// Returns the answer without its length and correlation id.
fn send_to(address: &str, key: i16, version: i16, body: &[u8]) -> Vec<u8> {
    let message = [
        &key.to_be_bytes()[..],
        &version.to_be_bytes(),
        &[0; 4],
        &string("tests"),
        body,
    ]
    .concat();
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(&[&(message.len() as i32).to_be_bytes()[..], &message].concat())
        .unwrap();
    let mut length = [0; 4];
    stream.read_exact(&mut length).unwrap();
    let mut answer = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut answer).unwrap();
    answer.split_off(4)
}
