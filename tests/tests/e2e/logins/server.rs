//! A small HTTP server on loopback, which stands in for an issuer or for AWS.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use openssl::ssl::{SslAcceptor, SslMethod};
use parking_lot::Mutex;
use reqwest::Url;
use topickeeper_tests::Port;
use topickeeper_tests::pki::Identity;

#[derive(Clone, Debug)]
pub struct Request {
    /// The path and the query.
    pub target: String,
    pub authorization: String,
    /// Of the query and of the form in the body.
    pub fields: BTreeMap<String, String>,
}

pub struct Server {
    pub url: String,
    port: Port,
    requests: Arc<Mutex<Vec<Request>>>,
    is_stopped: Arc<AtomicBool>,
}

impl Server {
    /// It speaks HTTPS if it has an identity.
    pub fn start(
        identity: Option<Identity>,
        answer: impl Fn(&Request) -> (u16, String) + Send + 'static,
    ) -> Server {
        let port = Port::free();
        let listener = TcpListener::bind(port.address()).unwrap();
        let scheme = if identity.is_some() { "https" } else { "http" };
        let server = Server {
            url: format!("{scheme}://{}", port.address()),
            port,
            requests: Arc::default(),
            is_stopped: Arc::default(),
        };
        let tls = identity.map(|identity| {
            let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
            tls.set_private_key(&identity.key).unwrap();
            tls.set_certificate(&identity.chain[0]).unwrap();
            tls.build()
        });
        let (requests, is_stopped) = (server.requests.clone(), server.is_stopped.clone());
        std::thread::spawn(move || {
            let answer = |request: Request| {
                let answered = answer(&request);
                requests.lock().push(request);
                answered
            };
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !is_stopped.load(Ordering::Relaxed)) {
                match &tls {
                    Some(tls) => tls.accept(client).ok().and_then(|tls| serve(tls, answer)),
                    None => serve(client, answer),
                };
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        // This wakes the thread that accepts, which then ends.
        let _ = TcpStream::connect(self.port.address());
    }
}

pub fn fields(query: &str) -> BTreeMap<String, String> {
    let url = Url::parse(&format!("x:?{query}")).unwrap();
    url.query_pairs().into_owned().collect()
}

fn serve(stream: impl Read + Write, answer: impl Fn(Request) -> (u16, String)) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let lines = stream.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        let found = headers.find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map_or("", |(_, value)| value)
    };
    let target = head.first()?.split(' ').nth(1)?;
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    stream.read_exact(&mut body).ok()?;
    let mut all = fields(target.split_once('?').map_or("", |(_, query)| query));
    if header("content-type") == "application/x-www-form-urlencoded" {
        all.extend(fields(&String::from_utf8(body).ok()?));
    }
    let (status, body) = answer(Request {
        target: target.to_owned(),
        authorization: header("authorization").to_owned(),
        fields: all,
    });
    let length = body.len();
    let head = "location: /moved\r\nconnection: close";
    let text = format!("HTTP/1.1 {status} X\r\n{head}\r\ncontent-length: {length}\r\n\r\n{body}");
    stream.get_mut().write_all(text.as_bytes()).ok()
}
