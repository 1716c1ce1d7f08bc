//! The server's certificate, which follows its files.

use anyhow::Context;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::X509;
use tokio::sync::Mutex;

use super::ServerSettings;

pub(super) struct Certificate {
    settings: ServerSettings,
    /// The contents of the two files as they were last seen, and the last pair that worked.
    state: Mutex<([Vec<u8>; 2], SslAcceptor)>,
}

impl Certificate {
    pub(super) async fn load(settings: &ServerSettings) -> anyhow::Result<Self> {
        let files = read(settings).await?;
        let acceptor = acceptor(&files)?;
        Ok(Self {
            settings: settings.clone(),
            state: Mutex::new((files, acceptor)),
        })
    }

    /// Reads both files, which is cheap beside a handshake. While they are missing or do not
    /// match, as in the middle of a renewal, the last good pair is used.
    pub(super) async fn current(&self) -> SslAcceptor {
        let mut state = self.state.lock().await;
        let files = read(&self.settings).await.unwrap_or_default();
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

async fn read(settings: &ServerSettings) -> anyhow::Result<[Vec<u8>; 2]> {
    let read = async |flag: &str, path: &std::path::Path| {
        tokio::fs::read(path)
            .await
            .with_context(|| format!("cannot read {flag} {}", path.display()))
    };
    Ok([
        read("--tls-cert-file", &settings.tls_cert_file).await?,
        read("--tls-key-file", &settings.tls_key_file).await?,
    ])
}

fn acceptor([certificates, key]: &[Vec<u8>; 2]) -> anyhow::Result<SslAcceptor> {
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
