//! Large pictures and videos, and a gibibyte through nginx, configured as `docs/self-hosting.md`
//! says. The tests print times, and assert only memory.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use heirloom_tests::{
    free_port,
    media::{containers, pictures},
    peak_mib, service,
};

use crate::{
    programs::Program,
    serving::write_certificate,
    stage::{BINARY, Stage},
};

const MEBIBYTES: usize = 1024;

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
    write_certificate(&stage);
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
    let mut nginx = Some(Program::nginx(&stage, &upstream, port));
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
    let _nginx = Program::nginx(&stage, &upstream, port);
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

#[test]
#[ignore = "needs 8 GiB of disk"]
fn a_second_backup_of_two_gigabytes_copies_none_of_them() {
    let stage = Stage::with(&["ana"]);
    let large = fs::File::create(stage.path("large")).unwrap();
    large.set_len(1_000_000_000).unwrap();
    for _ in 0..2 {
        stage.run("ana", &["send", "@ana", "--file", "large"]).one();
    }
    let bytes_of = |command: &[&str]| {
        let began = Instant::now();
        let done = stage.run("-", &[&["admin", "--data", "server"], command].concat());
        println!("{}: {:.2} s", command[0], began.elapsed().as_secs_f64());
        done.one()["blob_bytes"].as_u64().unwrap()
    };
    let written_at = || {
        let entries = |folder| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
        let parts = entries(stage.path("backup/blobs")).flat_map(entries);
        BTreeSet::from_iter(parts.map(|part| fs::metadata(part).unwrap().modified().unwrap()))
    };
    let copied = bytes_of(&["backup", "--to", "backup"]);
    let first = written_at();
    assert!(copied > 2_000_000_000);
    assert_eq!(bytes_of(&["backup", "--to", "backup"]), 0);
    assert_eq!(written_at(), first);
    assert_eq!(bytes_of(&["check-backup", "backup"]), copied);
}
