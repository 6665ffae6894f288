use std::fs;

use heirloom_tests::{Certificate, Terms};

use crate::stage::{PASSPHRASE, Stage};

#[test]
fn an_invite_is_needed_by_default_and_works_once() {
    let mut stage = Stage::bare();
    stage.serve(&[]);
    stage
        .run("ana", &["init", "ana", "--server", &stage.url])
        .fails(1, "bad_invite", "heirloom admin invite");
    let invite = stage
        .run("-", &["admin", "invite", "--data", "server"])
        .one()["invite"]
        .as_str()
        .unwrap()
        .to_uppercase();
    stage.init("ana", &["--invite", &invite]);
    stage
        .run(
            "ben",
            &["init", "ben", "--server", &stage.url, "--invite", &invite],
        )
        .fails(1, "bad_invite", "unused invite");
    stage
        .run(
            "-",
            &["serve", "--data", "other", "--listen", &stage.url[7..]],
        )
        .fails(1, "server", "--listen");
}

#[test]
fn up_needs_no_configuration() {
    let mut stage = Stage::bare();
    let up = stage.start("-", &["up", "--listen", "127.0.0.1:0", "--no-browser"]);
    stage.url = up.until(|_| true)["url"].as_str().unwrap().into();
    stage.init("ana", &[]);
    assert_eq!(up.terminate(), Some(0));
}

pub fn write_certificate(stage: &Stage) {
    Certificate::new("test", Terms::default()).write_to(&stage.path(""), &[]);
}

/// Serves with the certificate and key that the stage has been given.
#[cfg(target_os = "linux")]
fn serve_over_tls(stage: &mut Stage) {
    stage.serve(&[
        "--registration",
        "open",
        "--tls-cert",
        "cert.pem",
        "--tls-key",
        "key.pem",
    ]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_certificate_counts_only_if_its_chain_is_sound_and_ends_at_a_trusted_one() {
    let issued = |name, issuer, is_authority| {
        let terms = Terms {
            issuer,
            is_authority,
            has_expired: false,
        };
        Certificate::new(name, terms)
    };
    let root = issued("root", None, true);
    let middle = issued("middle", Some(&root), true);
    let namesake_of_root = issued("root", None, true);
    let another_server = issued("another server", Some(&root), false);
    let expired = Terms {
        issuer: Some(&root),
        is_authority: false,
        has_expired: true,
    };
    let untrusted = Some("an authority that this device trusts");
    let cases = [
        (issued("server", Some(&middle), false), vec![&middle], None),
        (issued("server", Some(&middle), false), vec![], untrusted),
        (
            issued("server", Some(&namesake_of_root), false),
            vec![&namesake_of_root],
            untrusted,
        ),
        (
            issued("server", Some(&namesake_of_root), false),
            vec![],
            untrusted,
        ),
        (
            issued("server", Some(&another_server), false),
            vec![&another_server],
            untrusted,
        ),
        (
            Certificate::new("server", expired),
            vec![],
            Some("has expired"),
        ),
    ];
    let sign_up = |server: &Certificate, intermediates: &[&Certificate], trusted: &Certificate| {
        let mut stage = Stage::bare();
        server.write_to(&stage.path(""), intermediates);
        serve_over_tls(&mut stage);
        stage.file("trusted.pem", trusted.pem());
        stage
            .environment
            .push(("SSL_CERT_FILE", "trusted.pem".into()));
        stage.run("ana", &["init", "ana", "--server", &stage.url])
    };
    for (server, intermediates, refusal) in cases {
        let ran = sign_up(&server, &intermediates, &root);
        match refusal {
            Some(words) => drop(ran.fails(3, "unreachable", words)),
            None => assert_eq!(ran.one()["name"], "ana"),
        }
    }
    // `openssl req -x509` makes a certificate that is its own authority.
    assert_eq!(sign_up(&root, &[], &root).one()["name"], "ana");
}

#[cfg(target_os = "linux")]
#[test]
fn requests_and_the_socket_work_over_tls_but_only_with_a_trusted_certificate() {
    let mut stage = Stage::bare();
    write_certificate(&stage);
    serve_over_tls(&mut stage);
    stage
        .run("ana", &["init", "ana", "--server", &stage.url])
        .fails(3, "unreachable", "an authority that this device trusts");
    stage.environment.push(("SSL_CERT_FILE", "cert.pem".into()));
    let another_name = stage.url.replace("127.0.0.1", "localhost");
    stage
        .run("ana", &["init", "ana", "--server", &another_name])
        .fails(3, "unreachable", "for another name");
    stage.init("ana", &[]);
    let listener = stage.start("ana", &["listen"]);
    listener.event("ready");
    stage.run("ana", &["send", "@ana", "over TLS"]).one();
    assert_eq!(listener.event("message")["message"]["text"], "over TLS");
}

#[cfg(target_os = "linux")]
#[test]
fn an_authority_that_is_only_in_the_systems_folder_is_trusted() {
    let mut stage = Stage::bare();
    write_certificate(&stage);
    serve_over_tls(&mut stage);
    fs::create_dir(stage.path("authorities")).unwrap();
    fs::copy(stage.path("cert.pem"), stage.path("authorities/own.pem")).unwrap();
    stage
        .environment
        .push(("SSL_CERT_DIR", "authorities".into()));
    let ran = stage.run("ana", &["init", "ana", "--server", &stage.url]);
    assert_eq!(ran.one()["name"], "ana");
}

#[test]
fn no_secret_or_plaintext_reaches_logs_at_trace_level_or_any_disk() {
    let mut stage = Stage::bare();
    stage.environment.push(("HEIRLOOM_LOG", "trace".into()));
    stage.serve(&["--registration", "open"]);
    stage.init("zacharias", &[]);
    let listener = stage.start("zacharias", &["listen"]);
    listener.event("ready");
    let mut logs = String::new();
    let mut run = |home: &str, args: &[&str]| {
        let ran = stage.run(home, args);
        logs.push_str(&ran.stderr);
        ran.lines()
    };
    let (url, passphrase) = (stage.url.as_str(), stage.file("passphrase", PASSPHRASE));
    let made = run(
        "ana",
        &[
            "init",
            "ana",
            "--server",
            url,
            "--passphrase-file",
            passphrase,
            "--device-name",
            "quokka-phone",
        ],
    )
    .remove(0);
    run("ana", &["group", "create", "marmalade-club", "zacharias"]);
    run("ana", &["send", "marmalade-club", "xylophone-7731"]);
    run(
        "new",
        &[
            "restore",
            "--server",
            url,
            "--name",
            "ana",
            "--passphrase-file",
            passphrase,
        ],
    );
    run("new", &["search", "xylophone-7731"]);
    let renewed = run(
        "new",
        &["recovery", "new-code", "--passphrase-file", passphrase],
    )
    .remove(0);
    listener.until(|line| line["message"]["text"] == "xylophone-7731");

    let mut secrets: Vec<String> = [
        PASSPHRASE,
        "quokka-phone",
        "marmalade-club",
        "xylophone-7731",
    ]
    .map(String::from)
    .into();
    for code in [&made, &renewed].map(|it| it["recovery_code"].as_str().unwrap()) {
        secrets.extend([code.into(), code.replace('-', "")]);
    }
    let key = stage.read("ana/device.key");
    let database = rusqlite::Connection::open(stage.path("ana/device.db")).unwrap();
    database
        .execute_batch(&format!(
            "PRAGMA key = \"x'{key}'\"; PRAGMA cipher_hmac_algorithm = HMAC_SHA256"
        ))
        .unwrap();
    let sql =
        "SELECT LOWER(HEX(value)) FROM state WHERE name = 'seed' UNION SELECT value FROM state WHERE name = 'token'
               UNION SELECT LOWER(HEX(key)) FROM person_keys UNION SELECT LOWER(HEX(key)) FROM epoch_keys";
    let keys: Vec<String> = database
        .prepare(sql)
        .unwrap()
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(keys.len(), 4);

    let server_log = stage.read("server.log");
    assert!(
        server_log.contains("answered")
            && logs.contains("asked the server")
            && !server_log.contains("zacharias")
    );
    let mut haystacks = vec![hex::encode(
        server_log + &logs + &stage.read("zacharias.log"),
    )];
    for folder in ["server", "ana", "new"] {
        let files = fs::read_dir(stage.path(folder))
            .unwrap()
            .map(|file| file.unwrap().path());
        haystacks.extend(
            files
                .filter(|path| path.is_file())
                .map(|path| hex::encode(fs::read(path).unwrap())),
        );
    }
    assert!(!haystacks[0].contains(&hex::encode(key)));
    // As text, as hex in a log, and as raw bytes.
    for secret in secrets.iter().chain(&keys) {
        let forms = [
            hex::encode(secret),
            hex::encode(hex::encode(secret)),
            secret.clone(),
        ];
        assert!(
            !haystacks
                .iter()
                .any(|haystack| forms.iter().any(|form| haystack.contains(form))),
            "{secret}"
        );
    }
}

#[test]
fn a_restored_backup_serves_once_its_key_is_put_back() {
    let mut stage = Stage::with(&["ana"]);
    stage
        .run(
            "ana",
            &["send", "@ana", "--file", stage.file("kept", "kept")],
        )
        .one();
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &fs::metadata(stage.path("server/server.key")).unwrap()
        ) & 0o777,
        0o600
    );
    assert_eq!(
        stage
            .run(
                "-",
                &["admin", "backup", "--data", "server", "--to", "backup"]
            )
            .warnings(),
        ["server_key_apart"]
    );
    let restore = ["admin", "restore", "--data", "server", "--from", "backup"];
    stage.run("-", &restore).fails(1, "server", "in the way");
    stage.server = None;
    fs::rename(stage.path("server"), stage.path("lost")).unwrap();
    stage.run("-", &restore).one();
    stage
        .run("-", &["admin", "migrate", "--data", "server"])
        .one();
    stage
        .run(
            "-",
            &["serve", "--data", "server", "--listen", "127.0.0.1:0"],
        )
        .fails(1, "server", "Put the right file back");
    stage.serve(&["--server-key", "lost/server.key"]);
    stage.restore("new", &["--code-file", "ana.code"]).one();
    assert_eq!(
        stage.run("new", &["verify"]).one()["problems"],
        serde_json::json!([])
    );
    let with_secret = [
        "admin",
        "audit",
        "--data",
        "server",
        "--blobs",
        "s3://key:hunter2@bucket?typo=1",
    ];
    assert!(
        !stage
            .run("-", &with_secret)
            .fails(2, "usage", "s3://KEY:SECRET@BUCKET")
            .to_string()
            .contains("hunter2")
    );
}

#[test]
fn doctor_names_what_is_wrong_and_completions_name_the_commands() {
    let mut stage = Stage::with(&["ana"]);
    assert!(
        stage
            .run("ana", &["doctor"])
            .lines()
            .iter()
            .all(|check| check["ok"] == true)
    );
    stage
        .run("nowhere", &["doctor"])
        .fails(1, "doctor", "its line says");
    stage.server = None;
    let doctor = stage.run("ana", &["doctor"]);
    assert!(doctor.exit == 3 && doctor.stdout.contains(r#"{"check":"server","ok":false"#));
    assert!(
        stage
            .plainly("ana", &["completions", "bash"], b"")
            .stdout
            .contains("set-passphrase")
    );
}

#[test]
fn a_proxy_that_answers_404_for_a_while_is_only_a_server_that_is_away() {
    let mut stage = Stage::with(&["ana"]);
    stage.server = None;
    let proxy = std::net::TcpListener::bind(&stage.url[7..]).unwrap();
    let answer = std::thread::spawn(move || {
        let mut connection = proxy.accept().unwrap().0;
        assert!(std::io::Read::read(&mut connection, &mut [0; 4096]).unwrap() > 0);
        std::io::Write::write_all(
            &mut connection,
            b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n",
        )
        .map(|()| connection)
    });
    stage
        .run("ana", &["send", "@ana", "hello"])
        .fails(3, "unreachable", "404");
    answer.join().unwrap().unwrap();
}

#[test]
fn migrate_moves_what_is_under_the_data_folder_to_where_the_flags_say() {
    let mut stage = Stage::with(&["ana"]);
    stage
        .run(
            "ana",
            &["send", "@ana", "--file", stage.file("note", "kept")],
        )
        .one();
    let blobs = format!("file://{}", stage.path("elsewhere").display());
    let to = ["--database", "sqlite:new.db", "--blobs", &blobs];
    let migrate = [&["admin", "migrate", "--data", "server"], &to[..]].concat();
    stage
        .run("admin", &migrate)
        .fails(1, "server", "stop the server");
    stage.server = None;
    let moved = stage.run("admin", &migrate).one();
    assert!(
        moved["moved_database"] == true && moved["blob_bytes"] != 0,
        "{moved}"
    );
    stage
        .run("admin", &["admin", "audit", "--data", "server"])
        .fails(1, "server", "was moved");
    let mistyped = stage.run(
        "admin",
        &["admin", "audit", "--database", "mysql://ana:hunter2@db"],
    );
    assert!(
        mistyped.exit == 2
            && mistyped.stderr.contains("postgres://")
            && !mistyped.stderr.contains("hunter2")
    );

    std::fs::remove_dir_all(stage.path("ana/device.spool")).unwrap();
    std::fs::remove_dir_all(stage.path("server/blobs")).unwrap();
    stage.serve(&to);
    stage
        .run("ana", &["save", "@ana", "2", "--to", "saved"])
        .one();
    assert_eq!(stage.read("saved/note"), "kept");
}
