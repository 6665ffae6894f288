//! What someone could sign and open with a stolen device's keys.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use heirloom_client_core::{
    AccountId, ConversationId,
    hazmat::{EpochKey, HolderKey, PersonKey, StolenKeys},
};
use heirloom_protocol::{
    Hash, MessageId, Record, VERSION,
    account::AccountChain,
    conversation::{ConversationChain, link_hash},
    crypto::Secret,
    message,
    routes::Request,
    wire::*,
};

use crate::{Api, Phone, Socket, World};

/// Someone with all of one device's keys, and a client of their own that keeps no rules.
pub struct Thief {
    pub keys: StolenKeys,
    pub account: AccountId,
    pub api: Api,
}

impl Deref for Thief {
    type Target = StolenKeys;

    fn deref(&self) -> &StolenKeys {
        &self.keys
    }
}

impl Thief {
    pub async fn of(world: &World, phone: &Phone) -> Self {
        phone.catch_up().await.unwrap();
        let (keys, account) = (phone.steal_keys().await.unwrap(), phone.account());
        Self {
            api: Api::at(&world.url).signed_in(account, &keys.device).await,
            keys,
            account,
        }
    }

    /// With the keys of a device that can no longer sign in.
    pub fn with(world: &World, keys: StolenKeys) -> Self {
        let account = keys
            .accounts
            .values()
            .find(|chain| chain.holder(keys.device.id).is_some())
            .unwrap()
            .id();
        Self {
            api: Api::at(&world.url),
            keys,
            account,
        }
    }

    pub async fn call<R: Request>(&self, request: &R) -> Result<R::Reply, RefusalCode> {
        self.api.call(request).await
    }

    pub async fn socket(&self) -> Socket {
        self.api.socket().await.unwrap()
    }

    pub fn own_chain(&self) -> &Arc<AccountChain> {
        &self.accounts[&self.account]
    }

    /// The account's next link, changing nothing yet.
    pub fn account_link(&self) -> AccountLink {
        let own = self.own_chain();
        let (position, account, previous) = (own.length(), Some(own.id()), Some(own.head().hash));
        AccountLink {
            version: VERSION,
            position,
            account,
            previous,
            signer: self.device.id,
            ..AccountLink::default()
        }
    }

    /// A conversation's next link, changing nothing but the key.
    pub fn conversation_link(&self, id: ConversationId, key: &EpochKey) -> ConversationLink {
        let chain: &ConversationChain = &self.conversations[&id];
        let previous = chain.current().unwrap().id;
        ConversationLink {
            version: VERSION,
            position: chain.length(),
            conversation: Some(id),
            previous: Some(previous),
            account: self.account,
            device: self.device.id,
            commitment: Some(key.commitment(previous)),
            checkpoint: Some(Checkpoint::default()),
            ..ConversationLink::default()
        }
    }

    /// Signs `link`, and boxes to each member the key that `key_for` gives.
    pub fn boxed<'a>(
        &self,
        link: &ConversationLink,
        key_for: impl Fn(AccountId) -> &'a EpochKey,
    ) -> ExtendConversation {
        let (id, signed) = (link.conversation.unwrap(), link.sign(&self.device.signing));
        let place = (id, link_hash(&signed));
        let members = self.conversations[&id].members();
        let boxes = members
            .map(|(to, _)| {
                key_for(to).box_to(place, &self.accounts[&to], (self.account, &self.device))
            })
            .collect();
        ExtendConversation {
            link: signed,
            boxes,
        }
    }

    /// A header for the newest epoch that the thief knows.
    pub fn header(&self, conversation: ConversationId) -> Header {
        let (epoch, account, device) = (
            self.conversations[&conversation].current().unwrap().id,
            self.account,
            self.device.id,
        );
        Header {
            version: VERSION,
            conversation,
            epoch,
            account,
            device,
            id: MessageId::random(),
            ..Header::default()
        }
    }

    pub fn seal(&self, header: Header, text: &str) -> SealedMessage {
        self.seal_content(header, body::Content::Text(text.into()))
    }

    pub fn seal_content(&self, header: Header, content: body::Content) -> SealedMessage {
        let body = Body {
            content: Some(content),
            ..Body::default()
        };
        self.epoch_keys[&header.epoch].seal_message(header, &body, &self.device)
    }

    /// Sends each as a silent message, whatever it says.
    pub async fn amends(
        &self,
        conversation: ConversationId,
        contents: impl IntoIterator<Item = body::Content>,
    ) {
        let seal = |content| {
            let header = Header {
                silent: Some(true),
                ..self.header(conversation)
            };
            self.seal_content(header, content)
        };
        let sealed: Vec<_> = contents.into_iter().map(seal).collect();
        for messages in sealed.chunks(500) {
            let batches = vec![Batch {
                messages: messages.to_vec(),
            }];
            let sent = self.call(&SendBatches { batches }).await.unwrap();
            assert_eq!(sent.results[0].refusal, None);
        }
    }

    /// Names the message at `seq` of the server's only conversation, and gives its key.
    pub fn aims_at(&self, world: &World, seq: u64) -> (Target, Secret) {
        let sql = format!("SELECT record FROM messages WHERE seq = {seq}");
        let header: Header = world.records(&sql)[0].unverified().unwrap();
        let target = Target {
            seq,
            author: header.account,
            id: header.id,
        };
        (target, self.epoch_keys[&header.epoch].message_key(&header))
    }

    pub async fn send(&self, message: SealedMessage) -> Result<u64, RefusalCode> {
        let result = self
            .call(&SendBatches {
                batches: vec![Batch {
                    messages: vec![message],
                }],
            })
            .await?
            .results
            .remove(0);
        result
            .refusal
            .map_or_else(|| Ok(result.receipts[0].seq), |refusal| Err(refusal.code()))
    }

    /// Every text in the database that opens with the stolen keys and `also`, trying each key on
    /// each box and body.
    pub fn plunder(&self, world: &World, also: Option<&HolderKey>) -> Vec<String> {
        let copy = |secret: &Secret| Secret::from_slice(secret.expose_secret()).unwrap();
        let mut person_keys: Vec<_> = self
            .person_keys
            .values()
            .map(|key| PersonKey::new(copy(key.secret())))
            .collect();
        for sealed in world
            .records("SELECT box FROM person_boxes")
            .iter()
            .map(|it| it.unverified::<PersonBox>().unwrap())
        {
            let context = [
                sealed.account.as_ref(),
                sealed.generation.as_ref(),
                sealed.recipient.as_ref(),
            ];
            let info = heirloom_protocol::labels::BOX_PERSON.with(&context);
            person_keys.extend(
                also.into_iter()
                    .chain([&*self.device])
                    .filter_map(|it| it.kem.open(&info, &sealed.ciphertext))
                    .map(PersonKey::new),
            );
        }
        let mut epoch_keys: HashMap<Hash, _> = self
            .epoch_keys
            .iter()
            .map(|(id, key)| (*id, EpochKey::new(copy(key.secret()))))
            .collect();
        for sealed in world
            .records("SELECT box FROM epoch_boxes")
            .iter()
            .map(|it| it.unverified::<EpochBox>().unwrap())
        {
            let context = [
                sealed.conversation.as_ref(),
                sealed.epoch.as_ref(),
                sealed.recipient.as_ref(),
                sealed.generation.as_ref(),
            ];
            let info = heirloom_protocol::labels::BOX_EPOCH.with(&context);
            epoch_keys.extend(
                person_keys
                    .iter()
                    .find_map(|key| key.kem.open(&info, &sealed.ciphertext))
                    .map(|key| (sealed.epoch, EpochKey::new(key))),
            );
        }
        let rest = "FROM messages WHERE body IS NOT NULL ORDER BY accepted_at";
        let rows = world
            .records(&format!("SELECT record {rest}"))
            .into_iter()
            .zip(world.query::<Vec<u8>>(&format!("SELECT body {rest}"), &[]));
        let open = |(record, body): (Signed, Vec<u8>)| {
            let header = record.unverified().unwrap();
            match epoch_keys
                .values()
                .find_map(|key| message::open_body(&key.message_key(&header), &header, &body))?
                .content
            {
                Some(body::Content::Text(text)) => Some(text),
                _ => None,
            }
        };
        rows.filter_map(open).collect()
    }
}
