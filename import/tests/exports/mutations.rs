//! Damages good exports at random. `.ci/fuzz` does the same with guidance, and for longer.

use std::collections::HashSet;

use heirloom_import::{LONGEST_NAME, LONGEST_TEXT};

use crate::{
    messenger, own_export,
    reading::{entry, file, read, zip},
    telegram,
};

const ANDROID: &str =
    "٣٠/٦/٢٠٢٣، ٩:١٤ م - Ann: IMG-20230630-WA0001.jpg (x)\né\n1/7/2023, 1:00 am - B:.";
const IPHONE: &str = "\u{200e}[1402/4/9, 21:14:05] ~\u{202f}A: é \u{200e}<a: 00000001-é.jpg>\n";
const PIECES: &[&str] = &[
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    ": ",
    " - ",
    "\n",
    "é",
    "\u{200e}",
    "9999",
    "0",
    "-",
    "null",
    "<",
    ">",
    "(",
    ")",
    "/",
    "99999999999999999999",
];

#[test]
fn no_damage_makes_a_reader_panic_or_break_its_promises() {
    let seeds = [
        ("_chat.txt", ANDROID.into()),
        ("_chat.txt", IPHONE.into()),
        ("result.json", telegram::one_chat().into_bytes()),
        ("result.json", telegram::account().into_bytes()),
        ("message_1.json", messenger::newest_part().into_bytes()),
        ("messages.jsonl", own_export::LINES.into()),
        ("a.zip", zip(&[entry("_chat.txt", IPHONE), entry("b", "b")])),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (name, seed) in seeds {
        let mut survivors = 0;
        for _ in 0..3000 {
            let mut bytes: Vec<u8> = seed.clone();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..bytes.len());
                let end = bytes.len().min(start + random.usize(..4));
                let piece = match random.u8(..3) {
                    0 => vec![random.u8(..)],
                    1 => PIECES[random.usize(..PIECES.len())].into(),
                    _ => Vec::new(),
                };
                bytes.splice(start..end, piece);
            }
            for chat in read(file(name, bytes)).unwrap_or_default() {
                let mut keys = HashSet::new();
                for message in chat.messages {
                    assert!(message.reply_to.is_none_or(|key| keys.contains(&key)));
                    assert!(keys.insert(message.key) && message.at >= 0);
                    assert!((1..=LONGEST_NAME).contains(&message.author.len()));
                    assert!(message.text.len() <= LONGEST_TEXT);
                    assert!(!message.text.is_empty() || message.file.is_some());
                    survivors += 1;
                }
            }
        }
        assert!(survivors > 100, "{name} was hardly ever read");
    }
}
