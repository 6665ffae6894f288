//! What this device holds on to about removals that it has seen, whatever the server shows later.

use heirloom_protocol::{
    AccountId, Hash, HolderId,
    account::{AccountChain, link_hash},
};

use crate::{
    Client, Result,
    store::{Tx, state},
};

impl Tx<'_> {
    /// The rowid of the newest account link, if the device has not read the log to its end since it
    /// got that link.
    pub(crate) fn unsettled_links(&self) -> Result<Option<i64>> {
        let newest = self
            .one::<Option<i64>>("SELECT MAX(rowid) FROM account_links", &[])?
            .flatten();
        Ok(if newest > self.get(state::SETTLED_LINKS)? {
            newest
        } else {
            None
        })
    }

    /// After links were dropped, since their rowids will be used again.
    pub(crate) fn unsettle_dropped_links(&self) -> Result<()> {
        let newest = self
            .one::<Option<i64>>("SELECT MAX(rowid) FROM account_links", &[])?
            .flatten();
        self.set(
            state::SETTLED_LINKS,
            &newest.min(self.get(state::SETTLED_LINKS)?).unwrap_or(0),
        )
    }

    /// Whether the device was known to be removed before the log was last read to its end.
    ///
    /// All that it did in time has arrived by then. Anything new in its name comes from a thief and
    /// the server together.
    pub(crate) fn is_shut_out(&self, account: AccountId, device: HolderId) -> Result<bool> {
        let Some(chain) = self.account(account)? else {
            return Ok(false);
        };
        let Some(removed) = chain.holder(device).and_then(|device| device.removed) else {
            return Ok(self.lost_removals(&chain)?.contains(&device));
        };
        let sql = "SELECT 1 FROM account_links WHERE account = ? AND position = ? AND rowid <= ?";
        self.any(
            sql,
            &[
                &account,
                &removed,
                &self.get(state::SETTLED_LINKS)?.unwrap_or(0),
            ],
        )
    }

    /// Whether `shown` overrules a removal that this device has seen, for a lost link that it has
    /// not.
    ///
    /// After a real rollback the lost link is the older of the two. But the server and a removed
    /// holder could sign the same today, and a device that saw the removal first cannot tell which
    /// it is. In the device's own account any removal counts as seen, because the device would go
    /// on to box the revived holder every key made since.
    pub(crate) fn overrules_seen_removal(
        &self,
        seen: &AccountChain,
        shown: &AccountChain,
    ) -> Result<bool> {
        let mut overruling = shown
            .links()
            .iter()
            .filter(|link| !link.overrules.is_empty())
            .peekable();
        if overruling.peek().is_none() {
            return Ok(false);
        }
        let mut known: Vec<Hash> = seen.links().iter().map(|link| link.origin).collect();
        known.extend(self.lost_account_links(seen.id())?.iter().map(link_hash));
        let is_own = shown.id() == self.me.account;
        let was_seen =
            |position: &u32| is_own || known.contains(&shown.links()[*position as usize].origin);
        Ok(overruling
            .any(|link| !known.contains(&link.origin) && link.overrules.iter().any(was_seen)))
    }
}

impl Client {
    /// Reads the log if that settles a removal. A listener needs this, since its socket has no end.
    pub(crate) async fn settle_removals(&self) -> Result<()> {
        if self.read(|tx| tx.unsettled_links()).await?.is_some() {
            self.read_log().await?;
        }
        Ok(())
    }
}
