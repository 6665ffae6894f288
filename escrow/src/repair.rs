//! Finds the code nearest to a mistyped one, by searching against its check.
//!
//! About 750,000 candidates meet a 40-bit check, so a wrong repair has a chance below one in a
//! million, and then names an envelope that does not exist.

use std::fmt;

use zeroize::Zeroizing;

use crate::{
    base32::{GROUP, Symbols, UNREADABLE},
    code::{DATA, LENGTH, SheetKind},
};

/// What was wrong with a code as typed. Places count symbols from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Repair {
    /// One or two symbols were wrong.
    Wrong(Vec<usize>),
    /// This symbol and the next had changed places.
    Swapped(usize),
    /// A symbol was missing here.
    Dropped(usize),
    /// There was a symbol too many here.
    Extra(usize),
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = |place: &usize| (place.min(&(LENGTH - 1)) / GROUP + 1).to_string();
        match self {
            Self::Wrong(places) => {
                let each: Vec<_> = places
                    .iter()
                    .map(|at| format!("a wrong symbol in group {}", group(at)))
                    .collect();
                f.write_str(&each.join(" and "))
            }
            Self::Swapped(place) => write!(f, "two swapped symbols in group {}", group(place)),
            Self::Dropped(place) => write!(f, "a missing symbol in group {}", group(place)),
            Self::Extra(place) => write!(f, "an extra symbol in group {}", group(place)),
        }
    }
}

/// Returns all 40 symbols as they should be.
pub(crate) fn repair(kind: SheetKind, typed: &[u8]) -> Option<(Symbols, Repair)> {
    let spliced = |parts: &[&[u8]], repair: Repair| {
        let candidate = Zeroizing::new(parts.concat());
        (SheetKind::of(&candidate) == Some(kind)).then_some((candidate, repair))
    };
    match typed.len() {
        LENGTH => replace_symbols(kind, typed),
        short if short == LENGTH - 1 => (0..LENGTH).find_map(|at| {
            (0..32).find_map(|symbol| {
                spliced(
                    &[&typed[..at], &[symbol], &typed[at..]],
                    Repair::Dropped(at),
                )
            })
        }),
        long if long == LENGTH + 1 => {
            (0..long).find_map(|at| spliced(&[&typed[..at], &typed[at + 1..]], Repair::Extra(at)))
        }
        _ => None,
    }
}

fn replace_symbols(kind: SheetKind, typed: &[u8]) -> Option<(Symbols, Repair)> {
    let mut data = Zeroizing::new(typed[..DATA].to_vec());
    (0..=2).find(|&changes| search(kind, &mut data, &typed[DATA..], 0, changes, 2 - changes))?;
    let right = Zeroizing::new([&data[..], &kind.check(&data)].concat());
    let places: Vec<_> = (0..LENGTH).filter(|&at| right[at] != typed[at]).collect();
    let repair = match places[..] {
        [at, next] if next == at + 1 && (right[at], right[next]) == (typed[next], typed[at]) => {
            Repair::Swapped(at)
        }
        _ => Repair::Wrong(places),
    };
    Some((right, repair))
}

/// Tries each way to change `changes` data symbols from `start` on, allowing `slack` wrong symbols
/// in the check. On success `data` holds the answer.
fn search(
    kind: SheetKind,
    data: &mut [u8],
    typed_check: &[u8],
    start: usize,
    changes: usize,
    slack: usize,
) -> bool {
    if changes == 0 {
        return !data.contains(&UNREADABLE)
            && kind
                .check(data)
                .iter()
                .zip(typed_check)
                .filter(|(a, b)| a != b)
                .count()
                <= slack;
    }
    for at in start..DATA {
        let typed = data[at];
        for symbol in (0..32).filter(|symbol| *symbol != typed) {
            data[at] = symbol;
            if search(kind, data, typed_check, at + 1, changes - 1, slack) {
                return true;
            }
        }
        data[at] = typed;
    }
    false
}
