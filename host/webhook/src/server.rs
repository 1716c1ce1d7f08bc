//! The HTTPS server that the API server calls. It serves whatever routes it is given.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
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
use tokio_openssl::SslStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use topickeeper_inspect::OperatorArgs;
use topickeeper_settings::BadSetting;

use crate::Registration;
use crate::callers::Callers;
use crate::certificate::{Certificate, Source};
use crate::validation::Audience;

/// Where OLM mounts a webhook's certificate.
const OLM_FOLDER: &str = "/tmp/k8s-webhook-server/serving-certs";
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the 90 s after which the API server drops an idle connection, so that it never
/// sends a review on one that we are closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, clap::Args)]
pub struct ServerSettings {
    /// The address to serve HTTPS on. `[::]` is every address, of IPv4 too
    #[arg(
        long = "listen",
        id = "webhook_listen",
        env = "TOPICKEEPER_WEBHOOK_LISTEN",
        value_name = "ADDR",
        default_value = "[::]:9443"
    )]
    pub address: SocketAddr,

    /// The PEM certificate, followed by its chain. It is read again when it changes. By default the
    /// webhook's own under --registration, else /tmp/k8s-webhook-server/serving-certs/tls.crt
    #[arg(long, env = "TOPICKEEPER_TLS_CERT_FILE", value_name = "FILE")]
    pub tls_cert_file: Option<PathBuf>,

    /// The PEM key of that certificate. By default, tls.key in that folder of /tmp
    #[arg(long, env = "TOPICKEEPER_TLS_KEY_FILE", value_name = "FILE")]
    pub tls_key_file: Option<PathBuf>,

    /// The ValidatingWebhookConfiguration into which it writes its secret path and its certificate
    #[arg(
        long,
        env = "TOPICKEEPER_REGISTRATION",
        value_name = "NAME",
        requires = "registration_secret"
    )]
    pub registration: Option<String>,

    /// The Secret in which it keeps those, in the pod's namespace. It must exist, and starts empty
    #[arg(
        long,
        env = "TOPICKEEPER_REGISTRATION_SECRET",
        value_name = "NAME",
        requires = "registration"
    )]
    pub registration_secret: Option<String>,

    /// Give verdicts on /validate to any caller, where nothing but the API server can reach it
    #[arg(
        long,
        env = "TOPICKEEPER_TRUST_CALLERS",
        conflicts_with = "registration"
    )]
    pub trust_callers: bool,

    /// How long it goes on taking connections after SIGTERM, while its Service forgets the pod
    #[arg(long, env = "TOPICKEEPER_SHUTDOWN_DELAY", value_name = "DURATION", default_value = "5s", value_parser = humantime::parse_duration)]
    pub shutdown_delay: Duration,
}

impl ServerSettings {
    /// Who gets verdicts. Under `--registration`, this waits for the webhook's Secret.
    pub async fn audience(&self, operator: &OperatorArgs) -> anyhow::Result<Audience> {
        Ok(match (&self.registration, &self.registration_secret) {
            (Some(name), Some(secret)) => {
                let client = operator.client().await?;
                Audience::Registered(
                    Registration::keep(client, name, secret, !self.names_files()).await,
                )
            }
            _ if self.trust_callers || self.address.ip().is_loopback() => Audience::Anybody,
            _ => Audience::Nobody,
        })
    }

    fn names_files(&self) -> bool {
        self.tls_cert_file.is_some() || self.tls_key_file.is_some()
    }

    fn certificate(&self, audience: &Audience) -> Source {
        let file = |given: &Option<PathBuf>, name| {
            given.clone().unwrap_or(Path::new(OLM_FOLDER).join(name))
        };
        match audience {
            Audience::Registered(own) if !self.names_files() => Source::Own(own.clone()),
            _ => Source::Files([
                file(&self.tls_cert_file, "tls.crt"),
                file(&self.tls_key_file, "tls.key"),
            ]),
        }
    }
}

pub struct Server {
    listener: TcpListener,
    certificate: Arc<Certificate>,
}

impl Server {
    /// Checks the certificate before it takes the port.
    pub async fn bind(settings: &ServerSettings, audience: &Audience) -> anyhow::Result<Self> {
        let certificate = Certificate::load(settings.certificate(audience))
            .await
            .map_err(|error| BadSetting(format!("{error:#}")))?;
        let listener = topickeeper_settings::listen(settings.address)
            .and_then(TcpListener::from_std)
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
        let (callers, tasks, stopping) = (
            Arc::new(Callers::default()),
            TaskTracker::new(),
            CancellationToken::new(),
        );
        let accept = async {
            loop {
                match self.listener.accept().await {
                    Ok((socket, peer)) => {
                        let place = callers.admit(peer.ip());
                        let connection = connect(
                            socket,
                            self.certificate.clone(),
                            routes.clone(),
                            stopping.clone(),
                        );
                        tasks.spawn(async move {
                            if let Some(Err(error)) =
                                place.evicted.run_until_cancelled(connection).await
                            {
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
            never = accept => never,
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
