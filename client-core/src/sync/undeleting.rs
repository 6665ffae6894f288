//! Voiding the marks with which a removed device deleted messages for this account. The server
//! still has their rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{SystemTime, UNIX_EPOCH},
};

use heirloom_protocol::{
    ConversationId, HolderId, MessageId, Record,
    account::AccountChain,
    limits,
    wire::{Mark, MarkKind, Signed, Undelete, Undeletion},
};

use super::{Kind, tolerate};
use crate::{
    Client, DeviceId, ErrorKind, Result,
    account::no_such_device,
    error::ensure,
    heal::KEPT,
    store::{Tx, row_struct},
};

row_struct! {
    struct StoredMark {
        conversation: ConversationId,
        seq: u64,
        id: MessageId,
        mark: Signed,
    }
}

impl Client {
    /// Brings back, on all of the account's devices, what a removed device deleted for this
    /// account, and what the devices did that it added and that are gone. Returns how many messages
    /// that is.
    ///
    /// `since` leaves earlier deletions alone. It goes by that device's clock, which a thief may
    /// have set back.
    pub async fn undelete(&self, device: DeviceId, since: Option<SystemTime>) -> Result<usize> {
        self.catch_up().await?;
        self.fetch_marks().await?;
        let since = since
            .and_then(|since| since.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default();
        let since = since.as_millis().min(limits::HIGHEST_NUMBER.into()) as u64;
        let voided = self.write(move |tx| {
            let own = tx.own()?;
            let is_removed = !own
                .device(device)
                .map_err(|_| no_such_device())?
                .is_active();
            ensure(
                is_removed,
                ErrorKind::NotAllowed,
                "that device is still on the account; remove it first",
            )?;
            let mut voided = 0;
            for removed in tx.with_gone_descendants(&own, [device]) {
                let undeletion = Undeletion {
                    account: own.id(),
                    device: tx.me.device.id,
                    removed,
                    since,
                };
                voided +=
                    tx.keep_undeletion(&undeletion, &undeletion.sign(&tx.me.device.signing), true)?;
            }
            Ok(voided)
        });
        let voided = voided.await?;
        self.upload_undeletions().await?;
        self.backfill(None, |_| {}).await?;
        self.drain_index().await.map(|()| voided)
    }

    /// How many messages [`Client::undelete`] would bring back, as far as the device knows.
    pub async fn deleted_by(&self, device: DeviceId) -> Result<usize> {
        self.read(move |tx| tx.count_deletions_by(&tx.with_gone_descendants(&*tx.own()?, [device])))
            .await
    }

    pub(super) async fn upload_undeletions(&self) -> Result<()> {
        for undeletion in self
            .read(|tx| tx.all::<Signed>("SELECT undeletion FROM undeletions WHERE is_unsent", &[]))
            .await?
        {
            tolerate(
                self.call(&Undelete {
                    undeletion: undeletion.clone(),
                })
                .await,
            )?;
            let sql = "UPDATE undeletions SET is_unsent = 0 WHERE undeletion = ?";
            self.write(move |tx| tx.run(sql, &[&undeletion])).await?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    fn deletion_marks(&self) -> Result<Vec<(StoredMark, Mark)>> {
        let sql = format!("SELECT {} FROM marks WHERE kind = ?", StoredMark::COLUMNS);
        let stored = self.all::<StoredMark>(&sql, &[&i32::from(MarkKind::Deleted)])?;
        Ok(stored
            .into_iter()
            .filter_map(|stored| stored.mark.unverified().ok().map(|mark| (stored, mark)))
            .collect())
    }

    pub(crate) fn count_deletions_by(&self, devices: &BTreeSet<HolderId>) -> Result<usize> {
        let is_theirs = |mark: &Mark| {
            devices.contains(&mark.device) || mark.first_by.is_some_and(|id| devices.contains(&id))
        };
        Ok(self
            .deletion_marks()?
            .iter()
            .filter(|(_, mark)| is_theirs(mark))
            .count())
    }

    pub(super) fn is_voided(&self, mark: &Mark) -> Result<bool> {
        let sql = "SELECT undeletion FROM undeletions WHERE removed IN (?, ?)";
        let undeletions = self.all::<Signed>(sql, &[&mark.device, &mark.first_by])?;
        Ok(undeletions
            .iter()
            .flat_map(Signed::unverified::<Undeletion>)
            .any(|undeletion| undeletion.voids(mark)))
    }

    pub(crate) fn add_undeletions(&self, own: &AccountChain, shown: &[Signed]) -> Result<()> {
        for signed in shown {
            if !self.any("SELECT 1 FROM undeletions WHERE undeletion = ?", &[signed])?
                && let Ok(undeletion) = own.check_undeletion(signed)
            {
                self.keep_undeletion(&undeletion, signed, false)?;
            }
        }
        Ok(())
    }

    /// Drops the marks that it voids, and notes their rows as lacking. Returns how many marks that
    /// is.
    fn keep_undeletion(
        &self,
        undeletion: &Undeletion,
        signed: &Signed,
        is_unsent: bool,
    ) -> Result<usize> {
        let sql = "INSERT INTO undeletions (removed, since, undeletion, is_unsent) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET since = ?2, undeletion = ?3, is_unsent = ?4 WHERE since > ?2";
        if self.run(
            sql,
            &[&undeletion.removed, &undeletion.since, signed, &is_unsent],
        )? == 0
        {
            return Ok(0);
        }
        let mut voided = self.deletion_marks()?;
        voided.retain(|(_, mark)| undeletion.voids(mark));

        let mut lacking = BTreeMap::<ConversationId, Vec<u64>>::new();
        for (
            StoredMark {
                conversation,
                seq,
                id,
                ..
            },
            mark,
        ) in &voided
        {
            self.run(
                "DELETE FROM marks WHERE conversation = ? AND seq = ? AND kind = ?",
                &[conversation, seq, &mark.kind],
            )?;
            let sql = "DELETE FROM messages WHERE conversation = ? AND seq = ? AND id = ? AND kind = ? AND seq < ?";
            if self.run(sql, &[conversation, seq, id, &Kind::Hidden, &KEPT])? > 0 {
                lacking.entry(*conversation).or_default().push(*seq);
            }
        }
        for (conversation, mut seqs) in lacking {
            seqs.sort_unstable();
            for run in seqs.chunk_by(|one, next| one + 1 == *next) {
                let sql = "INSERT INTO gaps (conversation, lowest, highest) VALUES (?, ?, ?)";
                self.run(sql, &[&conversation, &run[0], &run[run.len() - 1]])?;
            }
        }
        Ok(voided.len())
    }
}
