//! Whether a text is one emoji.
//!
//! It goes by an emoji's shape, as Unicode's report 51 gives it, and not by a list. Unicode has
//! reserved the pictographs of its later versions, so old and new devices agree.

use heirloom_protocol::limits;
use icu_properties::{
    CodePointSetData,
    props::{EmojiComponent, ExtendedPictographic},
};
use unicode_segmentation::UnicodeSegmentation;

/// It asks for an emoji's colour form. Keyboards differ on whether they type it.
const SELECTOR: char = '\u{FE0F}';
const KEYCAP: char = '\u{20E3}';

pub(crate) fn is_one(text: &str) -> bool {
    if text.len() > limits::EMOJI_BYTES || text.graphemes(true).count() != 1 {
        return false;
    }
    let is_pictograph = |letter| CodePointSetData::new::<ExtendedPictographic>().contains(letter);
    let is_component = |letter| CodePointSetData::new::<EmojiComponent>().contains(letter);
    let is_regional = |letter| matches!(letter, '🇦'..='🇿');
    let letters: Vec<char> = text.chars().collect();
    match letters[..] {
        ['0'..='9' | '#' | '*', KEYCAP] | ['0'..='9' | '#' | '*', SELECTOR, KEYCAP] => true,
        [first, second] if is_regional(first) => is_regional(second),
        [first, ref rest @ ..] => {
            is_pictograph(first)
                && rest
                    .iter()
                    .all(|it| is_pictograph(*it) || is_component(*it))
        }
        [] => false,
    }
}

/// What two ways of typing one emoji have in common.
pub(crate) fn bare(emoji: &str) -> String {
    emoji.replace(SELECTOR, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_of_emoji_is_one_and_nothing_else_is() {
        let scotland = "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
        let family = "👨\u{200D}👩\u{200D}👧\u{200D}👦";
        for emoji in [
            "👍",
            "👍🏽",
            "❤",
            "❤\u{FE0F}",
            "🇺🇦",
            "7\u{FE0F}\u{20E3}",
            family,
            scotland,
        ] {
            assert!(is_one(emoji), "{emoji}");
        }
        let endless = "👨\u{200D}".repeat(20) + "👨";
        for text in [
            "",
            "a",
            "7",
            "👍👍",
            "👍 ",
            "🇺",
            "🏽",
            "👍\u{301}",
            "\u{200D}",
            &endless,
        ] {
            assert!(!is_one(text), "{text}");
        }
    }
}
