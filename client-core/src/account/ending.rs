//! How a device ends: by logging out, or because its account was deleted.

use heirloom_protocol::{
    DAY, Micros,
    account::AccountChain,
    wire::{GetEnding, RefusalCode},
};

use super::extending::Change;
use crate::{
    Client, Error, ErrorKind, NoticeKind, PendingChange, Result,
    error::ensure,
    store::{Tx, state},
};

/// For a device that was set up before devices noted the server's waiting period.
const USUAL_WAIT: Micros = 7 * DAY;

/// What is at stake if this device logs out or is wiped now. Tell the user first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaving {
    /// How many messages are queued or have failed. They exist nowhere else.
    pub unsent: usize,
    /// How many other devices the account lists. A device that was wiped or lost is still listed.
    pub other_devices: usize,
    /// Whether a recovery code or passphrase works now.
    pub has_way_back: bool,
    /// Whether a logout deletes the account, because nothing else holds it.
    pub deletes_account: bool,
    /// This device's own request. It keeps the device from logging out.
    pub pending: Option<PendingChange>,
    /// Whether the newest recovery code has yet to be saved. It keeps the device from logging out.
    pub has_unsaved_code: bool,
    /// Whether the account is deleted, so that this device has the last copy of its history.
    pub is_last_copy: bool,
}

fn is_last_holder(tx: &Tx<'_>, own: &AccountChain) -> bool {
    !own.is_deleted()
        && own
            .active_holders()
            .all(|holder| holder.id == tx.me.device.id)
}

fn deleted(outcome: &str) -> Error {
    let message = format!("the account was deleted; {outcome}");
    Error::from(RefusalCode::AccountDeleted).explain(
        RefusalCode::AccountDeleted,
        ErrorKind::AccountDeleted,
        &message,
    )
}

fn read_only() -> Error {
    deleted(
        "this device keeps its history to read. Export what you want, and then log out to erase it",
    )
}

impl Client {
    /// What a logout or a wipe would cost now. It reads the device only.
    pub async fn leaving(&self) -> Result<Leaving> {
        let has_unsaved_code = self.unsaved_code().await?.is_some();
        self.read(move |tx| {
            let own = tx.own()?;
            let status = tx.recovery_status()?;
            let has_asked = tx.get(state::REQUEST)?.is_some();
            let others = own
                .active_holders()
                .filter(|holder| holder.is_device() && holder.id != tx.me.device.id);
            Ok(Leaving {
                unsent: tx.one("SELECT COUNT(*) FROM outbox", &[])?.unwrap_or(0),
                other_devices: others.count(),
                has_way_back: status.has_way_back(),
                deletes_account: is_last_holder(tx, &own),
                pending: status
                    .pending
                    .into_iter()
                    .find(|change| has_asked && change.device == tx.me.device.id),
                has_unsaved_code,
                is_last_copy: own.is_deleted(),
            })
        })
        .await
    }

    /// Sends what is queued, removes this device from its account, and deletes its database. Show
    /// [`Client::leaving`] first.
    ///
    /// It refuses while there is a [`Client::unsaved_code`], which exists nowhere else, and while
    /// this device has a change of recovery pending, which would end with it. If nothing else holds
    /// the account, that is deleted too.
    pub async fn logout(&self) -> Result<()> {
        let left = self.leave_account().await;
        if self.is_closed() && self.0.closed_because.get().is_some() {
            return Ok(());
        }
        match left {
            Err(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::DeviceRemoved | ErrorKind::AccountDeleted
                ) =>
            {
                Err(error)
            }
            _ => self.erase().await,
        }
    }

    async fn leave_account(&self) -> Result<()> {
        let caught_up = self.catch_up().await;
        self.check_code_is_saved().await?;
        caught_up?;
        if let Some(pending) = self.leaving().await?.pending {
            let advice = "logging out would cancel that. Wait until it is done, or cancel it first";
            return Err(Error::new(
                ErrorKind::NotAllowed,
                format!("this device has asked to {}, and {advice}", pending.what),
            ));
        }
        self.flush_with_uploads(None).await?;
        let left = self.extend_account(self.as_device(), |tx, own| {
            // Otherwise people would go on writing to an account that nobody can ever open.
            Ok(Some(if is_last_holder(tx, own) {
                Change {
                    deletes_account: true,
                    ..Change::default()
                }
            } else {
                Change {
                    remove: vec![tx.me.device.id],
                    ..Change::default()
                }
            }))
        });
        let must_wait = "this is all that holds the account, and the server was restored lately, so deleting it has to \
                         wait; ask to delete the account";
        let no_way_back = "no other device or working recovery method holds the account; mend its recovery first, or delete it";
        left.await.map_err(|error| {
            let error = error.explain(RefusalCode::MustWait, ErrorKind::NotAllowed, must_wait);
            error.explain(RefusalCode::NotAllowed, ErrorKind::NotAllowed, no_way_back)
        })
    }

    pub(super) async fn erase_with_account(&self) -> Result<()> {
        // Two tasks may learn of the deletion at once, and only the first has anything to erase.
        if self
            .0
            .closed_because
            .set(deleted("this device's data is erased"))
            .is_ok()
        {
            return self.erase().await;
        }
        self.0.closed.cancelled().await;
        Ok(())
    }

    /// The server says that the account is deleted. Checks that, acts on it, and returns what to
    /// tell the caller.
    pub(crate) async fn learn_of_deletion(&self) -> Error {
        let decide = async {
            let own = self.read(|tx| tx.own()).await?;
            if !own.is_deleted() {
                let server = self.0.session.server();
                let request = GetEnding {
                    proof: self.0.session.proof(&server).await?,
                    known: own.length(),
                };
                let links = server.call(&request, None).await?;
                ensure(
                    links.account == own.id(),
                    ErrorKind::Tampered,
                    "the server sent another account's chain",
                )?;
                self.write(move |tx| tx.add_ending(&links)).await?;
            }
            if self
                .read(|tx| tx.get(state::ERASES_ITSELF))
                .await?
                .is_some()
            {
                self.erase_with_account().await?;
            }
            Ok::<_, Error>(())
        };
        match decide.await {
            _ if self.is_closed() => self.0.closed_error(),
            Err(error) if error.is_retryable() => error,
            _ => read_only(),
        }
    }
}

impl Tx<'_> {
    /// Refuses on a device whose account is deleted.
    pub(crate) fn check_account_lives(&self) -> Result<()> {
        if self.own()?.is_deleted() {
            Err(read_only())
        } else {
            Ok(())
        }
    }

    /// Keeps the account's last links, and decides once whether this device erases itself for them.
    fn add_ending(&self, links: &heirloom_protocol::wire::AccountLinks) -> Result<()> {
        if self.own()?.is_deleted() || self.add_account_links(links)?.is_err() {
            return Ok(());
        }
        let own = self.own()?;
        let Some(deletion) = own.links().last().filter(|_| own.is_deleted()) else {
            return Ok(());
        };
        if self.is_owners_will(&own, deletion)? {
            return self.set(state::ERASES_ITSELF, &true);
        }
        let message = format!(
            "The account was deleted by {}. This device keeps its history, to read and to export. Logging out erases it.",
            self.describe_holder(&own, deletion.signer)?
        );
        self.notify(own.length(), NoticeKind::AccountDeleted, message)
    }

    /// The server can skip a wait for a thief, or pass off a removed holder's link as a lost one.
    /// So a device believes only the chain's own link, signed by a recovery secret or itself, or
    /// pending here for all of the wait.
    fn is_owners_will(
        &self,
        own: &AccountChain,
        deletion: &heirloom_protocol::account::LinkFacts,
    ) -> Result<bool> {
        if deletion.origin != deletion.hash {
            return Ok(false);
        }
        if own.device(deletion.signer).is_err() || deletion.signer == self.me.device.id {
            return Ok(true);
        }
        let wait = self.get(state::RECOVERY_WAIT)?.unwrap_or(USUAL_WAIT);
        let pending_since = self.deletion_pending_since(deletion.signer)?;
        Ok(pending_since.is_some_and(|since| since.saturating_add(wait) <= self.now))
    }
}
