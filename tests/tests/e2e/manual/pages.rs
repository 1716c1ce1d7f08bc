//! The manual's pages, taken apart.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use topickeeper_tests::repository;

/// These need a container engine or OLM, or would start the tests or a release build again.
const NOT_RUN: [&str; 5] = [
    "./dev ",
    "cargo run ",
    "operator-sdk ",
    "podman ",
    "skopeo ",
];

#[derive(Default)]
pub struct Page {
    /// From the root of the repository.
    pub path: String,
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    /// The code within sentences and tables.
    pub spans: Vec<String>,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    pub fn all() -> Vec<Page> {
        let paths = paths().chain(["README.md", "CONTRIBUTING.md"].map(String::from));
        paths.map(|path| Page::read(&path)).collect()
    }

    /// By its file's name, which no other page has.
    pub fn named(name: &str) -> Page {
        let found: Vec<_> = paths()
            .filter(|path| path.ends_with(&format!("/{name}")))
            .collect();
        assert_eq!(found.len(), 1, "{name}");
        Page::read(&found[0])
    }

    pub fn read(path: &str) -> Page {
        let markdown = std::fs::read_to_string(repository().join(path)).unwrap();
        let mut page = Page {
            path: path.to_owned(),
            ..Page::default()
        };
        // The text since the last heading or block began.
        let (mut text, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    if let CodeBlockKind::Fenced(name) = kind {
                        language = name.to_string();
                    }
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    language: std::mem::take(&mut language),
                    text: std::mem::take(&mut text),
                }),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.to_string());
                }
                Event::Text(more) => text += &more,
                _ => {}
            }
        }
        page
    }
}

fn paths() -> impl Iterator<Item = String> {
    let within = |folder: String| {
        let entries = repository().join(&folder).read_dir().unwrap();
        entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
    };
    within("docs".into())
        .flat_map(within)
        .filter(|path| path.ends_with(".md"))
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

impl Block {
    /// The file that a first line such as `# orders.yaml` tells the reader to make.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.text.lines().next()?.strip_prefix("# ")?;
        (self.language == "yaml" && name.ends_with(".yaml")).then_some(name)
    }

    pub fn is_not_run(&self) -> bool {
        let is_listed = |line: &str| NOT_RUN.iter().any(|start| line.starts_with(start));
        self.language == "sh" && self.text.lines().all(is_listed)
    }

    /// Whether a reader who follows the page does something with it.
    pub fn is_step(&self) -> bool {
        let acts = ["sh", "console", "diff", "json"].contains(&self.language.as_str());
        (acts && !self.is_not_run()) || self.file_name().is_some()
    }
}

/// Asserts that `printed` has the lines of `shown`, in order. `...` stands for any text.
#[track_caller]
pub fn assert_printed(shown: &str, printed: &str) {
    let mut lines = printed.lines();
    for wanted in shown.lines() {
        let pattern = regex::escape(wanted.trim_end()).replace(r"\.\.\.", ".*");
        let pattern = regex::Regex::new(&format!("^{pattern}$")).unwrap();
        assert!(
            lines.any(|line| pattern.is_match(line.trim_end())),
            "the manual shows {wanted:?}, and the output is:\n{printed}"
        );
    }
}
