//! Running a command of the real binary to its end.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::paths::{binary, profile_dir, repository, scratch_dir};
use crate::process::supervise;
use crate::wait::{DEADLINE, wait_within};

/// A command that no cluster is configured for. [`crate::Rig::cli`] gives one that has.
pub fn cli<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Cli {
    Cli {
        program: binary(),
        args: Vec::new(),
        env: BTreeMap::new(),
        dir: repository().to_owned(),
        stdin: Vec::new(),
        limit: 5 * DEADLINE,
    }
    .args(args)
    // The developer's own cluster and AWS account must be out of reach.
    .env("KUBECONFIG", "/nonexistent/kubeconfig")
    .env("AWS_SHARED_CREDENTIALS_FILE", "/nonexistent/credentials")
    .env("XDG_CACHE_HOME", profile_dir().join("test-cache"))
    .env("NO_COLOR", "1")
}

#[derive(Clone)]
#[must_use]
pub struct Cli {
    program: PathBuf,
    args: Vec<OsString>,
    env: BTreeMap<String, OsString>,
    dir: PathBuf,
    stdin: Vec<u8>,
    limit: Duration,
}

impl Cli {
    /// Another copy of the binary, or another program.
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = program.into();
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// The working directory, which is otherwise the repository.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = dir.as_ref().to_owned();
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// How long it may run, for a command that compiles something.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// For [`crate::Process::spawn`], when the command is a server.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy().to_uppercase();
            let is_setting = [
                "STRIMZI_",
                "TOPICKEEPER_",
                "KUBERNETES_",
                "RUST_LOG",
                "AWS_",
                "OAUTH_",
            ]
            .iter()
            .any(|p| text.starts_with(p));
            if is_setting {
                command.env_remove(name);
            }
        }
        // Loopback is never behind a proxy, and kube reads no exceptions.
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        command
            .args(&self.args)
            .envs(&self.env)
            .current_dir(&self.dir);
        command
    }

    #[track_caller]
    pub fn run(&self) -> Run {
        let dir = scratch_dir("cli");
        std::fs::write(dir.join("stdin"), &self.stdin).expect("a scratch file");
        let create = |name| File::create(dir.join(name)).expect("a scratch file");
        let read = |name| {
            String::from_utf8_lossy(&std::fs::read(dir.join(name)).expect("its output"))
                .into_owned()
        };
        let title = format!(
            "{} {}",
            self.program.display(),
            self.args.join(OsStr::new(" ")).display()
        );
        let mut child = supervise(&mut self.command())
            .stdin(File::open(dir.join("stdin")).expect("a scratch file"))
            .stdout(create("stdout"))
            .stderr(create("stderr"))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {title}: {error}"));
        let status = wait_within(self.limit, &format!("`{title}` to end"), || {
            child
                .try_wait()
                .expect("the child can be waited for")
                .ok_or_else(|| read("stderr"))
        });
        Run {
            title,
            code: status.code().unwrap_or(-1),
            stdout: read("stdout"),
            stderr: read("stderr"),
        }
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    title: String,
    /// -1 when a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "exit code of `{}`\nstdout:\n{}\nstderr:\n{}",
            self.title, self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "`{}` did not print {text:?}:\n{}",
            self.title,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "`{}` did not say {text:?}:\n{}",
            self.title,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("not JSON ({error}):\n{}", self.stdout))
    }
}
