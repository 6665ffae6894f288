//! A server's process under signals and floods, and the operator's slips.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use heirloom_client_core::{PushEndpoint, SignUp};
use heirloom_tests::Phone;
use openssl::{
    bn::BigNumContext,
    ec::{EcGroup, PointConversionForm},
    nid::Nid,
};

use crate::{
    serving::write_certificate,
    stage::{BINARY, Stage, eventually, lift_file_limit, signal},
};

#[test]
fn an_invite_makes_a_database_only_when_it_is_asked_to() {
    let mut stage = Stage::bare();
    let invite = ["admin", "invite", "--data", "server"];
    stage.run("-", &invite).fails(1, "server", "--create");
    assert!(!stage.path("server").exists());
    let made = stage.run("-", &[&invite[..], &["--create"]].concat()).one();
    stage.serve(&[]);
    stage.init("ana", &["--invite", made["invite"].as_str().unwrap()]);
    for bad in [["--uses", "0"], ["--expires", "0s"], ["--expires", "soon"]] {
        stage
            .run("-", &[&invite[..], &bad].concat())
            .fails(2, "usage", bad[0]);
    }
}

#[test]
fn a_name_is_released_only_after_a_yes() {
    let stage = Stage::with(&["ana"]);
    let release = ["admin", "release-name", "ana", "--data", "server"];
    let unasked = stage.run("-", &release);
    assert!(unasked.exit != 0 && unasked.stderr.contains("is not deleted"));
    stage
        .run("other", &["init", "ana", "--server", &stage.url])
        .fails(1, "name_taken", "");
    stage.run("-", &[&release[..], &["--yes"]].concat()).one();
    stage
        .run("other", &["init", "ana", "--server", &stage.url])
        .one();
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_up_loads_a_renewed_certificate_and_keeps_the_old_one_if_that_fails() {
    let mut stage = Stage::bare();
    write_certificate(&stage);
    stage.environment.push(("SSL_CERT_FILE", "cert.pem".into()));
    let tls = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"];
    stage.serve(&[&["--registration", "open"], &tls[..]].concat());
    stage.init("ana", &[]);
    let server = stage.server.as_ref().unwrap().id();
    let syncs = || stage.run("ana", &["sync"]).exit == 0;

    write_certificate(&stage);
    assert!(!syncs());
    signal("HUP", server);
    eventually(syncs);

    stage.file("key.pem", "half a key");
    signal("HUP", server);
    eventually(|| stage.read("server.log").contains("earlier certificate"));
    assert!(syncs());
}

#[test]
fn three_thousand_idle_connections_at_a_limit_of_1024_files_hold_up_no_send() {
    let mut stage = Stage::bare();
    let serve = |stage: &mut Stage, limit| {
        let flags = "serve --data server --listen 127.0.0.1:0 --registration open";
        let flags = Vec::from_iter(flags.split(' '));
        stage.server = None;
        let server = stage.start_as(stage.limited(limit, BINARY), "server", &flags);
        let serving = server.until(|_| true);
        stage.url = serving["url"].as_str().unwrap().into();
        stage.server = Some(server);
        serving["max_connections"].as_u64().unwrap()
    };
    assert!(serve(&mut stage, "-Sn 1024") > 3000, "it raises its limit");
    assert_eq!(serve(&mut stage, "-n 1024"), 768);
    stage.init("ana", &[]);
    let listener = stage.start("ana", &["listen"]);
    listener.event("ready");

    lift_file_limit();
    let address = stage.url.trim_start_matches("http://");
    let idle = Vec::from_iter((0..3000).map(|_| TcpStream::connect(address).unwrap()));
    stage.run("ana", &["send", "@ana", "through"]).one();
    assert_eq!(listener.event("message")["message"]["text"], "through");
    // The newest are still held, so the send did not wait for them to time out.
    let newest = idle.last().unwrap();
    newest.set_nonblocking(true).unwrap();
    assert!(newest.peek(&mut [0]).is_err());
    assert!(stage.read("server.log").contains("--max-connections"));
}

#[tokio::test]
async fn a_push_service_that_refuses_makes_the_log_name_the_missing_flag() {
    let mut stage = Stage::bare();
    stage.serve(&["--registration", "open", "--push-allow", "127.0.0.1"]);
    stage.init("ana", &[]);
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", service.local_addr().unwrap());
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let mut scratch = BigNumContext::new().unwrap();
    let point = curve.generator_opt().unwrap();
    let key = point.to_bytes(&curve, PointConversionForm::UNCOMPRESSED, &mut scratch);
    let ben = Phone::sign_up(SignUp::new(&stage.url, "ben"))
        .await
        .unwrap();
    let endpoint = PushEndpoint::new(&url, &key.unwrap(), &[7; 16]);
    ben.set_push(Some(endpoint)).await.unwrap();
    ben.tells("@ana", "write to me").await;

    stage.run("ana", &["send", "@ben", "wake up"]).one();
    let mut connection = service.accept().unwrap().0;
    assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
    let refusal = b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n";
    connection.write_all(refusal).unwrap();
    eventually(|| stage.read("server.log").contains("--push-contact"));
}

#[test]
fn each_command_has_a_manual_page() {
    let stage = Stage::bare();
    stage.run("-", &["manuals", "--to", "man"]).one();
    assert!(
        stage
            .read("man/heirloom-admin-invite.1")
            .contains("expires")
    );
    assert!(fs::read_dir(stage.path("man")).unwrap().count() > 60);
}
