//! A loopback proxy through which one client sees Kafka go down, lag, lose answers or give old ones.
//!
//! A client leaves its bootstrap address for the ones that the brokers advertise. So the gate
//! rewrites those in every answer. A host and its port lie side by side in each message that names
//! a broker, and the new ones have the same length, so no message needs decoding.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{sleep, spawn};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use topickeeper_kafka::Admin;

use super::server::Kafka;
use crate::port::Port;

/// The protocol's keys for CreateTopics, DeleteTopics, AlterConfigs, CreatePartitions,
/// IncrementalAlterConfigs and AlterPartitionReassignments.
const WRITES: [i16; 6] = [19, 20, 33, 37, 44, 45];
const API_VERSIONS: i16 = 18;
const CREATE_TOPICS: i16 = 19;
const METADATA: i16 = 3;
const DESCRIBE_CONFIGS: i16 = 32;
const SASL_HANDSHAKE: i16 = 17;
const SASL_AUTHENTICATE: i16 = 36;
/// The bytes of a request's key, version and correlation id.
const HEADER: usize = 8;

pub struct Gate {
    ports: Vec<Port>,
    shared: Arc<Shared>,
    _kafka: Option<Kafka>,
}

/// What a gate has seen and done so far.
#[derive(Debug, Default, Clone, Copy)]
pub struct GateCounts {
    /// Attempts to connect, with or without success.
    pub connections: usize,
    /// Connections that are open now.
    pub open: usize,
    /// Attempts that found the gate closed or the broker down.
    pub turned_away: usize,
    pub requests: usize,
    pub writes: usize,
    pub delayed: usize,
    pub held: usize,
    /// Answers that were replaced with an earlier, different one.
    pub stale: usize,
    pub lost: usize,
    /// Creations that Kafka answered with a time to wait.
    pub throttled: usize,
    /// Writes on a connection whose last answer was such a one, so that the broker is not reading.
    pub writes_left_waiting: usize,
}

#[derive(Default)]
struct Shared {
    /// Each broker's port, and the gate's port for it.
    routes: Vec<(u16, u16)>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    mode: Mode,
    /// The port that every connection goes to, whichever broker it is meant for.
    only_broker: Option<u16>,
    hides_deletion_by_id: bool,
    /// The token of each login so far.
    tokens: Vec<String>,
    /// By the number of the connection.
    clients: BTreeMap<usize, TcpStream>,
    counts: GateCounts,
    /// The key of each request that was passed on.
    requests: Vec<i16>,
    /// The topic of [`Gate::hold_answers_except_about`].
    spared: Vec<u8>,
    /// The topics of [`Gate::hide_topic_id`].
    without_id: Vec<String>,
    /// What the lagging broker first answered, by the request's key and body.
    past: BTreeMap<(i16, Vec<u8>), Vec<u8>>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Mode {
    #[default]
    Open,
    HoldingAnswers,
    HoldingAnswersTo(i16),
    HoldingOtherAnswers,
    Lagging,
    Delaying(Duration),
    LosingAnswers {
        spare_next: bool,
    },
    Closed,
    Dropped,
}

impl Kafka {
    /// A new, open gate to the plaintext listener.
    pub fn gate(&self) -> Gate {
        let brokers = self.cluster.brokers.iter();
        let ports: Vec<_> = brokers
            .map(|broker| broker.ports["PLAINTEXT"].number)
            .collect();
        Gate::before(&ports, Some(self.clone()))
    }
}

impl Gate {
    /// It keeps `kafka` running.
    pub(super) fn before(servers: &[u16], kafka: Option<Kafka>) -> Gate {
        let ports: Vec<Port> = servers.iter().map(|_| Port::free()).collect();
        let routes = servers
            .iter()
            .zip(&ports)
            .map(|(&server, port)| (server, port.number));
        let shared = Arc::new(Shared {
            routes: routes.collect(),
            ..Shared::default()
        });
        for &(broker, gate) in &shared.routes {
            let listener = TcpListener::bind(("127.0.0.1", gate)).expect("the port is reserved");
            let shared = shared.clone();
            spawn(move || accept(&shared, &listener, broker));
        }
        Gate {
            ports,
            shared,
            _kafka: kafka,
        }
    }

    pub fn bootstrap(&self) -> String {
        self.ports[0].address()
    }

    /// A new client that goes through this gate.
    pub fn admin(&self, client_id: &str) -> Admin {
        let properties = [
            ("bootstrap.servers".to_owned(), self.bootstrap()),
            ("client.id".to_owned(), client_id.to_owned()),
        ];
        Admin::new(&properties.into()).expect("an admin client")
    }

    /// Cuts every connection, and hangs up on new ones.
    pub fn close(&self) {
        self.set(Mode::Closed);
    }

    pub fn open(&self) {
        self.set(Mode::Open);
    }

    /// Lets requests through and keeps the answers, until [`Gate::open`] or [`Gate::close`].
    pub fn hold_answers(&self) {
        self.set(Mode::HoldingAnswers);
    }

    /// The same, from the first answer to a request with this protocol key.
    pub fn hold_answers_to(&self, key: i16) {
        self.set(Mode::HoldingAnswersTo(key));
    }

    /// The same, from the first answer to a request that does not name this topic.
    pub fn hold_answers_except_about(&self, topic: &str) {
        self.shared.state.lock().spared = topic.into();
        self.set(Mode::HoldingOtherAnswers);
    }

    /// Until [`Gate::open`], writes take effect, but each question about topics or configs gets the
    /// first answer that it ever got in this mode.
    pub fn lag(&self) {
        self.set(Mode::Lagging);
    }

    /// From now on, any topic of this name has the id of all zeros, as on a broker without ids.
    pub fn hide_topic_id(&self, topic: &str) {
        self.shared.state.lock().without_id.push(topic.to_owned());
    }

    /// Keeps each answer for this long, until [`Gate::open`].
    pub fn delay_answers(&self, delay: Duration) {
        self.set(Mode::Delaying(delay));
    }

    /// Hangs up in place of the answer to every other write, until [`Gate::open`].
    pub fn lose_answers(&self) {
        self.set(Mode::LosingAnswers { spare_next: false });
    }

    /// Cuts every connection, and leads all new ones to this broker. Only its view of Kafka shows.
    pub fn lead_to(&self, broker: usize) {
        let mut state = self.shared.state.lock();
        state.only_broker = Some(self.shared.routes[broker].0);
        state.clients.values().for_each(hang_up);
    }

    /// Has the brokers say that they delete only by name, as some hosted ones do.
    pub fn hide_deletion_by_id(&self) {
        self.shared.state.lock().hides_deletion_by_id = true;
    }

    /// The gate lets in every OAUTHBEARER login, which the listener behind it would not understand.
    /// These are the tokens that it was given.
    pub fn tokens(&self) -> Vec<String> {
        self.shared.state.lock().tokens.clone()
    }

    pub fn counts(&self) -> GateCounts {
        let state = self.shared.state.lock();
        GateCounts {
            open: state.clients.len(),
            requests: state.requests.len(),
            ..state.counts
        }
    }

    /// The protocol key of every request so far.
    pub fn requests(&self) -> Vec<i16> {
        self.shared.state.lock().requests.clone()
    }

    /// How many requests so far asked to create, change or delete topics.
    pub fn writes(&self) -> usize {
        self.counts().writes
    }

    fn set(&self, mode: Mode) {
        let mut state = self.shared.state.lock();
        state.mode = mode;
        if matches!(mode, Mode::Closed | Mode::Dropped) {
            state.clients.values().for_each(hang_up);
        }
        self.shared.changed.notify_all();
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.set(Mode::Dropped);
        for port in &self.ports {
            // This wakes the thread that accepts, which then ends.
            let _ = TcpStream::connect(port.address());
        }
    }
}

fn accept(shared: &Arc<Shared>, listener: &TcpListener, broker: u16) {
    for client in listener.incoming().flatten() {
        let mut state = shared.state.lock();
        let broker = state.only_broker.unwrap_or(broker);
        let number = state.counts.connections;
        state.counts.connections += 1;
        match state.mode {
            Mode::Dropped => return,
            mode if mode != Mode::Closed && connect(shared, number, &client, broker).is_ok() => {
                state.clients.insert(number, client);
            }
            _ => state.counts.turned_away += 1,
        }
    }
}

/// One client's connection.
struct Passage {
    shared: Arc<Shared>,
    /// The key and body of each request that awaits its answer, by correlation id.
    waiting: Mutex<BTreeMap<i32, (i16, Vec<u8>)>>,
    is_throttled: AtomicBool,
}

type Inspector = fn(&Passage, &mut Vec<u8>) -> std::io::Result<()>;

fn connect(
    shared: &Arc<Shared>,
    number: usize,
    client: &TcpStream,
    broker: u16,
) -> std::io::Result<()> {
    let broker = TcpStream::connect(("127.0.0.1", broker))?;
    let passage = Arc::new(Passage {
        shared: shared.clone(),
        waiting: Mutex::default(),
        is_throttled: AtomicBool::new(false),
    });
    let directions: [(_, _, Inspector); 2] = [
        (client, &broker, |passage, request| passage.request(request)),
        (&broker, client, Passage::answer),
    ];
    for (from, to, inspect) in directions {
        to.set_nodelay(true)?;
        let (from, to, passage) = (from.try_clone()?, to.try_clone()?, passage.clone());
        spawn(move || {
            while pass_message(&from, &to, |message| inspect(&passage, message)).is_ok() {}
            hang_up(&from);
            hang_up(&to);
            passage.shared.state.lock().clients.remove(&number);
        });
    }
    Ok(())
}

fn pass_message(
    mut from: &TcpStream,
    mut to: &TcpStream,
    inspect: impl Fn(&mut Vec<u8>) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut message = vec![0; u32::from_be_bytes(length) as usize];
    from.read_exact(&mut message)?;
    inspect(&mut message)?;
    to.write_all(&[&(message.len() as u32).to_be_bytes(), message.as_slice()].concat())
}

/// Where the first `part` ends.
fn end_of(part: &[u8], message: &[u8]) -> Option<usize> {
    let start = message
        .windows(part.len())
        .position(|bytes| bytes == part)?;
    Some(start + part.len())
}

/// In a Metadata answer, a topic's id follows its name, which follows its length plus one.
fn erase_id(topic: &str, answer: &mut [u8]) {
    let name = [&[topic.len() as u8 + 1], topic.as_bytes()].concat();
    if let Some(id) = end_of(&name, answer) {
        answer[id..id + 16].fill(0);
    }
}

/// Clears the answer's error code, and gives the request's token if it has one.
fn accept_login(request: &[u8], answer: &mut [u8]) -> Option<String> {
    const ILLEGAL_SASL_STATE: u8 = 34;
    let code = answer[4..].iter_mut().find(|byte| **byte != 0)?;
    assert_eq!(std::mem::take(code), ILLEGAL_SASL_STATE);
    let token = request[end_of(b"auth=Bearer ", request)?..]
        .split(|&byte| byte == 1)
        .next()?;
    Some(String::from_utf8_lossy(token).into_owned())
}

fn field<const N: usize>(message: &[u8], at: usize) -> std::io::Result<[u8; N]> {
    let bytes = message.get(at..).and_then(<[u8]>::first_chunk).copied();
    bytes.ok_or_else(|| ErrorKind::UnexpectedEof.into())
}

fn hang_up(stream: &TcpStream) {
    // It fails when the other side was first.
    let _ = stream.shutdown(Shutdown::Both);
}

impl Passage {
    /// A request starts with its key, its version and its correlation id.
    fn request(&self, request: &[u8]) -> std::io::Result<()> {
        let key = i16::from_be_bytes(field(request, 0)?);
        let id = i32::from_be_bytes(field(request, 4)?);
        self.waiting
            .lock()
            .insert(id, (key, request[HEADER..].to_vec()));
        let mut state = self.shared.state.lock();
        state.requests.push(key);
        if WRITES.contains(&key) {
            state.counts.writes += 1;
            state.counts.writes_left_waiting +=
                usize::from(self.is_throttled.load(Ordering::Relaxed));
        }
        Ok(())
    }

    /// An answer starts with the correlation id. For CreateTopics up to version 4, which is
    /// librdkafka's last, the time to wait comes next.
    fn answer(&self, answer: &mut Vec<u8>) -> std::io::Result<()> {
        let id = i32::from_be_bytes(field(answer, 0)?);
        let (key, request) = self.waiting.lock().remove(&id).unwrap_or((-1, Vec::new()));
        let mut state = self.shared.state.lock();
        let holding = |state: &mut State| match state.mode {
            Mode::HoldingOtherAnswers => end_of(&state.spared, &request).is_none(),
            mode => [Mode::HoldingAnswers, Mode::HoldingAnswersTo(key)].contains(&mode),
        };
        state.counts.held += usize::from(holding(&mut state));
        self.shared.changed.wait_while(&mut state, holding);
        let is_throttled = key == CREATE_TOPICS && field(answer, 4)? != [0; 4];
        self.is_throttled.store(is_throttled, Ordering::Relaxed);
        state.counts.throttled += usize::from(is_throttled);
        match state.mode {
            Mode::LosingAnswers { spare_next } if WRITES.contains(&key) => {
                state.mode = Mode::LosingAnswers {
                    spare_next: !spare_next,
                };
                if !spare_next {
                    state.counts.lost += 1;
                    return Err(ErrorKind::ConnectionAborted.into());
                }
            }
            Mode::Delaying(delay) => {
                state.counts.delayed += 1;
                MutexGuard::unlocked(&mut state, || sleep(delay));
            }
            Mode::Lagging if [METADATA, DESCRIBE_CONFIGS].contains(&key) => {
                let present = answer.split_off(size_of_val(&id));
                let past = state
                    .past
                    .entry((key, request.clone()))
                    .or_insert_with(|| present.clone());
                answer.extend_from_slice(past);
                state.counts.stale += usize::from(!answer.ends_with(&present));
            }
            _ => {}
        }
        if [SASL_HANDSHAKE, SASL_AUTHENTICATE].contains(&key) {
            state.tokens.extend(accept_login(&request, answer));
        }
        if key == METADATA {
            for topic in &state.without_id {
                erase_id(topic, answer);
            }
        }
        if key == API_VERSIONS && state.hides_deletion_by_id {
            // Each entry is a key, its lowest version and its highest.
            let is_entry = |entry: &[u8]| matches!(entry, [0, 20, 0, _, 0, 6..=u8::MAX]);
            if let Some(at) = answer.windows(6).position(is_entry) {
                answer[at + 5] = 5;
            }
        }
        drop(state);
        self.shared.readdress(answer);
        Ok(())
    }
}

impl Shared {
    fn readdress(&self, answer: &mut [u8]) {
        let endpoint =
            |port: u16| [b"127.0.0.1".as_slice(), &u32::from(port).to_be_bytes()].concat();
        for &(broker, gate) in &self.routes {
            let (advertised, ours) = (endpoint(broker), endpoint(gate));
            for start in 0..answer.len() {
                if answer[start] == b'1' && answer[start..].starts_with(&advertised) {
                    answer[start..start + ours.len()].copy_from_slice(&ours);
                }
            }
        }
    }
}
