//! Conversation chains: the only source of a roster.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId, Invalid,
    conversation::{ConversationChain, accounts_needed, link_hash},
    wire::{ConversationLink, ConversationLinks, EpochBox, Signed},
};

use super::vault::Key;
use crate::{Error, ErrorKind, ProblemKind, Result, error::OrStorage, store::Tx, sync::Chore};

impl Tx<'_> {
    pub(crate) fn conversation(
        &self,
        id: ConversationId,
    ) -> Result<Option<Arc<ConversationChain>>> {
        if let Some(chain) = self.cache.borrow().conversations.get(&id) {
            return Ok(Some(chain.clone()));
        }
        let (mut chain, mut bytes) = (ConversationChain::new(id), 0);
        let sql =
            "SELECT link, seq FROM conversation_links WHERE conversation = ? ORDER BY position";
        self.each(sql, &[&id], |(link, seq): (Signed, u64)| {
            bytes += link.payload.len();
            chain.reload(&link, seq).or_storage().map(|()| true)
        })?;
        let chain = Some(Arc::new(chain)).filter(|chain| chain.length() > 0);
        chain.iter().for_each(|chain| {
            self.cache
                .borrow_mut()
                .keep_conversation(chain.clone(), bytes)
        });
        Ok(chain)
    }

    pub(crate) fn known_conversation(&self, id: ConversationId) -> Result<Arc<ConversationChain>> {
        (self
            .conversation(id)?
            .map_or_else(|| self.lost_conversation(id), |chain| Ok(Some(chain)))?)
        .ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                "there is no such chat; look in the inbox",
            )
        })
    }

    /// The accounts of which this device has too little to check these links and boxes.
    pub(crate) fn accounts_lacking(
        &self,
        got: &ConversationLinks,
        lacking: &mut BTreeSet<AccountId>,
    ) -> Result<()> {
        let known = self
            .conversation(got.conversation)?
            .map_or(0, |chain| chain.length());
        let links = got
            .links
            .iter()
            .filter_map(|row| row.record.unverified::<ConversationLink>().ok());
        for link in links.filter(|link| link.position >= known) {
            for (account, position) in accounts_needed(&link) {
                lacking.extend((self.chain_length(account)? <= position).then_some(account));
            }
            lacking
                .extend((!self.knows_device(link.account, link.device)?).then_some(link.account));
        }
        for sealed in got
            .boxes
            .iter()
            .filter_map(|signed| signed.unverified::<EpochBox>().ok())
        {
            lacking.extend(
                (!self.knows_device(sealed.signer_account, sealed.signer)?)
                    .then_some(sealed.signer_account),
            );
            lacking.extend(
                self.own()?
                    .generation(sealed.generation)
                    .is_none()
                    .then_some(self.me.account),
            );
        }
        Ok(())
    }

    /// Keeps the links that pass, and opens their boxes. A chain is never shortened or rewritten.
    pub(crate) fn add_conversation_links(&self, got: &ConversationLinks) -> Result<()> {
        let id = got.conversation;
        let mut chain = self
            .conversation(id)?
            .unwrap_or_else(|| Arc::new(ConversationChain::new(id)));
        let known = chain.length();
        if got.first > known {
            return Ok(());
        }
        self.cache.borrow_mut().conversations.remove(&id);
        for (position, row) in (got.first..).zip(&got.links) {
            let verdict = match chain.epochs().get(position as usize) {
                Some(seen) if (seen.id, seen.seq) == (link_hash(&row.record), row.seq) => continue,
                Some(_) => Err(Invalid::OutOfOrder),
                None => {
                    let link = row.record.unverified().unwrap_or_default();
                    let accounts =
                        self.accounts(accounts_needed(&link).map(|(account, _)| account))?;
                    Arc::make_mut(&mut chain)
                        .extend(&row.record, row.seq, &accounts)
                        .map(|epoch| !epoch.wanted.is_empty())
                }
            };
            match verdict {
                Ok(wants_boxes) => {
                    self.run(
                        "INSERT INTO conversation_links VALUES (?, ?, ?, ?)",
                        &[&id, &position, &row.seq, &row.record],
                    )?;
                    self.void_rows_after_link(id, position, row.seq)?;
                    if wants_boxes {
                        self.add_chore(id, Chore::Supply, position)?;
                    }
                }
                Err(invalid) => {
                    let kind = if invalid == Invalid::NewerFormat {
                        ProblemKind::NewerFormat
                    } else {
                        ProblemKind::BadLink
                    };
                    self.add_problem(id, row.seq..=row.seq, kind)?;
                    break;
                }
            }
        }
        if chain.length() == 0 {
            return Ok(());
        }
        let bytes = got
            .links
            .iter()
            .skip((known - got.first) as usize)
            .map(|row| row.record.payload.len())
            .sum();
        self.cache
            .borrow_mut()
            .keep_conversation(chain.clone(), bytes);
        if chain.length() > known && !chain.spans(self.me.account).is_empty() {
            self.join(&chain)?;
        }
        // Only a member puts rows back.
        if chain
            .seat(self.me.account)
            .is_some_and(|seat| seat.since.0 >= known)
            && self.keeps_rows(id)?
        {
            self.add_chore(id, Chore::PutBack, 0)?;
        }
        // The device may have the key of a lost link already.
        if chain.epochs()[known as usize..]
            .iter()
            .any(|epoch| epoch.lost.is_some())
        {
            self.update_title(&chain)?;
        }
        got.boxes
            .iter()
            .try_for_each(|signed| self.add_epoch_box(&chain, signed))
    }

    fn join(&self, chain: &ConversationChain) -> Result<()> {
        let other = chain
            .members()
            .map(|(account, _)| account)
            .find(|account| *account != self.me.account);
        let peer = chain.is_direct().then(|| other.unwrap_or(self.me.account));
        self.run(
            "DELETE FROM problems WHERE conversation = ? AND seq = 0 AND kind = ?",
            &[&chain.id(), &ProblemKind::OmittedChat],
        )?;
        if self.run(
            "INSERT OR IGNORE INTO conversations (id, peer) VALUES (?, ?)",
            &[&chain.id(), &peer],
        )? == 0
        {
            return Ok(());
        }
        self.accounts(peer)?
            .values()
            .try_for_each(|peer| self.pin_if_room(peer))?;
        self.vault_default(Key::Conversation(chain.id()), &[1])
    }
}
