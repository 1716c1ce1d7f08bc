//! Amazon MSK IAM. A gate takes the login, and AWS's own signer must come to the same token.
//!
//! Every address that a test gives for credentials is that of its own server on loopback.

use std::collections::BTreeSet;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use topickeeper_tests::*;

use super::server::{Request, Server, fields};
use super::{assert_keeps_secret, assert_manages_topics, verbose};
use crate::strimzi::support::{assert_has, deployment};

const REGION: &str = "eu-west-1";
const ROLE: &str = "arn:aws:iam::123456789012:role/topics";
const SECRET: &str = "se/cret+key";
const SESSION: &str = "ses+sion/to~ken==";

/// It gives keys whose id says which service it played, with a count, and which live for `life`.
fn aws(life: Duration) -> Server {
    let count = std::sync::atomic::AtomicUsize::new(0);
    Server::start(None, move |request: &Request| {
        let number = count.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let expires = jiff::Timestamp::now() + life;
        if request
            .fields
            .get("RoleArn")
            .is_some_and(|role| role != ROLE)
        {
            let error = format!("<Code>AccessDenied</Code><Message>{request:?}</Message>");
            return (
                403,
                format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"),
            );
        }
        let body = match request.fields.get("Action") {
            Some(action) => format!(
                "<{action}Response><{action}Result><Credentials>\n<AccessKeyId>STS{number}</AccessKeyId>\
                 <SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>{SESSION}</SessionToken>\
                 <Expiration>{expires}</Expiration></Credentials></{action}Result></{action}Response>"
            ),
            None => {
                let id = format!("AGENT{number}");
                json!({"AccessKeyId": id, "SecretAccessKey": SECRET, "Token": SESSION, "Expiration": expires}).to_string()
            }
        };
        (200, body)
    })
}

fn through(gate: &Gate, aws: &Server, command: Cli) -> Cli {
    command
        .env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", gate.bootstrap())
        .env("STRIMZI_SECURITY_PROTOCOL", "SASL_PLAINTEXT")
        .env("TOPICKEEPER_SASL_MECHANISM", "aws-msk-iam")
        .env("AWS_REGION", REGION)
        .env("AWS_ENDPOINT_URL_STS", &aws.url)
}

fn with_keys(command: Cli) -> Cli {
    command
        .env("AWS_ACCESS_KEY_ID", "FIXED")
        .env("AWS_SECRET_ACCESS_KEY", SECRET)
}

fn decoded(token: &str) -> String {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap()
}

/// Has AWS's code sign at the same time, with the key of this id. Gives that id.
#[track_caller]
fn assert_signed_as_aws_would(url: &str) -> String {
    let (place, query) = url.split_once('?').unwrap();
    let mut ours = fields(query);
    let id = ours["X-Amz-Credential"]
        .split('/')
        .next()
        .unwrap()
        .to_owned();
    let session = if id == "FIXED" { "" } else { SESSION };
    let mut sign = cli([
        "scripts/aws_signer.py",
        REGION,
        &ours["X-Amz-Date"],
        &id,
        SECRET,
        session,
    ]);
    if ours["Action"] == "AssumeRole" {
        let is_plain = |pair: &&str| !pair.starts_with("X-Amz-");
        let plain: Vec<_> = query.split('&').filter(is_plain).collect();
        sign = sign.args([format!("{place}?{}", plain.join("&"))]);
    }
    let sign = sign
        .program("python3")
        .env("PYTHONPATH", tool("msk-signer"));
    let theirs = sign
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .run()
        .ok()
        .stdout;
    let (their_place, theirs) = theirs.trim().split_once('?').unwrap();
    let mut theirs = fields(theirs);
    let agents = [&mut ours, &mut theirs].map(|all| all.remove("User-Agent").is_some());
    assert_eq!((place, ours, agents[0]), (their_place, theirs, agents[1]));
    id
}

#[test]
fn under_irsa_and_strimzis_variables_one_token_serves_both_connections() {
    let rig = Rig::new();
    let (gate, aws) = (rig.kafka.gate(), aws(Duration::from_secs(3600)));
    let java = json!({
        "sasl.mechanism": "AWS_MSK_IAM",
        "sasl.jaas.config": "software.amazon.msk.auth.iam.IAMLoginModule required;",
        "sasl.client.callback.handler.class": "software.amazon.msk.auth.iam.IAMClientCallbackHandler",
    });
    let operator = verbose(deployment(&rig))
        .command(|command| through(&gate, &aws, command))
        .without_env("TOPICKEEPER_SASL_MECHANISM")
        .env("STRIMZI_SASL_ENABLED", "true")
        .env("STRIMZI_SASL_CUSTOM_CONFIG_JSON", java.to_string())
        .env("AWS_ROLE_ARN", ROLE)
        .env(
            "AWS_WEB_IDENTITY_TOKEN_FILE",
            pki::file("token", "the.pods.jwt\n"),
        )
        .start();
    assert_manages_topics(&rig, &operator);

    let [request] = &aws.requests()[..] else {
        panic!("{:?}", aws.requests());
    };
    let expected = format!(
        "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={ROLE}&RoleSessionName=topickeeper&WebIdentityToken=the.pods.jwt"
    );
    assert_eq!(
        (&*request.target, &request.fields),
        ("/", &fields(&expected))
    );
    let tokens = gate.tokens();
    assert!(tokens.len() > 1 && tokens.iter().all(|token| *token == tokens[0]));
    assert_eq!(assert_signed_as_aws_would(&decoded(&tokens[0])), "STS0");
    assert_keeps_secret(
        &operator.log(),
        &[&tokens[0], SECRET, SESSION, "the.pods.jwt"],
    );
}

#[test]
fn under_pod_identity_keys_are_fetched_anew_before_they_expire() {
    let rig = Rig::new();
    let (gate, aws) = (rig.kafka.gate(), aws(Duration::from_secs(6)));
    let file = pki::file("token", "first");
    let operator = deployment(&rig)
        .command(|command| through(&gate, &aws, command))
        .env(
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            format!("{}/v1/credentials", aws.url),
        )
        .env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &file)
        .start();
    wait_until("a login", || !gate.tokens().is_empty());
    std::fs::write(file, "second\n").unwrap();
    wait_until("the agent to get the new token", || {
        aws.requests().last().unwrap().authorization == "second"
    });
    assert_eq!(aws.requests()[0].authorization, "first");
    gate.close();
    gate.open();
    assert_manages_topics(&rig, &operator);
    let tokens = gate.tokens();
    let ends = [tokens.first(), tokens.last()].map(Option::unwrap);
    let ids = BTreeSet::from(ends.map(|token| assert_signed_as_aws_would(&decoded(token))));
    assert!(
        ids.len() == 2 && ids.iter().all(|id| id.starts_with("AGENT")),
        "{ids:?}"
    );
}

#[test]
fn keys_from_variables_sign_and_can_assume_a_role() {
    let rig = Rig::new();
    let (gate, aws) = (rig.kafka.gate(), aws(Duration::from_secs(3600)));
    let signer = || assert_signed_as_aws_would(&decoded(&gate.tokens().pop().unwrap()));
    let topics = with_keys(through(&gate, &aws, rig.cli(["topics"])));
    topics.run().ok();
    assert_eq!((signer(), aws.requests().len()), ("FIXED".into(), 0));

    let role = ["--aws-assume-role", ROLE, "--aws-external-id", "a b+c"];
    topics.args(role).run().ok();
    let request = aws.requests().remove(0);
    assert_eq!(request.fields["ExternalId"], "a b+c");
    let asker = assert_signed_as_aws_would(&format!("{}{}", aws.url, request.target));
    assert_eq!([asker, signer()], ["FIXED", "STS0"]);
}

#[test]
fn without_credentials_or_with_a_refusal_the_cause_is_named() {
    let rig = Rig::new();
    let (gate, aws) = (rig.kafka.gate(), aws(Duration::from_secs(3600)));
    let run = through(&gate, &aws, rig.cli(["run", "--listen", "127.0.0.1:0"]));
    run.run()
        .exits(2)
        .stderr_has("there are no AWS credentials");

    let doctor = through(&gate, &aws, rig.cli(["doctor"]))
        .env("AWS_ROLE_ARN", "arn:another")
        .env(
            "AWS_WEB_IDENTITY_TOKEN_FILE",
            pki::file("token", "the.pods.jwt"),
        );
    let run = doctor.run().exits(1);
    assert_has(
        &run.stdout,
        "role arn:another: it answered 403 Forbidden: AccessDenied",
    );
    assert_keeps_secret(&(run.stdout + &run.stderr), &["the.pods.jwt"]);
    assert_eq!(gate.counts().connections, 0);
}
