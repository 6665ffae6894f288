//! The account's devices: listing them, removing one, and standing by what a removed one wrote.

use std::{collections::BTreeSet, time::SystemTime};

use heirloom_protocol::{
    ConversationId, Hash, Micros,
    account::{AccountChain, Holder},
    wire::{Body, Vouch, body::Content},
};

use super::extending::Change;
use crate::{
    Client, DeviceId, Error, ErrorKind, Message, Person, Result, error::ensure, model::time,
    send::Outgoing, store::Tx, trust::vault::Key,
};

/// A device of this account.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// Its id.
    pub id: DeviceId,
    /// What it called itself.
    pub name: String,
    /// Whether it is the one asking.
    pub is_this: bool,
    /// When it was added, by the clock of whoever added it.
    pub added_at: SystemTime,
    /// When the server last heard from it, to within five minutes, on the server's word.
    pub last_seen: Option<SystemTime>,
}

/// What a removed device leaves behind, for the user to look at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removal {
    /// The device that is gone.
    pub device: Device,
    /// Devices that it added, directly or through others, and that are still active.
    pub added_devices: Vec<Device>,
    /// People whom it or those devices added to groups, and who are still there.
    pub added_members: Vec<AddedMember>,
    /// How many of its messages are now unconfirmed. See [`Client::unconfirmed`].
    pub unconfirmed: usize,
    /// How many messages it deleted for this account, with the devices that it added and that are
    /// gone. [`Client::undelete`] brings them back.
    pub deleted: usize,
    /// What was verified, trusted, blocked or muted on it or on any other device but this one, as
    /// sentences.
    pub choices: Vec<String>,
}

/// Someone whom a removed device added to a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddedMember {
    /// The group.
    pub conversation: ConversationId,
    /// Who.
    pub person: Person,
}

impl Client {
    /// The account's active devices, oldest first, as this device last learned them.
    pub async fn devices(&self) -> Result<Vec<Device>> {
        self.read(|tx| tx.devices(&*tx.own()?, Holder::is_active))
            .await
    }

    /// The devices that were removed or logged out.
    pub async fn removed_devices(&self) -> Result<Vec<Device>> {
        self.read(|tx| tx.devices(&*tx.own()?, |holder| !holder.is_active()))
            .await
    }

    /// Cuts another device off, starts a new person key, and re-keys every chat. It needs no
    /// secret.
    pub async fn remove_device(&self, id: DeviceId) -> Result<Removal> {
        ensure(
            id != self.device(),
            ErrorKind::BadInput,
            "that is this device; log out to remove it",
        )?;
        self.read_log().await?;
        self.extend_account(self.as_device(), move |_, own| {
            let device = own.device(id).map_err(|_| no_such_device())?;
            Ok(device.is_active().then(|| Change {
                remove: vec![id],
                ..Change::default()
            }))
        })
        .await?;
        // It may have started chats until the moment that it was cut off.
        self.read_log().await?;
        self.write(move |tx| tx.withdraw_acceptances_of_additions_by(id))
            .await?;
        self.catch_up().await?;
        // Marks come with their rows, so a device that is still restoring lacks some.
        if !self.has_all_history().await? {
            self.fetch_marks().await?;
        }
        let unconfirmed = self.unconfirmed(id).await?.len();
        self.read(move |tx| {
            let own = tx.own()?;
            let family = tx.with_descendants(&own, [id]);
            Ok(Removal {
                device: tx
                    .devices(&own, |holder| holder.id == id)?
                    .pop()
                    .ok_or_else(no_such_device)?,
                added_devices: tx.devices(&own, |holder| {
                    holder.is_active() && family.contains(&holder.id)
                })?,
                added_members: tx
                    .members_added_by(&family)?
                    .into_iter()
                    .map(|(member, _)| member)
                    .collect(),
                unconfirmed,
                deleted: tx.count_deletions_by(&tx.with_gone_descendants(&own, [id]))?,
                choices: tx.describe_choices_made_elsewhere()?,
            })
        })
        .await
    }

    /// The messages of a removed device of this account that nobody vouches for, oldest first.
    pub async fn unconfirmed(&self, device: DeviceId) -> Result<Vec<Message>> {
        self.read(move |tx| {
            let mut messages = Vec::new();
            for id in tx.all::<ConversationId>("SELECT id FROM conversations ORDER BY active_at", &[])? {
                let through = tx.confirmed_through(&*tx.known_conversation(id)?, tx.me.account, device)?;
                let rest =
                    "WHERE conversation = ? AND seq > ? AND author = ? AND device = ? AND is_listed ORDER BY seq";
                messages.extend(tx.messages(rest, &[&id, &through, &tx.me.account, &device])?);
            }
            Ok(messages)
        })
        .await
    }

    /// Tells each chat that these of [`Client::unconfirmed`], and the device's earlier ones there,
    /// are the user's own.
    pub async fn vouch(&self, device: DeviceId, shown: &[Message]) -> Result<()> {
        let newest: std::collections::BTreeMap<_, _> = shown
            .iter()
            .filter_map(|it| Some((it.conversation, it.seq?)))
            .collect();
        self.write(move |tx| {
            for (conversation, through) in newest {
                let chain = tx.known_conversation(conversation)?;
                for (member, link) in tx.unconfirmed_members(&chain)? {
                    if chain.epoch(link).is_some_and(|it| {
                        (it.account, it.device) == (tx.me.account, device) && it.seq <= through
                    }) {
                        tx.vault_flag(Key::Accept(link, member), true)?;
                    }
                }
                if chain.seat(tx.me.account).is_some() {
                    let body = Body {
                        content: Some(Content::Vouch(Vouch { device, through })),
                        ..Body::default()
                    };
                    tx.enqueue(Outgoing::control(conversation, body, None))?;
                }
            }
            Ok(())
        })
        .await?;
        self.flush().await
    }
}

pub(crate) fn no_such_device() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the account has no such device; list its devices",
    )
}

impl Tx<'_> {
    pub(super) fn devices(
        &self,
        own: &AccountChain,
        is_wanted: impl Fn(&Holder) -> bool,
    ) -> Result<Vec<Device>> {
        let mut holders: Vec<_> = own
            .holders()
            .filter(|holder| holder.is_device() && is_wanted(holder))
            .collect();
        holders.sort_by_key(|holder| holder.added);
        let device = |holder: &Holder| {
            Ok(Device {
                id: holder.id,
                name: self.device_name(own, holder)?,
                is_this: holder.id == self.me.device.id,
                added_at: time(own.links()[holder.added as usize].created_at),
                last_seen: self
                    .one::<Micros>("SELECT at FROM last_seen WHERE device = ?", &[&holder.id])?
                    .map(time),
            })
        };
        holders.into_iter().map(device).collect()
    }

    /// A thief could have accepted, in the user's name, the very members that it added.
    fn withdraw_acceptances_of_additions_by(&self, device: DeviceId) -> Result<()> {
        let added = self.members_added_by(&self.with_descendants(&*self.own()?, [device]))?;
        self.withdraw_acceptances(|link| added.iter().any(|(_, added_in)| *added_in == link))
            .map(drop)
    }

    /// Each with the link that added them.
    fn members_added_by(&self, devices: &BTreeSet<DeviceId>) -> Result<Vec<(AddedMember, Hash)>> {
        let mut added = Vec::new();
        for id in self.all("SELECT id FROM conversations WHERE peer IS NULL", &[])? {
            let chain = self.known_conversation(id)?;
            for (account, seat) in chain
                .members()
                .filter(|(account, _)| *account != self.me.account)
            {
                let link = &chain.epochs()[seat.since.0 as usize];
                if link.account == self.me.account && devices.contains(&link.device) {
                    added.push((
                        AddedMember {
                            conversation: id,
                            person: self.person(account)?,
                        },
                        link.id,
                    ));
                }
            }
        }
        Ok(added)
    }
}
