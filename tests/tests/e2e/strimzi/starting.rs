//! Starting in the place of Strimzi's image.

use topickeeper_tests::{Rig, json};

use super::support::hosted::Hosted;
use super::support::*;
use topickeeper_tests::pki::file;

#[test]
fn it_starts_with_strimzis_argument_variables_and_role_and_stays_quiet() {
    let rig = Rig::new();
    let launch_script = rig.cli(["/opt/strimzi/bin/topic_operator_run.sh"]);
    let operator = rig
        .operator()
        .command(|_| launch_script)
        .as_strimzi(&rig.home);
    let variables = [
        ("STRIMZI_FULL_RECONCILIATION_INTERVAL_MS", "100"),
        ("STRIMZI_CLUSTER_NAMESPACE", &rig.home.name),
        ("STRIMZI_CLIENT_ID", ""),
        ("STRIMZI_USE_FINALIZERS", "TRUE"),
        ("STRIMZI_MAX_BATCH_LINGER_MS", "5"),
        ("STRIMZI_LOG_LEVEL", "INFO"),
        ("STRIMZI_TLS_ENABLED", "false"),
        (
            "STRIMZI_FEATURE_GATES",
            "+ServerSideApplyPhase1,-UseConnectBuildWithBuildah",
        ),
        ("STRIMZI_TOPIC_OPERATIONS_THREAD_POOL_SIZE", "4"),
        ("STRIMZI_CRUISE_CONTROL_RACK_AWARE", "false"),
        ("STRIMZI_JAVA_OPTS", "-Xmx256m"),
        ("STRIMZI_GC_LOG_ENABLED", "false"),
    ];
    let operator = variables
        .iter()
        .fold(operator, |operator, (name, value)| {
            operator.env(name, value)
        })
        .start();
    rig.home
        .topic(&topickeeper_tests::unique("topic"), json!({}))
        .wait_ready();
    for route in ["/healthy", "/ready"] {
        let (code, body) = operator.http(route).unwrap();
        assert_eq!(
            (code, serde_json::from_str(&body).ok()),
            (200, Some(json!({"status": "ok"})))
        );
    }

    operator.wait_log("auto.create.topics.enable");
    operator.wait_log("created a topic");
    settle(&operator);
    let (log, requests) = (operator.log(), operator.requests().len());
    (0..10).for_each(|_| settle(&operator));
    assert_eq!(operator.log(), log);
    assert!(!log.contains("ERROR"), "{log}");
    // It asks now and then for the policies that it may not read, but not at each of 20 passes.
    let later = operator.requests().split_off(requests);
    assert!(
        later.iter().filter(|request| request.code == 403).count() < 10,
        "{later:?}"
    );
    assert!(operator.stop().success());
}

#[test]
fn a_bad_setting_names_the_variable_and_what_it_accepts() {
    let rig = Rig::new();
    let jks = file("truststore.jks", b"\xfe\xed\xfe\xed\0\0\0\x02");
    let (sasl, tls) = (
        [("STRIMZI_SASL_ENABLED", "true")],
        [("STRIMZI_TLS_ENABLED", "true")],
    );
    let cruise_control = [
        ("STRIMZI_CRUISE_CONTROL_ENABLED", "true"),
        ("STRIMZI_CRUISE_CONTROL_AUTH_ENABLED", "true"),
    ];
    for (name, value, others, accepts) in [
        ("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", "", &[][..], "host:port"),
        (
            "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
            "no-port",
            &[],
            "host:port",
        ),
        ("STRIMZI_NAMESPACE", "Not_A_Name", &[], "namespace"),
        ("STRIMZI_RESOURCE_LABELS", "bare-key", &[], "key=value"),
        ("STRIMZI_USE_FINALIZERS", "yes", &[], "true or false"),
        (
            "STRIMZI_FULL_RECONCILIATION_INTERVAL_MS",
            "0",
            &[],
            "above zero",
        ),
        ("STRIMZI_MAX_BATCH_SIZE", "1.5", &[], "above zero"),
        ("STRIMZI_LOG_LEVEL", "LOUD", &[], "DEBUG"),
        ("STRIMZI_SECURITY_PROTOCOL", "TLS", &[], "SASL_SSL"),
        ("STRIMZI_SASL_ENABLED", "true", &[], "STRIMZI_SASL_PASSWORD"),
        ("STRIMZI_SASL_MECHANISM", "PLAIN", &sasl, "scram-sha-512"),
        ("STRIMZI_SASL_CUSTOM_CONFIG_JSON", "{", &sasl, "JSON object"),
        (
            "STRIMZI_SASL_CUSTOM_CONFIG_JSON",
            r#"{"sasl.mechanism": "GSSAPI"}"#,
            &sasl,
            "SCRAM",
        ),
        (
            "STRIMZI_TRUSTSTORE_LOCATION",
            jks.to_str().unwrap(),
            &tls,
            "cut short",
        ),
        (
            "STRIMZI_CRUISE_CONTROL_API_USER_PATH",
            "/dev/null",
            &cruise_control,
            "is empty",
        ),
    ] {
        let run = rig
            .cli(["run"])
            .env("TOPICKEEPER_LISTEN", "127.0.0.1:0")
            .env(name, value);
        let run = others
            .iter()
            .fold(run, |run, (name, value)| run.env(name, value));
        run.run().exits(2).stderr_has(name).stderr_has(accepts);
    }
}

#[test]
fn the_brokers_config_is_reviewed_unless_that_is_switched_off() {
    const DESCRIBE_CONFIGS: i16 = 32;
    const WARNING: &str = "auto.create.topics.enable";
    Install::start().operator.wait_log(WARNING);

    let without_auto_create = Install::on(&Hosted::rig(), |operator| operator);
    without_auto_create.ready(json!({}));
    assert!(!without_auto_create.operator.log().contains(WARNING));

    let skipping =
        Install::with(|operator| operator.env("STRIMZI_SKIP_CLUSTER_CONFIG_REVIEW", "true"));
    skipping.annotated(PAUSED, "true", json!({}));
    skipping.resync();
    assert!(!skipping.gate.requests().contains(&DESCRIBE_CONFIGS));
    skipping.ready(json!({}));
    assert!(!skipping.operator.log().contains(WARNING));
}
