use std::fs;
use std::path::Path;

use clap::Parser;
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::X509;
use serde_json::{Value, json};

use super::properties::{Properties, Sources};
use super::*;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    kafka: KafkaSettings,
}

fn settings(flags: &[&str]) -> KafkaSettings {
    Flags::parse_from(["run", "--bootstrap-servers=b:1"].iter().chain(flags)).kafka
}

async fn resolve_with(root: &Path, flags: &[&str], env: Variables) -> Result<Resolved, String> {
    let mut settings = settings(flags);
    translate_java(&mut settings, &env).map_err(|bad| bad.0)?;
    let sources = Sources {
        settings,
        kube: None,
        namespace: "kafka".into(),
        root: root.into(),
        env,
    };
    let resolved = sources.resolve().await;
    resolved.map_err(|error| error.downcast::<BadSetting>().unwrap().0)
}

async fn resolve(root: &Path, flags: &[&str]) -> Result<Properties, String> {
    let resolved = resolve_with(root, flags, Variables::default()).await;
    resolved.map(|resolved| resolved.properties)
}

/// Writes `<stem>.crt` and `<stem>.key`, and returns the first.
fn write_certificate(root: &Path, stem: &str) -> String {
    let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
    let mut builder = X509::builder().unwrap();
    builder.set_pubkey(&key).unwrap();
    builder
        .set_not_before(&Asn1Time::days_from_now(0).unwrap())
        .unwrap();
    builder
        .set_not_after(&Asn1Time::days_from_now(1).unwrap())
        .unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    let (path, pem) = (root.join(stem), builder.build().to_pem().unwrap());
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path.with_extension("crt"), &pem).unwrap();
    fs::write(
        path.with_extension("key"),
        key.private_key_to_pem_pkcs8().unwrap(),
    )
    .unwrap();
    String::from_utf8(pem).unwrap()
}

#[tokio::test]
async fn the_files_that_older_strimzi_mounts_are_used_unless_switched_off() {
    for folder in ["etc/cluster-ca-certs", "etc/tls-sidecar/cluster-ca-certs"] {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let old = write_certificate(root, &format!("{folder}/ca-2025"));
        let new = write_certificate(root, &format!("{folder}/ca"));
        let client = write_certificate(root, "etc/eto-certs/entity-operator");

        let used = resolve(root, &["--tls"]).await.unwrap();
        assert_eq!(used["security.protocol"], "ssl");
        assert_eq!(used["ssl.ca.pem"], old + &new);
        assert_eq!(used["ssl.certificate.pem"], client);

        let unused = resolve(root, &["--tls", "--public-ca=true", "--tls-auth=false"]).await;
        assert!(!unused.unwrap().keys().any(|key| key.ends_with(".pem")));
        let inexact = resolve(root, &["--tls", "--public-ca=True", "--tls-auth=False"]).await;
        assert_eq!(inexact.unwrap(), used);
        assert_eq!(
            resolve(root, &[]).await.unwrap()["security.protocol"],
            "plaintext"
        );
    }
}

#[tokio::test]
async fn java_properties_for_scram_become_a_login() {
    let json = r#"--sasl-json={ // ours
        "sasl.mechanism": "SCRAM-SHA-512", /* "sasl.x.class": "y" */
        "sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required username='ann' password=\"a//b \\\"username=c;\";"
    }"#;
    let flags = [
        "--sasl",
        "--security-protocol=SASL_PLAINTEXT",
        "--sasl-username=ignored",
        json,
    ];
    let properties = resolve(Path::new("/"), &flags).await.unwrap();
    let login =
        ["mechanism", "username", "password"].map(|key| &properties[&format!("sasl.{key}")]);
    assert_eq!(login, ["SCRAM-SHA-512", "ann", "a//b \"username=c;"]);
}

#[tokio::test]
async fn java_classes_give_the_login_that_our_flags_would() {
    let token = tempfile::NamedTempFile::new().unwrap();
    let (kafkas, strimzis, amazons) = (
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
        "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler",
        "software.amazon.msk.auth.iam.IAM",
    );
    let oauth = |class: &str, options: &str| {
        json!({
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.login.callback.handler.class": class,
            "sasl.jaas.config": format!("LoginModule required {options};"),
        })
    };
    let with = |mut java: Value, key: &str, value: &str| {
        java[format!("sasl.oauthbearer.{key}")] = json!(value);
        java
    };
    let (url, issuer) = ("token.endpoint.url", "https://issuer.example/t");
    let client = "oauthbearer --oauth-token-endpoint=https://issuer.example/t --oauth-client-id=me";
    let kafka_client = oauth(
        kafkas,
        r#"clientId=me clientSecret="a b" scope=s extension_pool="p,q""#,
    );
    let kafka_client = with(kafka_client, url, issuer);
    for (java, flags) in [
        (
            oauth(strimzis, r#"oauth.access.token.location="FILE""#),
            "oauthbearer --oauth-token-file=FILE".to_owned(),
        ),
        (
            with(oauth(kafkas, ""), url, "file://FILE"),
            "oauthbearer --oauth-token-file=FILE".into(),
        ),
        (
            oauth(
                strimzis,
                &format!("oauth.token.endpoint.uri='{issuer}' oauth.client.id=me oauth.audience=k"),
            ),
            format!("{client} --oauth-client-secret=from-env --oauth-audience=k"),
        ),
        (
            with(kafka_client, "header.urlencode", "true"),
            format!(
                r"{client} --oauth-client-secret=a%20b --oauth-scope=s --oauth-extensions=pool=p\,q"
            ),
        ),
        (
            json!({
                "sasl.mechanism": "AWS_MSK_IAM",
                "sasl.jaas.config": format!("{amazons}LoginModule required awsRoleArn=\"arn:r\" awsDebugCreds=true;"),
                "sasl.client.callback.handler.class": format!("{amazons}ClientCallbackHandler"),
            }),
            "aws-msk-iam --aws-assume-role=arn:r".into(),
        ),
        (
            oauth(&format!("{amazons}OAuthBearerLoginCallbackHandler"), ""),
            "aws-msk-iam".into(),
        ),
    ] {
        let login = async |flags: Vec<String>| {
            let path = token.path().to_str().unwrap();
            let flags: Vec<_> = flags
                .iter()
                .map(|flag| flag.replace("FILE", path))
                .collect();
            let flags: Vec<_> = flags.iter().map(String::as_str).collect();
            let env = [
                ("OAUTH_CLIENT_SECRET", "from-env"),
                ("AWS_REGION", "eu-west-1"),
                ("AWS_ACCESS_KEY_ID", "id"),
                ("AWS_SECRET_ACCESS_KEY", "secret"),
            ];
            let env = env.map(|(name, value)| (name.into(), value.into()));
            let resolved = resolve_with(Path::new("/"), &flags, env.into_iter().collect());
            resolved.await.unwrap()
        };
        let flags = format!("--sasl-mechanism={flags}");
        let ours = login(flags.split(' ').map(String::from).collect()).await;
        let javas = login(vec!["--sasl".into(), format!("--sasl-json={java}")]).await;
        assert_eq!(ours.properties["security.protocol"], "sasl_ssl");
        assert!(ours.bearer.is_some() && ours == javas, "{java}");
    }
}

#[tokio::test]
async fn a_properties_file_overrides_the_flags_however_it_was_saved() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("kafka.properties");
    let text = "# note\n\nmetadata.broker.list = c:2\nsasl.password=a=b#c\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), windows.into_bytes(), utf16] {
        fs::write::<_, Vec<u8>>(&path, bytes).unwrap();
        let properties = resolve(root.path(), &["--kafka-config", path.to_str().unwrap()])
            .await
            .unwrap();
        assert_eq!(
            [
                &properties["bootstrap.servers"],
                &properties["sasl.password"]
            ],
            ["c:2", "a=b#c"]
        );
    }
}

#[tokio::test]
async fn a_bad_setting_says_what_to_do_and_keeps_its_secrets() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    write_certificate(root, "a");
    write_certificate(root, "b");
    fs::write(root.join("cut.jks"), b"\xfe\xed\xfe\xed\0\0\0\x02").unwrap();
    fs::write(root.join("a.jceks"), b"\xce\xce\xce\xce").unwrap();
    fs::write(root.join("java"), "\nsasl.jaas.config=hunter2").unwrap();
    fs::write(root.join("broken"), "password hunter2").unwrap();
    for (flags, expected) in [
        (
            "--tls --security-protocol=PLAINTEXT",
            "only SSL or SASL_SSL",
        ),
        ("--security-protocol=SASL_PLAINTEXT", "STRIMZI_SASL_ENABLED"),
        ("--sasl --sasl-password=hunter2", "STRIMZI_SASL_USERNAME"),
        (
            "--sasl --sasl-password=hunter2 --sasl-username=u",
            "scram-sha-512",
        ),
        ("--sasl --sasl-json={}", "at least one key"),
        (r#"--sasl --sasl-json="hunter2""#, "JSON object"),
        (
            r#"--sasl --sasl-json={"ssl.key":"hunter2"}"#,
            "must start with",
        ),
        (
            r#"--sasl --sasl-json={"sasl.mechanism":"GSSAPI"}"#,
            "\"GSSAPI\" needs Java",
        ),
        (
            r#"--sasl --sasl-json={"sasl.jaas.config":"oauth.refresh.token=hunter2"}"#,
            "oauth.refresh.token needs Java",
        ),
        ("--sasl-mechanism=oauthbearer", "or --oauth-token-file"),
        (
            "--sasl-mechanism=oauthbearer --oauth-token-file=ROOT/absent",
            "cannot read",
        ),
        (
            "--sasl-mechanism=oauthbearer --oauth-token-endpoint=https://issuer.example --oauth-client-secret=hunter2",
            "needs --oauth-client-id",
        ),
        (
            "--sasl-mechanism=oauthbearer --oauth-token=hunter2 --oauth-extensions=auth=x",
            "--oauth-extensions takes",
        ),
        ("--sasl-mechanism=aws-msk-iam", "give --aws-region"),
        (
            "--sasl-mechanism=aws-msk-iam --aws-region=eu-west-1",
            "no AWS credentials",
        ),
        (
            r#"--sasl --sasl-json={"sasl.login.callback.handler.class":"hunter2"}"#,
            "the class in sasl.login.callback.handler.class needs Java",
        ),
        (
            "--tls --truststore-password=hunter2",
            "STRIMZI_TRUSTSTORE_LOCATION",
        ),
        ("--tls --truststore=ROOT/cut.jks", "cut short"),
        ("--tls --truststore=ROOT/a.jceks", "keytool -importkeystore"),
        (
            "--tls --keystore=ROOT/a.crt --keystore-password=hunter2",
            "not a PKCS#12 or JKS file",
        ),
        ("--tls-ca=ROOT/a.key", "not a PEM certificate"),
        ("--tls-ca=ROOT/absent", "cannot read"),
        ("--tls-cert=ROOT/a.crt", "need each other"),
        (
            "--tls-cert=ROOT/a.crt --tls-key=ROOT/b.key",
            "does not belong",
        ),
        ("--tls-ca-secret=ca", "needs a Kubernetes cluster"),
        (
            "--kafka-config=ROOT/java",
            "java:2: sasl.jaas.config is a property of Java's client",
        ),
        ("--kafka-config=ROOT/broken", "broken:1: expected key=value"),
    ] {
        let flags = flags.replace("ROOT", root.to_str().unwrap());
        let flags: Vec<_> = flags.split(' ').collect();
        let problem = resolve(root, &flags).await.unwrap_err();
        assert!(problem.contains(expected), "{flags:?}: {problem}");
        assert!(
            !format!("{problem} {:?}", settings(&flags)).contains("hunter2"),
            "{flags:?}"
        );
    }
}
