//! A connection of our own, for the two requests that librdkafka cannot make: deleting a topic by
//! its id, and listing reassignments. It takes librdkafka's properties, so it has the same login.

mod codec;
mod messages;
mod sasl;
mod session;
mod tls;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use self::messages::{
    DELETE_TOPICS, LIST_REASSIGNMENTS, TopicId, delete_topics, moving_topics,
};
use self::sasl::Login;
pub use self::session::Session;
use self::tls::Tls;
use crate::errors::Failure;

/// A firewall may forget a connection that has been idle for longer.
const MOST_IDLE: Duration = Duration::from_secs(30);

type Properties = BTreeMap<String, String>;

/// A broker's host and port.
pub type Address = (String, u16);

/// A request's key in the protocol, and the one version of it that we speak.
#[derive(Debug, Clone, Copy)]
pub struct Api {
    name: &'static str,
    key: i16,
    version: i16,
    /// Its headers end in tagged fields.
    is_flexible: bool,
}

#[derive(Debug)]
pub enum Trouble {
    /// This connection cannot make the request, for the reason given. Nothing was sent.
    Unable(String),
    Failed(Failure),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub struct Wire {
    client_id: String,
    security: Result<(Option<Tls>, Option<Login>), String>,
    /// A login takes several round trips, and what vouches for a deletion is good for only a moment.
    idle: Mutex<HashMap<Address, (Session, Instant)>>,
}

impl Wire {
    /// Reads the files that the properties name, and connects to nothing.
    pub fn new(properties: &Properties) -> Self {
        let protocol = properties.get("security.protocol");
        let protocol = protocol.map_or_else(String::new, |name| name.to_ascii_lowercase());
        let tls = protocol.ends_with("ssl").then(|| Tls::new(properties));
        let login = protocol.starts_with("sasl").then(|| Login::new(properties));
        let client_id = properties.get("client.id");
        Self {
            client_id: client_id.map_or("rdkafka", String::as_str).to_owned(),
            security: tls
                .transpose()
                .and_then(|tls| Ok((tls, login.transpose()?))),
            idle: Mutex::default(),
        }
    }

    /// Runs `work` on a connection on which the broker has just answered, and has offered `api`.
    pub fn with<T>(
        &self,
        address: &Address,
        api: Api,
        work: impl FnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Trouble> {
        let mut session = self.answering(address)?;
        let outcome = match session.offers(api) {
            true => Ok(work(&mut session)?),
            false => Err(Trouble::Unable(format!(
                "this Kafka does not offer version {} of {}",
                api.version, api.name
            ))),
        };
        let kept = (session, Instant::now());
        self.idle.lock().insert(address.clone(), kept);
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
        }
        Ok(session)
    }
}
