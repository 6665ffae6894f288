//! Finds a recovery code or a share in whatever was typed, pasted or saved.

use zeroize::Zeroizing;

use crate::{
    Error, RecoveryCode, Repair,
    base32::{self, GROUP, Symbols},
    code::{DATA, LENGTH, SheetKind},
    repair::repair,
    shape,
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
        let (symbols, repair) = read(SheetKind::Code, text)?;
        Ok(Reading {
            code: Self::with_data(&symbols[..DATA]),
            repair,
        })
    }

    /// The first valid code anywhere in `text`, with no repair. Its time is linear in the text.
    pub fn find_in(text: &str) -> Option<Self> {
        find(SheetKind::Code, text).map(|symbols| Self::with_data(&symbols[..DATA]))
    }
}

impl SheetKind {
    /// The kind of the first valid code or share anywhere in `text`. Its time is linear in the
    /// text.
    pub fn find_in(text: &str) -> Option<Self> {
        if text.len() < LENGTH {
            return None;
        }
        base32::symbols(text).windows(LENGTH).find_map(Self::of)
    }

    /// The same, but it also finds one with a typo that reading would repair.
    pub fn find_even_mistyped_in(text: &str) -> Option<Self> {
        if text.len() < LENGTH - 1 {
            return None;
        }
        Self::find_in(text).or_else(|| {
            let runs = candidates(text, shape::is_copied_from_a_sheet);
            runs.iter().find_map(|typed| {
                [Self::Code, Self::Share]
                    .into_iter()
                    .find(|kind| repair(*kind, typed).is_some())
            })
        })
    }
}

fn find(kind: SheetKind, text: &str) -> Option<Symbols> {
    let symbols = base32::symbols(text);
    let found = symbols
        .windows(LENGTH)
        .find(|window| SheetKind::of(window) == Some(kind))?;
    Some(Zeroizing::new(found.to_vec()))
}

/// Returns all 40 symbols, and what had to be repaired.
pub(crate) fn read(kind: SheetKind, text: &str) -> Result<(Symbols, Option<Repair>), Error> {
    if text.len() > LONGEST_TEXT {
        return Err(Error::TooLong);
    }
    if let Some(symbols) = find(kind, text) {
        return Ok((symbols, None));
    }
    match SheetKind::find_in(text) {
        Some(SheetKind::Code) => return Err(Error::CodeForShare),
        Some(SheetKind::Share) => return Err(Error::ShareForCode),
        None => {}
    }
    let candidates = candidates(text, |_| true);
    if let Some((symbols, repair)) = candidates.iter().find_map(|typed| repair(kind, typed)) {
        return Ok((symbols, Some(repair)));
    }
    // Any page of prose has runs of a code's length, so a longer text must show a code's shape.
    let symbols = base32::symbols(text).len();
    let is_prose = symbols > LENGTH + 1 && !RecoveryCode::is_resembled_by(text);
    Err(match kind {
        SheetKind::Code if is_prose => Error::NoCode,
        SheetKind::Code if candidates.is_empty() => Error::NotACode { symbols },
        SheetKind::Code => Error::Mistyped,
        SheetKind::Share if is_prose || candidates.is_empty() => Error::NoShare,
        SheetKind::Share => Error::MistypedShare,
    })
}

/// Runs of whole words that have about a code's length, those most like a code first.
fn candidates(text: &str, is_wanted: fn(&[&str]) -> bool) -> Vec<Symbols> {
    let typed = shape::words(text);
    let words: Vec<_> = typed
        .iter()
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
            } else if length >= LENGTH - 1 && is_wanted(&typed[start..=end]) {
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
