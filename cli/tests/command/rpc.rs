//! JSON-RPC from outside: over `heirloom rpc`, and over the app's socket where the two must agree.

use std::{
    collections::VecDeque,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::Child,
    sync::mpsc,
    time::Duration,
};

use heirloom_rpc::LONGEST_CALL;
use heirloom_tests::{Cut, Liar, World};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, WebSocket};

use crate::{
    app::App,
    stage::{BINARY, Stage},
};

enum Transport {
    Pipes {
        child: Child,
        lines: mpsc::Receiver<String>,
    },
    Socket(Box<WebSocket<TcpStream>>),
}

/// One connection, as a program uses it.
struct Caller {
    transport: Transport,
    /// Notifications that came while a response was awaited.
    notifications: VecDeque<Value>,
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

impl Caller {
    /// Its stderr goes to `HOME.log`.
    fn of_command(stage: &Stage, home: &str) -> Self {
        let log = fs::File::create(stage.path(format!("{home}.log"))).unwrap();
        let mut command = stage.command(BINARY);
        let mut child = command
            .args(["--home", home, "rpc"])
            .stderr(log)
            .spawn()
            .unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Self {
            transport: Transport::Pipes { child, lines },
            notifications: VecDeque::new(),
        }
    }

    fn of_app(app: &App) -> Self {
        Self {
            transport: Transport::Socket(Box::new(app.socket())),
            notifications: VecDeque::new(),
        }
    }

    fn write(&mut self, line: impl AsRef<[u8]>) {
        let line = [line.as_ref(), b"\n"].concat();
        match &mut self.transport {
            Transport::Pipes { child, .. } => {
                child.stdin.as_mut().unwrap().write_all(&line).unwrap()
            }
            Transport::Socket(socket) => {
                for piece in line.chunks(64 << 10) {
                    socket.send(Message::binary(piece.to_vec())).unwrap();
                }
            }
        }
    }

    fn read(&mut self) -> Value {
        let line = match &mut self.transport {
            Transport::Pipes { lines, .. } => lines.recv_timeout(Duration::from_secs(60)).unwrap(),
            Transport::Socket(socket) => socket.read().unwrap().to_text().unwrap().into(),
        };
        serde_json::from_str(&line).unwrap()
    }

    /// Writes a line, and returns the next response.
    fn ask(&mut self, line: impl AsRef<[u8]>) -> Value {
        self.write(line);
        loop {
            let message = self.read();
            if message["method"].is_null() {
                return message;
            }
            self.notifications.push_back(message);
        }
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let response = self.ask(request("call", method, params).to_string());
        assert_eq!(response["id"], "call", "{response}");
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    }

    /// The parameters of the first notification that `is_wanted`.
    fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut message = self
                .notifications
                .pop_front()
                .unwrap_or_else(|| self.read());
            if is_wanted(&message["params"]) {
                return message["params"].take();
            }
        }
    }

    /// Subscribes, and returns the subscription's id and its first value.
    fn watch(&mut self, method: &str, params: Value) -> (Value, Value) {
        let id = self.call(method, params)["subscription"].take();
        let is_its = |params: &Value| params["subscription"] == id;
        assert!(!self.notifications.iter().any(|it| is_its(&it["params"])));
        let first = self.until(is_its)["value"].take();
        (id, first)
    }

    fn end_input(&mut self) {
        if let Transport::Pipes { child, .. } = &mut self.transport {
            child.stdin = None;
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        if let Transport::Pipes { child, .. } = &mut self.transport {
            let _ = child.kill().and(child.wait());
        }
    }
}

/// Runs `test` once over each transport, on Ana's device.
fn over_both_transports(test: impl Fn(&Stage, Caller)) {
    let stage = Stage::with(&["ana"]);
    test(&stage, Caller::of_command(&stage, "ana"));
    let app = App::of(&stage, "ana");
    test(&stage, Caller::of_app(&app));
}

#[test]
fn whoami_and_the_discovered_document_are_what_the_command_and_the_docs_say() {
    let stage = Stage::with(&["ana"]);
    let mut ana = Caller::of_command(&stage, "ana");
    let me = stage.run("ana", &["whoami"]).one();
    assert_eq!(
        (&me["name"], &me["server"]),
        (&json!("ana"), &json!(stage.url))
    );
    assert_eq!(
        me["device"],
        stage.run("ana", &["device", "list"]).one()["device"]
    );
    assert_eq!(ana.call("whoami", json!({})), me);
    assert!(
        stage
            .plainly("ana", &["whoami"], b"")
            .stdout
            .starts_with("You are ana on")
    );
    stage
        .run("nobody", &["whoami"])
        .fails(1, "no_account", "heirloom init");

    let document: Value = serde_json::from_str(include_str!("../../../docs/openrpc.json")).unwrap();
    assert_eq!(ana.call("rpc.discover", json!([])), document);
}

#[test]
fn a_bad_call_gets_its_json_rpc_error_and_ends_nothing() {
    let call = |method, params| request(7, method, params).to_string().into_bytes();
    let text = |length| json!({"chat": "@ana", "text": "a".repeat(length)});
    let by_sequence = json!({"chat": "@ana", "message": {"seq": 2}});
    let with_no_author = json!({"chat": "@ana", "message": {"id": "00".repeat(16)}});
    let cases: [(Vec<u8>, Value, i32, &str); _] = [
        (b"{".into(), Value::Null, -32700, "malformed"),
        (b"{} {}".into(), Value::Null, -32700, "malformed"),
        (
            b"{\"jsonrpc\": \"2.0\", \"id\": 7, \"method\": \"\xff\"}".into(),
            Value::Null,
            -32700,
            "malformed",
        ),
        (b"[".repeat(100_000), Value::Null, -32700, "malformed"),
        (b"1".into(), Value::Null, -32600, "malformed"),
        (b"[]".into(), Value::Null, -32600, "malformed"),
        (
            br#"{"jsonrpc": "1.0", "id": 7, "method": "whoami"}"#.into(),
            json!(7),
            -32600,
            "malformed",
        ),
        (
            br#"{"jsonrpc": "2.0", "method": 1}"#.into(),
            Value::Null,
            -32600,
            "malformed",
        ),
        (
            request(json!([7]), "whoami", json!({})).to_string().into(),
            Value::Null,
            -32600,
            "malformed",
        ),
        (call("whoami", json!("text")), json!(7), -32600, "malformed"),
        (
            call("no_such_method", json!({})),
            json!(7),
            -32601,
            "unknown_method",
        ),
        (
            call("send", json!({"chat": "@ana"})),
            json!(7),
            -32602,
            "bad_params",
        ),
        (
            call("send", json!({"chat": "@ana", "text": 1})),
            json!(7),
            -32602,
            "bad_params",
        ),
        (
            call("send", json!(["@ana", "hello", null, null, false])),
            json!(7),
            -32602,
            "bad_params",
        ),
        (
            call("whoami", json!({"typo": true})),
            json!(7),
            -32602,
            "bad_params",
        ),
        (
            call("search", json!({"query": "a", "limit": 1001})),
            json!(7),
            -32602,
            "bad_params",
        ),
        (call("message", by_sequence), json!(7), -32602, "bad_params"),
        (
            call("message", with_no_author),
            json!(7),
            -32602,
            "bad_params",
        ),
        (call("send", text(65_537)), json!(7), 1, "too_large"),
        (
            call("send", text(8 * LONGEST_CALL)),
            json!(7),
            -32600,
            "too_large",
        ),
        (
            json!(vec![1; 65]).to_string().into(),
            Value::Null,
            -32600,
            "too_large",
        ),
    ];
    over_both_transports(|_, mut ana| {
        let (inbox, _) = ana.watch("watch_inbox", json!({}));
        for (line, id, code, name) in &cases {
            let response = ana.ask(line);
            let error = &response["error"];
            assert_eq!(
                (response.get("id"), &error["code"], &error["data"]["error"]),
                (Some(id), &json!(code), &json!(name)),
                "{:.80}",
                String::from_utf8_lossy(line)
            );
            assert!(error["message"].is_string() && response.get("result").is_none());
        }
        let sent = ana.call("send", json!({"chat": "@ana", "text": "still here"}));
        ana.until(|it| it["subscription"] == inbox && it["value"][0]["last"]["id"] == sent["id"]);
    });
}

#[test]
fn a_call_may_fill_the_limit_and_the_longest_text_fits_however_it_is_escaped() {
    over_both_transports(|_, mut ana| {
        let mut call = request(1, "whoami", json!({})).to_string().into_bytes();
        call.resize(LONGEST_CALL, b' ');
        assert_eq!(ana.ask(&call)["result"]["name"], "ana");
        call.push(b' ');
        assert_eq!(ana.ask(&call)["error"]["code"], -32600);

        let text = "\u{1b}".repeat(65_536);
        ana.call("send", json!({"chat": "@ana", "text": text}));
        let newest = ana.call("history", json!({"chat": "@ana", "limit": 1}));
        assert!(newest["messages"][0]["text"] == text);
    });
}

#[test]
fn notifications_are_done_and_not_answered_and_a_batch_has_one_response() {
    let notification =
        |method, params| json!({"jsonrpc": "2.0", "method": method, "params": params});
    over_both_transports(|_, mut ana| {
        let before = ana.call("search", json!({"query": "unanswered"}))["messages"]
            .as_array()
            .unwrap()
            .len();
        let note = notification("send", json!({"chat": "@ana", "text": "unanswered"}));
        ana.write(note.to_string());
        ana.write(notification("no_such_method", json!({})).to_string());
        ana.write(notification("send", json!({})).to_string());
        ana.write(json!([note, notification("watch_inbox", json!({}))]).to_string());
        // Had any of those been answered, this would read that response in place of its own.
        ana.call("send", json!({"chat": "@ana", "text": "after them"}));
        let found = ana.call("search", json!({"query": "unanswered"}));
        assert_eq!(found["messages"].as_array().unwrap().len(), before + 2);
        assert!(ana.notifications.is_empty());

        let batch = json!([
            request(Value::Null, "whoami", json!({})),
            notification("whoami", json!({})),
            ["2.0", 1, "whoami", {}],
            request("x", "no_such_method", json!({})),
        ]);
        let responses = ana.ask(batch.to_string());
        assert_eq!(responses.as_array().unwrap().len(), 3);
        assert_eq!(responses[0].get("id"), Some(&Value::Null));
        assert_eq!(responses[0]["result"]["name"], "ana");
        assert_eq!(responses[1]["error"]["code"], -32600);
        assert_eq!(responses[2]["id"], "x");

        let largest = json!(vec![request(1, "whoami", json!({})); 64]);
        assert_eq!(ana.ask(largest.to_string())[63]["result"]["name"], "ana");
    });
}

#[test]
fn a_call_that_waits_holds_up_no_other_and_is_answered_when_the_input_ends() {
    let stage = Stage::with(&["ana"]);
    let mut new = Caller::of_command(&stage, "new");
    let link = json!({"server": stage.url, "device_name": "bot"});
    new.call("start_link", link.clone());
    new.write(request("slow", "await_link", json!({})).to_string());
    assert!(new.call("standing", json!({}))["account"].is_null());
    new.end_input();
    let response = new.read();
    assert_eq!(response["id"], "slow");
    assert_eq!(response["error"]["data"]["error"], "cancelled");
    drop(new);

    let mut new = Caller::of_command(&stage, "new");
    let code = new.call("start_link", link)["code"].take();
    new.write(request("slow", "await_link", json!({})).to_string());
    Caller::of_command(&stage, "ana").call("approve_link", json!({"code": code}));
    assert_eq!(new.read()["result"]["name"], "ana");
}

#[test]
fn with_the_server_stalled_other_calls_are_answered_until_64_are_running() {
    let stage = Stage::with(&["ana"]);
    let server = stage.server.as_ref().unwrap().id();
    let signal_server = |name| {
        let mut shell = stage.command("/bin/sh");
        let sent = shell
            .args(["-c", &format!("kill -{name} {server}")])
            .status();
        assert!(sent.unwrap().success());
    };
    let mut ana = Caller::of_command(&stage, "ana");
    let slow = request("slow", "sync", json!({})).to_string();
    signal_server("STOP");
    for _ in 0..63 {
        ana.write(&slow);
    }
    ana.call("whoami", json!({}));

    ana.write(&slow);
    ana.write(request("late", "whoami", json!({})).to_string());
    // Only time can show that the last call is not being answered.
    std::thread::sleep(Duration::from_millis(500));
    signal_server("CONT");
    let responses: Vec<_> = (0..65).map(|_| ana.read()).collect();
    assert_eq!(responses[0]["id"], "slow");
    assert!(responses.iter().all(|it| it["result"].is_object()));
}

#[test]
fn piped_messages_are_all_sent_in_order_before_the_command_exits() {
    let stage = Stage::with(&["ana", "ben"]);
    let texts: Vec<_> = (0..100)
        .map(|number| format!("\u{9b}line {number}"))
        .collect();
    let mut calls = vec![request("watch", "watch_inbox", json!({})).to_string()];
    for text in &texts {
        calls.push(request(&**text, "send", json!({"chat": "@ben", "text": text})).to_string());
    }
    // The last line has no end.
    let ran = stage.pipe("ana", &["rpc"], calls.join("\n").as_bytes());
    let receipts = ran
        .lines()
        .into_iter()
        .filter(|it| it["result"]["seq"].is_u64());
    assert_eq!(receipts.count(), texts.len());
    assert!(
        !ran.stdout.contains('\u{9b}'),
        "it would command a terminal"
    );
    assert_eq!(
        stage.run("ben", &["history", "@ana", "--all"]).texts(),
        texts
    );

    stage
        .run("ana", &["rpc", "--device-password-file", "-"])
        .fails(2, "usage", "another file");
}

#[test]
fn subscriptions_follow_the_server_and_other_processes_until_they_are_ended() {
    let stage = Stage::with(&["ana", "ben"]);
    let mut ana = Caller::of_command(&stage, "ana");
    let (events, ready) = ana.watch("listen", json!({}));
    assert_eq!(ready["event"], "ready");
    stage.run("ben", &["send", "@ana", "hello"]).one();
    let message = ana.until(|it| it["value"]["event"] == "message")["value"]["message"].take();
    assert_eq!(message, stage.run("ana", &["history", "@ben"]).one());
    assert_eq!(
        ana.call("unsubscribe", json!({"subscription": events})),
        true
    );
    assert_eq!(
        ana.call("unsubscribe", json!({"subscription": events})),
        false
    );
    ana.notifications.clear();

    let (starred, none) = ana.watch("watch_starred", json!({}));
    assert_eq!(none, json!([]));
    stage
        .run("ana", &["star", "@ben", &message["seq"].to_string()])
        .lines();
    let update = ana.until(|_| true);
    assert_eq!(
        (&update["subscription"], &update["value"][0]["id"]),
        (&starred, &message["id"])
    );

    stage.run("ben", &["send", "@ana", "unheard"]).one();
    let (stretch, _) = ana.watch("watch_history", json!({"chat": "@ben", "from": message}));
    ana.call(
        "delete",
        json!({"chat": "@ben", "message": message, "for_everyone": false}),
    );
    let ended = ana.until(|it| {
        assert_ne!(it["subscription"], events);
        it["failure"].is_object()
    });
    assert_eq!(
        (&ended["subscription"], &ended["failure"]["error"]),
        (&stretch, &json!("not_found"))
    );

    ana.watch("listen", json!({"after": ready["cursor"]}));
    ana.until(|it| it["value"]["message"]["text"] == "unheard");
}

#[test]
fn a_connection_has_room_for_64_subscriptions() {
    let stage = Stage::bare();
    let mut caller = Caller::of_command(&stage, "empty");
    for _ in 0..64 {
        caller.call("watch_standing", json!({}));
    }
    let refused = caller.ask(request(1, "watch_standing", json!({})).to_string());
    assert_eq!(refused["error"]["data"]["error"], "too_large");
    caller.call("unsubscribe", json!({"subscription": 1}));
    caller.call("watch_standing", json!({}));
}

#[test]
fn a_secret_in_any_part_of_a_call_reaches_no_error_and_no_log() {
    let mut stage = Stage::with(&["ana"]);
    stage.environment.push(("HEIRLOOM_LOG", "trace".into()));
    let code = stage.read("ana.code");
    let mut ana = Caller::of_command(&stage, "ana");
    ana.call("check_recovery", json!({"secret": code}));
    let calls = [
        request(1, &code, json!({})),
        request(1, "check_recovery", json!({&code: code})),
        request(1, "check_recovery", json!({"secret": [code]})),
        request(1, "change_recovery", json!({"change": code})),
        request(1, "dismiss_notices", json!({"ids": code})),
        request(1, "remove_device", json!({"device": code})),
        request(1, "listen", json!({"after": code})),
        request(1, "whoami", json!(code)),
        request(1, "send", json!({"chat": "@ana", "text": code})),
        json!(code),
    ];
    for call in calls {
        let response = ana.ask(call.to_string());
        assert!(response["error"].is_object(), "{response}");
        assert!(!response.to_string().contains(&code), "{response}");
    }
    let log = stage.read("ana.log");
    assert!(log.contains("TRACE") && !log.contains(&code));
}

#[tokio::test(flavor = "multi_thread")]
async fn discard_unfinished_replaces_a_cut_sign_up_and_never_a_finished_one() {
    let world = World::new().await;
    let liar = Liar::before(&world).await;
    let stage = Stage::bare();
    let mut phone = Caller::of_command(&stage, "phone");
    let mut sign_up = |name, discard| {
        let params = json!({
            "server": liar.url, "name": name, "device_name": "phone", "discard_unfinished": discard
        });
        phone.ask(request(1, "sign_up", params).to_string())
    };
    liar.cut(Cut::After(1));
    assert_eq!(
        sign_up("ana", false)["error"]["data"]["error"],
        "unreachable"
    );
    liar.behave();
    assert_eq!(
        sign_up("anna", false)["error"]["data"]["error"],
        "unfinished_sign_up"
    );
    assert_eq!(sign_up("anna", true)["result"]["name"], "anna");
    assert_eq!(
        sign_up("anne", true)["error"]["data"]["error"],
        "folder_in_use"
    );
}
