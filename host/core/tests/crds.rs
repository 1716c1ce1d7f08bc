//! The committed CRDs are what the types generate. `UPDATE_GENERATED=1` rewrites them.

use std::path::Path;

use topickeeper_core::crd;
use topickeeper_core::object::Kind;

#[test]
fn the_committed_crds_match_the_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crds");
    for definition in Kind::ALL.map(crd::of) {
        let plural = definition["spec"]["names"]["plural"].as_str().unwrap();
        let file = folder.join(format!("{plural}.yaml"));
        let yaml = serde_saphyr::to_string(&definition).unwrap();
        let expected = format!("# Generated from the types in host/core. Do not edit.\n{yaml}");
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(&file, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(&file).unwrap() == expected,
            "crds/{plural}.yaml is stale; run this test with UPDATE_GENERATED=1"
        );
    }
}
