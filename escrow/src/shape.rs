//! Tells a badly mistyped recovery code from a passphrase, by its shape alone.
//!
//! Length is not enough: eight ordinary words of five letters are as long as a code. But a code
//! mixes digits into most of its groups, and it never has the letters I, L, O or U, which hardly
//! any eight words lack.

use crate::{RecoveryCode, base32::GROUP, code::LENGTH};

const GROUPS: usize = LENGTH / GROUP;
/// A user may leave out or repeat a group or two.
const SLACK: usize = 2 * GROUP;
/// Fewer than one code in a thousand has fewer mixed groups than this.
const FEWEST_MIXED_GROUPS: usize = 3;
/// Half of the alphabet is beyond F, so fewer than one code in 10,000 has fewer such symbols.
const FEWEST_BEYOND_HEX: usize = 8;

impl RecoveryCode {
    /// Whether `text` seems meant as a code, whether or not it can be read as one.
    pub fn is_resembled_by(text: &str) -> bool {
        let words = words(text);
        if words.is_empty() {
            return false;
        }
        let has_groups = words
            .windows(GROUPS.min(words.len()))
            .any(are_groups_of_a_code);
        has_groups || is_a_code_in_one_piece(&words)
    }
}

pub(crate) fn words(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect()
}

/// Whether words of about a code's length are worth the cost of a repair, in a text that may be
/// anything. Prose, numbers and hashes are not.
pub(crate) fn is_copied_from_a_sheet(words: &[&str]) -> bool {
    let has_the_shape = match words {
        [_] => is_a_code_in_one_piece(words),
        _ => are_groups_of_a_code(words),
    };
    let letters = words.iter().flat_map(|word| word.chars());
    has_the_shape && letters.filter(|it| !it.is_ascii_hexdigit()).count() >= FEWEST_BEYOND_HEX
}

fn length(word: &str) -> usize {
    word.chars().count()
}

fn has_about_a_codes_length(words: &[&str]) -> bool {
    let total: usize = words.iter().map(|word| length(word)).sum();
    total.abs_diff(LENGTH) <= SLACK
}

fn are_groups_of_a_code(words: &[&str]) -> bool {
    let whole_groups = words
        .iter()
        .filter(|word| length(word).is_multiple_of(GROUP))
        .count();
    let odd_groups = words.len() - whole_groups;
    if whole_groups < GROUPS / 2 || odd_groups > 3 || !has_about_a_codes_length(words) {
        return false;
    }
    let is_mixed =
        |word: &str| word.chars().any(char::is_numeric) && word.chars().any(char::is_alphabetic);
    words.iter().filter(|word| is_mixed(word)).count() >= FEWEST_MIXED_GROUPS
        || keeps_to_the_alphabet(words)
}

/// A code typed with no dashes, or with a few in odd places.
fn is_a_code_in_one_piece(words: &[&str]) -> bool {
    let total: usize = words.iter().map(|word| length(word)).sum();
    if total.abs_diff(LENGTH) > GROUP {
        return false;
    }
    // A password manager mixes capitals and small letters. A phone's keyboard capitalises only the
    // first letter.
    let letters = || words.iter().flat_map(|word| word.chars());
    let has_both_cases =
        letters().skip(1).any(char::is_uppercase) && letters().skip(1).any(char::is_lowercase);
    if has_both_cases {
        return false;
    }
    // People put digits after their words. In a code they are all over.
    let pairs = letters().zip(letters().skip(1));
    let digits_before_letters = pairs
        .filter(|(first, next)| first.is_numeric() && next.is_alphabetic())
        .count();
    let is_random = digits_before_letters >= FEWEST_MIXED_GROUPS;
    let keeps_to_the_alphabet = keeps_to_the_alphabet(words);
    if words.len() <= 3 {
        is_random || keeps_to_the_alphabet
    } else {
        is_random && keeps_to_the_alphabet
    }
}

fn keeps_to_the_alphabet(words: &[&str]) -> bool {
    let is_symbol = |letter: char| {
        letter.is_ascii_alphanumeric() && !"ILOU".contains(letter.to_ascii_uppercase())
    };
    words.iter().all(|word| word.chars().all(is_symbol))
}
