//! The connections to the API server: kube's own layers, on sockets that send at once.
//!
//! kube leaves Nagle's algorithm on, and has no setting for it. The first request on a connection
//! then waits 40 ms for the server to acknowledge the end of the TLS handshake.

use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::retry::RetryPolicy;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::retry::RetryLayer;
use tower::{BoxError, ServiceBuilder};

pub(super) fn client(config: Config) -> kube::Result<Client> {
    // kube keeps its way through a proxy to itself.
    if config.proxy_url.is_some() {
        return Client::try_from(config);
    }
    let tls = config.openssl_https_connector_with_connector(sockets())?;
    let mut connector = TimeoutConnector::new(tls);
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_write_timeout(config.write_timeout);
    let pool = legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(RetryLayer::new(RetryPolicy::server_retry()))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}

fn sockets() -> HttpConnector {
    let mut sockets = HttpConnector::new();
    sockets.enforce_http(false);
    sockets.set_nodelay(true);
    sockets
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use http::{HeaderMap, Request, StatusCode, Uri};
    use parking_lot::Mutex;
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;
    use tower::ServiceExt;

    use super::*;

    async fn listen(scheme: &str, path: &str) -> (TcpListener, Uri) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}{path}", listener.local_addr().unwrap());
        (listener, url.parse().unwrap())
    }

    async fn ask(config: Config) -> kube::Result<String> {
        let request = Request::get("/version").body(Vec::new()).unwrap();
        client(config)?.request_text(request).await
    }

    #[tokio::test]
    async fn a_socket_sends_at_once() {
        let (_listener, url) = listen("https", "").await;
        let socket = sockets().oneshot(url).await.unwrap();
        assert!(socket.inner().nodelay().unwrap());
    }

    #[tokio::test]
    async fn a_request_that_is_throttled_is_sent_again_with_its_path_and_its_identity() {
        let (listener, url) = listen("http", "/clusters/a").await;
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let answer = async move |uri: Uri, headers: HeaderMap| {
            let header = |name| headers[name].to_str().unwrap();
            let (token, user) = (header("authorization"), header("impersonate-user"));
            log.lock().push(format!("{uri}, {token}, {user}"));
            match log.lock().len() {
                1 => (StatusCode::TOO_MANY_REQUESTS, "later"),
                _ => (StatusCode::OK, "now"),
            }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

        let mut config = Config::new(url);
        config.auth_info.token = Some("t".to_owned().into());
        config.auth_info.impersonate = Some("tenant".into());
        assert_eq!(ask(config).await.unwrap(), "now");
        assert_eq!(*seen.lock(), ["/clusters/a/version, Bearer t, tenant"; 2]);
    }

    #[tokio::test]
    async fn a_proxy_is_not_bypassed() {
        let (server, url) = listen("https", "").await;
        let (proxy, proxy_url) = listen("http", "").await;
        let mut config = Config::new(url);
        config.proxy_url = Some(proxy_url);
        let socket = tokio::select! {
            accepted = proxy.accept() => accepted.unwrap().0,
            _ = server.accept() => panic!("it went straight to the server"),
            ended = tokio::spawn(ask(config)) => panic!("it ended with {ended:?}"),
        };
        let line = BufReader::new(socket).lines().next_line().await.unwrap();
        let expected = format!("CONNECT {} HTTP/1.1", server.local_addr().unwrap());
        assert_eq!(line, Some(expected));
    }
}
