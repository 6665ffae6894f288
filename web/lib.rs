//! The page and its parts, compiled in, so that building the command needs no Node. They hold no
//! secret. Serving them is left to the command.

use include_dir::{Dir, include_dir};

static CSS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/css");
static JS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/js");

/// The file at a path such as `js/main.js`.
pub fn file(path: &str) -> Option<&'static [u8]> {
    match path.split_once('/') {
        Some(("css", rest)) => Some(CSS.get_file(rest)?.contents()),
        Some(("js", rest)) => Some(JS.get_file(rest)?.contents()),
        None if path == "index.html" => Some(include_bytes!("index.html")),
        None if path == "icon.svg" => Some(include_bytes!("icon.svg")),
        _ => None,
    }
}
