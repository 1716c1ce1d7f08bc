//! The emulated machine, and the one link between it and this network namespace.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use topickeeper_tests::{Cli, Process, cli, scratch_dir};

use crate::stage::{PATIENCE, patiently};

/// Our end of the link.
pub const HOST: &str = "10.0.2.2";
pub const NODE: &str = "10.0.2.15";
pub const PODS: &str = "10.244.0.0/24";
/// As the harness gives it to the API server.
pub const SERVICES: &str = "10.0.0.0/24";

/// Where `scripts/node/init.sh` offers a shell.
const SHELL_PORT: u16 = 2222;
const EXIT_MARK: &str = "the script's exit code: ";

pub struct Machine {
    emulator: Process,
}

pub fn program(name: impl AsRef<Path>) -> Cli {
    let command = cli::<&str>([]).program(name.as_ref());
    command.limit(PATIENCE)
}

/// The namespace gets no default route, so nothing in it can reach anything else.
pub fn make_network() {
    let ip = |line: &str| program("ip").args(line.split(' ')).run().ok().stdout;
    assert_eq!(
        ip("-oneline address"),
        "",
        "this needs a new network namespace; run it with `./dev test node`"
    );
    for line in [
        "link set lo up",
        "tuntap add node mode tap",
        &format!("address add {HOST}/24 dev node"),
        "link set node up",
        &format!("route add {PODS} via {NODE}"),
        &format!("route add {SERVICES} via {NODE}"),
    ] {
        ip(line);
    }
}

impl Machine {
    /// It finds `files` in /mnt. What it writes to its own disk is thrown away.
    pub fn boot(machine: &Path, files: &Path) -> Machine {
        let dir = scratch_dir("machine");
        let second = dir.join("files.img");
        let pack = program("mkfs.ext4").args(["-q", "-d"]);
        pack.args([files, &second]).args(["2G"]).run().ok();
        let drive = |file: &Path| {
            // In QEMU's options, a comma is doubled.
            let file = file.display().to_string().replace(',', ",,");
            format!("file={file},format=raw,if=virtio,snapshot=on")
        };
        let kernel_line = format!(
            "root=/dev/vda rw init=/init console=ttyS0 panic=-1 net.ifnames=0 mitigations=off address={NODE}/24"
        );
        // One processor, since on a busy host two would spin while they wait for each other.
        let mut qemu = Command::new("qemu-system-x86_64");
        qemu.args(["-accel", "tcg", "-smp", "1", "-m", "3G", "-no-reboot"])
            .args(["-nodefaults", "-display", "none", "-serial", "stdio"])
            .args(["-kernel".as_ref(), &*machine.join("vmlinuz")])
            .args(["-initrd".as_ref(), &*machine.join("initrd.img")])
            .args(["-append", &kernel_line])
            .args(["-drive", &drive(&machine.join("root.img"))])
            .args(["-drive", &drive(&second)])
            .args(["-netdev", "tap,id=link,ifname=node,script=no,downscript=no"])
            .args(["-device", "virtio-net-pci,netdev=link,romfile="])
            .env("TMPDIR", &dir);
        Machine {
            emulator: Process::spawn(&mut qemu, &dir.join("console.log")),
        }
    }

    pub fn wait_booted(&self) {
        patiently("the machine to boot", || {
            let console = self.emulator.log_tail(30);
            let ended = self.emulator.exit_status();
            assert_eq!(ended, None, "the emulator has ended:\n{console}");
            self.try_run("true")
                .map_err(|problem| format!("{problem}\n{console}"))
        });
    }

    /// Runs a line of shell as the machine's root, and gives its output.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        match self.try_run(script) {
            Ok(output) => output,
            Err(problem) => panic!("`{script}` failed on the node: {problem}"),
        }
    }

    /// Starts a program that stays. It logs to `/var/log/NAME.log`.
    #[track_caller]
    pub fn spawn(&self, name: &str, command: &str) {
        self.run(&format!(
            "setsid --fork {command} >/var/log/{name}.log 2>&1"
        ));
    }

    pub fn try_run(&self, script: &str) -> Result<String, String> {
        let converse = || -> std::io::Result<(String, Option<String>)> {
            let mut shell = TcpStream::connect((NODE, SHELL_PORT))?;
            shell.set_read_timeout(Some(PATIENCE))?;
            writeln!(
                shell,
                "(set -e; {script}) </dev/null 2>&1; printf \"\\n{EXIT_MARK}%s\\n\" $?; exit"
            )?;
            let mut output = String::new();
            for line in BufReader::new(shell).lines() {
                let line = line?;
                match line.strip_prefix(EXIT_MARK) {
                    Some(code) => return Ok((output, Some(code.to_owned()))),
                    None => output += &(line + "\n"),
                }
            }
            Ok((output, None))
        };
        match converse().map_err(|error| error.to_string())? {
            (output, Some(code)) if code == "0" => Ok(output.trim().to_owned()),
            (output, code) => Err(format!("exit code {code:?}\n{output}")),
        }
    }
}
