//! Codes and passphrases as people type them, and the envelope that they open.

use heirloom_escrow::{
    Contents, Error, LinkCode, Passphrase, RecoveryCode, RecoverySeed, Repair, SheetKind, lock_key,
    unlock_key,
};
use heirloom_protocol::{AccountId, Hash, crypto::Secret, wire::Head};

const ALPHABET: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A code with a zero and a one in it, so that look-alikes have something to stand for.
fn code() -> String {
    let codes = std::iter::repeat_with(|| RecoveryCode::generate().expose_secret().to_string());
    codes
        .take(10_000)
        .find(|code| code.contains('0') && code.contains('1'))
        .unwrap()
}

fn symbols(code: &str) -> Vec<char> {
    code.chars().filter(|symbol| *symbol != '-').collect()
}

fn repaired(typed: &str, code: &str) -> Option<Repair> {
    let reading =
        RecoveryCode::read(typed).unwrap_or_else(|error| panic!("{typed:?} for {code}: {error}"));
    assert_eq!(*reading.code.expose_secret(), code, "{typed:?}");
    reading.repair
}

fn in_a_sheet(code: &str) -> String {
    format!(
        "Heirloom recovery sheet\r\nName: ana\r\nServer: https://chat.example:8443\r\nCode: {code}\r\n\r\n1. Keep these words where other people never look."
    )
}

#[test]
fn a_code_is_eight_groups_of_five() {
    let code = code();
    assert_eq!(code.split('-').map(str::len).collect::<Vec<_>>(), [5; 8]);
    assert!(
        symbols(&code)
            .iter()
            .all(|symbol| ALPHABET.contains(*symbol))
    );
}

#[test]
fn a_code_reads_the_same_however_it_was_typed() {
    let code = code();
    let full_width = |symbol: char| char::from_u32(u32::from(symbol) + 0xFEE0).unwrap();
    let mut variants = vec![
        code.to_lowercase(),
        format!("\u{FEFF}{code}\r\n"),
        code.replace('0', "O").replace('1', "l"),
        code.replace('0', "о").replace('1', "I"),
        code.chars().map(full_width).collect(),
        in_a_sheet(&code),
    ];
    variants.extend(
        [
            "", " ", "\t", "\r\n", "\u{A0}", "\u{200B}", "\u{2013}", " - ",
        ]
        .map(|gap| code.replace('-', gap)),
    );
    for typed in variants {
        assert_eq!(repaired(&typed, &code), None);
    }
}

#[test]
fn every_one_symbol_error_is_repaired() {
    let code = code();
    let right = symbols(&code);
    for at in 0..=right.len() {
        for symbol in ALPHABET.chars().chain(['U']) {
            let mut extra = right.clone();
            extra.insert(at, symbol);
            // An extra symbol at either end is only text around the code.
            assert!(matches!(
                repaired(&String::from_iter(extra), &code),
                Some(Repair::Extra(_)) | None
            ));
            if right.get(at).is_some_and(|right| *right != symbol) {
                let mut wrong = right.clone();
                wrong[at] = symbol;
                assert_eq!(
                    repaired(&String::from_iter(wrong), &code),
                    Some(Repair::Wrong(vec![at]))
                );
            }
        }
    }
    for at in 0..right.len() {
        let mut dropped = right.clone();
        dropped.remove(at);
        assert!(matches!(
            repaired(&String::from_iter(dropped), &code),
            Some(Repair::Dropped(_))
        ));
    }
}

#[test]
fn every_swap_of_neighbours_is_repaired() {
    let code = code();
    let right = symbols(&code);
    for at in (0..right.len() - 1).filter(|at| right[*at] != right[at + 1]) {
        let mut swapped = right.clone();
        swapped.swap(at, at + 1);
        assert_eq!(
            repaired(&String::from_iter(swapped), &code),
            Some(Repair::Swapped(at))
        );
    }
}

#[test]
fn a_seeded_sample_of_two_symbol_errors_is_repaired() {
    let mut random = fastrand::Rng::with_seed(1);
    let code = "Y0T5Q-3M1ZC-8HW2K-FD7RA-6VNE4-GXBP9-JSS3C-GWJGC";
    for _ in 0..100 {
        let mut typed = symbols(code);
        for at in random.choose_multiple(0..40, 2) {
            typed[at] = random
                .choice(ALPHABET.replace(typed[at], "").chars().collect::<Vec<_>>())
                .unwrap();
        }
        assert!(repaired(&String::from_iter(typed), code).is_some());
    }
}

#[test]
fn a_typo_is_repaired_inside_a_sheet_and_its_group_is_named() {
    let code = code();
    let wrong = format!("{}U{}", &code[..13], &code[14..]);
    assert_eq!(
        repaired(&in_a_sheet(&wrong), &code).unwrap().to_string(),
        "a wrong symbol in group 3"
    );
    let dropped = format!("{}{}", &code[..13], &code[14..]);
    assert!(matches!(
        repaired(&in_a_sheet(&dropped), &code),
        Some(Repair::Dropped(_))
    ));
}

#[test]
fn what_is_no_code_gets_an_error_that_names_the_cause() {
    let code = code();
    assert_eq!(
        RecoveryCode::read(&format!("UUU{}", &code[3..])).unwrap_err(),
        Error::Mistyped
    );
    let ruined = "UUU5Q-3M1ZC-8HW2K-FD7RA-6VNE4-GXBP9-JSS3C-GWJGC";
    assert_eq!(
        RecoveryCode::read(&in_a_sheet(ruined)).unwrap_err(),
        Error::Mistyped
    );
    assert_eq!(
        RecoveryCode::read(&in_a_sheet("lost")).unwrap_err(),
        Error::NoCode
    );
    assert_eq!(
        RecoveryCode::read(&code[..23]).unwrap_err(),
        Error::NotACode { symbols: 20 }
    );
    assert_eq!(
        RecoveryCode::read("").unwrap_err(),
        Error::NotACode { symbols: 0 }
    );
    assert_eq!(
        RecoveryCode::read(&"a".repeat(65_537)).unwrap_err(),
        Error::TooLong
    );
}

#[test]
fn flipping_any_byte_of_an_envelope_is_caught() {
    let key = RecoveryCode::generate().stretch().unwrap().wrapping_key;
    let (account, head) = (
        AccountId::random(),
        Head {
            position: 7,
            hash: Hash::random(),
        },
    );
    let envelope = key.seal(&Contents::new(RecoverySeed::generate(), account, head));
    let opened = key.open(&envelope).unwrap();
    assert_eq!((opened.account, opened.head), (account, head));
    for at in 0..envelope.len() {
        let mut flipped = envelope.clone();
        flipped[at] ^= 1;
        assert!(key.open(&flipped).is_err(), "byte {at}");
        assert!(key.open(&envelope[..at]).is_err(), "cut at {at}");
    }
    let other = RecoveryCode::generate().stretch().unwrap().wrapping_key;
    assert_eq!(other.open(&envelope).unwrap_err(), Error::WrongSecret);
}

#[test]
fn a_passphrase_opens_in_any_normal_form_but_not_without_its_accents() {
    let opens = |set: &str, typed: &str| {
        let locked = lock_key(&Secret::random(), &Passphrase::new(set).unwrap()).unwrap();
        unlock_key(&locked, &Passphrase::new(typed).unwrap()).is_ok()
    };
    let decomposed = "cre\u{300}me bru\u{302}le\u{301}e pre\u{300}s de \u{1112}\u{1161}\u{11AB}\u{1100}\u{1173}\u{11AF}";
    assert!(opens("crème brûlée près de 한글", decomposed));
    assert!(opens(
        "otter's \"green\" kettle--sings-",
        "\u{FEFF} otter’s “green”\u{A0}kettle—sings–\r\n"
    ));
    assert!(!opens(
        "crème brûlée près de 한글",
        "creme brulee pres de 한글"
    ));
}

#[test]
fn a_weak_passphrase_or_a_code_is_refused_with_advice() {
    let check = |typed: &str| {
        Passphrase::new(typed)
            .unwrap()
            .check_strength("wolfgang.xylander")
    };
    assert_eq!(check("otter's green kettle sings"), Ok(()));
    assert_eq!(check("crème brûlée près de 한글"), Ok(()));
    for weak in ["", "password123", "wolfgang.xylander1"] {
        assert!(
            check(weak)
                .unwrap_err()
                .to_string()
                .ends_with("unrelated words."),
            "{weak}"
        );
    }
    assert_eq!(check(&code()), Err(Error::IsACode));
    assert_eq!(
        check("o\0t\0t\0e\0r\0s\0 \0k\0e\0t\0t\0l\0e\0"),
        Err(Error::NotTypable)
    );
}

#[test]
fn a_link_code_seals_each_step_apart() {
    let code = LinkCode::generate();
    let typed = LinkCode::read(&code.expose_secret().to_lowercase().replace('-', " ")).unwrap();
    let sealed = code.seal(1, b"grant");
    assert_eq!(typed.channel(), code.channel());
    assert_eq!(typed.open(1, &sealed).unwrap().as_slice(), b"grant");
    assert!(typed.open(3, &sealed).is_none() && LinkCode::generate().open(1, &sealed).is_none());
    assert_eq!(
        LinkCode::read(&code.expose_secret()[1..]).unwrap_err(),
        Error::NotALinkCode
    );
}

#[test]
fn debug_shows_no_secret() {
    let code = RecoveryCode::generate();
    let shown = format!(
        "{code:?} {:?} {:?}",
        Passphrase::new("hunter2").unwrap(),
        RecoverySeed::generate()
    );
    assert_eq!(
        shown,
        "RecoveryCode(..) Passphrase(..) RecoverySeed(Secret(..))"
    );
}

#[test]
fn a_code_is_found_in_a_message_with_any_typo_that_reading_repairs() {
    // This is a valid code. A random one would now and then lack the usual shape.
    let code = "XQRYF-6Z34Z-VW3RF-K1YHV-F1DZS-Y95SY-368GS-7BQZ9";
    // One wrong symbol, two, a swap, a dropped symbol and an extra one.
    let typos = [
        "XQZYF-6Z34Z-VW3RF-K1YHV-F1DZS-Y95SY-368GS-7BQZ9",
        "XQZYF-6Z34Z-VW3RF-K1ZHV-F1DZS-Y95SY-368GS-7BQZ9",
        "XQRYF-Z634Z-VW3RF-K1YHV-F1DZS-Y95SY-368GS-7BQZ9",
        "XQRYF-6Z34Z-VW3RF-K1YHV-F1DZS-Y95SY-368GS-7BQZ",
        "XQRYF-6Z34Z-VZW3RF-K1YHV-F1DZS-Y95SY-368GS-7BQZ9",
    ];
    for typed in typos {
        assert!(repaired(typed, code).is_some());
        for text in [
            format!("here is my code {typed}, is that the right one?"),
            format!("Hello {} ok", typed.to_lowercase().replace('-', " ")),
            format!("it is {} I think", typed.replace('-', "")),
        ] {
            assert_eq!(SheetKind::find_in(&text), None);
            let found = SheetKind::find_even_mistyped_in(&text);
            assert_eq!(found, Some(SheetKind::Code), "{text}");
        }
    }
    for harmless in [
        "the fix is 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "the licence is 7Q2XK-M4RT9-ZP3WV-8NB5H-G6YJ2-K9TW4-R3XM7-V5QZ8",
    ] {
        assert_eq!(SheetKind::find_even_mistyped_in(harmless), None);
    }
}
