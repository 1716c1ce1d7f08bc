//! Measures one call with a fresh instance: of each built-in, or of `FILE.wasm SETTINGS`.

use std::time::Instant;

use topickeeper_core::modules::{ConfigValue, EffectiveTopic, Origin, PolicyModule, Request};
use topickeeper_sandbox::{Sandbox, builtin_policy_bytes};

const CALLS: usize = 2000;

const BUILTINS: [(&str, &str); 5] = [
    (
        "standard",
        r#"{"maxPartitions": 24, "allowedConfigs": ["retention.ms"]}"#,
    ),
    (
        "name-template",
        r#"{"template": "{name}.v1", "pattern": "[a-z0-9.-]+"}"#,
    ),
    (
        "config-bounds",
        r#"{"configs": {"retention.ms": {"max": "7d"}}}"#,
    ),
    ("durability", r#"{"minReplicas": 3}"#),
    ("required-labels", r#"{"labels": {"owner": {}}}"#),
];

fn main() -> anyhow::Result<()> {
    let sandbox = Sandbox::new(None)?;
    println!("| Module | Size | Compile | Review, median | Fuel |\n|---|---|---|---|---|");
    if let [file, settings] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        return measure(&sandbox, file, &std::fs::read(file)?, settings);
    }
    for (name, settings) in BUILTINS {
        measure(&sandbox, name, builtin_policy_bytes(name)?, settings)?;
    }
    Ok(())
}

fn measure(sandbox: &Sandbox, name: &str, bytes: &[u8], settings: &str) -> anyhow::Result<()> {
    let started = Instant::now();
    let policy = sandbox.load_policy(bytes)?;
    let compile = started.elapsed();

    let request = Request {
        settings: settings.into(),
        prefix: "team-a.".into(),
        ..Request::default()
    };
    let topic = topic();
    let mut times = Vec::new();
    for _ in 0..CALLS {
        let started = Instant::now();
        policy.review(&request, &topic, None)?;
        times.push(started.elapsed());
    }
    times.sort();
    let measured = policy.measured();
    measured.review(&request, &topic, None)?;
    let (size, median, fuel) = (bytes.len() / 1000, times[CALLS / 2], measured.cost().fuel);
    println!("| {name} | {size} KB | {compile:.1?} | {median:.0?} | {fuel} |");
    Ok(())
}

/// A topic with about as many inherited config values as a broker reports.
fn topic() -> EffectiveTopic {
    let keys = (0..32)
        .map(|index| format!("inherited.config.{index}"))
        .chain(["retention.ms".into()]);
    let value = ConfigValue {
        value: "3600000".into(),
        origin: Origin::Broker,
    };
    EffectiveTopic {
        name: "team-a.orders".into(),
        partitions: Some(6),
        replicas: Some(3),
        config: keys.map(|key| (key, value.clone())).collect(),
    }
}
