//! Somebody who follows pages of the manual in a shell, block by block.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use topickeeper_tests::*;

use super::pages::{Block, Page, assert_printed};
use crate::common::with_tools;
use crate::modules::registry::Registry;

pub struct Reader {
    /// The steps that are still to take, by page.
    steps: BTreeMap<&'static str, VecDeque<Block>>,
    shell: Cli,
    /// The shell's working directory, which starts empty.
    pub folder: PathBuf,
    /// Addresses in the manual, and those on loopback that stand for them.
    addresses: Vec<(&'static str, String)>,
    /// What the last command printed.
    printed: Run,
}

impl Reader {
    pub fn of(pages: &[&'static str]) -> Reader {
        let steps_of = |&page| {
            let blocks = Page::named(page).blocks;
            (page, blocks.into_iter().filter(Block::is_step).collect())
        };
        let mut shell = with_tools(cli(["-euo", "pipefail", "-c"]), &["kubectl"])
            .program("bash")
            .limit(15 * DEADLINE)
            .env("HOME", scratch_dir("home"));
        // The Rust toolchain is installed, so it stays where it is.
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let usual = || std::env::home_dir().unwrap().join(folder).into();
            shell = shell.env(name, std::env::var_os(name).unwrap_or_else(usual));
        }
        Reader {
            steps: pages.iter().map(steps_of).collect(),
            printed: shell.clone().args([":"]).run(),
            shell,
            folder: scratch_dir("reader"),
            addresses: Vec::new(),
        }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.shell = self.shell.clone().env(name, value);
    }

    pub fn use_tools(&mut self, tools: &[&str]) {
        self.shell = with_tools(self.shell.clone(), &[tools, &["kubectl"]].concat());
    }

    pub fn use_cluster(&mut self, kube: &Api) {
        self.set("KUBECONFIG", kube.kubeconfig("default"));
    }

    pub fn use_registry(&mut self, registry: &Registry) {
        self.shell = registry.logged_in(self.shell.clone());
        self.use_address("registry.example", registry.address());
    }

    pub fn use_address(&mut self, shown: &'static str, real: String) {
        self.addresses.push((shown, real));
    }

    /// Puts a folder that the page speaks of into the working directory.
    pub fn link(&self, name: &str, folder: &Path) {
        std::os::unix::fs::symlink(folder, self.folder.join(name)).unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.join(name), text).unwrap();
    }

    /// Takes the page's remaining steps, and returns all that they printed.
    #[track_caller]
    pub fn follow(&mut self, page: &str) -> String {
        let mut printed = String::new();
        while !self.steps[page].is_empty() {
            printed += &self.step(page);
        }
        printed
    }

    /// Takes the page's next step, and returns what it printed.
    #[track_caller]
    pub fn step(&mut self, page: &str) -> String {
        let block = self.next(page);
        let text = &block.text;
        match block.language.as_str() {
            "sh" => self.run(text),
            "diff" => self.run(&format!("git apply --recount <<'EDIT'\n{text}EDIT\n")),
            "console" => {
                let (line, shown) = text.split_once('\n').unwrap();
                let line = line.strip_prefix("$ ").expect("a command after `$ `");
                // What it shows may be findings.
                let printed = self.run(&format!("{line} 2>&1 || [ $? = 1 ]"));
                assert_printed(shown, &printed);
                printed
            }
            "json" => {
                let shown: Value = serde_json::from_str(text).unwrap();
                assert_eq!(shown, self.printed.json());
                String::new()
            }
            _ => {
                self.write(block.file_name().unwrap(), text);
                String::new()
            }
        }
    }

    /// Takes a step whose last line starts a server, and waits until that listens.
    #[track_caller]
    pub fn serve(&mut self, page: &str) -> (Process, Port) {
        let (block, port) = (self.next(page), Port::free());
        let text = format!("\n{}", block.text.trim_end());
        let (before, last) = text.rsplit_once('\n').unwrap();
        let script = format!("{before}\nexec {last} --listen {}", port.address());
        let mut command = self.command(&script).command();
        let server = Process::spawn(&mut command, &scratch_dir("server").join("log"));
        server.wait_started(|| {
            let connected = TcpStream::connect(port.address());
            connected.map(drop).map_err(|error| error.to_string())
        });
        (server, port)
    }

    /// Runs commands that must succeed. A change of directory lasts.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> String {
        let place = scratch_dir("step").join("pwd");
        let command = self.command(&format!("{script}\nprintf %s \"$PWD\" >\"$PLACE\""));
        self.printed = command.env("PLACE", &place).run().ok();
        self.folder = std::fs::read_to_string(place).unwrap().into();
        format!("{}{}", self.printed.stdout, self.printed.stderr)
    }

    /// For a test that lacks Strimzi's files.
    pub fn skip(&mut self) {
        self.steps.clear();
    }

    pub fn assert_finished(&self) {
        for (page, steps) in &self.steps {
            assert!(
                steps.is_empty(),
                "no test takes these steps of {page}: {steps:#?}"
            );
        }
    }

    fn next(&mut self, page: &str) -> Block {
        let next = self.steps.get_mut(page).and_then(VecDeque::pop_front);
        next.unwrap_or_else(|| panic!("{page} has no further step"))
    }

    fn command(&self, script: &str) -> Cli {
        let replace = |script: String, (shown, real): &(&str, String)| script.replace(shown, real);
        let script = self.addresses.iter().fold(script.to_owned(), replace);
        self.shell.clone().args([script]).dir(&self.folder)
    }
}
