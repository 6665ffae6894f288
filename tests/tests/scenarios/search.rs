use heirloom_client_core::*;
use heirloom_protocol::wire::{GetPages, Pages};
use heirloom_tests::*;

/// A query, a text that it finds, and the part of that text that is highlighted.
const FINDS: &[(&str, &str, &str)] = &[
    ("火锅", "明天一起吃火锅吧", "火锅"),
    ("锅", "明天一起吃火锅吧", "锅"),
    ("会議", "明日の会議は十時です", "会議"),
    ("학교", "내일학교에서봐", "학교"),
    ("กาแฟ", "ไปกินกาแฟกันไหม", "กาแฟ"),
    ("izmir", "İzmir", "İzmir"),
    ("ışık", "IŞIK", "IŞIK"),
    ("manana", "mañana", "mañana"),
    ("mañana", "hasta man\u{303}ana", "man\u{303}ana"),
    ("привет", "ПРИВЕТ", "ПРИВЕТ"),
    ("еще", "ещё", "ещё"),
    ("fussball", "Fußball", "Fußball"),
    ("οδος", "ΟΔΌΣ", "ΟΔΌΣ"),
    ("lodz", "Łódź", "Łódź"),
    ("viet", "Tiếng Việt", "Việt"),
    ("abc", "ＡＢＣ", "ＡＢＣ"),
    ("ガイド", "ｶﾞｲﾄﾞ", "ｶﾞｲﾄﾞ"),
    ("مدرسة", "مَدْرَسَة", "مَدْرَسَة"),
    ("اسبوع", "أسبوع", "أسبوع"),
    ("كتابي", "کتابی", "کتابی"),
    ("میخواهم", "می\u{200C}خواهم", "می\u{200C}خواهم"),
    ("جميل", "جمـــيل", "جمـــيل"),
    ("שלום", "שָׁלוֹם", "שָׁלוֹם"),
    ("🎂", "🎉🎂", "🎂"),
    ("👍", "👍🏽", "👍🏽"),
    ("\u{2764}", "\u{2764}\u{FE0F}", "\u{2764}\u{FE0F}"),
    ("18:45", "at 18:45 sharp", "18:45"),
    ("C++", "I like c++ now", "c++"),
    ("100%", "100% sure", "100%"),
    ("NOT", "do not go", "not"),
    ("\"", "a 12\" record", "\""),
    (
        "https://example.org/a?b=c*",
        "see https://example.org/a?b=c*d",
        "https://example.org/a?b=c*",
    ),
    ("kuchen", "Geburtstagskuchen", "kuchen"),
    ("hotel", "l’hôtel", "hôtel"),
    ("l'hotel", "l’hôtel", "l’hôtel"),
    ("2024", "سال ۲۰۲۴", "۲۰۲۴"),
    ("२०२५", "in 2025", "2025"),
    ("5550100123", "call 555-010-0123 now", "555-010-0123"),
    ("5550100124", "call (555) 010 0124", "555) 010 0124"),
    ("555-010-0125", "call 5550100125", "5550100125"),
    ("010-", "call 555-010-0126", "010-"),
    ("जरूर", "ज\u{93C}रूर", "ज\u{93C}रूर"),
    ("जरा", "\u{95B}रा", "\u{95B}रा"),
    ("e-mail", "e\u{2011}mail", "e\u{2011}mail"),
    ("9-5", "9\u{2013}5", "9\u{2013}5"),
];

const MISSES: &[(&str, &str)] = &[
    ("かき", "かぎ"),
    ("कल", "कुल"),
    ("мои", "мой"),
    ("C++", "c+"),
    ("100%", "1000"),
    ("15", "1.5"),
];

#[tokio::test]
async fn queries_find_what_people_mean_in_every_script() {
    let (_world, [ana]) = World::with(["ana"]).await;
    for text in FINDS
        .iter()
        .map(|case| case.1)
        .chain(MISSES.iter().map(|case| case.1))
    {
        ana.send("@ana", text).await.unwrap();
    }
    for (query, text, highlighted) in FINDS {
        let hits = ana.search(*query).await.unwrap().hits;
        let hit = hits
            .iter()
            .find(|hit| hit.message.text() == Some(text))
            .unwrap_or_else(|| panic!("{query} misses {text}"));
        assert_eq!(
            hit.highlights
                .iter()
                .map(|range| &text[range.clone()])
                .collect::<Vec<_>>(),
            [*highlighted]
        );
    }
    for (query, text) in MISSES {
        assert!(
            !ana.finds(query).await.contains(&text.to_string()),
            "{query} finds {text}"
        );
    }
    assert_eq!(refusal(ana.search(" \u{200B}").await), ErrorKind::BadInput);
    assert_eq!(
        refusal(ana.search("x".repeat(1025)).await),
        ErrorKind::TooLarge
    );
}

#[tokio::test]
async fn search_equals_a_plain_scan() {
    // Each letter as typed and as folded, so that the scan owes nothing to the product's folding.
    const LETTERS: &[(&str, &str)] = &[
        ("a", "a"),
        ("A", "a"),
        ("Á", "a"),
        ("b", "b"),
        ("s", "s"),
        ("ß", "ss"),
        ("1", "1"),
        ("１", "1"),
        ("火", "火"),
        ("锅", "锅"),
        ("Я", "я"),
        ("🎂", "🎂"),
        ("\"", "\""),
        ("*", "*"),
        ("-", "-"),
        ("\0", "\0"),
        ("\u{E02A}", "\u{E02A}"),
        (" ", " "),
        ("\n", " "),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut spell = |most: usize| -> (String, String) {
        (0..random.usize(1..=most))
            .map(|_| *random.choice(LETTERS).unwrap())
            .unzip()
    };
    let (_world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let mut texts = Vec::new();
    for chat in ["@ana", "@ben"] {
        let written: Vec<_> = (0..400).map(|_| spell(30)).collect();
        let ids = ana
            .queue_all(
                written
                    .iter()
                    .map(|(typed, _)| (chat.into(), typed.as_str().into()))
                    .collect(),
            )
            .await
            .unwrap();
        ana.deliver(&ids, |_| {}).await.unwrap();
        texts.extend(written);
    }
    for number in (0..20).rev() {
        ana.delete_for_me("@ana", 2 + 9 * number as u64)
            .await
            .unwrap();
        texts.remove(9 * number);
        // Some are deleted from the queue, and the others from the index.
        if number == 10 {
            ana.sync().await.unwrap();
        }
    }
    let mut hits = 0;
    for (query, folded) in (0..500)
        .map(|_| spell(5))
        .filter(|(_, folded)| !folded.trim().is_empty())
    {
        let scan = texts
            .iter()
            .rev()
            .filter(|(_, text)| folded.split_whitespace().all(|term| text.contains(term)));
        let scan: Vec<_> = scan.map(|(typed, _)| typed.clone()).collect();
        assert_eq!(ana.finds(&query).await, scan, "{query:?}");
        hits += scan.len();
    }
    assert!(hits > 10_000);
}

#[tokio::test]
async fn a_search_narrows_by_chat_author_and_number() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ana", "plan one").await;
    ana.tells("@ben", "plan two").await;
    ben.tells("@ana", "plan three").await;
    ana.catch_up().await.unwrap();
    let texts = async |search: Search| -> Vec<String> {
        ana.search(search)
            .await
            .unwrap()
            .hits
            .iter()
            .map(|hit| hit.message.text().unwrap().into())
            .collect()
    };
    assert_eq!(
        texts(Search::new("plan").in_chat("ben")).await,
        ["plan three", "plan two"]
    );
    assert_eq!(
        texts(Search::new("plan").by("ANA")).await,
        ["plan two", "plan one"]
    );
    assert_eq!(texts(Search::new("plan").limit(1)).await, ["plan three"]);
    assert_eq!(texts(Search::new("two  plan")).await, ["plan two"]);
}

#[tokio::test]
async fn a_deleted_message_is_not_found_even_when_the_deletion_arrives_first() {
    let (world, [ana]) = World::with(["ana"]).await;
    let seq = ana.tells("@ana", "regrettable").await;
    let body = world
        .query::<Vec<u8>>("SELECT body FROM messages WHERE seq = 2", &[])
        .remove(0);
    ana.counts_to("@ana", 30).await;
    ana.delete_for_everyone("@ana", seq).await.unwrap();
    let liar = Liar::before(&world).await;
    liar.rewrite(move |_: &GetPages, reply: &mut Pages| {
        let row = reply.pages[0]
            .rows
            .iter_mut()
            .find(|row| row.seq == seq)
            .unwrap();
        (row.body, row.deletion) = (Some(body.clone().into()), None);
    });
    let restored = world
        .begin_restore(Restore::new(&liar.url, ana.secret()))
        .await
        .unwrap();
    assert_eq!(restored.damage().await, []);
    assert_eq!(
        (restored.finds("regret").await, ana.finds("regret").await),
        (vec![], vec![])
    );
    assert_eq!(restored.reads("@ana").await[0], "<deleted>");
}

#[tokio::test]
async fn deleted_text_leaves_the_database_even_for_someone_with_its_key() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let (gone, hidden) = (ana.tells("@ana", "ΩΨ").await, ana.tells("@ana", "ЖЩ").await);
    ana.tells("@ana", "ÞÐ").await;
    assert_eq!(ana.finds("ωψ").await.len(), 1);
    ana.delete_for_everyone("@ana", gone).await.unwrap();
    ana.delete_for_me("@ana", hidden).await.unwrap();
    let path = ana.folder.directory.path().join("device.db");
    assert_eq!(
        std::fs::metadata(path.with_extension("db-wal")).map_or(0, |wal| wal.len() / 20_000),
        0
    );
    let database = database_of(&ana);
    let is_somewhere = |letter: &str| {
        let sql = "SELECT COUNT(*) FROM (SELECT content AS it FROM messages UNION ALL SELECT folded FROM indexed
                   UNION ALL SELECT block FROM search_data UNION ALL SELECT body FROM outbox) WHERE INSTR(CAST(it AS BLOB), ?)";
        database
            .query_row(sql, [letter.as_bytes()], |row| row.get::<_, u32>(0))
            .unwrap()
            > 0
    };
    assert_eq!(
        ["ΩΨ", "ωψ", "ЖЩ", "жщ", "þð"].map(is_somewhere),
        [false, false, false, false, true]
    );
}

fn database_of(phone: &Phone) -> rusqlite::Connection {
    let path = phone.folder.directory.path().join("device.db");
    let database = rusqlite::Connection::open(path).unwrap();
    let key = hex::encode(phone.folder.key);
    let unlock = format!("PRAGMA key = \"x'{key}'\"; PRAGMA cipher_hmac_algorithm = HMAC_SHA256");
    database.execute_batch(&unlock).unwrap();
    database
}

#[tokio::test]
async fn a_file_is_found_by_its_name() {
    let (world, [ana]) = World::with(["ana"]).await;
    let file = Attachment::new(world.file("Lease-2031.pdf", "terms")).caption("signed");
    let seq = ana.tells("@ana", Draft::file(file)).await;
    for query in ["lease", "2031.pdf", "signed lease"] {
        let hits = ana.search(query).await.unwrap().hits;
        assert_eq!(hits.len(), 1, "{query}");
        assert_eq!(hits[0].message.seq, Some(seq));
    }
}

/// Erasing a text costs a page of the index for each of its tokens.
#[tokio::test]
async fn a_long_and_varied_text_is_found_but_adds_few_tokens_to_erase() {
    let (_world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut text: String = (0..21_000).map(|_| random.char('一'..'龥')).collect();
    text.push_str(" needle");
    let seq = ana.tells("@ana", text.as_str()).await;
    ana.tells("@ben", "another needle").await;
    assert_eq!(ana.finds("needle").await, ["another needle", &text]);
    assert_eq!(ana.finds("haystack").await, [""; 0]);
    let elsewhere = ana.search(Search::new("needle").in_chat("@ben")).await;
    assert_eq!(elsewhere.unwrap().hits.len(), 1);

    let database = database_of(&ana);
    let list = "CREATE VIRTUAL TABLE temp.tokens USING fts5vocab(main, search, row)";
    database.execute_batch(list).unwrap();
    let count = database.query_row("SELECT COUNT(*) FROM tokens", [], |row| row.get(0));
    assert!(count.is_ok_and(|tokens: u32| tokens < 100));
    ana.delete_for_everyone("@ana", seq).await.unwrap();
    assert_eq!(ana.finds("needle").await, ["another needle"]);
}
