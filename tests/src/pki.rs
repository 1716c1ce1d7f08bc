//! Certificates, made afresh for each run.

use std::path::PathBuf;

use crate::scratch_dir;
use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::stack::Stack;
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

#[derive(Clone)]
pub struct Identity {
    pub key: PKey<Private>,
    /// Its own certificate first, and without the root unless it is one.
    pub chain: Vec<X509>,
}

impl Identity {
    pub fn root(name: &str) -> Identity {
        make(name, None, None).unwrap()
    }

    pub fn intermediate(&self, name: &str) -> Identity {
        make(name, Some(self), None).unwrap()
    }

    /// For a client, or for a server on 127.0.0.1.
    pub fn issue(&self, name: &str) -> Identity {
        self.issue_for(name, "127.0.0.1")
    }

    pub fn issue_for(&self, name: &str, address: &str) -> Identity {
        make(name, Some(self), Some(address)).unwrap()
    }

    pub fn chain_pem(&self) -> String {
        let pem = |certificate: &X509| String::from_utf8(certificate.to_pem().unwrap()).unwrap();
        self.chain.iter().map(pem).collect()
    }

    pub fn key_pem(&self) -> String {
        String::from_utf8(self.key.private_key_to_pem_pkcs8().unwrap()).unwrap()
    }

    pub fn keystore(&self, password: &str) -> Vec<u8> {
        let mut issuers = Stack::new().unwrap();
        for issuer in &self.chain[1..] {
            issuers.push(issuer.clone()).unwrap();
        }
        let mut store = Pkcs12::builder();
        store
            .name("client")
            .pkey(&self.key)
            .cert(&self.chain[0])
            .ca(issuers);
        store.build2(password).unwrap().to_der().unwrap()
    }
}

/// Writes a file into a folder of its own.
pub fn file(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch_dir("file").join(name);
    std::fs::write(&path, content).unwrap();
    path
}

/// With no address, the certificate is an authority's.
fn make(
    name: &str,
    issuer: Option<&Identity>,
    address: Option<&str>,
) -> Result<Identity, openssl::error::ErrorStack> {
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(
        Nid::X9_62_PRIME256V1,
    )?)?)?;
    let mut subject = X509Name::builder()?;
    subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
    let subject = subject.build();
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*BigNum::from_u32(fastrand::u32(1..))?.to_asn1_integer()?)?;
    builder.set_subject_name(&subject)?;
    builder.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.chain[0].subject_name()))?;
    builder.set_pubkey(&key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*Asn1Time::days_from_now(2)?)?;
    let extension = match address {
        Some(host) if host.parse::<std::net::IpAddr>().is_err() => SubjectAlternativeName::new()
            .dns(host)
            .build(&builder.x509v3_context(None, None))?,
        Some(address) => SubjectAlternativeName::new()
            .ip(address)
            .build(&builder.x509v3_context(None, None))?,
        None => BasicConstraints::new().critical().ca().build()?,
    };
    builder.append_extension(extension)?;
    builder.sign(
        issuer.map_or(&key, |issuer| &issuer.key),
        MessageDigest::sha256(),
    )?;
    let is_intermediate = |certificate: &&X509| {
        !certificate
            .verify(&certificate.public_key().unwrap())
            .unwrap()
    };
    let issuers = issuer
        .iter()
        .flat_map(|issuer| &issuer.chain)
        .filter(is_intermediate)
        .cloned();
    Ok(Identity {
        key,
        chain: [builder.build()].into_iter().chain(issuers).collect(),
    })
}
