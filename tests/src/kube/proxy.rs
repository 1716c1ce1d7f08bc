//! A loopback proxy through which one client sees the API server lag, fail or lose replies.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use futures::StreamExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use openssl::ssl::{Ssl, SslAcceptor, SslContext, SslFiletype, SslMethod};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;

use super::server::Kube;
use crate::port::Port;
use crate::runtime::block_on;

const LONGEST_DELAY_MS: u64 = 600;
const STALL: Duration = Duration::from_secs(1);

/// An error ends the connection with no reply.
type HangUp = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ApiTrouble {
    /// Requests, replies and watch events each wait for a time of their own, and so change order.
    Delay,
    /// Half of the writes that succeed get a closed connection or a 500 for a reply.
    LoseReplies,
    /// Half of the requests get this status, and do not reach the server.
    Refuse(u16),
    /// Open watches end as if their time were up, and new ones wait.
    HoldWatches,
    HoldWrites,
    /// The same, once [`ProxyCounts::writes`] has reached this number. Events pass.
    HoldWritesFrom(usize),
    /// Requests with this text in their path are never answered, not even after the trouble.
    Swallow(&'static str),
}

/// What a proxy has seen and done so far.
#[derive(Debug, Default, Clone, Copy)]
pub struct ProxyCounts {
    pub requests: usize,
    /// The writes that have come, apart from Events.
    pub writes: usize,
    pub delayed: usize,
    pub lost: usize,
    pub refused: usize,
    pub held: usize,
    /// Watches that the server itself ended with 410.
    pub expired: usize,
    /// Requests that found the server down.
    pub unreachable: usize,
    /// Writes that the server itself failed, or left unanswered for a second.
    pub stalled: usize,
}

pub struct ApiProxy {
    port: Port,
    shared: Arc<Shared>,
    listening: AbortHandle,
}

struct Shared {
    kube: Kube,
    trouble: watch::Sender<Option<ApiTrouble>>,
    random: Mutex<fastrand::Rng>,
    counts: Mutex<ProxyCounts>,
    connections: Mutex<JoinSet<Result<(), HangUp>>>,
}

impl Kube {
    /// A new proxy that makes no trouble yet. It has the API server's own certificate.
    pub fn proxy(&self, seed: u64) -> ApiProxy {
        let file = |name: &str| self.servers.dir.join(name);
        let tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).and_then(|mut tls| {
            tls.set_certificate_chain_file(file("server.crt"))?;
            tls.set_private_key_file(file("server.key"), SslFiletype::PEM)?;
            Ok(tls.build().into_context())
        });
        let tls = tls.expect("OpenSSL takes the certificate");
        let shared = Arc::new(Shared {
            kube: self.clone(),
            trouble: watch::Sender::new(None),
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
            counts: Mutex::default(),
            connections: Mutex::default(),
        });
        let port = Port::free();
        let listening = block_on(async {
            let listener = TcpListener::bind(port.address()).await;
            let listener = listener.expect("the port is reserved");
            tokio::spawn(shared.clone().accept(listener, tls)).abort_handle()
        });
        ApiProxy {
            port,
            shared,
            listening,
        }
    }
}

impl ApiProxy {
    pub fn url(&self) -> String {
        format!("https://{}", self.port.address())
    }

    /// It lasts until the next one, or [`ApiProxy::calm`].
    pub fn make(&self, trouble: ApiTrouble) {
        self.shared.trouble.send_replace(Some(trouble));
    }

    pub fn calm(&self) {
        self.shared.trouble.send_replace(None);
    }

    /// Cuts every open connection.
    pub fn hang_up(&self) {
        self.shared.connections.lock().abort_all();
    }

    pub fn counts(&self) -> ProxyCounts {
        *self.shared.counts.lock()
    }
}

impl Drop for ApiProxy {
    fn drop(&mut self) {
        self.listening.abort();
        self.hang_up();
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener, tls: SslContext) {
        loop {
            let (socket, _) = listener.accept().await.expect("a connection");
            let mut connections = self.connections.lock();
            while connections.try_join_next().is_some() {}
            connections.spawn(self.clone().serve(socket, tls.clone()));
        }
    }

    async fn serve(self: Arc<Self>, socket: TcpStream, tls: SslContext) -> Result<(), HangUp> {
        socket.set_nodelay(true)?;
        let mut stream = SslStream::new(Ssl::new(&tls)?, socket)?;
        Pin::new(&mut stream).accept().await?;
        let service = service_fn(move |request| self.clone().pass(request));
        let http = hyper::server::conn::http1::Builder::new();
        Ok(http.serve_connection(TokioIo::new(stream), service).await?)
    }

    async fn pass(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, HangUp> {
        let (head, body) = request.into_parts();
        let body = to_bytes(Body::new(body), usize::MAX).await?;
        let is_write = head.method != Method::GET;
        let is_watch = head.uri.query().is_some_and(|q| q.contains("watch=true"));
        let is_counted = is_write && !head.uri.path().contains("/events");
        let earlier_writes = {
            let mut counts = self.counts.lock();
            counts.requests += 1;
            let earlier = counts.writes;
            counts.writes += usize::from(is_counted);
            earlier
        };

        let trouble = *self.trouble.borrow();
        match trouble {
            Some(ApiTrouble::Refuse(code)) if self.toss() => {
                self.counts.lock().refused += 1;
                return refusal(code);
            }
            Some(ApiTrouble::Swallow(part)) if head.uri.path().contains(part) => {
                self.counts.lock().held += 1;
                return std::future::pending().await;
            }
            Some(ApiTrouble::HoldWatches) if is_watch => self.hold(trouble).await?,
            Some(ApiTrouble::HoldWrites) if is_write => self.hold(trouble).await?,
            Some(ApiTrouble::HoldWritesFrom(first)) if is_counted && earlier_writes >= first => {
                self.hold(trouble).await?
            }
            _ => self.dawdle().await,
        }
        let url = format!("{}{}", self.kube.url(), head.uri);
        let request = self.kube.servers.http.request(head.method, url);
        // The client's usual limit would cut watches short.
        let request = request.timeout(Duration::from_secs(3600));
        let request = request.headers(head.headers).body(body);
        let answer = self.send(request, is_write).await?;

        let took_effect = is_write && answer.status().is_success();
        if trouble == Some(ApiTrouble::LoseReplies) && took_effect && self.toss() {
            self.counts.lock().lost += 1;
            return if self.toss() {
                refusal(500)
            } else {
                Err("the reply is lost".into())
            };
        }
        self.dawdle().await;
        let (status, headers) = (answer.status(), answer.headers().clone());
        let mut response = Response::new(if is_watch {
            self.watch(answer)
        } else {
            Body::from(answer.bytes().await?)
        });
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    async fn send(
        &self,
        request: reqwest::RequestBuilder,
        is_write: bool,
    ) -> reqwest::Result<reqwest::Response> {
        let mut sending = pin!(request.send());
        let early = timeout(STALL, &mut sending).await.ok();
        let failed = |answer: &reqwest::Response| answer.status().is_server_error();
        let stalled = early
            .as_ref()
            .is_none_or(|sent| sent.as_ref().is_ok_and(failed));
        self.counts.lock().stalled += usize::from(is_write && stalled);
        let sent = match early {
            Some(sent) => sent,
            None => sending.await,
        };
        sent.inspect_err(|_| self.counts.lock().unreachable += 1)
    }

    /// Passes on whole events only, so that it can end between any two.
    fn watch(self: Arc<Self>, answer: reqwest::Response) -> Body {
        let mut trouble = self.trouble.subscribe();
        let held = async move {
            let _ = trouble
                .wait_for(|now| *now == Some(ApiTrouble::HoldWatches))
                .await;
        };
        let mut rest = Vec::new();
        let lines = answer.bytes_stream().take_until(held).map(move |chunk| {
            rest.extend_from_slice(&chunk?);
            let whole = rest.iter().rposition(|&byte| byte == b'\n');
            Ok::<Bytes, HangUp>(rest.drain(..whole.map_or(0, |last| last + 1)).collect())
        });
        Body::from_stream(lines.then(move |lines| {
            let shared = self.clone();
            async move {
                let lines = lines?;
                let expired = String::from_utf8_lossy(&lines).contains(r#""code":410"#);
                shared.counts.lock().expired += usize::from(expired);
                shared.dawdle().await;
                Ok::<_, HangUp>(lines)
            }
        }))
    }

    async fn hold(&self, trouble: Option<ApiTrouble>) -> Result<(), HangUp> {
        self.counts.lock().held += 1;
        self.trouble
            .subscribe()
            .wait_for(|now| *now != trouble)
            .await?;
        Ok(())
    }

    async fn dawdle(&self) {
        if *self.trouble.borrow() == Some(ApiTrouble::Delay) {
            self.counts.lock().delayed += 1;
            let delay = self.random.lock().u64(..LONGEST_DELAY_MS);
            sleep(Duration::from_millis(delay)).await;
        }
    }

    fn toss(&self) -> bool {
        self.random.lock().bool()
    }
}

/// In the API server's own form.
fn refusal(code: u16) -> Result<Response<Body>, HangUp> {
    let mut response = Response::builder()
        .status(code)
        .header("content-type", "application/json");
    let mut reason = "InternalError";
    if code == 429 {
        (response, reason) = (response.header("retry-after", "1"), "TooManyRequests");
    }
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "message": "the proxy made this up", "reason": reason, "code": code,
    });
    Ok(response.body(Body::from(status.to_string()))?)
}
