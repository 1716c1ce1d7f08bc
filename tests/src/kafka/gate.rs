//! A loopback proxy through which one client sees Kafka go down and come back.
//!
//! A client leaves its bootstrap address for the ones that the brokers advertise. So the gate
//! rewrites those in every answer. A host and its port lie side by side in each message that names
//! a broker, and the new ones have the same length, so no message needs decoding.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::spawn;

use parking_lot::{Condvar, Mutex};

use super::server::Kafka;
use crate::port::Port;

/// The protocol's keys for CreateTopics, DeleteTopics, AlterConfigs, CreatePartitions,
/// IncrementalAlterConfigs and AlterPartitionReassignments.
const WRITES: [i16; 6] = [19, 20, 33, 37, 44, 45];

pub struct Gate {
    ports: Vec<Port>,
    shared: Arc<Shared>,
    _kafka: Kafka,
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
    clients: Vec<TcpStream>,
    /// The key of each request that was passed on.
    requests: Vec<i16>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Mode {
    #[default]
    Open,
    HoldingAnswers,
    Closed,
    Dropped,
}

impl Kafka {
    /// A new, open gate to the plaintext listener.
    pub fn gate(&self) -> Gate {
        let ports: Vec<Port> = self.cluster.brokers.iter().map(|_| Port::free()).collect();
        let brokers = self
            .cluster
            .brokers
            .iter()
            .map(|broker| broker.ports["PLAINTEXT"].number);
        let routes = brokers.zip(ports.iter().map(|port| port.number)).collect();
        let shared = Arc::new(Shared {
            routes,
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
            _kafka: self.clone(),
        }
    }
}

impl Gate {
    pub fn bootstrap(&self) -> String {
        self.ports[0].address()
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

    /// The protocol key of every request so far.
    pub fn requests(&self) -> Vec<i16> {
        self.shared.state.lock().requests.clone()
    }

    /// How many requests so far asked to create, change or delete topics.
    pub fn writes(&self) -> usize {
        self.requests()
            .iter()
            .filter(|key| WRITES.contains(key))
            .count()
    }

    fn set(&self, mode: Mode) {
        let mut state = self.shared.state.lock();
        state.mode = mode;
        if matches!(mode, Mode::Closed | Mode::Dropped) {
            state.clients.drain(..).for_each(|client| hang_up(&client));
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
        match state.mode {
            Mode::Dropped => return,
            Mode::Closed => {}
            // With the broker itself down, the client is hung up on.
            Mode::Open | Mode::HoldingAnswers => {
                state.clients.extend(connect(shared, client, broker))
            }
        }
    }
}

fn connect(shared: &Arc<Shared>, client: TcpStream, broker: u16) -> std::io::Result<TcpStream> {
    let broker = TcpStream::connect(("127.0.0.1", broker))?;
    let mut directions = [
        (&client, &broker, Shared::count as fn(&Shared, &mut [u8])),
        (&broker, &client, Shared::answer),
    ];
    for (from, to, inspect) in &mut directions {
        to.set_nodelay(true)?;
        let (from, to, inspect, shared) =
            (from.try_clone()?, to.try_clone()?, *inspect, shared.clone());
        spawn(move || {
            while pass_message(&from, &to, |message| inspect(&shared, message)).is_ok() {}
            hang_up(&from);
            hang_up(&to);
        });
    }
    Ok(client)
}

fn pass_message(
    mut from: &TcpStream,
    mut to: &TcpStream,
    inspect: impl Fn(&mut [u8]),
) -> std::io::Result<()> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut frame = length.to_vec();
    frame.resize(4 + u32::from_be_bytes(length) as usize, 0);
    from.read_exact(&mut frame[4..])?;
    inspect(&mut frame[4..]);
    to.write_all(&frame)
}

fn hang_up(stream: &TcpStream) {
    // It fails when the other side was first.
    let _ = stream.shutdown(Shutdown::Both);
}

impl Shared {
    fn count(&self, request: &mut [u8]) {
        self.state
            .lock()
            .requests
            .extend(request.first_chunk().copied().map(i16::from_be_bytes));
    }

    fn answer(&self, answer: &mut [u8]) {
        self.changed.wait_while(&mut self.state.lock(), |state| {
            state.mode == Mode::HoldingAnswers
        });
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
