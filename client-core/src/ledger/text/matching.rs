//! What a query and a text are compared as, and where in the text a query matches.
//!
//! A text matches if its [`searchable`] form contains each of the query's [`terms`].

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::ledger::text::{folding, numbers};

/// The folded words of a query. One that is a long number loses its separators.
pub(crate) fn terms(query: &str) -> Vec<String> {
    folding::fold(query)
        .split_whitespace()
        .map(|word| numbers::digits_of(word).unwrap_or_else(|| word.to_owned()))
        .collect()
}

/// The folded text, followed by each of its long numbers without separators.
pub(super) fn searchable(text: &str) -> String {
    let mut folded = folding::fold(text);
    for number in numbers::find(&folded) {
        folded.push('\n');
        folded.push_str(&number.digits);
    }
    folded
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
        folding::fold_letter(letter, &mut folded);
        letters.push(Letter {
            original: start..start + letter.len(),
            folded_end: folded.len(),
        });
    }
    let original_at = |offset: usize| {
        &letters[letters.partition_point(|letter| letter.folded_end <= offset)].original
    };
    let original_of = |first: usize, last: usize| original_at(first).start..original_at(last).end;

    let numbers = numbers::find(&folded);
    let mut matches = Vec::new();
    for term in terms {
        for (at, _) in folded.match_indices(term.as_str()) {
            matches.push(original_of(at, at + term.len() - 1));
        }
        for number in &numbers {
            for (at, _) in number.digits.match_indices(term.as_str()) {
                let offsets = &number.offsets;
                matches.push(original_of(offsets[at], offsets[at + term.len() - 1]));
            }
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
