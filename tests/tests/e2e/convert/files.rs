//! `convert-file` on a file system.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use topickeeper_tests::{Run, cli, documents, json, repository, scratch_dir};

use super::example_converter;
use crate::modules::registry::Registry;

const OLD: &str = "# Orders.\napiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaConnector\nspec:\n  pause: true # for now\n";
const NEW: &str = "# Orders.\napiVersion: kafka.strimzi.io/v1\nkind: KafkaConnector\nspec:\n  state: paused # for now\n";
const OAUTH: &str = "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaBridge\nspec:\n  bootstrapServers: b\n  authentication:\n    type: oauth\n    clientId: bridge\n";

pub(super) fn folder(files: &[(&str, &[u8])]) -> PathBuf {
    let root = scratch_dir("convert-file");
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
    root
}

pub(super) fn run(root: &Path, args: &str) -> Run {
    cli(args.split(' ')).dir(root).run()
}

pub(super) fn read(root: &Path, name: &str) -> String {
    fs::read_to_string(root.join(name)).unwrap()
}

#[test]
fn strimzis_flags_work() {
    let root = folder(&[("a.yaml", OLD.as_bytes())]);
    assert_eq!(
        run(&root, "cf -f a.yaml -d")
            .ok()
            .stderr_has("move spec.pause to spec.state")
            .stdout,
        NEW
    );
    assert_eq!(
        run(&root, "convert-file --file a.yaml -o b.yaml -ll ERROR")
            .ok()
            .stderr,
        ""
    );
    assert_eq!([read(&root, "a.yaml"), read(&root, "b.yaml")], [OLD, NEW]);
    assert_eq!(cli(["convert-file", "-"]).stdin(OLD).run().ok().stdout, NEW);
    assert_eq!(
        documents(&run(&root, "convert-file a.yaml b.yaml").ok().stdout),
        documents(&[NEW, NEW].join("---\n"))
    );
    run(&root, "convert-file -f gone.yaml")
        .exits(1)
        .stderr_has("cannot read gone.yaml");
    for usage in [
        "convert-file",
        "cf a.yaml -o b --in-place",
        "cf - --in-place",
        "cf a.yaml --to v9",
        "cr --name x",
        "cr -a -n x",
    ] {
        run(&root, usage).exits(2);
    }
}

#[test]
fn in_place_keeps_modes_links_and_line_ends() {
    let utf16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let root = folder(&[
        ("real/a.yaml", OLD.as_bytes()),
        ("repo/windows.yml", &utf16(OLD)),
        ("repo/done.yaml", NEW.as_bytes()),
    ]);
    fs::set_permissions(root.join("real/a.yaml"), Permissions::from_mode(0o640)).unwrap();
    symlink("../real/a.yaml", root.join("repo/link.yaml")).unwrap();
    let inode = || root.join("repo/done.yaml").metadata().unwrap().ino();
    let before = inode();

    run(&root, "convert-file --in-place repo")
        .ok()
        .stderr_has("this was UTF-16, and is saved as UTF-8")
        .stderr_has("converted 2 resources in 2 files");
    assert!(root.join("repo/link.yaml").is_symlink());
    assert_eq!(read(&root, "real/a.yaml"), NEW);
    assert_eq!(
        root.join("real/a.yaml").metadata().unwrap().mode() & 0o777,
        0o640
    );
    assert_eq!(
        read(&root, "repo/windows.yml"),
        format!("\u{feff}{}", NEW.replace('\n', "\r\n"))
    );
    assert_eq!(
        (inode(), root.join("repo").read_dir().unwrap().count()),
        (before, 3)
    );
    run(&root, "convert-file --check .")
        .ok()
        .stderr_has("nothing to convert");
}

#[test]
fn a_repository_is_converted_around_what_is_refused() {
    let root = folder(&[
        ("good.yaml", OLD.as_bytes()),
        (".helm/oauth.yaml", format!("{OLD}---\n{OAUTH}").as_bytes()),
        ("broken.yaml", b"not: [yaml"),
        ("latin1.json", b"\"caf\xe9\""),
    ]);
    assert_eq!(run(&root, "convert-file .").exits(1).stdout, "");
    assert_eq!(
        run(&root, "convert-file --check good.yaml").exits(1).stdout,
        "good.yaml\n"
    );
    run(&root, "convert-file --diff good.yaml")
        .ok()
        .stdout_has("+++ b/good.yaml")
        .stdout_has("-  pause: true # for now\n+  state: paused # for now\n");

    let refusal = run(&root, "convert-file --in-place --report - .")
        .exits(1)
        .stderr_has("oauth.yaml:11:3")
        .stderr_has(r#"oauth.client.id="bridge""#);
    let files = refusal.json()["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 2);
    assert_eq!(
        json!([
            files[0]["status"],
            files[0]["diagnostics"][0]["line"],
            files[1]["status"]
        ]),
        json!(["refused", 11, "converted"])
    );
    assert_eq!(
        [read(&root, "good.yaml"), read(&root, ".helm/oauth.yaml")],
        [NEW.into(), format!("{OLD}---\n{OAUTH}")]
    );

    run(&root, "convert-file --in-place --apply-suggestions .").ok();
    assert_eq!(
        documents(&read(&root, ".helm/oauth.yaml"))[1]["spec"]["authentication"]["type"],
        "custom"
    );
}

#[test]
fn a_file_that_a_kustomization_names_as_a_patch_gets_no_defaults() {
    let connect =
        b"apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaConnect\nspec:\n  bootstrapServers: b\n";
    let root = folder(&[
        ("base.yaml", connect),
        ("prod/patches/kafka.yaml", connect),
        (
            "prod/kustomization.yaml",
            b"patches:\n- path: patches/kafka.yaml\n",
        ),
    ]);
    let spec = |args| documents(&run(&root, args).ok().stdout)[0]["spec"].take();
    assert_eq!(spec("convert-file base.yaml")["replicas"], 3);
    assert_eq!(
        spec("convert-file prod/patches/kafka.yaml"),
        json!({"bootstrapServers": "b"})
    );
    assert_eq!(
        spec("convert-file --patch base.yaml"),
        json!({"bootstrapServers": "b"})
    );
}

#[test]
fn no_output_overwrites_an_input_or_a_manifest() {
    let values = "replicas: 3\n";
    let root = folder(&[
        ("a.yaml", OLD.as_bytes()),
        ("b.yaml", OLD.as_bytes()),
        ("values.yaml", values.as_bytes()),
    ]);
    symlink("a.yaml", root.join("link")).unwrap();
    for flags in [
        "--in-place --report a.yaml b.yaml",
        "--in-place --report values.yaml b.yaml",
        "--in-place --report a.yaml .",
        "--report link b.yaml",
        "-o a.yaml a.yaml",
        "-o a.yaml b.yaml",
        "-o new --report ./new b.yaml",
    ] {
        run(&root, &format!("convert-file {flags}")).exits(2);
        assert_eq!(
            ["a.yaml", "b.yaml", "values.yaml"].map(|name| read(&root, name)),
            [OLD, OLD, values],
            "{flags}"
        );
    }
    for _ in 0..2 {
        run(&root, "convert-file --in-place --report report.json .").ok();
        run(&root, "convert-file a.yaml -o out.yaml").ok();
    }
}

#[test]
fn check_is_green_only_when_no_manifest_would_fail() {
    let root = folder(&[
        (
            "deploy.sh",
            b"kubectl get kafkas.v1beta2.kafka.strimzi.io\n",
        ),
        ("README.md", b"Use `kafka.strimzi.io/v1beta2`.\n"),
    ]);
    run(&root, "convert-file --check .")
        .ok()
        .stderr_has("deploy.sh:1:20")
        .stderr_has("README.md:1:6")
        .stderr_has("2 other files to look at");
    for (text, said) in [
        (
            OLD.replace("KafkaConnector", "KafkaMirrorMaker"),
            "replace it with a KafkaMirrorMaker2",
        ),
        (OLD.replace("v1beta2", "v1alpha1"), "Strimzi 0.22"),
        ([OLD, NEW].concat(), "put a `---` line above it"),
    ] {
        fs::write(root.join("a.yaml"), &text).unwrap();
        for flag in ["--in-place", "--check"] {
            run(&root, &format!("convert-file {flag} ."))
                .exits(1)
                .stderr_has(said);
        }
        assert_eq!(read(&root, "a.yaml"), text);
    }
}

#[test]
fn a_name_steers_no_terminal_and_starts_no_line() {
    let named = format!("{OLD}metadata: {{name: \"a\\e[2J\\n::error::b\"}}\n");
    let root = folder(&[
        ("a\u{1b}[2J\n::error::b.yaml", named.as_bytes()),
        ("::error::c.yaml", OLD.as_bytes()),
        ("d\n::error::.yaml", OAUTH.as_bytes()),
    ]);
    for flags in ["--diff -d .", "--check .", "--check ::error::c.yaml"] {
        let shown = run(&root, &format!("convert-file {flags}")).exits(1);
        for line in shown.stdout.lines().chain(shown.stderr.lines()) {
            assert!(
                !line.contains('\u{1b}') && !line.trim_start().starts_with("::"),
                "{line:?}"
            );
        }
    }
}

#[test]
fn a_new_converter_project_holds_the_sdk_and_a_sample_that_converts() {
    let root = scratch_dir("converter");
    run(&root, "converter new mine").ok();
    for entry in repository()
        .join("guest-modules/convert-sdk/src")
        .read_dir()
        .unwrap()
    {
        let entry = entry.unwrap();
        assert_eq!(
            fs::read(root.join("mine/sdk/rust/sdk/src").join(entry.file_name())).unwrap(),
            fs::read(entry.path()).unwrap()
        );
    }
    let with = |module: String| {
        cli(["convert-file", "mine/sample.yaml", "--module", &module])
            .dir(&root)
            .run()
    };
    with(example_converter())
        .ok()
        .stdout_has("  retentionHours: 720 # asked for by the auditors\n");
    with(format!("{}#sha256=00", example_converter()))
        .exits(1)
        .stderr_has("not 00");
}

#[test]
fn a_converter_is_pushed_to_a_registry_and_used_from_there() {
    let registry = Registry::start();
    let push = cli([
        "converter",
        "push",
        &registry.source("1"),
        &example_converter(),
    ]);
    let flag = registry.logged_in(push).run().ok().stdout;
    let module = flag.split('\'').nth(1).unwrap();
    let convert = cli([
        "convert-file",
        "guest-modules/converters/example/sample.yaml",
        "--module",
        module,
    ]);
    registry
        .logged_in(convert)
        .run()
        .ok()
        .stdout_has("retentionHours: 720");
}
