//! The commands and the webhook that need no server, as whole processes and whole requests.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use topickeeper_tests::{Port, Process, Value, block_on, cli, json, scratch_dir, self_signed};

use crate::client::trusting;
use crate::report::{Report, Row, Samples};
use crate::stage::{policy_spec, tenant_name, topic_spec};

const OLD: &str = "kafka.strimzi.io/v1beta2";
const NEW: &str = "kafka.strimzi.io/v1";

/// Each time that the large inputs are timed.
const LARGE_RUNS: usize = 3;
const SMALL_RUNS: usize = 9;
/// Ten times the input may take this many times as long, and still count as linear.
const LINEAR: f64 = 12.0;

const WORKS: [&str; 3] = ["`check`", "`convert-file`", "ConversionReview"];

/// The machine's speed drifts, so the caller times the large inputs right after each of the floor's runs.
pub struct Offline {
    count: usize,
    folder: PathBuf,
    webhook: Webhook,
    /// For each of [`WORKS`].
    timings: [Timings; WORKS.len()],
    floor: Samples,
}

#[derive(Default)]
struct Timings {
    seconds: Samples,
    percent_of_floor: Samples,
    /// Against a tenth of the input.
    growth: Samples,
}

impl Offline {
    pub fn new(count: usize) -> Self {
        let folder = scratch_dir("offline");
        Self {
            count,
            webhook: Webhook::start(&folder),
            folder,
            timings: Default::default(),
            floor: Samples::default(),
        }
    }

    /// `floor` is the seconds that the floor has just taken to create as many topics.
    pub fn time_large(&mut self, floor: Option<f64>) {
        let works: [&dyn Fn(usize) -> Samples; WORKS.len()] = [
            &|count| check(&self.folder, count, LARGE_RUNS),
            &|count| convert_file(&self.folder, count, LARGE_RUNS),
            &|count| self.webhook.review(count, LARGE_RUNS),
        ];
        for (work, timings) in works.into_iter().zip(&mut self.timings) {
            let (few, many) = (work(self.count / 10), work(self.count));
            timings.growth.0.push(many.median() / few.median());
            let percent = floor.map(|floor| many.times(100.0 / floor).0);
            (timings.percent_of_floor.0).extend(percent.unwrap_or_default());
            timings.seconds.0.extend(many.0);
        }
        self.floor.0.extend(floor);
    }

    pub fn report_large(mut self, report: &mut Report) {
        let has_floor = !self.floor.0.is_empty();
        if !has_floor {
            self.time_large(None);
        }
        for (name, timings) in WORKS.into_iter().zip(&self.timings) {
            let growth = timings.growth.median();
            let percent = has_floor.then_some(&timings.percent_of_floor);
            let share = percent.map_or(String::new(), |percent| percent.show(2, "%") + "; ");
            report.add(Row {
                work: format!("{name}, {} topics", self.count),
                measured: timings.seconds.show(2, " s"),
                against: percent.map_or(String::new(), |_| self.floor.show(1, " s")),
                result: format!("{share}{growth:.1}× a tenth as many"),
                target: "1%; linear",
                met: percent.map(|percent| percent.median() < 1.0 && growth <= LINEAR),
            });
        }
    }

    /// `floor` is the seconds that the floor has just taken for one topic.
    pub fn measure_small(&self, floor: Option<f64>, report: &mut Report) {
        for (name, work) in WORKS.into_iter().zip([check, convert_file]) {
            let small = work(&self.folder, 1, SMALL_RUNS);
            let ratio = floor.map(|floor| small.times(1.0 / floor));
            report.add(Row {
                work: format!("{name}, one topic"),
                measured: small.times(1000.0).show(1, " ms"),
                against: floor.map_or(String::new(), |s| format!("{:.1} ms", s * 1000.0)),
                result: (ratio.as_ref()).map_or(String::new(), |ratio| ratio.show(2, "×")),
                target: "1×",
                met: ratio.map(|ratio| ratio.median() <= 1.0),
            });
        }
    }
}

/// The first run fills the caches, and is not counted.
fn repeat(runs: usize, run: impl Fn() -> f64) -> Samples {
    run();
    (0..runs).map(|_| run()).collect()
}

fn resource(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let labels =
        json!({"strimzi.io/cluster": "my-cluster", "strimzi.io/cluster-namespace": "kafka"});
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn topics(api_version: &str, count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(move |number| {
        let (namespace, name) = (tenant_name(number % 100), format!("topic-{number}"));
        resource(api_version, "KafkaTopic", &namespace, &name, topic_spec())
    })
}

fn write_yaml(folder: &Path, documents: impl Iterator<Item = Value>) -> PathBuf {
    let yaml = documents.map(|document| serde_saphyr::to_string(&document).expect("YAML"));
    let path = folder.join("topics.yaml");
    std::fs::write(&path, Vec::from_iter(yaml).join("---\n")).expect("a scratch file");
    path
}

/// Times a command, whose output must hold `word` once for each topic.
fn command(name: &str, file: &Path, word: &str, count: usize) -> f64 {
    let [output, log] = ["stdout", "stderr"].map(|end| file.with_extension(end));
    let create = |path| File::create(path).expect("a scratch file");
    let mut command = cli([name]).args([file]).command();
    command.stdout(create(&output)).stderr(create(&log));
    let started = Instant::now();
    let status = command.status().expect("it starts");
    let seconds = started.elapsed().as_secs_f64();
    let read = |path| std::fs::read_to_string(path).expect("its output");
    assert!(status.success(), "{name} failed: {}", read(&log));
    assert_eq!(read(&output).matches(word).count(), count, "{name}");
    seconds
}

fn check(folder: &Path, count: usize, runs: usize) -> Samples {
    let policy = resource(NEW, "KafkaTopicPolicy", "kafka", "tenants", policy_spec());
    let file = write_yaml(folder, topics(NEW, count).chain([policy]));
    repeat(runs, || command("check", &file, ".topic-", count))
}

fn convert_file(folder: &Path, count: usize, runs: usize) -> Samples {
    let file = write_yaml(folder, topics(OLD, count));
    repeat(runs, || {
        command("convert-file", &file, &format!("{NEW}\n"), count)
    })
}

struct Webhook {
    http: reqwest::Client,
    port: Port,
    _process: Process,
}

impl Webhook {
    fn start(folder: &Path) -> Self {
        let (certificate, key) = self_signed().expect("a certificate");
        for (name, pem) in [("tls.crt", &certificate), ("tls.key", &key)] {
            std::fs::write(folder.join(name), pem).expect("a scratch file");
        }
        let port = Port::free();
        let webhook = cli(["webhook", "--listen", &port.address()])
            .args(["--tls-cert-file=tls.crt", "--tls-key-file=tls.key"])
            .dir(folder);
        let process = Process::spawn(&mut webhook.command(), &folder.join("webhook.log"));
        process.wait_started(|| {
            let connected = std::net::TcpStream::connect(port.address());
            connected.map(drop).map_err(|error| error.to_string())
        });
        Self {
            http: trusting(&certificate),
            port,
            _process: process,
        }
    }

    fn review(&self, count: usize, runs: usize) -> Samples {
        let objects = Vec::from_iter(topics(OLD, count));
        let review = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "ConversionReview",
            "request": {"uid": "1", "desiredAPIVersion": NEW, "objects": objects},
        });
        let url = format!("https://{}/convert", self.port.address());
        repeat(runs, || {
            let request = self.http.post(&url).json(&review);
            let started = Instant::now();
            let answer = block_on(async { request.send().await?.text().await });
            let seconds = started.elapsed().as_secs_f64();
            let converted = answer
                .expect("an answer")
                .matches(&format!("\"{NEW}\""))
                .count();
            assert_eq!(converted, count);
            seconds
        })
    }
}
