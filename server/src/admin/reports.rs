//! The messages that users have disclosed, each checked against its author's signature.

use std::{collections::HashMap, time::SystemTime};

use heirloom_protocol::{
    AccountId, ConversationId, MessageId,
    account::AccountChain,
    crypto::Secret,
    message,
    wire::{Body, Header, body::Content},
};

use super::{Admin, system_time};
use crate::{Error, store::StoredReport};

/// One reported message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Names it to [`Admin::close_report`].
    pub id: String,
    /// The name of whoever reported it.
    pub reporter: String,
    /// When they did.
    pub reported_at: SystemTime,
    /// What they said about it.
    pub reason: String,
    /// The id of its conversation.
    pub conversation: String,
    /// Its place there.
    pub seq: u64,
    /// The name of the account whose device signed exactly this message. `None` if the signature
    /// does not hold.
    pub author: Option<String>,
    /// Its text, caption or fallback, if the signature holds. An edit is reported after the message
    /// that it edits, and this is its new text.
    pub text: Option<String>,
    /// The name of its file, if it has one.
    pub file: Option<String>,
}

impl Admin {
    /// Every report, oldest first.
    pub async fn reports(&self) -> Result<Vec<Report>, Error> {
        let mut reports = Vec::new();
        let all = self.store.reports().await?;
        let keys = disclosed_keys(&all);
        for stored in all {
            let (author, body) = self.disclose(&stored).await.unzip();
            let (text, file) = match body.unwrap_or_default() {
                Body {
                    content: Some(Content::Text(text)),
                    ..
                } => (Some(text), None),
                Body {
                    content: Some(Content::File(file)),
                    ..
                } => (file.caption, Some(file.name)),
                Body {
                    content: Some(Content::Edit(edit)),
                    ..
                } => {
                    let target = (stored.conversation, edit.target.author, edit.target.id);
                    let mut candidates = keys.get(&target).into_iter().flatten();
                    (
                        candidates.find_map(|key| message::open_edit(key, &edit)),
                        None,
                    )
                }
                other => (other.fallback, None),
            };
            let id = id_of(&stored);
            let StoredReport {
                reporter,
                conversation,
                reported_at,
                reason,
                row,
                ..
            } = stored;
            reports.push(Report {
                id,
                reporter,
                reported_at: system_time(reported_at),
                reason,
                conversation: conversation.to_string(),
                seq: row.seq,
                author,
                text,
                file,
            });
        }
        Ok(reports)
    }

    /// Erases a report, with its copy of the message and the key to that.
    pub async fn close_report(&self, id: &str) -> Result<(), Error> {
        let all = self.store.reports().await?;
        let report = all
            .iter()
            .find(|report| id_of(report).eq_ignore_ascii_case(id.trim()))
            .ok_or_else(|| Error::NoSuchReport(id.to_owned()))?;
        self.store.remove_report(report).await?;
        Ok(self.store.empty_log().await?)
    }

    async fn disclose(
        &self,
        StoredReport {
            row,
            conversation,
            message_key,
            ..
        }: &StoredReport,
    ) -> Option<(String, Body)> {
        let claimed = message::unverified_header(&row.record)
            .ok()
            .filter(|it| it.conversation == *conversation)?;
        let author = AccountChain::verify(
            claimed.account,
            &self
                .store
                .account_records(claimed.account)
                .await
                .ok()?
                .links,
        )
        .ok()?;
        let header = author
            .check_device::<Header>(&row.record, claimed.account, claimed.device)
            .ok()?;
        let body = message::open_body(&Secret::from_slice(message_key)?, &header, row.body())?;
        (message::body_hash(row.body()) == header.body_hash)
            .then(|| (author.name().to_string(), body))
    }
}

fn id_of(report: &StoredReport) -> String {
    let (reporter, conversation) = (&report.reporter, report.conversation);
    format!("{reporter}/{conversation:.16}/{}", report.row.seq)
}

/// The keys that reports have disclosed, by the conversation, author and id of their message.
fn disclosed_keys(
    reports: &[StoredReport],
) -> HashMap<(ConversationId, AccountId, MessageId), Vec<Secret>> {
    let mut keys = HashMap::<_, Vec<Secret>>::new();
    for report in reports {
        if let Ok(header) = message::unverified_header(&report.row.record) {
            keys.entry((report.conversation, header.account, header.id))
                .or_default()
                .extend(Secret::from_slice(&report.message_key));
        }
    }
    keys
}
