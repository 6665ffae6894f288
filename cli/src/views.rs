//! The objects that several commands print, as JSON, and times and counts as text.

use std::time::SystemTime;

use heirloom_client_core::{
    Chat, Contact, Content, Device, GroupEvent, Message, PendingChange, Problem, Role,
};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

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
    let more = match &message.content {
        Content::File(file) => {
            let (width, height) = file.dimensions.unzip();
            let facts = json!({"name": file.name, "size": file.size, "content_type": file.content_type, "width": width, "height": height});
            Some(("file", facts))
        }
        Content::Event(events) => Some(("changes", events.iter().map(event_json).collect())),
        Content::Unreadable(problem) => Some(("reason", problem.code().into())),
        Content::Custom { kind, data, .. } => {
            Some(("custom", json!({"type": kind, "hex": hex::encode(data)})))
        }
        _ => None,
    };
    let mut object = json!({
        "conversation": message.conversation.to_string(),
        "seq": message.seq,
        "id": message.id.to_string(),
        "kind": message.content.code(),
        "from": message.from.as_ref().map(|from| &from.name),
        "from_account": message.from.as_ref().map(|from| from.account.to_string()),
        "text": message.text(),
        "sent_at": rfc3339(message.sent_at),
        "accepted_at": message.accepted_at.map(rfc3339),
                "put_back_at": message.put_back_at.map(rfc3339),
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

fn event_json(event: &GroupEvent) -> Value {
    match (event, event.person()) {
        (GroupEvent::Renamed(title), _) => json!({"change": event.code(), "title": title}),
        (_, Some(who)) => json!({"change": event.code(), "name": who.name}),
        (_, None) => json!({"change": event.code()}),
    }
}

fn role(role: Role) -> &'static str {
    if role == Role::Admin {
        "admin"
    } else {
        "member"
    }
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

/// What a pending change means for the user until it is made.
pub(crate) fn pending_text(change: &PendingChange) -> String {
    let (device, what, ready_at) = (change.device, &change.what, local_time(change.ready_at));
    if change.needs_device {
        format!(
            "device {device:.8} has asked to {what}, which it does once it is online after {ready_at}"
        )
    } else {
        format!(
            "device {device:.8} has asked to {what}; until {ready_at} only the earlier secrets work"
        )
    }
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
