//! Whether a text mentions someone. A mention is plain text, `@` and the account's name, so every
//! version can write one, and nobody can raise an alert with a mention that does not show.

use heirloom_protocol::wire::{Body, body::Content};

/// What is forwarded was written for other people, so it mentions nobody.
pub(crate) fn in_body(body: &Body, name: &str) -> bool {
    let text = match &body.content {
        Some(Content::Text(text)) => text,
        Some(Content::File(file)) => file.caption(),
        _ => "",
    };
    !body.is_forwarded() && in_text(text, name)
}

fn in_text(text: &str, name: &str) -> bool {
    let is_punctuation = |letter: char| matches!(letter, '.' | '_' | '-');
    let is_of_a_name = |letter: char| letter.is_ascii_alphanumeric() || is_punctuation(letter);
    text.match_indices('@').any(|(at, _)| {
        // This leaves out email and web addresses.
        if text[..at].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '/') {
            return false;
        }
        let word = text[at + 1..].split(|letter| !is_of_a_name(letter)).next();
        let Some((start, rest)) = word.unwrap_or_default().split_at_checked(name.len()) else {
            return false;
        };
        // A full stop after a name may end the sentence.
        start.eq_ignore_ascii_case(name) && rest.chars().all(is_punctuation)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_the_whole_name_and_no_address() {
        for text in [
            "@ben",
            "Ask @Ben.",
            "(@ben)",
            "你好@ben你好",
            "@cy,@ben!",
            "@ben...",
        ] {
            assert!(in_text(text, "ben"), "{text}");
        }
        for text in [
            "ben",
            "@benny",
            "@ben.k",
            "ana@ben",
            "x.org/@ben",
            "@be",
            "@ ben",
            "@",
        ] {
            assert!(!in_text(text, "ben"), "{text}");
        }
    }
}
