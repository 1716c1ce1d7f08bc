//! One connection to one broker, with one request under way at a time.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

use super::tls::Tls;
use super::{Address, Trouble, outcome};
use crate::errors::{Failure, code};
use crate::ffi::TIMEOUT;

/// Room for some 400,000 partitions on the move. No length in a reply may exceed what is left of it.
const MOST_REPLY_BYTES: usize = 16 << 20;
/// For each address of a host, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Session {
    stream: Box<dyn Stream>,
    client_id: String,
    correlation: i32,
    /// By key.
    versions: BTreeMap<i16, RangeInclusive<i16>>,
}

impl Session {
    pub(super) fn open(
        address: &Address,
        tls: Option<&Tls>,
        client_id: &str,
    ) -> Result<Self, Trouble> {
        let socket = connect(address).map_err(lost)?;
        let mut session = Self {
            stream: match tls {
                Some(tls) => Box::new(tls.connect(&address.0, socket)?),
                None => Box::new(socket),
            },
            client_id: client_id.to_owned(),
            correlation: 0,
            versions: BTreeMap::new(),
        };
        session.greet()?;
        Ok(session)
    }

    /// Asks which requests the broker offers, which also shows that it is reading.
    pub(super) fn greet(&mut self) -> Result<(), Failure> {
        let answer = self.exchange(&ApiVersionsRequest::default(), 0)?;
        outcome(answer.error_code, None)?;
        let offers = answer.api_keys.into_iter();
        let offers = offers.map(|api| (api.api_key, api.min_version..=api.max_version));
        self.versions = offers.collect();
        Ok(())
    }

    /// Sends the request once, in the highest version that both sides know. After a failure, the
    /// session is not to be used again.
    pub fn call<R: Request>(&mut self, request: &R) -> Result<R::Response, Trouble> {
        self.call_in(R::VERSIONS.min..=R::VERSIONS.max, request)
    }

    /// For a request whose fields only these versions have.
    pub fn call_in<R: Request>(
        &mut self,
        versions: RangeInclusive<i16>,
        request: &R,
    ) -> Result<R::Response, Trouble> {
        let least = *versions.start();
        let offered = self.versions.get(&R::KEY);
        let common = offered.and_then(|offered| versions.rev().find(|v| offered.contains(v)));
        let Some(version) = common else {
            let name = ApiKey::try_from(R::KEY).map_or(String::new(), |key| format!("{key:?}"));
            return Err(Trouble::Unable(format!(
                "this Kafka does not offer version {least} of {name}"
            )));
        };
        Ok(self.exchange(request, version)?)
    }

    fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Failure> {
        self.correlation = self.correlation.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation)
            .with_client_id(Some(self.client_id.clone().into()));
        let mut frame = vec![0; 4];
        header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version))
            .map_err(|error| Failure::new(code::INVALID_REQUEST, error.to_string()))?;
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        self.stream.write_all(&frame).map_err(lost)?;

        let (deadline, mut length) = (Instant::now() + TIMEOUT, [0; 4]);
        self.receive(&mut length, deadline)?;
        let length = usize::try_from(i32::from_be_bytes(length)).map_err(|_| malformed())?;
        if length > MOST_REPLY_BYTES {
            let text = format!("Kafka's answer is longer than {MOST_REPLY_BYTES} bytes.");
            return Err(Failure::new(code::NETWORK, text));
        }
        let mut reply = vec![0; length];
        self.receive(&mut reply, deadline)?;
        let mut reply = Bytes::from(reply);
        match ResponseHeader::decode(&mut reply, R::Response::header_version(version)) {
            Ok(header) if header.correlation_id == self.correlation => {
                R::Response::decode(&mut reply, version).map_err(|_| malformed())
            }
            _ => Err(malformed()),
        }
    }

    fn receive(&mut self, bytes: &mut [u8], deadline: Instant) -> Result<(), Failure> {
        let (length, mut filled) = (bytes.len(), 0);
        while filled < length {
            match self.stream.read(&mut bytes[filled..]) {
                Ok(0) => return Err(Failure::no_answer()),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(lost(error)),
            }
            // The socket's own limit starts again with each byte.
            if filled < length && Instant::now() > deadline {
                return Err(Failure::no_answer());
            }
        }
        Ok(())
    }
}

fn connect((host, port): &Address) -> std::io::Result<TcpStream> {
    let mut socket = Err(ErrorKind::NotFound.into());
    for address in (host.as_str(), *port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let socket = socket?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    Ok(socket)
}

fn malformed() -> Failure {
    Failure::new(
        code::NETWORK,
        "Kafka's answer does not follow its protocol.",
    )
}

pub(super) fn lost(error: impl std::fmt::Display) -> Failure {
    tracing::debug!(%error, "a connection to Kafka failed");
    Failure::no_answer()
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    fn failure_after(reply: &'static [u8]) -> Failure {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = (
            "127.0.0.1".to_owned(),
            listener.local_addr().unwrap().port(),
        );
        let broker = std::thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            client.write_all(reply).unwrap();
            client
        });
        let Err(Trouble::Failed(failure)) = Session::open(&address, None, "tests") else {
            panic!("{reply:?} passed for an answer");
        };
        broker.join().unwrap();
        failure
    }

    #[test]
    fn what_is_no_answer_to_our_request_is_refused() {
        let too_long = Failure::new(
            code::NETWORK,
            "Kafka's answer is longer than 16777216 bytes.",
        );
        assert_eq!(failure_after(b"HTTP/1.1 400"), too_long);
        assert_eq!(failure_after(&[255; 4]), malformed());
        let to_another = &[0, 0, 0, 10, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0];
        assert_eq!(failure_after(to_another), malformed());
        let endless = &[0, 0, 0, 10, 0, 0, 0, 1, 0, 0, 127, 255, 255, 255];
        assert_eq!(failure_after(endless), malformed());
    }
}
