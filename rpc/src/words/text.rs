//! Text for people. Styles are kept apart from the words, so the words can be escaped whoever wrote
//! them.

use std::{
    fmt::{self, Write as _},
    ops::Add,
};

use anstyle::{AnsiColor, Style};
use qrcode::{QrCode, render::unicode::Dense1x2};
use unicode_width::UnicodeWidthStr;

/// For a title or a label.
pub const STRONG: Style = Style::new().bold();
/// For what matters least.
pub const FAINT: Style = Style::new().dimmed();
/// For a person's name.
pub const NAME: Style = AnsiColor::Cyan.on_default();
/// For what has gone well.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// For what should catch the eye.
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
/// For a warning.
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Control characters, and those that reorder the rest of a line.
fn is_unsafe(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// For a value that must stay on one line.
pub fn inline(text: &str) -> String {
    text.replace('\n', "\\n")
}

/// With what could act on a terminal written out, but for line ends and tabs.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) && !matches!(letter, '\n' | '\t') {
            // JSON's own escape, so a script reads back exactly what was sent.
            let _ = write!(safe, "\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// `Display` gives it with no styles.
#[derive(Clone, Default)]
pub struct Text(Vec<(Style, String)>);

/// These words, escaped, in this style.
pub fn styled(style: Style, words: impl fmt::Display) -> Text {
    Text(vec![(style, escaped(&words.to_string()))])
}

/// These words, escaped, in no style.
pub fn plain(words: impl fmt::Display) -> Text {
    styled(Style::new(), words)
}

/// Drawn in block characters, for a dark terminal. It is empty if the text does not fit one.
pub fn qr_code(text: &str) -> String {
    let Ok(code) = QrCode::new(text) else {
        return String::new();
    };
    code.render()
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark)
        .build()
}

impl Text {
    /// In a terminal's columns.
    pub fn width(&self) -> usize {
        self.to_string().width()
    }

    /// With a terminal's codes for its styles.
    pub fn in_colour(&self) -> String {
        let spans = self.0.iter().filter(|(_, words)| !words.is_empty());
        spans
            .map(|(style, words)| format!("{style}{words}{style:#}"))
            .collect()
    }

    /// Puts `margin` before each line but the first.
    pub fn hanging(self, margin: &Text) -> Text {
        let mut all = Vec::new();
        for (style, words) in self.0 {
            for (number, line) in words.split('\n').enumerate() {
                if number > 0 {
                    all.push((Style::new(), "\n".into()));
                    all.extend_from_slice(&margin.0);
                }
                all.push((style, line.into()));
            }
        }
        Text(all)
    }

    /// Its first line, ending in an ellipsis if that is not all or is wider than `most`.
    pub fn shortened(self, most: usize) -> Text {
        if self.width() <= most && !self.to_string().contains('\n') {
            return self;
        }
        let mut kept = Text::default();
        for (style, words) in self.0 {
            let room = most.saturating_sub(kept.width() + 1);
            let is_past = |(at, letter): &(usize, char)| {
                *letter == '\n' || words[..at + letter.len_utf8()].width() > room
            };
            // Marks have no width, so the count of letters is bounded too.
            let end = words
                .char_indices()
                .enumerate()
                .find(|(count, it)| *count > 4 * most || is_past(it));
            kept.0.push((
                style,
                words[..end.map_or(words.len(), |(_, (at, _))| at)].into(),
            ));
            if end.is_some() {
                break;
            }
        }
        kept + "…"
    }
}

/// A wider cell is shown whole, and pushes only its own row aside.
const WIDEST_COLUMN: usize = 34;

/// Pads each cell to the width of its column. A column that is empty throughout takes no room.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [Text; N]>) -> Vec<Text> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] = std::array::from_fn(|at| {
        rows.iter()
            .map(|row| row[at].width().min(WIDEST_COLUMN))
            .max()
            .unwrap_or(0)
    });
    let line = |row: [Text; N]| {
        let (mut line, mut owed) = (Text::default(), 0);
        for (cell, width) in row.into_iter().zip(widths).filter(|(_, width)| *width > 0) {
            let own = cell.width();
            if own > 0 {
                line = line + plain(" ".repeat(std::mem::take(&mut owed))) + cell;
            }
            owed += width.saturating_sub(own) + 2;
        }
        line
    };
    rows.into_iter().map(line).collect()
}

/// The parts, with `between` between each two.
pub fn joined(parts: impl IntoIterator<Item = Text>, between: &str) -> Text {
    parts
        .into_iter()
        .reduce(|all, part| all + between + part)
        .unwrap_or_default()
}

impl Add for Text {
    type Output = Self;

    fn add(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }
}

impl Add<&str> for Text {
    type Output = Self;

    fn add(self, more: &str) -> Self {
        self + plain(more)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(_, words)| f.write_str(words))
    }
}
