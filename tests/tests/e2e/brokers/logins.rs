//! The connection that deletes by id makes every login that librdkafka does.

use std::collections::BTreeMap;

use topickeeper_kafka::Admin;
use topickeeper_tests::pki::file;
use topickeeper_tests::{block_on, unique};

use super::delete;
use crate::strimzi::support::assert_has;
use crate::strimzi::support::hosted::{Hosted, OPEN, PASSWORD, USER};

#[test]
fn a_deletion_by_id_is_sent_with_each_kind_of_login() {
    let Hosted { kafka, ca } = Hosted::get();
    let client = ca.intermediate("clients-ca").issue(USER);
    let path = |content: &[u8]| file("credential", content).display().to_string();
    let trust = ("ssl.ca.pem", ca.chain_pem());
    let sasl = |mechanism: &str| {
        vec![
            trust.clone(),
            ("sasl.mechanism", mechanism.to_owned()),
            ("sasl.username", USER.into()),
            ("sasl.password", PASSWORD.into()),
        ]
    };
    let no_host_check = ("ssl.endpoint.identification.algorithm", "none".into());
    let pem = vec![
        trust.clone(),
        ("ssl.certificate.pem", client.chain_pem()),
        ("ssl.key.pem", client.key_pem()),
    ];
    let files = vec![
        ("ssl.ca.location", path(ca.chain_pem().as_bytes())),
        (
            "ssl.certificate.location",
            path(client.chain_pem().as_bytes()),
        ),
        ("ssl.key.location", path(client.key_pem().as_bytes())),
    ];
    let store = vec![
        trust.clone(),
        (
            "ssl.keystore.location",
            path(&ca.issue(USER).keystore(PASSWORD)),
        ),
        ("ssl.keystore.password", PASSWORD.into()),
    ];
    // This broker says that it never deletes. By name, the id would be found unknown before that.
    let (name, id) = (unique(OPEN), "AQEBAQEBAQEBAQEBAQEBAQ");
    for (listener, protocol, settings, may_list) in [
        ("PLAINTEXT", "plaintext", vec![], true),
        ("TLS", "ssl", vec![trust.clone()], true),
        (
            "TLS",
            "ssl",
            vec![("enable.ssl.certificate.verification", "false".into())],
            true,
        ),
        ("MISNAMED", "ssl", vec![trust.clone(), no_host_check], true),
        ("MUTUAL", "ssl", pem, false),
        ("MUTUAL", "ssl", files, false),
        ("MUTUAL", "ssl", store, false),
        ("SASL", "sasl_plaintext", sasl("PLAIN"), false),
        ("SASL", "sasl_plaintext", sasl("SCRAM-SHA-256"), false),
        ("SASLTLS", "sasl_ssl", sasl("SCRAM-SHA-512"), false),
    ] {
        let mut properties = BTreeMap::from([
            ("bootstrap.servers".to_owned(), kafka.listener(listener)),
            ("security.protocol".to_owned(), protocol.to_owned()),
        ]);
        properties.extend(
            settings
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value)),
        );
        println!("{listener}: {:?}", properties.keys());
        let admin = Admin::new(&properties).unwrap();
        assert_has(
            &delete(&admin, &name, id, true).unwrap_err().message,
            "TopicDeletionDisabled",
        );
        // The user has no right on the cluster, and anonymous clients have all.
        let moving = block_on(admin.are_moving(std::slice::from_ref(&name)));
        assert_eq!(moving, [Ok(may_list.then_some(false))]);
    }
}
