//! Telegram Desktop's JSON: one chat, or a whole account with its chats under `chats.list` and
//! `left_chats.list`.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    json::Walker,
    model::{Attachment, Key, Reaction, Skip, Source},
    record::{Entry, Heading, LocalClock, Record, Records, Setting},
    tree::{file_name, parent, stem},
};

/// Telegram gives no name for an account that no longer exists.
const NOBODY: &str = "Deleted account";

pub(crate) struct Reader {
    setting: Setting,
    path: String,
    walker: Option<Walker>,
    /// The objects and arrays that the walker is inside, outermost first.
    inside: Vec<Place>,
    chat: ChatFields,
    clock: LocalClock,
    /// The `from_id` of the account that was exported.
    owner: Option<String>,
    has_chats: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Root,
    Section,
    List,
    Chat,
    Messages,
}

#[derive(Default)]
struct ChatFields {
    name: Option<String>,
    kind: String,
    id: Option<i64>,
    has_messages: bool,
}

impl Reader {
    pub(crate) fn new(setting: Setting, path: String) -> Self {
        Self {
            clock: LocalClock::new(setting.zone.clone()),
            setting,
            path,
            walker: None,
            inside: vec![Place::Root],
            chat: ChatFields::default(),
            owner: None,
            has_chats: false,
        }
    }

    /// Takes one step through the document, which may or may not give an entry.
    fn step(&mut self, walker: &mut Walker, place: Place) -> Result<Option<Entry>> {
        match place {
            Place::Messages if walker.has_element()? => {
                let message = walker.parse()?.ok_or(Skip::Unreadable);
                return Ok(Some(message.and_then(|it| self.record(it)).into()));
            }
            Place::List => {
                // The chat before has ended, so any damage from here on is not its own.
                self.chat = ChatFields::default();
                self.clock = LocalClock::new(self.setting.zone.clone());
                if !walker.has_element()? {
                    self.inside.pop();
                } else if walker.take(b'{')? {
                    self.inside.push(Place::Chat);
                } else {
                    walker.skip()?;
                    return Ok(Some(self.end_of_chat()));
                }
            }
            Place::Messages => drop(self.inside.pop()),
            Place::Root | Place::Section | Place::Chat => match walker.next_key()? {
                Some(key) => self.field(walker, place, &key)?,
                None => return self.leave_object(walker, place),
            },
        }
        Ok(None)
    }

    fn field(&mut self, walker: &mut Walker, place: Place, key: &str) -> Result<()> {
        use Place::{Chat, Root, Section};
        match (place, key) {
            (Root, "chats" | "left_chats") if walker.take(b'{')? => self.inside.push(Section),
            (Root, "personal_information") => {
                let id = walker
                    .parse::<Value>()?
                    .and_then(|it| it["user_id"].as_i64());
                self.owner = id.map(|id| format!("user{id}"));
            }
            (Section, "list") if walker.take(b'[')? => self.inside.push(Place::List),
            (Root | Chat, "name") => self.chat.name = walker.parse()?,
            (Root | Chat, "type") => self.chat.kind = walker.parse()?.unwrap_or_default(),
            (Root | Chat, "id") => self.chat.id = walker.parse()?,
            (Root | Chat, "messages") if walker.take(b'[')? => {
                self.chat.has_messages = true;
                self.inside.push(Place::Messages);
            }
            _ => walker.skip()?,
        }
        Ok(())
    }

    fn leave_object(&mut self, walker: &mut Walker, place: Place) -> Result<Option<Entry>> {
        self.inside.pop();
        let ends_chat = match place {
            Place::Root => {
                walker.expect_end()?;
                self.chat.has_messages || !self.has_chats
            }
            Place::Chat => true,
            _ => false,
        };
        Ok(ends_chat.then(|| self.end_of_chat()))
    }

    fn end_of_chat(&mut self) -> Entry {
        self.has_chats = true;
        let is_damaged = !self.chat.has_messages;
        Entry::End(is_damaged.then(|| Error::damaged("the chat has no list of messages")))
    }

    fn record(&mut self, message: Message) -> Result<Record, Skip> {
        if message.r#type.as_deref() == Some("service") {
            return Err(Skip::Notice);
        }
        let at = self.time_of(&message).ok_or(Skip::Unreadable)?;
        let text = plain_text(&message.text).ok_or(Skip::Unreadable)?;
        // An edit changes the text, so that counts only where there is no id.
        let name = message.id.map_or_else(|| text.clone(), |id| id.to_string());
        let identity = Key::of(&[&at.as_second().to_be_bytes(), name.as_bytes()]);
        let author = message.from.clone().unwrap_or_else(|| NOBODY.into());
        let mut record = Record::new(identity, Source::Telegram, author, at);
        record.text = text;
        for line in other_content(&message) {
            record.add_line(&line);
        }
        record.is_mine = self.is_owner(&message.from_id);
        record.number = message.id;
        // With a peer, the id is that of a message in another chat.
        if message.reply_to_peer_id.is_null() {
            record.reply_to = message.reply_to_message_id;
        }
        record.forwarded_from = message.forwarded_from;
        record.reactions = message.reactions.into_iter().map(reaction).collect();
        if let Some(stated) = message.photo.or(message.file) {
            // A file that was not downloaded has a sentence in brackets for its path.
            let own_name = (!stated.starts_with('(')).then(|| file_name(&stated).into());
            record.files.push(Attachment {
                name: message.file_name.or(own_name).unwrap_or_default(),
                path: self.setting.tree.find(parent(&self.path), &stated),
            });
        }
        Ok(record)
    }

    /// Before 2022 an export had only the local time.
    fn time_of(&mut self, message: &Message) -> Option<Timestamp> {
        match &message.date_unixtime {
            Value::Null => {
                let date = message.date.as_ref()?;
                let with_offset = date.parse().ok();
                with_offset.or_else(|| self.clock.instant(date.parse().ok()?))
            }
            seconds => Timestamp::from_second(scalar(seconds).parse().ok()?).ok(),
        }
    }

    fn is_owner(&self, from_id: &Value) -> bool {
        let Some(from_id) = from_id.as_str() else {
            return false;
        };
        match (&self.owner, self.chat.id) {
            (Some(owner), _) => from_id == owner,
            // A chat between two has the id of the other one.
            (None, Some(id)) if self.chat.kind == "personal_chat" => from_id != format!("user{id}"),
            _ => self.chat.kind == "saved_messages",
        }
    }
}

impl Records for Reader {
    fn next(&mut self) -> Result<Option<Entry>> {
        let mut walker = match self.walker.take() {
            Some(walker) => walker,
            None => {
                let mut walker = Walker::new(self.setting.tree.read(&self.path, 0)?, 0)?;
                walker.expect(b'{')?;
                walker
            }
        };
        while let Some(&place) = self.inside.last() {
            if let Some(entry) = self.step(&mut walker, place)? {
                self.walker = Some(walker);
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    fn heading(&self) -> Heading {
        let title = match (&self.chat.name, self.chat.kind.as_str()) {
            (Some(name), _) => name,
            (None, "saved_messages") => "Saved messages",
            (None, "personal_chat") => NOBODY,
            (None, _) => stem(&self.path),
        };
        Heading {
            source: Source::Telegram,
            title: title.into(),
            id: self.chat.id.map(|id| id.to_string()),
        }
    }

    fn path(&self) -> &str {
        &self.path
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Option<i64>,
    r#type: Option<String>,
    date: Option<String>,
    date_unixtime: Value,
    from: Option<String>,
    from_id: Value,
    text: Value,
    reply_to_message_id: Option<i64>,
    reply_to_peer_id: Value,
    forwarded_from: Option<String>,
    photo: Option<String>,
    file: Option<String>,
    file_name: Option<String>,
    reactions: Vec<Value>,
    poll: Value,
    todo_list: Value,
    contact_information: Value,
    location_information: Value,
    place_name: Value,
    address: Value,
}

/// A text is a string, or an array of strings and styled pieces.
fn plain_text(text: &Value) -> Option<String> {
    match text {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Array(pieces) => pieces.iter().map(plain_text).collect(),
        Value::Object(piece) => {
            let words = plain_text(piece.get("text")?)?;
            match piece.get("href").and_then(Value::as_str) {
                Some(address) if address != words => Some(format!("{words} ({address})")),
                _ => Some(words),
            }
        }
        _ => None,
    }
}

/// Polls, lists, contacts and places, as lines of text.
fn other_content(message: &Message) -> Vec<String> {
    let mut lines = Vec::new();
    for (list, heading) in [(&message.poll, "question"), (&message.todo_list, "title")] {
        lines.extend(plain_text(&list[heading]));
        for answer in list["answers"].as_array().into_iter().flatten() {
            let words = plain_text(&answer["text"]).unwrap_or_default();
            lines.push(match answer["voters"].as_u64() {
                Some(voters) => format!("- {words} ({voters})"),
                None => format!("- {words}"),
            });
        }
    }
    let contact = ["first_name", "last_name", "phone_number"]
        .map(|field| scalar(&message.contact_information[field]));
    lines.push(contact.join(" ").trim().into());
    lines.push(scalar(&message.place_name));
    lines.push(scalar(&message.address));
    let place = &message.location_information;
    if place.is_object() {
        lines.push(format!("geo:{},{}", place["latitude"], place["longitude"]));
    }
    lines
}

fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn reaction(stated: Value) -> Reaction {
    // A custom emoji is a picture, which a reaction here cannot be.
    let stand_in = if stated["type"] == "paid" {
        "⭐"
    } else {
        "❔"
    };
    let recent = stated["recent"].as_array().into_iter().flatten();
    let count = stated["count"].as_u64().unwrap_or(1);
    Reaction {
        emoji: stated["emoji"].as_str().unwrap_or(stand_in).into(),
        by: recent
            .map(|one| one["from"].as_str().unwrap_or(NOBODY).into())
            .collect(),
        count: count.try_into().unwrap_or(u32::MAX),
    }
}
