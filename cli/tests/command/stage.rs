use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Mutex, mpsc},
    time::Duration,
};

use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_heirloom");
pub const PASSPHRASE: &str = "otter's green kettle sings at dawn";

/// A scratch folder, in which every command runs, and a server on loopback.
pub struct Stage {
    pub url: String,
    pub server: Option<Running>,
    pub environment: Vec<(&'static str, String)>,
    root: TempDir,
}

pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

fn objects(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
        .collect()
}

impl Ran {
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        assert_eq!(self.exit, 0, "{}", self.stderr);
        objects(&self.stdout)
    }

    #[track_caller]
    pub fn one(&self) -> Value {
        self.lines().remove(0)
    }

    #[track_caller]
    pub fn texts(&self) -> Vec<String> {
        self.lines()
            .iter()
            .filter_map(|line| line["text"].as_str().map(String::from))
            .collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        objects(&self.stderr)
            .iter()
            .filter_map(|line| line["warning"].as_str().map(String::from))
            .collect()
    }

    /// Checks the exit code, the stable code, and that the message has `advice`. Returns the error.
    #[track_caller]
    pub fn fails(&self, exit: i32, code: &str, advice: &str) -> Value {
        let error = objects(&self.stderr)
            .into_iter()
            .find(|line| line["error"].is_string())
            .unwrap_or_default();
        assert_eq!(
            (self.exit, error["error"].as_str()),
            (exit, Some(code)),
            "{}",
            self.stderr
        );
        assert!(
            error["message"].as_str().unwrap().contains(advice),
            "{error}"
        );
        error
    }
}

/// A command that goes on. It is killed when this is dropped.
pub struct Running {
    child: Child,
    lines: Mutex<mpsc::Receiver<String>>,
}

impl Running {
    #[track_caller]
    pub fn until(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let next = || {
            objects(
                &self
                    .lines
                    .lock()
                    .unwrap()
                    .recv_timeout(Duration::from_secs(60))
                    .expect("no such line came"),
            )
            .remove(0)
        };
        std::iter::repeat_with(next).find(is_wanted).unwrap()
    }

    #[track_caller]
    pub fn event(&self, name: &str) -> Value {
        self.until(|line| line["event"] == name)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        let _ = self.child.kill().and(self.child.wait());
    }

    /// Asks it to stop, and returns its exit code.
    pub fn terminate(mut self) -> Option<i32> {
        signal("TERM", self.id());
        self.child.wait().unwrap().code()
    }
}

pub fn signal(name: &str, process: u32) {
    let script = format!("kill -s {name} {process}");
    Command::new("sh").args(["-c", &script]).status().unwrap();
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Stage {
    pub fn bare() -> Self {
        Self {
            url: String::new(),
            server: None,
            environment: Vec::new(),
            root: tempfile::tempdir().unwrap(),
        }
    }

    /// With an account for each name, whose home is the name, and whose code is in `NAME.code`.
    pub fn with(names: &[&str]) -> Self {
        let mut stage = Self::bare();
        stage.serve(&["--registration", "open"]);
        names.iter().for_each(|name| stage.init(name, &[]));
        stage
    }

    pub fn init(&self, name: &str, flags: &[&str]) {
        let made = self
            .run(
                name,
                &[&["init", name, "--server", &self.url], flags].concat(),
            )
            .one();
        self.file(
            &format!("{name}.code"),
            made["recovery_code"].as_str().unwrap(),
        );
    }

    /// A second call uses the first one's port.
    pub fn serve(&mut self, flags: &[&str]) {
        let address = self.url.split("//").nth(1).unwrap_or("127.0.0.1:0");
        let server = self.start(
            "server",
            &[&["serve", "--data", "server", "--listen", address], flags].concat(),
        );
        self.url = server.until(|_| true)["url"].as_str().unwrap().into();
        self.server = Some(server);
    }

    pub fn back_up(&self) {
        self.run(
            "-",
            &["admin", "backup", "--data", "server", "--to", "backup"],
        )
        .one();
    }

    /// Stops the server, restores the backup in place of its database and blobs, and starts it
    /// again.
    pub fn roll_back(&mut self) {
        self.server = None;
        fs::remove_dir_all(self.path("server/blobs")).unwrap();
        self.lose_database();
    }

    /// The same, while the blob store survives.
    pub fn lose_database(&mut self) {
        self.server = None;
        for file in ["server.db", "server.db-wal", "server.db-shm"] {
            let _ = fs::remove_file(self.path("server").join(file));
        }
        self.run(
            "-",
            &["admin", "restore", "--data", "server", "--from", "backup"],
        )
        .one();
        self.serve(&["--registration", "open"]);
    }

    /// A second device of an account that `init` made. Returns its id.
    pub fn add_device(&self, name: &str, home: &str) -> String {
        let usable = self
            .restore(
                home,
                &[
                    "--code-file",
                    &format!("{name}.code"),
                    "--device-name",
                    home,
                ],
            )
            .one();
        usable["device"].as_str().unwrap().into()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn file<'a>(&self, name: &'a str, content: impl AsRef<[u8]>) -> &'a str {
        fs::write(self.path(name), content).unwrap();
        name
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.environment.clone())
            .env("HOME", self.root.path())
            .current_dir(self.root.path());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn finish(command: &mut Command, stdin: &[u8]) -> Ran {
        let mut child = command.spawn().unwrap();
        // A command that refuses its input stops reading it.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            exit: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn run(&self, home: &str, args: &[&str]) -> Ran {
        self.pipe(home, args, b"")
    }

    pub fn pipe(&self, home: &str, args: &[&str], stdin: &[u8]) -> Ran {
        Self::finish(
            self.command(BINARY)
                .args(["--json", "--home", home])
                .args(args),
            stdin,
        )
    }

    /// Without `--json`.
    pub fn plainly(&self, home: &str, args: &[&str], stdin: &[u8]) -> Ran {
        Self::finish(
            self.command(BINARY).args(args).args(["--home", home]),
            stdin,
        )
    }

    pub fn restore(&self, home: &str, flags: &[&str]) -> Ran {
        self.run(home, &[&["restore", "--server", &self.url], flags].concat())
    }

    /// Its stderr goes to `HOME.log`.
    pub fn start(&self, home: &str, args: &[&str]) -> Running {
        self.start_as(self.command(BINARY), home, args)
    }

    /// A command that runs `program` once the shell's `ulimit` has taken these flags.
    pub fn limited(&self, flags: &str, program: &str) -> Command {
        let mut command = self.command("/bin/sh");
        command.args([
            "-c",
            &format!(r#"ulimit {flags} && exec "$0" "$@""#),
            program,
        ]);
        command
    }

    pub fn start_as(&self, mut command: Command, home: &str, args: &[&str]) -> Running {
        let log = fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(format!("{home}.log")))
            .unwrap();
        let mut child = command
            .args(["--json", "--home", home])
            .args(args)
            .stderr(log)
            .spawn()
            .unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Running {
            child,
            lines: lines.into(),
        }
    }
}

/// Lets this process open as many files as the system allows.
pub fn lift_file_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    setrlimit(Resource::Nofile, limit).unwrap();
}

/// Looks again and again until `holds`, for up to a minute.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(
            std::time::Instant::now() < deadline,
            "it did not happen within a minute"
        );
        std::thread::sleep(Duration::from_millis(200));
    }
}
