//! The messages that users have disclosed, each checked against its author's signature.

use std::time::{Duration, SystemTime};

use heirloom_protocol::{
    account::AccountChain,
    crypto::Secret,
    message,
    wire::{Body, Header, body::Content},
};

use super::Admin;
use crate::{Error, store::StoredReport};

/// One reported message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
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
    /// Its text, caption or fallback, if the signature holds.
    pub text: Option<String>,
    /// The name of its file, if it has one.
    pub file: Option<String>,
}

impl Admin {
    /// Every report, oldest first.
    pub async fn reports(&self) -> Result<Vec<Report>, Error> {
        let mut reports = Vec::new();
        for stored in self.store.reports().await? {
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
                other => (other.fallback, None),
            };
            let StoredReport {
                reporter,
                conversation,
                reported_at,
                reason,
                row,
                ..
            } = stored;
            let reported_at =
                SystemTime::UNIX_EPOCH + Duration::from_micros(reported_at.unsigned_abs());
            reports.push(Report {
                reporter,
                reported_at,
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
