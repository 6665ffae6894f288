//! Account names: which are valid, and their canonical form. Whether a name is free is left to the
//! server.

use std::fmt;

use crate::limits;

/// An account's name in its one canonical form: 1 to 32 of `a-z 0-9 . _ -`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

impl Name {
    /// Reads a name as typed: in any case, with spaces around it or an `@` before it.
    pub fn typed(text: &str) -> Option<Self> {
        let text = text.trim();
        Self::canonical(&text.strip_prefix('@').unwrap_or(text).to_ascii_lowercase())
    }

    /// Reads a name from a record, where only the canonical form is allowed.
    pub fn canonical(text: &str) -> Option<Self> {
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
        ((1..=limits::NAME_BYTES).contains(&text.len()) && text.bytes().all(allowed))
            .then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_without_regard_to_case() {
        assert_eq!(Name::typed(" @Ana.B-2 "), Name::canonical("ana.b-2"));
        assert_eq!(Name::canonical("Ana"), None);
    }

    #[test]
    fn names_have_1_to_32_plain_characters() {
        assert!(Name::typed(&"a".repeat(32)).is_some());
        for bad in ["", "@", "a b", "añа", "a/b", &"a".repeat(33)] {
            assert_eq!(Name::typed(bad), None, "{bad}");
        }
    }
}
