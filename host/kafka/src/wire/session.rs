//! One connection to one broker, with one request under way at a time.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::codec::{Decoder, Encoder, malformed};
use super::messages::outcome;
use super::tls::Tls;
use super::{Address, Api, Trouble};
use crate::errors::{Failure, code};
use crate::ffi::TIMEOUT;

/// Room for some 400,000 partitions on the move.
const MOST_REPLY_BYTES: usize = 16 << 20;
/// For each address of a host, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

const API_VERSIONS: Api = Api {
    name: "ApiVersions",
    key: 18,
    version: 0,
    is_flexible: false,
};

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
        self.versions = self.call(API_VERSIONS, &Encoder::default(), |mut answer| {
            outcome(answer.i16()?, b"")?;
            let mut versions = BTreeMap::new();
            for _ in 0..answer.i32()? {
                versions.insert(answer.i16()?, answer.i16()?..=answer.i16()?);
            }
            Ok(versions)
        })?;
        Ok(())
    }

    pub(super) fn offers(&self, api: Api) -> bool {
        let versions = self.versions.get(&api.key);
        versions.is_some_and(|versions| versions.contains(&api.version))
    }

    /// Sends the request once. After an error, the session is not to be used again.
    pub(super) fn call<T>(
        &mut self,
        api: Api,
        body: &Encoder,
        read: impl FnOnce(Decoder) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.correlation = self.correlation.wrapping_add(1);
        let mut request = Encoder::default();
        request.i16(api.key).i16(api.version);
        request.i32(self.correlation).string(&self.client_id);
        if api.is_flexible {
            request.no_tags();
        }
        let mut frame = Encoder::default();
        frame.bytes(&request.raw(&body.0).0);
        self.stream.write_all(&frame.0).map_err(lost)?;

        let deadline = Instant::now() + TIMEOUT;
        let length = Decoder(&self.receive(4, deadline)?).i32()?;
        let length = usize::try_from(length).map_err(|_| malformed())?;
        if length > MOST_REPLY_BYTES {
            let text = format!("Kafka's answer is longer than {MOST_REPLY_BYTES} bytes.");
            return Err(Failure::new(code::NETWORK, text));
        }
        let reply = self.receive(length, deadline)?;
        let mut answer = Decoder(&reply);
        if answer.i32()? != self.correlation {
            return Err(malformed());
        }
        if api.is_flexible {
            answer.skip_tags()?;
        }
        read(answer)
    }

    fn receive(&mut self, length: usize, deadline: Instant) -> Result<Vec<u8>, Failure> {
        let (mut bytes, mut filled) = (vec![0; length], 0);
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
        Ok(bytes)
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
