//! Each limit from both sides, with a guest that misbehaves on request.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use topickeeper_core::modules::{ModuleError, Naming, PolicyModule};
use topickeeper_sandbox::CompiledPolicy;

use crate::{SANDBOX, effective, request};

static UNRULY: LazyLock<Arc<CompiledPolicy>> = LazyLock::new(|| {
    let bytes = include_bytes!("../../../../guest-modules/built/unruly.wasm");
    SANDBOX.load_policy(bytes).unwrap()
});

/// What the guest reports after acting as `settings` say.
fn act(settings: Value) -> Result<String, ModuleError> {
    let findings = UNRULY.review(&request(settings), &effective(&[]), None)?;
    Ok(findings[0].message.clone())
}

fn failed(text: &str) -> Result<String, ModuleError> {
    Err(ModuleError::Failed(text.into()))
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let looped = act(json!({"act": "loop"}));
    assert!(
        matches!(&looped, Err(ModuleError::Exhausted(text)) if text.contains("fuel")),
        "{looped:?}"
    );
    let at_load = UNRULY.check_settings(r#"{"act": "loop-at-load"}"#);
    assert_eq!(at_load.err(), looped.err());
}

#[test]
fn a_limit_stops_only_what_is_over_it() {
    for (what, within, report, over, cause) in [
        (
            "hog",
            120,
            "held 120 MiB",
            128,
            "asked for more than 128 MiB of memory",
        ),
        (
            "recurse",
            1000,
            "went 1000 deep",
            10_000_000,
            "overflowed its stack of 512 KiB",
        ),
        (
            "reply",
            250 << 10,
            "xxx...",
            257 << 10,
            "sent a reply of more than 256 KiB",
        ),
        (
            "findings",
            100,
            "again",
            101,
            "returned 101 findings, and the limit is 100",
        ),
        (
            "log",
            1000,
            "logged",
            1_000_000,
            "wrote more than 16 KiB of log",
        ),
    ] {
        let run = |n| act(json!({"act": what, "n": n, "text": "fifteen letters"}));
        assert!(run(within).unwrap().ends_with(report), "{what}");
        assert_eq!(run(over), failed(cause));
    }
    assert_eq!(
        act(json!({"act": "handles", "n": 900})).unwrap(),
        "held 900 handles"
    );
    assert!(act(json!({"act": "handles", "n": 1001})).is_err());
}

#[test]
fn a_crash_shows_the_end_of_the_log() {
    assert_eq!(
        act(json!({"act": "trap", "text": "no\x1b[2J luck"})),
        failed(r"crashed: wasm `unreachable` instruction executed; its log ends: no\u{1b}[2J luck")
    );
}

#[test]
fn text_is_cleaned_on_every_way_out() {
    let settings = |what| json!({"act": what, "n": 1, "text": "a\x1b[31m\nb"});
    let cleaned = r"a\u{1b}[31m b";
    assert_eq!(act(settings("say")).unwrap(), cleaned);
    assert_eq!(
        act(settings("fail")),
        failed(&format!("returned an error: {cleaned}"))
    );
    assert_eq!(
        UNRULY.name_topic(&request(settings("name"))),
        Ok(Naming::Named(cleaned.into()))
    );
    assert!(
        UNRULY
            .config_defaults(&request(settings("default")))
            .is_err()
    );

    let measured = UNRULY.measured();
    measured
        .review(&request(settings("log")), &effective(&[]), None)
        .unwrap();
    assert_eq!(measured.cost().log, [r"a\u{1b}[31m", "b"]);
}

#[test]
fn there_are_no_files_variables_or_network() {
    assert_eq!(act(json!({"act": "files"})).unwrap(), "0 folders");
    assert_eq!(
        act(json!({"act": "environment"})).unwrap(),
        "0 variables, 0 arguments"
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    assert_eq!(
        act(json!({"act": "network", "n": port})).unwrap(),
        "no connection: access-denied"
    );
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_sleeping_guest_wakes_at_once() {
    assert_eq!(act(json!({"act": "sleep"})).unwrap(), "woke");
}

#[test]
fn every_call_starts_from_the_same_state() {
    let entropy = act(json!({"act": "entropy"})).unwrap();
    assert!(entropy.starts_with("0 0 "), "{entropy}");
    for _ in 0..3 {
        assert_eq!(act(json!({"act": "remember"})).unwrap(), "call 1");
        assert_eq!(act(json!({"act": "entropy"})).unwrap(), entropy);
    }
}

#[test]
fn more_callers_than_the_pool_holds_all_get_an_answer() {
    std::thread::scope(|scope| {
        for _ in 0..100 {
            scope.spawn(|| assert_eq!(act(json!({"act": "sleep"})).unwrap(), "woke"));
        }
    });
}
