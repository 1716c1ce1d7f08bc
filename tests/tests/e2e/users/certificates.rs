//! Mutual TLS: issuing, renewing, and certificates from elsewhere.

use openssl::asn1::Asn1Time;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::PKey;
use openssl::symm::Cipher;
use openssl::x509::X509;

use super::*;
use crate::common::{in_force, platform_policy};

fn certificate(app: &Application) -> X509 {
    X509::from_pem(&app.secret["user.crt"]).unwrap()
}

#[track_caller]
fn renewed(secret: &Object, before: &Application) -> Application {
    wait_for("a new certificate", || {
        let now = Application::of(secret);
        let is_new = ["user.crt", "user.key"]
            .iter()
            .all(|k| now.secret[*k] != before.secret[*k]);
        is_new.then_some(now).ok_or_else(|| "the old one".into())
    })
}

#[test]
fn a_certificate_is_renewed_near_its_end_on_demand_and_with_its_ca() {
    let teams = Teams::start();
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let mut spec = user("tls", &own_rules(pay));
    spec["authentication"] = json!({"type": "tls", "validityDays": 10, "renewalDays": 2});
    let (user, first) = ready(pay, "app", spec);
    let secret = pay.secret("app");
    let store = Pkcs12::from_der(&first.secret["user.p12"]).unwrap();
    assert_eq!(
        store.parse2(first.entry("user.password")).unwrap().cert,
        Some(certificate(&first))
    );
    let left = Asn1Time::days_from_now(0)
        .unwrap()
        .diff(certificate(&first).not_after())
        .unwrap();
    assert!((9..=10).contains(&left.days), "{left:?}");
    let end =
        |name| teams.operator.metrics().sum(name, &[]) - jiff::Timestamp::now().as_second() as f64;
    assert_eq!(
        (end("topickeeper_user_certificate_expiry_timestamp_seconds") / 86_400.0).round(),
        10.0
    );
    assert_eq!(
        (end("topickeeper_clients_ca_expiry_timestamp_seconds") / 86_400.0).round(),
        2.0
    );

    user.patch_spec(json!({"authentication": {"validityDays": 60, "renewalDays": 20}}));
    let second = renewed(&secret, &first);
    secret.annotate("strimzi.io/force-renew", "true");
    let third = renewed(&secret, &second);

    let key = PKey::private_key_from_pem(&third.secret["user.key"]).unwrap();
    // Were it tried, a key like this could ask for an hour of hashing.
    let locked = key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_128_cbc(), b"");
    let locked = openssl::base64::encode_block(&locked.unwrap());
    secret.patch(json!({"data": {"user.key": locked}}));
    let third = renewed(&secret, &third);

    // The brokers trust only the root above it.
    let ca = Secured::shared().clients_ca.intermediate("next");
    Secured::shared().store_clients_ca(&teams.rig, &ca);
    let fourth = renewed(&secret, &third);
    assert!(certificate(&fourth).verify(&ca.key).unwrap());
    fourth.wait_produces(&orders, "new");

    let key = teams
        .rig
        .home
        .secret(&format!("{}-clients-ca", teams.rig.cluster));
    key.delete();
    assert!(user.wait_refused("InternalError").contains("clients CA"));
    assert!(fourth == Application::of(&secret));
}

#[test]
fn any_ca_secret_can_be_named() {
    let rig = secured_rig();
    let ca = Secured::shared()
        .clients_ca
        .intermediate("from-cert-manager");
    rig.home.put_secret(
        "my-ca",
        &[("tls.crt", &ca.chain_pem()), ("tls.key", &ca.key_pem())],
    );
    let teams = Teams::on(rig, |rig, operator| {
        operator
            .secret(&rig.home, "my-ca")
            .args(["--clients-ca", "my-ca"])
    });
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let (_, app) = ready(pay, "app", user("tls", &own_rules(pay)));
    assert!(certificate(&app).verify(&ca.key).unwrap());
    app.wait_produces(&orders, "signed");
}

#[test]
fn tls_external_needs_a_policy_and_a_new_type_leaves_nothing_of_the_old() {
    let teams = Teams::start();
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let (user, by_password) = ready(pay, "app", scram(&own_rules(pay)));
    user.patch_spec(json!({"authentication": {"type": "tls-external"}}));
    assert!(
        user.wait_refused("PolicyViolation")
            .contains("users.authentication")
    );
    by_password.wait_produces(&orders, "as before");

    let policy = json!({"users": {"authentication": ["tls-external", "tls"]}});
    let policy = in_force(platform_policy(&teams.rig, "external", &[pay], policy));
    assert!(user.wait_ready()["status"]["secret"].is_null());
    assert!(!pay.secret("app").exists());
    teams.wait_withdrawn(&pay.prefixed("app"));

    let (_, mut external) = ready(pay, "template", super::user("tls", &[]));
    let own = Secured::shared().clients_ca.issue(&pay.prefixed("app"));
    external
        .secret
        .insert("ssl.keystore.crt".into(), own.chain_pem().into());
    external
        .secret
        .insert("ssl.keystore.key".into(), own.key_pem().into());
    external.wait_produces(&orders, "external");

    // A resource that is paused under another type does not hide what the principal is.
    user.annotate("strimzi.io/pause-reconciliation", "true");
    user.patch_spec(json!({"authentication": {"type": "tls"}}));
    policy.patch_spec(json!({"users": {"authentication": ["tls"]}}));
    external.wait_cannot_produce(&orders, NO_TOPIC);
}
