//! Which recovery methods work. A method in the chain is not enough: the server must be able to
//! hand out its envelope.

use std::time::SystemTime;

use heirloom_protocol::{
    HolderId,
    account::{AccountChain, Holder},
    wire::{AccountState, HolderKind},
};

use super::PendingChange;
use crate::{
    Client, NoticeKind, Result,
    model::time,
    store::{Tx, state},
};

/// How the account can be recovered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecoveryStatus {
    /// When the recovery code was made, if there is one that works.
    pub code_since: Option<SystemTime>,
    /// When the passphrase was set, if there is one that works.
    pub passphrase_since: Option<SystemTime>,
    /// Methods that were set, and would not restore the account now.
    pub broken: Vec<BrokenMethod>,
    /// Changes that devices have asked for on their word alone.
    pub pending: Vec<PendingChange>,
    /// Wrong passphrases tried, over the account's life.
    pub failed_tries: u32,
}

impl RecoveryStatus {
    /// Whether any secret restores the account now.
    pub fn has_way_back(&self) -> bool {
        self.code_since.is_some() || self.passphrase_since.is_some()
    }
}

/// A recovery method that does not work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokenMethod {
    /// `code` or `passphrase`.
    pub method: &'static str,
    /// Why, and what to do.
    pub message: String,
}

impl BrokenMethod {
    fn of(holder: &Holder, is_forgotten: bool) -> Self {
        let (method, name, remedy) = match holder.kind {
            HolderKind::Code => ("code", "recovery code", "Make a new one."),
            _ => ("passphrase", "passphrase", "Set it again."),
        };
        let cause = if is_forgotten {
            "the server has lost the key that it needs"
        } else {
            "the server has lost its envelope"
        };
        Self {
            method,
            message: format!("The {name} does not work, because {cause}. {remedy}"),
        }
    }
}

impl Client {
    /// The account's recovery methods and pending changes, as the device last learned them.
    pub async fn recovery_status(&self) -> Result<RecoveryStatus> {
        self.read(|tx| tx.recovery_status()).await
    }

    /// Fetches the account's devices, recovery methods and pending changes, even if the log says
    /// nothing of them.
    pub async fn refresh(&self) -> Result<()> {
        self.refresh_account().await?;
        self.mend_methods().await
    }

    /// Puts back this device's copy of each envelope that the server lacks, and tells the user of
    /// what stays broken.
    pub(crate) async fn mend_methods(&self) -> Result<()> {
        if !self
            .read(|tx| tx.any("SELECT 1 FROM broken_methods", &[]))
            .await?
        {
            return Ok(());
        }
        let sql = "SELECT 1 FROM broken_methods JOIN escrows USING (holder) WHERE NOT is_forgotten";
        if self.read(move |tx| tx.any(sql, &[])).await? {
            self.put_back_escrows().await?;
            self.refresh_account().await?;
        }
        self.write(|tx| {
            for (holder, broken) in tx.broken_methods(&*tx.own()?)? {
                tx.notify(holder, NoticeKind::RecoveryBroken, broken.message)?;
            }
            Ok(())
        })
        .await
    }
}

impl Tx<'_> {
    pub(crate) fn recovery_status(&self) -> Result<RecoveryStatus> {
        let own = self.own()?;
        let broken = self.broken_methods(&own)?;
        let working_since = |kind| {
            let method = own
                .recovery_method(kind)
                .filter(|method| broken.iter().all(|(id, _)| *id != method.id))?;
            Some(time(own.links()[method.added as usize].created_at))
        };
        Ok(RecoveryStatus {
            code_since: working_since(HolderKind::Code),
            passphrase_since: working_since(HolderKind::Passphrase),
            broken: broken.into_iter().map(|(_, broken)| broken).collect(),
            pending: self.pending_changes()?,
            failed_tries: self.get(state::FAILED_TRIES)?.unwrap_or(0),
        })
    }

    fn broken_methods(&self, own: &AccountChain) -> Result<Vec<(HolderId, BrokenMethod)>> {
        let mut broken = Vec::new();
        for (id, is_forgotten) in
            self.all::<(HolderId, bool)>("SELECT holder, is_forgotten FROM broken_methods", &[])?
        {
            if let Some(holder) = own.holder(id).filter(|holder| holder.is_active()) {
                broken.push((id, BrokenMethod::of(holder, is_forgotten)));
            }
        }
        Ok(broken)
    }

    /// Keeps a copy of each envelope that the server shows, and notes the methods for which it
    /// shows none.
    pub(crate) fn set_escrows(&self, own: &AccountChain, got: &AccountState) -> Result<()> {
        // A reply that is older than this device's chain cannot know of the newest methods.
        let length = got.links.first as usize + got.links.links.len();
        if length < own.length() as usize {
            return Ok(());
        }
        let mut escrowed = Vec::new();
        for signed in &got.escrows {
            match self.one::<HolderId>("SELECT holder FROM escrows WHERE escrow = ?", &[signed])? {
                Some(holder) => escrowed.push(holder),
                None => {
                    let Ok(escrow) = own.check_escrow(signed) else {
                        continue;
                    };
                    self.keep_escrows(std::slice::from_ref(signed))?;
                    escrowed.push(escrow.holder);
                }
            }
        }

        let mut mended =
            self.all::<HolderId>("DELETE FROM broken_methods RETURNING holder", &[])?;
        for method in own.active_holders().filter(|holder| !holder.is_device()) {
            let is_forgotten =
                method.kind == HolderKind::Passphrase && got.is_passphrase_forgotten();
            if is_forgotten || !escrowed.contains(&method.id) {
                self.run(
                    "INSERT INTO broken_methods (holder, is_forgotten) VALUES (?, ?)",
                    &[&method.id, &is_forgotten],
                )?;
                mended.retain(|id| *id != method.id);
            }
        }
        for holder in mended {
            let past =
                "A recovery method did not work for a time. It has been mended or replaced.".into();
            self.retire_notice(
                holder,
                NoticeKind::RecoveryBroken,
                (NoticeKind::RecoveryBroken, past),
            )?;
        }
        Ok(())
    }
}
