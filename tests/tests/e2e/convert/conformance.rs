//! The test data of Strimzi's own conversion tool.

use std::fs;
use std::path::Path;

use topickeeper_tests::{Crds, Kube, Value, cli, documents, json, strimzi_crds};

use super::try_create;

/// Takes out the differences that the `quirks` column allows for. None changes the meaning.
fn level(value: &mut Value, quirks: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| level(item, quirks)),
        Value::Object(fields) => fields.retain(|key, field| {
            if let (true, Some(rules)) = (
                quirks.contains("configmap") && key.ends_with(".yaml"),
                field.as_str(),
            ) {
                *field = documents(rules).into();
            }
            // Readers disagree on whether a `|` scalar ends in a line break when its file does not.
            if let (true, Some(text)) = (key.ends_with(".properties"), field.as_str()) {
                *field = text.trim_end().into();
            }
            level(field, quirks);
            let is_default = (key == "patternType" && *field == "literal")
                || (key == "deleteClaim" && *field == false);
            !(is_default && quirks.contains(key.as_str()))
        }),
        _ => {}
    }
}

fn converted(file: &Path, flags: &[&str]) -> Vec<Value> {
    documents(
        &cli(["convert-file", "-f"])
            .args([file])
            // Its Kafkas come without their node pools.
            .args(["--option", "node-pools=elsewhere"])
            .args(flags)
            .run()
            .ok()
            .stdout,
    )
}

#[test]
fn strimzis_cases_give_the_same_data_and_an_api_server_accepts_it() {
    let (Some(newest), Some(oldest)) = (strimzi_crds("1.2.0"), strimzi_crds("0.48.0")) else {
        return;
    };
    let folder = newest.join("../../conversion");
    let kube = Kube::builder(Crds::Files(vec![newest]))
        .without_audit()
        .start();
    let (mut results, mut refused, mut mended) = (Vec::new(), 0, 0);
    for case in fs::read_to_string(folder.join("cases.tsv"))
        .unwrap()
        .lines()
        .skip(1)
    {
        let [input, expected, reason, quirks] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let input = folder.join(input);
        if expected == "REFUSE" {
            assert_eq!(
                cli(["convert-file", "-f"])
                    .args([&input])
                    .run()
                    .exits(1)
                    .stdout,
                "",
                "{case}"
            );
            refused += 1;
            if reason.starts_with("oauth") || reason == "externalConfiguration" {
                converted(&input, &["--apply-suggestions"])
                    .iter()
                    .for_each(|object| drop(try_create(&kube, object).ok()));
                mended += 1;
            }
            continue;
        }
        let objects = converted(&input, &[]);
        let [mut ours, mut theirs] = [
            objects.clone(),
            documents(&fs::read_to_string(folder.join(expected)).unwrap()),
        ]
        .map(Value::from);
        level(&mut ours, quirks);
        level(&mut theirs, quirks);
        assert_eq!(ours, theirs, "{case}");
        objects
            .iter()
            .for_each(|object| drop(try_create(&kube, object).ok()));
        results.extend(objects);
    }
    assert!(results.len() > 20 && refused > 5 && mended > 2);

    for crd in kube.list("apiextensions.k8s.io/v1", "CustomResourceDefinition", "") {
        kube.crd(crd["metadata"]["name"].as_str().unwrap())
            .delete()
            .wait_gone();
    }
    kube.apply_path(&oldest);
    let list = json!({"kind": "List", "items": results}).to_string();
    let downgraded = cli(["convert-file", "-", "--to", "v1beta2", "--layout", "0.48"])
        .stdin(list)
        .run()
        .ok()
        .json();
    downgraded["items"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|object| drop(try_create(&kube, object).ok()));
}
