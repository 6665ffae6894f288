//! What a device does, through the SDK and the command.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use heirloom_client_core::{ChatRef, Client, Draft, GroupChange, HistoryQuery, Restore, SignUp};
use heirloom_tests::{Api, Liar, Phone, load::Puppet, peak_mib};
use serde_json::Value;

use crate::{
    meter::timed,
    report::Figures,
    site::{BINARY, Site},
};

const MESSAGES_PER_CHAT: usize = 200;
/// One direct chat, and groups for the rest.
const CHATS_PER_FRIEND: usize = 10;
/// How many messages one side sends to a chat before the other does.
const TURN: usize = 10;

pub fn texts(site: &Site<'_>) -> Vec<String> {
    let Some(corpus) = &site.args.corpus else {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |_| {
            (0..random.usize(2..10))
                .map(|_| random.lowercase())
                .collect()
        };
        let words: Vec<String> = (0..5000).map(&mut word).collect();
        return (0..40_000)
            .map(|_| {
                (0..8)
                    .map(|_| &*words[random.usize(..words.len())])
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect();
    };
    let lines = std::fs::read_to_string(corpus).expect("the corpus cannot be read");
    let text = |line| {
        serde_json::from_str::<Value>(line).unwrap()["text"]
            .as_str()
            .expect("a line has no text")
            .to_owned()
    };
    lines
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(text)
        .collect()
}

/// One person's history, in which all chats go on at once.
async fn live_a_life(url: &str, chats: usize, texts: &[String]) -> (Phone, Vec<ChatRef>) {
    let (me, mut friends) = (
        Phone::sign_up(SignUp::new(url, "me")).await.unwrap(),
        Vec::new(),
    );
    for number in 0..chats / CHATS_PER_FRIEND {
        let friend = Phone::sign_up(SignUp::new(url, &format!("friend{number}")).without_code())
            .await
            .unwrap();
        let mut shared = vec![(
            ChatRef::from("@me"),
            ChatRef::from(&*format!("@friend{number}")),
        )];
        for group in 1..CHATS_PER_FRIEND {
            let id = friend
                .founds(&format!("Group {number}.{group}"), &["me"])
                .await;
            shared.push((id.into(), id.into()));
        }
        friends.push((friend, shared));
    }
    let mine: Vec<_> = friends
        .iter()
        .flat_map(|(_, shared)| shared)
        .map(|chat| chat.1.clone())
        .collect();
    let mut texts = texts.iter().cycle();
    let mut say = async |phone: &Phone, chats: Vec<ChatRef>| {
        let turns = chats.into_iter().flat_map(|chat| vec![chat; TURN]);
        let drafts = turns
            .zip(&mut texts)
            .map(|(chat, text)| (chat, Draft::text(text)))
            .collect();
        phone.catch_up().await.unwrap();
        phone
            .deliver(&phone.queue_all(drafts).await.unwrap(), |_| {})
            .await
            .unwrap();
    };
    for _ in 0..MESSAGES_PER_CHAT / TURN / 2 {
        for (friend, shared) in &friends {
            say(friend, shared.iter().map(|chat| chat.0.clone()).collect()).await;
        }
        say(&me, mine.clone()).await;
    }
    me.catch_up().await.unwrap();
    (me, mine)
}

/// Runs `heirloom restore`. Returns the times until usable and until complete, and its peak memory.
async fn restore_by_command(url: &str, code: &str, messages: usize) -> ([Duration; 2], f64) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("code"), code).unwrap();
    let mut command = Command::new(BINARY);
    command.args([
        "--json",
        "--home",
        "home",
        "restore",
        "--code-file",
        "code",
        "--server",
        url,
    ]);
    let watch = move || {
        let began = Instant::now();
        let mut child = command
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (id, mut lines) = (
            child.id(),
            BufReader::new(child.stdout.take().unwrap()).lines(),
        );
        let samples = std::iter::from_fn(move || {
            peak_mib(id).inspect(|_| std::thread::sleep(Duration::from_millis(20)))
        });
        let peak = std::thread::spawn(|| samples.last());
        let mut next = || {
            (
                serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap(),
                began.elapsed(),
            )
        };
        let ((_, usable), (report, complete)) = (next(), next());
        assert!(
            child.wait().unwrap().success() && report["messages"] == messages,
            "{report}"
        );
        ([usable, complete], peak.join().unwrap().unwrap())
    };
    tokio::task::spawn_blocking(watch).await.unwrap()
}

pub async fn restore(site: &Site<'_>, chats: usize, figures: &mut Figures<'_>) {
    let (url, texts, messages) = (&site.urls[0], texts(site), chats * MESSAGES_PER_CHAT);
    let (me, mine) = live_a_life(url, chats, &texts).await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(restore_by_command(url, &me.code, messages).await);
    }
    runs.sort_by_key(|([_, complete], _)| *complete);
    let ([usable, complete], peak) = runs[1];
    figures.time("usable", usable);
    figures.time("complete", complete);
    figures.put("peak_mib", peak);

    let far = Liar::before_nodes(site.urls.clone()).await;
    far.delay(Duration::from_millis(100));
    let ([usable, complete], _) = restore_by_command(&far.url, &me.code, messages).await;
    figures.time("usable_with_100_ms_more", usable);
    figures.time("complete_with_100_ms_more", complete);
    figures.put("downloaded_mb", far.downloaded() as f64 / 1e6);

    let mut first_screens = Vec::new();
    for _ in 0..3 {
        first_screens.push(time_to_first_screen(url, &me).await);
    }
    first_screens.sort();
    figures.time("first_screen", first_screens[1]);

    let folder = Phone::blank_folder();
    far.behave();
    let restored = Client::restore(folder.options(), Restore::new(&far.url, me.secret()))
        .await
        .unwrap();
    figures.exactly("requests_until_usable", far.behave().len());
    let opened = restored
        .history(mine[0].clone(), HistoryQuery::all())
        .await
        .unwrap();
    assert_eq!(opened.messages.len(), MESSAGES_PER_CHAT);
    figures.exactly("requests_to_open_a_chat", far.behave().len());
    restored.finish_restore(|_| {}).await.unwrap();
    search(&restored, &texts[..texts.len().min(messages)], figures).await;

    me.catch_up().await.unwrap();
    let device = restored.device();
    // Closing moves the write-ahead log into the database.
    restored.close().await;
    let database = std::fs::metadata(folder.directory.path().join("device.db"));
    figures.put("on_the_device_mb", database.unwrap().len() as f64 / 1e6);
    let (removal, took) = timed(me.remove_device(device)).await;
    removal.unwrap();
    assert_eq!(
        site.operator
            .query::<u64>("SELECT COUNT(*) FROM conversations WHERE is_stale = 1", &[]),
        [0]
    );
    figures.time("remove_a_device", took);

    // A second removal goes through the relay, which counts bytes and would spoil the time.
    let other = me
        .devices()
        .await
        .unwrap()
        .into_iter()
        .find(|it| !it.is_this);
    me.set_server(&far.url).await.unwrap();
    me.catch_up().await.unwrap();
    far.behave();
    me.remove_device(other.unwrap().id).await.unwrap();
    figures.put(
        "remove_a_device_downloaded_mb",
        far.downloaded() as f64 / 1e6,
    );
}

/// From the call of the SDK's restore.
async fn time_to_first_screen(url: &str, me: &Phone) -> Duration {
    let (sender, mut shown) = tokio::sync::mpsc::unbounded_channel();
    let (folder, began) = (Phone::blank_folder(), Instant::now());
    let request = Restore::new(url, me.secret()).on_first_screen(move |chats| {
        assert!(chats.len() == 12 && chats.iter().all(|chat| chat.last.is_some()));
        sender.send(began.elapsed()).unwrap();
    });
    let restored = Client::restore(folder.options(), request).await.unwrap();
    restored.close().await;
    shown.recv().await.unwrap()
}

/// A quarter each: one character, a word, two words, and a word with a letter too many, which
/// mostly finds nothing.
async fn search(client: &Client, texts: &[String], figures: &mut Figures<'_>) {
    let (mut random, mut times, mut misses) = (fastrand::Rng::with_seed(2), Vec::new(), 0);
    while times.len() < 1000 {
        let words: Vec<_> = texts[random.usize(..texts.len())]
            .split_whitespace()
            .collect();
        let Some(word) = random.choice(&words) else {
            continue;
        };
        let Some(letter) = random.choice(Vec::from_iter(
            word.chars().filter(|it| it.is_alphanumeric()),
        )) else {
            continue;
        };
        let query = match times.len() % 4 {
            0 => letter.to_string(),
            1 => word.to_string(),
            2 => format!("{word} {}", words[0]),
            _ => format!("{word}{letter}"),
        };
        let (found, took) = timed(client.search(&*query)).await;
        let Ok(found) = found else { continue };
        assert!(!found.hits.is_empty() || times.len() % 4 == 3, "{query}");
        misses += usize::from(found.hits.is_empty());
        times.push(took);
    }
    figures.exactly("searches_of_1000_with_no_hit", misses);
    figures.percentiles("search", times);
}

pub async fn group(site: &Site<'_>, figures: &mut Figures<'_>) {
    let (api, mut members) = (Api::at(&site.urls[0]), Vec::new());
    while members.len() < 1023 {
        members.extend(join_all((0..31).map(|_| Puppet::sign_up(&api))).await);
    }
    let me = Phone::sign_up(SignUp::new(&site.urls[0], "me"))
        .await
        .unwrap();
    let names: Vec<_> = members.iter().map(Puppet::name).collect();
    let (group, took) = timed(me.founds("Everyone", &names)).await;
    figures.time("create", took);
    let mut times = Vec::new();
    for _ in 0..100 {
        times.push(timed(me.send(group, "hello")).await.1);
    }
    figures.percentiles("send", times);
    let (removed, took) =
        timed(me.change_group(group, GroupChange::Remove(vec![names[0].into()]))).await;
    assert_eq!(removed.unwrap().members.len(), 1023);
    figures.time("rekey", took);
    for member in &members {
        let mut logged = 0;
        member.logged(|_| logged += 1).await;
        assert_eq!(logged, 100);
    }
}
