//! Makes a name that someone else chose into the name of one plain file in the chosen folder.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::platform::disk;

/// Leaves room for a number within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 200;

const LONGEST_EXTENSION: usize = 16;

/// A usable name on any system: no folders, no hidden file, nothing that reads as an option or
/// hides its ending.
pub fn safe_file_name(name: &str) -> String {
    let SafeName { stem, extension } = SafeName::of(name);
    stem + &extension
}

/// Moves the file at `from` into `folder`, as `name` or else with the first number that is free.
pub(super) fn place(from: &Path, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let SafeName { stem, extension } = SafeName::of(name);
    let paths = (1u64..).map(|number| match number {
        1 => folder.join(format!("{stem}{extension}")),
        _ => folder.join(format!("{stem} ({number}){extension}")),
    });
    disk::move_to_first_free(from, paths)
}

struct SafeName {
    stem: String,
    /// It includes its dot.
    extension: String,
}

impl SafeName {
    fn of(name: &str) -> Self {
        let last_part = name
            .rsplit(['/', '\\'])
            .find(|part| !part.is_empty())
            .unwrap_or("");
        let shown: String = last_part
            .chars()
            .filter(|letter| !changes_layout(*letter))
            .collect();
        let name = shown
            .trim_start_matches(|letter: char| {
                letter.is_whitespace() || matches!(letter, '.' | '-')
            })
            .trim_end_matches([' ', '.']);
        let (stem, extension) = match name.rfind('.') {
            Some(dot) if name.len() - dot <= LONGEST_EXTENSION => name.split_at(dot),
            _ => (name, ""),
        };
        let stem = sanitize(&stem[..stem.floor_char_boundary(LONGEST_STEM)]);
        Self {
            stem: if stem.is_empty() { "file".into() } else { stem },
            extension: sanitize(extension),
        }
    }
}

/// Direction marks and line separators can make a name seem to have another ending.
fn changes_layout(letter: char) -> bool {
    matches!(letter, '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn sanitize(text: &str) -> String {
    let options = sanitize_filename::Options {
        windows: true,
        truncate: false,
        replacement: "_",
    };
    sanitize_filename::sanitize_with_options(text, options)
}
