//! Puts a conversation's lost links and messages back, in the order that they had. What cannot go
//! back yet, or ever, stays on the device.

use std::collections::HashSet;

use heirloom_protocol::{
    ConversationId, Hash,
    conversation::link_hash,
    wire::{PutBack, RefusalCode, ResumeConversation},
};

use crate::{
    error::{Error, Result},
    flows::{
        context::{Context, tolerate},
        fetch::chain_updates,
        healing::{lost_keys, offers},
        ingest::{backfill, log},
    },
    ledger::{rollback::lost_rows, timeline::markers, trust::chains},
    remote::retry::MOST_CONFLICTS,
    store::{
        self, Tx,
        chores::{Chore, ChoreKind},
        set_aside::LostLink,
    },
};

/// Does this for every conversation that has the chore.
pub(crate) async fn all(cx: Context<'_>) -> Result<()> {
    for chore in cx.db.read(store::chores::all).await? {
        if chore.kind == ChoreKind::PutBack {
            one_conversation(cx, chore).await?;
        }
    }
    Ok(())
}

async fn one_conversation(cx: Context<'_>, chore: Chore) -> Result<()> {
    let id = chore.conversation;
    // What another device has put back takes the place of its copy here as it arrives, and so is
    // not uploaded twice.
    log::read(cx).await?;
    chain_updates::conversations(cx, [id].into()).await?;
    tolerate(backfill::fill_gaps(cx, Some(id), &|_| {}).await)?;

    let progress = || cx.db.read(move |tx| Progress::read(tx, id));
    let mut is_put_off = false;
    loop {
        let before = progress().await?;
        is_put_off |= in_order(cx, id).await?;
        log::read(cx).await?;
        if !progress().await?.allows_more_than(&before) {
            break;
        }
    }
    cx.db
        .write(move |tx| {
            markers::read_again(tx, id)?;
            if !is_put_off {
                store::chores::remove(tx, chore)?;
            }
            Ok(())
        })
        .await
}

/// What is still set aside in a conversation, and whether this account may put it back.
struct Progress {
    links_left: u64,
    has_rows_left: bool,
    /// The position of the link that added this account, if it is a member.
    member_since: Option<u32>,
}

impl Progress {
    fn read(tx: &Tx, id: ConversationId) -> Result<Self> {
        let chain = chains::conversation(tx, id)?;
        Ok(Self {
            links_left: store::set_aside::count_links(tx, id)?,
            has_rows_left: store::set_aside::has_rows(tx, id)?,
            member_since: chain.and_then(|chain| Some(chain.seat(tx.me.account)?.since.0)),
        })
    }

    /// Whether offering everything again may bring back more.
    fn allows_more_than(&self, before: &Self) -> bool {
        // What is left of an earlier rollback may rest on links of a later one.
        let may_links_fit = self.links_left > 0 && self.links_left < before.links_left;
        // The links may have taken this account out and added it again. The rows between them were
        // passed over, since only a member can put a row back.
        let has_joined = self.member_since > before.member_since;
        may_links_fit || (has_joined && self.has_rows_left)
    }
}

/// Offers everything once, messages and links in turn. Returns whether the server put off some
/// deletions for a day.
async fn in_order(cx: Context<'_>, id: ConversationId) -> Result<bool> {
    let boxed = lost_keys::boxed_epochs(cx, id).await?;
    let mut is_put_off = false;
    let mut after = 0;
    loop {
        let lost = cx
            .db
            .read(move |tx| lost_rows::next_links(tx, id, after))
            .await?;
        let before = lost.first().map_or(u64::MAX, |link| link.place);
        is_put_off |= offer_messages(cx, id, after, before).await?;
        let Some(last) = lost.last() else {
            return Ok(is_put_off);
        };
        after = last.place;
        offer_links(cx, id, lost, &boxed).await?;
    }
}

/// `boxed` has the lost epochs whose keys someone has boxed again already.
async fn offer_links(
    cx: Context<'_>,
    id: ConversationId,
    lost: Vec<LostLink>,
    boxed: &HashSet<Hash>,
) -> Result<()> {
    let outer_links: Vec<_> = lost.iter().map(|lost| lost.link.clone()).collect();
    let links = chains::with_inner_links(outer_links, chains::inner_conversation_link);
    let request = |links| ResumeConversation {
        conversation: id,
        links,
    };
    let were_taken = offers::offer(cx, &request(links.clone())).await?;
    if !were_taken && links.len() > 1 {
        // One link that no longer fits must not keep the others out.
        for link in &links {
            offers::offer(cx, &request(vec![link.clone()])).await?;
        }
    }
    let Some(chain) = chain_updates::conversation(cx, id).await? else {
        return Ok(());
    };
    for link in &links {
        let epoch = link_hash(link);
        lost_keys::supply(cx, &chain, epoch, boxed.contains(&epoch)).await?;
    }
    cx.db
        .write(move |tx| {
            for lost in lost {
                if chain.known_epoch(link_hash(&lost.link)).is_some() {
                    store::set_aside::remove_link(tx, id, lost.place)?;
                }
            }
            Ok(())
        })
        .await
}

/// Offers the rows between two places, both left out. Returns whether the server put off some
/// deletions of old messages.
async fn offer_messages(
    cx: Context<'_>,
    id: ConversationId,
    mut after: u64,
    before: u64,
) -> Result<bool> {
    let mut conflicts = 0;
    let mut is_put_off = false;
    while let Some(lost) = cx
        .db
        .read(move |tx| lost_rows::next_messages(tx, id, after, before))
        .await?
    {
        if !lost.messages.is_empty() {
            match offers::offer(
                cx,
                &PutBack {
                    conversation: id,
                    messages: lost.messages,
                },
            )
            .await
            {
                Ok(_) => {}
                Err(error) if error.is(RefusalCode::NeedsProof) => is_put_off = true,
                Err(error) if error.is(RefusalCode::StaleEpoch) => {
                    conflicts += 1;
                    if conflicts > MOST_CONFLICTS {
                        return Err(Error::busy());
                    }
                    chain_updates::conversations(cx, [id].into()).await?;
                    continue;
                }
                Err(error) => return Err(error),
            }
        }
        after = lost.last_place;
    }
    Ok(is_put_off)
}
