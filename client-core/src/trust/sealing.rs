//! Whether anything may be sealed to a conversation's members, and under which key. Every sealing
//! asks here.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Hash,
    account::AccountChain,
    conversation::{Accounts, ConversationChain},
    wire::RefusalCode,
};

use super::vault::Key;
use crate::{Error, ErrorKind, Result, error::ensure, keys::EpochKey, store::Tx};

impl Tx<'_> {
    /// Refuses if any of `members` is someone whom the user has yet to decide about.
    pub(crate) fn check_recipients(
        &self,
        chain: &ConversationChain,
        members: &Accounts,
    ) -> Result<()> {
        members
            .values()
            .try_for_each(|member| self.check_identity(member))?;
        if let Some(account) = self.removed_in_lost_link(chain, members)? {
            let (name, advice) = (
                self.person(account)?.name,
                "have one of the group's admins remove them again",
            );
            let message = format!("the server has lost {name}'s removal from this group; {advice}");
            return Err(Error::new(ErrorKind::UnconfirmedMember, message));
        }
        if let Some((account, _)) = self
            .unconfirmed_members(chain)?
            .into_iter()
            .find(|(it, _)| members.contains_key(it))
        {
            let (name, advice) = (
                self.person(account)?.name,
                "remove them from the group, trust the contact, or have that device's owner vouch for it",
            );
            let message =
                format!("{name} was added by a device that has since been removed; {advice}");
            return Err(Error::new(ErrorKind::UnconfirmedMember, message));
        }
        Ok(())
    }

    /// Refuses someone whose chain on the server is not, or not all of, the one seen before.
    pub(crate) fn check_identity(&self, member: &AccountChain) -> Result<()> {
        let name = member.name().as_str();
        if member.id() == self.me.account {
            return Ok(());
        }
        let is_changed = self.any("SELECT 1 FROM changed_names WHERE name = ?", &[&name])?;
        let message = if is_changed || self.account_named(name)? != Some(member.id()) {
            let advice =
                "nothing was sent. Compare safety numbers with them, and then trust the contact";
            format!("{name}'s identity is not the one seen before; {advice}")
        } else if self.lacks_a_removal(member)? {
            let advice = "Try again once one of their devices has been online, or ask them to make the change again \
                          and then trust the contact";
            format!(
                "the server has lost a change of {name}'s devices or recovery, so nothing was sent. {advice}"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::KeyChanged, message))
    }

    /// Refuses a direct conversation with someone who is blocked or gone.
    pub(crate) fn check_peer(&self, peer: AccountId) -> Result<()> {
        let name = self.person(peer)?.name;
        let is_deleted = self.account(peer)?.is_some_and(|chain| chain.is_deleted());
        ensure(
            !is_deleted,
            ErrorKind::AccountDeleted,
            format!("{name} deleted their account, so nothing can reach them"),
        )?;
        ensure(
            !self.vault_has(Key::Block(peer))?,
            ErrorKind::Blocked,
            format!("you blocked {name}; unblock them to write"),
        )
    }

    /// Refuses a conversation that this account has left, or whose other person is blocked or gone.
    pub(crate) fn check_may_write(&self, chain: &ConversationChain) -> Result<()> {
        chain.seat(self.me.account).ok_or(RefusalCode::NotAMember)?;
        chain
            .members()
            .filter(|_| chain.is_direct())
            .try_for_each(|(member, _)| self.check_peer(member))
    }

    /// The current epoch and its key, or `None` if the conversation needs a re-key first: the epoch
    /// has no key, or was boxed to an account that is deleted or to a generation that is
    /// superseded.
    pub(crate) fn sealing_key(
        &self,
        chain: &ConversationChain,
    ) -> Result<Option<(Hash, Arc<EpochKey>)>> {
        self.check_may_write(chain)?;
        let mut members = self.accounts(chain.members().map(|(account, _)| account))?;
        members.retain(|_, member| !member.is_deleted());
        self.check_recipients(chain, &members)?;
        let is_fresh = |(account, seat): (_, heirloom_protocol::conversation::Seat)| {
            members.get(&account).is_some_and(|it| {
                it.contains(&seat.head) && it.current_generation().position <= seat.head.position
            })
        };
        let Some(epoch) = chain.current().filter(|_| chain.members().all(is_fresh)) else {
            return Ok(None);
        };
        Ok(self.epoch_key(epoch.id)?.map(|key| (epoch.id, key)))
    }
}
