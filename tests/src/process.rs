//! Child processes that cannot outlive this one.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;

use crate::paths::unique;
use crate::wait::{DEADLINE, wait_for, wait_within};

/// Cleans up after this process, however it ends.
///
/// Every child joins one process group. A shell outside that group reads a pipe that only we hold,
/// so it wakes even when we die of SIGKILL. It then kills the group and removes our files.
struct Janitor {
    scratch: PathBuf,
    /// It keeps the group in being while no server runs.
    group_leader: Child,
    _shell: Child,
}

static JANITOR: LazyLock<Janitor> = LazyLock::new(|| {
    const SCRIPT: &str = r#"read _; kill -KILL "-$1"; [ -n "$TOPICKEEPER_KEEP_LOGS" ] || rm -rf "$2" || { sleep 1; rm -rf "$2"; }"#;
    let start = |command: &mut Command| {
        command
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("sh and sleep run")
    };
    let scratch = std::env::temp_dir().join(unique("topickeeper"));
    // It holds credentials, so it is ours alone.
    std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
        .create(&scratch)
        .expect("a scratch directory");
    let group_leader = start(Command::new("sleep").arg("2147483647").stdin(Stdio::null()));
    let mut shell = Command::new("sh");
    shell
        .args(["-c", SCRIPT, "janitor", &group_leader.id().to_string()])
        .arg(&scratch);
    Janitor {
        _shell: start(shell.stdin(Stdio::piped())),
        scratch,
        group_leader,
    }
});

pub(crate) fn scratch_root() -> &'static Path {
    &JANITOR.scratch
}

/// Makes the command's process end with this one.
pub(crate) fn supervise(command: &mut Command) -> &mut Command {
    command.process_group(JANITOR.group_leader.id().cast_signed())
}

/// A running program whose output goes to a file. Dropping it kills it.
pub struct Process {
    name: String,
    child: Mutex<Child>,
    log: PathBuf,
}

impl Process {
    /// Output is appended to `log`, so a restart keeps what came before.
    pub fn spawn(command: &mut Command, log: &Path) -> Process {
        let name = Path::new(command.get_program())
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let open = || {
            File::options()
                .create(true)
                .append(true)
                .open(log)
                .expect("a log file")
        };
        let child = supervise(command)
            .stdin(Stdio::null())
            .stdout(open())
            .stderr(open())
            .spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Process {
            name,
            child: Mutex::new(child),
            log: log.to_owned(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self, lines: usize) -> String {
        let log = self.log();
        let all: Vec<&str> = log.lines().collect();
        all[all.len().saturating_sub(lines)..].join("\n")
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child
            .lock()
            .try_wait()
            .expect("the child can be waited for")
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock();
        // Once it has been waited for, its id may be somebody else's.
        if matches!(child.try_wait(), Ok(None)) {
            kill(Pid::from_raw(child.id().cast_signed()), signal)
                .expect("the child can be signalled");
        }
    }

    #[track_caller]
    pub fn wait_exit(&self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || {
            self.exit_status().ok_or_else(|| "running".to_owned())
        })
    }

    /// SIGKILL, and waits for the end.
    pub fn kill(&self) {
        let mut child = self.child.lock();
        // Both fail only when it has ended already.
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Waits for `probe`, and fails at once, with the log, if the process ends first.
    #[track_caller]
    pub fn wait_started(&self, mut probe: impl FnMut() -> Result<(), String>) {
        // Servers start side by side, on as few as two cores.
        wait_within(3 * DEADLINE, &format!("{} to start", self.name), || {
            if let Some(status) = self.exit_status() {
                panic!("{} ended ({status}):\n{}", self.name, self.log_tail(40));
            }
            probe().map_err(|seen| format!("{seen}\n{}", self.log_tail(20)))
        });
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The text after `NAME:` in a file of such lines, as many in `/proc` are.
pub fn proc_field(path: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// Sizes are in KiB.
pub fn proc_number(path: &str, name: &str) -> u64 {
    let number = proc_field(path, name).and_then(|text| text.trim_end_matches(" kB").parse().ok());
    number.unwrap_or_else(|| panic!("no {name} in {path}"))
}

/// A figure that Linux keeps about a running process, such as `Threads`.
pub fn process_status(pid: u32, name: &str) -> u64 {
    proc_number(&format!("/proc/{pid}/status"), name)
}
