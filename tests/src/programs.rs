//! What tests need of the machine: PostgreSQL and NATS on loopback, and a disk to fill. The
//! programs must be on the `PATH`.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use tempfile::TempDir;

const NOBODY: u32 = 65534;

/// The most resident memory that a running process has had, on Linux.
pub fn peak_mib(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(
        status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()?
            / 1024.0,
    )
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(100));
    assert!(
        (0..600).any(|_| is_ready() || (pause(), false).1),
        "the program did not start within a minute"
    );
}

fn spawn(command: &mut Command) -> Child {
    let started = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    started.unwrap_or_else(|error| {
        panic!(
            "cannot run {:?}: {error}; run this through .ci/services",
            command.get_program()
        )
    })
}

pub struct Postgres {
    pub url: String,
    port: u16,
    child: Option<Child>,
    folder: TempDir,
    is_root: bool,
}

impl Postgres {
    /// With its default settings.
    pub fn start() -> Self {
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let url = format!("postgres://postgres@127.0.0.1:{port}/postgres");
        let mut it = Self {
            url,
            port,
            child: None,
            folder,
            is_root,
        };
        it.give(it.folder.path());
        let flags = [
            "-D",
            "data",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ];
        assert!(
            spawn(it.command("initdb").args(flags))
                .wait()
                .unwrap()
                .success()
        );
        it.resume();
        it
    }

    /// Lets the server use a folder.
    pub fn give(&self, folder: &Path) {
        if self.is_root {
            std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    }

    /// Writes a file among the server's own, such as its settings. It counts from the next start.
    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join("data").join(name);
        fs::write(&path, bytes).unwrap();
        self.give(&path);
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    }

    /// PostgreSQL does not run as root.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path());
        command
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    /// With no checkpoint, so that it has to recover as from a crash.
    pub fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = spawn(
                self.command("pg_ctl")
                    .args(["stop", "-D", "data", "-m", "immediate"]),
            )
            .wait();
            let _ = child.wait();
        }
    }

    pub fn resume(&mut self) {
        let port = self.port.to_string();
        let address = ["-h", "127.0.0.1", "-p", &port];
        self.child = Some(spawn(
            self.command("postgres")
                .args(["-D", "data", "-k", ""])
                .args(address),
        ));
        wait_until(|| {
            spawn(self.command("pg_isready").args(address))
                .wait()
                .unwrap()
                .success()
        });
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Nats {
    pub url: String,
    port: u16,
    child: Option<Child>,
}

impl Nats {
    pub fn start() -> Self {
        let port = free_port();
        let mut it = Self {
            url: format!("nats://node:p%40ss@127.0.0.1:{port}"),
            port,
            child: None,
        };
        it.resume();
        it
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub fn stop(&mut self) {
        let _ = self
            .child
            .take()
            .map(|mut child| child.kill().and(child.wait()));
    }

    pub fn resume(&mut self) {
        let flags = [
            "-a",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "--user",
            "node",
            "--pass",
            "p@ss",
        ];
        self.child = Some(spawn(Command::new("nats-server").args(flags)));
        wait_until(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A small file system in memory.
pub struct SmallDisk(pub TempDir);

impl SmallDisk {
    pub fn mount() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mount = Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=24m", "tmpfs"])
            .arg(folder.path())
            .status();
        assert!(mount.unwrap().success(), "this needs root");
        Self(folder)
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount")
            .arg("--lazy")
            .arg(self.0.path())
            .status();
    }
}
