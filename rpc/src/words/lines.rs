//! Messages, chats and pending changes, as people read them.

use std::time::SystemTime;

use heirloom_client_core::{
    Chat, Content, GroupEvent, Hit, Imported, Message, PendingChange, Person, Reaction, Role,
    SendState,
};
use jiff::{Timestamp, tz::TimeZone};

use crate::words::{
    local_time,
    text::{BAD, FAINT, NAME, NOTABLE, STRONG, Text, inline, joined, plain, styled, table},
};

const PREVIEW_COLUMNS: usize = 44;

fn event_text(event: &GroupEvent) -> String {
    match (event, event.person()) {
        (GroupEvent::Left(_), _) => "left the group".into(),
        (GroupEvent::AccountDeleted(who), _) => {
            format!("noticed that {} deleted their account", who.name)
        }
        (GroupEvent::Renamed(title), _) => format!("renamed the group to {title:?}"),
        (GroupEvent::SharedHistory(who), _) => {
            format!("shared the group's history with {}", who.name)
        }
        (_, Some(who)) => format!("{} {}", event.code(), who.name),
        (_, None) => format!("{} the group", event.code()),
    }
}

/// Anyone can choose any display name, and commands take the account's, so both are shown.
pub fn person_text(person: &Person) -> String {
    match &person.display_name {
        Some(display_name) => format!("{} (@{})", inline(display_name), person.name),
        None => person.name.clone(),
    }
}

fn author(message: &Message) -> Text {
    let Some(imported) = &message.imported else {
        return styled(NAME, message.from.as_ref().map_or("?".into(), person_text));
    };
    let importer = message.from.as_ref().map_or("?", |from| &from.name);
    styled(NAME, claimed(&imported.author))
        + styled(FAINT, format_args!(" (imported by {importer})"))
}

/// A name from an export is quoted, so that it cannot pose as an account's, or end its own quotes.
fn claimed(name: &str) -> String {
    format!("\"{}\"", inline(name).replace('"', "'"))
}

/// What the widest of these authors' names takes.
pub fn name_width<'a>(messages: impl IntoIterator<Item = &'a Message>) -> usize {
    messages
        .into_iter()
        .map(|message| author(message).width())
        .max()
        .unwrap_or(0)
}

fn shown_at(message: &Message) -> SystemTime {
    message.accepted_at.unwrap_or(message.sent_at)
}

fn time(message: &Message) -> Text {
    styled(FAINT, local_time(shown_at(message)))
}

/// Who said what. A colon starts their own words, and a star ours.
fn utterance(message: &Message, words: Option<Text>) -> Text {
    let from = author(message);
    if let Some(name) = message
        .imported
        .as_ref()
        .and_then(|it| it.lacking_file.as_ref())
    {
        let file = match name.as_str() {
            "" => styled(FAINT, "[file lacking]"),
            name => styled(FAINT, format_args!("[file {}, lacking]", claimed(name))),
        };
        let caption = words.filter(|words| words.width() > 0);
        return from + ": " + joined([file].into_iter().chain(caption), " ");
    }
    let told = |style, what: &str| styled(style, format_args!(" * {what}"));
    from + match (&message.content, words) {
        (Content::File(file), words) => {
            let what = match file.voice_length {
                Some(_) => "voice note",
                None => "file",
            };
            let file = styled(
                STRONG,
                format_args!(
                    "[{what} \"{}\", {}]",
                    inline(&file.name),
                    bytesize::ByteSize(file.size)
                ),
            );
            plain(": ") + joined([file].into_iter().chain(words), " ")
        }
        (_, Some(words)) => plain(": ") + words,
        (Content::Event(events), _) => told(
            FAINT,
            &events.iter().map(event_text).collect::<Vec<_>>().join(", "),
        ),
        (Content::Deleted, _) => told(FAINT, "deleted a message"),
        (Content::Unreadable(problem), _) => {
            told(BAD, &format!("unreadable. {}", problem.meaning()))
        }
        _ => told(FAINT, "sent something that this version cannot show"),
    }
}

fn words(message: &Message) -> Option<Text> {
    message
        .text()
        .map(|text| plain(text.replace("\r\n", "\n").trim_end_matches('\n')))
}

/// Enough of a message for a question about it to be answered rightly.
pub fn preview(message: &Message) -> Text {
    // An imported message's author is long, and must not be cut off before it says so.
    let for_author = message
        .imported
        .as_ref()
        .map_or(0, |_| author(message).width());
    utterance(message, words(message)).shortened(PREVIEW_COLUMNS + for_author)
}

/// A message as a line of a history, with its names aligned to `name_width`.
pub fn message_text(message: &Message, name_width: usize) -> Text {
    laid_out(message, time(message), words(message), name_width)
}

/// An export is read elsewhere and years later, and spans changes of the clocks. So each of its
/// times names its zone.
pub(crate) fn exported_text(message: &Message, name_width: usize) -> Text {
    let time = Timestamp::try_from(shown_at(message))
        .unwrap_or(Timestamp::MAX)
        .to_zoned(TimeZone::system());
    let time = plain(time.strftime("%Y-%m-%d %H:%M %Z"));
    laid_out(message, time, words(message), name_width)
}

/// Matches are marked as well as coloured, so that they show in a pipe.
pub fn hit_text(hit: &Hit, name_width: usize) -> Text {
    let pieces: Vec<_> = hit.pieces().collect();
    let piece = |(at, (piece, is_match)): (usize, &(&str, bool))| {
        let piece = piece.replace("\r\n", "\n");
        match is_match {
            true => styled(NOTABLE, format_args!("«{piece}»")),
            false if at + 1 == pieces.len() => plain(piece.trim_end_matches('\n')),
            false => plain(piece),
        }
    };
    let words = (!pieces.is_empty()).then(|| joined(pieces.iter().enumerate().map(piece), ""));
    laid_out(&hit.message, time(&hit.message), words, name_width)
}

/// Later lines of a text are marked, so that it cannot pose as another message or as a note.
fn laid_out(message: &Message, time: Text, words: Option<Text>, name_width: usize) -> Text {
    let seq = message.seq.map_or("-".into(), |seq| seq.to_string());
    let padding = " ".repeat(name_width.saturating_sub(author(message).width()));
    let start = styled(FAINT, format_args!("{seq:>5}")) + "  " + time + "  " + padding.as_str();
    let margin = plain(" ".repeat(start.width() + author(message).width()));
    let notes = [
        message
            .is_unconfirmed
            .then(|| styled(BAD, "unconfirmed: from a removed device")),
        (message.state == SendState::Queued).then(|| styled(NOTABLE, "queued")),
        message
            .reply_to
            .map(|seq| styled(FAINT, format_args!("reply to {seq}"))),
        message.is_forwarded.then(|| styled(FAINT, "forwarded")),
        match &message.unsent_edit {
            Some(_) => Some(styled(NOTABLE, "edit not sent")),
            None => message.edited_at.map(|_| styled(FAINT, "edited")),
        },
        message
            .is_being_deleted
            .then(|| styled(NOTABLE, "deletion not sent")),
        message.is_starred.then(|| styled(NOTABLE, "starred")),
    ];
    let signed = message.reactions.iter().map(reaction_text);
    let reactions = message
        .imported
        .iter()
        .flat_map(imported_notes)
        .chain(signed);
    let line = start + utterance(message, words).hanging(&(margin.clone() + styled(FAINT, "| ")));
    match joined(notes.into_iter().flatten().chain(reactions), ", ") {
        notes if notes.width() == 0 => line,
        notes => line + "\n" + margin + styled(FAINT, "^ ") + notes,
    }
}

fn imported_notes(imported: &Imported) -> Vec<Text> {
    let mut notes = Vec::new();
    if let Some(origin) = &imported.forwarded_from {
        notes.push(styled(
            FAINT,
            format_args!("forwarded from {}", claimed(origin)),
        ));
    }
    for reaction in &imported.reactions {
        let mut names: Vec<String> = reaction.by.iter().map(|name| claimed(name)).collect();
        let unnamed = (reaction.count as usize).saturating_sub(names.len());
        if unnamed > 0 {
            names.push(format!("+{unnamed}"));
        }
        notes.push(plain(inline(&reaction.emoji)) + " " + styled(FAINT, names.join(" ")));
    }
    notes
}

fn reaction_text(reaction: &Reaction) -> Text {
    let names: Vec<&str> = reaction.by.iter().map(|it| it.name.as_str()).collect();
    plain(&reaction.emoji) + " " + styled(FAINT, names.join(" "))
}

/// A group's title is quoted, so that it cannot pose as a person.
pub fn chat_name(chat: &Chat) -> String {
    if chat.is_group {
        format!("\"{}\"", inline(&chat.title))
    } else {
        format!("@{}", chat.title)
    }
}

/// A line for each chat, in columns.
pub fn inbox_lines(chats: &[Chat]) -> Vec<Text> {
    table(chats.iter().map(|chat| {
        let notes = [
            chat.is_request.then(|| styled(NOTABLE, "request")),
            chat.is_mentioned.then(|| styled(NOTABLE, "mentions you")),
            (chat.unread > 0).then(|| styled(NOTABLE, format_args!("{} unread", chat.unread))),
            (chat.unsent > 0).then(|| styled(NOTABLE, format_args!("{} unsent", chat.unsent))),
            chat.is_muted.then(|| styled(FAINT, "muted")),
            chat.is_blocked.then(|| styled(FAINT, "blocked")),
            (!chat.is_member).then(|| styled(FAINT, "left")),
        ];
        let last = chat.last.as_ref();
        [
            styled(STRONG, chat_name(chat)),
            joined(notes.into_iter().flatten(), ", "),
            last.map(time).unwrap_or_default(),
            last.map(preview).unwrap_or_default(),
        ]
    }))
}

/// A chat's name, members and id.
pub fn group_text(chat: &Chat) -> Text {
    let members = chat.members.iter().map(|it| {
        styled(NAME, person_text(&it.person))
            + if it.role == Role::Admin {
                " (admin)"
            } else {
                ""
            }
    });
    styled(STRONG, chat_name(chat))
        + ": "
        + joined(members, ", ")
        + "\n"
        + styled(FAINT, format_args!("id: {}", chat.conversation))
}

/// What a pending change means for the user until it is made.
pub fn pending_text(change: &PendingChange) -> String {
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
