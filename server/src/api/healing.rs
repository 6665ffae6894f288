//! Taking back the conversation links and messages that a restore from a backup lost.
//!
//! A lost link comes with this server's own word that it took the link once. Accounts' links are in
//! `account_links.rs`.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, BlobId, Hash, Record, account, blob,
    conversation::{self, Accounts, ConversationChain},
    limits,
    message::{self, Claim},
    wire::*,
};

use super::{
    chains::account_chains,
    conversations::{extension, stored_chain},
};
use crate::{
    failure::{Outcome, require},
    node::Node,
    store::{Budget, Caller, LostMessages},
};

/// A file and its thumbnail.
const BLOBS_PER_MESSAGE: usize = 2;

pub(super) fn acceptance(node: &Node, link: Hash) -> Signed {
    Acceptance {
        link,
        at: Some(node.now()),
    }
    .sign(&node.key.release)
}

pub(super) async fn compare(
    node: Arc<Node>,
    caller: Caller,
    request: Compare,
) -> Outcome<Comparison> {
    require(
        request.accounts.len().max(request.rows.len()) <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let mut comparison = Comparison::default();
    for SeenAccount { account, head } in request.accounts {
        let stored = node
            .store
            .account_links(&[(account, head.position)], &mut Budget::bytes(1))
            .await?;
        let link = stored.first().and_then(|stored| stored.links.first());
        comparison
            .accounts
            .push(link.map(account::link_hash) == Some(head.hash));
    }
    for SeenRow {
        conversation,
        seq,
        hash,
    } in request.rows
    {
        let range = Range {
            conversation,
            lowest: seq,
            highest: seq,
        };
        let pages = match node
            .store
            .pages(caller, &[range], &mut Budget::page())
            .await
        {
            Err(failure) if failure == RefusalCode::NotAMember.into() => Vec::new(),
            pages => pages?,
        };
        comparison.rows.push(
            pages
                .first()
                .and_then(|page| page.rows.first())
                .map(Row::hash_after)
                == Some(hash),
        );
    }
    Ok(comparison)
}

/// The caller need not be a member: it may be one of these links that made it one.
pub(super) async fn resume_conversation(
    node: Arc<Node>,
    caller: Caller,
    request: ResumeConversation,
) -> Outcome<Done> {
    require(
        request.links.len() <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let (mut chain, mut last_seq) = stored_chain(&node, request.conversation).await?;
    for lost in request.links {
        let hash = conversation::link_hash(&lost);
        if chain.known_epoch(hash).is_some() {
            continue;
        }
        node.accepting_keys().check_accepted(&lost, hash)?;
        let named: Vec<_> = conversation::accounts_needed(&lost.unverified()?)
            .map(|(account, _)| account)
            .collect();
        let accounts = account_chains(
            &node,
            named.into_iter().chain(chain.members().map(|it| it.0)),
        )
        .await?;
        let link = chain.resume_link(&lost, &accounts, |account| {
            last_living_head(&accounts, account)
        })?;
        let signed = link.sign(&node.key.release);
        let epoch = chain.extend(&signed, last_seq + 1, &accounts)?.id;
        let signed = signed.endorsed(acceptance(&node, epoch));
        let extension = extension(&chain, (signed, &link), Vec::new(), &accounts);
        last_seq = node
            .store
            .extend_conversation(caller, &extension)
            .await?
            .seq;
    }
    Ok(Done {})
}

fn last_living_head(accounts: &Accounts, account: AccountId) -> Option<Head> {
    let chain = accounts.get(&account)?;
    let position = chain
        .head()
        .position
        .checked_sub(chain.is_deleted().into())?;
    Some(Head {
        position,
        hash: chain.links().get(position as usize)?.hash,
    })
}

/// Unlike a send, it checks signatures: a forgery would take the id of someone else's message.
pub(super) async fn put_back(node: Arc<Node>, caller: Caller, request: PutBack) -> Outcome<Done> {
    require(
        request.messages.len() <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let (chain, last_seq) = stored_chain(&node, request.conversation).await?;
    require(
        chain.seat(caller.account).is_some(),
        RefusalCode::NotAMember,
    )?;
    let headers = request
        .messages
        .iter()
        .map(|it| message::unverified_header(&it.header));
    let headers = headers.collect::<Result<Vec<_>, _>>()?;
    let accounts = account_chains(
        &node,
        headers
            .iter()
            .map(|header| header.account)
            .chain([caller.account]),
    )
    .await?;
    // An author's whole account may be lost, and must not hold up the others.
    let messages = headers
        .into_iter()
        .zip(request.messages)
        .filter(|it| accounts.contains_key(&it.0.account))
        .collect();
    let check = move || check_messages((&chain, last_seq + 1), &accounts, caller, messages);
    let mut lost = tokio::task::spawn_blocking(check).await??;
    let with_bodies = lost
        .messages
        .iter()
        .filter(|(_, message)| message.body.is_some());
    for id in Vec::from_iter(
        with_bodies
            .flat_map(|(verified, _)| verified.header().blobs.iter().take(BLOBS_PER_MESSAGE))
            .copied(),
    ) {
        lost.blobs
            .extend(surviving_size(&node, id).await?.map(|size| (id, size)));
    }
    node.store.put_back(caller, &lost).await.map(|()| Done {})
}

/// The blob store often outlives the database. Readers check what it has.
async fn surviving_size(node: &Node, id: BlobId) -> Outcome<Option<u64>> {
    let (mut present, mut absent) = (
        0,
        blob::part_count(blob::sealed_size(limits::ATTACHMENT_BYTES)),
    );
    if !node.objects.has(id, present).await? {
        // A missing bucket answers as a missing object does.
        node.objects.check().await?;
        return Ok(None);
    }
    while absent - present > 1 {
        let part = present.midpoint(absent);
        *(if node.objects.has(id, part).await? {
            &mut present
        } else {
            &mut absent
        }) = part;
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
    let (epoch, mut claims) = (
        conversation.current().ok_or(RefusalCode::NotAMember)?.id,
        Vec::new(),
    );
    for (header, LostMessage { header: signed, .. }) in &messages {
        let stated = message::unverified_carrier(signed).ok_or(RefusalCode::Malformed)?;
        require(
            (stated.account, stated.device) == (caller.account, caller.holder),
            RefusalCode::NotAllowed,
        )?;
        require(stated.epoch == epoch, RefusalCode::StaleEpoch)?;
        let (author, carrier) = (
            accounts.get(&header.account).ok_or(RefusalCode::NotFound)?,
            accounts.get(&caller.account),
        );
        claims.push(Claim {
            signed,
            seq,
            conversation,
            author,
            carrier: carrier.map(Arc::as_ref),
        });
    }
    let verdicts = message::verify_all(&claims);
    let mut checked = Vec::new();
    for ((verdict, claim), (_, lost)) in verdicts.into_iter().zip(&claims).zip(&messages) {
        let verified = match (&lost.body, &lost.deletion) {
            (Some(body), None) if body.len() <= limits::BODY_BYTES => {
                let verified = verdict?;
                verified.check_body(body)?;
                verified
            }
            (None, Some(deletion)) => {
                let verified = verdict?;
                verified.check_deletion(deletion, conversation, claim.author)?;
                verified
            }
            _ => return Err(RefusalCode::Malformed.into()),
        };
        checked.push((verified, lost.clone()));
    }
    Ok(LostMessages {
        conversation: conversation.id(),
        epoch,
        messages: checked,
        blobs: Default::default(),
    })
}
