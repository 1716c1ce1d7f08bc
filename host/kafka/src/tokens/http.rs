//! The requests that fetch tokens and keys.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, ClientBuilder, RequestBuilder, StatusCode, Url};

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 20;

/// Leaves only RFC 3986's unreserved characters, which suits forms and AWS's signatures alike.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Sorted by name.
pub fn query(pairs: &[(&str, &str)]) -> String {
    let mut pairs = pairs.to_vec();
    pairs.sort_unstable();
    let pair = |(name, value): (&str, &str)| format!("{}={}", encode(name), encode(value));
    pairs.into_iter().map(pair).collect::<Vec<_>>().join("&")
}

pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address(url).is_some_and(|host| host.is_loopback())
}

/// A redirect is not followed, since the request holds a secret.
pub fn builder(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .timeout(TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    match is_loopback(url) {
        true => builder.no_proxy(),
        false => builder,
    }
}

/// `roots` are PEM. Without them, the system's count.
pub fn client(url: &Url, roots: Option<&str>) -> Result<Client, String> {
    let mut builder = builder(url);
    if let Some(pem) = roots {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).map_err(cause)?;
        builder = builder.tls_certs_only(roots);
    }
    builder.build().map_err(cause)
}

pub fn with_form(request: RequestBuilder, form: &[(&str, &str)]) -> RequestBuilder {
    let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    request.body(query(form))
}

/// The body of a successful answer. `code` finds the error's code in that of another, and nothing
/// else of it is shown: servers quote in their messages what they were sent.
pub async fn send(
    request: RequestBuilder,
    code: fn(&str) -> Option<String>,
) -> Result<String, String> {
    let mut response = request.send().await.map_err(cause)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        body.extend(chunk);
        if body.len() > MOST_BYTES {
            return Err(format!("its answer is over {} MiB", MOST_BYTES >> 20));
        }
    }
    let body = String::from_utf8_lossy(&body).into_owned();
    let is_word = |code: &String| {
        code.len() <= 40 && code.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    };
    match (response.status(), code(&body).filter(is_word)) {
        (StatusCode::OK, _) => Ok(body),
        (status, Some(code)) => Err(format!("it answered {status}: {code}")),
        (status, None) => Err(format!("it answered {status}")),
    }
}

/// reqwest's own text has the URL, which may be a signed one.
pub fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("it did not answer within {} s", TIMEOUT.as_secs());
    }
    let error = anyhow::Error::new(error.without_url());
    error.root_cause().to_string()
}
