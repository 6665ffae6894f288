//! Cuts a stream of bytes into calls, one a line, in bounded memory. `wire` parses them.

use zeroize::{Zeroize, Zeroizing};

/// The longest call or batch, in bytes. It has room for the longest text with every byte escaped.
pub const LONGEST_CALL: usize = 512 << 10;

/// One call or batch, as it arrived. It may hold a secret, so it is wiped when it is dropped.
pub type Line = Zeroizing<Vec<u8>>;

/// Collects lines from pieces of any size.
///
/// A line that is too long is cut one byte after [`LONGEST_CALL`], so that it can be refused.
pub struct Lines {
    unfinished: Line,
}

impl Default for Lines {
    fn default() -> Self {
        // Sized once, because growing would leave copies behind that nobody wipes.
        let unfinished = Zeroizing::new(Vec::with_capacity(LONGEST_CALL + 1));
        Self { unfinished }
    }
}

impl Lines {
    /// Takes the next piece, and returns the lines that it completes.
    pub fn push(&mut self, piece: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            let text = part.strip_suffix(b"\n").unwrap_or(part);
            let room = LONGEST_CALL + 1 - self.unfinished.len();
            self.unfinished
                .extend_from_slice(&text[..text.len().min(room)]);
            if part.ends_with(b"\n") {
                lines.extend(self.finish());
            }
        }
        lines
    }

    /// Ends the current line, and returns it unless it is blank.
    pub fn finish(&mut self) -> Option<Line> {
        let line = Zeroizing::new(self.unfinished.to_vec());
        self.unfinished.as_mut_slice().zeroize();
        self.unfinished.clear();
        if line.len() <= LONGEST_CALL && line.trim_ascii().is_empty() {
            return None;
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_across_pieces_and_blank_ones_are_left_out() {
        let mut lines = Lines::default();
        assert!(lines.push(b"on").is_empty());
        let complete = lines.push(b"e\n \r\n\ntwo\nthr");
        assert_eq!(
            Vec::from_iter(complete.iter().map(|it| &it[..])),
            [b"one", b"two"]
        );
        assert_eq!(*lines.finish().unwrap(), b"thr");
        assert!(lines.finish().is_none());
    }

    #[test]
    fn a_line_of_any_length_takes_no_more_memory_than_the_limit() {
        let mut lines = Lines::default();
        for _ in 0..8 {
            lines.push(&vec![b'a'; LONGEST_CALL]);
        }
        assert_eq!(lines.unfinished.capacity(), LONGEST_CALL + 1);
        let complete = lines.push(b"\nnext\n");
        assert_eq!(complete[0].len(), LONGEST_CALL + 1);
        assert_eq!(*complete[1], b"next");
    }
}
