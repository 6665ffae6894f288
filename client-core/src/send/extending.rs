//! Boxing a planned link's key to its members, and getting the link accepted.

use heirloom_protocol::{
    ConversationId,
    conversation::{conversation_of, link_hash},
    limits,
    wire::{
        Chains, ConversationLink, ConversationLinks, EpochBox, ExtendConversation, RefusalCode,
        StageBoxes,
    },
};

use super::{Edit, planning::Plan};
use crate::{
    Client, Error, ErrorKind, Result,
    heal::afresh,
    sync::{Delivery, MOST_CONFLICTS},
    threads::{blocking, in_parallel},
};

impl Client {
    /// Returns the conversation's id, which for a new group is known only then.
    pub(crate) async fn extend_conversation(
        &self,
        id: ConversationId,
        edit: Edit,
    ) -> Result<ConversationId> {
        afresh(|| self.try_link(id, &edit)).await
    }

    async fn try_link(&self, id: ConversationId, edit: &Edit) -> Result<ConversationId> {
        self.heal_generation().await?;
        for attempt in 0..MOST_CONFLICTS {
            let newcomers = match edit {
                Edit::FoundDirect(peer) => Some(vec![*peer]),
                Edit::FoundGroup { members, .. } => Some(members.clone()),
                _ => None,
            };
            // A founder has just looked its members up.
            if attempt > 0 || newcomers.is_none() {
                self.refresh_members(id).await?;
            }
            if attempt > 0 {
                let added = if let Edit::Add(added) = edit {
                    Some(added.clone())
                } else {
                    newcomers
                };
                self.fetch_accounts(
                    added
                        .into_iter()
                        .flatten()
                        .chain([self.account()])
                        .collect(),
                )
                .await?;
            }
            let plan = |edit: Edit| self.read(move |tx| tx.plan_link(id, &edit));
            let planned = match plan(edit.clone()).await {
                Err(error) if error.kind() == ErrorKind::UnconfirmedMember => {
                    // The row that confirms them may be one that this device has yet to fetch.
                    self.read_log().await?;
                    self.backfill(Some(id), |_| {}).await?;
                    plan(edit.clone()).await
                }
                planned => planned,
            };
            let Some(plan) = planned? else { return Ok(id) };
            match self.post_link(plan).await {
                Err(error)
                    if error.is(RefusalCode::Conflict) || error.is(RefusalCode::StaleEpoch) => {}
                outcome => return outcome,
            }
        }
        Err(Error::busy())
    }

    /// Brings a conversation's chain, and then its members' chains, up to date.
    pub(crate) async fn refresh_members(&self, id: ConversationId) -> Result<()> {
        self.fetch_conversations([id].into()).await?;
        let chain = self.read(move |tx| tx.conversation(id)).await?;
        self.fetch_accounts(
            chain
                .iter()
                .flat_map(|chain| chain.members())
                .map(|(account, _)| account)
                .collect(),
        )
        .await
    }

    async fn post_link(&self, Plan { link, key }: Plan) -> Result<ConversationId> {
        let stated = link
            .unverified::<ConversationLink>()
            .map_err(|invalid| Error::invalid("the new link", invalid))?;
        let (conversation, epoch) = (conversation_of(&link, &stated), link_hash(&link));
        let (me, device) = (self.account(), self.0.me.device.clone());
        let mut boxes = blocking(move || {
            let Some((key, members)) = key else {
                return Ok(Vec::new());
            };
            Ok(in_parallel(members.into_values().collect(), |member| {
                key.box_to((conversation, epoch), &member, (me, &device))
            }))
        })
        .await?;
        let own = boxes
            .iter()
            .filter(|it| {
                it.unverified::<EpochBox>()
                    .is_ok_and(|it| it.recipient == me)
            })
            .cloned()
            .collect();
        while boxes.len() > limits::BOXES_PER_PART {
            self.call(&StageBoxes {
                epoch,
                boxes: boxes.split_off(boxes.len() - limits::BOXES_PER_PART),
            })
            .await?;
        }
        let advice = "this account has used up its room for changes to the chat, or for adding one of these people to \
                      chats. Ask another member; if a thief used it up, restore with a recovery secret";
        let row = self.call(&ExtendConversation { link, boxes }).await;
        let row =
            row.map_err(|error| error.explain(RefusalCode::TooLarge, ErrorKind::TooLarge, advice))?;

        let links = ConversationLinks {
            conversation,
            first: stated.position,
            links: vec![row.clone()],
            boxes: own,
        };
        let mut delivery = Delivery::default();
        delivery.chains = Some(Chains {
            conversations: vec![links],
            ..Chains::default()
        });
        delivery.rows.push((conversation, row));
        self.take_in(delivery).await?;
        let chain = self.read(move |tx| tx.conversation(conversation)).await?;
        let is_kept = chain.is_some_and(|chain| chain.epoch(epoch).is_some());
        if is_kept {
            Ok(conversation)
        } else {
            Err(Error::tampered(
                "the server acknowledged another link than the one sent",
            ))
        }
    }
}
