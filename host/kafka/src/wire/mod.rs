//! A connection of our own, for the requests that rdkafka cannot make. It takes librdkafka's
//! properties, and its tokens, so it has the same login.

mod bearer;
mod sasl;
mod session;
mod tls;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::protocol::{Request, StrBytes};
use parking_lot::Mutex;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use self::sasl::Login;
pub use self::session::Session;
use self::tls::Tls;
use crate::errors::{Failure, code};
use crate::tokens::Tokens;

/// A firewall may forget a connection that has been idle for longer.
const MOST_IDLE: Duration = Duration::from_secs(30);
/// How long the controller may work on a request.
pub const TIMEOUT_MS: i32 = crate::ffi::TIMEOUT.as_millis() as i32;
/// Of an error's message. A status shows less than this.
const MOST_TEXT: usize = 4096;

type Properties = BTreeMap<String, String>;

/// A broker's host and port.
pub type Address = (String, u16);

#[derive(Debug)]
pub enum Trouble {
    /// This connection cannot make the request, for the reason given. Nothing was sent.
    Unable(String),
    Failed(Failure),
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Unable(cause) => Self::new(code::LOCAL_UNSUPPORTED_FEATURE, cause),
            Trouble::Failed(failure) => failure,
        }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub struct Wire {
    client_id: String,
    security: Result<(Option<Tls>, Option<Login>), String>,
    tokens: Option<Arc<Tokens>>,
    /// A login takes several round trips, and what vouches for a deletion is good for only a moment.
    idle: Mutex<HashMap<Address, (Session, Instant)>>,
}

impl Wire {
    /// Reads the files that the properties name, and connects to nothing.
    pub fn new(properties: &Properties, tokens: Option<Arc<Tokens>>) -> Self {
        let protocol = properties.get("security.protocol");
        let protocol = protocol.map_or_else(String::new, |name| name.to_ascii_lowercase());
        let tls = protocol.ends_with("ssl").then(|| Tls::new(properties));
        let has_password = protocol.starts_with("sasl") && tokens.is_none();
        let login = has_password.then(|| Login::new(properties));
        let client_id = properties.get("client.id");
        Self {
            client_id: client_id.map_or("rdkafka", String::as_str).to_owned(),
            security: tls
                .transpose()
                .and_then(|tls| Ok((tls, login.transpose()?))),
            tokens,
            idle: Mutex::default(),
        }
    }

    /// Sends the request once, in the highest version that both sides know.
    pub fn call<R: Request>(&self, address: &Address, request: &R) -> Result<R::Response, Trouble> {
        self.with(address, |session| session.call(request))
    }

    /// Runs `work` on a connection on which the broker has just answered.
    pub fn with<T>(
        &self,
        address: &Address,
        work: impl FnOnce(&mut Session) -> Result<T, Trouble>,
    ) -> Result<T, Trouble> {
        let mut session = self.answering(address)?;
        let outcome = work(&mut session);
        if !matches!(outcome, Err(Trouble::Failed(_))) {
            let kept = (session, Instant::now());
            self.idle.lock().insert(address.clone(), kept);
        }
        outcome
    }

    fn answering(&self, address: &Address) -> Result<Session, Trouble> {
        let (tls, login) = match &self.security {
            Ok(security) => security,
            Err(why) => return Err(Trouble::Unable(why.clone())),
        };
        let kept = {
            let mut idle = self.idle.lock();
            idle.retain(|_, (_, since)| since.elapsed() < MOST_IDLE);
            idle.remove(address)
        };
        if let Some((mut session, _)) = kept
            && session.greet().is_ok()
        {
            return Ok(session);
        }
        let mut session = Session::open(address, tls.as_ref(), &self.client_id)?;
        if let Some(login) = login {
            login.perform(&mut session)?;
        } else if let Some(tokens) = &self.tokens {
            bearer::log_in(&mut session, tokens)?;
        }
        Ok(session)
    }
}

/// Reads the error code and message that an answer, or a part of one, carries.
pub fn outcome(code: i16, message: Option<&StrBytes>) -> Result<(), Failure> {
    let message = message.map_or("", |message| message.as_str());
    let message = match (code, RDKafkaRespErr::try_from(i32::from(code))) {
        (0, _) => return Ok(()),
        (_, Ok(known)) if message.is_empty() => RDKafkaErrorCode::from(known).to_string(),
        _ => message[..message.floor_char_boundary(MOST_TEXT)].to_owned(),
    };
    Err(Failure::new(code.into(), message))
}
