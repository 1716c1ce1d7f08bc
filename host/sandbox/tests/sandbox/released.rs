//! The guests of earlier releases, which users have stored. They are added to and never replaced.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::json;
use topickeeper_convert::{Converters, Goal, Purpose};
use topickeeper_sandbox::digest;

use crate::SANDBOX;

const DIGESTS: [(&str, &str); 2] = [
    (
        "convert-1.0.0.wasm",
        "1d595151ff36d0537c8acdcfc5d31ec8d7529a63a98ef7e5608bd3b4e8d2df23",
    ),
    (
        "policy-1.0.0.wasm",
        "e0eac389fef342370ce01d57dec10c44630d2db6c5ca61a0b1ac0f19a62b4a19",
    ),
];

fn released() -> BTreeMap<String, Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../guest-modules/released");
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    files
        .map(|file| {
            (
                file.file_name().into_string().unwrap(),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn no_released_guest_is_edited_replaced_or_removed() {
    let found = released()
        .into_iter()
        .map(|(name, bytes)| (name, digest(&bytes)));
    let expected = DIGESTS.map(|(name, digest)| (name.to_owned(), digest.to_owned()));
    assert_eq!(found.into_iter().collect::<Vec<_>>(), expected);
}

/// The released policy is run in `loading`.
#[test]
fn the_converter_of_the_first_release_edits_warns_and_refuses() {
    let module = SANDBOX.load_converter(&released()["convert-1.0.0.wasm"]);
    let converters = Converters::new(vec![module.unwrap()]);
    let convert = |from: &str, spec, to| {
        let object =
            json!({"apiVersion": format!("example.com/{from}"), "kind": "Backup", "spec": spec});
        let converted = converters.convert(&object, &Goal::to(to), Purpose::Manifest, None);
        converted.unwrap()
    };
    let new = convert(
        "v1alpha1",
        json!({"cron": "@daily", "keepDays": 2, "tape": true}),
        "v1",
    );
    assert_eq!(
        new.value["spec"],
        json!({"schedule": {"cron": "@daily"}, "retentionHours": 48})
    );
    assert!(new.is_refused() && new.findings[0].rule == "tape");

    let old = convert("v1", json!({"retentionHours": 25}), "v1alpha1");
    assert_eq!(old.value["spec"], json!({"keepDays": 2}));
    assert!(!old.is_refused() && old.findings[0].rule == "rounded");
}
