//! An OAuth issuer, and a broker that validates its JWTs and those of the API server.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use parking_lot::Mutex;
use topickeeper_tests::*;

use super::server::{Request, Server};

pub const CLIENT: &str = "topic-admin";
pub const SECRET: &str = "s3cret:+/ %41";
pub const ASSERTION: &str = "an.assertion.jwt";
pub const AUDIENCE: &str = "kafka";
/// The API server's name, as the broker takes only one.
const ISSUER: &str = "https://kubernetes.default.svc";

static KEY: LazyLock<PKey<Private>> =
    LazyLock::new(|| PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap());

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// Its listener `OAUTH` ends a session when the token expires. `CLIENT` may do anything there, and
/// others what ACLs allow.
pub fn rig() -> Rig {
    static KAFKA: LazyLock<Kafka> = LazyLock::new(|| {
        let mut keys = Kube::shared().request("GET", "/openid/v1/jwks", None).ok();
        let rsa = KEY.rsa().unwrap();
        let (n, e) = (encode(rsa.n().to_vec()), encode(rsa.e().to_vec()));
        let ours = json!({"kty": "RSA", "kid": "ours", "alg": "RS256", "n": n, "e": e});
        keys["keys"].as_array_mut().unwrap().push(ours);
        let keys = pki::file("keys.json", keys.to_string());
        let keys = format!("file:{}", keys.display());
        let package = "org.apache.kafka.common.security.oauthbearer";
        let own = |key| format!("listener.name.oauth.oauthbearer.{key}");
        let allowed = format!("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}");
        Kafka::builder()
            .jvm_options(&[
                "-Xmx384m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                &allowed,
            ])
            .listener("OAUTH", "SASL_PLAINTEXT")
            .property("listener.name.oauth.sasl.enabled.mechanisms", "OAUTHBEARER")
            .property(
                &own("sasl.jaas.config"),
                format!("{package}.OAuthBearerLoginModule required;"),
            )
            .property(
                &own("sasl.server.callback.handler.class"),
                format!("{package}.OAuthBearerValidatorCallbackHandler"),
            )
            .property(&own("connections.max.reauth.ms"), 3_600_000)
            .property("sasl.oauthbearer.jwks.endpoint.url", keys)
            .property("sasl.oauthbearer.expected.audience", AUDIENCE)
            .property("sasl.oauthbearer.expected.issuer", ISSUER)
            .property("sasl.oauthbearer.clock.skew.seconds", 0)
            .property(
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            )
            .property("super.users", format!("User:ANONYMOUS;User:{CLIENT}"))
            .start()
    });
    Rig::on(&Kube::shared(), &KAFKA)
}

pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub fn jwt(subject: &str, audience: &str, life: u64) -> String {
    let header = json!({"alg": "RS256", "kid": "ours"});
    let (now, id) = (now(), unique("token"));
    let claims = json!({"iss": ISSUER, "sub": subject, "aud": audience, "iat": now, "exp": now + life, "jti": id});
    let signed = [header, claims]
        .map(|part| encode(part.to_string()))
        .join(".");
    let mut signer = Signer::new(MessageDigest::sha256(), &KEY).unwrap();
    let signature = signer.sign_oneshot_to_vec(signed.as_bytes()).unwrap();
    format!("{signed}.{}", encode(signature))
}

pub struct Issuer {
    pub server: Server,
    pub ca: PathBuf,
    pub is_down: Arc<AtomicBool>,
    pub tokens: Arc<Mutex<Vec<String>>>,
}

impl Issuer {
    /// Its tokens live for this many seconds, and have the audience that was asked for.
    pub fn start(life: u64) -> Issuer {
        let ca = pki::Identity::root("issuer-ca");
        let (is_down, tokens) = (
            Arc::<AtomicBool>::default(),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (down, given) = (is_down.clone(), tokens.clone());
        let answer = move |request: &Request| {
            let field = |name| request.fields.get(name).map(String::as_str);
            let basic = BASE64_STANDARD.encode(format!("{CLIENT}:{SECRET}"));
            let is_known = request.authorization == format!("Basic {basic}")
                || (field("client_id"), field("client_assertion"))
                    == (Some(CLIENT), Some(ASSERTION));
            if down.load(Ordering::Relaxed) {
                return (503, String::new());
            }
            if !is_known || field("grant_type") != Some("client_credentials") {
                let echo = format!("{request:?}");
                return (
                    401,
                    json!({"error": "invalid_client", "error_description": echo}).to_string(),
                );
            }
            let token = jwt(CLIENT, field("audience").unwrap_or(AUDIENCE), life);
            given.lock().push(token.clone());
            (
                200,
                json!({"access_token": token, "expires_in": life}).to_string(),
            )
        };
        Issuer {
            server: Server::start(Some(ca.issue("issuer")), answer),
            ca: pki::file("ca.crt", ca.chain_pem()),
            is_down,
            tokens,
        }
    }

    pub fn endpoint(&self) -> String {
        format!("{}/token", self.server.url)
    }
}
