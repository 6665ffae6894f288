//! Accounts that are cheap enough to make by the thousand, because they store nothing.

use std::sync::Arc;

use heirloom_client_core::hazmat::{EpochKey, HolderKey, PersonKey};
use heirloom_protocol::{
    ConversationId, Hash, MessageId, Record, VERSION,
    account::AccountChain,
    conversation::{direct_id, link_hash},
    crypto::Secret,
    wire::*,
};

use crate::Api;

/// The characters of text in each message.
pub const PAYLOAD_BYTES: usize = 400;

/// An account with one device and no folder.
pub struct Puppet {
    pub api: Api,
    chain: AccountChain,
    device: Arc<HolderKey>,
}

/// A direct conversation.
pub struct Room {
    pub id: ConversationId,
    epoch: Hash,
    key: EpochKey,
    checkpoint: Checkpoint,
}

impl Puppet {
    pub async fn sign_up(api: &Api) -> Self {
        let (device, person) = (
            Arc::new(HolderKey::new(&Secret::random(), HolderKind::Device)),
            PersonKey::new(Secret::random()),
        );
        let server = api.call(&GetInfo {}).await.unwrap().server;
        let link = AccountLink {
            version: VERSION,
            founding: Some(Founding {
                name: format!("puppet{}", fastrand::u64(..)),
                server,
            }),
            signer: device.id,
            add: vec![NewHolder {
                enrolment: device.founding_enrolment(device.id),
                sealed_name: None,
            }],
            generation: Some(person.generation(Hash::default(), &[])),
            ..AccountLink::default()
        };
        let link = link.sign(&device.signing);
        let chain = AccountChain::start(&link).unwrap();
        let boxes = chain
            .holders()
            .map(|holder| person.box_to(chain.id(), chain.head().hash, holder, &device))
            .collect();
        api.call(&ExtendAccount {
            link,
            boxes,
            ..ExtendAccount::default()
        })
        .await
        .unwrap();
        Self {
            api: api.signed_in(chain.id(), &device).await,
            chain,
            device,
        }
    }

    pub fn name(&self) -> &str {
        self.chain.name().as_str()
    }

    pub async fn meet(&self, other: &Self) -> Room {
        let (account, key) = (self.chain.id(), EpochKey::new(Secret::random()));
        let (id, both) = (
            direct_id(account, other.chain.id()),
            [&self.chain, &other.chain],
        );
        let link = ConversationLink {
            version: VERSION,
            conversation: Some(id),
            account,
            device: self.device.id,
            set: both
                .map(|it| Member {
                    account: it.id(),
                    role: Role::Member.into(),
                    head: it.head(),
                })
                .into(),
            commitment: Some(key.commitment(Hash::default())),
            ..ConversationLink::default()
        };
        let link = link.sign(&self.device.signing);
        let epoch = link_hash(&link);
        let boxes = both
            .map(|to| key.box_to((id, epoch), to, (account, &self.device)))
            .into();
        let row = self
            .api
            .call(&ExtendConversation { link, boxes })
            .await
            .unwrap();
        Room {
            id,
            epoch,
            key,
            checkpoint: Checkpoint {
                seq: row.seq,
                hash: row.hash_after(),
                verified_from: 1,
            },
        }
    }

    /// A message as the SDK would seal it.
    pub fn seal(&self, room: &Room) -> SealedMessage {
        let header = Header {
            version: VERSION,
            conversation: room.id,
            epoch: room.epoch,
            account: self.chain.id(),
            device: self.device.id,
            id: MessageId::random(),
            checkpoint: room.checkpoint,
            ..Header::default()
        };
        let text = std::iter::repeat_with(fastrand::alphanumeric)
            .take(PAYLOAD_BYTES)
            .collect();
        let composed_at = heirloom_protocol::Clock::default().now();
        let body = Body {
            composed_at,
            content: Some(body::Content::Text(text)),
            ..Body::default()
        };
        room.key.seal_message(header, &body, &self.device)
    }

    /// Every message in its log, read afresh. It fails on a gap in the log's numbers.
    pub async fn logged(&self, mut visit: impl FnMut(ConversationRow)) {
        let mut after = Cursor::default();
        loop {
            let log = self.api.call(&GetLog { after, limit: None }).await.unwrap();
            for Entry { cursor, what } in log.entries {
                assert_eq!(cursor.number, after.number + 1, "the log has a gap");
                after = cursor;
                match what {
                    Some(entry::What::Row(it)) if !it.row.is_link => visit(it),
                    _ => {}
                }
            }
            if !log.more {
                return;
            }
        }
    }
}
