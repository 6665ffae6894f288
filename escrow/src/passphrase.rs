use std::fmt;

use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::{Error, RecoveryCode};

const LONGEST: usize = 4096;

/// A passphrase in format 1's normal form. Wiped on drop; `Debug` shows none of it.
pub struct Passphrase(Zeroizing<String>);

impl Passphrase {
    /// Normalises with NFKC, trims, and folds typographic quotes and dashes to what a keyboard
    /// gives.
    pub fn new(typed: &str) -> Result<Self, Error> {
        if typed.len() > LONGEST {
            return Err(Error::TooLong);
        }
        // NFKC grows a text at most elevenfold. Sized once, so that growing leaves no copy behind.
        let mut folded = Zeroizing::new(String::with_capacity(11 * typed.len()));
        for letter in typed.nfkc() {
            match letter {
                '\u{2018}'..='\u{201B}' | '\u{2BC}' => folded.push('\''),
                '\u{201C}'..='\u{201F}' | '«' | '»' => folded.push('"'),
                '\u{2010}'..='\u{2013}' | '\u{2212}' => folded.push('-'),
                '\u{2014}' | '\u{2015}' => folded.push_str("--"),
                other => folded.push(other),
            }
        }
        let trimmed =
            folded.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{FEFF}');
        Ok(Self(Zeroizing::new(trimmed.to_owned())))
    }

    /// Refuses a new passphrase or password that could not be typed again. One that is already set
    /// is not checked, and goes on working from its file.
    pub fn check_typable(&self) -> Result<(), Error> {
        let is_hidden = |letter: char| letter.is_control() && !letter.is_whitespace();
        if self.0.contains(is_hidden) {
            return Err(Error::NotTypable);
        }
        Ok(())
    }

    /// Refuses a new passphrase that zxcvbn scores below 4, counting the account's `name` as known
    /// to a guesser.
    pub fn check_strength(&self, name: &str) -> Result<(), Error> {
        self.check_typable()?;
        if RecoveryCode::read(&self.0).is_ok() {
            return Err(Error::IsACode);
        }
        let estimate = zxcvbn::zxcvbn(&self.0, &[name, "heirloom"]);
        if estimate.score() == zxcvbn::Score::Four {
            return Ok(());
        }
        let warning = estimate.feedback().and_then(|feedback| feedback.warning());
        let warning = warning.map_or(String::new(), |warning| format!("{warning} "));
        Err(Error::Weak {
            advice: format!("{warning}Choose four or more unrelated words."),
        })
    }

    pub(crate) fn expose_secret(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}
