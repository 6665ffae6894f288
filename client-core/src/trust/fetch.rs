//! Asking the server for chains and names.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId, Name, limits,
    wire::{AccountLinks, Chains, FindNames, GetChains, KnownAccount, KnownConversation, Signed},
};

use crate::{Client, Error, ErrorKind, Result, heal::afresh, store::Tx};

impl Tx<'_> {
    /// This account's own chain is left out: it comes with its boxes, through `own_account.rs`.
    fn add_others_links(&self, accounts: &[AccountLinks], recovery_boxes: &[Signed]) -> Result<()> {
        let mut others = accounts.iter().filter(|got| got.account != self.me.account);
        others.try_for_each(|got| self.add_account_links(got).map(drop))?;
        recovery_boxes
            .iter()
            .try_for_each(|signed| self.keep_contacts_box(signed))
    }
}

impl Client {
    /// Checks and keeps chains, first fetching any account chain that their links need.
    pub(crate) async fn learn(&self, chains: Chains) -> Result<()> {
        let chains = Arc::new(chains);
        let add = |is_last_try: bool| {
            let chains = chains.clone();
            self.write(move |tx| {
                tx.add_others_links(&chains.accounts, &chains.recovery_boxes)?;
                let mut lacking = BTreeSet::new();
                chains
                    .conversations
                    .iter()
                    .try_for_each(|got| tx.accounts_lacking(got, &mut lacking))?;
                if lacking.is_empty() || is_last_try {
                    chains
                        .conversations
                        .iter()
                        .try_for_each(|got| tx.add_conversation_links(got))?;
                }
                Ok(lacking)
            })
        };
        let lacking = add(false).await?;
        if !lacking.is_empty() {
            self.fetch_accounts(lacking).await?;
            add(true).await?;
        }
        Ok(())
    }

    /// Brings account chains up to date.
    pub(crate) async fn fetch_accounts(&self, mut ids: BTreeSet<AccountId>) -> Result<()> {
        if ids.remove(&self.account()) {
            self.refresh_account().await?;
        }
        let known = |ids: Vec<AccountId>| {
            self.read(|tx| {
                ids.into_iter()
                    .map(|account| {
                        Ok(KnownAccount {
                            account,
                            known: tx.chain_length(account)?,
                        })
                    })
                    .collect()
            })
        };
        while !ids.is_empty() {
            let asked: Vec<_> = ids
                .iter()
                .copied()
                .take(limits::ITEMS_PER_REQUEST)
                .collect();
            let request = GetChains {
                accounts: known(asked.clone()).await?,
                conversations: Vec::new(),
            };
            let Chains {
                mut accounts,
                more,
                recovery_boxes,
                ..
            } = self.call(&request).await?;
            accounts.retain(|got| ids.contains(&got.account));
            let cut_at = accounts.last().map(|got| got.account).filter(|_| more);
            self.write(move |tx| tx.add_others_links(&accounts, &recovery_boxes))
                .await?;
            let is_cut = cut_at.is_some() && known(asked.clone()).await? != request.accounts;
            finish(&mut ids, &asked, cut_at, is_cut);
        }
        Ok(())
    }

    /// Brings conversation chains up to date.
    pub(crate) async fn fetch_conversations(
        &self,
        mut ids: BTreeSet<ConversationId>,
    ) -> Result<()> {
        let known = |ids: Vec<ConversationId>| {
            self.read(|tx| {
                let known = |conversation| {
                    Ok(KnownConversation {
                        conversation,
                        known: tx.conversation(conversation)?.map_or(0, |it| it.length()),
                    })
                };
                ids.into_iter().map(known).collect()
            })
        };
        while !ids.is_empty() {
            let asked: Vec<_> = ids
                .iter()
                .copied()
                .take(limits::ITEMS_PER_REQUEST)
                .collect();
            let request = GetChains {
                accounts: Vec::new(),
                conversations: known(asked.clone()).await?,
            };
            let chains = self.call(&request).await?;
            let cut_at = chains
                .conversations
                .last()
                .map(|got| got.conversation)
                .filter(|it| chains.more && ids.contains(it));
            self.learn(chains).await?;
            let is_cut = cut_at.is_some() && known(asked.clone()).await? != request.conversations;
            finish(&mut ids, &asked, cut_at, is_cut);
        }
        Ok(())
    }

    /// Asks whom the names belong to, and notes any that is not the one pinned. Unknown names are
    /// left out.
    pub(crate) async fn look_up(&self, names: &[Name]) -> Result<Vec<(Name, AccountId)>> {
        let request = FindNames {
            names: names.iter().map(Name::to_string).collect(),
        };
        let found: BTreeSet<_> = afresh(|| self.call(&request))
            .await?
            .accounts
            .into_iter()
            .take(names.len())
            .collect();
        let names: BTreeSet<_> = names.iter().cloned().collect();
        let asked = names.clone();
        let pinned = self.read(move |tx| {
            asked
                .iter()
                .filter_map(|name| tx.account_named(name.as_str()).transpose())
                .collect()
        });
        self.fetch_accounts(&found | &pinned.await?).await?;
        self.write(move |tx| {
            let mut answers = Vec::new();
            // The name is believed from the chain's first link, not from the server's word.
            for (id, chain) in tx
                .accounts(found)?
                .into_iter()
                .filter(|(_, chain)| names.contains(chain.name()))
            {
                tx.pin_if_new(&chain)?;
                if tx.account_named(chain.name().as_str())? != Some(id) {
                    tx.note_changed(chain.name().as_str(), id)?;
                }
                answers.push((chain.name().clone(), id));
            }
            Ok(answers)
        })
        .await
    }

    /// The account that each name is pinned to, having asked the server and pinned those that are
    /// new.
    pub(crate) async fn resolve_names(&self, names: Vec<Name>) -> Result<Vec<AccountId>> {
        self.look_up(&names).await?;
        let pinned = |tx: &Tx<'_>, name: &Name| {
            tx.account_named(name.as_str())?
                .ok_or_else(|| unknown_name(name))
        };
        self.read(move |tx| names.iter().map(|name| pinned(tx, name)).collect())
            .await
    }
}

pub(crate) fn unknown_name(name: &Name) -> Error {
    Error::new(
        ErrorKind::UnknownName,
        format!("nobody on this server is called {name}; check the spelling"),
    )
}

/// Strikes off what a reply covered. One that was cut is asked again from there, but only if it
/// brought something.
fn finish<T: Ord + Copy>(
    wanted: &mut BTreeSet<T>,
    asked: &[T],
    cut_at: Option<T>,
    made_progress: bool,
) {
    for id in asked
        .iter()
        .take_while(|id| cut_at.is_none_or(|cut| **id < cut || (**id == cut && !made_progress)))
    {
        wanted.remove(id);
    }
}
