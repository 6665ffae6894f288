//! Listing accounts, and what the operator can decide about one.

use std::time::SystemTime;

use heirloom_protocol::{
    AccountId, Clock, Micros, Name,
    wire::{Acceptance, AccountLink, Signed},
};

use super::{Admin, system_time};
use crate::{Error, store::StoredAccount};

/// What the server knows of one account.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Account {
    id: AccountId,
    /// Once the name is released, it is followed by `~` and the start of the account's id.
    pub name: String,
    /// When it was made.
    pub created_at: SystemTime,
    /// When it last made a request, to within five minutes. That is forgotten when it is deleted.
    pub last_seen: Option<SystemTime>,
    /// How many devices and readers may sign in.
    pub devices: u64,
    /// The bytes of attachments that count against its quota.
    pub blob_bytes: u64,
    /// Its own quota, if it does not have the server's.
    pub quota: Option<u64>,
    /// Whether its requests are refused.
    pub is_suspended: bool,
    /// Whether its owner has deleted it.
    pub is_deleted: bool,
    /// Whether its name is free for another account.
    pub is_name_released: bool,
}

impl Admin {
    /// Every account, in the order of their names.
    pub async fn accounts(&self) -> Result<Vec<Account>, Error> {
        let stored = self.store.accounts(None).await?;
        Ok(stored.into_iter().map(describe).collect())
    }

    /// The account that [`Admin::accounts`] lists under this name. After a `~`, the fewer digits
    /// that a device shows will do.
    pub async fn account(&self, typed: &str) -> Result<Account, Error> {
        let found = match Name::typed(typed) {
            Some(name) => self.store.accounts(Some(name.as_str())).await?,
            None => {
                let start = typed.trim().to_lowercase();
                let mut all = self.store.accounts(None).await?;
                all.retain(|account| start.contains('~') && account.name.starts_with(&start));
                all
            }
        };
        match <[_; 1]>::try_from(found) {
            Ok([only]) => Ok(describe(only)),
            Err(_) => Err(Error::NoSuchAccount(typed.to_owned())),
        }
    }

    /// Refuses every request of an account's, or takes them again. Its data stays, and others can
    /// still write to it.
    pub async fn suspend(&self, name: &str, is_suspended: bool) -> Result<(), Error> {
        let account = self.account(name).await?;
        Ok(self.store.suspend(account.id, is_suspended).await?)
    }

    /// Gives an account a quota of its own, or with `None` the server's. One below what the account
    /// uses deletes nothing.
    pub async fn set_quota(&self, name: &str, bytes: Option<u64>) -> Result<(), Error> {
        let account = self.account(name).await?;
        Ok(self.store.set_quota(account.id, bytes).await?)
    }

    /// Ends the waits that wrong passphrases have caused, for the owner and for anyone who guesses.
    pub async fn unlock(&self, name: &str) -> Result<(), Error> {
        let account = self.account(name).await?;
        Ok(self.store.unlock(account.id).await?)
    }

    /// Frees an account's name for a new account, for good.
    ///
    /// The account keeps its history, which its recovery code still restores. A passphrase and
    /// guardians find an account by its name, so they no longer do. Everyone in its chats is told,
    /// and the server refuses direct messages to it.
    pub async fn release_name(&self, account: &Account) -> Result<(), Error> {
        Ok(self.store.release_name(account.id).await?)
    }
}

fn describe(stored: StoredAccount) -> Account {
    Account {
        id: stored.id,
        created_at: system_time(creation_time(&stored.first_link)),
        last_seen: (stored.last_seen > 0).then(|| system_time(stored.last_seen)),
        name: stored.name,
        devices: stored.devices,
        blob_bytes: stored.blob_bytes,
        quota: stored.quota,
        is_suspended: stored.is_suspended,
        is_deleted: stored.is_deleted,
        is_name_released: stored.is_name_released,
    }
}

/// A format 1 server noted no time of its own, so there the device's word is all there is.
fn creation_time(first_link: &Signed) -> Micros {
    let acceptance = first_link.endorsement.as_ref();
    let accepted_at = acceptance.and_then(|it| it.unverified::<Acceptance>().ok()?.at);
    let claimed = first_link.unverified::<AccountLink>().unwrap_or_default();
    let time = accepted_at.unwrap_or(claimed.created_at);
    time.min(Clock::default().now()).max(0)
}
