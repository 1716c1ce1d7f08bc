//! A stand-in for Cruise Control: it speaks the protocol, and the test moves the replicas.
//!
//! Like the real one, it has five slots for requests, and frees them every five seconds.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use openssl::ssl::{SslAcceptor, SslMethod};
use parking_lot::Mutex;
use topickeeper_tests::{OperatorBuilder, Port, Value, json, unique, wait_for};

use topickeeper_tests::pki::{Identity, file};

const SLOTS: usize = 5;
const SCAN: Duration = Duration::from_secs(5);
/// It refuses a whole request in which a topic asks for more replicas.
const BROKERS: u32 = 3;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Working,
    HangingUp,
    Silent,
    RefusingLogins,
    Failing,
    /// It answers a change with 202, as when its plan takes over ten seconds.
    Slow,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub query: String,
    /// From replication factor to a regular expression of topics.
    pub factors: Value,
    status: &'static str,
}

#[derive(Default)]
struct State {
    mood: Mood,
    tasks: Vec<Task>,
    stopped: bool,
    scanned: Option<Instant>,
    slots_taken: usize,
    turned_away: usize,
}

impl State {
    fn take_slot(&mut self) -> bool {
        if self.scanned.is_none_or(|at| at.elapsed() >= SCAN) {
            (self.scanned, self.slots_taken) = (Some(Instant::now()), 0);
        }
        self.slots_taken += 1;
        self.turned_away += usize::from(self.slots_taken > SLOTS);
        self.slots_taken <= SLOTS
    }
}

/// It wants HTTPS and a login, as the one that Strimzi deploys does.
pub struct CruiseControl {
    port: Port,
    ca: Identity,
    state: Arc<Mutex<State>>,
}

impl CruiseControl {
    pub fn start() -> CruiseControl {
        let (port, ca, state) = (
            Port::free(),
            Identity::root("cluster-ca"),
            Arc::<Mutex<State>>::default(),
        );
        let identity = ca.issue("cruise-control");
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        tls.set_certificate(&identity.chain[0]).unwrap();
        tls.set_private_key(&identity.key).unwrap();
        let (tls, listener, shared) = (
            tls.build(),
            TcpListener::bind(port.address()).unwrap(),
            state.clone(),
        );
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.lock().stopped)
            {
                let (tls, state) = (tls.clone(), shared.clone());
                std::thread::spawn(move || serve(tls.accept(stream).ok()?, &state));
            }
        });
        CruiseControl { port, ca, state }
    }

    /// Sets the variables that Strimzi's Cluster Operator would.
    pub fn connect(&self, operator: OperatorBuilder) -> OperatorBuilder {
        operator
            .env("STRIMZI_CRUISE_CONTROL_ENABLED", "true")
            .env("STRIMZI_CRUISE_CONTROL_HOSTNAME", "127.0.0.1")
            .env("STRIMZI_CRUISE_CONTROL_PORT", self.port.number.to_string())
            .env("STRIMZI_CRUISE_CONTROL_SSL_ENABLED", "true")
            .env(
                "STRIMZI_CRUISE_CONTROL_CRT_FILE_PATH",
                file("ca.crt", self.ca.chain_pem()),
            )
            .env("STRIMZI_CRUISE_CONTROL_AUTH_ENABLED", "true")
            .env(
                "STRIMZI_CRUISE_CONTROL_API_USER_PATH",
                file("user", "topic-operator"),
            )
            .env(
                "STRIMZI_CRUISE_CONTROL_API_PASS_PATH",
                file("password", "changeit\n"),
            )
    }

    pub fn be(&self, mood: Mood) {
        self.state.lock().mood = mood;
    }

    /// How many requests found every slot taken.
    pub fn turned_away(&self) -> usize {
        self.state.lock().turned_away
    }

    pub fn tasks(&self) -> Vec<Task> {
        self.state.lock().tasks.clone()
    }

    #[track_caller]
    pub fn wait_task(&self) -> Task {
        wait_for("a task in Cruise Control", || {
            self.tasks()
                .into_iter()
                .find(|task| task.status == "InExecution")
                .ok_or_else(|| "none".into())
        })
    }

    pub fn end(&self, task: &Task, status: &'static str) {
        self.state
            .lock()
            .tasks
            .iter_mut()
            .find(|known| known.id == task.id)
            .unwrap()
            .status = status;
    }

    /// Cruise Control keeps its tasks in memory only.
    pub fn restart(&self) {
        self.state.lock().tasks.clear();
    }
}

impl Drop for CruiseControl {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        // This wakes the thread that accepts.
        let _ = TcpStream::connect(self.port.address());
    }
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> = (&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter().find_map(|line| {
            line.split_once(": ")
                .filter(|(key, _)| key.eq_ignore_ascii_case(name))
        })
    };
    let mut body =
        vec![0; header("content-length").map_or(0, |(_, length)| length.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    let login = format!(
        "Basic {}",
        base64::engine::general_purpose::STANDARD.encode("topic-operator:changeit")
    );
    let logged_in = header("authorization").is_some_and(|(_, given)| given == login);
    let (route, query) = head
        .first()?
        .trim_end_matches(" HTTP/1.1")
        .split_once('?')?;
    let id = unique("task");
    let mood = state.lock().mood;
    let (status, answer) = match (mood, route) {
        (Mood::HangingUp, _) => return None,
        (Mood::Silent, _) => return stream.read(&mut [0]).ok().map(drop),
        _ if mood == Mood::RefusingLogins || !logged_in => ("401 Unauthorized", json!({})),
        _ if !state.lock().take_slot() => (
            "500 Server Error",
            json!({"errorMessage": "There are already 5 active user tasks"}),
        ),
        (Mood::Failing, _) => (
            "500 Server Error",
            json!({"errorMessage": "NotEnoughValidWindowsException\n\tat Monitor"}),
        ),
        (_, "POST /kafkacruisecontrol/topic_configuration") => {
            let body: Value = serde_json::from_slice(&body).ok()?;
            let factors = body["replication_factor"]["topic_by_replication_factor"].clone();
            match refusal(&factors) {
                Some(message) => ("500 Server Error", json!({"errorMessage": message})),
                None => {
                    state.lock().tasks.push(Task {
                        id: id.clone(),
                        query: query.into(),
                        factors,
                        status: "InExecution",
                    });
                    let status = if mood == Mood::Slow {
                        "202 Accepted"
                    } else {
                        "200 OK"
                    };
                    (status, json!({"version": 1}))
                }
            }
        }
        (_, "GET /kafkacruisecontrol/user_tasks") => {
            let ids = query
                .split('&')
                .find_map(|pair| pair.strip_prefix("user_task_ids="))?;
            let state = state.lock();
            let found = state
                .tasks
                .iter()
                .filter(|task| ids.split("%2C").any(|id| id == task.id));
            let tasks: Vec<_> = found
                .map(|task| json!({"UserTaskId": task.id, "Status": task.status}))
                .collect();
            ("200 OK", json!({"userTasks": tasks, "version": 1}))
        }
        _ => ("404 Not Found", json!({})),
    };
    let answer = answer.to_string();
    let length = answer.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nUser-Task-ID: {id}\r\nContent-Length: {length}\r\nConnection: close"
    );
    stream
        .get_mut()
        .write_all(format!("{head}\r\n\r\n{answer}").as_bytes())
        .ok()
}

fn refusal(factors: &Value) -> Option<String> {
    let mut factors = factors.as_object()?.iter();
    let (factor, pattern) = factors.find(|(factor, _)| factor.parse::<u32>().unwrap() > BROKERS)?;
    let topics = pattern.as_str()?.replace('\\', "").replace('|', ", ");
    Some(format!(
        "Unable to increase replication factor (RF) of topic(s) [{topics}] to {factor} since there \
         are only {BROKERS} alive brokers in the cluster."
    ))
}
