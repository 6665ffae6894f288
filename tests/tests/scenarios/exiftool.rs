//! Other programs make real pictures and videos, and judge what arrives of them.

use std::{fs, path::Path, process::Command};

use heirloom_client_core::Attachment;
use heirloom_tests::{World, media::has};

use crate::photos::arrives;

const TOWN: &str = "Oxbridge";

/// Each file, and the arguments with which ffmpeg makes it from pictures, a tone and subtitles.
const BY_FFMPEG: &[(&str, &str)] = &[
    ("photo.jpg", "-frames:v 1"),
    ("still.png", "-frames:v 1"),
    ("animated.png", "-f apng"),
    ("lossy.webp", "-frames:v 1 -c:v libwebp"),
    ("animated.gif", ""),
    ("animated.avif", "-cpu-used 8"),
    ("index-last.mp4", "-c:s mov_text"),
    ("index-first.mp4", "-c:s mov_text -movflags +faststart"),
    (
        "hevc.mov",
        "-c:s mov_text -c:v libx265 -tag:v hvc1 -c:a pcm_s16le -timecode 01:02:03:04",
    ),
    ("mpeg4.mov", "-c:v mpeg4"),
    (
        "fragments.mp4",
        "-c:s mov_text -g 2 -movflags frag_keyframe+empty_moov",
    ),
    ("dash.mp4", "-g 2 -movflags frag_keyframe+dash+global_sidx"),
];

/// Runs words that are separated by spaces, and returns what they print.
fn run(folder: &Path, words: &str) -> String {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).current_dir(folder).output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}

/// The pixels, upright, and the sound.
fn decoded(folder: &Path, name: &str) -> Vec<u8> {
    if name.contains("photo.heic") || name.contains("photo.avif") {
        run(folder, &format!("heif-convert {name} decoded.png"));
        return image::open(folder.join("decoded.png"))
            .unwrap()
            .into_bytes();
    }
    run(
        folder,
        &format!("ffmpeg -v error -i {name} -sn -dn -f framemd5 -"),
    )
    .into()
}

#[tokio::test]
#[ignore = "needs exiftool, ffmpeg and libheif's programs"]
async fn exiftool_finds_no_place_in_what_arrives_and_it_decodes_to_the_same_pixels() {
    let (world, [ana]) = World::with(["ana"]).await;
    let subtitles = world.file(
        "way.srt",
        format!("1\n00:00:00,000 --> 00:00:01,000\n{TOWN}\n"),
    );
    let folder = subtitles.parent().unwrap();
    let inputs =
        "-f lavfi -i testsrc=size=96x64:rate=5:duration=1 -f lavfi -i sine=duration=1 -i way.srt";
    let place = format!("-metadata location=+48.8584+002.2945/ -metadata comment={TOWN}");
    for (name, arguments) in BY_FFMPEG {
        run(
            folder,
            &format!("ffmpeg -v error {inputs} {place} {arguments} {name}"),
        );
    }
    run(folder, "heif-enc --thumb 32 still.png -o photo.heic");
    run(folder, "heif-enc --avif still.png -o photo.avif");
    let mut names = Vec::from_iter(BY_FFMPEG.iter().map(|(name, _)| *name));
    names.extend(["photo.heic", "photo.avif"]);

    for name in names {
        let content = decoded(folder, name);
        // exiftool cannot write fragments, so those have only the place that ffmpeg gave them.
        if !["fragments.mp4", "dash.mp4"].contains(&name) {
            let tags =
                format!("-GPSLatitude=48.8584 -XMP:City={TOWN} -IPTC:City={TOWN} -Comment={TOWN}");
            run(
                folder,
                &format!("exiftool -overwrite_original -m {tags} {name}"),
            );
        }
        let tells_the_place = |name: &str| {
            let tags = run(folder, &format!("exiftool -a -u -ee3 -G1 {name}"));
            ["GPS", "Location", "XMP", "IPTC", "Thumbnail", TOWN]
                .iter()
                .any(|word| tags.contains(word))
        };
        assert!(tells_the_place(name), "{name}");

        let arrived = arrives(&ana, Attachment::new(folder.join(name))).await;
        let copy = format!("arrived-{name}");
        fs::write(folder.join(&copy), &arrived.bytes).unwrap();
        assert!(
            !tells_the_place(&copy) && !has(&arrived.bytes, TOWN.as_bytes()),
            "{name}"
        );
        assert!(
            arrived.bytes.len() as u64 <= fs::metadata(folder.join(name)).unwrap().len(),
            "{name}"
        );
        assert_eq!(arrived.dimensions, Some((96, 64)), "{name}");
        assert!(decoded(folder, &copy) == content, "{name}");
    }
}
