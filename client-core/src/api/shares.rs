//! This account's share sheets, and what it does as someone else's guardian.

use std::{fmt, sync::Arc};

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{
        account::{
            guarding::{self, Approving},
            share_sets::check_share,
        },
        core::Core,
    },
    ledger::trust::share_sets,
    model::{AddedShare, HeldShare, ShareSheet},
    store,
};

impl Client {
    /// Whether this is an heir's reader. It reads, searches and exports. Its stars, mutes and read
    /// markers stay on the device, and every other call that would write fails.
    pub fn is_reader(&self) -> bool {
        self.core.me.is_reader()
    }

    /// The shares that the user has yet to print. The device keeps them until
    /// [`Client::sheets_were_saved`].
    pub async fn unsaved_sheets(&self) -> Result<Vec<ShareSheet>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<ShareSheet>> {
            Box::pin(core.db.read(share_sets::unsaved_sheets))
        }
        boxed(&self.core).await
    }

    /// Erases those shares from the device, so that whoever steals the device does not get them.
    pub async fn sheets_were_saved(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(core.db.write(store::shares::erase_unsaved))
        }
        boxed(&self.core).await
    }

    /// A drill: succeeds if `typed` has a share of one of this account's sets that works now. It
    /// starts no wait.
    pub async fn check_share(&self, typed: &str) -> Result<AddedShare> {
        fn boxed<'a>(core: &'a Core, typed: &'a str) -> Boxed<'a, AddedShare> {
            Box::pin(check_share(core, typed))
        }
        boxed(&self.core, typed).await
    }

    /// The shares that this account holds for others, as of the last catch-up.
    pub async fn held_shares(&self) -> Result<Vec<HeldShare>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<HeldShare>> {
            Box::pin(core.db.read(guarding::list))
        }
        boxed(&self.core).await
    }

    /// Gives up, for good, each share that this account holds for `name`, who is told.
    pub async fn decline_shares(&self, name: &str) -> Result<()> {
        fn boxed<'a>(core: &'a Core, name: &'a str) -> Boxed<'a, ()> {
            Box::pin(guarding::decline(core, name))
        }
        boxed(&self.core, name).await
    }

    /// Looks up the device that shows this link code, and asks for a share of `name`'s. Nothing is
    /// given before [`ClaimApproval::approve`].
    pub async fn claim_approval(&self, name: &str, link_code: &str) -> Result<ClaimApproval> {
        fn boxed<'a>(core: &'a Core, name: &'a str, link_code: &'a str) -> Boxed<'a, Approving> {
            Box::pin(Approving::look_up(core, name, link_code))
        }
        Ok(ClaimApproval {
            approving: boxed(&self.core, name, link_code).await?,
            core: self.core.clone(),
        })
    }
}

/// A new device that asks a guardian for a share. Say what approving does, and ask whether the user
/// got the code by voice or face to face: a message can be anyone's.
pub struct ClaimApproval {
    core: Arc<Core>,
    approving: Approving,
}

impl ClaimApproval {
    /// The share that it asks for.
    pub fn share(&self) -> &HeldShare {
        &self.approving.held
    }

    /// Gives the share to that device, and to no other.
    pub async fn approve(self) -> Result<()> {
        fn boxed(core: &Core, approving: Approving) -> Boxed<'_, ()> {
            Box::pin(approving.approve(core))
        }
        boxed(&self.core, self.approving).await
    }
}

impl fmt::Debug for ClaimApproval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClaimApproval(..)")
    }
}
