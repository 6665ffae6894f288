//! Sending, and sockets.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use heirloom_protocol::wire::{Batch, SendBatches};
use heirloom_tests::{
    Api, Operator,
    load::{Line, Pair, Puppet, Room, converse},
};
use tokio::task::JoinSet;

use crate::{
    bare,
    meter::{timed, when_idle},
    report::Figures,
    site::Site,
};

const SENDERS: usize = 32;
const CONVERSATIONS: usize = 1000;
const WARM_UP: Duration = Duration::from_secs(2);

/// Each sender has a conversation of its own, and one message in flight.
pub async fn delivery(site: &Site<'_>, sockets_each: usize, figures: &mut Figures<'_>) {
    let (mut pairs, mut others) = (Pair::many(&site.urls, SENDERS).await, JoinSet::new());
    for person in pairs.iter().flat_map(|pair| &pair.people) {
        for _ in 1..sockets_each {
            let mut line = Line::open(&person.api, &site.urls, 0).await;
            others.spawn(async move {
                loop {
                    line.receive().await;
                }
            });
        }
    }
    let (empty, began) = (site.database_bytes(), Instant::now());
    let warm = converse(&mut pairs, |_| began.elapsed() < WARM_UP)
        .await
        .len();
    // Warming up had to seal as it went, so the load can be quicker.
    let enough = 2 * warm * site.args.seconds as usize / WARM_UP.as_secs() as usize / SENDERS;
    pairs.iter_mut().for_each(|pair| pair.seal_ahead(enough));

    let (length, cpu_before, began) = (
        Duration::from_secs(site.args.seconds),
        site.cpu_seconds(),
        Instant::now(),
    );
    let kill = async {
        let Some(victim) = site
            .args
            .database_processes
            .last()
            .filter(|_| site.args.kill_midway)
        else {
            return;
        };
        tokio::time::sleep(length / 2).await;
        assert!(
            std::process::Command::new("kill")
                .args(["-9", &victim.to_string()])
                .status()
                .unwrap()
                .success()
        );
    };
    let ((times, took), ()) = tokio::join!(
        timed(converse(&mut pairs, |_| began.elapsed() < length)),
        kill
    );
    let (cpu, count) = (site.cpu_seconds(), times.len() as f64);
    for pair in &mut pairs {
        pair.check(&site.urls[0]).await;
    }
    figures.exactly("messages", times.len());
    figures.put("delivered_per_s", count / took.as_secs_f64());
    figures.time("longest_delivery", *times.iter().max().unwrap());
    figures.percentiles("delivery", times);
    figures.exactly(
        "setbacks",
        pairs
            .iter()
            .flat_map(|pair| &pair.lines)
            .map(|line| line.setbacks as usize)
            .sum(),
    );
    if !site.args.kill_midway {
        figures.put(
            "server_cpu_ms_per_message",
            1000.0 * (cpu[0] - cpu_before[0]) / count,
        );
        figures.put(
            "services_cpu_ms_per_message",
            1000.0 * (cpu[1] - cpu_before[1]) / count,
        );
    }
    if let Some((empty, full)) = empty.zip(site.database_bytes()) {
        figures.put(
            "database_bytes_per_message",
            (full - empty) / (warm as f64 + count),
        );
    }
}

pub async fn idle(site: &Site<'_>, figures: &mut Figures<'_>) {
    let mut pair = Pair::many(&site.urls, 1).await.remove(0);
    pair.seal_ahead(200);
    figures.percentiles(
        "send_to_arrival",
        when_idle(async || pair.deliver().await).await,
    );
    pair.check(&site.urls[0]).await;
}

/// Senders who share 1,000 conversations with recipients who are offline.
pub struct Crowd {
    senders: Vec<(Puppet, Vec<Room>)>,
    recipients: Vec<Puppet>,
}

impl Crowd {
    pub async fn gather(site: &Site<'_>) -> Self {
        let api = Api::at(&site.urls[0]);
        let recipients = join_all((0..SENDERS).map(|_| Puppet::sign_up(&api))).await;
        let mut senders = Vec::new();
        for number in 0..SENDERS {
            let sender = Puppet::sign_up(&api).await;
            let known = &recipients[..(CONVERSATIONS + number) / SENDERS];
            let rooms = join_all(known.iter().map(|recipient| sender.meet(recipient))).await;
            senders.push((sender, rooms));
        }
        Self {
            senders,
            recipients,
        }
    }

    /// A request has a message for each of its sender's conversations. Returns how long the
    /// requests took.
    pub async fn send(&self, rounds: usize, sealed_at_once: usize) -> Duration {
        let mut took = Duration::ZERO;
        for _ in 0..rounds / sealed_at_once {
            let seal = |(sender, rooms): &(Puppet, Vec<Room>)| {
                let batch = |room| Batch {
                    messages: vec![sender.seal(room)],
                };
                let request = |_| SendBatches {
                    batches: rooms.iter().map(batch).collect(),
                };
                (
                    sender.api.clone(),
                    Vec::from_iter((0..sealed_at_once).map(request)),
                )
            };
            let send = async |(api, requests): (Api, Vec<SendBatches>)| {
                for request in requests {
                    assert!(
                        api.call(&request)
                            .await
                            .unwrap()
                            .results
                            .iter()
                            .all(|it| it.receipts.len() == 1)
                    );
                }
            };
            let sealed: Vec<_> = self.senders.iter().map(seal).collect();
            took += timed(join_all(sealed.into_iter().map(send))).await.1;
        }
        took
    }
}

pub async fn pipelined(site: &mut Site<'_>, figures: &mut Figures<'_>) {
    const ROUNDS: usize = 200;
    let (crowd, copy) = (
        Crowd::gather(site).await,
        site.folder.path().join("bare.db"),
    );
    if let Operator::Sqlite(_) = site.operator {
        site.operator.execute("VACUUM INTO ?", &[&copy.to_str()]);
    }
    let rate = (ROUNDS * CONVERSATIONS) as f64 / crowd.send(ROUNDS, ROUNDS).await.as_secs_f64();
    let mut logged = 0;
    for person in crowd
        .recipients
        .iter()
        .chain(crowd.senders.iter().map(|(sender, _)| sender))
    {
        person.logged(|_| logged += 1).await;
    }
    assert_eq!(logged, 2 * ROUNDS * CONVERSATIONS);
    figures.put("accepted_per_s", rate);
    site.stop();
    if let Operator::Sqlite(served) = &site.operator {
        let bare = bare::write_the_same_rows(served, &copy, CONVERSATIONS);
        figures.put("bare_sqlite_per_s", bare);
        figures.put("share_of_bare_sqlite", rate / bare);
    }
}

/// Each socket is an account of its own. `ulimit -n` must allow that many.
pub async fn sockets(site: &mut Site<'_>, figures: &mut Figures<'_>) {
    let (api, mut people) = (Api::at(&site.urls[0]), Vec::new());
    while people.len() < 10_000 {
        people.extend(join_all((0..20).map(async |_| Puppet::sign_up(&api).await.api)).await);
    }
    site.restart();
    // The client's old connections have to be seen to close.
    tokio::time::sleep(Duration::from_millis(200)).await;
    let mut lines = Vec::new();
    for some in people.chunks_mut(100) {
        assert!(
            join_all(some.iter_mut().map(Api::sign_in_again))
                .await
                .iter()
                .all(Result::is_ok)
        );
        lines.extend(join_all(some.iter().map(|api| Line::open(api, &site.urls[..1], 0))).await);
    }
    let cpu_before = site.cpu_seconds()[0];
    for some in lines.chunks_mut(100) {
        assert!(
            join_all(some.iter_mut().map(Line::is_alive))
                .await
                .iter()
                .all(|is_alive| *is_alive)
        );
    }
    figures.exactly("sockets", lines.len());
    figures.put(
        "server_peak_mib",
        heirloom_tests::peak_mib(site.nodes[0].id()).unwrap(),
    );
    figures.put(
        "server_cpu_ms_per_ping",
        1000.0 * (site.cpu_seconds()[0] - cpu_before) / lines.len() as f64,
    );
}
