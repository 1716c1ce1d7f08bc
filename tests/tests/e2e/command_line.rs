//! The commands agree with each other in flags, output and exit codes.

use topickeeper_tests::*;

fn run(line: &str) -> Run {
    cli(line.split_whitespace()).run()
}

#[test]
fn every_report_takes_the_same_formats() {
    let commands = [
        "check",
        "plan",
        "topics",
        "import",
        "doctor",
        "convert-resource",
        "crd-upgrade",
        "policy test",
        "policy inspect",
    ];
    for command in commands {
        for format in ["text", "table", "json", "yaml"] {
            run(&format!("{command} -o {format} --help")).ok();
        }
        run(&format!("{command} -o xml --help")).exits(2);
    }
    for command in [
        "check examples/20-team-a.yaml",
        "policy inspect builtin:standard",
    ] {
        let yaml = run(&format!("{command} -o yaml")).ok().stdout;
        assert_eq!(
            documents(&yaml),
            [run(&format!("{command} -o json")).json()]
        );
    }
}

#[test]
fn manifests_are_named_alike_and_a_missing_one_is_a_finding() {
    for command in ["check", "plan", "convert-file"] {
        for flag in ["", "-f", "--file", "--filename"] {
            run(&format!("{command} {flag} gone.yaml"))
                .exits(1)
                .stderr_has("cannot read gone.yaml");
        }
    }
}

#[test]
fn the_same_mistake_in_usage_gets_the_same_words_and_exit_code() {
    let cases: [(&[&str], &str, &str); 3] = [
        (
            &[
                "check .",
                "plan",
                "doctor",
                "install",
                "uninstall",
                "release",
                "convert-resource",
            ],
            "-n Team_A",
            "lower-case letters",
        ),
        (
            &[
                "policy inspect",
                "convert-file - --module",
                "converter push oci://127.0.0.1:1/a:1",
            ],
            "gone.wasm",
            "cannot be read from gone.wasm",
        ),
        (
            &["policy push", "converter push"],
            "127.0.0.1:1/a:1",
            "must start with oci://",
        ),
    ];
    for (commands, mistake, words) in cases {
        for command in commands {
            run(&format!("{command} {mistake}"))
                .exits(2)
                .stderr_has(words);
        }
    }
}

#[test]
fn a_bare_command_that_finds_no_cluster_points_to_the_help() {
    run("").exits(1).stderr_has("`topickeeper --help`");
}
