//! What search ignores: case, width, the accents that people leave out, and the forms of digits and
//! dashes. Which marks are accents depends on the script.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for letter in text.graphemes(true) {
        fold_letter(letter, &mut folded);
    }
    folded
}

pub(super) fn fold_letter(letter: &str, into: &mut String) {
    if letter.is_ascii() {
        return into.extend(letter.chars().map(|it| it.to_ascii_lowercase()));
    }
    let mut base = ' ';
    let kept = letter.nfkd().filter(|it| {
        let is_dropped = is_invisible(*it) || is_accent(base, *it);
        if !is_dropped && !unicode_normalization::char::is_combining_mark(*it) {
            base = *it;
        }
        !is_dropped
    });
    // Through upper case, so that ß meets ss, ς meets σ, and ı meets i.
    for lower in kept
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
    {
        match lower {
            'æ' => into.push_str("ae"),
            'œ' => into.push_str("oe"),
            other => into.push(plain(other)),
        }
    }
}

/// Joiners, direction marks, variation selectors, fillers, the soft hyphen and the tatweel.
pub(super) fn is_invisible(letter: char) -> bool {
    matches!(
        letter,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{640}' | '\u{115F}' | '\u{1160}' | '\u{180E}'
            | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
            | '\u{E0100}'..='\u{E01EF}'
    )
}

/// A kana's voicing, an Indic or Thai vowel and the breve of й are not accents: they make another
/// letter.
fn is_accent(base: char, mark: char) -> bool {
    let is_latin_or_greek =
        matches!(base, 'A'..='Z' | 'a'..='z' | '\u{C0}'..='\u{2AF}' | '\u{370}'..='\u{3FF}');
    let is_cyrillic_stress = matches!(
        (base, mark),
        ('е' | 'Е', '\u{308}') | ('\u{400}'..='\u{52F}', '\u{300}' | '\u{301}')
    );
    let is_arabic_vowel = matches!(
        mark,
        '\u{610}'..='\u{61A}' | '\u{64B}'..='\u{65F}' | '\u{670}' | '\u{6D6}'..='\u{6DC}'
    );
    let is_hebrew_point = matches!(
        mark,
        '\u{591}'
            ..='\u{5BD}' | '\u{5BF}' | '\u{5C1}' | '\u{5C2}' | '\u{5C4}' | '\u{5C5}' | '\u{5C7}'
    );
    let is_nukta = matches!(
        mark,
        '\u{93C}' | '\u{9BC}' | '\u{A3C}' | '\u{ABC}' | '\u{B3C}' | '\u{CBC}'
    );
    (is_latin_or_greek && matches!(mark, '\u{300}'..='\u{36F}'))
        || is_cyrillic_stress
        || is_arabic_vowel
        || is_hebrew_point
        || is_nukta
}

/// Letters whose accent does not decompose, and forms that one keyboard gives where another gives
/// the plain one.
fn plain(letter: char) -> char {
    match letter {
        'ł' => 'l',
        'đ' => 'd',
        'ø' => 'o',
        'ħ' => 'h',
        '\u{2018}' | '\u{2019}' | '\u{2BC}' => '\'',
        '\u{201C}' | '\u{201D}' => '"',
        '\u{6CC}' | '\u{649}' => '\u{64A}',
        '\u{6A9}' => '\u{643}',
        '\u{671}' => '\u{627}',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => ascii_digit(other).unwrap_or(other),
    }
}

/// The zeros of the living scripts that have digits of their own. Unicode puts one to nine after
/// each zero.
const ZEROS: &[u32] = &[
    0x660, 0x6F0, 0x7C0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xB66, 0xBE6, 0xC66, 0xCE6, 0xD66, 0xDE6,
    0xE50, 0xED0, 0xF20, 0x1040, 0x1090, 0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50,
    0x1BB0, 0x1C40, 0x1C50, 0xA620, 0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0x1E950,
];

fn ascii_digit(letter: char) -> Option<char> {
    let code = u32::from(letter);
    let zero = ZEROS[..ZEROS.partition_point(|zero| *zero <= code)].last()?;
    char::from_digit(code - zero, 10)
}
