//! The languages of policy projects, and the files that a new project starts with.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "javascript")]
    Js,
    Python,
}

/// A file's path in the project, and its text.
pub(crate) type File = (&'static str, &'static str);

macro_rules! files {
    ($($to:literal <- $from:literal),* $(,)?) => {
        &[$(($to, include_str!(concat!("../../../", $from)))),*]
    };
}

const COMMON: &[File] = files![
    "README.md" <- "guest-modules/templates/README.md.in",
    "cases.yaml" <- "guest-modules/templates/cases.yaml",
];

// The SDK finds the WIT two folders up, here as in this repository.
const RUST: &[File] = files![
    "Cargo.toml" <- "guest-modules/templates/rust/Cargo.toml.in",
    "src/lib.rs" <- "guest-modules/templates/rust/src/lib.rs",
    "sdk/rust/topickeeper-policy/Cargo.toml" <- "guest-modules/sdk/Cargo.toml",
    "sdk/rust/topickeeper-policy/src/component.rs" <- "guest-modules/sdk/src/component.rs",
    "sdk/rust/topickeeper-policy/src/lib.rs" <- "guest-modules/sdk/src/lib.rs",
    "sdk/rust/topickeeper-policy/src/types.rs" <- "guest-modules/sdk/src/types.rs",
    "sdk/wit/policy/policy.wit" <- "wit/policy/policy.wit",
];

const JS: &[File] = files![
    "jsconfig.json" <- "guest-modules/templates/js/jsconfig.json",
    "package.json" <- "guest-modules/templates/js/package.json.in",
    "policy.js" <- "guest-modules/templates/js/policy.js",
    "policy.test.js" <- "guest-modules/templates/js/policy.test.js",
    "sdk/component.js" <- "guest-modules/templates/js/sdk/component.js",
    "sdk/console.js" <- "guest-modules/templates/js/sdk/console.js",
    "sdk/environment.d.ts" <- "guest-modules/templates/js/sdk/environment.d.ts",
    "sdk/topickeeper.js" <- "guest-modules/templates/js/sdk/topickeeper.js",
    "sdk/wit/deps/policy/policy.wit" <- "wit/policy/policy.wit",
    "sdk/wit/script.wit" <- "guest-modules/templates/js/sdk/script.wit",
];

const PYTHON: &[File] = files![
    "policy.py" <- "guest-modules/templates/python/policy.py",
    "requirements.txt" <- "guest-modules/templates/python/requirements.txt",
    "test_policy.py" <- "guest-modules/templates/python/test_policy.py",
    "sdk/__init__.py" <- "guest-modules/templates/python/sdk/__init__.py",
    "sdk/component.py" <- "guest-modules/templates/python/sdk/component.py",
    "sdk/topickeeper.py" <- "guest-modules/templates/python/sdk/topickeeper.py",
    "sdk/wit/policy/policy.wit" <- "wit/policy/policy.wit",
];

impl Language {
    /// The language of the project in `folder`.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let markers = [
            ("Cargo.toml", Self::Rust),
            ("policy.py", Self::Python),
            ("package.json", Self::Js),
        ];
        let found = markers
            .into_iter()
            .find(|(file, _)| folder.join(file).is_file());
        found.map(|(_, language)| language)
    }

    pub(crate) fn files(self) -> impl Iterator<Item = File> {
        let (own, ignored) = match self {
            Self::Rust => (RUST, "/policy.wasm\n/target/\n"),
            Self::Js => (JS, "/policy.wasm\n/node_modules/\n"),
            Self::Python => (PYTHON, "/policy.wasm\n/.venv/\n__pycache__/\n"),
        };
        COMMON
            .iter()
            .chain(own)
            .copied()
            .chain([(".gitignore", ignored)])
    }

    /// The file that holds the rules.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Js => "policy.js",
            Self::Python => "policy.py",
        }
    }

    pub(crate) fn unit_tests(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Js => "npm test",
            Self::Python => "python3 -m unittest",
        }
    }
}
