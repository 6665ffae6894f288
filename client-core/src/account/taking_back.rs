//! What removed devices leave behind: what they deleted, and whom they trusted in the account's
//! name.

use std::collections::BTreeSet;

use heirloom_protocol::{
    AccountId, ConversationId, Hash, HolderId,
    account::{AccountChain, Holder},
};

use crate::{
    Client, Device, NoticeKind, PendingChange, Result,
    store::{Tx, state},
    trust::vault::Key,
};

/// What a restore that removed all other devices did and found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TakeBack {
    /// The devices that are gone.
    pub removed: Vec<Device>,
    /// How many messages they had deleted for this account. [`Client::undelete`] brings them back.
    pub deleted: usize,
}

impl Client {
    /// What [`crate::Restore::remove_others`] did on this device, if it was used. Its notice says
    /// more.
    pub async fn take_back(&self) -> Result<Option<TakeBack>> {
        self.read(|tx| tx.take_back()).await
    }

    /// Undoes the trust that the removed devices may have given, and tells the user. `ended` are
    /// their requests.
    pub(super) async fn report_take_back(&self, ended: Vec<PendingChange>) -> Result<()> {
        self.fetch_marks().await?;
        self.write(move |tx| {
            let Some(take_back) = tx.take_back()? else { return Ok(()) };
            let own = tx.own()?;
            let mut lines = vec![tx.describe_removals(&own)?];
            for request in ended.iter().filter(|request| request.device != tx.me.device.id) {
                lines.push(format!("A request to {} was cancelled.", request.what));
            }
            for device in &take_back.removed {
                let deleted = tx.count_deletions_by(&tx.with_gone_descendants(&own, [device.id]))?;
                if deleted > 0 {
                    let who = tx.describe_holder(&own, device.id)?;
                    lines.push(format!("Messages deleted for you by {who}: {deleted}. You can undelete them."));
                }
            }
            lines.extend(tx.describe_choices_made_elsewhere()?);
            if tx.withdraw_trust_given_elsewhere()? {
                lines.push("Those contacts and members count as unverified again, until you check them here.".into());
            }
            tx.notify(own.length(), NoticeKind::TookBack, lines.join(" "))
        })
        .await
    }
}

impl Tx<'_> {
    fn take_back(&self) -> Result<Option<TakeBack>> {
        let Some(from) = self.get(state::TOOK_BACK_FROM)? else {
            return Ok(None);
        };
        let own = self.own()?;
        let removed = self.devices(&own, |device| device.removed >= Some(from))?;
        let deleted = self.count_deletions_by(
            &self.with_gone_descendants(&own, removed.iter().map(|device| device.id)),
        )?;
        Ok(Some(TakeBack { removed, deleted }))
    }

    fn describe_removals(&self, own: &AccountChain) -> Result<String> {
        let from = self.get(state::TOOK_BACK_FROM)?;
        let mut removed = Vec::new();
        for holder in own
            .holders()
            .filter(|holder| holder.removed.is_some() && holder.removed >= from)
        {
            removed.push(self.describe_holder(own, holder.id)?);
        }
        Ok(match &removed[..] {
            [] => "Taking the account back removed nothing, since it had no other device.".into(),
            removed => format!("Taking the account back removed {}.", removed.join(", ")),
        })
    }

    /// `devices`, and the devices that they added, directly or not, other than through this one.
    pub(crate) fn with_descendants(
        &self,
        own: &AccountChain,
        devices: impl IntoIterator<Item = HolderId>,
    ) -> BTreeSet<HolderId> {
        own.descendants(devices, |holder| {
            holder.is_device() && holder.id != self.me.device.id
        })
    }

    /// Those of them that are no longer active. A thief can link a device, do harm with it, and log
    /// it out.
    pub(crate) fn with_gone_descendants(
        &self,
        own: &AccountChain,
        devices: impl IntoIterator<Item = HolderId>,
    ) -> BTreeSet<HolderId> {
        let mut family = self.with_descendants(own, devices);
        family.retain(|id| !own.holder(*id).is_some_and(Holder::is_active));
        family
    }

    /// The vault does not say which device wrote an entry, so this has all that were not chosen on
    /// this one.
    pub(super) fn describe_choices_made_elsewhere(&self) -> Result<Vec<String>> {
        let person = |id: &[u8]| {
            AccountId::try_from(id)
                .ok()
                .map(|id| self.person(id).map(|person| person.name))
        };
        let name = |name: &[u8]| Some(Ok(String::from_utf8_lossy(name).into_owned()));
        let accepted = |subject: &[u8]| person(subject.get(size_of::<Hash>()..)?);
        let chat = |id: &[u8]| {
            ConversationId::try_from(id)
                .ok()
                .map(|id| self.title(id).map(|title| format!("{title:?}")))
        };
        type Describe<'a> = &'a dyn Fn(&[u8]) -> Option<Result<String>>;
        let kinds: [(&str, &str, Describe<'_>); 5] = [
            ("verified/", "Marked as verified", &person),
            (
                "accept/",
                "Accepted as a member whom a removed device had added",
                &accepted,
            ),
            ("pin/", "Trusted with a changed identity", &name),
            ("block/", "Blocked", &person),
            ("mute/", "Muted", &chat),
        ];
        let mut lines = Vec::new();
        for (prefix, what, describe) in kinds {
            let subjects = self.vault_choices_made_elsewhere(prefix)?;
            let names = subjects
                .iter()
                .filter_map(|subject| describe(subject))
                .collect::<Result<Vec<_>>>()?;
            if !names.is_empty() {
                lines.push(format!("{what} on another device: {}.", names.join(", ")));
            }
        }
        Ok(lines)
    }

    /// Returns whether there was any.
    fn withdraw_trust_given_elsewhere(&self) -> Result<bool> {
        let verified = self.vault_choices_made_elsewhere("verified/")?;
        for account in verified.iter().flat_map(|id| AccountId::try_from(&id[..])) {
            self.vault_flag(Key::Verified(account), false)?;
        }
        Ok(self.withdraw_acceptances(|_| true)? || !verified.is_empty())
    }

    /// Withdraws what other devices accepted of the members whom certain links added. Returns
    /// whether there were any.
    pub(super) fn withdraw_acceptances(&self, is_doubted: impl Fn(Hash) -> bool) -> Result<bool> {
        let mut has_withdrawn = false;
        for subject in self.vault_choices_made_elsewhere("accept/")? {
            let Some((link, member)) = subject.split_first_chunk() else {
                continue;
            };
            if let Ok(member) = AccountId::try_from(member)
                && is_doubted(Hash::from_bytes(*link))
            {
                self.vault_flag(Key::Accept(Hash::from_bytes(*link), member), false)?;
                has_withdrawn = true;
            }
        }
        Ok(has_withdrawn)
    }
}
