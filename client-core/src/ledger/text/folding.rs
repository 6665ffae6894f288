//! What search ignores: case, width, and the accents that people leave out. Which marks are accents
//! depends on the script.
use std::ops::Range;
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

/// Case, width and spacing do not tell titles apart. Accents do.
pub(crate) fn fold_title(title: &str) -> String {
    let folded: String = title
        .nfkc()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect();
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Where the terms are in the original text, in order and merged. Each range covers whole letters.
pub(crate) fn highlights(text: &str, terms: &[String]) -> Vec<Range<usize>> {
    struct Letter {
        original: Range<usize>,
        folded_end: usize,
    }
    let mut folded = String::new();
    let mut letters = Vec::new();
    for (start, letter) in text.grapheme_indices(true) {
        fold_letter(letter, &mut folded);
        letters.push(Letter {
            original: start..start + letter.len(),
            folded_end: folded.len(),
        });
    }
    let original_at = |offset: usize| {
        &letters[letters.partition_point(|letter| letter.folded_end <= offset)].original
    };

    let mut matches = Vec::new();
    for term in terms {
        for (at, _) in folded.match_indices(term.as_str()) {
            matches.push(original_at(at).start..original_at(at + term.len() - 1).end);
        }
    }
    matches.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in matches {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

fn fold_letter(letter: &str, into: &mut String) {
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

/// Joiners, direction marks, variation selectors, the soft hyphen and the tatweel.
fn is_invisible(letter: char) -> bool {
    matches!(
        letter,
        '\u{AD}' | '\u{61C}' | '\u{640}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
            | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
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
    (is_latin_or_greek && matches!(mark, '\u{300}'..='\u{36F}'))
        || is_cyrillic_stress
        || is_arabic_vowel
        || is_hebrew_point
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
        other => other,
    }
}
