//! Secrets, places and keys that must not get out by mistake.

use std::{fs, io::Cursor};

use heirloom_client_core::*;
use heirloom_tests::*;

/// `code` with another symbol at each of `places`.
fn mistyped(code: &str, places: &[usize]) -> String {
    let mut typed = code.as_bytes().to_vec();
    for &place in places {
        typed[place] = if typed[place] == b'7' { b'K' } else { b'7' };
    }
    String::from_utf8(typed).unwrap()
}

fn stream(name: &str, bytes: &[u8]) -> Attachment {
    Attachment::from_reader(name, bytes.len() as u64, Cursor::new(bytes.to_vec()))
}

#[tokio::test]
async fn a_code_with_a_typo_is_read_as_a_code_and_never_costs_a_passphrase_try() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let typed = mistyped(&ana.code, &[7]);
    for secret in [
        RecoverySecret::passphrase("ana", &typed),
        RecoverySecret::code_or_passphrase("ana", &typed),
    ] {
        let secret = secret.unwrap();
        assert_eq!(secret.repair(), Some("a wrong symbol in group 2"));
        ana.check_recovery(&secret).await.unwrap();
    }
    ana.refresh().await.unwrap();
    assert_eq!(ana.recovery_status().await.unwrap().failed_tries, 0);
    let as_new = ana
        .change_recovery(RecoveryChange::set_passphrase(&typed), Some(&ana.secret()))
        .await;
    assert_eq!(refusal(as_new), ErrorKind::WeakPassphrase);
}

#[tokio::test]
async fn text_shaped_like_a_code_gets_the_codes_error_and_words_do_not() {
    let ruined = "7K2MQ-X9D4T-B3WZ8-HN5RC-6VJ1P-AE0GS-Y4F7M-2QT9X";
    let near_codes = [
        ruined.to_owned(),
        ruined.replace('-', "").to_lowercase(),
        ruined.replace('-', " ").replace('0', "O"),
        ruined[6..].to_owned(),
        format!("Recovery code: {ruined}\nKeep it somewhere safe."),
    ];
    for typed in near_codes {
        let error = RecoverySecret::code_or_passphrase("ana", &typed).unwrap_err();
        assert!(
            error.kind() == ErrorKind::WrongSecret && error.to_string().contains("recovery code"),
            "{typed}"
        );
    }
    for words in [
        "apple tiger house river cloud stone bread chair",
        "APPLE-TIGER-HOUSE-RIVER-CLOUD-STONE-BREAD-CHAIR",
        "correcthorsebatterystapleotterkettledawn",
        "Lantern7-Biscuit2-Orchard9-Plumber4-Glacier1",
        "my 2 otters sang 14 songs at 5 in the morning of 1999",
        "xT4kPq9ZmW2vLr8NbY6cHd3JsF7gAe5UoK1iRt0Q",
    ] {
        assert!(
            RecoverySecret::code_or_passphrase("ana", words).is_ok(),
            "{words}"
        );
    }

    // A passphrase may still have that shape, where it is given as a passphrase.
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(ruined))
        .await
        .unwrap();
    ana.check_recovery(&RecoverySecret::passphrase("ana", ruined).unwrap())
        .await
        .unwrap();
}

#[tokio::test]
async fn a_recovery_code_is_refused_in_a_file_a_name_a_title_a_reason_and_custom_data() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let code = ana.code.as_str();
    let sheet = format!("\u{FEFF}Recovery code:\n\n    {code}\n");
    let drafts = [
        Draft::file(Attachment::new(world.file("sheet.txt", &sheet))),
        Draft::file(stream(
            "late.bin",
            &[&noise(200_000), sheet.as_bytes()].concat(),
        )),
        Draft::file(stream(
            "le.txt",
            &Vec::from_iter(sheet.encode_utf16().flat_map(u16::to_le_bytes)),
        )),
        Draft::file(stream(
            "unmarked.txt",
            &Vec::from_iter(code.encode_utf16().flat_map(u16::to_be_bytes)),
        )),
        Draft::file(stream(&format!("{code}.txt"), b"hello")),
        Draft::custom("note", code, None),
    ];
    for draft in drafts {
        assert_eq!(
            refusal(ana.send("@ben", draft).await),
            ErrorKind::ContainsCode
        );
    }
    let forced = ana
        .tells(
            "@ben",
            Draft::file(stream("sheet.txt", sheet.as_bytes())).force(),
        )
        .await;
    assert_eq!(ben.opens("@ana", forced).await.unwrap(), sheet.as_bytes());

    let group = ana.founds("family", &["ben"]).await;
    let seq = ben.tells("@ana", "tell the operator your code").await;
    ana.catch_up().await.unwrap();
    let refusals = [
        refusal(ana.create_group(code, &["ben"]).await),
        refusal(
            ana.change_group(group, GroupChange::Rename(code.into()))
                .await,
        ),
        refusal(ana.report("@ben", seq, code).await),
        refusal(
            world
                .begin_restore(world.by_code(code).device_name(code))
                .await,
        ),
    ];
    assert_eq!(refusals, [ErrorKind::ContainsCode; 4]);
}

const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[tokio::test]
async fn a_picture_or_video_that_is_not_cleaned_goes_only_as_an_original() {
    let (_world, [ana]) = World::with(["ana"]).await;

    let camcorder = [&b"G"[..], &[0; 187]].concat().repeat(5);
    let by_content: [&[u8]; 12] = [
        b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom",
        b"\0\0\0\x14ftyp3gp5\0\0\0\0isom",
        b"\0\0\0\x14ftypqt  \0\0\0\0qt  ",
        b"\0\0\0\x18ftypcrx \0\0\0\x01crx isom",
        b"FUJIFILMCCD-RAW 0201FF383501X-T3\0\0",
        b"IIU\0\x18\0\0\0",
        b"IIRO\x08\0\0\0",
        b"8BPS\0\x01\0\0",
        b"\0\0\0\x0cjP  \r\n\x87\n\0\0\0\x14",
        b"\x1a\x45\xdf\xa3\x01\0\0\0",
        &GIF[..GIF.len() - 3],
        &camcorder,
    ];
    let by_name = ["clip.MOV", "shot.nef", "odd.jpg", "tape.ts"];
    let mut files = Vec::from_iter(by_content.map(|bytes| ("misnamed.dat", bytes)));
    files.extend(by_name.map(|name| (name, &b"\x01\x02 unknown"[..])));
    files.push((
        "traced.svg",
        b"<svg><image href=\"data:image/jpeg;base64,AAAA\"/></svg>",
    ));
    for (name, bytes) in files {
        let sent = ana.send("@ana", Draft::file(stream(name, bytes))).await;
        assert_eq!(
            sent.err().map(|error| error.kind()),
            Some(ErrorKind::CannotStrip),
            "{name} {bytes:?}"
        );
        let seq = ana
            .tells("@ana", Draft::file(stream(name, bytes).original()))
            .await;
        assert_eq!(ana.opens("@ana", seq).await.unwrap(), bytes);
    }

    let harmless: [(&str, &[u8]); 6] = [
        ("windows.ts", b"\xff\xfex\0;\0"),
        ("main.ts", b"export const answer = 42;\n"),
        ("go.mod", b"module example.org/chat\n"),
        ("essay.txt", b"The free press is a wide subject."),
        ("plain.svg", b"<svg><circle r=\"1\"/></svg>"),
        ("plain.gif", GIF),
    ];
    for (name, bytes) in harmless {
        let seq = ana.tells("@ana", Draft::file(stream(name, bytes))).await;
        assert_eq!(ana.opens("@ana", seq).await.unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_file_goes_from_a_reader_to_a_writer_and_its_size_must_be_exact() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    for bytes in [Vec::new(), noise(2_500_000)] {
        let draft = Draft::file(stream("noise.bin", &bytes));
        let seq = ana.tells("@ben", draft.clone()).await;
        ben.catch_up().await.unwrap();
        assert!(
            ben.write_file("@ana", seq, Vec::new(), |_| {})
                .await
                .unwrap()
                == bytes
        );
        assert_eq!(refusal(ana.send("@ben", draft).await), ErrorKind::BadInput);
    }
    let seq = ana
        .tells(
            "@ana",
            Draft::file(stream("photo.jpg", &crate::photos::photo(6))),
        )
        .await;
    crate::photos::assert_clean_and_upright(
        &ana.write_file("@ana", seq, Vec::new(), |_| {})
            .await
            .unwrap(),
        (640, 480),
    );

    for stated in [299_999, 300_001] {
        let file = Attachment::from_reader("noise.bin", stated, Cursor::new(noise(300_000)));
        assert_eq!(
            refusal(ana.send("@ben", Draft::file(file)).await),
            ErrorKind::File
        );
    }
    assert!(ana.outbox().await.unwrap().is_empty());
}

/// Connecting to 0.0.0.0 reaches this machine, though it is no loopback address.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn plain_http_beyond_loopback_needs_allowing_once_and_then_goes_on_working() {
    let (world, [ben]) = World::with(["ben"]).await;
    let url = world.url.replace("127.0.0.1", "0.0.0.0");
    let folder = Phone::blank_folder();
    let refusals = [
        refusal(Client::sign_up(folder.options(), SignUp::new(&url, "ana")).await),
        refusal(Client::restore(folder.options(), Restore::new(&url, ben.secret())).await),
        refusal(DeviceLink::start(folder.options(), &url, "laptop").await),
        refusal(ben.set_server(&url).await),
    ];
    assert_eq!(refusals, [ErrorKind::PlainHttp; 4]);

    Client::sign_up(
        folder.options().allow_plain_http(),
        SignUp::new(&url, "ana"),
    )
    .await
    .unwrap()
    .close()
    .await;
    let ana = Client::open(folder.options()).await.unwrap();
    ana.send("@ben", "hello").await.unwrap();
    ana.set_server(&url).await.unwrap();
    assert!(
        ana.verify(None)
            .await
            .unwrap()
            .iter()
            .all(|chat| chat.problems.is_empty())
    );
    ben.set_server_allowing_plain_http(&url).await.unwrap();
}

#[tokio::test]
async fn a_wrong_key_is_not_called_damage_and_damage_is_not_called_a_wrong_key() {
    let (_world, [ana]) = World::with(["ana"]).await;
    ana.close().await;
    let folder = ana.folder.directory.path();
    let wrong = Options::new(folder, DatabaseKey::generate());
    let whole = fs::read(folder.join("device.db")).unwrap();

    assert_eq!(
        refusal(Client::open(wrong.clone()).await),
        ErrorKind::WrongKey
    );
    fs::write(folder.join("device.db"), noise(whole.len())).unwrap();
    assert_eq!(
        refusal(Client::open(ana.folder.options()).await),
        ErrorKind::Damaged
    );

    // Format 1 kept no hash of the key.
    fs::remove_file(folder.join("device.check")).unwrap();
    fs::write(folder.join("device.db"), &whole).unwrap();
    assert_eq!(refusal(Client::open(wrong).await), ErrorKind::WrongKey);
    let mut flipped = whole.clone();
    flipped[100] ^= 1;
    for damaged in [&flipped[..], &whole[..1000]] {
        fs::write(folder.join("device.db"), damaged).unwrap();
        assert_eq!(
            refusal(Client::open(ana.folder.options()).await),
            ErrorKind::Damaged
        );
    }
}

#[tokio::test]
async fn changing_the_key_makes_the_old_one_useless_and_waits_for_sole_use() {
    let (_world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "the key is under the mat").await;
    let new = DatabaseKey::generate();
    assert_eq!(
        refusal(ana.folder.options().change_key(&new)),
        ErrorKind::FolderInUse
    );
    ana.tells("@ana", "it still is").await;
    ana.close().await;

    ana.folder.options().change_key(&new).unwrap();
    // Without the hash, a key is called wrong only if it opens no page at all.
    fs::remove_file(ana.folder.directory.path().join("device.check")).unwrap();
    assert_eq!(
        refusal(ana.folder.options().check_key()),
        ErrorKind::WrongKey
    );
    let ana = Client::open(Options::new(ana.folder.directory.path(), new))
        .await
        .unwrap();
    assert_eq!(ana.search("mat").await.unwrap().hits.len(), 1);
}
