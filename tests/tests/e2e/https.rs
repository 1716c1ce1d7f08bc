//! Calling a webhook as any pod could, with no check of its certificate.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use openssl::ssl::{SslConnector, SslMethod, SslStream, SslVerifyMode};
use topickeeper_tests::{DEADLINE, Value};

pub fn connect(address: &str) -> SslStream<TcpStream> {
    static CONNECTOR: LazyLock<SslConnector> = LazyLock::new(|| {
        let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
        connector.set_verify(SslVerifyMode::NONE);
        connector.build()
    });
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    CONNECTOR.connect("webhook", socket).unwrap()
}

/// As PEM.
pub fn certificate(address: &str) -> String {
    let certificate = connect(address).ssl().peer_certificate().unwrap();
    String::from_utf8(certificate.to_pem().unwrap()).unwrap()
}

/// Sends the head of a request, such as `POST /convert`, whose body will have this length.
pub fn begin(address: &str, request: &str, length: usize) -> SslStream<TcpStream> {
    let mut stream = connect(address);
    let head = format!(
        "{request} HTTP/1.1\r\nhost: webhook\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

/// Sends the body, and gives the whole answer with its head.
pub fn finish(mut stream: SslStream<TcpStream>, body: &str) -> String {
    let mut answer = Vec::new();
    // A server that has answered early hangs up, and what it said still counts.
    let _ = stream.write_all(body.as_bytes());
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

pub fn post(address: &str, path: &str, body: &Value) -> String {
    let body = body.to_string();
    finish(begin(address, &format!("POST {path}"), body.len()), &body)
}
