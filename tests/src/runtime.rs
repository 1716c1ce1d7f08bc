//! The bridge from synchronous tests to asynchronous clients.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .expect("a runtime")
});

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// A client for loopback. It has no trust store, which would take longer to load than most tests run.
pub(crate) fn http_client(roots: Vec<reqwest::Certificate>) -> reqwest::Client {
    let builder = reqwest::Client::builder()
        .no_proxy()
        .timeout(Duration::from_secs(60));
    builder
        .tls_certs_only(roots)
        .build()
        .expect("an HTTP client")
}

/// The status and body of a plain HTTP GET, or why there was no answer.
pub fn http_get(url: &str) -> Result<(u16, String), String> {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| http_client(Vec::new()));
    send(CLIENT.get(url).timeout(Duration::from_secs(10)))
}

pub(crate) fn send(request: reqwest::RequestBuilder) -> Result<(u16, String), String> {
    let answer = block_on(async {
        let response = request.send().await?;
        Ok::<_, reqwest::Error>((response.status().as_u16(), response.text().await?))
    });
    answer.map_err(|error| format!("{error:?}"))
}
