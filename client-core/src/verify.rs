//! Checking the server's copy: restoring it into a scratch store, and comparing that with what this
//! device has.

use std::collections::BTreeSet;

use heirloom_protocol::{AccountId, ConversationId, Hash, conversation::ConversationChain};

use crate::{
    ChatRef, Client, DatabaseKey, Options, Problem, ProblemKind, Result,
    error::OrStorage,
    store::{Tx, state},
};

/// What the server's copy of one chat proves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The chat, or `None` for problems with the account itself.
    pub conversation: Option<ConversationId>,
    /// Every row that this account may read, up to this sequence, is there, signed and in order.
    pub verified_through: u64,
    /// What is missing, altered or withheld.
    pub problems: Vec<Problem>,
}

impl Client {
    /// Fetches one chat, or all, afresh and with its files, and checks it against signatures,
    /// chains, checkpoints and this device.
    pub async fn verify(&self, chat: Option<ChatRef>) -> Result<Vec<Verification>> {
        let only = self
            .read(move |tx| chat.map(|chat| tx.existing(&chat)).transpose())
            .await?;
        // What the device has is read first, so that the server's copy cannot honestly be the older
        // one.
        let (own, seed, vault, mine, heads) = self
            .read(move |tx| {
                let chats = tx.all::<(ConversationId, u64)>(
                    "SELECT id, last_seq FROM conversations WHERE id = COALESCE(?, id)",
                    &[&only],
                )?;
                let accounts = tx.accounts(tx.all::<AccountId>("SELECT id FROM accounts", &[])?)?;
                Ok((
                    tx.own()?,
                    tx.get(state::SEED)?,
                    tx.vault_stamp()?.version,
                    chats,
                    accounts,
                ))
            })
            .await?;
        let folder = tempfile::Builder::new()
            .prefix("verify-")
            .tempdir_in(&self.0.options.folder)
            .or_storage()?;
        let (options, seed) = (
            Options::new(folder.path(), DatabaseKey::generate()),
            seed.ok_or_else(|| crate::Error::damaged("its seed is gone"))?,
        );
        let fresh =
            Client::create(options, (&self.0.session.server(), &own), seed, |_| Ok(())).await?;
        fresh.read_inbox().await?;
        fresh.backfill(only, |_| {}).await?;
        fresh.check_files(only).await?;

        let (mut problems, mut chats) = fresh
            .write(move |tx| {
                for (id, seen) in heads {
                    if tx
                        .account(id)?
                        .is_some_and(|shown| !shown.contains(&seen.head()))
                    {
                        tx.add_account_problem(ProblemKind::OlderChain)?;
                    }
                }
                if tx.vault_stamp()?.version < vault {
                    tx.add_account_problem(ProblemKind::OlderVault)?;
                }
                if !tx.recovery_status()?.broken.is_empty() {
                    tx.add_account_problem(ProblemKind::BrokenRecovery)?;
                }
                let chats = tx.all::<ConversationId>(
                    "SELECT id FROM conversations WHERE id = COALESCE(?, id)",
                    &[&only],
                )?;
                Ok((tx.problems()?, BTreeSet::from_iter(chats)))
            })
            .await?;
        for (id, last_seq) in mine {
            if chats.insert(id) {
                problems.push(Problem {
                    kind: ProblemKind::OmittedChat,
                    conversation: Some(id),
                    rows: None,
                });
            } else {
                self.compare(&fresh, id, last_seq, &mut problems).await?;
            }
        }
        chats.extend(
            problems
                .iter()
                .filter_map(|problem| problem.conversation)
                .filter(|_| only.is_none()),
        );
        let has_own_problems = problems
            .iter()
            .any(|problem| problem.conversation.is_none());
        let subjects: Vec<_> = has_own_problems
            .then_some(None)
            .into_iter()
            .chain(chats.into_iter().map(Some))
            .collect();
        let report = fresh
            .read(move |tx| {
                subjects
                    .into_iter()
                    .map(|subject| tx.verification(subject, &problems))
                    .collect()
            })
            .await;
        fresh.close().await;
        report
    }

    /// Notes each row of this device's that the server lacks or has replaced, a page at a time.
    async fn compare(
        &self,
        fresh: &Client,
        id: ConversationId,
        last_seq: u64,
        problems: &mut Vec<Problem>,
    ) -> Result<()> {
        let mut after = 0;
        loop {
            let sql = "SELECT seq, hash_after FROM messages WHERE conversation = ? AND seq > ? AND seq <= ? AND author IS NOT NULL
                       ORDER BY seq LIMIT 5000";
            let held = self
                .read(move |tx| tx.all::<(u64, Hash)>(sql, &[&id, &after, &last_seq]))
                .await?;
            let Some(&(last, _)) = held.last() else {
                return Ok(());
            };
            after = last;
            for (seq, kind) in fresh.read(move |tx| tx.differences(id, &held)).await? {
                match problems.last_mut() {
                    Some(Problem {
                        kind: same,
                        conversation,
                        rows: Some(rows),
                    }) if (*same, *conversation, rows.end() + 1) == (kind, Some(id), seq) => {
                        *rows = *rows.start()..=seq
                    }
                    _ => problems.push(Problem {
                        kind,
                        conversation: Some(id),
                        rows: Some(seq..=seq),
                    }),
                }
            }
        }
    }
}

impl Tx<'_> {
    /// Leaves out what the fresh copy has reported by itself.
    fn differences(
        &self,
        id: ConversationId,
        held: &[(u64, Hash)],
    ) -> Result<Vec<(u64, ProblemKind)>> {
        let (last_seq, mut differences) = (self.last_seq(id)?, Vec::new());
        for &(seq, hash) in held {
            let sql = "SELECT hash_after FROM messages WHERE conversation = ? AND seq = ? AND author IS NOT NULL";
            match self.one::<Hash>(sql, &[&id, &seq])? {
                Some(shown) if shown != hash => differences.push((seq, ProblemKind::Replaced)),
                None if seq > last_seq => differences.push((seq, ProblemKind::Missing)),
                _ => {}
            }
        }
        Ok(differences)
    }

    fn verification(
        &self,
        conversation: Option<ConversationId>,
        all: &[Problem],
    ) -> Result<Verification> {
        let mut problems: Vec<_> = all
            .iter()
            .filter(|problem| problem.conversation == conversation)
            .cloned()
            .collect();
        problems.sort_by_key(|problem| problem.rows.as_ref().map(|rows| *rows.start()));
        problems.dedup();
        let chain = conversation
            .map(|id| self.conversation(id))
            .transpose()?
            .flatten();
        let last_seq = chain
            .as_deref()
            .map(ConversationChain::id)
            .map_or(Ok(0), |id| self.last_seq(id))?;
        let first_problem = problems
            .iter()
            .find_map(|problem| problem.rows.as_ref())
            .map(|rows| rows.start() - 1);
        Ok(Verification {
            conversation,
            verified_through: first_problem.unwrap_or(last_seq).min(last_seq),
            problems,
        })
    }
}
