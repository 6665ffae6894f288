//! A name that someone else chose becomes one plain file in the chosen folder.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Leaves room for a number within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 200;
const LONGEST_EXTENSION: usize = 16;

/// A usable name on any system: no folders, no hidden file, nothing that reads as an option or
/// hides its ending.
pub fn safe_file_name(name: &str) -> String {
    let (stem, extension) = split(name);
    stem + &extension
}

fn split(name: &str) -> (String, String) {
    let is_shown = |letter: &char| !matches!(letter, '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let last: String = name
        .rsplit(['/', '\\'])
        .find(|part| !part.is_empty())
        .unwrap_or("")
        .chars()
        .filter(is_shown)
        .collect();
    let last = last
        .trim_start_matches(|it: char| it.is_whitespace() || matches!(it, '.' | '-'))
        .trim_end_matches([' ', '.']);
    let extension = last
        .rfind('.')
        .map(|dot| &last[dot..])
        .filter(|it| it.len() <= LONGEST_EXTENSION)
        .unwrap_or("");
    let stem = &last[..last.len() - extension.len()];
    let options = sanitize_filename::Options {
        windows: true,
        truncate: false,
        replacement: "_",
    };
    let clean = |text: &str| sanitize_filename::sanitize_with_options(text, options.clone());
    let stem = clean(&stem[..stem.floor_char_boundary(LONGEST_STEM)]);
    (
        if stem.is_empty() { "file".into() } else { stem },
        clean(extension),
    )
}

/// Moves `from` into `folder` under the first name that is free.
pub(super) fn place(from: &Path, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let ((stem, extension), mut from) = (split(name), tempfile::TempPath::try_from_path(from)?);
    let mut path = folder.join(format!("{stem}{extension}"));
    for number in 2u64.. {
        match from.persist_noclobber(&path) {
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => from = taken.path,
            placed => return placed.map(|()| path).map_err(|failed| failed.error),
        }
        path = folder.join(format!("{stem} ({number}){extension}"));
    }
    Err(io::ErrorKind::AlreadyExists.into())
}
