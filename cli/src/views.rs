//! The objects that several commands print, as JSON and as text.

use std::{ops::Range, time::SystemTime};

use heirloom_client_core::{Chat, Contact, Content, Device, GroupEvent, Message, Problem, Role, SendState};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use crate::output::inline;

pub(crate) fn rfc3339(time: SystemTime) -> String {
    format!("{:.6}", Timestamp::try_from(time).unwrap_or(Timestamp::MAX))
}

pub(crate) fn local_time(time: SystemTime) -> String {
    Timestamp::try_from(time)
        .unwrap_or(Timestamp::MAX)
        .to_zoned(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn message_json(message: &Message) -> Value {
    let (kind, more) = match &message.content {
        Content::Text(_) => ("text", None),
        Content::File(file) => {
            let (width, height) = file.dimensions.unzip();
            let facts = json!({"name": file.name, "size": file.size, "content_type": file.content_type, "width": width, "height": height});
            ("file", Some(("file", facts)))
        }
        Content::Deleted => ("deleted", None),
        Content::Event(events) => ("event", Some(("changes", events.iter().map(event_json).collect()))),
        Content::Unreadable(problem) => ("unreadable", Some(("reason", problem.code().into()))),
        Content::Custom { kind, data, .. } => {
            ("custom", Some(("custom", json!({"type": kind, "hex": hex::encode(data)}))))
        }
        _ => ("custom", None),
    };
    let mut object = json!({
        "conversation": message.conversation.to_string(),
        "seq": message.seq,
        "id": message.id.to_string(),
        "kind": kind,
        "from": message.from.as_ref().map(|from| &from.name),
        "from_account": message.from.as_ref().map(|from| from.account.to_string()),
        "text": message.text(),
        "sent_at": rfc3339(message.sent_at),
        "accepted_at": message.accepted_at.map(rfc3339),
        "reply_to": message.reply_to,
        "starred": message.is_starred,
        "seen_by": message.seen_by,
        "unconfirmed": message.is_unconfirmed,
    });
    if let Some((field, value)) = more {
        object[field] = value;
    }
    object
}

fn event_parts(event: &GroupEvent) -> (&'static str, Option<(&'static str, &str)>) {
    match event {
        GroupEvent::Created => ("created", None),
        GroupEvent::Added(who) => ("added", Some(("name", &who.name))),
        GroupEvent::Removed(who) => ("removed", Some(("name", &who.name))),
        GroupEvent::Left(who) => ("left", Some(("name", &who.name))),
        GroupEvent::AccountDeleted(who) => ("account_deleted", Some(("name", &who.name))),
        GroupEvent::Promoted(who) => ("promoted", Some(("name", &who.name))),
        GroupEvent::Demoted(who) => ("demoted", Some(("name", &who.name))),
        GroupEvent::Renamed(title) => ("renamed", Some(("title", title))),
        _ => ("other", None),
    }
}

fn event_json(event: &GroupEvent) -> Value {
    let (change, subject) = event_parts(event);
    Value::Object(
        [("change", change)].into_iter().chain(subject).map(|(field, value)| (field.into(), value.into())).collect(),
    )
}

fn event_text(event: &GroupEvent) -> String {
    match event_parts(event) {
        ("left", Some((_, name))) => format!("{name} left"),
        ("account_deleted", Some((_, name))) => format!("noticed that {name} deleted their account"),
        ("renamed", Some((_, title))) => format!("renamed the group to {title:?}"),
        (change, Some((_, name))) => format!("{change} {name}"),
        (change, None) => format!("{change} the group"),
    }
}

/// Who said what. Later lines are marked, so that a text cannot pose as another message.
pub(crate) fn utterance(message: &Message, highlights: &[Range<usize>]) -> String {
    let from = message.from.as_ref().map_or("?", |from| &from.name);
    let file = match &message.content {
        Content::File(file) => format!("[file \"{}\", {}] ", inline(&file.name), bytesize::ByteSize(file.size)),
        _ => String::new(),
    };
    let Some(text) = message.text() else {
        return match &message.content {
            Content::File(_) => format!("{from}: {}", file.trim_end()),
            Content::Event(events) => {
                format!("{from} * {}", events.iter().map(event_text).collect::<Vec<_>>().join(", "))
            }
            Content::Deleted => format!("{from} * deleted a message"),
            Content::Unreadable(problem) => format!("{from} * unreadable. {}", problem.meaning()),
            _ => format!("{from} * sent something that this version cannot show"),
        };
    };
    let mut text = text.to_owned();
    for range in highlights.iter().rev() {
        text.insert(range.end, '»');
        text.insert(range.start, '«');
    }
    format!("{from}: {file}{}", text.replace("\r\n", "\n").trim_end_matches('\n').replace('\n', "\n      | "))
}

pub(crate) fn message_text(message: &Message, highlights: &[Range<usize>]) -> String {
    let notes = [
        message.reply_to.map(|seq| format!("reply to {seq}")),
        message.is_starred.then(|| "starred".into()),
        message.is_unconfirmed.then(|| "unconfirmed: from a removed device".into()),
        (message.state == SendState::Queued).then(|| "queued".into()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!("[{note}] ")).collect();
    let (seq, time) = (
        message.seq.map_or("-".into(), |seq| seq.to_string()),
        local_time(message.accepted_at.unwrap_or(message.sent_at)),
    );
    format!("{seq:>5}  {time}  {notes}{}", utterance(message, highlights))
}

fn role(role: Role) -> &'static str {
    if role == Role::Admin { "admin" } else { "member" }
}

pub(crate) fn chat_json(chat: &Chat) -> Value {
    let members = chat
        .members
        .iter()
        .map(|it| json!({"name": it.person.name, "account": it.person.account.to_string(), "role": role(it.role)}));
    json!({
        "conversation": chat.conversation.to_string(),
        "title": chat.title,
        "members": members.collect::<Vec<_>>(),
        "last_seq": chat.last_seq,
        "unread": chat.unread,
        "last": chat.last.as_ref().map(message_json),
        "group": chat.is_group,
        "member": chat.is_member,
        "muted": chat.is_muted,
    })
}

/// A group's title is quoted, so that it cannot pose as a person.
pub(crate) fn chat_name(chat: &Chat) -> String {
    if chat.is_group { format!("\"{}\"", inline(&chat.title)) } else { format!("@{}", chat.title) }
}

pub(crate) fn inbox_text(chat: &Chat) -> String {
    let notes = [
        (chat.unread > 0).then(|| format!("{} unread", chat.unread)),
        chat.is_muted.then(|| "muted".into()),
        (!chat.is_member).then(|| "left".into()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!(" [{note}]")).collect();
    let last = chat.last.as_ref().map_or(String::new(), |last| {
        let said = utterance(last, &[]);
        format!(
            "\n    {}  {:.60}",
            local_time(last.accepted_at.unwrap_or(last.sent_at)),
            said.lines().next().unwrap_or("")
        )
    });
    format!("{}{notes}{last}", chat_name(chat))
}

pub(crate) fn group_text(chat: &Chat) -> String {
    let member = |it: &heirloom_client_core::Member| {
        format!("{}{}", it.person.name, if it.role == Role::Admin { " (admin)" } else { "" })
    };
    format!(
        "{}: {}\nid: {}",
        chat_name(chat),
        chat.members.iter().map(member).collect::<Vec<_>>().join(", "),
        chat.conversation
    )
}

pub(crate) fn problem_json(problem: &Problem) -> Value {
    json!({
        "problem": problem.kind.code(),
        "conversation": problem.conversation.map(|id| id.to_string()),
        "seq": problem.rows.as_ref().map(|rows| rows.start()),
        "through": problem.rows.as_ref().map(|rows| rows.end()),
        "message": problem.to_string(),
    })
}

pub(crate) fn device_json(device: &Device) -> Value {
    let (added_at, last_seen) = (rfc3339(device.added_at), device.last_seen.map(rfc3339));
    json!({"device": device.id.to_string(), "name": device.name, "this": device.is_this, "added_at": added_at, "last_seen": last_seen})
}

pub(crate) fn contact_json(it: &Contact) -> Value {
    json!({
        "name": it.person.name,
        "account": it.person.account.to_string(),
        "safety_number": it.safety_number,
        "verified": it.is_verified,
        "blocked": it.is_blocked,
        "changed": it.is_changed,
        "new_safety_number": it.new_safety_number,
    })
}
