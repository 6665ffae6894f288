//! The formats that can be cleaned, and the one way in to their cleaners.

use crate::files::cleaning::{
    container,
    facts::Facts,
    gif, jpeg, png,
    stream::{Input, Outcome, Output},
    webp,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Jpeg,
    Png,
    WebP,
    Gif,
    /// The ISO base media file format: HEIC, AVIF, MP4 and MOV.
    Container,
}

impl Format {
    /// The format of a file that begins with `start`.
    pub(crate) fn of(start: &[u8]) -> Option<Self> {
        if start.starts_with(b"\xff\xd8\xff") {
            Some(Self::Jpeg)
        } else if start.starts_with(png::SIGNATURE) {
            Some(Self::Png)
        } else if start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP") {
            Some(Self::WebP)
        } else if start.starts_with(b"GIF87a") || start.starts_with(b"GIF89a") {
            Some(Self::Gif)
        } else {
            // An old QuickTime movie has no `ftyp`.
            let first_box = start.get(4..8)?;
            matches!(
                first_box,
                b"ftyp" | b"moov" | b"mdat" | b"wide" | b"free" | b"skip"
            )
            .then_some(Self::Container)
        }
    }

    /// Writes the cleaned file to `output`. Even after a failure, `facts` has what was found until
    /// then.
    pub(crate) fn clean(
        self,
        input: &mut Input<'_>,
        output: &mut Output<'_>,
        facts: &mut Facts,
    ) -> Outcome {
        input.go_to(0)?;
        match self {
            Self::Jpeg => jpeg::clean(input, output, facts),
            Self::Png => png::clean(input, output, facts),
            Self::WebP => webp::clean(input, output, facts),
            Self::Gif => gif::clean(input, output, facts),
            Self::Container => container::clean(input, output, facts),
        }
    }
}
