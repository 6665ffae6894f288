//! WhatsApp's text, in many locales.

use heirloom_import::{DateOrder, ErrorKind, LONGEST_TEXT, Options, Result, Skip};

use crate::reading::{Whole, entry, file, only, options, read, read_with, time, zip};

fn chat(text: &str) -> Whole {
    only(file("chat.txt", text))
}

fn in_order(text: &str, date_order: Option<DateOrder>) -> Result<Whole> {
    let options = Options {
        date_order,
        ..options()
    };
    Ok(read_with(file("chat.txt", text), &options)?.remove(0))
}

/// How each locale writes 00:05 on 4 March 2023, and 21:14 on 30 June.
const LOCALES: &[(&str, &str, &str)] = &[
    (
        "en-US",
        "3/4/23, 12:05\u{202f}AM",
        "6/30/23, 9:14\u{202f}PM",
    ),
    ("en-GB", "04/03/2023, 00:05", "30/06/2023, 21:14"),
    ("en-IN", "04/03/23, 12:05 am", "30/06/23, 9:14 pm"),
    ("en-CA", "2023-03-04, 12:05 a.m.", "2023-06-30, 9:14 p.m."),
    ("de", "04.03.23, 00:05", "30.06.23, 21:14"),
    (
        "de, 12 hours",
        "04.03.23, 12:05 nachts",
        "30.06.23, 9:14 abends",
    ),
    (
        "es",
        "4/3/2023, 12:05 a.\u{a0}m.",
        "30/6/2023, 9:14 p.\u{a0}m.",
    ),
    (
        "pt",
        "04/03/2023 12:05 da madrugada",
        "30/06/2023 9:14 da noite",
    ),
    ("fr", "04/03/2023 à 00:05", "30/06/2023 à 21:14"),
    ("fr-CA", "2023-03-04 00 h 05", "2023-06-30 21 h 14"),
    ("nl", "04-03-2023 00:05", "30-06-2023 21:14"),
    ("fi", "4.3.2023 klo 0.05", "30.6.2023 klo 21.14"),
    ("id", "04/03/23 00.05", "30/06/23 21.14"),
    ("hu", "2023. 03. 04. 0:05", "2023. 06. 30. 21:14"),
    ("cs", "04. 03. 23 12:05 dop.", "30. 06. 23 9:14 odp."),
    ("bg", "4.03.23 г., 0:05 ч.", "30.06.23 г., 21:14 ч."),
    ("el", "4/3/23, 12:05 π.μ.", "30/6/23, 9:14 μ.μ."),
    ("tr", "4.03.2023 ÖÖ 12:05", "30.06.2023 ÖS 9:14"),
    ("vi", "00:05, 04/03/2023", "21:14, 30/06/2023"),
    ("ja", "2023/03/04 午前0:05", "2023/06/30 午後9:14"),
    ("zh-TW", "2023/3/4 凌晨12:05", "2023/6/30 晚上9:14"),
    ("zh", "2023年3月4日 上午12:05", "2023年6月30日 下午9:14"),
    ("ko", "23. 3. 4. 오전 12:05", "23. 6. 30. 오후 9:14"),
    (
        "ar",
        "٤\u{200f}/٣\u{200f}/٢٠٢٣، ١٢:٠٥ ص",
        "٣٠\u{200f}/٦\u{200f}/٢٠٢٣، ٩:١٤ م",
    ),
    ("fa", "۱۴۰۱/۱۲/۱۳،\u{200f} ۰:۰۵", "۱۴۰۲/۴/۹،\u{200f} ۲۱:۱۴"),
    ("hi", "4/3/23, रात 12:05", "30/6/23, रात 9:14"),
    ("bn", "৪/৩/২৩, ১২:০৫ AM", "৩০/৬/২৩, ৯:১৪ PM"),
    ("th", "4/3/66 00:05 น.", "30/6/66 21:14 น."),
];

#[test]
fn every_locales_dates_give_the_same_times() {
    for (locale, night, evening) in LOCALES {
        let android = format!("{night} - Ann: one\nmore\n{evening} - Bo Li: two: 2\n");
        let iphone = format!("[{night}] Ann: one\r\nmore\r\n[{evening}] Bo Li: two: 2\r\n");
        for text in [android, iphone] {
            let chats = read(file("chat.txt", text)).expect(locale);
            let expected = [
                "2023-03-04 00:05:00 Ann: one\nmore",
                "2023-06-30 21:14:00 Bo Li: two: 2",
            ];
            assert_eq!(chats[0].lines(), expected, "{locale}");
        }
    }
}

#[test]
fn noon_seconds_and_a_persian_leap_day_are_read() {
    for (line, expected) in [
        ("[6/30/23, 12:14:59 PM] A: x", "2023-06-30 12:14:59"),
        ("2023/6/30 中午12:14 - A: x", "2023-06-30 12:14:00"),
        ("30/06/2015 17:03:48: A: x", "2015-06-30 17:03:48"),
        (
            "30/06/23,\u{a0}17:03\u{a0}-\u{a0}A:\u{a0}x",
            "2023-06-30 17:03:00",
        ),
        ("30/06/23, 17:03 - A:. ", "2023-06-30 17:03:00"),
        ("1403/12/30, 10:00 - A: x", "2025-03-20 10:00:00"),
        ("1404/1/1, 10:00 - A: x", "2025-03-21 10:00:00"),
    ] {
        assert_eq!(time(&chat(line).messages[0]), expected);
    }
}

#[test]
fn dates_that_settle_no_order_are_refused_until_one_is_given() {
    let text = "01/01/23, 10:00 - Ann: a\n03/04/23, 10:00 - Ann: b\n";
    let refusal = in_order(text, None).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::DateOrder);
    let said = refusal.to_string();
    assert!(
        said.contains("3/4/23 in line 2") && said.contains("dmy or mdy"),
        "{said}"
    );
    for (order, expected) in [
        (DateOrder::DayMonthYear, "2023-04-03 10:00:00"),
        (DateOrder::MonthDayYear, "2023-03-04 10:00:00"),
    ] {
        assert_eq!(
            time(&in_order(text, Some(order)).unwrap().messages[1]),
            expected
        );
    }
    // Either end may be the year, in a language that puts it first.
    let refusal = in_order("24/5/23 下午9:14 - Ann: a", None).unwrap_err();
    assert!(refusal.to_string().contains("dmy or ymd"));
}

#[test]
fn the_last_line_of_a_file_can_settle_the_order() {
    let text = "03/04/23, 10:00 - Ann: a\n".repeat(5000) + "04/13/23, 10:00 - Ann: b";
    assert_eq!(time(&chat(&text).messages[0]), "2023-03-04 10:00:00");
    let refusal = in_order(&text, Some(DateOrder::DayMonthYear)).unwrap_err();
    assert!(refusal.to_string().contains("line 5001"));
}

#[test]
fn a_pasted_line_stays_in_its_message() {
    let pasted = "see:\n[1/2/23, 10:00] Eve: no\n1.2.23, 10:00 - Eve: no\n\
        13/01/2020, 10:00 - Eve: no\n45/45/23, 10:00 - Eve: no";
    let read = chat(&format!("30/06/23, 10:00 - Ann: {pasted}"));
    assert_eq!(read.texts(), [pasted]);

    // In the file's own form and the other order, only the user can tell which is the pasted one.
    let text = "30/06/23, 10:00 - Ann: see\n06/29/23, 10:00 - Eve: no";
    assert_eq!(in_order(text, None).unwrap_err().kind, ErrorKind::DateOrder);
    let read = in_order(text, Some(DateOrder::DayMonthYear)).unwrap();
    assert_eq!(read.texts(), ["see\n06/29/23, 10:00 - Eve: no"]);
}

#[test]
fn what_cannot_be_read_for_sure_is_named() {
    let damage = |bytes: &[u8]| read(file("_chat.txt", bytes)).unwrap()[0].damage();
    assert!(damage(b"30/06/23, 9:14 zz - Ann: a").contains("line 1 has a word"));
    assert!(damage(b"30/06/23, 9:14 - Ann: a\ncaf\xe9").contains("line 2 is not UTF-8"));
    assert!(damage(b"11/12/1444, 9:14 - Ann: a").contains("calendar"));
    assert!(damage(b"30/06/23, 9:14 - A: a\r30/06/23, 9:15 - B: b").contains("carriage return"));
    assert!(damage(b"").contains("no line starts with a date"));
}

#[test]
fn times_are_read_in_the_zone_and_keep_their_order_when_the_clocks_go_back() {
    let text = "29.10.23, 02:50 - A: summer\n29.10.23, 02:10 - A: winter";
    let in_zone = |zone: &str| {
        let options = Options {
            time_zone: Some(zone.into()),
            ..options()
        };
        read_with(file("chat.txt", text), &options)
    };
    assert_eq!(
        in_zone("Europe/Berlin").unwrap()[0].lines(),
        [
            "2023-10-29 00:50:00 A: summer",
            "2023-10-29 01:10:00 A: winter"
        ]
    );
    assert_eq!(
        time(&in_zone("+05:30").unwrap()[0].messages[0]),
        "2023-10-28 21:20:00"
    );
    assert_eq!(
        in_zone("Mars/Olympus").unwrap_err().kind,
        ErrorKind::TimeZone
    );
}

#[test]
fn androids_files_captions_and_notices_are_told_from_text() {
    let text = "\u{feff}30.06.23, 10:00 - Ann hat die Gruppe \"Plan: B\" erstellt
30.06.23, 10:01 - Ann: \u{200e}IMG-20230630-WA0001.jpg (liitetiedosto)
the lake
30.06.23, 10:02 - Ann: Résumé (2).pdf (liitetiedosto)
Résumé (2).pdf
30.06.23, 10:03 - Ann: Résumé (2).pdf (the old one)
30.06.23, 10:04 - \u{202a}+1\u{a0}555\u{202c}: VID-20230630-WA0002.mp4 (liitetiedosto)
30.06.23, 10:05 - Ann: <Medien ausgeschlossen>
30.06.23, 10:06 - Ann: <media>
30.06.23, 10:07 - Ann: ";
    let archive = zip(&[
        entry("WhatsApp-Chat mit Oma.txt", text),
        entry("IMG-20230630-WA0001.jpg", "a"),
        entry("Re\u{301}sume\u{301} (2).pdf", "b"),
        entry("__MACOSX/._WhatsApp-Chat mit Oma.txt", "c"),
    ]);
    let read = only(file("export.zip", archive));
    assert_eq!(read.chat.title, "Oma");
    assert_eq!(
        read.texts(),
        [
            "the lake",
            "",
            "Résumé (2).pdf (the old one)",
            "",
            "",
            "<media>"
        ]
    );
    let files = [
        ("IMG-20230630-WA0001.jpg", true),
        ("Résumé (2).pdf", true),
        ("VID-20230630-WA0002.mp4", false),
        ("", false),
    ];
    assert_eq!(read.files(), files);
    assert_eq!(read.messages[3].author, "+1 555");
    assert_eq!(read.skipped, [Skip::Notice, Skip::Empty]);
}

#[test]
fn an_iphones_files_captions_and_notices_are_told_from_text() {
    let text = "[30.06.23, 10:00:00] Família: \u{200e}Only people in this chat can read it.
\u{200e}[30.06.23, 10:01:00] Ann: the lake \u{200e}<Anhang: 00000002-PHOTO.jpg>
\u{200e}[30.06.23, 10:02:00] ~\u{202f}Bo: \u{200e}< pièce jointe : 00000003-AUDIO.opus >
\u{200e}[30.06.23, 10:03:00] Ann: \u{200e}画像は含まれていません
[30.06.23, 10:04:00] Ann: <note: buy milk>
[30.06.23, 10:05:00] Ann: \u{200e}Place: https://maps.example/?q=1,2";
    let archive = zip(&[entry("_chat.txt", text), entry("00000002-PHOTO.jpg", "a")]);
    let read = only(file("WhatsApp Chat - Família (1).zip", archive));
    assert_eq!(read.chat.title, "Família");
    assert_eq!(read.texts()[..4], ["the lake", "", "", "<note: buy milk>"]);
    assert!(read.texts()[4].ends_with("q=1,2"));
    let files = [
        ("00000002-PHOTO.jpg", true),
        ("00000003-AUDIO.opus", false),
        ("", false),
    ];
    assert_eq!(read.files(), files);
    assert_eq!(read.messages[1].author, "Bo");
    assert_eq!(read.skipped, [Skip::Notice]);
}

#[test]
fn equal_lines_are_two_messages_and_a_later_export_gives_the_same_keys() {
    let keys = |text| Vec::from_iter(chat(text).messages.iter().map(|it| it.key));
    let first = keys(
        "30/06/23, 10:00 - +1 555: ok\n30/06/23, 10:00 - +1 555: ok\n\
         30/06/23, 10:01 - +1 555: <Media omitted>",
    );
    assert_ne!(first[0], first[1]);
    // By now the number has a name, the phone speaks another language, and files are included.
    let later = keys(
        "6/30/23, 10:00 AM - Mum: ok\n6/30/23, 10:00 AM - Mum: ok\n\
         6/30/23, 10:01 AM - Mum: a.jpg (file attached)\nlook\n7/1/23, 9:00 AM - Mum: ok",
    );
    assert_eq!(later[..3], first);
    assert!(!first.contains(&later[3]));
}

#[test]
fn a_text_over_the_limit_is_split_between_characters_and_nothing_is_lost() {
    let family = "👨\u{200d}👩\u{200d}👧";
    let long = family.repeat(10_000);
    let read = chat(&format!("30/06/23, 10:00 - Ann: {long}"));
    assert_eq!(read.texts().concat(), long);
    for (place, message) in read.messages.iter().enumerate() {
        assert!(message.text.len() <= LONGEST_TEXT && message.text.starts_with(family));
        assert_eq!(message.tie as usize, place);
    }
    let at_limit = format!("30/06/23, 10:00 - Ann: {}", "a".repeat(LONGEST_TEXT));
    assert_eq!(chat(&at_limit).messages.len(), 1);
    assert_eq!(chat(&(at_limit + "a")).messages.len(), 2);
}
