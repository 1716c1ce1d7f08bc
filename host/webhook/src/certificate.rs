//! The server's certificate, which follows its files or the webhook's own Secret.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::X509;
use tokio::sync::Mutex;

use crate::Registration;

/// A chain of certificates and its key, as PEM.
pub(crate) type Pair = [Vec<u8>; 2];

pub(crate) enum Source {
    Files([PathBuf; 2]),
    Own(Arc<Registration>),
}

pub(super) struct Certificate {
    source: Source,
    /// The pair as it was last seen, and the last one that worked.
    state: Mutex<(Pair, SslAcceptor)>,
}

impl Certificate {
    pub(super) async fn load(source: Source) -> anyhow::Result<Self> {
        let files = read(&source).await?;
        let acceptor = acceptor(&files)?;
        Ok(Self {
            source,
            state: Mutex::new((files, acceptor)),
        })
    }

    /// Reads both files, which is cheap beside a handshake. While they are missing or do not
    /// match, as in the middle of a renewal, the last good pair is used.
    pub(super) async fn current(&self) -> SslAcceptor {
        let mut state = self.state.lock().await;
        let files = read(&self.source).await.unwrap_or_default();
        if files != state.0 {
            match acceptor(&files) {
                Ok(new) => {
                    tracing::info!("reloaded the certificate");
                    state.1 = new;
                }
                Err(error) => tracing::warn!("keeping the certificate in use: {error:#}"),
            }
            state.0 = files;
        }
        state.1.clone()
    }
}

async fn read(source: &Source) -> anyhow::Result<Pair> {
    let [certificate, key] = match source {
        Source::Files(paths) => paths,
        Source::Own(registration) => return Ok(registration.current().pair.clone()),
    };
    let read = async |flag: &str, path: &std::path::Path| {
        tokio::fs::read(path)
            .await
            .with_context(|| format!("cannot read {flag} {}", path.display()))
    };
    Ok([
        read("--tls-cert-file", certificate).await?,
        read("--tls-key-file", key).await?,
    ])
}

pub(crate) fn acceptor([certificates, key]: &Pair) -> anyhow::Result<SslAcceptor> {
    let mut chain = X509::stack_from_pem(certificates)
        .unwrap_or_default()
        .into_iter();
    let own = chain
        .next()
        .context("--tls-cert-file holds no PEM certificate")?;
    // Given no passphrase, OpenSSL would ask for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(key, b"")
        .ok()
        .context("--tls-key-file holds no unencrypted PEM key")?;
    anyhow::ensure!(
        own.public_key()?.public_eq(&key),
        "--tls-key-file is not the key of --tls-cert-file"
    );
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    builder.set_certificate(&own)?;
    builder.set_private_key(&key)?;
    chain.try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
    Ok(builder.build())
}
