//! What an export holds for one chat. Fetching its files, and where it all goes, are left to the
//! program: the command fills a folder, and a browser makes a zip.

use heirloom_client_core::{Chat, Message, safe_file_name};

use crate::{
    objects,
    words::{
        lines::{exported_text, group_text, name_width},
        text::escaped,
    },
};

/// The folder of a chat's files, within the chat's own.
pub const FILES: &str = "files";

/// A message, and the name under which its file was put in [`FILES`], if it was.
pub struct Entry<'a> {
    /// The message.
    pub message: &'a Message,
    /// `None` for a message with no file, and for a file that could not be fetched.
    pub saved_as: Option<String>,
}

/// The name of a chat's folder.
pub fn folder_name(chat: &Chat) -> String {
    let title = safe_file_name(&chat.title.replace(['/', '\\'], "_"));
    format!("{title} {:.8}", chat.conversation)
}

/// The name and the text of each file that describes the chat.
pub fn documents(chat: &Chat, entries: &[Entry]) -> [(&'static str, String); 3] {
    const WRITABLE: &str = "the API's objects hold only strings and numbers";
    let width = name_width(entries.iter().map(|entry| entry.message));
    let mut text = format!("{}\n\n", group_text(chat));
    let mut lines = String::new();
    for Entry { message, saved_as } in entries {
        let mut object = objects::Message::from(*message);
        let mut line = exported_text(message, width).to_string();
        if let Some(file) = &mut object.file {
            let path = saved_as.as_ref().map(|name| format!("{FILES}/{name}"));
            line += "\n      > ";
            line += path.as_deref().unwrap_or("not fetched");
            file.path = Some(path);
        }
        text += &(escaped(&line) + "\n");
        lines += &(escaped(&serde_json::to_string(&object).expect(WRITABLE)) + "\n");
    }
    let facts = serde_json::to_string_pretty(&objects::Chat::from(chat)).expect(WRITABLE);
    [
        ("chat.json", facts + "\n"),
        ("messages.txt", text),
        ("messages.jsonl", lines),
    ]
}
