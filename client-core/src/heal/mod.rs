//! Healing a server that was restored from an older backup.
//!
//! A server takes no token from before its start, and a device that signs in to a later start
//! compares notes before it asks anything else. So nothing that it writes rests on rows or links
//! that are gone. The server's branch always stands: the device sets aside what it has beyond that,
//! and puts it back at the end.

mod accounts;
mod files;
mod kept;
mod lost_keys;
mod putting_back;
mod rewinding;

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use heirloom_protocol::{
    routes::Request,
    wire::{GetLog, RefusalCode, Signed},
};
pub(crate) use kept::KEPT;

use crate::{
    Client, Error, ErrorKind, NoticeKind, Result,
    net::Session,
    store::{Sql, Tx, state},
    sync::{MOST_CONFLICTS, tolerate},
};

pub(crate) struct Healing {
    turn: tokio::sync::Mutex<()>,
    /// How many losses the device had dealt with when this process last looked.
    losses: AtomicU64,
}

impl Healing {
    /// Goes on from where an earlier process stopped.
    pub(crate) fn of(sql: Sql<'_>, session: &Session) -> Result<Self> {
        sql.get(state::SERVER_START)?
            .into_iter()
            .for_each(|start| session.compared(start));
        let is_unfinished = sql.get(state::HEALING)?.is_some();
        if is_unfinished {
            session.doubt();
        }
        let losses = sql
            .get(state::LOSSES)?
            .unwrap_or(0)
            .saturating_sub(is_unfinished.into());
        Ok(Self {
            turn: Default::default(),
            losses: losses.into(),
        })
    }

    pub(crate) fn losses(&self) -> u64 {
        self.losses.load(Ordering::Relaxed)
    }

    /// Refuses what was prepared before a loss was found.
    pub(crate) fn check_none_since(&self, losses: u64) -> Result<()> {
        if self.losses() == losses {
            Ok(())
        } else {
            Err(outdated())
        }
    }
}

/// For a request that was made before the device knew of a loss, and may name what is gone.
fn outdated() -> Error {
    let message = "the server went back to an earlier state, and this device has just caught up with that; try again";
    Error::from(RefusalCode::Conflict).explain(RefusalCode::Conflict, ErrorKind::Busy, message)
}

/// Starts `work` over if a loss was found meanwhile.
pub(crate) async fn afresh<T, F: Future<Output = Result<T>>>(work: impl Fn() -> F) -> Result<T> {
    let mut spare_tries = 0..1;
    loop {
        match work().await {
            Err(error) if error == outdated() && spare_tries.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

/// A link after the links inside it: a resume link that was lost in turn goes back after the link
/// that it carries.
fn layers(
    link: Signed,
    inside: impl Fn(&Signed) -> Option<Signed>,
) -> impl Iterator<Item = Signed> {
    Vec::from_iter(std::iter::successors(Some(link), inside))
        .into_iter()
        .rev()
}

impl Client {
    /// Asks the server, having first compared notes with it if it has started again.
    pub(crate) async fn call_when_compared<R: Request>(&self, request: &R) -> Result<R::Reply> {
        let (session, losses) = (&self.0.session, self.0.healing.losses());
        let compared = session.compared_start();
        let reply = session.call(request).await;
        // Another task may have compared notes meanwhile.
        if reply.is_ok()
            || Session::is_comparing()
            || !(session.must_compare() || session.has_compared_since(compared))
        {
            return reply;
        }
        self.heal().await?;
        self.0.healing.check_none_since(losses)?;
        session.call(request).await
    }

    /// For a server that went back with no new start.
    pub(crate) async fn heal_unannounced(&self) -> Result<()> {
        self.write(|tx| tx.note_loss()).await?;
        if Session::is_comparing() {
            return Ok(());
        }
        self.0.session.doubt();
        self.heal().await
    }

    /// Any step can be cut short and run again: the start counts as compared only at the end.
    fn heal(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let (_one_at_a_time, mut starts) =
                (self.0.healing.turn.lock().await, 0..MOST_CONFLICTS);
            let start = loop {
                let Some(start) = self.0.session.uncompared_start() else {
                    return Ok(());
                };
                match Session::comparing(start, self.compare_and_put_back()).await {
                    // The server has started yet again since the last try.
                    Err(_)
                        if self.0.session.uncompared_start() != Some(start)
                            && starts.next().is_some() => {}
                    outcome => break outcome.map(|()| start)?,
                }
            };
            let losses = self.write(move |tx| {
                tx.clear(state::HEALING)?;
                tx.raise(state::SERVER_START, &start)?;
                tx.get(state::LOSSES)
            });
            self.0
                .healing
                .losses
                .store(losses.await?.unwrap_or(0), Ordering::Relaxed);
            self.0.session.compared(start);
            self.0.live.wake();
            Ok(())
        })
    }

    async fn compare_and_put_back(&self) -> Result<()> {
        if !self
            .read(|tx| tx.knows_device(tx.me.account, tx.me.device.id))
            .await?
        {
            return Ok(());
        }
        // Accounts first: conversations rest on their devices and keys.
        self.heal_own_account().await?;
        self.heal_other_accounts().await?;
        self.compare_cursor().await?;
        self.rewind_conversations().await?;
        self.write(|tx| tx.resend_unlogged_marks()).await?;
        if self.read(|tx| tx.get(state::HEALING)).await?.is_none() {
            return Ok(());
        }
        self.put_back_escrows().await?;
        self.read_log().await?;
        self.heal_generation().await?;
        self.put_back_all().await?;
        tolerate(self.supply_lost_epochs_again().await)?;
        // Until then the server's may be under an older key, which is no news only while healing.
        tolerate(self.save_vault().await)?;
        for block in self.read(|tx| tx.blocks()).await? {
            tolerate(self.call(&block).await)?;
        }
        Ok(())
    }

    async fn compare_cursor(&self) -> Result<()> {
        let Some(after) = self.read(|tx| tx.get(state::CURSOR)).await? else {
            return Ok(());
        };
        match self
            .call(&GetLog {
                after,
                limit: Some(1),
            })
            .await
        {
            Err(error) if error.is(RefusalCode::UnknownCursor) => {
                self.write(|tx| tx.note_loss()).await
            }
            log => log.map(drop),
        }
    }

    /// Whether the server took it. A lasting refusal is no error: the device goes on with the rest.
    async fn offer<R: Request>(&self, request: &R) -> Result<bool> {
        for _ in 0..MOST_CONFLICTS {
            match self.call(request).await {
                Err(error) if error.is(RefusalCode::Conflict) && error != outdated() => {}
                Err(error) if error.is(RefusalCode::NeedsProof) => return Err(error),
                Err(error) if error.concerns_one_chat() || error.kind() == ErrorKind::NameTaken => {
                    return Ok(false);
                }
                outcome => return outcome.map(|_| true),
            }
        }
        Err(Error::busy())
    }
}

impl Tx<'_> {
    /// Tells the user, and forgets all that the device believed the server to have.
    fn note_loss(&self) -> Result<()> {
        if self.get(state::HEALING)?.is_none() {
            let losses = self.get(state::LOSSES)?.unwrap_or(0) + 1;
            let message = "The server has gone back to an earlier state, as after a restore from a backup. This device \
                           keeps all it had, and puts back what the server lost. Messages from that time keep their \
                           place and get new numbers. Large or older files may have to be sent again.";
            self.notify(losses, NoticeKind::ServerWentBack, message.into())?;
            self.set(state::LOSSES, &losses)?;
            self.set(state::HEALING, &true)?;
        }
        self.clear(state::CURSOR)?;
        self.clear(state::VAULT_VERSION)?;
        self.clear(state::STAMPED_VERSION)?;
        self.clear(state::STAMPED_GENERATION)?;
        // The numbers of these notices are of the log that is gone.
        self.run("UPDATE notices SET number = MIN(number, 0)", &[])?;
        self.run("UPDATE outbox SET needs_upload = has_file", &[])?;
        self.run("UPDATE vault SET is_unsent = 1", &[])?;
        self.run("UPDATE undeletions SET is_unsent = 1", &[])?;
        self.run("UPDATE kept_blobs SET is_unsent = 1", &[])?;
        self.offer_tombstones_again()?;
        self.run("UPDATE marks SET is_logged = 0", &[])?;
        self.run("UPDATE markers SET is_logged = 0", &[])?;
        let sql = "UPDATE conversations
                   SET last_seq = (SELECT COALESCE(MAX(seq), 0) FROM messages WHERE conversation = conversations.id AND seq < ?)";
        self.run(sql, &[&KEPT])?;
        self.run("DELETE FROM gaps WHERE lowest > (SELECT last_seq FROM conversations WHERE id = conversation)", &[])?;
        let sql = "DELETE FROM problems WHERE through > (SELECT last_seq FROM conversations WHERE id = conversation)";
        self.run(sql, &[]).map(drop)
    }

    /// The cursor vouches only for those that have come back through the log.
    fn resend_unlogged_marks(&self) -> Result<()> {
        self.run(
            "UPDATE marks SET is_unsent = 1 WHERE NOT is_logged AND seq < ?",
            &[&KEPT],
        )?;
        self.run(
            "UPDATE markers SET is_unsent = 1 WHERE NOT is_logged AND account = ?",
            &[&self.me.account],
        )
        .map(drop)
    }
}
