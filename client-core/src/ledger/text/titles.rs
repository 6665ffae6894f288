//! How groups' titles are compared, and which of them would not show as what they are.

use unicode_normalization::UnicodeNormalization;

use crate::ledger::text::folding;

/// A title folds as a search does, and its spacing does not matter.
pub(crate) fn fold(title: &str) -> String {
    single_spaced(&folding::fold(title))
}

/// Whether two titles differ only in case, width, spacing and what cannot be seen.
pub(crate) fn are_spelled_alike(one: &str, other: &str) -> bool {
    let spelling = |title: &str| {
        let visible: String = title
            .nfkc()
            .filter(|letter| !folding::is_invisible(*letter))
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .collect();
        single_spaced(&visible)
    };
    spelling(one) == spelling(other)
}

/// Whether nothing of it would show.
pub(crate) fn is_blank(title: &str) -> bool {
    title.chars().all(|letter| {
        // These are the blank of Braille, and the tags that spell a region's flag.
        let has_no_ink = matches!(letter, '\u{2800}' | '\u{E0000}'..='\u{E007F}');
        has_no_ink || letter.is_whitespace() || letter.is_control() || folding::is_invisible(letter)
    })
}

/// Whether it has an invisible character that does nothing, except to make it another's twin. Emoji
/// and many scripts need joiners and selectors, and Thai needs breaks between its words.
pub(crate) fn has_hidden_letter(title: &str) -> bool {
    let is_zero_width_space = |letter| matches!(letter, '\u{200B}' | '\u{2060}' | '\u{FEFF}');
    if title.starts_with(is_zero_width_space) || title.ends_with(is_zero_width_space) {
        return true;
    }
    let is_plain = |letter| matches!(letter, ' '..='~');
    let mut previous = ' ';
    let mut is_after_invisible = false;
    // The space at the end stands for what follows the last letter.
    for letter in title.chars().chain([' ']) {
        if folding::is_invisible(letter) {
            is_after_invisible = true;
            continue;
        }
        if is_after_invisible && is_plain(previous) && is_plain(letter) {
            return true;
        }
        previous = letter;
        is_after_invisible = false;
    }
    false
}

/// For a title that nobody typed, and so nobody can be asked to type again.
pub(crate) fn without_hidden_letters(title: &str) -> String {
    if has_hidden_letter(title) {
        title.replace(folding::is_invisible, "")
    } else {
        title.into()
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
