//! A user's Secret: Strimzi's keys, and those of its Access Operator.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::resource::{ROTATE_ANNOTATION, SecretKeyRef};
use super::{Certificate, Listener, User, UserSpec};
use crate::kafka::Pairs;
use crate::kafka::principal::Password;
use crate::object::{Kind, Metadata, quoted};

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "topickeeper");
const KIND_LABEL: &str = "strimzi.io/kind";
const FORCE_RENEW: &str = "strimzi.io/force-renew";
const USER: &str = "topickeeper/user";
/// Lists the labels and annotations that came from the user, so that they go when it drops them.
const COPIED: &str = "topickeeper/copied";
/// By these a tool would take the Secret for its own, and prune it.
const TOOL_LABELS: [&str; 5] = [
    "kubernetes.io",
    "fluxcd.io",
    "argoproj.io",
    "k14s.io",
    "helm.sh",
];
const MOST_PASSWORD_BYTES: usize = 1024;

pub(super) const CA: &str = "ca.crt";
pub(super) const KEY_STORE: &str = "user.p12";
pub(super) const KEY_STORE_PASSWORD: &str = "user.password";
pub(super) const PASSWORD: &str = "password";
/// A digest of the password that Kafka has, and its iterations. In the data, it is as secret as that.
pub(super) const APPLIED: &str = "topickeeper.applied";
pub(super) const TRUSTED: &str = "ssl.truststore.crt";

pub(super) type Data = BTreeMap<String, Vec<u8>>;

/// It is not `Debug`, so it cannot be logged.
#[derive(Clone, Default, PartialEq)]
pub struct Secret {
    pub metadata: Metadata,
    /// Its `type`.
    pub kind: String,
    pub owners: Vec<Value>,
    pub data: Data,
}

impl Secret {
    /// After a restore its owner has another uid, and a copy elsewhere has the same labels.
    pub(super) fn belongs_to(&self, user: &User) -> bool {
        self.metadata.annotations.get(USER) == Some(&user.key().to_string())
            || self.owners.iter().any(|o| o["uid"] == user.metadata.uid)
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        str::from_utf8(self.data.get(key)?).ok()
    }

    pub(super) fn certificate(&self) -> Option<Certificate> {
        Some(Certificate {
            certificate: self.data.get("user.crt")?.clone(),
            key: self.data.get("user.key")?.clone(),
        })
    }

    pub(super) fn is_to_be_rotated(&self, user: &User) -> bool {
        let own = &self.metadata.annotations;
        let asked = user.metadata.annotations.get(ROTATE_ANNOTATION);
        self.metadata.says(FORCE_RENEW, "true") == Some(true)
            || asked.is_some_and(|asked| own.get(ROTATE_ANNOTATION) != Some(asked))
    }

    /// The password in a Secret that a user names. The error never quotes it.
    pub(super) fn lent_password(&self, source: &SecretKeyRef) -> Result<Password, String> {
        // Whoever may write a KafkaUser could otherwise copy out a token, a key or a CA.
        let is_plain = ["Opaque", "kubernetes.io/basic-auth"].contains(&self.kind.as_str());
        if !is_plain || self.metadata.labels.contains_key(KIND_LABEL) {
            return Err("is not a plain Secret, or belongs to Strimzi or to a KafkaUser".into());
        }
        let password = self.text(&source.key).and_then(password_in);
        password.ok_or_else(|| {
            format!(
                "has no entry {} of one line, in UTF-8, of 1 to {MOST_PASSWORD_BYTES} bytes",
                quoted(&source.key)
            )
        })
    }

    /// The Secret as it should be, with what others have put on `old`.
    pub(super) fn of(user: &User, spec: &UserSpec, old: Option<&Self>, data: Data) -> Self {
        let mut secret = old.cloned().unwrap_or_else(|| Self {
            kind: "Opaque".into(),
            ..Self::default()
        });
        let Metadata { name, uid, .. } = &user.metadata;
        let metadata = &mut secret.metadata;
        (metadata.namespace, metadata.name) = (user.metadata.namespace.clone(), name.clone());
        let (labels, annotations) = (&mut metadata.labels, &mut metadata.annotations);
        for key in annotations.remove(COPIED).unwrap_or_default().split(',') {
            labels.remove(key);
            annotations.remove(key);
        }
        annotations.remove(FORCE_RENEW);
        annotations.insert(USER.into(), user.key().to_string());

        let (new_labels, new_annotations) = copied(user, spec);
        let keys: Vec<_> = new_labels
            .keys()
            .chain(new_annotations.keys())
            .cloned()
            .collect();
        annotations.extend((!keys.is_empty()).then(|| (COPIED.into(), keys.join(","))));
        annotations.extend(new_annotations);
        let rotation = user.metadata.annotations.get_key_value(ROTATE_ANNOTATION);
        annotations.extend(rotation.map(|(key, value)| (key.clone(), value.clone())));
        labels.extend(new_labels);
        let instance = name[..name.floor_char_boundary(63)].trim_end_matches(['.', '-']);
        let own = [
            MANAGED_BY,
            ("app.kubernetes.io/name", MANAGED_BY.1),
            ("app.kubernetes.io/instance", instance),
            (KIND_LABEL, Kind::User.name()),
        ];
        labels.extend(own.map(|(key, value)| (key.into(), value.into())));

        secret.disown();
        secret.owners.push(json!({
            "apiVersion": user.api_version,
            "kind": Kind::User.name(),
            "name": name,
            "uid": uid,
            "controller": false,
            "blockOwnerDeletion": true,
        }));
        Self { data, ..secret }
    }

    /// Keeps Kubernetes from deleting it with its KafkaUser.
    pub(super) fn disown(&mut self) {
        self.owners
            .retain(|owner| owner["kind"] != Kind::User.name());
    }
}

/// A byte order mark and a last line break are an editor's, and no part of a password.
pub(super) fn password_in(text: &str) -> Option<Password> {
    let text = text.trim_start_matches('\u{feff}');
    let text = text.trim_end_matches(['\r', '\n']);
    ((1..=MOST_PASSWORD_BYTES).contains(&text.len()) && !text.chars().any(char::is_control))
        .then(|| Password(text.to_owned()))
}

/// The user's labels and those of its template, and the annotations of its template.
fn copied(user: &User, spec: &UserSpec) -> (Pairs, Pairs) {
    let domain = |key: &str| {
        key.split_once('/')
            .map_or("", |(domain, _)| domain)
            .to_owned()
    };
    let mut labels = user.metadata.labels.clone();
    labels.retain(|key, _| !TOOL_LABELS.iter().any(|tool| domain(key).ends_with(tool)));
    let mut template = spec.secret_template().cloned().unwrap_or_default();
    for entries in [&mut template.labels, &mut template.annotations] {
        entries.retain(|key, _| !["strimzi.io", "topickeeper"].contains(&domain(key).as_str()));
    }
    labels.extend(template.labels);
    (labels, template.annotations)
}

fn put(data: &mut Data, keys: &[&str], value: impl AsRef<[u8]>) {
    for &key in keys {
        data.insert(key.to_owned(), value.as_ref().to_vec());
    }
}

pub(super) fn connection_data(listener: Option<&Listener>, trusted: Option<&[u8]>) -> Data {
    let mut data = Data::new();
    put(&mut data, &["type"], "kafka");
    put(&mut data, &["provider"], "strimzi");
    if let Some(listener) = listener {
        let servers = ["bootstrap.servers", "bootstrap-servers", "bootstrapServers"];
        put(&mut data, &servers, &listener.servers);
        let protocol = ["security.protocol", "securityProtocol"];
        put(&mut data, &protocol, listener.protocol);
    }
    data.extend(trusted.map(|trusted| (TRUSTED.to_owned(), trusted.to_vec())));
    data
}

pub(super) fn password_data(principal: &str, Password(password): &Password) -> Data {
    let escaped = password.replace('\\', r"\\").replace('"', "\\\"");
    let jaas = format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required \
         username=\"{principal}\" password=\"{escaped}\";"
    );
    let mut data = Data::new();
    put(&mut data, &["username", "user"], principal);
    put(&mut data, &[PASSWORD], password);
    put(&mut data, &["sasl.jaas.config"], jaas);
    let mechanism = ["sasl.mechanism", "saslMechanism"];
    put(&mut data, &mechanism, "SCRAM-SHA-512");
    data
}

pub(super) fn certificate_data(
    own: &Certificate,
    ca: &[u8],
    (key_store, Password(password)): &(Vec<u8>, Password),
) -> Data {
    let mut data = Data::new();
    put(&mut data, &[CA], ca);
    put(
        &mut data,
        &["user.crt", "ssl.keystore.crt"],
        &own.certificate,
    );
    put(&mut data, &["user.key", "ssl.keystore.key"], &own.key);
    put(&mut data, &[KEY_STORE], key_store);
    put(&mut data, &[KEY_STORE_PASSWORD], password);
    data
}
