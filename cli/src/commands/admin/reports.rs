//! `admin reports`.

use heirloom_rpc::{Time, words::local_time};
use heirloom_server::Admin;

use super::objects::Report;
use crate::{
    failure::Outcome,
    output::{Output, inline},
};

pub(super) async fn list(admin: &Admin, out: Output) -> Outcome {
    let reports = admin.reports().await?;
    if reports.is_empty() {
        out.say("Nothing was reported.")?;
    }
    reports.iter().try_for_each(|it| {
        let object = Report {
            reporter: &it.reporter,
            reported_at: Time(it.reported_at),
            reason: &it.reason,
            conversation: &it.conversation,
            seq: it.seq,
            verified: it.author.is_some(),
            author: it.author.as_deref(),
            text: it.text.as_deref(),
            file: it.file.as_deref(),
            id: &it.id,
        };
        out.show(object, || {
            let file = it
                .file
                .as_ref()
                .map_or(String::new(), |name| format!("[file {name}] "));
            let said = match &it.author {
                Some(author) => format!(
                    "{author} signed: {}",
                    inline(&(file + it.text.as_deref().unwrap_or("")))
                ),
                None => "Its signature does not hold, so it proves nothing.".into(),
            };
            format!(
                "{}  reported by {}: {}\n    {said}\n    id: {}",
                local_time(it.reported_at),
                it.reporter,
                inline(&it.reason),
                it.id
            )
        })
    })
}
