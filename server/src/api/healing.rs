//! Taking back what a restore from a backup lost.
//!
//! A lost link comes with this server's own word that it took the link once. So it has waited its time and had its
//! invite already, and nobody can pass off as lost a link that they sign today with a key that was removed.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, BlobId, Hash, Record,
    account::{self, AccountChain, holder_id},
    blob,
    conversation::{self, Accounts, ConversationChain},
    crypto::VerifyingKey,
    limits,
    message::{self, Claim},
    wire::*,
};

use super::{
    chains::{account_chain, account_chains},
    conversations::{extension, stored_chain},
};
use crate::{
    failure::{Outcome, require},
    node::Node,
    store::{AccountExtension, Budget, Caller, LostMessages},
};

/// A file and its thumbnail.
const BLOBS_PER_MESSAGE: usize = 2;

pub(super) fn acceptance(node: &Node, link: Hash) -> Signed {
    Acceptance { link }.sign(&node.key.release)
}

fn check_accepted(keys: &[VerifyingKey], signed: &Signed, link: Hash) -> Outcome<()> {
    let is_ours = |it: &Signed| keys.iter().any(|key| it.verify(key) == Ok(Acceptance { link }));
    require(signed.endorsement.as_deref().is_some_and(is_ours), RefusalCode::NotAllowed)
}

pub(super) async fn compare(node: Arc<Node>, caller: Caller, request: Compare) -> Outcome<Comparison> {
    require(request.accounts.len().max(request.rows.len()) <= limits::ITEMS_PER_REQUEST, RefusalCode::TooLarge)?;
    let mut comparison = Comparison::default();
    for SeenAccount { account, head } in request.accounts {
        let stored = node.store.account_links(&[(account, head.position)], &mut Budget::bytes(1)).await?;
        let link = stored.first().and_then(|stored| stored.links.first());
        comparison.accounts.push(link.map(account::link_hash) == Some(head.hash));
    }
    for SeenRow { conversation, seq, hash } in request.rows {
        let range = Range { conversation, lowest: seq, highest: seq };
        let pages = match node.store.pages(caller, &[range], &mut Budget::page()).await {
            Err(failure) if failure == RefusalCode::NotAMember.into() => Vec::new(),
            pages => pages?,
        };
        comparison.rows.push(pages.first().and_then(|page| page.rows.first()).map(Row::hash_after) == Some(hash));
    }
    Ok(comparison)
}

/// Needs no sign-in: the device may be one that the server has lost, and a contact may be the only one who remembers.
pub(super) async fn resume_account(node: Arc<Node>, request: ResumeAccount) -> Outcome<Done> {
    let (stored, keys) = (account_chain(&node, request.account).await?, node.store.release_keys().await?);
    let check = {
        let node = node.clone();
        move || check_account(&node, stored, &keys, request)
    };
    node.store.extend_account(&tokio::task::spawn_blocking(check).await??).await.map(|()| Done {})
}

fn check_account(
    node: &Node,
    stored: Option<AccountChain>,
    keys: &[VerifyingKey],
    ResumeAccount { account, links: offered, boxes, escrows }: ResumeAccount,
) -> Outcome<AccountExtension> {
    require(boxes.len().max(escrows.len()) <= limits::SHORT_LIST, RefusalCode::TooLarge)?;
    let (mut chain, mut links, mut promised) = (stored.clone(), Vec::new(), BTreeSet::new());
    for lost in offered {
        if chain.as_ref().is_some_and(|chain| chain.knows_link(&lost)) {
            continue;
        }
        check_accepted(keys, &lost, account::link_hash(&lost))?;
        let AccountLink { add, remove, .. } = lost.unverified()?;
        let added = add.iter().flat_map(|new| new.enrolment.unverified::<Enrolment>());
        promised.extend(added.filter(|it| it.keys.kind() != HolderKind::Device).map(|it| holder_id(&it.keys)));
        promised.retain(|id| !remove.contains(id));
        links.push(match &mut chain {
            Some(chain) => {
                let link = chain.resume_link(&lost)?.sign(&node.key.release);
                chain.extend(&link)?;
                link.endorsed(acceptance(node, chain.head().hash))
            }
            None => {
                chain = Some(AccountChain::verify(account, std::slice::from_ref(&lost))?);
                lost
            }
        });
    }
    let chain = chain.filter(|chain| chain.server() == node.id).ok_or(RefusalCode::NotFound)?;

    let is_active = |id| chain.holder(id).is_some_and(|holder| holder.is_active());
    let boxes = boxes.into_iter().filter_map(|signed| Some((chain.check_person_box(&signed).ok()?, signed)));
    let boxes: Vec<_> = boxes.filter(|(sealed, _)| is_active(sealed.recipient)).collect();
    let escrows = escrows.into_iter().filter_map(|signed| Some((chain.check_escrow(&signed).ok()?, signed)));
    let escrows: Vec<_> = escrows.filter(|(escrow, _)| is_active(escrow.holder)).collect();
    // An envelope goes only if what replaced it works.
    let ends_one = stored.iter().flat_map(AccountChain::active_holders).any(|it| !it.is_device() && !is_active(it.id));
    let works = |id| escrows.iter().any(|it| it.0.holder == id) && boxes.iter().any(|it| it.0.recipient == id);
    require(!ends_one || chain.is_deleted() || promised.into_iter().all(works), RefusalCode::NotAllowed)?;
    Ok(AccountExtension { chain, links, boxes, escrows, invite: None, request: None })
}

/// The caller need not be a member: it may be one of these links that made it one.
pub(super) async fn resume_conversation(node: Arc<Node>, caller: Caller, request: ResumeConversation) -> Outcome<Done> {
    require(request.links.len() <= limits::ITEMS_PER_REQUEST, RefusalCode::TooLarge)?;
    let ((mut chain, mut last_seq), keys) =
        (stored_chain(&node, request.conversation).await?, node.store.release_keys().await?);
    for lost in request.links {
        let hash = conversation::link_hash(&lost);
        if chain.known_epoch(hash).is_some() {
            continue;
        }
        check_accepted(&keys, &lost, hash)?;
        let named: Vec<_> = conversation::accounts_needed(&lost.unverified()?).map(|(account, _)| account).collect();
        let accounts = account_chains(&node, named.into_iter().chain(chain.members().map(|it| it.0))).await?;
        let link = chain.resume_link(&lost, &accounts, |account| last_living_head(&accounts, account))?;
        let signed = link.sign(&node.key.release);
        let epoch = chain.extend(&signed, last_seq + 1, &accounts)?.id;
        let signed = signed.endorsed(acceptance(&node, epoch));
        let extension = extension(&chain, (signed, &link), Vec::new(), &accounts);
        last_seq = node.store.extend_conversation(caller, &extension).await?.seq;
    }
    Ok(Done {})
}

fn last_living_head(accounts: &Accounts, account: AccountId) -> Option<Head> {
    let chain = accounts.get(&account)?;
    let position = chain.head().position.checked_sub(chain.is_deleted().into())?;
    Some(Head { position, hash: chain.links().get(position as usize)?.hash })
}

/// Unlike a send, it checks signatures: a forgery would take the id of someone else's message.
pub(super) async fn put_back(node: Arc<Node>, caller: Caller, request: PutBack) -> Outcome<Done> {
    require(request.messages.len() <= limits::ITEMS_PER_REQUEST, RefusalCode::TooLarge)?;
    let (chain, last_seq) = stored_chain(&node, request.conversation).await?;
    require(chain.seat(caller.account).is_some(), RefusalCode::NotAMember)?;
    let headers = request.messages.iter().map(|it| message::read_header(&it.header));
    let headers = headers.collect::<Result<Vec<_>, _>>()?;
    let accounts = account_chains(&node, headers.iter().map(|header| header.account).chain([caller.account])).await?;
    // An author's whole account may be lost, and must not hold up the others.
    let messages =
        headers.into_iter().zip(request.messages).filter(|it| accounts.contains_key(&it.0.account)).collect();
    let check = move || check_messages((&chain, last_seq + 1), &accounts, caller, messages);
    let mut lost = tokio::task::spawn_blocking(check).await??;
    let with_bodies = lost.messages.iter().filter(|(_, message)| message.body.is_some());
    for id in Vec::from_iter(with_bodies.flat_map(|(header, _)| header.blobs.iter().take(BLOBS_PER_MESSAGE)).copied()) {
        lost.blobs.extend(surviving_size(&node, id).await?.map(|size| (id, size)));
    }
    node.store.put_back(caller, &lost).await.map(|()| Done {})
}

/// Devices keep no files, but the object store often outlives the database. Readers check what it has.
async fn surviving_size(node: &Node, id: BlobId) -> Outcome<Option<u64>> {
    let (mut present, mut absent) = (0, blob::part_count(blob::sealed_size(limits::ATTACHMENT_BYTES)));
    if !node.objects.has(id, present).await? {
        return Ok(None);
    }
    while absent - present > 1 {
        let part = present.midpoint(absent);
        *(if node.objects.has(id, part).await? { &mut present } else { &mut absent }) = part;
    }
    let last = node.objects.get(id, present).await?;
    Ok(last.map(|last| u64::from(present) * blob::PART_BYTES as u64 + last.len() as u64))
}

fn check_messages(
    (conversation, seq): (&ConversationChain, u64),
    accounts: &Accounts,
    caller: Caller,
    messages: Vec<(Header, LostMessage)>,
) -> Outcome<LostMessages> {
    let (epoch, mut claims) = (conversation.current().ok_or(RefusalCode::NotAMember)?.id, Vec::new());
    for (header, LostMessage { header: signed, .. }) in &messages {
        let stated = message::carrier_of(signed).ok_or(RefusalCode::Malformed)?;
        require((stated.account, stated.device) == (caller.account, caller.holder), RefusalCode::NotAllowed)?;
        require(stated.epoch == epoch, RefusalCode::StaleEpoch)?;
        let (author, carrier) =
            (accounts.get(&header.account).ok_or(RefusalCode::NotFound)?, accounts.get(&caller.account));
        claims.push(Claim { signed, seq, conversation, author, carrier: carrier.map(Arc::as_ref) });
    }
    for ((verified, claim), (_, lost)) in message::verify_all(&claims).into_iter().zip(&claims).zip(&messages) {
        match (&lost.body, &lost.deletion) {
            (Some(body), None) if body.len() <= limits::BODY_BYTES => verified?.check_body(body)?,
            (None, Some(deletion)) => drop(verified?.check_deletion(deletion, conversation, claim.author)?),
            _ => return Err(RefusalCode::Malformed.into()),
        }
    }
    Ok(LostMessages { conversation: conversation.id(), epoch, messages, blobs: Default::default() })
}
