//! The HTTPS server that the API server calls. It serves whatever routes it is given.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use openssl::ssl::Ssl;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_openssl::SslStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use topickeeper_settings::BadSetting;

use crate::certificate::Certificate;

const MAX_CONNECTIONS: usize = 512;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the 90 s after which the API server drops an idle connection, so that it never
/// sends a review on one that we are closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

/// The default files are where OLM mounts a webhook's certificate.
#[derive(Debug, Clone, clap::Args)]
pub struct ServerSettings {
    /// The address to serve HTTPS on
    #[arg(
        long = "listen",
        id = "webhook_listen",
        env = "TOPICKEEPER_WEBHOOK_LISTEN",
        value_name = "ADDR",
        default_value = "0.0.0.0:9443"
    )]
    pub address: SocketAddr,

    /// The PEM certificate, followed by its chain. It is read again when it changes
    #[arg(
        long,
        env = "TOPICKEEPER_TLS_CERT_FILE",
        value_name = "FILE",
        default_value = "/tmp/k8s-webhook-server/serving-certs/tls.crt"
    )]
    pub tls_cert_file: PathBuf,

    /// The PEM key of that certificate
    #[arg(
        long,
        env = "TOPICKEEPER_TLS_KEY_FILE",
        value_name = "FILE",
        default_value = "/tmp/k8s-webhook-server/serving-certs/tls.key"
    )]
    pub tls_key_file: PathBuf,
}

pub struct Server {
    listener: TcpListener,
    certificate: Arc<Certificate>,
}

impl Server {
    /// Checks the certificate before it takes the port.
    pub async fn bind(settings: &ServerSettings) -> anyhow::Result<Self> {
        let certificate = Certificate::load(settings)
            .await
            .map_err(|error| BadSetting(format!("{error:#}")))?;
        let listener = TcpListener::bind(settings.address)
            .await
            .with_context(|| format!("cannot listen on {}", settings.address))?;
        tracing::info!(address = %listener.local_addr()?, "serving webhooks");
        Ok(Self {
            listener,
            certificate: Arc::new(certificate),
        })
    }

    /// Serves `routes` and `/healthz`. After `stop`, requests under way are finished.
    pub async fn serve(self, routes: Router, stop: impl Future<Output = ()>) {
        let routes = routes.route("/healthz", get(async || "ok\n"));
        let (room, tasks, stopping) = (
            Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            TaskTracker::new(),
            CancellationToken::new(),
        );
        let accept = async {
            while let Ok(place) = room.clone().acquire_owned().await {
                match self.listener.accept().await {
                    Ok((socket, peer)) => {
                        let connection = connect(
                            socket,
                            self.certificate.clone(),
                            routes.clone(),
                            stopping.clone(),
                        );
                        tasks.spawn(async move {
                            if let Err(error) = connection.await {
                                tracing::debug!(%peer, "a connection failed: {error:#}");
                            }
                            drop(place);
                        });
                    }
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = stop => {}
        }
        drop(self.listener);
        stopping.cancel();
        tasks.close();
        if tokio::time::timeout(DRAIN_TIMEOUT, tasks.wait())
            .await
            .is_err()
        {
            tracing::warn!("stopped with requests unanswered");
        }
    }
}

async fn connect(
    socket: TcpStream,
    certificate: Arc<Certificate>,
    routes: Router,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    socket.set_nodelay(true)?;
    let mut stream = SslStream::new(Ssl::new(certificate.current().await.context())?, socket)?;
    tokio::time::timeout(HANDSHAKE_TIMEOUT, Pin::new(&mut stream).accept()).await??;
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)));
    tokio::select! {
        ended = connection.as_mut() => return Ok(ended?),
        () = stopping.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    Ok(connection.await?)
}
