//! Key stores and trust stores, in PKCS#12 or JKS. Their content tells which, as it does for Java.

use std::path::Path;
use std::sync::LazyLock;

use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use topickeeper_settings::files::read;
use topickeeper_settings::{BadSetting, Masked};

use super::jks::{self, Entry};

const JCEKS_MAGIC: &[u8] = b"\xce\xce\xce\xce";
pub(super) const WRONG_PASSWORD: &str = "does not open with the password given";

/// A key, and its chain with its own certificate first.
pub(super) type Identity = (Vec<X509>, PKey<Private>);

pub(super) struct Store<'a> {
    pub path: &'a Path,
    pub password: Option<&'a Masked>,
    /// What an error blames.
    pub setting: &'a str,
}

impl Store<'_> {
    /// At least one.
    pub(super) fn trusted(&self) -> Result<Vec<X509>, BadSetting> {
        self.open(|bytes, password| {
            let all: Vec<_> = if bytes.starts_with(jks::MAGIC) {
                let entries = jks::entries(bytes, password)?.into_iter();
                let own = |entry: Entry| entry.chain.into_iter().next();
                entries.filter_map(own).collect()
            } else {
                pkcs12(bytes, password)?.0
            };
            (Some(all).filter(|all| !all.is_empty())).ok_or("holds no certificate".into())
        })
    }

    pub(super) fn identity(&self) -> Result<Identity, BadSetting> {
        self.open(|bytes, password| {
            let (chain, key) = if bytes.starts_with(jks::MAGIC) {
                let mut entries = jks::entries(bytes, password)?;
                entries.retain(|entry| entry.key.is_some());
                match (entries.pop(), entries.len()) {
                    (Some(entry), 0) => {
                        let open = |key| jks::key(key, password.unwrap_or_default());
                        (entry.chain, entry.key.map(open).transpose()?)
                    }
                    (Some(_), _) => return Err("holds several keys; leave only ours in it".into()),
                    (None, _) => (Vec::new(), None),
                }
            } else {
                pkcs12(bytes, password)?
            };
            let key = key.filter(|_| !chain.is_empty());
            Ok((chain, key.ok_or("holds no key with its certificate")?))
        })
    }

    fn open<T>(
        &self,
        parse: impl FnOnce(&[u8], Option<&str>) -> Result<T, String>,
    ) -> Result<T, BadSetting> {
        let (bytes, path) = (read(self.path, self.setting)?, self.path.display());
        let parsed = match bytes.starts_with(JCEKS_MAGIC) {
            true => Err(format!(
                "is a JCEKS file, which only Java reads. Convert it to PKCS#12: keytool \
                 -importkeystore -srckeystore {path} -destkeystore store.p12 -deststoretype pkcs12"
            )),
            false => parse(&bytes, self.password.map(|password| &*password.0)),
        };
        parsed.map_err(|problem| BadSetting(format!("{}: {path} {problem}", self.setting)))
    }
}

/// Whether the bytes start as a store does. PKCS#12 is a long DER or BER sequence.
pub(super) fn is_store(bytes: &[u8]) -> bool {
    is_javas(bytes) || matches!(bytes, [0x30, 0x80..=0x84, ..])
}

pub(super) fn is_javas(bytes: &[u8]) -> bool {
    bytes.starts_with(jks::MAGIC) || bytes.starts_with(JCEKS_MAGIC)
}

fn pkcs12(
    bytes: &[u8],
    password: Option<&str>,
) -> Result<(Vec<X509>, Option<PKey<Private>>), &'static str> {
    // Older Java and OpenSSL encrypt stores with RC2, which lives in this provider.
    static LEGACY_CIPHERS: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    LazyLock::force(&LEGACY_CIPHERS);
    let store = Pkcs12::from_der(bytes).map_err(|_| "is not a PKCS#12 or JKS file")?;
    let store = (store.parse2(password.unwrap_or_default())).map_err(|_| WRONG_PASSWORD)?;
    let key = store.pkey.filter(|_| store.cert.is_some());
    let chain = store.cert.into_iter().chain(store.ca.into_iter().flatten());
    Ok((chain.collect(), key))
}
