//! Reading what users bring: secrets, a message, a batch.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use heirloom_client_core::{ChatRef, Draft, LONGEST_TEXT};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::{
    failure::{Exit, Failure, Outcome},
    output::Output,
};

/// Far more than a recovery sheet.
const LONGEST_SECRET_FILE: usize = 64 << 10;
/// The longest text with every byte escaped, and the rest of its line.
const LONGEST_BATCH_LINE: usize = 7 * LONGEST_TEXT;

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    })
}

/// `None` if there is more than `limit`.
fn read_text(path: &Path, limit: usize) -> io::Result<Option<Zeroizing<String>>> {
    // Sized once, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 2));
    if open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Ok(None);
    }
    let text = str::from_utf8(&bytes)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    Ok(Some(Zeroizing::new(text.to_owned())))
}

/// From `file`, or else from a prompt. `flag` is what gives the file.
pub(crate) fn secret(
    out: Output,
    file: Option<&Path>,
    flag: &str,
    prompt: &str,
) -> Outcome<Zeroizing<String>> {
    let Some(path) = file else {
        if !out.can_prompt() {
            return Err(Failure::usage(format!(
                "{prompt} is needed, and nobody is there to type it; give {flag} FILE"
            )));
        }
        let typed = rpassword::prompt_password(format!("Type {prompt}: "));
        return typed.map(Zeroizing::new).map_err(|error| {
            Failure::usage(format!("cannot read {prompt}: {error}; give {flag} FILE"))
        });
    };
    let malformed = |message: String| Failure::new(Exit::WrongSecret, "wrong_secret", message);
    match read_text(path, LONGEST_SECRET_FILE) {
        Ok(Some(text)) => Ok(text),
        Ok(None) => Err(malformed(format!(
            "{} is too long to hold {prompt}; check that it is the right file",
            path.display()
        ))),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(malformed(Failure::file(path, error).message))
        }
        Err(error) => Err(Failure::file(path, error)),
    }
}

/// A typed one is asked twice.
pub(crate) fn new_secret(
    out: Output,
    file: Option<&Path>,
    flag: &str,
    prompt: &str,
) -> Outcome<Zeroizing<String>> {
    let first = secret(out, file, flag, prompt)?;
    if file.is_none() && first != secret(out, None, flag, "it again")? {
        return Err(Failure::refused(
            "mismatch",
            "the two did not match, and nothing was changed; try again",
        ));
    }
    Ok(first)
}

pub(crate) fn message_from_stdin() -> Outcome<String> {
    let text = read_text(Path::new("-"), LONGEST_TEXT)
        .map_err(|error| Failure::file(Path::new("standard input"), error))?;
    let too_long = || {
        Failure::refused(
            "too_large",
            format!("the text is longer than {LONGEST_TEXT} bytes; send it in parts"),
        )
    };
    text.map(|text| text.to_string()).ok_or_else(too_long)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BatchLine {
    chat: String,
    text: String,
    once: Option<String>,
}

/// Each message with the number of its line. Any bad line refuses the whole.
pub(crate) fn batch(path: &Path, force: bool) -> Outcome<Vec<(usize, ChatRef, Draft)>> {
    let mut reader = BufReader::new(open(path).map_err(|error| Failure::file(path, error))?);
    let (mut messages, mut bytes) = (Vec::new(), Vec::new());
    for number in 1.. {
        let refuse = |code, why: &dyn std::fmt::Display| {
            Failure::refused(code, format!("line {number}: {why}. Nothing was sent"))
        };
        bytes.clear();
        match reader
            .by_ref()
            .take(LONGEST_BATCH_LINE as u64 + 1)
            .read_until(b'\n', &mut bytes)
        {
            Ok(0) => break,
            Ok(length) if length > LONGEST_BATCH_LINE => {
                return Err(refuse(
                    "too_large",
                    &"it is longer than any message; split it",
                ));
            }
            Ok(_) => {}
            Err(error) => return Err(Failure::file(path, error)),
        }
        let line = str::from_utf8(&bytes)
            .map_err(|_| refuse("bad_batch", &"it is not UTF-8; save the file as UTF-8 text"))?;
        let line = line.trim_start_matches('\u{FEFF}').trim();
        if line.is_empty() {
            continue;
        }
        let BatchLine { chat, text, once } = serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace("line 1 column", "column");
            refuse(
                "bad_batch",
                &format_args!(
                    r#"{cause:.200}; write each line like {{"chat": "@ben", "text": "hello"}}"#
                ),
            )
        })?;
        let draft = once.into_iter().fold(Draft::text(text), Draft::once);
        let draft = if force { draft.force() } else { draft };
        draft
            .check()
            .map_err(|error| refuse(error.kind().code(), &error))?;
        messages.push((number, ChatRef::from(&chat), draft));
    }
    Ok(messages)
}
