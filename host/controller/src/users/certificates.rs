//! Users' keys, certificates and passwords, through OpenSSL.

use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::bn::{BigNum, MsbOption};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{Id, PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Name};
use topickeeper_core::kafka::principal::Password;
use topickeeper_core::user::{Certificate, Issued, Validity};

/// A broker whose clock is a little behind must take a new certificate too.
const BACKDATING_SECONDS: i64 = 300;

/// A CA that can sign.
#[derive(Clone)]
pub(super) struct Ca {
    certificate: X509,
    key: PKey<Private>,
    /// As its Secret has it, with any certificates above it.
    pub pem: Vec<u8>,
}

impl Ca {
    /// The error completes "The clients CA ...".
    pub(super) fn read(pem: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let (certificate, key) =
            pair(pem, key).ok_or("has no certificate and key that match, in PEM")?;
        let pem = pem.to_vec();
        Ok(Self {
            certificate,
            key,
            pem,
        })
    }

    pub(super) fn end(&self) -> Option<Timestamp> {
        timestamp(self.certificate.not_after())
    }

    pub(super) fn issue(&self, common_name: &str, days: u32) -> Result<Issued, ErrorStack> {
        let key = PKey::from_rsa(Rsa::generate(2048)?)?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, common_name)?;
        let mut serial = BigNum::new()?;
        serial.rand(127, MsbOption::ONE, false)?;
        let start = Asn1Time::from_unix(Timestamp::now().as_second() - BACKDATING_SECONDS)?;

        let mut builder = X509::builder()?;
        builder.set_version(2)?;
        builder.set_serial_number(&*serial.to_asn1_integer()?)?;
        builder.set_subject_name(&subject.build())?;
        builder.set_issuer_name(self.certificate.subject_name())?;
        builder.set_pubkey(&key)?;
        builder.set_not_before(&start)?;
        builder.set_not_after(&*Asn1Time::days_from_now(days)?)?;
        let context = builder.x509v3_context(Some(&self.certificate), None);
        let extensions = [
            BasicConstraints::new().critical().build()?,
            KeyUsage::new()
                .critical()
                .digital_signature()
                .key_encipherment()
                .build()?,
            // Under a CA that also signs brokers, a user must not pass for one.
            ExtendedKeyUsage::new().client_auth().build()?,
            SubjectKeyIdentifier::new().build(&context)?,
            AuthorityKeyIdentifier::new()
                .keyid(false)
                .issuer(false)
                .build(&context)?,
        ];
        for extension in extensions {
            builder.append_extension(extension)?;
        }
        let digest = match self.key.id() {
            Id::ED25519 | Id::ED448 => MessageDigest::null(),
            _ => MessageDigest::sha512(),
        };
        builder.sign(&self.key, digest)?;

        // Brokers may trust only the root, so an intermediate CA goes along.
        let mut certificate = builder.build().to_pem()?;
        for above in X509::stack_from_pem(&self.pem)? {
            if !above.verify(&*above.public_key()?).unwrap_or(false) {
                certificate.extend(above.to_pem()?);
            }
        }
        let key = key.private_key_to_pem_pkcs8()?;
        Ok(Issued {
            certificate: Certificate { certificate, key },
            ca: self.pem.clone(),
        })
    }
}

/// OpenSSL's reader of PEM would try to decrypt a key, for as many rounds as the key asks.
fn private_key(pem: &[u8]) -> Result<PKey<Private>, ErrorStack> {
    let blocks = pem::parse_many(pem).unwrap_or_default();
    let key = blocks
        .iter()
        .find(|block| block.tag().ends_with("PRIVATE KEY"));
    PKey::private_key_from_der(key.map_or(&[], pem::Pem::contents))
}

fn pair(certificate: &[u8], key: &[u8]) -> Option<(X509, PKey<Private>)> {
    let certificate = X509::from_pem(certificate).ok()?;
    let key = private_key(key).ok()?;
    let matches = certificate.public_key().ok()?.public_eq(&key);
    matches.then_some((certificate, key))
}

fn timestamp(time: &Asn1TimeRef) -> Option<Timestamp> {
    let since = Asn1Time::from_unix(0).ok()?.diff(time).ok()?;
    Timestamp::from_second(i64::from(since.days) * 86_400 + i64::from(since.secs)).ok()
}

pub(super) fn validity(own: &Certificate) -> Option<Validity> {
    let (certificate, _) = pair(&own.certificate, &own.key)?;
    let mut names = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
    Some(Validity {
        common_name: str::from_utf8(names.next()?.data().as_slice())
            .ok()?
            .to_owned(),
        until: timestamp(certificate.not_after())?,
    })
}

pub(super) fn key_store(
    alias: &str,
    own: &Certificate,
    password: &Password,
) -> Result<Vec<u8>, ErrorStack> {
    let key = private_key(&own.key)?;
    let mut above = openssl::stack::Stack::new()?;
    for certificate in X509::stack_from_pem(&own.certificate)?.into_iter().skip(1) {
        above.push(certificate)?;
    }
    let mut store = Pkcs12::builder();
    store.name(alias).pkey(&key).ca(above);
    store.cert(&*X509::from_pem(&own.certificate)?);
    store.build2(&password.0)?.to_der()
}

/// 32 letters and digits, which no config format needs to escape.
pub(super) fn new_password() -> Result<Password, ErrorStack> {
    let mut password = String::new();
    while password.len() < 32 {
        let mut byte = [0];
        openssl::rand::rand_priv_bytes(&mut byte)?;
        let character = char::from(byte[0]);
        // A first digit could make YAML take it for a number.
        if character.is_ascii_alphabetic() || (character.is_ascii_digit() && !password.is_empty()) {
            password.push(character);
        }
    }
    Ok(Password(password))
}
