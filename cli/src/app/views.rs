//! The page's JSON, where it needs more than the command's. `web/js/types.d.ts` describes it.

use heirloom_client_core::{Client, Content, Hit, Message, Notice, SendState, safe_file_name};
use qrcode::{Color, QrCode};
use serde_json::{Value, json};

use super::{
    App,
    device::{Backfill, Connection, Device},
    refusal::Refusal,
};
use crate::views::{message_json, problem_json, rfc3339};

pub(super) async fn standing(app: &App, device: &Device) -> Value {
    let account = match device.client() {
        Ok(client) => json!({
            "name": client.name(),
            "id": client.account().to_string(),
            "device": client.device().to_string(),
            "server": client.server_url(),
            "private": client.is_connection_private(),
            "unsaved_code": matches!(client.unsaved_code().await, Ok(Some(_))),
        }),
        Err(_) => Value::Null,
    };
    let notices = match device.client() {
        Ok(client) => client.open_notices().await.unwrap_or_default(),
        Err(_) => Vec::new(),
    };
    let local = app.local.as_ref().map(|local| {
        let names = app.devices.iter().map(|it| it.client().ok().map(|client| client.name().to_owned()));
        json!({"server": local.url, "toured": local.tour_mark.exists(), "names": names.collect::<Value>()})
    });
    let standing = device.standing();
    let (connection, stopped) = match &standing.connection {
        Connection::Connecting => ("connecting", None),
        Connection::Online => ("online", None),
        Connection::Offline => ("offline", None),
        Connection::Stopped(refusal) => ("stopped", Some(refusal.json())),
    };
    let backfill = standing.backfill.as_ref().map(|backfill| match backfill {
        Backfill::Running(progress) => {
            let (done, total) = progress.map_or((0, 0), |it| (it.done, it.total));
            json!({"is": "running", "done": done, "total": total})
        }
        Backfill::Done(report) => {
            let damaged: Value = report.damaged.iter().map(problem_json).collect();
            json!({"is": "done", "messages": report.messages, "damaged": damaged})
        }
        Backfill::Failed(refusal) => json!({"is": "failed", "refusal": refusal.json()}),
    });
    json!({
        "account": account,
        "local": local,
        "folder": std::path::absolute(&device.home().folder).unwrap_or_default().to_string_lossy(),
        "connection": connection,
        "stopped": stopped,
        "backfill": backfill,
        "notices": notices.iter().map(notice).collect::<Value>(),
        "revision": standing.revision,
        "wiped": standing.was_wiped,
    })
}

/// Each with what it answers, and why it failed, if it did.
pub(super) async fn messages(client: &Client, messages: &[Message]) -> Value {
    let mut objects = Vec::new();
    for message in messages {
        let mut object = message_json(message);
        match &message.content {
            Content::File(file) => {
                object["file"]["thumbnail"] = file.has_thumbnail.into();
                object["file"]["safe_name"] = safe_file_name(&file.name).into();
            }
            Content::Unreadable(problem) => object["meaning"] = problem.meaning().into(),
            _ => {}
        }
        if let SendState::Failed(error) = &message.state {
            object["failure"] = Refusal::from(error.clone()).json();
        }
        if let Some(seq) = message.reply_to {
            let quoted = client.stored_message(message.conversation, seq).await;
            object["quote"] = quoted.ok().as_ref().map(message_json).into();
        }
        objects.push(object);
    }
    objects.into()
}

/// Its highlights count UTF-16 units, as JavaScript's strings do.
pub(super) fn hit(
    Hit {
        message,
        highlights,
        ..
    }: &Hit,
) -> Value {
    let (text, mut bytes, mut units) = (message.text().unwrap_or(""), 0, 0);
    let mut advance = |to: usize| {
        units += text
            .get(bytes..to)
            .map_or(0, |passed| passed.encode_utf16().count());
        bytes = to;
        units
    };
    let mut object = message_json(message);
    object["highlights"] = highlights
        .iter()
        .map(|range| json!([advance(range.start), advance(range.end)]))
        .collect();
    object
}

pub(super) fn notice(notice: &Notice) -> Value {
    json!({"id": notice.id, "kind": notice.kind.code(), "message": notice.message, "at": rfc3339(notice.at)})
}

/// Rows of `1` for dark and `0` for light. The page draws them, so that no markup crosses over.
pub(super) fn qr_code(text: &str) -> Value {
    let row = |row: &[Color]| {
        row.iter()
            .map(|color| color.select('1', '0'))
            .collect::<String>()
    };
    QrCode::new(text).map_or(json!([]), |code| {
        code.to_colors().chunks(code.width()).map(row).collect()
    })
}
