//! The server beside the real programs that operators put around it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    thread,
};

use heirloom_tests::{Operator, Postgres, free_port, service};
use openssl::ssl::{SslConnector, SslMethod};

use crate::{
    programs::Program,
    serving::write_certificate,
    stage::{Ran, Running, Stage, eventually, lift_file_limit},
};

const SERVE: [&str; 7] = [
    "serve",
    "--data",
    "server",
    "--registration",
    "open",
    "--listen",
    "127.0.0.1:0",
];

fn url_of(server: &Running) -> String {
    server.until(|_| true)["url"].as_str().unwrap().into()
}

fn fails_to_start(stage: &Stage) -> Ran {
    stage.run("server", &[&SERVE[..], &["--startup-wait", "0s"]].concat())
}

/// Starts the server, and calls `bring_up` once it is waiting for what it lacks.
fn serve_early(stage: &mut Stage, bring_up: impl FnOnce()) {
    let server = stage.start("server", &SERVE);
    eventually(|| stage.read("server.log").contains("cannot reach"));
    bring_up();
    stage.url = url_of(&server);
    stage.server = Some(server);
}

/// Ana sends herself a file, and loses her device.
fn send_and_wipe(stage: &Stage) {
    stage.init("ana", &[]);
    let file = stage.file("kept", "kept");
    stage.run("ana", &["send", "@ana", "--file", file]).one();
    stage.add_device("ana", "new");
}

fn save(stage: &Stage) -> Ran {
    stage.run("new", &["save", "@ana", "2", "--to", "saved"])
}

fn check_file_comes_back(stage: &Stage) {
    save(stage).one();
    assert_eq!(stage.read("saved/kept"), "kept");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_starts_late_and_takes_only_tls_is_waited_for_and_verified() {
    let (mut stage, mut postgres) = (Stage::bare(), Postgres::start());
    postgres.stop();
    write_certificate(&stage);
    postgres.put("server.crt", stage.read("cert.pem"));
    postgres.put("server.key", stage.read("key.pem"));
    postgres.put("postgresql.auto.conf", "ssl = on");
    postgres.put("pg_hba.conf", "hostssl all all 127.0.0.1/32 trust");
    let verifying = format!("{}?sslmode=verify-full", postgres.url);
    let trusting = format!("{verifying}&sslrootcert=cert.pem");

    stage.environment = vec![("HEIRLOOM_DATABASE", trusting.clone())];
    serve_early(&mut stage, || postgres.resume());
    send_and_wipe(&stage);
    check_file_comes_back(&stage);
    for url in [verifying, trusting.replace("127.0.0.1", "localhost")] {
        stage.environment = vec![("HEIRLOOM_DATABASE", url)];
        fails_to_start(&stage).fails(1, "server", "certificate");
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn pgbouncer_in_session_mode_needs_no_setting_for_us() {
    let (mut stage, port) = (Stage::bare(), free_port());
    let direct = Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES")).url();
    let mut url = url::Url::parse(&direct).unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={} user=postgres\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = any\npool_mode = session\n",
        url.port().unwrap()
    );
    let mut command = stage.command("/usr/sbin/pgbouncer");
    if rustix::process::getuid().is_root() {
        command.args(["--user", "nobody"]);
        fs::set_permissions(stage.path(""), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let _pooler = Program::start(command.arg(stage.file("pgbouncer.ini", settings)), port);

    url.set_port(Some(port)).unwrap();
    stage.environment.push(("HEIRLOOM_DATABASE", url.into()));
    stage.serve(&["--registration", "open"]);
    send_and_wipe(&stage);
    check_file_comes_back(&stage);
    stage.back_up();
}

fn metrics_at(port: u16) -> String {
    let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
    connection
        .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
        .unwrap();
    std::io::read_to_string(connection).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn nats_over_tls_is_verified_and_a_user_who_is_limited_to_our_subjects_is_refused_nothing() {
    let (mut stage, port) = (Stage::bare(), free_port());
    write_certificate(&stage);
    let docs = include_str!("../../../docs/scaling.md");
    let documented = docs.split("```text").nth(1).unwrap().split("```").next();
    let settings = format!(
        "listen: 127.0.0.1:{port}\nlog_file: nats.log\n\
         tls {{ cert_file: cert.pem, key_file: key.pem }}\n{}",
        documented.unwrap()
    );
    let mut command = stage.command("/usr/sbin/nats-server");
    let _nats = Program::start(
        command.args(["-c", stage.file("nats.conf", settings)]),
        port,
    );
    let database = Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES"));
    stage.environment = vec![
        ("HEIRLOOM_DATABASE", database.url()),
        (
            "HEIRLOOM_NATS",
            format!("tls://heirloom:PASSWORD@127.0.0.1:{port}"),
        ),
    ];
    let start_node = |stage: &Stage, name| {
        let port = free_port();
        let metrics = ["--metrics-listen", &format!("127.0.0.1:{port}")];
        let node = stage.start(name, &[&SERVE[..], &metrics].concat());
        (url_of(&node), node, port)
    };

    let (_, doubting, metrics) = start_node(&stage, "doubting");
    eventually(|| stage.read("nats.log").contains("TLS handshake error"));
    assert!(metrics_at(metrics).contains("heirloom_nats_connected 0"));
    drop(doubting);

    stage.environment.push(("SSL_CERT_FILE", "cert.pem".into()));
    let _nodes = ["ana", "ben"].map(|name| {
        let (url, node, metrics) = start_node(&stage, "node");
        eventually(|| metrics_at(metrics).contains("heirloom_nats_connected 1"));
        stage.url = url;
        stage.init(name, &[]);
        node
    });
    let listener = stage.start("ben", &["listen"]);
    listener.event("ready");
    stage.run("ana", &["send", "@ben", "across"]).one();
    listener.until(|line| line["message"]["text"] == "across");
    assert!(!stage.read("nats.log").contains("Violation"));
}

/// A bucket of the test's own, on the MinIO that `.ci/services` runs.
struct Bucket {
    service: url::Url,
    endpoint: String,
    name: String,
}

impl Bucket {
    fn unmade() -> Self {
        let service = url::Url::parse(&service("HEIRLOOM_TEST_S3")).unwrap();
        Self {
            endpoint: service.query_pairs().next().unwrap().1.into(),
            name: format!("bucket-{}", fastrand::u64(..)),
            service,
        }
    }

    /// `PUT` makes it, `GET` lists it, and `DELETE` removes it with all that it holds.
    fn ask(&self, method: &str) -> String {
        let (key, secret) = (self.service.username(), self.service.password().unwrap());
        let asking = std::process::Command::new("curl")
            .args(["--silent", "--fail", "--noproxy", "*", "--request", method])
            .args(["--aws-sigv4", "aws:amz:us-east-1:s3"])
            .args(["--user", &format!("{key}:{secret}")])
            .args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(["--header", "x-minio-force-delete: true"])
            .arg(format!("{}/{}", self.endpoint, self.name))
            .output();
        let answer = asking.unwrap();
        assert!(answer.status.success(), "{method}");
        String::from_utf8(answer.stdout).unwrap()
    }

    /// Only the variables say where the store is, and how to get in.
    fn environment(&self, prefix: &str) -> Vec<(&'static str, String)> {
        vec![
            ("HEIRLOOM_BLOBS", format!("s3://{}/{prefix}", self.name)),
            ("AWS_ENDPOINT_URL", self.endpoint.clone()),
            ("AWS_ACCESS_KEY_ID", self.service.username().into()),
            (
                "AWS_SECRET_ACCESS_KEY",
                self.service.password().unwrap().into(),
            ),
        ]
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_bucket_that_comes_late_is_waited_for_and_one_that_goes_is_no_damage() {
    let (mut stage, bucket) = (Stage::bare(), Bucket::unmade());
    stage.environment = bucket.environment("");
    serve_early(&mut stage, || drop(bucket.ask("PUT")));
    send_and_wipe(&stage);

    stage
        .environment
        .push(("AWS_SESSION_TOKEN", "made-up".into()));
    fails_to_start(&stage).fails(1, "server", "token");
    bucket.ask("DELETE");
    let ran = save(&stage);
    assert_eq!(ran.exit, 3, "{}", ran.stderr);
}

#[test]
#[ignore = "needs MinIO"]
fn blobs_under_a_prefix_that_format_1_encoded_twice_are_moved_to_the_right_one() {
    let (mut stage, bucket) = (Stage::bare(), Bucket::unmade());
    bucket.ask("PUT");
    // Decoded once, this is the key that format 1 made of `our%20files`.
    stage.environment = bucket.environment("our%252520files");
    stage.serve(&["--registration", "open"]);
    send_and_wipe(&stage);
    assert!(bucket.ask("GET").contains("<Key>our%2520files/"));

    stage.server = None;
    stage.environment = bucket.environment("our%20files");
    stage.serve(&[]);
    check_file_comes_back(&stage);
    let listing = bucket.ask("GET");
    assert!(listing.contains("<Key>our files/") && !listing.contains("%2520"));
}

#[test]
#[ignore = "needs nginx, and a limit of 16,384 open files"]
fn one_nginx_worker_holds_the_4000_sockets_that_the_docs_claim_on_both_kinds_of_address() {
    const SOCKETS: usize = 4000;
    lift_file_limit();
    // It takes each upgrade and holds it, as a server does for a device that is online.
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", upstream.local_addr().unwrap());
    let holding = thread::spawn(move || {
        let upgrade = |mut connection: TcpStream| {
            let head = BufReader::new(&connection).lines().map(Result::unwrap);
            assert!(head.take_while(|line| !line.is_empty()).count() > 1);
            let reply = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n";
            connection.write_all(reply).unwrap();
            connection
        };
        Vec::from_iter(upstream.incoming().flatten().take(SOCKETS).map(upgrade))
    });
    let (stage, port) = (Stage::bare(), free_port());
    write_certificate(&stage);
    let _nginx = Program::nginx(&stage, &url, port);

    let mut tls = SslConnector::builder(SslMethod::tls()).unwrap();
    tls.set_ca_file(stage.path("cert.pem")).unwrap();
    let tls = tls.build();
    let mut devices = Vec::new();
    for address in ["127.0.0.1", "::1"].into_iter().cycle().take(SOCKETS) {
        let connection = TcpStream::connect((address, port)).unwrap();
        connection.set_nodelay(true).unwrap();
        let mut device = tls.connect("127.0.0.1", connection).unwrap();
        let request = b"GET /chat/v1/socket HTTP/1.1\r\nHost: example.org\r\n\
                        Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
        device.write_all(request).unwrap();
        let mut reply = [0; 1024];
        assert!(device.read(&mut reply).unwrap() > 0 && reply.starts_with(b"HTTP/1.1 101"));
        devices.push(device);
    }
    for (device, mut server) in devices.iter_mut().zip(holding.join().unwrap()) {
        let mut frame = [0];
        server.write_all(b"!").unwrap();
        device.read_exact(&mut frame).unwrap();
        assert_eq!(&frame, b"!");
    }
}
