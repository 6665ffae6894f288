//! Finds the long numbers in folded text, such as phone numbers, which people group in many ways.

/// Shorter numbers are times, prices and scores, in which a separator has a meaning.
const LEAST_DIGITS: usize = 7;
/// As many as in `(555) 010` or `555 - 010`.
const MOST_SEPARATORS: usize = 3;

#[derive(Default)]
pub(super) struct LongNumber {
    pub(super) digits: String,
    /// Where each digit is in the text.
    pub(super) offsets: Vec<usize>,
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'-' | b'.' | b',' | b'/' | b'(' | b')' | b'+')
}

pub(super) fn find(folded: &str) -> Vec<LongNumber> {
    let mut numbers = Vec::new();
    let mut current = LongNumber::default();
    let mut separators = 0;
    // The line break at the end closes the last number.
    for (offset, byte) in folded.bytes().chain([b'\n']).enumerate() {
        if byte.is_ascii_digit() {
            current.digits.push(char::from(byte));
            current.offsets.push(offset);
            separators = 0;
        } else if is_separator(byte) && separators < MOST_SEPARATORS {
            separators += 1;
        } else if current.digits.len() >= LEAST_DIGITS {
            numbers.push(std::mem::take(&mut current));
        } else {
            current.digits.clear();
            current.offsets.clear();
        }
    }
    numbers
}

/// The digits of a word that is one long number and nothing else.
pub(super) fn digits_of(word: &str) -> Option<String> {
    let digits: String = word.chars().filter(char::is_ascii_digit).collect();
    let has_nothing_else = word
        .bytes()
        .all(|byte| byte.is_ascii_digit() || is_separator(byte));
    let number = find(word).pop()?;
    (has_nothing_else && number.digits == digits).then_some(digits)
}
