//! What `./dev dist` makes, from the binary under test.

use std::path::{Path, PathBuf};

use super::*;

fn program(name: &str, args: &[&str]) -> Cli {
    cli(args).program(name)
}

fn unpack(archive: &Path) -> PathBuf {
    let dir = scratch_dir("unpacked");
    program("tar", &["-xpf"])
        .args([archive])
        .dir(&dir)
        .run()
        .ok();
    dir
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The file that a descriptor names, checked against its digest and size.
fn blob(layout: &Path, descriptor: &Value) -> PathBuf {
    let digest = text(&descriptor["digest"]).strip_prefix("sha256:").unwrap();
    let path = layout.join("blobs/sha256").join(digest);
    program("sha256sum", &[])
        .args([&path])
        .run()
        .ok()
        .stdout_has(&format!("{digest} "));
    assert_eq!(descriptor["size"], path.metadata().unwrap().len());
    path
}

#[test]
fn the_archive_and_the_image_each_run_the_operator() {
    let out = scratch_dir("dist");
    let mut dist = cli(["dist", "--gzip", "1", "--binary"])
        .program(repository().join("dev"))
        .args([binary()])
        .args(["--out"])
        .args([&out]);
    if let Some(cache) = std::env::var_os("TOPICKEEPER_DEV_CACHE") {
        dist = dist.env("TOPICKEEPER_DEV_CACHE", cache);
    }
    dist.run().ok();
    program("sha256sum", &["--check", "SHA256SUMS"])
        .dir(&out)
        .run()
        .ok();
    let name = format!(
        "topickeeper-{}-{}-linux",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH
    );

    let rig = Rig::new();
    let tenant = rig.tenant("tenant");
    let release = unpack(&out.join(format!("{name}.tar.gz"))).join(&name);
    let from_archive = |command: Cli| command.program(release.join("topickeeper")).dir(&release);
    from_archive(rig.cli(["install", "--no-crds", "-w", &tenant.name]))
        .run()
        .ok();
    let operator = rig
        .operator()
        .watch(&[&tenant])
        .command(from_archive)
        .start();
    reconciles(&rig, &tenant, &tenant.prefixed(""));
    drop(operator);

    let layout = unpack(&out.join(format!("{name}.oci.tar")));
    let index = read_json(&layout.join("index.json"));
    let deployment = deployment(&rig).get();
    assert_eq!(
        index["manifests"][0]["annotations"]["io.containerd.image.name"],
        pod(&deployment)["containers"][0]["image"]
    );
    let manifest = read_json(&blob(&layout, &index["manifests"][0]));
    let config = read_json(&blob(&layout, &manifest["config"]))["config"].take();
    let root = unpack(&blob(&layout, &manifest["layers"][0]));
    for folder in [&release, &root.join("licenses")] {
        let notices = std::fs::read_to_string(folder.join("THIRD-PARTY.txt")).unwrap();
        // A crate, a C library inside a crate, and a crate that only a guest uses.
        for part in ["\nwasmtime ", "Magnus Edenhill", "\nregex-lite "] {
            assert!(notices.contains(part), "the notices lack {part:?}");
        }
    }
    let _operator = run_as_a_pod(&rig, &root, &config, &deployment);
    reconciles(&rig, &tenant, &tenant.prefixed(""));
}

/// Inside the image's root, as its user, with credentials where a kubelet puts them. When the
/// tests run as root, that user can write nowhere but in /tmp.
fn run_as_a_pod(rig: &Rig, root: &Path, config: &Value, deployment: &Value) -> Operator {
    let account = account_of(rig, deployment);
    let kubeconfig = read_json(&account.kubeconfig(&account.namespace));
    let mounted = root.join("var/run/secrets/kubernetes.io/serviceaccount");
    std::fs::create_dir_all(&mounted).unwrap();
    std::fs::write(mounted.join("namespace"), &account.namespace).unwrap();
    std::fs::write(
        mounted.join("token"),
        text(&kubeconfig["users"][0]["user"]["token"]),
    )
    .unwrap();
    std::fs::copy(
        text(&kubeconfig["clusters"][0]["cluster"]["certificate-authority"]),
        mounted.join("ca.crt"),
    )
    .unwrap();

    let user = text(&config["User"]);
    assert!(
        user.parse::<u32>().unwrap() > 0,
        "runAsNonRoot needs a number"
    );
    let become_user = match nix::unistd::geteuid().is_root() {
        true => format!("--setuid={user}"),
        false => format!("--map-user={user}"),
    };
    let unshare = program("sh", &["-c", "command -v unshare"])
        .run()
        .ok()
        .stdout;
    let mut command = program(unshare.trim(), &[&become_user, "--root"])
        .args([root])
        .args(items(&config["Entrypoint"]).iter().map(text))
        .env("XDG_CACHE_HOME", "")
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env(
            "KUBERNETES_SERVICE_PORT",
            rig.kube.url().rsplit_once(':').unwrap().1,
        );
    for (name, value) in items(&config["Env"])
        .iter()
        .filter_map(|pair| text(pair).split_once('='))
    {
        command = command.env(name, value);
    }
    // The kubeconfig that the harness names lies outside the root, so the pod's credentials are used.
    rig.operator()
        .account(&account)
        .command(|_| with_container(command, deployment))
        .start()
}
