//! What may be a display name or a nickname. The device that receives one checks it again.

use heirloom_protocol::limits::DISPLAY_NAME_CHARS;
use unicode_normalization::UnicodeNormalization;

use crate::{
    error::{ErrorKind, Result, ensure},
    ledger::text::titles,
};

pub(crate) fn check(name: &str) -> Result<()> {
    ensure(
        name.chars().nth(DISPLAY_NAME_CHARS).is_none(),
        ErrorKind::TooLarge,
        format!("that name is longer than {DISPLAY_NAME_CHARS} characters; shorten it"),
    )?;
    ensure(
        !titles::is_blank(name),
        ErrorKind::BadInput,
        "that name is blank; type one, or remove it",
    )?;
    ensure(
        !name.contains(moves_other_text),
        ErrorKind::BadInput,
        "that name has a line break or another control character; type it again without",
    )?;
    ensure(
        !name.nfkc().any(|letter| letter == '@'),
        ErrorKind::BadInput,
        "that name has an @, which would pass for an account's name; leave it out",
    )
}

/// Besides the control characters, these are the separators of lines and paragraphs, and the
/// characters that change the direction of what follows them.
fn moves_other_text(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
