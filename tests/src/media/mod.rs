//! Pictures and videos that have a place wherever their format can hide one. The fuzzer starts from
//! them too.

pub mod containers;
pub mod pictures;

pub const PLACE: &[u8] = b"WGS-84 at home";

pub fn has(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// One of each kind. Upright, each is 48 wide and 64 high.
pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("photo.jpg", pictures::jpeg()),
        ("animated.png", pictures::animated_png()),
        ("animated.webp", pictures::animated_webp()),
        ("animated.gif", pictures::animated_gif()),
        ("photo.heic", containers::heic()),
        (
            "index-first.mp4",
            containers::movie(containers::Layout::IndexFirst, b"avc1", containers::FRAME),
        ),
        (
            "index-last.mov",
            containers::movie(containers::Layout::IndexLast, b"hvc1", containers::FRAME),
        ),
        (
            "fragments.mp4",
            containers::movie(containers::Layout::Fragments, b"avc1", containers::FRAME),
        ),
    ]
}
