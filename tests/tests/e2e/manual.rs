//! What the manual shows is true.

use std::path::PathBuf;

use topickeeper_tests::{Rig, documents, json, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = repository()
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CONTRIBUTING.md"].map(|name| repository().join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_to_every_page() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    for (path, text) in pages() {
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains(':')) {
            assert!(
                path.parent().unwrap().join(target).exists(),
                "{} links to {target}",
                path.display()
            );
        }
        let page = path
            .strip_prefix(repository())
            .unwrap()
            .display()
            .to_string();
        assert!(
            page == "README.md" || readme.contains(&page),
            "the README leaves out {page}"
        );
    }
}

#[test]
fn the_policies_in_the_guides_are_accepted_and_come_into_force() {
    let rig = Rig::new();
    let _operator = rig.operator().start();
    let guides = ["tenancy.md", "keeping-data.md"];
    let mut shown = 0;
    for (_, text) in pages()
        .iter()
        .filter(|(path, _)| guides.iter().any(|name| path.ends_with(name)))
    {
        let blocks = text
            .split("```yaml")
            .skip(1)
            .filter_map(|rest| rest.split("```").next());
        for mut policy in blocks
            .flat_map(documents)
            .filter(|d| d["kind"] == "KafkaTopicPolicy")
        {
            policy["metadata"]["labels"] = json!({});
            let applied = rig.home.apply(policy.clone());
            assert_eq!(applied.wait_ready()["spec"], policy["spec"]);
            shown += 1;
        }
    }
    assert!(shown > 0);
}
