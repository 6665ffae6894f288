//! This account's own chain, and telling its owner of each change.

use heirloom_protocol::{
    HolderId,
    account::{AccountChain, Holder, link_hash},
    wire::{AccountLinks, AccountState, GetAccountState, HolderKind, RefusalCode, Signed},
};

use crate::{
    Client, Error, NoticeKind, ProblemKind, Result,
    heal::afresh,
    keys::HolderKey,
    net::Session,
    store::{Tx, state},
};

impl Client {
    /// Fetches the account's chain, keys, vault and requests.
    pub(crate) async fn refresh_account(&self) -> Result<()> {
        afresh(|| self.refresh_account_as(&self.0.session)).await
    }

    pub(crate) async fn refresh_account_as(&self, session: &Session) -> Result<()> {
        loop {
            let before = self.read(|tx| {
                Ok((
                    tx.account(tx.me.account)?,
                    tx.get(state::VAULT_VERSION)?,
                    tx.get(state::REQUEST)?,
                ))
            });
            let (before, vault_version, request) = before.await?;
            let known = before.as_ref().map_or(0, |chain| chain.length());
            let (asking, is_own) = (
                GetAccountState { known },
                std::ptr::eq(session, &self.0.session),
            );
            let got = if is_own {
                self.call(&asking).await
            } else {
                session.call(&asking).await
            }?;
            let from_known = known
                .checked_sub(1)
                .and_then(|last| last.checked_sub(got.links.first));
            let last_known = from_known
                .and_then(|index| got.links.links.get(index as usize))
                .map(link_hash);
            if last_known != before.map(|chain| chain.head().hash) {
                self.write(|tx| tx.add_account_problem(ProblemKind::OlderChain))
                    .await?;
                return Err(Error::tampered(
                    "the server shows an older or another chain of this account than the device has seen",
                ));
            }
            let (holder, more) = (session.holder.clone(), got.more);
            let apply = move |tx: &Tx<'_>| {
                tx.notice_vault_rollback(vault_version, got.vault.as_ref())?;
                Ok((
                    tx.add_account_state(&got, &holder, request)?,
                    tx.chain_length(tx.me.account)?,
                ))
            };
            let (verdict, length) = self.write(apply).await?;
            verdict?;
            if !more || length == known {
                return Ok(());
            }
        }
    }
}

impl Tx<'_> {
    /// Keeps the links that pass, opens their boxes, and announces them. The inner error is for one
    /// that did not.
    pub(crate) fn add_own_links(
        &self,
        links: &AccountLinks,
        boxes: &[Signed],
        holder: &HolderKey,
    ) -> Result<Result<()>> {
        if links.account != self.me.account {
            return Ok(Err(Error::tampered(
                "the server sent another account's chain",
            )));
        }
        let known = self.chain_length(self.me.account)?;
        let verdict = self
            .add_account_links(links)?
            .map_err(|invalid| Error::invalid("this account's chain", invalid));
        let Some(own) = self.account(self.me.account)? else {
            return Ok(verdict);
        };
        self.add_person_boxes(boxes, holder)?;
        // What came before this device is history, not news.
        let news = own
            .holder(self.me.device.id)
            .map_or(u32::MAX, |me| known.max(me.added + 1));
        for holder in own.holders() {
            if holder.added >= news {
                self.announce(&own, holder, holder.added, true)?;
            }
            if let Some(removed) = holder.removed.filter(|removed| *removed >= news) {
                self.announce(&own, holder, removed, false)?;
            }
        }
        Ok(verdict)
    }

    /// `request` is this device's own request as of before the server was asked.
    pub(crate) fn add_account_state(
        &self,
        got: &AccountState,
        holder: &HolderKey,
        request: Option<Signed>,
    ) -> Result<Result<()>> {
        let verdict = self.add_own_links(&got.links, &got.boxes, holder)?;
        let is_whole = !got.more
            && got.links.first as usize + got.links.links.len()
                <= self.chain_length(self.me.account)? as usize;
        if verdict.is_err() || !is_whole {
            return Ok(verdict);
        }
        let own = self.own()?;
        if let Some(vault) = &got.vault {
            self.merge_vault(&own, vault)?;
        }
        self.set_escrows(&own, got)?;
        self.set_requests(&own, &got.requests, request)?;
        self.add_undeletions(&own, &got.undeletions)?;
        for seen in got
            .last_seen
            .iter()
            .filter(|seen| own.device(seen.device).is_ok())
        {
            self.run(
                "INSERT OR REPLACE INTO last_seen VALUES (?, ?)",
                &[&seen.device, &seen.at],
            )?;
        }
        let tries = got.failed_tries;
        if let Some(new) = self
            .get(state::FAILED_TRIES)?
            .and_then(|seen| tries.checked_sub(seen))
            .filter(|new| *new > 0)
        {
            let message = format!(
                "Wrong passphrases tried on this account: {new} more. If that was not you, set a stronger one or remove it."
            );
            self.notify(tries, NoticeKind::FailedTries, message)?;
        }
        self.raise(state::FAILED_TRIES, &tries)?;
        let is_removed = own
            .holder(self.me.device.id)
            .is_some_and(|me| !me.is_active());
        Ok(if is_removed {
            Err(RefusalCode::DeviceRemoved.into())
        } else {
            Ok(())
        })
    }

    fn announce(
        &self,
        own: &AccountChain,
        holder: &Holder,
        position: u32,
        is_added: bool,
    ) -> Result<()> {
        let signer = own.links()[position as usize].sponsor;
        if signer == self.me.device.id {
            return Ok(());
        }
        let (who, by) = (
            self.describe_holder(own, holder.id)?,
            self.describe_holder(own, signer)?,
        );
        let advice = "If that was not you, restore with your recovery code and remove all others.";
        let (kind, message) = match (holder.is_device(), is_added) {
            (true, true) if own.device(signer).is_err() => (
                NoticeKind::Restored,
                format!(
                    "The account was restored on {who} with {by}. If that was not you, remove the device and replace that secret."
                ),
            ),
            (true, true) => (
                NoticeKind::DeviceAdded,
                format!("The account was linked to {who} by {by}. {advice}"),
            ),
            (true, false) if signer == holder.id => (
                NoticeKind::DeviceGone,
                format!("There was a logout on {who}."),
            ),
            (true, false) => (
                NoticeKind::DeviceGone,
                format!("The account lost {who}, removed by {by}. {advice}"),
            ),
            (false, true) => (
                NoticeKind::RecoveryChanged,
                format!("There is a new version of {who}, set by {by}."),
            ),
            (false, false) => (
                NoticeKind::RecoveryChanged,
                format!("The earlier version of {who} no longer works, by the word of {by}."),
            ),
        };
        self.notify(format!("{is_added} {}", holder.id), kind, message)
    }

    pub(crate) fn device_name(&self, own: &AccountChain, device: &Holder) -> Result<String> {
        // One that a lost link added is named under the key that was current on that branch.
        let link = &own.links()[device.added as usize];
        let others = own
            .every_generation()
            .rev()
            .filter(|_| link.origin != link.hash);
        for generation in [own.generation_at(device.added)].into_iter().chain(others) {
            if let Some(name) = self
                .person_key(generation.id)?
                .and_then(|key| key.open_device_name(device))
            {
                return Ok(name);
            }
        }
        Ok("unnamed".into())
    }

    pub(crate) fn describe_holder(&self, own: &AccountChain, id: HolderId) -> Result<String> {
        Ok(match own.holder(id) {
            Some(holder) if holder.kind == HolderKind::Code => "the recovery code".into(),
            Some(holder) if holder.kind == HolderKind::Passphrase => "the passphrase".into(),
            Some(device) => format!("the device {:?} ({id:.8})", self.device_name(own, device)?),
            None => "an unknown device".into(),
        })
    }
}
