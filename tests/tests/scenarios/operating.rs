use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use heirloom_client_core::*;
use heirloom_protocol::{Clock, SECOND, wire};
use heirloom_server::{Admin, Storage};
use heirloom_tests::*;
use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};
use tokio_tungstenite::tungstenite::Message as Frame;

/// Backs up while messages, files and deletions keep coming, and moves the server to `storage` from
/// that backup.
pub async fn back_up_under_load_and_restore(
    mut world: World,
    [ana, ben]: [Phone; 2],
    storage: impl FnOnce(&World) -> Storage,
) {
    let texts = ana.counts_to("@ben", 3000).await;
    let file = ana
        .sends_file("@ben", world.file("kept", noise(3_000_000)))
        .await;
    let (admin, backup) = (world.admin().await, world.path("backup"));
    let load = async {
        loop {
            let seq = ben
                .sends_file("@ana", world.file("brief", noise(200_000)))
                .await;
            ben.counts_to("@ana", 50).await;
            ben.delete_for_everyone("@ana", seq).await.unwrap();
        }
    };
    let back_up = async {
        eventually(async || world.count("blobs") > 3).await;
        admin.backup(&backup).await.unwrap()
    };
    let copied = tokio::select! { copied = back_up => copied, never = load => never };
    assert!(
        copied.blob_bytes > 3_000_000
            && copied.damage.is_empty()
            && !backup.join("server.key").exists()
    );
    assert!(
        Admin::restore(&backup, &world.config.storage)
            .await
            .is_err()
    );
    admin.close().await;

    world.stop().await;
    let storage = storage(&world);
    assert!(
        Admin::restore(&world.path("nothing"), &storage)
            .await
            .is_err()
    );
    assert_eq!(Admin::restore(&backup, &storage).await.unwrap(), copied);
    world.config.storage = storage;
    world.start().await;
    assert_eq!(world.audit().await, [""; 0]);
    let ana = world.restore(&ana.code).await;
    assert_eq!(
        (&ana.reads("@ben").await[..3000], ana.verifies().await),
        (&texts[..], vec![])
    );
    assert!(ana.opens("@ben", file).await.unwrap() == noise(3_000_000));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_taken_under_load_restores_to_a_server_that_passes_its_audit() {
    let (world, people) = World::with(["ana", "ben"]).await;
    back_up_under_load_and_restore(world, people, |world| world.elsewhere().0).await;
}

#[tokio::test]
async fn a_suspended_account_is_refused_and_loses_nothing() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "before").await;
    let (admin, _online) = (
        world.admin().await,
        ana.goes_online(Listen::default()).await,
    );
    assert!(admin.suspend("nobody", true).await.is_err());
    admin.suspend(" Ana", true).await.unwrap();
    assert_eq!(
        (
            refusal(ana.send("@ben", "spam").await),
            refusal(ana.catch_up().await)
        ),
        (ErrorKind::Suspended, ErrorKind::Suspended)
    );
    ben.tells("@ana", "meanwhile").await;
    admin.suspend("ana", false).await.unwrap();
    assert_eq!(ana.reads("@ben").await, ["before", "meanwhile"]);
}

#[tokio::test]
async fn a_report_proves_its_author_and_outlives_the_messages_deletion() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ben.tells("@ana", "rude").await;
    ana.catch_up().await.unwrap();
    ana.report("@ben", seq, "abuse").await.unwrap();
    ben.delete_for_everyone("@ana", seq).await.unwrap();
    let admin = world.admin().await;
    let report = admin.reports().await.unwrap().remove(0);
    assert_eq!(
        (
            &report.reporter[..],
            &report.reason[..],
            report.author.as_deref(),
            report.text.as_deref()
        ),
        ("ana", "abuse", Some("ben"), Some("rude"))
    );

    let mut row: heirloom_protocol::wire::Row =
        prost::Message::decode(&world.query::<Vec<u8>>("SELECT row FROM reports", &[])[0][..])
            .unwrap();
    row.record.signature = vec![1; 64].into();
    world.tamper(
        "UPDATE reports SET row = ?",
        &[&prost::Message::encode_to_vec(&row)],
    );
    let report = admin.reports().await.unwrap().remove(0);
    assert_eq!((report.author, report.text), (None, None));

    assert!(admin.close_report("another").await.is_err());
    assert_eq!(world.count("reports"), 1);
    admin.close_report(&report.id).await.unwrap();
    assert_eq!(world.count("reports"), 0);
}

#[tokio::test]
async fn ready_names_a_blob_store_that_takes_no_writes_and_seldom_asks_it() {
    let world = World::new().await;
    let ready = async || {
        let reply = http().get(format!("{}/ready", world.url)).send().await;
        let reply = reply.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    };
    let well = (200, "ready\n".to_owned());
    assert_eq!(ready().await, well);

    // A file in the folder's place makes every write fail, even for root.
    std::fs::rename(world.path("blobs"), world.path("aside")).unwrap();
    std::fs::write(world.path("blobs"), "").unwrap();
    assert_eq!(ready().await, well, "the last trial still counts");
    world.pass(Duration::from_secs(61));
    let cause = "not ready: the blob store cannot be written\n";
    assert_eq!(ready().await, (503, cause.to_owned()));

    std::fs::remove_file(world.path("blobs")).unwrap();
    std::fs::rename(world.path("aside"), world.path("blobs")).unwrap();
    world.pass(Duration::from_secs(6));
    assert_eq!(ready().await, well);
}

#[tokio::test]
async fn a_blob_folder_that_is_gone_is_the_servers_passing_fault() {
    let (world, [ana]) = World::with(["ana"]).await;
    let seq = ana.sends_file("@ana", world.file("kept", "kept")).await;
    let ana = world.restore(&ana.is_lost().await).await;
    std::fs::rename(world.path("blobs"), world.path("aside")).unwrap();
    let error = ana.opens("@ana", seq).await.unwrap_err();
    assert!(error.is_retryable(), "{error:?}");
    std::fs::rename(world.path("aside"), world.path("blobs")).unwrap();
    assert_eq!(ana.opens("@ana", seq).await.unwrap(), b"kept");
    assert_eq!(ana.is_told().await, []);
}

#[tokio::test]
async fn idle_connections_make_way_for_each_other_and_never_for_a_device() {
    let world = World::configured(|config| config.max_connections_per_address = 20).await;
    let (world, [ana, ben]) = world.and(["ana", "ben"]).await;
    let mut online = Thief::of(&world, &ben).await.socket().await;
    let mut idle = Vec::new();
    for _ in 0..60 {
        idle.push(TcpStream::connect(world.config.listen).await.unwrap());
    }
    // The server would keep an idle connection for longer than this test waits.
    for connection in &mut idle[..40] {
        let closing = timeout(Duration::from_secs(20), connection.read(&mut [0; 1]))
            .await
            .map(drop);
        assert!(closing.is_ok());
    }
    ana.tells("@ben", "still there").await;
    online.send(Frame::Ping("echo".into())).await.unwrap();
    while !soon(online.next()).await.unwrap().unwrap().is_pong() {}
}

#[tokio::test]
async fn health_is_public_and_metrics_are_not_and_name_nobody() {
    let (world, [ana]) =
        World::configured(|config| config.metrics = Some(([127, 0, 0, 1], 0).into()))
            .await
            .and(["zacharias"])
            .await;
    let _online = ana.goes_online(Listen::default()).await;
    ana.counts_to("@zacharias", 3).await;
    let http = http();
    for (path, status) in [("health", 200), ("ready", 200), ("metrics", 404)] {
        assert_eq!(
            http.get(format!("{}/{path}", world.url))
                .send()
                .await
                .unwrap()
                .status(),
            status
        );
    }
    let metrics = metrics(world.server()).await;
    for line in [
        "heirloom_messages_total 3",
        "heirloom_sessions 1",
        r#"heirloom_requests_total{route="v1/account/extend",status="200"} 1"#,
    ] {
        assert!(
            metrics.contains(line) && !metrics.contains("zacharias"),
            "{line} in {metrics}"
        );
    }
    world.operator.execute("DROP TABLE server", &[]);
    assert_eq!(
        http.get(format!("{}/ready", world.url))
            .send()
            .await
            .unwrap()
            .status(),
        503
    );
}

#[tokio::test]
async fn the_limit_per_address_counts_the_client_behind_a_trusted_proxy() {
    let configure = |config: &mut heirloom_server::Config| {
        config.rate_limits = true;
        config.set_clock(heirloom_protocol::Clock::new(|| 0));
        config.trust_proxy("127.0.0.1").unwrap();
    };
    let (world, http) = (World::configured(configure).await, http());
    let ask = async |client: &str| {
        http.post(format!("{}/v1/info", world.url))
            .header("x-forwarded-for", client)
            .send()
            .await
            .unwrap()
            .status()
    };
    for _ in 0..300 {
        assert_eq!(ask("192.0.2.1").await, 200);
    }
    assert_eq!(
        (
            ask("192.0.2.1").await.as_u16(),
            ask("192.0.2.2").await.as_u16()
        ),
        (429, 200)
    );
}

#[tokio::test]
async fn a_device_moves_only_to_an_address_where_its_own_server_answers() {
    let ((world, [ana]), other) = (World::with(["ana"]).await, World::new().await);
    for wrong in [other.url.clone(), format!("{}/elsewhere", world.url)] {
        assert_eq!(
            refusal(ana.set_server(&wrong).await),
            ErrorKind::WrongServer
        );
    }
    assert_eq!(ana.server_url(), world.url);
}

#[tokio::test]
async fn a_clock_that_is_put_back_locks_nobody_out_and_hides_no_start() {
    let ahead = Arc::new(AtomicI64::new(86_400 * SECOND));
    let offset = ahead.clone();
    let clock = Clock::new(move || Clock::default().now() + offset.load(Ordering::Relaxed));
    let mut world = World::configured(|config| config.set_clock(clock)).await;
    ahead.store(0, Ordering::Relaxed);
    let ana = world.sign_up(SignUp::new(&world.url, "ana")).await.unwrap();
    ana.tells("@ana", "before").await;
    let start = async |url: &str| {
        Api::at(url)
            .call(&wire::GetInfo {})
            .await
            .unwrap()
            .started_at
    };
    let (first, earlier) = (start(&world.url).await, Thief::of(&world, &ana).await);
    world.go_back_to(&world.back_up().await).await;
    assert!(start(&world.url).await > first);
    assert_eq!(
        earlier.call(&wire::GetLog::default()).await.err(),
        Some(wire::RefusalCode::NotSignedIn)
    );
    ana.tells("@ana", "after").await;
}

#[tokio::test]
async fn the_server_key_without_its_database_makes_no_token() {
    let (world, [ana]) = World::with(["ana"]).await;
    let mut api = Thief::of(&world, &ana).await.api;
    // The same key, accounts and start, but for what only the real database knows.
    let (storage, operator) = world.elsewhere();
    Admin::restore(&world.back_up().await, &storage)
        .await
        .unwrap();
    operator.execute("UPDATE server SET ticket_salt = ?", &[&&[0u8; 32][..]]);
    let forger = heirloom_server::Server::start(heirloom_server::Config::new(
        storage,
        ([127, 0, 0, 1], 0).into(),
    ))
    .await
    .unwrap();
    api.url = forger.url().into();
    api.sign_in_again().await.unwrap();
    api.url = world.url.clone();
    assert_eq!(
        api.call(&wire::GetLog::default()).await.err(),
        Some(wire::RefusalCode::NotSignedIn)
    );
}
