//! Checks a database with no secret: chains, boxes and rosters here, and rows in `audit_rows.rs`.

use std::{collections::HashSet, fmt::Display, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId,
    account::AccountChain,
    conversation::{Accounts, ConversationChain},
    crypto::VerifyingKey,
    wire::{AccountLink, HolderKind, Release},
};

use super::audit_rows;
use crate::{
    failure::Outcome,
    store::{AccountRecords, Budget, ConversationRecords, Store},
};

/// What an audit checked and found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// How many accounts it checked.
    pub accounts: u64,
    /// How many conversations it checked.
    pub conversations: u64,
    /// How many rows it checked.
    pub rows: u64,
    /// Empty if all is well.
    pub findings: Vec<Finding>,
}

/// Something that no honest server and client would have stored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The id of the account or conversation.
    pub subject: String,
    /// What is wrong.
    pub problem: String,
}

/// One key, boxed to one recipient.
#[derive(Debug)]
#[non_exhaustive]
pub struct Grant {
    /// `person` or `epoch`.
    pub key: &'static str,
    /// The account's name, or the conversation's id.
    pub of: String,
    /// The position of the link that started the key.
    pub position: u32,
    /// A holder as `kind:id`, or a member's name.
    pub to: String,
    /// Who signed the box: a holder as `kind:id`, or `name/device:id`.
    pub by: String,
}

impl Audit {
    pub(super) fn find(&mut self, subject: impl Display, problem: impl Display) {
        self.findings.push(Finding {
            subject: subject.to_string(),
            problem: problem.to_string(),
        });
    }
}

type Granted<'a> = &'a mut (dyn FnMut(Grant) + Send);

pub(super) async fn run(store: &dyn Store, granted: Granted<'_>) -> Outcome<Audit> {
    let (mut audit, mut accounts) = (Audit::default(), Accounts::new());
    let release_keys = store.release_keys().await?;
    for id in store.all_accounts().await? {
        audit.accounts += 1;
        let records = store.account_records(id).await?;
        match AccountChain::verify(id, &records.links) {
            Ok(chain) => {
                check_account(&mut audit, &chain, &records, &release_keys, granted);
                accounts.insert(id, Arc::new(chain));
            }
            Err(invalid) => audit.find(id, format!("the account's chain fails: {invalid}")),
        }
    }
    for id in store.all_conversations().await? {
        audit.conversations += 1;
        // The server may be running: rows after this moment are left for the next audit.
        let records = store.conversation_records(id).await?;
        let mut chain = ConversationChain::new(id);
        for row in store
            .whole_chain(id)
            .await?
            .0
            .iter()
            .filter(|row| row.seq <= records.last_seq)
        {
            if chain.extend(&row.record, row.seq, &accounts).is_ok() {
                continue;
            }
            let named = row.record.unverified().unwrap_or_default();
            refresh(
                store,
                &mut accounts,
                heirloom_protocol::conversation::accounts_needed(&named)
                    .map(|it| it.0)
                    .collect(),
            )
            .await?;
            if let Err(invalid) = chain.extend(&row.record, row.seq, &accounts) {
                audit.find(id, format!("the link in row {} fails: {invalid}", row.seq));
                break;
            }
        }
        audit_rows::check(&mut audit, store, &chain, &mut accounts, records.last_seq).await?;
        if check_conversation(
            &mut Audit::default(),
            &chain,
            &records,
            &accounts,
            &mut |_| (),
        ) {
            refresh(
                store,
                &mut accounts,
                records.spans.iter().map(|(account, _)| *account).collect(),
            )
            .await?;
        }
        check_conversation(&mut audit, &chain, &records, &accounts, granted);
    }
    Ok(audit)
}

/// Reads chains again that may have grown since the audit began.
pub(super) async fn refresh(
    store: &dyn Store,
    accounts: &mut Accounts,
    ids: Vec<AccountId>,
) -> Outcome<()> {
    let wanted: Vec<_> = ids.into_iter().map(|id| (id, 0)).collect();
    for stored in store
        .account_links(&wanted, &mut Budget::bytes(usize::MAX))
        .await?
    {
        accounts.extend(
            AccountChain::verify(stored.account, &stored.links)
                .map(|chain| (stored.account, Arc::new(chain))),
        );
    }
    Ok(())
}

fn check_account(
    audit: &mut Audit,
    chain: &AccountChain,
    records: &AccountRecords,
    release_keys: &[VerifyingKey],
    granted: Granted<'_>,
) {
    let mut find = |problem: String| audit.find(chain.id(), problem);
    if records.name != chain.name().as_str() {
        find("the account is filed under a name that is not its chain's".into());
    }
    if !chain
        .active_holders()
        .map(|holder| holder.id)
        .eq(records.active_holders.iter().copied())
    {
        find("the holders that may sign in are not the chain's".into());
    }
    // A deleted account's log and boxes are dropped.
    if !chain.is_deleted() && records.log.0 != records.log.1 {
        find(format!(
            "the log has {} entries, numbered up to {}",
            records.log.0, records.log.1
        ));
    }
    for link in records
        .links
        .iter()
        .filter_map(|link| link.unverified::<AccountLink>().ok())
    {
        if link.release.is_some_and(|it| {
            release_keys
                .iter()
                .all(|key| it.verify::<Release>(key).is_err())
        }) {
            find(format!(
                "link {} has a release that this server did not sign",
                link.position
            ));
        }
    }
    let describe = |id| match chain.holder(id).map(|holder| holder.kind) {
        Some(HolderKind::Code) => format!("code:{id}"),
        Some(HolderKind::Passphrase) => format!("passphrase:{id}"),
        _ => format!("device:{id}"),
    };
    let mut boxed = HashSet::new();
    for signed in &records.boxes {
        match chain.check_person_box(signed) {
            Ok(sealed) => {
                let position = chain
                    .generation(sealed.generation)
                    .map_or(0, |generation| generation.position);
                let (to, by) = (describe(sealed.recipient), describe(sealed.signer));
                granted(Grant {
                    key: "person",
                    of: chain.name().to_string(),
                    position,
                    to,
                    by,
                });
                boxed.insert((sealed.recipient, sealed.generation));
            }
            Err(invalid) => find(format!("a person key's box fails: {invalid}")),
        }
    }
    let escrowed: Vec<_> = records
        .escrows
        .iter()
        .filter_map(|it| Some(chain.check_escrow(it).ok()?.holder))
        .collect();
    if escrowed.len() != records.escrows.len() {
        find("an escrow is not its holder's".into());
    }
    for holder in chain.active_holders() {
        // After a resume link the next holder to appear makes a key for all.
        let is_resumed = chain
            .links()
            .last()
            .is_some_and(|link| link.origin != link.hash);
        if !is_resumed && !boxed.contains(&(holder.id, chain.current_generation().id)) {
            find(format!(
                "{} has no box of the current person key",
                describe(holder.id)
            ));
        }
        if !holder.is_device() && !escrowed.contains(&holder.id) {
            find(format!("{} has no envelope", describe(holder.id)));
        }
    }
    for invalid in records
        .marks
        .iter()
        .filter_map(|mark| chain.check_mark(mark).err())
    {
        find(format!("a mark fails: {invalid}"));
    }
}

/// Returns whether it found anything.
fn check_conversation(
    audit: &mut Audit,
    chain: &ConversationChain,
    records: &ConversationRecords,
    accounts: &Accounts,
    granted: Granted<'_>,
) -> bool {
    let (id, before): (ConversationId, _) = (chain.id(), audit.findings.len());
    let name = |account| {
        accounts
            .get(&account)
            .map_or_else(|| account.to_string(), |chain| chain.name().to_string())
    };
    if !chain
        .members()
        .map(|(account, _)| account)
        .eq(records.members.iter().copied())
    {
        audit.find(id, "the members that it delivers to are not the chain's");
    }
    for (account, _) in records
        .spans
        .iter()
        .filter(|(account, span)| !chain.spans(*account).contains(span))
    {
        audit.find(
            id,
            format!(
                "{} may read rows that the chain does not grant",
                name(*account)
            ),
        );
    }
    let mut boxed = HashSet::new();
    for signed in &records.boxes {
        match chain.check_box(signed, accounts) {
            Ok(sealed) => {
                let position = chain
                    .known_epoch(sealed.epoch)
                    .map_or(0, |epoch| epoch.position);
                let by = format!("{}/device:{}", name(sealed.signer_account), sealed.signer);
                granted(Grant {
                    key: "epoch",
                    of: id.to_string(),
                    position,
                    to: name(sealed.recipient),
                    by,
                });
                boxed.insert((position, sealed.recipient));
            }
            Err(invalid) => audit.find(id, format!("an epoch key's box fails: {invalid}")),
        }
    }
    for epoch in chain
        .epochs()
        .iter()
        .filter(|epoch| epoch.commitment.is_some())
    {
        for (account, _) in chain
            .members_at(epoch.position)
            .filter(|(it, _)| !boxed.contains(&(epoch.position, *it)))
        {
            if !accounts
                .get(&account)
                .is_some_and(|member| member.is_deleted())
            {
                audit.find(
                    id,
                    format!("{} has no box for epoch {}", name(account), epoch.position),
                );
            }
        }
    }
    for signed in &records.markers {
        let reader = signed
            .unverified::<heirloom_protocol::wire::ReadMarker>()
            .ok()
            .and_then(|it| accounts.get(&it.account));
        if !reader.is_some_and(|reader| {
            reader
                .check_marker(signed)
                .is_ok_and(|marker| marker.conversation == id)
        }) {
            audit.find(id, "a read marker is not its reader's");
        }
    }
    audit.findings.len() > before
}
