//! What `./dev publish` leaves in a real registry.

use super::*;
use crate::modules::registry::Registry;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Empty images, packed as `./dev dist` does on each kind of machine.
const MAKE_IMAGES: &str = r#"
source scripts/image.sh
uname() { echo "$machine"; }
for machine in x86_64 aarch64; do
  mkdir "$1/$machine"
  make_image "$1/$machine" "$1/$machine.oci" localhost/topickeeper "$2" 1
  pack "$1/$machine.oci" blobs index.json manifest.json oci-layout >"$1/topickeeper-$2-$machine-linux.oci.tar"
done
"#;

#[test]
fn one_tag_serves_both_architectures_and_the_chart_names_it() {
    let (registry, dist) = (Registry::start(), scratch_dir("dist"));
    let image = format!("{}/team/topickeeper", registry.address());
    // They are fetched before the registry's CA replaces the system's.
    let [oras, helm, _] = ["oras", "helm", "jq"].map(|name| tool(name).join("bin").join(name));
    let logged_in = |program: &std::path::Path, args: &[&str]| {
        let mut command = registry.logged_in(cli(args).program(program));
        if let Some(cache) = std::env::var_os("TOPICKEEPER_DEV_CACHE") {
            command = command.env("TOPICKEEPER_DEV_CACHE", cache);
        }
        let home = scratch_dir("home");
        command
            .env("SSL_CERT_FILE", &registry.ca_file)
            .env("HOME", home)
    };
    let publish = |image: &str| {
        let command = logged_in(&repository().join("dev"), &["publish", image, "--from"]);
        command.args([&dist]).run()
    };
    publish(&image).exits(1).stderr_has("has no image");
    let make = cli(["-euc", MAKE_IMAGES, "bash"]).program("bash");
    make.args([&dist]).args([VERSION]).run().ok();
    publish(&format!("{image}:1")).exits(2).stderr_has("no tag");

    publish(&image).ok();

    let tagged = format!("{image}:{VERSION}");
    for architecture in ["amd64", "arm64"] {
        let platform = format!("--platform=linux/{architecture}");
        let config = logged_in(&oras, &["manifest", "fetch-config", &platform, &tagged]);
        assert_eq!(config.run().ok().json()["architecture"], architecture);
    }
    let chart = format!("oci://{}/team/charts/topickeeper", registry.address());
    let rendered = logged_in(&helm, &["template", "t", &chart, "--version", VERSION]);
    rendered
        .run()
        .ok()
        .stdout_has(&format!("image: \"{tagged}\""));
    let check = cli(["--check", "SHA256SUMS"]).program("sha256sum");
    assert_eq!(check.dir(&dist).run().ok().stdout.lines().count(), 3);
}
