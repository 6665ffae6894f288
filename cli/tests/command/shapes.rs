//! The shape of every command's `--json`: its fields, their order, and the types of their values.
//!
//! `shapes.txt` holds what real runs print. Scripts rely on it, so a line of it may gain fields at
//! its end and must lose none. After a change that is meant, rewrite it and read the difference:
//!
//! `HEIRLOOM_REWRITE=1 cargo test --workspace --test command shapes`

use std::{collections::BTreeSet, env, fs};

use heirloom_client_core::{Client, DatabaseKey, Draft, Options, SignUp};
use serde_json::Value;

use crate::stage::{PASSPHRASE, Running, Stage};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/shapes.txt");
/// The fields whose value says which kind of object this is, so that the value is kept.
const TAGS: [&str; 5] = ["event", "kind", "status", "change", "error"];

fn shape(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::String(text) if text.parse::<jiff::Timestamp>().is_ok() => "time".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) => {
            let shapes: BTreeSet<_> = items.iter().map(shape).collect();
            format!("[{}]", Vec::from_iter(shapes).join(" | "))
        }
        Value::Object(fields) => {
            let mut parts = Vec::new();
            for (name, value) in fields {
                if TAGS.contains(&name.as_str()) {
                    parts.push(format!("{name}: {value}"));
                } else {
                    parts.push(format!("{name}: {}", shape(value)));
                }
            }
            format!("{{{}}}", parts.join(", "))
        }
    }
}

fn objects(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Runs commands, and writes down the shapes of what they print.
struct Recorder {
    stage: Stage,
    text: String,
}

impl Recorder {
    fn note(&mut self, heading: &str, objects: &[Value]) {
        self.text += &format!("{heading}\n");
        for shape in objects.iter().map(shape).collect::<BTreeSet<_>>() {
            self.text += &format!("    {shape}\n");
        }
    }

    /// In `command`, `URL` stands for the server's address and `?` for `unstable`, a word that
    /// differs from run to run.
    fn words<'a>(&'a self, command: &'a str, unstable: &'a str) -> Vec<&'a str> {
        let words = command.split(' ').map(|word| match word {
            "URL" => &self.stage.url,
            "?" => unstable,
            word => word,
        });
        words.collect()
    }

    fn run(&mut self, home: &str, command: &str) -> Value {
        self.run_with(home, command, "")
    }

    /// Notes the output and any error, and returns the first object.
    fn run_with(&mut self, home: &str, command: &str, unstable: &str) -> Value {
        let ran = self.stage.run(home, &self.words(command, unstable));
        let mut printed = objects(&ran.stdout);
        let complaints = objects(&ran.stderr).into_iter();
        printed.extend(complaints.filter(|it| it["error"].is_string()));
        self.note(&format!("{command} (exit {})", ran.exit), &printed);
        printed.into_iter().next().unwrap_or_default()
    }

    /// For a command that goes on. Notes its first object.
    fn start(&mut self, home: &str, command: &str) -> (Running, Value) {
        let running = self.stage.start(home, &self.words(command, ""));
        let first = running.until(|_| true);
        self.note(command, std::slice::from_ref(&first));
        (running, first)
    }

    /// Sets something up, and notes nothing.
    fn prepare(&self, home: &str, command: &str) -> Vec<Value> {
        self.stage.run(home, &self.words(command, "")).lines()
    }

    fn keep(&self, file: &str, text: &Value) {
        self.stage.file(file, text.as_str().unwrap());
    }
}

fn accounts(it: &mut Recorder) {
    it.stage.file("passphrase", PASSPHRASE);
    let ana = it.run("ana", "init ana --server URL");
    it.keep("ana.code", &ana["recovery_code"]);
    // This comes before any deletion, after which `last_seen` turns null at no fixed moment.
    it.run("-", "admin accounts --data server");
    it.stage.init("ben", &[]);
    it.run("cy", "init cy --server URL --no-recovery");
    it.run("taken", "init cy --server URL");
    let warned = it
        .stage
        .run("dee", &it.words("init dee --server URL --no-recovery", ""));
    it.note("a warning", &objects(&warned.stderr));
    it.run("ana", "no-such-command");
    it.run("ana", "completions bash");
    it.run("ana", "doctor");
    it.run("ana", "whoami");
    // Its objects are those of `docs/openrpc.json`. With no call it prints nothing.
    it.run("ana", "rpc");
    it.start("ana", "app --no-browser");
    it.start("up", "up --data up-data --listen 127.0.0.1:0 --no-browser");
    it.start("-", "serve --data other --listen 127.0.0.1:0");
    it.start(
        "-",
        "serve --data other --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0",
    );
}

/// Only the SDK sends an app's own content.
#[tokio::main]
async fn send_custom_content(stage: &Stage) {
    let options = Options::new(stage.path("sdk"), DatabaseKey::generate());
    let request = SignUp::new(&stage.url, "sdk");
    let client = Client::sign_up(options, request).await.unwrap();
    let draft = Draft::custom("poll", [1, 2], Some("a poll".into()));
    client.send("@ana", draft).await.unwrap();
    client.close().await;
}

fn chats(it: &mut Recorder) {
    // A GIF of one pixel, so that a file has a width and a height.
    let pixel = "47494638396101000100800000000000ffffff2c00000000010001000002024401003b";
    it.stage.file("pixel.gif", hex::decode(pixel).unwrap());
    it.stage.file("note.txt", "a note");
    it.stage
        .file("batch", r#"{"chat": "@ben", "text": "from a batch"}"#);
    let first = it.run("ana", "send @ben first")["seq"].to_string();
    it.run("ana", "send --batch batch");
    let file = it.run("ana", "send @ben caption --file note.txt")["seq"].to_string();
    it.run("ana", "send @ben --file pixel.gif --original");
    it.run_with("ben", "send @ana answer --reply-to ?", &first);
    it.run("ben", "read @ana");
    it.run_with("ana", "seen @ben ?", &first);
    it.run_with("ana", "star @ben ?", &first);
    it.run("ana", "starred");
    it.run("ana", "search first");
    it.run("ana", "mute @ben");
    it.run_with("ben", "save @ana ? --to saved", &file);
    it.run_with("ben", "report @ana ? --reason spam --yes", &first);
    it.run_with("ben", "report @ana ? --yes", &file);

    let (listener, _) = it.start("ana", "listen --open @ben");
    it.run("ben", "typing @ana");
    let mut events = vec![listener.event("typing")];
    let regretted = it.prepare("ben", "send @ana regretted")[0]["seq"].to_string();
    events.push(listener.event("message"));
    it.run_with("ben", "delete @ana ? --for everyone --yes", &regretted);
    events.push(listener.event("deleted"));
    it.prepare("ana", "send @ben unread");
    it.prepare("ben", "read @ana");
    events.push(listener.event("seen"));
    it.stage.add_device("ana", "stolen");
    events.push(listener.event("security"));
    it.note("listen", &events);
    drop(listener);

    send_custom_content(&it.stage);
    it.run("ana", "history @sdk");
    it.run("ana", "history @ben");
    let old_chat = "30/06/21, 10:00 - Mum joined\n30/06/21, 10:01 - Mum: <Media omitted>";
    it.stage.file("Past.txt", old_chat);
    it.run("ana", "import Past.txt");
    it.run("ana", "history Past");
    it.run("ana", "export --to exported --chat @ben");
    let folder = fs::read_dir(it.stage.path("exported")).unwrap().next();
    let folder = folder.unwrap().unwrap().path();
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    it.note("messages.jsonl", &objects(&read("messages.jsonl")));
    it.note(
        "chat.json",
        &[serde_json::from_str(&read("chat.json")).unwrap()],
    );
    it.run("ana", "sync");
    it.run("ana", "verify");
}

fn people(it: &mut Recorder) {
    it.run("ana", "group create Club ben");
    it.run("ana", "group add Club cy");
    it.run("ana", "group promote Club ben");
    it.run("ana", "group demote Club ben");
    it.run("ana", "group remove Club cy");
    it.run("ana", "group rename Club Circle");
    it.run("ben", "group leave Circle");
    it.run("ana", "inbox");
    it.run("ana", "contact list");
    let ben = it.run("ana", "contact show ben");
    it.run_with(
        "ana",
        "contact verify ben ?",
        ben["safety_number"].as_str().unwrap(),
    );
    it.run("ana", "contact trust ben");
    it.run("ana", "contact block dee");
}

fn family(it: &mut Recorder) {
    for name in ["gus", "hal", "ivy"] {
        it.stage.init(name, &[]);
    }
    it.run(
        "gus",
        "profile set --display-name Gustavo --picture pixel.gif",
    );
    it.run("gus", "profile show");
    it.prepare("gus", "group create Family hal");
    it.run("gus", "group picture Family pixel.gif");
    it.run("hal", "accept Family");
    it.run("hal", "contact nickname gus Dad");
    let seq = it.prepare("gus", "send Family recipy")[0]["seq"].to_string();
    let (listener, _) = it.start("hal", "listen");
    it.run_with("gus", "edit Family ? recipe", &seq);
    let edited = listener.event("edited");
    it.run_with("gus", "react Family ? 👍", &seq);
    it.note("listen", &[edited, listener.event("reacted")]);
    drop(listener);
    it.run_with("hal", "versions Family ?", &seq);
    it.run_with("hal", "forward Family ? @gus", &seq);
    it.run("gus", "send Family --file note.txt --file note.txt");
    it.run("hal", "files Family");
    it.run("gus", "group add Family ivy --share-history");
    it.run("ivy", "archive Family");
    it.run("ivy", "inbox --archived");
    it.run("ivy", "clear Family --yes");
}

fn devices(it: &mut Recorder) {
    let (link, code) = it.start("laptop", "device link --server URL --device-name laptop");
    it.keep("link", &code["link_code"]);
    it.run("stolen", "device approve --link-code-file link --yes");
    it.note(
        "device link",
        &[link.event("usable"), link.event("complete")],
    );
    drop(link);
    it.run("ana", "device list");
    it.prepare("stolen", "group add Circle cy");
    it.prepare("stolen", "send @ben forged");
    it.run("ana", "device remove stolen --yes");
    it.run("ana", "device undelete stolen");
    it.run("ana", "device vouch stolen --yes");
    it.run("ana", "device set-server URL");
    it.run("ana", "notices");
    it.run("cy", "device lock --device-password-file passphrase");
    it.run("laptop", "logout --yes");
}

fn recovery(it: &mut Recorder) {
    it.run("ana", "recovery check --code-file ana.code");
    it.run(
        "ana",
        "recovery set-passphrase --new-passphrase-file passphrase --code-file ana.code",
    );
    let pending = it.run("ana", "recovery new-code");
    it.keep("pending.code", &pending["recovery_code"]);
    it.run("early", "restore --server URL --code-file pending.code");
    it.run("ana", "recovery status");
    it.run("ana", "recovery cancel");
    it.run("ana", "recovery remove-passphrase --code-file ana.code");
    let made = it.run("ana", "recovery new-code --code-file ana.code");
    it.keep("ana.code", &made["recovery_code"]);
    it.run("dee", "account delete --yes");

    it.stage.init("eve", &["--passphrase-file", "passphrase"]);
    let by_passphrase = "restore --server URL --name eve --passphrase-file passphrase";
    it.run("eve-2", &format!("{by_passphrase} --remove-others"));
    it.run(
        "eve-3",
        "restore --server URL --code-file eve.code --remove-others",
    );
    it.stage.init("flo", &["--passphrase-file", "passphrase"]);
}

fn shares(it: &mut Recorder) {
    it.stage.init("gil", &[]);
    it.run(
        "gil",
        "recovery set-guardians --needed 2 ben --sheets 1 --to sheets --code-file gil.code",
    );
    it.run(
        "gil",
        "recovery set-heir --needed 1 --sheets 1 --to sheets --code-file gil.code",
    );
    it.run("gil", "recovery save-sheets --to sheets");
    it.run(
        "gil",
        "recovery check --share-file sheets/heir-gil-share-1.txt",
    );
    it.run("ben", "guardian list");
    let (restore, code) = it.start("gil-2", "restore --server URL --name gil --guardians");
    drop(restore);
    it.keep("link", &code["link_code"]);
    it.run("ben", "guardian approve gil --link-code-file link --yes");
    it.run(
        "gil-2",
        "restore --server URL --name gil --guardians --share-file sheets/guardians-gil-share-2.txt",
    );
    it.run("gil", "recovery status");
    it.run("ben", "guardian decline gil");
    it.run("gil", "recovery remove-guardians --code-file gil.code");
    it.run("gil", "recovery remove-heir --code-file gil.code");
}

fn outages_and_damage(it: &mut Recorder) {
    it.run("ana", "account usage");
    it.run("-", "manuals --to manuals");
    it.run("-", "admin invite --data server");
    let invite = it.run(
        "-",
        "admin invite --label aunt --expires never --data server",
    );
    it.run("-", "admin invites --data server");
    let id = invite["id"].as_str().unwrap();
    it.run_with("-", "admin revoke-invite ? --data server", id);
    it.run("-", "admin quota sdk 1GB --data server");
    it.run("-", "admin unlock sdk --data server");
    it.run("-", "admin release-name sdk --data server");
    it.run("-", "admin suspend sdk --data server");
    it.run("-", "admin release-name sdk --yes --data server");
    let report = it.run("-", "admin reports --data server");
    let id = report["id"].as_str().unwrap();
    it.run_with("-", "admin close-report ? --data server", id);
    it.run("-", "admin audit --data server");
    it.run("-", "admin backup --data server --to backup");
    it.run("-", "admin check-backup backup");
    it.run("-", "admin restore --data restored --from backup");
    it.run("-", "admin migrate --data restored");
    it.run("-", "admin hold --data restored");
    it.prepare("flo", "send @flo damaged");

    it.stage.server = None;
    it.run("ana", "send @ben queued");
    let queued = it.run("ana", "outbox");
    it.run_with("ana", "outbox cancel ?", queued["id"].as_str().unwrap());
    it.run("ana", "send @nobody queued");
    let operator = heirloom_tests::Operator::Sqlite(it.stage.path("server/server.db"));
    operator.execute("UPDATE messages SET body = x'00' WHERE seq = 2", &[]);
    fs::remove_file(it.stage.path("server/server.key")).unwrap();
    it.stage.serve(&["--forget-passphrases"]);

    it.stage.run("ana", &["sync"]);
    let failed = it.run("ana", "outbox");
    it.run_with("ana", "outbox retry ?", failed["id"].as_str().unwrap());
    it.run("flo", "recovery status");
    it.run("flo", "verify");
    it.run("flo-2", "restore --server URL --code-file flo.code");
    it.run("flo-2", "history @flo");
    it.run("-", "admin audit --data server");
}

/// Every command that has no subcommands, as the help lists them.
fn commands(stage: &Stage, parent: &[&str]) -> Vec<String> {
    let help = stage
        .plainly("-", &[parent, &["--help"]].concat(), b"")
        .stdout;
    let Some((_, listed)) = help.split_once("Commands:\n") else {
        return vec![parent.join(" ")];
    };
    let mut all = Vec::new();
    for line in listed.lines().take_while(|line| !line.is_empty()) {
        let name = line[2..].split(' ').next().unwrap();
        if !name.is_empty() && name != "help" {
            all.extend(commands(stage, &[parent, &[name]].concat()));
        }
    }
    all
}

#[test]
fn every_commands_json_has_the_shape_that_scripts_know() {
    let mut recorder = Recorder {
        stage: Stage::bare(),
        text: String::new(),
    };
    recorder
        .stage
        .serve(&["--registration", "open", "--no-rate-limits"]);
    for part in [
        accounts,
        chats,
        people,
        family,
        devices,
        recovery,
        shares,
        outages_and_damage,
    ] {
        part(&mut recorder);
    }
    for command in commands(&recorder.stage, &[]) {
        let is_run = |line: &str| line.starts_with(&format!("{command} "));
        assert!(recorder.text.lines().any(is_run), "`{command}` is not run");
    }

    if env::var_os("HEIRLOOM_REWRITE").is_some() {
        fs::write(SNAPSHOT, &recorder.text).unwrap();
    }
    let known = fs::read_to_string(SNAPSHOT).unwrap();
    for (number, (printed, known)) in recorder.text.lines().zip(known.lines()).enumerate() {
        assert_eq!(printed, known, "line {} of shapes.txt", number + 1);
    }
    assert_eq!(recorder.text.lines().count(), known.lines().count());
}
