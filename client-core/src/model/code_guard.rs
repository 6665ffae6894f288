//! Keeps a recovery code or a share out of everything that other people or the operator get to
//! read.
//!
//! It stops a mistake or a trick, such as "send me your sheet". It does not look into archives,
//! PDFs or pictures.

use heirloom_escrow::SheetKind;
use zeroize::Zeroizing;

use crate::error::{Error, ErrorKind, Result};

/// The advice for a message, which can be forced.
pub(crate) const FORCE: &str = "If you mean it, force the send";
/// The advice for a title, a name or a reason, which cannot.
pub(crate) const LEAVE_OUT: &str = "Leave it out";

/// Refuses `text` if it holds a code, even with a typo: a restore would repair that. `what` names
/// the text in the error, as in "the title".
pub(crate) fn check_text(what: &str, text: &str, advice: &str) -> Result<()> {
    let danger = match SheetKind::find_even_mistyped_in(text) {
        None => return Ok(()),
        Some(SheetKind::Code) => {
            "a recovery code, and whoever reads it gets that account and all its history. Nobody \
             honest asks for one"
        }
        Some(SheetKind::Share) => {
            "a share from a recovery sheet, and whoever gathers enough of those gets that \
             account's history. Hand it over in person, or read it out to someone whose voice you \
             know"
        }
    };
    Err(Error::new(
        ErrorKind::ContainsCode,
        format!("{what} holds {danger}. {advice}"),
    ))
}

/// The same for bytes of unknown encoding.
pub(crate) fn check_bytes(what: &str, bytes: &[u8], advice: &str) -> Result<()> {
    // Sized once, so that growing leaves no copy behind.
    let mut text = Zeroizing::new(String::with_capacity(bytes.len()));
    // The search skips whatever is no letter or digit, zero bytes included. So this finds UTF-16
    // and UTF-32 too.
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
    }
    check_text(what, &text, advice)?;

    // In UTF-16 a typographic dash has a byte that reads as a letter or digit, so a marked file is
    // decoded as well.
    let (to_unit, units): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xFF, 0xFE, units @ ..] => (u16::from_le_bytes, units),
        [0xFE, 0xFF, units @ ..] => (u16::from_be_bytes, units),
        _ => return Ok(()),
    };
    let mut text = Zeroizing::new(String::with_capacity(2 * units.len()));
    let (pairs, _) = units.as_chunks();
    text.extend(char::decode_utf16(pairs.iter().copied().map(to_unit)).flatten());
    check_text(what, &text, advice)
}
