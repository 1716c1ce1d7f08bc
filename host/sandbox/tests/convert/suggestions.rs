//! The replacements for what is refused.

use serde_json::{Value, json};
use topickeeper_convert::{Goal, Status};
use topickeeper_yaml::to_yaml;

use crate::{convert, convert_texts, resource, yaml};

fn applying() -> Goal {
    Goal {
        apply_suggestions: true,
        ..Goal::default()
    }
}

/// The spec with suggestions applied. What is printed for the same object must be a part of it.
#[track_caller]
fn applied(kind: &str, spec: &str) -> Value {
    let object = resource("v1beta2", kind, spec);
    let converted = convert(&object, &applying());
    assert!(!converted.is_refused(), "{:#?}", converted.findings);
    let printed = convert(&object, &Goal::default())
        .findings
        .remove(0)
        .suggestion
        .unwrap();
    // A MirrorMaker's is printed in the layout that the file still has.
    let is_shown =
        kind == "KafkaMirrorMaker2" || is_part_of(&printed.replacement, &converted.value);
    assert!(printed.mechanical && is_shown, "{}", printed.replacement);
    converted.value["spec"].clone()
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, field)| is_part_of(field, &whole[key])),
        (Value::Array(items), Value::Array(all)) => items
            .iter()
            .all(|item| all.iter().any(|other| is_part_of(item, other))),
        _ => part == whole,
    }
}

#[test]
fn a_listener_keeps_its_oauth_settings() {
    let spec = applied(
        "Kafka",
        "kafka: {listeners: [{name: ext, port: 9094, authentication: {type: oauth, enablePlain: true, tokenEndpointUri: T, validIssuerUri: I,
            checkIssuer: true, checkAudience: true, jwksExpirySeconds: 9, httpRetries: 0, maxSecondsWithoutReauthentication: 2,
            clientSecret: {secretName: sso, key: k}, tlsTrustedCertificates: [{secretName: ca, certificate: ca.crt}]}}]}",
    );
    let options = r#"oauth.config.id="EXT-9094" oauth.valid.issuer.uri="I" oauth.check.audience="true" oauth.client.secret="${strimzienv:OAUTH_EXT_CLIENT_SECRET}" oauth.ssl.truststore.location="/mnt/oauth-ext-ca/ca.crt" oauth.ssl.truststore.type="PEM";"#;
    let expected = format!(
        r#"kafka:
  listeners:
    - name: ext
      port: 9094
      authentication:
        type: custom
        sasl: true
        listenerConfig:
          sasl.enabled.mechanisms: OAUTHBEARER,PLAIN
          oauthbearer.sasl.server.callback.handler.class: io.strimzi.kafka.oauth.server.JaasServerOauthValidatorCallbackHandler
          oauthbearer.sasl.jaas.config: org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="thePrincipalName" {options}
          plain.sasl.server.callback.handler.class: io.strimzi.kafka.oauth.server.plain.JaasServerOauthOverPlainValidatorCallbackHandler
          plain.sasl.jaas.config: org.apache.kafka.common.security.plain.PlainLoginModule required oauth.token.endpoint.uri="T" {options}
          connections.max.reauth.ms: 2000
  config: {{principal.builder.class: io.strimzi.kafka.oauth.server.OAuthKafkaPrincipalBuilder}}
  template:
    pod: {{volumes: [{{name: oauth-ext-ca, secret: {{secretName: ca}}}}]}}
    kafkaContainer:
      env: [{{name: OAUTH_EXT_CLIENT_SECRET, valueFrom: {{secretKeyRef: {{name: sso, key: k}}}}}}]
      volumeMounts: [{{name: oauth-ext-ca, mountPath: /mnt/oauth-ext-ca}}]
"#
    );
    assert_eq!(spec, yaml(&expected));
}

#[test]
fn each_mirrored_cluster_gets_its_own_secret() {
    let cluster = |alias| {
        format!(
            "{{alias: {alias}, authentication: {{type: oauth, username: u, passwordSecret: {{secretName: {alias}, password: p}}}}}}"
        )
    };
    let spec = applied(
        "KafkaMirrorMaker2",
        &format!(
            "{{connectCluster: b, clusters: [{}, {}], mirrors: [{{sourceCluster: a}}]}}",
            cluster("a"),
            cluster("b")
        ),
    );
    let source = &spec["mirrors"][0]["source"]["authentication"];
    assert_eq!(
        source.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["type", "sasl", "config"]
    );
    assert!(source["config"]["sasl.jaas.config"].as_str().unwrap().ends_with(
        r#"oauth.password.grant.username="u" oauth.password.grant.password="${strimzienv:OAUTH_A_PASSWORD_GRANT_PASSWORD}";"#
    ));
    assert_eq!(
        spec["template"]["connectContainer"]["env"][1]["valueFrom"],
        json!({"secretKeyRef": {"name": "b", "key": "p"}})
    );
}

#[test]
fn keycloak_keeps_its_cluster_name_and_its_acls() {
    let spec = applied(
        "Kafka",
        "kafka: {authorization: {type: keycloak, clientId: c, delegateToKafkaAcls: true, grantsAlwaysLatest: true, superUsers: [root]}}",
    );
    let expected = "
authorization: {type: custom, authorizerClass: io.strimzi.kafka.oauth.server.authorizer.KeycloakAuthorizer, supportsAdminApi: true, superUsers: [root]}
config:
  strimzi.authorization.client.id: c
  strimzi.authorization.kafka.cluster.name: main
  strimzi.authorization.delegate.to.kafka.acl: true
  strimzi.authorization.reuse.grants: false
  principal.builder.class: io.strimzi.kafka.oauth.server.OAuthKafkaPrincipalBuilder";
    assert_eq!(spec["kafka"], yaml(expected));
}

#[test]
fn external_configuration_joins_the_template() {
    let spec = applied(
        "KafkaConnect",
        "{bootstrapServers: b, template: {connectContainer: {env: [{name: A}]}},
          externalConfiguration: {env: [{name: B, valueFrom: {}}, {name: KAFKA_X}], volumes: [{name: v, secret: {secretName: s}}]}}",
    );
    let expected = "{connectContainer: {env: [{name: A}, {name: B, valueFrom: {}}], volumeMounts: [{name: v, mountPath: /mnt/v}]}, pod: {volumes: [{name: v, secret: {secretName: s}}]}}";
    assert_eq!(spec["template"], yaml(expected));
}

#[test]
#[rustfmt::skip]
fn what_needs_a_decision_is_shown_and_never_applied() {
    for (kind, spec, said, shown) in [
        ("Kafka", "kafka: {authorization: {type: opa, url: u, expireAfterMs: 1999}}", "OPA plugin", "opa.authorizer.cache.expire.after.seconds: 1\n"),
        ("Kafka", "kafka: {config: {principal.builder.class: Own}, authorization: {type: keycloak}}", "already sets", "KeycloakAuthorizer"),
        ("Kafka", "kafka: {resources: {limits: {cpu: 2}}}", "KafkaNodePool", "cpu: 2"),
        ("KafkaBridge", "authentication: {type: oauth, tlsTrustedCertificates: [{secretName: s, pattern: '*.crt'}]}", "one PEM file", "bridgeContainer"),
        ("KafkaBridge", r#"authentication: {type: oauth, scope: 'a" evil="1'}"#, "escaped", r#"a\" evil=\"1"#),
        ("KafkaConnect", "{config: {p: /opt/kafka/external-configuration/v/f}, externalConfiguration: {volumes: [{name: v}]}}", "this resource", "/mnt/v"),
    ] {
        let converted = convert(&resource("v1beta2", kind, spec), &applying());
        let refusal = converted.findings.iter().find(|finding| finding.suggestion.is_some()).expect(spec);
        let suggestion = refusal.suggestion.as_ref().unwrap();
        assert!(converted.is_refused() && !suggestion.mechanical && refusal.message.contains(said), "{refusal:?}");
        assert!(to_yaml(&suggestion.replacement).contains(shown), "{}", to_yaml(&suggestion.replacement));
    }
}

#[test]
fn a_kafka_gives_up_its_resources_only_when_its_pools_take_them() {
    let kafka = to_yaml(&resource(
        "v1beta2",
        "Kafka",
        "kafka: {resources: {limits: {cpu: 2}}}",
    ));
    let pool = |cluster: &str, spec| {
        let mut pool = resource("v1beta2", "KafkaNodePool", spec);
        pool["metadata"]["labels"] = json!({"strimzi.io/cluster": cluster});
        to_yaml(&pool)
    };
    let reports = convert_texts(
        &[
            &kafka,
            &pool("main", "{}"),
            &pool("main", "resources: {}"),
            &pool("other", "{}"),
        ],
        &applying(),
    );
    let specs: Vec<_> = reports
        .iter()
        .map(|report| yaml(report.text.as_ref().unwrap())["spec"].clone())
        .collect();
    assert_eq!(
        specs,
        [
            "kafka: {}",
            "resources: {limits: {cpu: 2}}",
            "resources: {}",
            "{}"
        ]
        .map(yaml)
    );

    let reports = convert_texts(
        &[&kafka, &format!("{}---\nbroken: [", pool("main", "{}"))],
        &applying(),
    );
    assert_eq!([reports[0].status, reports[1].status], [Status::Refused; 2]);

    let template = format!("{kafka}status: {{{{ .Values.status }}}}\n");
    assert_eq!(
        convert_texts(&[&template, &pool("main", "{}")], &applying())[0].text,
        None
    );
}
