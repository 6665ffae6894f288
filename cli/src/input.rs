//! Reading what users bring: secrets, a message, files, a batch.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use heirloom_client_core::{Attachment, ChatRef, Draft, LONGEST_TEXT};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::{
    args,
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

/// Gives UTF-8 for a file that is marked as UTF-16, as Notepad and PowerShell save them. Any other
/// file's bytes pass unchanged, less a mark.
fn open_as_utf8(path: &Path) -> io::Result<impl Read> {
    let buffer = Zeroizing::new(vec![0; 8 << 10]);
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build_with_buffer(open(path)?, buffer)
}

/// `None` if there is more than `limit`.
fn read_up_to(reader: impl Read, limit: usize) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
    // Sized once, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 2));
    let length = reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((length <= limit).then_some(bytes))
}

fn as_text<'a>(bytes: &'a [u8], path: &Path) -> Outcome<&'a str> {
    str::from_utf8(bytes)
        .map_err(|error| Failure::file(path, io::Error::new(io::ErrorKind::InvalidData, error)))
}

fn malformed_secret(message: String) -> Failure {
    Failure::new(Exit::WrongSecret, "wrong_secret", message)
}

/// `what` names the secret.
fn read_secret_file(path: &Path, what: &str) -> Outcome<Zeroizing<Vec<u8>>> {
    let bytes = open_as_utf8(path)
        .and_then(|reader| read_up_to(reader, LONGEST_SECRET_FILE))
        .map_err(|error| Failure::file(path, error))?;
    bytes.ok_or_else(|| {
        malformed_secret(format!(
            "{} is too long to hold {what}; check that it is the right file",
            path.display()
        ))
    })
}

/// The text around a code does not matter, so in a file it may be in any encoding.
pub(crate) fn recovery_code(out: Output, file: Option<&Path>) -> Outcome<Zeroizing<String>> {
    let what = "the recovery code";
    match file {
        Some(path) => sheet(path, what),
        None => secret(out, None, "--code-file", what),
    }
}

/// The text of a sheet with a code or a share. `what` names it.
pub(crate) fn sheet(path: &Path, what: &str) -> Outcome<Zeroizing<String>> {
    let bytes = read_secret_file(path, what)?;
    let mut text = Zeroizing::new(String::with_capacity(bytes.len()));
    text.extend(bytes.utf8_chunks().map(|chunk| chunk.valid()));
    Ok(text)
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
    let bytes = read_secret_file(path, prompt)?;
    let text = as_text(&bytes, path).map_err(|failure| malformed_secret(failure.message))?;
    Ok(Zeroizing::new(text.to_owned()))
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
    let name = Path::new("standard input");
    let bytes =
        read_up_to(io::stdin(), LONGEST_TEXT).map_err(|error| Failure::file(name, error))?;
    let too_long = || {
        Failure::refused(
            "too_large",
            format!("the text is longer than {LONGEST_TEXT} bytes; send it in parts"),
        )
    };
    Ok(as_text(&bytes.ok_or_else(too_long)?, name)?.to_owned())
}

/// A draft for each file of `send`. The caption goes with the first.
pub(crate) fn files(args: &args::Send) -> Outcome<Vec<Draft>> {
    if let Some(text) = &args.text
        && !args.force
        && Path::new(text).is_file()
    {
        let advice = "give --file before each file, or --force to send that text as the caption";
        return Err(Failure::refused(
            "bad_input",
            format!("the caption {text} is the name of a file, and nothing was sent; {advice}"),
        ));
    }
    let mut caption = args.text.clone();
    let album = fastrand::u32(..);
    let mut drafts = Vec::new();
    for path in &args.file {
        let mut file = Attachment::new(path);
        if let Some(caption) = caption.take() {
            file = file.caption(caption);
        }
        if args.original {
            file = file.original();
        }
        let mut draft = Draft::file(file);
        if args.file.len() > 1 {
            draft = draft.in_album(album);
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// The bytes of a picture for a person or a group.
pub(crate) fn picture(path: &Path) -> Outcome<Vec<u8>> {
    const LONGEST: u64 = 64 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LONGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::file(path, error))?;
    if bytes.len() as u64 > LONGEST {
        let advice = "the picture is larger than 64 MiB; give a smaller one";
        return Err(Failure::refused("too_large", advice));
    }
    Ok(bytes)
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
    let mut reader =
        BufReader::new(open_as_utf8(path).map_err(|error| Failure::file(path, error))?);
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
        // JSON has no NULs, and UTF-16 with no mark is full of them.
        let line = str::from_utf8(&bytes)
            .ok()
            .filter(|line| !line.contains('\0'))
            .ok_or_else(|| refuse("bad_batch", &"it is not UTF-8; save the file as UTF-8 text"))?;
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
