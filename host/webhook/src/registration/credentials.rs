//! What the webhook's Secret holds.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{GeneralNameRef, X509, X509Name};
use serde_json::{Value, json};
use topickeeper_kube::json::text;

use crate::certificate::{Pair, acceptor};

const PATH_ENTRY: &str = "path";
const PAIR_ENTRIES: [&str; 2] = ["tls.crt", "tls.key"];
const PATH_BYTES: usize = 24;

/// It holds secrets, so it is not `Debug`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Credentials {
    /// The last segment of the path on which verdicts are given.
    pub(crate) path: String,
    pub(crate) pair: Pair,
}

impl Credentials {
    pub(super) fn read(data: &Value) -> Self {
        let entry = |name| {
            BASE64_STANDARD
                .decode(text(&data[name]))
                .unwrap_or_default()
        };
        Self {
            path: String::from_utf8(entry(PATH_ENTRY)).unwrap_or_default(),
            pair: PAIR_ENTRIES.map(entry),
        }
    }

    pub(super) fn write(&self, data: &mut Value) {
        data[PATH_ENTRY] = json!(BASE64_STANDARD.encode(&self.path));
        for (name, pem) in PAIR_ENTRIES.iter().zip(&self.pair) {
            if !pem.is_empty() {
                data[name] = json!(BASE64_STANDARD.encode(pem));
            }
        }
    }

    /// A path that is missing, or is not one that we could have made, gives way to a new one.
    pub(super) fn with_path(mut self) -> Result<Self, ErrorStack> {
        let read = hex::decode(&self.path).unwrap_or_default();
        if read.len() != PATH_BYTES || hex::encode(read) != self.path {
            let mut random = [0; PATH_BYTES];
            openssl::rand::rand_bytes(&mut random)?;
            self.path = hex::encode(random);
        }
        Ok(self)
    }

    /// In constant time.
    pub(crate) fn opens_with(&self, path: &str) -> bool {
        path.len() == self.path.len() && openssl::memcmp::eq(path.as_bytes(), self.path.as_bytes())
    }

    pub(super) fn certifies(&self, hosts: &[String]) -> bool {
        let certificate = X509::from_pem(&self.pair[0]).ok();
        let names = certificate.and_then(|certificate| certificate.subject_alt_names());
        let is_it = |name: &GeneralNameRef, host: &str| match host.parse() {
            Ok(IpAddr::V4(address)) => name.ipaddress() == Some(&address.octets()),
            Ok(IpAddr::V6(address)) => name.ipaddress() == Some(&address.octets()),
            Err(_) => name.dnsname() == Some(host),
        };
        let is_named = |host: &String| names.iter().flatten().any(|name| is_it(name, host));
        hosts.iter().all(is_named) && acceptor(&self.pair).is_ok()
    }
}

/// It is trusted only where it is written out in full, so it has no end, which RFC 5280 spells so.
/// An end would break conversion in CRDs that the webhook has no right to update.
pub(super) fn self_signed(hosts: &[String]) -> Result<Pair, ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let (mut name, mut serial) = (X509Name::builder()?, BigNum::new()?);
    name.append_entry_by_nid(Nid::COMMONNAME, "topickeeper-webhook")?;
    serial.rand(127, MsbOption::ONE, false)?;
    let name = name.build();
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    builder.set_pubkey(&key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*Asn1Time::from_str_x509("99991231235959Z")?)?;
    let mut names = SubjectAlternativeName::new();
    for host in hosts {
        match host.parse::<IpAddr>() {
            Ok(_) => names.ip(host),
            Err(_) => names.dns(host),
        };
    }
    builder.append_extension(names.build(&builder.x509v3_context(None, None))?)?;
    builder.sign(&key, MessageDigest::sha256())?;
    Ok([builder.build().to_pem()?, key.private_key_to_pem_pkcs8()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frozen sample. A new path would cut off the API server until it had seen the new one.
    #[test]
    fn a_stored_secret_opens_whole() {
        let path = "000102030405060708090a0b0c0d0e0f1011121314151617";
        let stored = json!({
            "path": BASE64_STANDARD.encode(path),
            "tls.crt": BASE64_STANDARD.encode("a certificate"),
            "tls.key": BASE64_STANDARD.encode("its key"),
        });
        let credentials = Credentials::read(&stored).with_path().unwrap();
        assert!(credentials.opens_with(path));
        let mut written = json!({});
        credentials.write(&mut written);
        assert_eq!(written, stored);
    }
}
