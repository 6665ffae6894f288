//! Large pictures and videos, and a gibibyte through nginx, configured as `docs/self-hosting.md`
//! says. The tests print times, and assert only memory.

use std::{
    fs,
    io::Write,
    net::TcpStream,
    process::{Child, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use heirloom_tests::{
    free_port,
    media::{containers, pictures},
    peak_mib, service,
};

use crate::{
    serving::write_certificate,
    stage::{BINARY, Stage},
};

const MEBIBYTES: usize = 1024;

struct Nginx(Child);

impl Nginx {
    fn start(stage: &Stage, upstream: &str, port: u16) -> Self {
        let documented = include_str!("../../../docs/self-hosting.md")
            .split("```nginx")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let site = (documented
            .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
            .replace("http://127.0.0.1:4646", upstream))
        .replace("/etc/heirloom/", &stage.path("").to_string_lossy());
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path {it};"))
            .concat();
        let conf = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} {site} }}"
        );
        let mut command = stage.command("/usr/sbin/nginx");
        let child = command
            .args([
                "-e",
                "nginx.log",
                "-c",
                stage.file("nginx.conf", conf),
                "-p",
            ])
            .arg(stage.path(""))
            .spawn()
            .unwrap();
        let nginx = Self(child);
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

fn wait_until(mut holds: impl FnMut() -> bool) {
    assert!(
        (0..60_000).any(|_| holds() || {
            sleep(Duration::from_millis(10));
            false
        }),
        "it did not happen in ten minutes"
    );
}

/// Runs a command, calling `meanwhile` as it goes, and checks its exit code and its memory.
fn measure(stage: &Stage, home: &str, args: &[&str], exit: i32, mut meanwhile: impl FnMut()) {
    let (began, mut peak) = (Instant::now(), 0.0);
    let mut child = stage
        .command(BINARY)
        .args(["--home", home])
        .args(args)
        .stderr(Stdio::inherit())
        .spawn()
        .unwrap();
    wait_until(|| {
        meanwhile();
        peak = peak_mib(child.id()).unwrap_or(peak);
        child.try_wait().unwrap().is_some()
    });
    println!(
        "{}: {:.1} s, {peak:.0} MiB",
        args[0],
        began.elapsed().as_secs_f64()
    );
    assert_eq!(child.wait().unwrap().code(), Some(exit));
    assert!(peak < 100.0);
}

fn digest(stage: &Stage, name: &str) -> Vec<u8> {
    let mut hasher = openssl::hash::Hasher::new(openssl::hash::MessageDigest::sha256()).unwrap();
    std::io::copy(&mut fs::File::open(stage.path(name)).unwrap(), &mut hasher).unwrap();
    hasher.finish().unwrap().to_vec()
}

fn a_gibibyte_is_cut_halfway_resumes_and_survives_a_wipe(flags: &[&str]) {
    let mut stage = Stage::bare();
    write_certificate(&stage).unwrap();
    stage.environment.push(("SSL_CERT_FILE", "cert.pem".into()));
    stage.serve(
        &[
            &["--registration", "open", "--trusted-proxy", "127.0.0.1"],
            flags,
        ]
        .concat(),
    );
    let port = free_port();
    let upstream = std::mem::replace(&mut stage.url, format!("https://127.0.0.1:{port}/chat"));
    let mut nginx = Some(Nginx::start(&stage, &upstream, port));
    stage.init("ana", &[]);
    stage.start("ana", &["listen"]).event("ready");
    let (mut file, mut block) = (
        fs::File::create(stage.path("big")).unwrap(),
        vec![0; 1 << 20],
    );
    for _ in 0..MEBIBYTES {
        openssl::rand::rand_bytes(&mut block[8..]).unwrap();
        file.write_all(&block).unwrap();
    }

    let database = rusqlite::Connection::open(stage.path("server/server.db")).unwrap();
    let parts = || {
        database
            .query_row("SELECT COUNT(*) FROM blob_parts", [], |row| {
                row.get::<_, usize>(0)
            })
            .unwrap()
    };
    measure(&stage, "ana", &["send", "@ana", "--file", "big"], 3, || {
        drop(nginx.take_if(|_| parts() > MEBIBYTES / 2))
    });
    let _nginx = Nginx::start(&stage, &upstream, port);
    measure(&stage, "ana", &["sync"], 0, || {});
    fs::remove_dir_all(stage.path("ana")).unwrap();
    measure(
        &stage,
        "new",
        &["restore", "--server", &stage.url, "--code-file", "ana.code"],
        0,
        || {},
    );
    measure(
        &stage,
        "new",
        &["save", "@ana", "2", "--to", "saved"],
        0,
        || {},
    );
    assert_eq!(digest(&stage, "saved/big"), digest(&stage, "big"));
    let server = peak_mib(stage.server.as_ref().unwrap().id()).unwrap();
    println!("server: {server:.0} MiB");
    assert!(server < 100.0);
}

#[test]
fn a_photo_of_64_megapixels_and_a_long_video_are_cleaned_in_little_memory() {
    let mut stage = Stage::with(&["ana"]);
    let exif = pictures::segment(0xe1, &[b"Exif\0\0", &pictures::exif(6)]);
    stage.file(
        "vast.jpg",
        pictures::flat_jpeg(9248, 6936, &[114, 98, 190], &exif),
    );
    measure(
        &stage,
        "ana",
        &["send", "@ana", "--file", "vast.jpg"],
        0,
        || {},
    );
    let file = &stage.run("ana", &["history", "@ana"]).one()["file"];
    assert!(file["width"] == 6936 && file["height"] == 9248, "{file}");
    let blobs = fs::read_dir(stage.path("ana/device.spool")).unwrap();
    assert_eq!(blobs.count(), 2, "it has a thumbnail");

    stage.server = None;
    stage.file(
        "long.mp4",
        containers::movie(containers::Layout::IndexLast, b"avc1", &vec![0; 110 << 20]),
    );
    measure(
        &stage,
        "ana",
        &["send", "@ana", "--file", "long.mp4"],
        3,
        || {},
    );
    assert_eq!(stage.run("ana", &["outbox"]).one()["file"]["height"], 64);
}

#[test]
#[ignore = "needs nginx, and 4 GiB of disk"]
fn a_gibibyte_in_a_folder() {
    a_gibibyte_is_cut_halfway_resumes_and_survives_a_wipe(&[]);
}

#[test]
#[ignore = "needs nginx, MinIO, and 4 GiB of disk"]
fn a_gibibyte_on_s3() {
    let bucket = service("HEIRLOOM_TEST_S3");
    a_gibibyte_is_cut_halfway_resumes_and_survives_a_wipe(&["--blobs", &bucket]);
}
