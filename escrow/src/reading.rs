//! Finds a recovery code in whatever was typed, pasted or saved.

use zeroize::Zeroizing;

use crate::{
    Error, RecoveryCode, Repair,
    base32::{self, GROUP, Symbols},
    code::{DATA, LENGTH, passes_check},
    repair::repair,
};

/// Far more than a sheet, and little enough to search at once.
const LONGEST_TEXT: usize = 64 << 10;
/// Each repair can take half a million hashes.
const MOST_REPAIRS: usize = 6;

/// A code as it was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The right code.
    pub code: RecoveryCode,
    /// What had to be repaired. Tell the user, so that they correct their copy.
    pub repair: Option<Repair>,
}

impl RecoveryCode {
    /// Reads a code, forgiving case, width, spacing, dashes, look-alikes and text around it, and
    /// repairing up to two wrong symbols, or one that is dropped, extra or swapped.
    pub fn read(text: &str) -> Result<Reading, Error> {
        if text.len() > LONGEST_TEXT {
            return Err(Error::TooLong);
        }
        if let Some(code) = Self::find_in(text) {
            return Ok(Reading { code, repair: None });
        }
        let candidates = candidates(text);
        if let Some((code, repair)) = candidates.iter().find_map(|typed| repair(typed)) {
            return Ok(Reading {
                code,
                repair: Some(repair),
            });
        }
        // Any page of prose has runs of a code's length, so a longer text must show a code's shape.
        let symbols = base32::symbols(text).len();
        if symbols > LENGTH + 1 && !Self::is_resembled_by(text) {
            Err(Error::NoCode)
        } else if candidates.is_empty() {
            Err(Error::NotACode { symbols })
        } else {
            Err(Error::Mistyped)
        }
    }

    /// The first valid code anywhere in `text`, with no repair. Its time is linear in the text.
    pub fn find_in(text: &str) -> Option<Self> {
        if text.len() < LENGTH {
            return None;
        }
        let symbols = base32::symbols(text);
        symbols
            .windows(LENGTH)
            .find(|window| passes_check(window))
            .map(|code| Self::with_data(&code[..DATA]))
    }
}

/// Runs of whole words that have about a code's length, those most like a code first.
fn candidates(text: &str) -> Vec<Symbols> {
    let words = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let words: Vec<_> = words
        .map(|word| (base32::symbols(word), word.chars().any(char::is_numeric)))
        .collect();
    let mut runs = Vec::new();
    for start in 0..words.len() {
        let (mut length, mut likeness) = (0, 0);
        for (end, (symbols, has_digit)) in words.iter().enumerate().skip(start).take(LENGTH + 1) {
            length += symbols.len();
            // Prose has words of every length and few digits. A code comes in fives or in one
            // piece.
            let in_shape = symbols.len() % GROUP == 0 || symbols.len() >= LENGTH - 1;
            likeness += symbols.len() * (2 * usize::from(in_shape) + usize::from(*has_digit));
            if length > LENGTH + 1 {
                break;
            } else if length >= LENGTH - 1 {
                runs.push((std::cmp::Reverse(likeness), start, end));
            }
        }
    }
    runs.sort_unstable();
    let joined = |start: usize, end: usize| {
        let mut symbols = Zeroizing::new(Vec::with_capacity(LENGTH + 1));
        words[start..=end]
            .iter()
            .for_each(|(word, _)| symbols.extend_from_slice(word));
        symbols
    };
    runs.into_iter()
        .take(MOST_REPAIRS)
        .map(|(_, start, end)| joined(start, end))
        .collect()
}
