//! The program behind `./dev demo`.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use topickeeper_tests::*;

use crate::manual::pages::{Page, assert_printed};

#[test]
fn the_demo_shows_two_teams_and_leaves_nothing_behind_even_when_killed() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_demo"));
    command.env_remove("TOPICKEEPER_KEEP_LOGS");
    let demo = Process::spawn(&mut command, &scratch_dir("demo").join("log"));
    demo.wait_started(|| {
        demo.log()
            .contains("Ctrl-C")
            .then_some(())
            .ok_or_else(String::new)
    });
    let output = demo.log();
    let lines: Vec<_> = output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_printed(&Page::read("README.md").blocks[1].text, &output);
    assert_printed("All topics in Kafka: team-a.orders, team-b.orders", &output);
    assert_printed(
        "team-a-orders-... team-a.orders ... team-a/orders ...",
        &output,
    );
    assert_printed(
        "team-a.orders is Ready again, with the same id and its records: order 1",
        &output,
    );

    assert_printed(
        "team-a.shop writes and reads team-a.orders: order 1\n\
         team-b.reports reads it with no grant: denied, with TopicAuthorizationFailed\n\
         team-b.reports reads it with the grant: order 1\n\
         team-b.reports writes to it: denied, with TopicAuthorizationFailed",
        &output,
    );

    let (_, things_to_try) = output.split_once("from this folder:").unwrap();
    let (script, _) = things_to_try.split_once("\nKafka:").unwrap();
    let shell = cli(["-euo", "pipefail", "-c", script]).program("bash");
    let shell = shell
        .env("HOME", scratch_dir("home"))
        .env("KUBE_EDITOR", "true");
    let tried = shell.run().ok().stdout;
    assert_printed("... of team-a/orders is taken back", &tried);
    assert_printed("team-b.orders ... team-b/orders ... Ready ...", &tried);
    assert_printed(
        "... team-b/orders: 6 partitions are over the limit of 4...",
        &tried,
    );

    let after = |start: &str| {
        lines
            .iter()
            .find_map(|line| line.strip_prefix(start))
            .unwrap()
    };
    let kubeconfig = Path::new(after("export KUBECONFIG=").trim_matches('"'));
    let config = documents(&std::fs::read_to_string(kubeconfig).unwrap()).remove(0);
    let addresses = [
        config["clusters"][0]["cluster"]["server"]
            .as_str()
            .unwrap()
            .trim_start_matches("https://"),
        after("Kafka: "),
        after("Metrics: http://").trim_end_matches("/metrics"),
    ];
    let listening = || addresses.map(|address| TcpStream::connect(address).is_ok());
    assert_eq!(listening(), [true; 3]);
    demo.kill();
    wait_eq("its servers' ports", [false; 3], listening);
    wait_until("its files to go", || !kubeconfig.exists());
}
