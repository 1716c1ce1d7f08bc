//! TLS as librdkafka's `ssl.*` properties describe it.

use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, ensure};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::PKey;
use openssl::ssl::{
    HandshakeError, SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslStream,
    SslVerifyMode,
};
use openssl::x509::store::{X509Lookup, X509Store, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};

use super::session::lost;
use super::{Properties, Trouble};

pub struct Tls {
    connector: SslConnector,
    checks_host: bool,
}

impl Tls {
    pub fn new(properties: &Properties) -> Result<Self, String> {
        let connector = connector(properties)
            .map_err(|error| format!("its TLS settings cannot be used: {error:#}"))?;
        let check = get(properties, "ssl.endpoint.identification.algorithm");
        Ok(Self {
            connector,
            checks_host: !check.is_some_and(|check| check.eq_ignore_ascii_case("none")),
        })
    }

    pub fn connect(&self, host: &str, socket: TcpStream) -> Result<SslStream<TcpStream>, Trouble> {
        let configuration = self.connector.configure().map_err(lost)?;
        let connected = configuration
            .verify_hostname(self.checks_host)
            .connect(host, socket);
        connected.map_err(|error| match error {
            HandshakeError::Failure(stream)
                if stream.ssl().verify_result() != X509VerifyResult::OK =>
            {
                let cause = stream.ssl().verify_result();
                Trouble::Unable(format!("the broker's certificate is not trusted: {cause}"))
            }
            error => lost(error).into(),
        })
    }
}

fn get<'a>(properties: &'a Properties, key: &str) -> Option<&'a str> {
    properties
        .get(key)
        .map(String::as_str)
        .filter(|value| !value.is_empty())
}

fn connector(properties: &Properties) -> anyhow::Result<SslConnector> {
    let get = |key| get(properties, key);
    ensure!(
        get("ssl.engine.location").is_none(),
        "they name an OpenSSL engine"
    );
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    builder.set_cert_store(trust(properties)?);
    identify(&mut builder, properties)?;
    let is_off = |value: &str| ["false", "f", "0"].contains(&&*value.to_ascii_lowercase());
    if get("enable.ssl.certificate.verification").is_some_and(is_off) {
        builder.set_verify(SslVerifyMode::NONE);
    }
    if let Some(list) = get("ssl.cipher.suites") {
        builder.set_cipher_list(list)?;
    }
    if let Some(list) = get("ssl.curves.list") {
        builder.set_groups_list(list)?;
    }
    if let Some(list) = get("ssl.sigalgs.list") {
        builder.set_sigalgs_list(list)?;
    }
    Ok(builder.build())
}

/// The system's roots count only when no others are named.
fn trust(properties: &Properties) -> anyhow::Result<X509Store> {
    let mut store = X509StoreBuilder::new()?;
    let pem = get(properties, "ssl.ca.pem");
    let location = get(properties, "ssl.ca.location").filter(|location| *location != "probe");
    let mut locations: Vec<_> = location.map(Into::into).into_iter().collect();
    if let Some(pem) = pem {
        for certificate in X509::stack_from_pem(pem.as_bytes())? {
            store.add_cert(certificate)?;
        }
    } else if location.is_none() {
        let system = openssl_probe::probe();
        locations.extend(system.cert_file.into_iter().chain(system.cert_dir));
    }
    for location in &locations {
        let text = location.to_str().context("a path is not UTF-8")?;
        if Path::is_dir(location) {
            let lookup = store.add_lookup(X509Lookup::hash_dir())?;
            lookup.add_dir(text, SslFiletype::PEM)?;
        } else {
            let lookup = store.add_lookup(X509Lookup::file())?;
            lookup.load_cert_file(text, SslFiletype::PEM)?;
        }
    }
    if let Some(path) = get(properties, "ssl.crl.location") {
        let lookup = store.add_lookup(X509Lookup::file())?;
        lookup.load_crl_file(path, SslFiletype::PEM)?;
        store.set_flags(X509VerifyFlags::CRL_CHECK)?;
    }
    Ok(store.build())
}

/// As in librdkafka, a key store wins over PEM text, and that over a PEM file.
fn identify(builder: &mut SslConnectorBuilder, properties: &Properties) -> anyhow::Result<()> {
    let get = |key| get(properties, key);
    let pem = |text, file| match (get(text), get(file)) {
        (Some(text), _) => Ok(Some(text.as_bytes().to_vec())),
        (None, path) => path.map(std::fs::read).transpose().context(file),
    };
    let (chain, key) = if let Some(path) = get("ssl.keystore.location") {
        let store = Pkcs12::from_der(&std::fs::read(path).context("ssl.keystore.location")?)?;
        let store = store.parse2(get("ssl.keystore.password").unwrap_or_default())?;
        let chain = store.cert.into_iter().chain(store.ca.into_iter().flatten());
        (chain.collect(), store.pkey)
    } else {
        let chain = pem("ssl.certificate.pem", "ssl.certificate.location")?;
        let chain = chain.map(|pem| X509::stack_from_pem(&pem)).transpose()?;
        let password = get("ssl.key.password").unwrap_or_default().as_bytes();
        let key = pem("ssl.key.pem", "ssl.key.location")?;
        let key = key.map(|pem| PKey::private_key_from_pem_passphrase(&pem, password));
        (chain.unwrap_or_default(), key.transpose()?)
    };
    let mut chain = chain.into_iter();
    if let (Some(own), Some(key)) = (chain.next(), key) {
        builder.set_certificate(&own)?;
        builder.set_private_key(&key)?;
        chain.try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
    }
    Ok(())
}
