//! Finds the documents that hold chats among an export's files, by their names and first bytes.

use std::{
    collections::{BTreeMap, HashSet},
    io::Read,
};

use crate::{
    error::{Error, ErrorKind, Result},
    files::MOST_FILES,
    messenger,
    tree::{Tree, file_name, parent, stem},
    whatsapp,
};

const SNIFFED_BYTES: u64 = 64 << 10;
/// The folders in which the sources put attachments. Someone may have sent an export as a file.
const ATTACHMENT_FOLDERS: [&str; 3] = ["files", "media", "chats"];

#[derive(Clone)]
pub(crate) enum Document {
    WhatsApp(String),
    Telegram(String),
    /// The files of one chat, oldest first.
    Messenger(Vec<String>),
    /// A chat's `messages.jsonl`.
    Heirloom(String),
    /// One of several zips, which does not open.
    Broken(String, Error),
}

pub(crate) fn find(tree: &mut Tree) -> Result<Vec<Document>> {
    let listed = tree.files.list()?;
    if listed.len() > MOST_FILES {
        let advice = "the folder has over a million files; choose the export's own folder";
        return Err(Error::new(ErrorKind::TooLarge, advice));
    }
    let is_alone = listed.len() == 1;
    let (zips, mut paths): (Vec<_>, Vec<_>) = listed.into_iter().partition(|path| {
        extension(path) == "zip" || (is_alone && start_of(tree, path).starts_with("PK\x03\x04"))
    });
    let mut documents = among(tree, &paths);
    // Beside other documents, a zip is an attachment, unless WhatsApp named it as an export.
    let has_loose_documents = !documents.is_empty();
    let mut zipped = Vec::new();
    for zip in zips {
        if is_hidden(&zip) || (has_loose_documents && !file_name(&zip).contains("WhatsApp")) {
            continue;
        }
        match tree.open_zip(&zip) {
            Ok(inner) => zipped.extend(inner),
            Err(error) if is_alone => return Err(error),
            Err(error) => documents.push(Document::Broken(zip, error)),
        }
    }
    documents.extend(among(tree, &zipped));
    paths.extend(zipped);
    if documents.is_empty() {
        return Err(nothing_found(tree, &paths));
    }
    Ok(documents)
}

fn among(tree: &Tree, paths: &[String]) -> Vec<Document> {
    let is_alone = paths.len() == 1;
    let mut paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    // A document comes before its attachments, which lie deeper or have longer names.
    paths.sort_by_key(|path| (path.matches('/').count(), !is_iphones(path), *path));
    let mut documents = Vec::new();
    let mut threads: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut folders_with_documents = HashSet::new();
    let mut iphone_folders = HashSet::new();
    for path in paths {
        let can_be_document = ["txt", "json", "jsonl"].contains(&extension(path).as_str());
        let is_ruled_out = !can_be_document
            || is_hidden(path)
            || iphone_folders.contains(parent(path))
            || is_attachment(path, &folders_with_documents);
        if is_ruled_out && !is_alone {
            continue;
        }
        let Some(document) = recognise(tree, path) else {
            continue;
        };
        folders_with_documents.insert(parent(path));
        if is_iphones(path) {
            iphone_folders.insert(parent(path));
        }
        match document {
            Document::Messenger(files) if messenger::part_number(path).is_some() => {
                let thread = threads.entry(file_name(parent(path))).or_default();
                thread.extend(files);
            }
            document => documents.push(document),
        }
    }
    for mut files in threads.into_values() {
        files.sort_by_key(|path| std::cmp::Reverse(messenger::part_number(path)));
        documents.push(Document::Messenger(files));
    }
    documents
}

/// A file that has the name of a document is taken for one whatever it holds, so that damage to it
/// is reported.
fn recognise(tree: &Tree, path: &str) -> Option<Document> {
    let name = file_name(path);
    if name == "messages.jsonl" {
        return Some(Document::Heirloom(path.into()));
    }
    if messenger::part_number(path).is_some() {
        return Some(Document::Messenger(vec![path.into()]));
    }
    let start = start_of(tree, path);
    if is_html(&start) {
        return None;
    }
    if start.starts_with('{') {
        let has = |keys: &[&str]| keys.iter().any(|key| has_key(&start, key));
        if extension(path) == "jsonl" && has(&["from_account"]) {
            return Some(Document::Heirloom(path.into()));
        }
        if has(&["threadName", "senderName"]) || (has(&["participants"]) && has(&["messages"])) {
            return Some(Document::Messenger(vec![path.into()]));
        }
        if has(&["personal_information", "chats", "date_unixtime", "from_id"])
            || (has(&["messages"]) && has(&["date"]))
        {
            return Some(Document::Telegram(path.into()));
        }
    }
    if name == "result.json" {
        return Some(Document::Telegram(path.into()));
    }
    let is_named_so = is_iphones(path) || (name.contains("WhatsApp") && extension(path) == "txt");
    // The text in Heirloom's own export has dates too, but in no line that WhatsApp would write.
    (is_named_so || whatsapp::looks_like(&start)).then(|| Document::WhatsApp(path.into()))
}

fn nothing_found(tree: &Tree, paths: &[String]) -> Error {
    let has_html = match paths {
        [only] => extension(only) == "html" || is_html(&start_of(tree, only)),
        _ => paths.iter().any(|path| extension(path) == "html"),
    };
    let advice = if has_html {
        "this export is in HTML, which cannot be imported; export again as JSON. In Telegram \
         Desktop, choose \"Machine-readable JSON\" as the format. In Facebook's Accounts Center, \
         set Format to JSON"
    } else {
        "no chat was found there; choose the zip or the UTF-8 text that WhatsApp exported, the \
         JSON of Telegram or Messenger, or an export of Heirloom's"
    };
    Error::new(ErrorKind::NotAnExport, advice)
}

/// A file that cannot be read has no start, and is then known only by its name.
fn start_of(tree: &Tree, path: &str) -> String {
    let mut start = Vec::new();
    if let Ok(reader) = tree.read(path, 0) {
        let _ = reader.take(SNIFFED_BYTES).read_to_end(&mut start);
    }
    let start = String::from_utf8_lossy(&start);
    start.trim_start_matches('\u{feff}').trim_start().into()
}

fn has_key(json: &str, key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    let mut rests = json.split(&quoted).skip(1);
    rests.any(|rest| rest.trim_start().starts_with(':'))
}

fn is_html(start: &str) -> bool {
    let begins = |tag: &str| {
        let first = start.get(..tag.len());
        first.is_some_and(|first| first.eq_ignore_ascii_case(tag))
    };
    begins("<!doctype html") || begins("<html")
}

fn is_iphones(path: &str) -> bool {
    stem(path) == "_chat"
}

/// macOS adds such files to a zip, with the names of the real ones.
fn is_hidden(path: &str) -> bool {
    path.split('/')
        .any(|part| part.starts_with('.') || part == "__MACOSX")
}

fn is_attachment(path: &str, folders_with_documents: &HashSet<&str>) -> bool {
    let mut folder = parent(path);
    while !folder.is_empty() {
        if ATTACHMENT_FOLDERS.contains(&file_name(folder))
            && folders_with_documents.contains(parent(folder))
        {
            return true;
        }
        folder = parent(folder);
    }
    false
}

fn extension(path: &str) -> String {
    let parts = file_name(path).rsplit_once('.');
    parts.map_or(String::new(), |(_, end)| end.to_ascii_lowercase())
}
