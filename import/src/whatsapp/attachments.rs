//! Tells a message with a file from one that only mentions a file. The words that mark one are
//! translated, so the file's name and its presence in the export count for more than they do.

use super::{APP_MARK, stamp::is_direction_mark};
use crate::model::Attachment;

/// What Android writes after a file's name, in the languages with the most users.
const ATTACHED: &[&str] = &[
    "file attached",
    "archivo adjunto",
    "arquivo anexado",
    "ficheiro anexado",
    "Datei angehängt",
    "fichier joint",
    "file allegato",
    "bestand bijgevoegd",
    "file terlampir",
    "dosya ekli",
    "файл добавлен",
];

/// Android writes `<Media omitted>` in an export without files. Each translation has one of these.
const MEDIA: &[&str] = &[
    "media",
    "medie",
    "média",
    "mídia",
    "medya",
    "medier",
    "ficheiro",
    "медиа",
    "медіа",
    "미디어",
    "メディア",
    "媒体",
    "媒體",
    "影音",
    "الوسائط",
    "מדיה",
    "मीडिया",
    "رسانه",
    "สื่อ",
];

/// An iPhone ends with one of these where it leaves a file out, as in `image omitted`.
const OMITTED: &[&str] = &[
    "omitted",
    "omitido",
    "omitida",
    "weggelassen",
    "absente",
    "omessa",
    "omesso",
    "ocultado",
    "ocultada",
];

/// A file, and its caption.
type Attached = (Attachment, String);

/// Android's first line is `NAME (file attached)`, and the caption follows it. `words` are those of
/// this export, if they are known.
pub(super) fn on_android(
    text: &str,
    words: Option<&str>,
    find: impl Fn(&str) -> Option<String>,
) -> Option<Attached> {
    let (first_line, caption) = text.split_once('\n').unwrap_or((text, ""));
    if is_media_omitted(first_line) {
        return Some((unnamed(), caption.into()));
    }
    let (name, stated_words) = name_and_words(first_line)?;
    let path = beside_chat(name, find);
    let is_attached = match words {
        Some(words) => stated_words == words || sure_words(first_line).is_some(),
        None => path.is_some(),
    };
    // A document's name is repeated where a caption would be.
    let caption = if caption == name { "" } else { caption };
    let name = name.into();
    is_attached.then(|| (Attachment { name, path }, caption.into()))
}

/// The words that mark an attachment, if this line surely is one.
pub(super) fn sure_words(line: &str) -> Option<&str> {
    let (name, words) = name_and_words(line)?;
    // WhatsApp names its own files like IMG-20230630-WA0001.jpg.
    let is_whatsapps = name.get(12..15) == Some("-WA") && name.get(3..4) == Some("-");
    (is_whatsapps || ATTACHED.contains(&words)).then_some(words)
}

fn name_and_words(line: &str) -> Option<(&str, &str)> {
    let line = trimmed(line).strip_suffix([')', '）'])?;
    let (name, words) = line.rsplit_once(['(', '（'])?;
    let name = trimmed(name);
    (!name.is_empty()).then_some((name, words))
}

fn is_media_omitted(line: &str) -> bool {
    let inside = trimmed(line).strip_prefix('<');
    let Some(inside) = inside.and_then(|it| it.strip_suffix('>')) else {
        return false;
    };
    let inside = inside.to_lowercase();
    let is_phrase = inside.contains(' ') || !inside.is_ascii();
    is_phrase && !inside.contains(['<', '=']) && MEDIA.iter().any(|word| inside.contains(word))
}

/// An iPhone writes `<attached: NAME>`, with the caption before or after it. `is_marked` says that
/// the line starts with [`APP_MARK`].
pub(super) fn on_iphone(
    text: &str,
    is_marked: bool,
    find: impl Fn(&str) -> Option<String>,
) -> Option<Attached> {
    if let Some((before, rest)) = text.rsplit_once('<')
        && let Some((inside, after)) = rest.split_once('>')
        && let Some(name) = name_in_brackets(inside)
    {
        let path = beside_chat(name, find);
        if path.is_some() || before.ends_with(APP_MARK) || inside.starts_with("attached: ") {
            let caption = format!("{}\n{}", trimmed(before), trimmed(after));
            let name = name.into();
            return Some((Attachment { name, path }, caption.trim().into()));
        }
    }
    let (before, words) = text.rsplit_once(APP_MARK)?;
    let is_omitted = OMITTED.iter().any(|word| words.ends_with(word))
        || (is_marked && !words.contains([':', '<', '\n']));
    is_omitted.then(|| (unnamed(), trimmed(before).into()))
}

fn name_in_brackets(inside: &str) -> Option<&str> {
    match inside.split_once([':', '：']) {
        Some((_, name)) => Some(trimmed(name)),
        // Some languages have the name first. An iPhone starts it with eight digits.
        None => {
            let (name, _) = trimmed(inside).rsplit_once(' ')?;
            name.get(..8)?.parse::<u32>().ok().map(|_| name)
        }
    }
}

/// WhatsApp makes no folders, so a name with one is not of its making.
fn beside_chat(name: &str, find: impl Fn(&str) -> Option<String>) -> Option<String> {
    if name.contains('/') { None } else { find(name) }
}

fn unnamed() -> Attachment {
    Attachment {
        name: String::new(),
        path: None,
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || is_direction_mark(letter))
}
