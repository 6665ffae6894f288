//! The web app's guards, spoken to in plain HTTP. `tests/app` drives the page itself.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    time::Duration,
};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, WebSocket};

use crate::stage::{Running, Stage};

const ROUTES: [&str; 3] = ["rpc", "upload", "download"];
const PING: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "standing"}"#;

pub struct App {
    host: String,
    secret: String,
    running: Running,
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    head: String,
    pub body: String,
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The code of a refusal, or of a call's failure.
    pub fn error(&self) -> Value {
        let mut body: Value = serde_json::from_str(&self.body).unwrap();
        match body["error"].take() {
            Value::Object(error) => error["data"]["error"].clone(),
            code => code,
        }
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        let body: Value = serde_json::from_str(&self.body).unwrap();
        body.get("result").expect(&self.body).clone()
    }
}

impl App {
    pub fn start(stage: &Stage, home: &str, args: &[&str]) -> Self {
        let running = stage.start(home, args);
        let url = running.until(|_| true)["app_url"]
            .as_str()
            .unwrap()
            .to_owned();
        let (host, secret) = url
            .strip_prefix("http://")
            .unwrap()
            .split_once("/#")
            .unwrap();
        Self {
            host: host.into(),
            secret: secret.into(),
            running,
        }
    }

    pub fn of(stage: &Stage, home: &str) -> Self {
        Self::start(stage, home, &["app", "--no-browser"])
    }

    /// With the headers that the page would send, but for `changes`, in which an empty value takes
    /// one away.
    pub fn ask(&self, line: &str, changes: &[(&str, &str)], body: &str) -> Reply {
        let (origin, bearer) = (
            format!("http://{}", self.host),
            format!("Bearer {}", self.secret),
        );
        let length = body.len().to_string();
        let usual = [
            ("Host", &*self.host),
            ("Origin", &origin),
            ("Authorization", &bearer),
            ("Content-Length", &length),
        ];
        let kept = usual
            .iter()
            .filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let headers = kept.chain(changes).filter(|(_, value)| !value.is_empty());
        let headers: String = headers
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        // HTTP/1.0 has a body end with its connection.
        let version = if headers.contains("Upgrade") {
            "1.1"
        } else {
            "1.0"
        };
        stream
            .write_all(format!("{line} HTTP/{version}\r\n{headers}\r\n{body}").as_bytes())
            .unwrap();

        let (mut reader, mut head, mut body) =
            (BufReader::new(stream), String::new(), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        if version == "1.0" {
            reader.read_to_string(&mut body).unwrap();
        }
        Reply {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body,
        }
    }

    pub fn call(&self, method: &str, params: Value) -> Reply {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.ask("POST /api/1/rpc", &[], &call.to_string())
    }

    pub fn download(&self, chat: &str, message: &Value) -> Reply {
        let wanted = json!({"chat": chat, "message": message, "thumbnail": false});
        self.ask("POST /api/1/download", &[], &wanted.to_string())
    }

    /// The socket that the page would open.
    pub fn socket(&self) -> WebSocket<TcpStream> {
        let url = format!("ws://{}/api/1/socket", self.host);
        let request = ClientRequestBuilder::new(url.parse().unwrap())
            .with_header("Origin", format!("http://{}", self.host))
            .with_sub_protocol("heirloom")
            .with_sub_protocol(&self.secret);
        let stream = TcpStream::connect(&self.host).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        tungstenite::client(request, stream).unwrap().0
    }

    fn open_socket(&self, secret: &str, changes: &[(&str, &str)]) -> Reply {
        let upgrade = [
            ("Authorization", ""),
            ("Connection", "upgrade"),
            ("Upgrade", "websocket"),
            ("Sec-WebSocket-Version", "13"),
            ("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="),
            ("Sec-WebSocket-Protocol", &format!("heirloom, {secret}")),
        ];
        self.ask("GET /api/1/socket", &[&upgrade, changes].concat(), "")
    }
}

#[test]
fn the_app_listens_on_loopback_under_a_new_secret_at_each_launch() {
    let stage = Stage::bare();
    let first = App::of(&stage, "ana");
    let second = App::start(
        &stage,
        "ana",
        &["up", "--listen", "127.0.0.1:0", "--no-browser"],
    );
    for app in [&first, &second] {
        assert!(app.host.starts_with("127.0.0.1:"), "{}", app.host);
        assert_eq!(hex::decode(&app.secret).unwrap().len(), 32);
        let page = app.ask("GET /", &[("Origin", ""), ("Authorization", "")], "");
        assert_eq!(
            (page.status, page.header("content-type")),
            (200, Some("text/html; charset=utf-8"))
        );
        assert!(!page.body.contains(&app.secret));
    }
    assert_ne!(first.secret, second.secret);
    assert!(
        !stage.path("ana").exists(),
        "looking at an empty folder makes nothing"
    );
    assert_eq!(
        (first.running.terminate(), second.running.terminate()),
        (Some(0), Some(0))
    );
}

#[test]
fn the_app_refuses_every_host_but_its_own() {
    let stage = Stage::bare();
    let app = App::of(&stage, "ana");
    let port = app.host.rsplit(':').next().unwrap();
    let others = [
        "rebound.example",
        &format!("localhost:{port}"),
        &format!("{}.example", app.host),
        "127.0.0.1",
        "",
    ];
    for host in others {
        assert_eq!(
            app.ask("GET /", &[("Host", host)], "").status,
            403,
            "{host}"
        );
        assert_eq!(
            app.ask("POST /api/1/rpc", &[("Host", host)], PING).error(),
            "wrong_host",
            "{host}"
        );
    }
    assert_eq!(
        app.ask(
            "GET /",
            &[("Host", &app.host), ("Host", "rebound.example")],
            ""
        )
        .status,
        403
    );
    assert_eq!(app.ask("POST /api/1/rpc", &[], PING).status, 200);
}

#[test]
fn the_app_refuses_every_origin_but_its_own_even_with_the_secret() {
    let stage = Stage::bare();
    let app = App::of(&stage, "ana");
    let (longer, secure) = (
        format!("http://{}0", app.host),
        format!("https://{}", app.host),
    );
    for origin in [
        "http://other.example",
        "http://127.0.0.1",
        &longer,
        &secure,
        "null",
        "",
    ] {
        let changes = [("Origin", origin)];
        assert_eq!(
            app.ask("POST /api/1/rpc", &changes, PING).error(),
            "wrong_origin",
            "{origin}"
        );
        assert_eq!(
            app.ask("OPTIONS /api/1/rpc", &changes, "").status,
            403,
            "{origin}"
        );
        assert_eq!(
            app.open_socket(&app.secret, &changes).status,
            403,
            "{origin}"
        );
    }
    assert_eq!(
        app.ask("GET /js/main.js", &[("Origin", "http://other.example")], "")
            .status,
        403
    );
    assert_eq!(app.open_socket(&app.secret, &[]).status, 101);
}

#[test]
fn no_route_of_the_app_reaches_a_device_without_the_secret_in_a_header() {
    let stage = Stage::with(&["ana"]);
    let app = App::of(&stage, "ana");
    let wrong = [
        &app.secret[1..],
        &app.secret[..63],
        &"0".repeat(64),
        &format!("{}0", app.secret),
        "",
    ];
    for secret in wrong {
        for route in ROUTES {
            let reply = app.ask(
                &format!("POST /api/1/{route}"),
                &[("Authorization", &format!("Bearer {secret}"))],
                PING,
            );
            assert_eq!(reply.status, 401, "{route}");
        }
        assert_eq!(app.open_socket(secret, &[]).status, 401);
    }
    let elsewhere = [
        ("Authorization", ""),
        ("Cookie", &format!("secret={}", app.secret)),
    ];
    assert_eq!(
        app.ask(
            &format!("POST /api/1/rpc?secret={}", app.secret),
            &elsewhere,
            PING
        )
        .status,
        401
    );
    assert!(!app.open_socket(&app.secret, &[]).head.contains(&app.secret));
}

#[test]
fn every_response_of_the_app_has_a_strict_policy_and_is_neither_stored_nor_shared() {
    let stage = Stage::bare();
    let app = App::of(&stage, "ana");
    let replies = [
        app.ask("GET /", &[], ""),
        app.ask("GET /js/main.js", &[], ""),
        app.ask("GET /../Cargo.toml", &[], ""),
        app.ask("GET /", &[("Host", "rebound.example")], ""),
        app.ask("POST /api/1/rpc", &[("Authorization", "")], PING),
        app.ask(
            "OPTIONS /api/1/rpc",
            &[("Access-Control-Request-Method", "POST")],
            "",
        ),
        app.ask("POST /api/2/rpc", &[], PING),
        app.ask("POST /api/1/rpc", &[], PING),
        app.open_socket(&app.secret, &[]),
    ];
    assert_eq!(
        replies.each_ref().map(|it| it.status),
        [200, 200, 404, 403, 401, 405, 400, 200, 101]
    );
    for reply in replies {
        let policy = reply.header("content-security-policy").unwrap();
        for wanted in [
            "default-src 'none'",
            "frame-ancestors 'none'",
            "script-src 'self';",
            "trusted-types 'none'",
        ] {
            assert!(policy.contains(wanted), "{policy}");
        }
        assert!(
            !["unsafe-", "http", "*"]
                .iter()
                .any(|source| policy.contains(source)),
            "{policy}"
        );
        assert_eq!(reply.header("cache-control"), Some("no-store"));
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
        assert!(!reply.head.contains("access-control-"), "{}", reply.head);
    }
}

#[test]
fn the_app_gives_out_an_attachment_only_as_bytes_to_save_and_keeps_no_copy() {
    let (stage, page) = (
        Stage::with(&["ana", "ben"]),
        "<script>document.title = 'ran'</script>",
    );
    stage
        .run(
            "ben",
            &["send", "@ana", "--file", stage.file("page.html", page)],
        )
        .one();
    let message = stage.run("ana", &["history", "@ben"]).one();
    fs::create_dir(stage.path("ana/app-transit")).unwrap();
    stage.file("ana/app-transit/left-by-a-crash", page);
    let app = App::of(&stage, "ana");
    let reply = app.download("@ben", &message);
    assert_eq!((reply.status, &*reply.body), (200, page));
    assert_eq!(
        reply.header("content-type"),
        Some("application/octet-stream")
    );
    assert_eq!(reply.header("content-disposition"), Some("attachment"));
    assert_eq!(
        app.ask("GET /api/1/download", &[], "").status,
        405,
        "no address leads to it"
    );

    let upload = json!({"message": {"chat": "@ben", "text": "", "force": false}, "name": "../x", "original": false});
    assert_eq!(
        app.ask("POST /api/1/upload", &[], &format!("{upload}\n{page}"))
            .status,
        200
    );
    assert!(!stage.path("ana/app-transit").exists());
}

#[test]
fn a_browser_is_started_with_a_ticket_that_buys_the_secret_once() {
    let mut stage = Stage::bare();
    for opener in ["xdg-open", "open"] {
        stage.file(opener, "#!/bin/sh\nprintf '%s' \"$*\" > opened\n");
        fs::set_permissions(stage.path(opener), fs::Permissions::from_mode(0o700)).unwrap();
    }
    assert!(
        stage
            .command("/usr/bin/mkfifo")
            .arg("opened")
            .status()
            .unwrap()
            .success()
    );
    stage
        .environment
        .push(("PATH", stage.path("").to_str().unwrap().into()));
    let app = App::start(&stage, "ana", &["app"]);
    let (path, (sender, opened)) = (stage.path("opened"), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(fs::read_to_string(path).unwrap()));
    let url = opened.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(
        !url.contains(&app.secret),
        "other users can read a command line"
    );

    let ticket = format!("Bearer {}", url.split_once("/#ticket=").unwrap().1);
    let with_ticket = |line| app.ask(line, &[("Authorization", &ticket)], PING);
    assert_eq!(with_ticket("POST /api/1/rpc").status, 401);
    assert_eq!(
        app.ask("POST /api/launch", &[("Authorization", "Bearer 00")], "")
            .status,
        401
    );
    assert_eq!(with_ticket("POST /api/launch").body, app.secret);
    assert_eq!(with_ticket("POST /api/launch").status, 401);
}

#[test]
fn the_app_refuses_bad_calls_at_once_and_repeats_no_secret() {
    let mut stage = Stage::with(&["ana"]);
    stage.environment.push(("HEIRLOOM_LOG", "trace".into()));
    let (app, code) = (App::of(&stage, "ana"), stage.read("ana.code"));
    let checked = app.call("check_recovery", json!({"secret": code}));
    assert_eq!(checked.result(), json!({"repair": null}));
    let misplaced = app.call("dismiss_notices", json!({"ids": code}));
    assert_eq!(misplaced.error(), "bad_params");
    assert!(!misplaced.body.contains(&code));
    let unknown = json!({"id": "00".repeat(16), "from_account": null});
    let far = json!({"chat": "@ana", "before": unknown, "limit": 1000});
    assert_eq!(app.call("history", far).error(), "not_found");
    for length in [65_537, 3 << 20] {
        let long = json!({"chat": "@ana", "text": "a".repeat(length)});
        assert_eq!(app.call("queue", long).error(), "too_large");
    }
    // No byte of the body follows, so only a refusal by its length can answer.
    assert_eq!(
        app.ask(
            "POST /api/1/upload",
            &[("Content-Length", "3000000000")],
            ""
        )
        .error(),
        "too_large"
    );
    assert_eq!(app.open_socket(&app.secret, &[]).status, 101);

    let secret = app.secret.clone();
    app.running.terminate();
    let log = stage.read("ana.log");
    assert!(log.contains("TRACE") && !log.contains(&code) && !log.contains(&secret));
}

/// None of the calls names a server, so no damage can lead the app to another address.
#[test]
fn the_app_answers_every_damaged_call_and_loses_nothing() {
    let stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["send", "@ana", "keep this"]).one();
    let app = App::of(&stage, "ana");
    for call in include_str!("app-calls.txt").lines() {
        let ask = |call: &str| app.ask("POST /api/1/rpc", &[], call);
        assert!(!ask(call).body.contains(r#""code":-32"#), "{call}");
        for seed in 0..60 {
            let damaged =
                heirloom_tests::mutated(call.as_bytes(), &mut fastrand::Rng::with_seed(seed));
            let Ok(damaged) = String::from_utf8(damaged) else {
                continue;
            };
            let reply = ask(&damaged);
            // The damage may have made it a notification, which has no response.
            let is_answered = reply.body.starts_with(r#"{"jsonrpc":"2.0","id":"#);
            assert!(is_answered || reply.status == 204, "{damaged}");
        }
    }
    assert_eq!(
        stage.run("ana", &["history", "@ana", "--all"]).texts()[0],
        "keep this"
    );
}

#[test]
fn the_app_opens_a_locked_device_only_with_its_password() {
    let stage = Stage::with(&["ana"]);
    let password = ["--device-password-file", stage.file("password", "drawer")];
    stage
        .run("ana", &[&["device", "lock"][..], &password].concat())
        .one();
    stage
        .run("ana", &["app", "--no-browser"])
        .fails(2, "usage", "--device-password-file");
    let app = App::start(
        &stage,
        "ana",
        &[&["app", "--no-browser"][..], &password].concat(),
    );
    assert_eq!(app.call("notices", json!({})).result(), json!([]));
}
