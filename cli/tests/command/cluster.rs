//! Three nodes, each a process, under load and under faults.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use heirloom_tests::{
    Nats, Postgres, eventually,
    load::{Pair, converse},
    soon,
};

use crate::stage::{Running, Stage};

const PAIRS: usize = 24;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and NATS"]
async fn three_nodes_under_load_survive_a_kill_a_database_restart_and_a_nats_outage() {
    let (mut stage, mut postgres, mut nats) = (Stage::bare(), Postgres::start(), Nats::start());
    stage.environment = vec![
        ("HEIRLOOM_DATABASE", postgres.url.clone()),
        ("HEIRLOOM_NATS", nats.url.clone()),
    ];
    let flags = [
        "serve",
        "--data",
        "shared",
        "--registration",
        "open",
        "--no-rate-limits",
        "--listen",
    ];
    let start = |address: &str| stage.start("node", &[&flags[..], &[address]].concat());
    let url = |node: &Running| node.until(|_| true)["url"].as_str().unwrap().to_owned();
    let mut nodes = Vec::from([(); 3].map(|()| start("127.0.0.1:0")));
    let urls: Vec<_> = nodes.iter().map(url).collect();
    let mut pairs = Pair::many(&urls, PAIRS).await;

    let state = Arc::new((AtomicUsize::new(0), AtomicBool::new(false)));
    let (shared, (begun, is_over)) = (state.clone(), &*state);
    let load = tokio::spawn(async move {
        converse(&mut pairs, |_| {
            shared.0.fetch_add(1, Relaxed) < 1_000_000 && !shared.1.load(Relaxed)
        })
        .await;
        pairs
    });
    let progress = async |messages| {
        let goal = begun.load(Relaxed) + messages;
        eventually(async || load.is_finished() || begun.load(Relaxed) > goal).await;
    };
    for (node, url_before) in nodes.iter_mut().zip(&urls) {
        progress(1000).await;
        node.kill();
        progress(500).await;
        *node = start(url_before.trim_start_matches("http://"));
        url(node);
    }
    progress(1000).await;
    postgres.stop();
    tokio::time::sleep(Duration::from_secs(2)).await;
    postgres.resume();
    progress(1000).await;
    nats.stop();
    progress(5 * PAIRS).await;
    nats.resume();
    progress(3000).await;
    is_over.store(true, Relaxed);

    let mut pairs = soon(load).await.unwrap();
    for pair in &mut pairs {
        pair.check(&urls[0]).await;
    }
    let (messages, setbacks) = (
        pairs.iter().map(Pair::count),
        pairs.iter().flat_map(|it| &it.lines).map(|it| it.setbacks),
    );
    let (messages, setbacks) = (messages.sum::<usize>(), setbacks.sum::<u64>());
    println!(
        "{messages} messages acknowledged and found in both logs, with {setbacks} broken sockets or refused sends"
    );
    assert!(setbacks >= 2 * PAIRS as u64);
    assert_eq!(
        stage
            .run("admin", &["admin", "audit", "--data", "shared"])
            .lines()
            .pop()
            .unwrap()["problems"],
        0
    );
}
