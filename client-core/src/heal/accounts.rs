//! Putting back the account links that the server lost: this account's own, and those of everyone
//! it knows.

use std::collections::BTreeSet;

use heirloom_protocol::{
    AccountId, HolderId,
    account::{AccountChain, link_hash},
    limits,
    wire::{
        AccountLink, Compare, GetAccountState, GetChains, Head, KnownAccount, PersonBox,
        RefusalCode, ResumeAccount, SeenAccount, Signed,
    },
};
use prost::Message;

use super::layers;
use crate::{
    Client, Error, ErrorKind, Result,
    account::Fetched,
    error::ensure,
    store::{Tx, state},
    sync::Chore,
};

fn with_inner_links(links: Vec<Signed>) -> Vec<Signed> {
    links
        .into_iter()
        .flat_map(|link| layers(link, |it| it.unverified::<AccountLink>().ok()?.resumes))
        .collect()
}

fn irreconcilable() -> Error {
    let message = "the server went back to an earlier state, and does not take this account's changes back: its name \
                   or its recovery has changed there since. This device keeps its history. Restore into a new folder \
                   with the secret that works now, or ask the server's operator";
    Error::new(ErrorKind::Tampered, message)
}

impl Client {
    pub(super) async fn heal_own_account(&self) -> Result<()> {
        if !self.compare_own_account().await? {
            self.put_back_own_links().await?;
            self.compare_own_account().await?;
        }
        Ok(())
    }

    /// Whether the server knows this device, and has the newest link that it has seen.
    async fn compare_own_account(&self) -> Result<bool> {
        let (own, vault) = self
            .read(|tx| Ok((tx.own()?, tx.vault_stamp()?.version)))
            .await?;
        match self
            .call(&GetAccountState {
                known: own.length(),
            })
            .await
        {
            Ok(state) if state.links.links.first().map(link_hash) == Some(own.head().hash) => {
                let version = state.vault.as_ref().map_or(0, |vault| vault.version);
                let compare_vault = move |tx: &Tx<'_>| {
                    if version < vault {
                        return tx.note_loss();
                    }
                    // The same version may be another vault, so it is merged again.
                    tx.set(state::VAULT_VERSION, &vault.saturating_sub(1))?;
                    tx.add_account_state(&state, &tx.me.device, None)?
                };
                self.write(compare_vault).await.map(|()| true)
            }
            // The server may have lost this device, or let one that it had removed remove it in
            // turn.
            Err(error)
                if !error.is(RefusalCode::NotSignedIn) && !error.is(RefusalCode::DeviceRemoved) =>
            {
                Err(error)
            }
            _ => Ok(false),
        }
    }

    async fn put_back_own_links(&self) -> Result<()> {
        let (own, mut is_taken) = (self.read(|tx| tx.own()).await?, true);
        for request in self.read(|tx| tx.own_resumption(true)).await? {
            is_taken = is_taken && self.offer(&request).await?;
        }
        if !is_taken {
            self.write(|tx| tx.note_loss()).await?;
            return Err(irreconcilable());
        }
        let (server, device) = (self.0.session.server(), self.0.me.device.clone());
        let fetched = Fetched::verify(&server, own.id(), own.head(), device, None).await?;
        self.write(move |tx| tx.adopt_own(&fetched)).await
    }

    /// A contact may have put this account's links back, and has none of its envelopes.
    pub(crate) async fn put_back_escrows(&self) -> Result<()> {
        for request in self.read(|tx| tx.own_resumption(false)).await? {
            self.offer(&request).await?;
        }
        Ok(())
    }

    pub(super) async fn heal_other_accounts(&self) -> Result<()> {
        let (seen, mut lacking) = self
            .read(|tx| {
                let others = tx.accounts(
                    tx.all("SELECT id FROM accounts WHERE id != ?", &[&tx.me.account])?,
                )?;
                let seen = others.iter().map(|(id, chain)| SeenAccount {
                    account: *id,
                    head: chain.head(),
                });
                Ok((
                    Vec::from_iter(seen),
                    BTreeSet::from_iter(tx.all("SELECT account FROM lost_account_links", &[])?),
                ))
            })
            .await?;
        let mut is_lost = false;
        for some in seen.chunks(limits::ITEMS_PER_REQUEST) {
            let same = self
                .call(&Compare {
                    accounts: some.to_vec(),
                    rows: Vec::new(),
                })
                .await?
                .accounts;
            for (seen, _) in some.iter().zip(same).filter(|(_, is_same)| !is_same) {
                lacking.insert(seen.account);
                is_lost = true;
            }
        }
        if is_lost {
            self.write(|tx| tx.note_loss()).await?;
        }
        for account in lacking {
            self.heal_other_account(account).await?;
        }
        Ok(())
    }

    async fn heal_other_account(&self, account: AccountId) -> Result<()> {
        let mut shown = self.whole_chain(account).await?;
        let seen = with_inner_links(self.read(move |tx| tx.every_link_seen(account)).await?);
        let (mut has_grown, known) = (false, shown.as_ref().map(|(chain, _)| chain));
        // One at a time: the server refuses a change of recovery from all but the account's own
        // devices.
        for link in seen
            .into_iter()
            .filter(|link| known.is_none_or(|chain| !chain.knows_link(link)))
        {
            let (sql, generation) = (
                "SELECT box FROM person_boxes WHERE generation = ?",
                link_hash(&link),
            );
            let boxes = self.read(move |tx| tx.all(sql, &[&generation])).await?;
            has_grown |= self
                .offer(&ResumeAccount {
                    account,
                    links: vec![link],
                    boxes,
                    escrows: Vec::new(),
                })
                .await?;
        }
        if has_grown {
            shown = self.whole_chain(account).await?;
        }
        let Some((chain, links)) = shown else {
            return Ok(());
        };
        self.write(move |tx| tx.adopt_other(&chain, &links)).await
    }

    /// The server's, unless it has none that verifies.
    async fn whole_chain(&self, account: AccountId) -> Result<Option<(AccountChain, Vec<Signed>)>> {
        let (mut chain, mut links) = (None::<AccountChain>, Vec::new());
        loop {
            let known = links.len() as u32;
            let request = GetChains {
                accounts: vec![KnownAccount { account, known }],
                conversations: Vec::new(),
            };
            let mut reply = self.call(&request).await?;
            for link in reply
                .accounts
                .pop()
                .unwrap_or_default()
                .links
                .into_iter()
                .skip(known.min(1) as usize)
            {
                let verdict = match &mut chain {
                    Some(chain) => chain.extend(&link),
                    None => AccountChain::verify(account, std::slice::from_ref(&link))
                        .map(|first| chain = Some(first)),
                };
                if verdict.is_err() {
                    return Ok(None);
                }
                links.push(link);
            }
            if !reply.more || links.len() as u32 == known {
                return Ok(chain.map(|chain| (chain, links)));
            }
        }
    }
}

impl Tx<'_> {
    fn stored_links(&self, account: AccountId) -> Result<Vec<Signed>> {
        self.all(
            "SELECT link FROM account_links WHERE account = ? ORDER BY position",
            &[&account],
        )
    }

    pub(crate) fn lost_account_links(&self, account: AccountId) -> Result<Vec<Signed>> {
        self.all(
            "SELECT link FROM lost_account_links WHERE account = ? ORDER BY rowid",
            &[&account],
        )
    }

    fn every_link_seen(&self, account: AccountId) -> Result<Vec<Signed>> {
        Ok([
            self.stored_links(account)?,
            self.lost_account_links(account)?,
        ]
        .concat())
    }

    /// The envelopes that work, each holder's newest box, and perhaps every link, in as few
    /// requests as hold them.
    fn own_resumption(&self, with_links: bool) -> Result<Vec<ResumeAccount>> {
        let own = self.own()?;
        let mut bare = ResumeAccount {
            account: own.id(),
            ..ResumeAccount::default()
        };
        for holder in own.active_holders() {
            bare.escrows.extend(
                self.one::<Signed>("SELECT escrow FROM escrows WHERE holder = ?", &[&holder.id])?,
            );
            let boxes = self.all::<Signed>(
                "SELECT box FROM person_boxes WHERE recipient = ?",
                &[&holder.id],
            )?;
            let started = |it: &Signed| {
                Some(
                    own.generation(it.unverified::<PersonBox>().ok()?.generation)?
                        .position,
                )
            };
            bare.boxes.extend(boxes.into_iter().max_by_key(started));
        }
        let links = if with_links {
            with_inner_links(self.stored_links(own.id())?)
        } else {
            Vec::new()
        };
        // Filled from the end, so that a change of recovery travels with those that follow it.
        let (mut requests, mut room) = (vec![bare.clone()], limits::REQUEST_BYTES / 2);
        for link in links.into_iter().rev() {
            if room == 0 {
                requests.push(bare.clone());
                room = limits::REQUEST_BYTES / 2;
            }
            room = room.saturating_sub(link.encoded_len());
            requests
                .last_mut()
                .into_iter()
                .for_each(|request| request.links.push(link.clone()));
        }
        requests
            .iter_mut()
            .for_each(|request| request.links.reverse());
        requests.reverse();
        Ok(requests)
    }

    /// Drops the links from the first that `chain` does not share.
    fn fall_back_to(&self, chain: &AccountChain) -> Result<()> {
        let seen = self.account(chain.id())?;
        let links = seen.iter().flat_map(|seen| seen.links()).zip(chain.links());
        let shared = links
            .take_while(|(seen, shown)| seen.hash == shown.hash)
            .count();
        self.cache.borrow_mut().accounts.remove(&chain.id());
        self.run(
            "DELETE FROM account_links WHERE account = ? AND position >= ?",
            &[&chain.id(), &shared],
        )?;
        self.unsettle_dropped_links()
    }

    /// Only a chain that has every link seen here takes the place of this account's, so no removal
    /// is undone.
    fn adopt_own(&self, fetched: &Fetched) -> Result<()> {
        let (own, chain) = (self.own()?, &fetched.chain);
        let has_all = (0..).zip(own.links()).all(|(position, link)| {
            chain.knows(&Head {
                position,
                hash: link.hash,
            })
        });
        ensure(
            has_all && !self.overrules_seen_removal(&own, chain)?,
            ErrorKind::Tampered,
            irreconcilable().to_string(),
        )?;
        if chain.contains(&own.head()) {
            return Ok(());
        }
        let vault = self
            .get(state::VAULT_GENERATION)?
            .and_then(|at| chain.generation(own.generation_at(at).id));
        self.set(
            state::VAULT_GENERATION,
            &vault.map_or(0, |generation| generation.position),
        )?;
        // They are forgotten again as the server's links are added, and show until then that this
        // device has seen them.
        for link in self.stored_links(own.id())? {
            let link_head = Head {
                position: link
                    .unverified::<AccountLink>()
                    .unwrap_or_default()
                    .position,
                hash: link_hash(&link),
            };
            if !chain.contains(&link_head) {
                for seen in with_inner_links(vec![link]) {
                    self.run(
                        "INSERT INTO lost_account_links VALUES (?, ?)",
                        &[&own.id(), &seen],
                    )?;
                }
            }
        }
        self.fall_back_to(chain)?;
        self.note_loss()?;
        fetched.keep_in(self)
    }

    /// Takes the server's chain of someone else, and sets aside the links that it lacks.
    fn adopt_other(&self, chain: &AccountChain, links: &[Signed]) -> Result<()> {
        let account = chain.id();
        if let Some(seen) = self.account(account)?
            && self.overrules_seen_removal(&seen, chain)?
        {
            self.note_changed(chain.name().as_str(), account)?;
        }
        for link in self
            .stored_links(account)?
            .iter()
            .filter(|link| !chain.knows_link(link))
        {
            self.run(
                "INSERT INTO lost_account_links VALUES (?, ?)",
                &[&account, link],
            )?;
        }
        self.fall_back_to(chain)?;
        let links = heirloom_protocol::wire::AccountLinks {
            account,
            first: 0,
            links: links.to_vec(),
        };
        self.add_account_links(&links).map(drop)
    }

    /// Keeps the box of someone else's key for their recovery holder, in case the server loses it.
    pub(crate) fn keep_contacts_box(&self, signed: &Signed) -> Result<()> {
        let PersonBox {
            account,
            generation,
            recipient,
            ..
        } = signed.unverified().unwrap_or_default();
        let sql = "SELECT 1 FROM person_boxes WHERE generation = ? AND recipient = ?";
        let is_new = account != self.me.account && !self.any(sql, &[&generation, &recipient])?;
        if is_new
            && self
                .account(account)?
                .is_some_and(|chain| chain.check_person_box(signed).is_ok())
        {
            self.run(
                "INSERT INTO person_boxes VALUES (?, ?, ?)",
                &[&generation, &recipient, signed],
            )?;
        }
        Ok(())
    }

    /// Forgets the lost links that are back. What waited for the devices in them can then follow.
    pub(crate) fn note_resumed(&self, chain: &AccountChain) -> Result<()> {
        for link in self
            .lost_account_links(chain.id())?
            .iter()
            .filter(|link| chain.knows_link(link))
        {
            self.run(
                "DELETE FROM lost_account_links WHERE account = ? AND link = ?",
                &[&chain.id(), link],
            )?;
            let sql = "INSERT OR IGNORE INTO chores SELECT id, ?1, 0 FROM conversations c
                       WHERE EXISTS (SELECT 1 FROM lost_links WHERE conversation = c.id)
                       OR EXISTS (SELECT 1 FROM messages WHERE conversation = c.id AND seq >= ?2)";
            self.run(sql, &[&(Chore::PutBack as i64), &super::KEPT])?;
        }
        Ok(())
    }

    /// The holders that this device has seen removed in links that the server's chain lacks, and
    /// any that they added.
    pub(crate) fn lost_removals(&self, chain: &AccountChain) -> Result<BTreeSet<HolderId>> {
        let (mut removed, mut fork) = (BTreeSet::new(), u32::MAX);
        for link in with_inner_links(self.lost_account_links(chain.id())?)
            .iter()
            .flat_map(Signed::unverified::<AccountLink>)
        {
            fork = fork.min(link.position);
            removed.extend(
                chain
                    .holders()
                    .map(|holder| holder.id)
                    .filter(|_| link.deletes_account()),
            );
            removed.extend(link.remove);
        }
        Ok(chain.descendants(removed, |holder| holder.added >= fork))
    }

    /// Whether the server's chain still has a holder that one of those stands for.
    pub(crate) fn lacks_a_removal(&self, chain: &AccountChain) -> Result<bool> {
        Ok(self
            .lost_removals(chain)?
            .into_iter()
            .any(|id| chain.holder(id).is_some_and(|holder| holder.is_active())))
    }

    /// The user accepts the server's chain, as long as it has none of the very holders that were
    /// removed.
    pub(crate) fn give_up_lost_links(&self, chain: &AccountChain) -> Result<()> {
        let lost = with_inner_links(self.lost_account_links(chain.id())?);
        let mut removed = lost
            .iter()
            .flat_map(Signed::unverified::<AccountLink>)
            .flat_map(|link| link.remove);
        let advice = "the server has lost this contact's removal of a device or secret; wait for one of their devices \
                      to put it back, or ask them to remove it again";
        ensure(
            !removed.any(|id| chain.holder(id).is_some_and(|it| it.is_active())),
            ErrorKind::KeyChanged,
            advice,
        )?;
        self.run(
            "DELETE FROM lost_account_links WHERE account = ?",
            &[&chain.id()],
        )
        .map(drop)
    }
}
