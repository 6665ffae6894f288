//! Moving a server's storage, and a database that cannot be used.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_server::{Admin, Error as ServerError, Server};
use heirloom_tests::*;

use crate::services::bucket;

async fn readiness(world: &World) -> u16 {
    http()
        .get(format!("{}/ready", world.url))
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

/// Moves a SQLite server to `to`, and has everyone go on.
async fn move_and_go_on(to: impl FnOnce(&World) -> (heirloom_server::Storage, Operator)) {
    let mut world = World::on_sqlite().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let ben = world.sign_up(SignUp::new(&world.url, "ben")).await.unwrap();
    let texts = ana.counts_to("@ben", 3000).await;
    let file = ana
        .sends_file("@ben", world.file("kept", noise(3_000_000)))
        .await;
    ben.catch_up().await.unwrap();
    ben.mark_read("@ana", None).await.unwrap();
    ben.report("@ana", 2, "with a \0 in it").await.unwrap();
    ben.sync().await.unwrap();
    ana.tells("@ben", "not yet fetched").await;

    let (from, (to, operator)) = (world.config.storage.clone(), to(&world));
    assert!(matches!(
        Admin::migrate(&from, &to).await,
        Err(ServerError::InUse(_))
    ));
    world.stop().await;
    // As a first try that died would have left it.
    Admin::open_or_create(&to).await.unwrap().close().await;
    operator.execute("UPDATE server SET state = 1", &[]);
    operator.execute("INSERT INTO log_heads VALUES (1, 5)", &[]);
    assert!(matches!(
        Admin::open(&to).await,
        Err(ServerError::Unfinished)
    ));
    let moved = Admin::migrate(&from, &to).await.unwrap();
    assert!(
        moved.moved_database
            && moved
                .blobs
                .is_some_and(|it| it.blob_bytes > 3_000_000 && it.damage.is_empty())
    );
    let again = Admin::migrate(&from, &to).await.unwrap();
    assert_eq!(
        (again.moved_database, again.blobs),
        (false, Some(Default::default()))
    );
    assert!(matches!(
        Server::start(world.config.clone()).await,
        Err(ServerError::Moved)
    ));

    std::fs::remove_dir_all(world.path("blobs")).unwrap();
    (world.config.storage, world.operator) = (to, operator);
    world.start().await;
    assert_eq!(
        (ben.sync().await.unwrap().entries, ben.is_told().await),
        (1, vec![])
    );
    ben.tells("@ana", "after the move").await;
    let restored = world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE))
        .await
        .unwrap();
    assert_eq!(
        (
            restored.damage().await,
            &restored.reads("@ben").await[..3000]
        ),
        (vec![], &texts[..])
    );
    assert!(restored.opens("@ben", file).await.unwrap() == noise(3_000_000));
    assert_eq!(
        (ana.messages("@ben").await, world.audit().await),
        (restored.messages("@ben").await, vec![])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn devices_go_on_with_their_cursors_after_a_move() {
    move_and_go_on(World::elsewhere).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and MinIO"]
async fn devices_go_on_with_their_cursors_after_a_move_to_postgres_and_s3() {
    move_and_go_on(|world| {
        let (mut storage, operator) = (
            world.config.storage.clone(),
            Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES")),
        );
        (storage.database, storage.blobs) = (operator.location(), bucket());
        (storage, operator)
    })
    .await;
}

#[tokio::test]
async fn a_move_never_overwrites_another_server() {
    let ((mut one, [ana]), (mut other, [ben])) = (
        World::on_sqlite().await.and(["ana"]).await,
        World::with(["ben"]).await,
    );
    tokio::join!(one.stop(), other.stop());
    assert!(matches!(
        Admin::migrate(&one.config.storage, &other.config.storage).await,
        Err(ServerError::NotEmpty)
    ));
    tokio::join!(one.start(), other.start());
    assert_eq!(
        (
            ana.tells("@ana", "still here").await,
            ben.tells("@ben", "and here").await
        ),
        (2, 2)
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_unreachable_database_gives_a_retryable_error_and_an_unready_node() {
    let mut postgres = Postgres::start();
    let location = Operator::Postgres(postgres.url.clone()).location();
    let (world, [ana]) = World::on_postgres(|config| config.storage.database = location)
        .await
        .and(["ana"])
        .await;
    ana.tells("@ana", "before").await;
    postgres.stop();
    assert!(
        ana.send("@ana", "meanwhile")
            .await
            .unwrap_err()
            .is_retryable()
    );
    assert_eq!(readiness(&world).await, 503);
    postgres.resume();
    eventually(async || readiness(&world).await == 200 && ana.flush().await.is_ok()).await;
    assert_eq!(
        world.restore(&ana.code).await.reads("@ana").await,
        ["before", "meanwhile"]
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL, and root to mount a small disk"]
async fn a_full_database_gives_a_retryable_error_an_unready_node_and_no_false_acknowledgement() {
    for is_postgres in [false, true] {
        let (disk, postgres) = (SmallDisk::mount(), Postgres::start());
        let operator = if is_postgres {
            let operator = Operator::Postgres(postgres.url.clone());
            postgres.give(disk.0.path());
            operator.execute(
                &format!(
                    "CREATE TABLESPACE small LOCATION '{}'",
                    disk.0.path().display()
                ),
                &[],
            );
            operator.execute("CREATE DATABASE chat TABLESPACE small", &[]);
            Operator::Postgres(format!("{}chat", postgres.url.trim_end_matches("postgres")))
        } else {
            Operator::Sqlite(disk.0.path().join("server.db"))
        };
        let (world, [ana]) = World::configured(|it| it.storage.database = operator.location())
            .await
            .and(["ana"])
            .await;
        ana.tells("@ana", "before").await;
        let reader = Thief::of(&world, &ana).await.api;
        let filler = disk.0.path().join("filler");
        assert!(std::fs::write(&filler, vec![0; 24 << 20]).is_err());

        let mut texts = vec!["before".to_owned()];
        let refused = loop {
            assert!(texts.len() < 100, "the disk took everything");
            texts.push(hex::encode(noise(20_000 + texts.len())));
            if let Err(error) = ana.send("@ana", texts.last().unwrap().as_str()).await {
                break error;
            }
        };
        assert_eq!(
            (refused.is_retryable(), readiness(&world).await),
            (true, 503)
        );
        if !is_postgres {
            // The newest of these are still in the tail, which there is no room to fold.
            let request = heirloom_protocol::wire::GetInbox::default();
            let inbox = reader.call(&request).await.unwrap();
            assert_eq!(inbox.entries[0].last_seq, texts.len() as u64);
        }
        std::fs::remove_file(filler).unwrap();
        world.pass(Duration::from_secs(16));
        ana.flush().await.unwrap();
        assert_eq!(readiness(&world).await, 200);
        assert!(world.restore(&ana.code).await.reads("@ana").await == texts);
    }
}
