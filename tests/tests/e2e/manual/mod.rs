//! What the manual shows is true. `docs/developing/testing.md` says how each kind of block is tested.

mod authoring;
mod converting;
mod existing;
mod operating;
pub mod pages;
mod reader;
mod recipes;
mod reference;

use self::pages::Page;
use self::reader::Reader;

/// Makes a test of each function, which must take every step of its pages.
macro_rules! walks {
    ($($module:ident::$test:ident: $pages:expr,)*) => {
        const WALKED: &[&[&str]] = &[$(&$pages),*];
        $(
            #[test]
            fn $test() {
                let mut reader = Reader::of(&$pages);
                $module::$test(&mut reader);
                reader.assert_finished();
            }
        )*
    };
}

walks! {
    operating::three_teams_get_topics_and_keep_them_when_the_operator_goes:
        ["install.md", "plan.md", "inventory.md", "tenants-view.md", "upgrading.md"],
    operating::strimzis_operator_is_shadowed_swapped_and_outgrown: ["migration.md"],
    existing::fifty_topics_go_to_three_teams_untouched_and_one_team_splits: ["existing-kafka.md"],
    recipes::a_topic_is_pruned_renamed_moved_restored_and_failed_over: ["for-teams.md", "recipes.md"],
    operating::each_other_way_of_installing_makes_its_deployment:
        ["installers.md", "several-operators.md"],
    operating::the_examples_are_checked_with_no_cluster: ["check.md"],
    authoring::a_policy_goes_from_nothing_to_in_force: ["writing-a-policy.md"],
    authoring::a_converter_goes_from_nothing_to_a_registry: ["writing-a-converter.md"],
    converting::a_file_is_converted: ["converting-files.md"],
    converting::a_repository_and_its_cluster_go_to_v1_and_back:
        ["conversion-webhook.md", "upgrading-strimzi.md"],
}

#[test]
fn every_code_block_is_covered_by_a_test() {
    for page in Page::all() {
        let is_it = |name: &&str| page.path.ends_with(&format!("/{name}"));
        let is_walked = WALKED.concat().iter().any(is_it);
        for (index, block) in page.blocks.iter().enumerate() {
            let is_covered = match (page.path.as_str(), block.language.as_str()) {
                _ if block.is_step() => is_walked,
                // The module `reference` tests these, on every page.
                (_, "sh" | "yaml" | "rust") => true,
                // The tests of `check` run the commands in these.
                ("docs/guides/check.md", language) if language.starts_with("yaml title=") => true,
                // A picture claims no output.
                (_, "mermaid") => true,
                // The demo's test compares this one.
                ("README.md", "text") => index == 1,
                _ => false,
            };
            assert!(
                is_covered,
                "no test covers this, in {}:\n{}",
                page.path, block.text
            );
        }
    }
}
