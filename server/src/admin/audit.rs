//! Checks a database with no secret: chains, boxes and rosters here, and rows in `audit_rows.rs`.

use std::{
    collections::{BTreeSet, HashSet},
    fmt::Display,
    sync::Arc,
};

use heirloom_protocol::{
    AccountId, ConversationId, HolderId,
    account::AccountChain,
    conversation::{Accounts, ConversationChain},
    crypto::VerifyingKey,
    wire::{AccountLink, Escrow, HolderKind, Release},
};

use super::audit_rows;
use crate::{
    failure::Outcome,
    store::{AccountRecords, Budget, ConversationRecords, Store, released_name},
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
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The id of the account, the conversation or the attachment.
    pub subject: String,
    /// What is wrong.
    pub problem: String,
    /// The server checked this record when it took it, so no client can be the cause.
    pub(super) is_damage: bool,
}

/// One key, boxed to one recipient.
#[derive(Debug)]
#[non_exhaustive]
pub struct Grant {
    /// `person`, `epoch`, or `share` for a guardian's share.
    pub key: &'static str,
    /// The account's name, or the conversation's id.
    pub of: String,
    /// The position of the link that started the key, or that added the share's set.
    pub position: u32,
    /// A holder as `kind:id`, or a member's or guardian's name.
    pub to: String,
    /// Who signed the box: a holder as `kind:id`, or `name/device:id`.
    pub by: String,
}

impl Audit {
    pub(super) fn find(&mut self, subject: impl Display, problem: impl Display) {
        self.findings.push(Finding {
            subject: subject.to_string(),
            problem: problem.to_string(),
            is_damage: false,
        });
    }

    pub(super) fn find_damage(&mut self, subject: impl Display, problem: impl Display) {
        self.findings.push(Finding {
            subject: subject.to_string(),
            problem: problem.to_string(),
            is_damage: true,
        });
    }

    /// The server takes an ordinary link only with its boxes and envelopes. A link that is put back
    /// after a rollback may come without them.
    fn find_lacking(&mut self, subject: impl Display, problem: String, was_resumed: bool) {
        if was_resumed {
            self.find(subject, problem);
        } else {
            self.find_damage(subject, problem);
        }
    }
}

type Granted<'a> = &'a mut (dyn FnMut(Grant) + Send);

pub(super) async fn run(store: &dyn Store, granted: Granted<'_>) -> Outcome<Audit> {
    let (mut audit, mut accounts) = (Audit::default(), Accounts::new());
    let release_keys = store.release_keys().await?;
    for loss in store.lost_records().await? {
        audit.find_damage(loss.subject, loss.problem);
    }
    let mut sets = Vec::new();
    for id in store.all_accounts().await? {
        audit.accounts += 1;
        let records = store.account_records(id).await?;
        match AccountChain::verify(id, &records.links) {
            Ok(chain) => {
                check_account(&mut audit, &chain, &records, &release_keys, granted);
                let escrows = records.escrows.iter().flat_map(|it| chain.check_escrow(it));
                sets.extend(escrows.filter(|escrow| escrow.shares.is_some()));
                accounts.insert(id, Arc::new(chain));
            }
            Err(invalid) => audit.find_damage(id, format!("the account's chain fails: {invalid}")),
        }
    }
    for escrow in &sets {
        list_shares(escrow, &accounts, granted);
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
                audit.find_damage(id, format!("the link in row {} fails: {invalid}", row.seq));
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

/// A holder as `kind:id`.
fn describe(chain: &AccountChain, id: HolderId) -> String {
    let kind = match chain.holder(id).map(|holder| holder.kind) {
        Some(HolderKind::Code) => "code",
        Some(HolderKind::Passphrase) => "passphrase",
        Some(HolderKind::Guardians) => "guardians",
        Some(HolderKind::Heir) => "heir",
        Some(HolderKind::Reader) => "reader",
        _ => "device",
    };
    format!("{kind}:{id}")
}

/// Lists the guardians to whom a set's shares are boxed. Its other shares are on sheets.
fn list_shares(escrow: &Escrow, accounts: &Accounts, granted: Granted<'_>) {
    let owner = &accounts[&escrow.account];
    for sealed in escrow.shares.iter().flat_map(|shares| &shares.boxes) {
        let guardian = accounts.get(&sealed.guardian);
        granted(Grant {
            key: "share",
            of: owner.name().to_string(),
            position: owner.holder(escrow.holder).map_or(0, |set| set.added),
            to: guardian.map_or(sealed.guardian.to_string(), |it| it.name().to_string()),
            by: describe(owner, escrow.holder),
        });
    }
}

fn check_account(
    audit: &mut Audit,
    chain: &AccountChain,
    records: &AccountRecords,
    release_keys: &[VerifyingKey],
    granted: Granted<'_>,
) {
    let id = chain.id();
    let name = chain.name().as_str();
    if records.name != name && records.name != released_name(name, chain.id()) {
        audit.find_damage(
            id,
            "the account is filed under a name that is not its chain's",
        );
    }
    if !chain
        .active_holders()
        .map(|holder| holder.id)
        .eq(records.active_holders.iter().copied())
    {
        audit.find_damage(id, "the holders that may sign in are not the chain's");
    }
    // A deleted account's log and boxes are dropped.
    let (first, last) = (records.log_numbers.start(), records.log_numbers.end());
    if !chain.is_deleted() && records.log_entries != last - first + 1 {
        audit.find_damage(
            id,
            format!(
                "the log has {} entries, numbered from {first} to {last}",
                records.log_entries
            ),
        );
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
            audit.find(
                id,
                format!(
                    "link {} has a release that this server did not sign",
                    link.position
                ),
            );
        }
    }
    let describe = |id| describe(chain, id);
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
            Err(invalid) => audit.find_damage(id, format!("a person key's box fails: {invalid}")),
        }
    }
    let escrows: Vec<_> = records
        .escrows
        .iter()
        .flat_map(|it| chain.check_escrow(it))
        .collect();
    let limited = chain.holders().filter(|holder| holder.kind.is_limited());
    if !limited
        .map(|it| it.id)
        .eq(records.limited_holders.iter().copied())
    {
        audit.find_damage(id, "the holders that may only fetch are not the chain's");
    }
    let lookups: BTreeSet<_> = escrows.iter().filter_map(|it| it.lookup).collect();
    if escrows.len() != records.escrows.len() {
        audit.find_damage(id, "an escrow is not its holder's");
    } else if !lookups.iter().eq(&records.lookups) {
        audit.find_damage(id, "an envelope is not filed where its code looks for it");
    }
    for holder in chain.active_holders() {
        // After a resume link the next holder to appear makes a key for all.
        let is_resumed = chain
            .links()
            .last()
            .is_some_and(|link| link.origin != link.hash);
        if !is_resumed && !boxed.contains(&(holder.id, chain.current_generation().id)) {
            let holder = describe(holder.id);
            let problem = format!("{holder} has no box of the current person key");
            audit.find_lacking(id, problem, chain.was_resumed());
        }
        if holder.is_method() && !escrows.iter().any(|it| it.holder == holder.id) {
            let problem = format!("{} has no envelope", describe(holder.id));
            audit.find_lacking(id, problem, chain.was_resumed());
        }
    }
    for invalid in records
        .marks
        .iter()
        .filter_map(|mark| chain.check_mark(mark).err())
    {
        audit.find(id, format!("a mark fails: {invalid}"));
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
        audit.find_damage(id, "the members that it delivers to are not the chain's");
    }
    let readers: HashSet<_> = records.spans.iter().map(|(account, _)| *account).collect();
    for (account, _) in chain.members().filter(|(it, _)| !readers.contains(it)) {
        audit.find_damage(
            id,
            format!("{} is a member, and may read no row", name(account)),
        );
    }
    for (account, _) in records
        .spans
        .iter()
        .filter(|(account, span)| !chain.readable(*account).contains(span))
    {
        audit.find_damage(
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
            Err(invalid) => audit.find_damage(id, format!("an epoch key's box fails: {invalid}")),
        }
    }
    let was_resumed = chain.epochs().iter().any(|epoch| epoch.lost.is_some());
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
                let problem = format!("{} has no box for epoch {}", name(account), epoch.position);
                audit.find_lacking(id, problem, was_resumed);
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
