//! A guardian's calls: listing the shares that this account holds, declining one, and giving one to
//! a new device.

use heirloom_escrow::{ClaimCode, Share};
use heirloom_protocol::{
    account::holder_id,
    wire::{ApproveClaim, GetClaimOffer, HolderKeys, RefusalCode},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        context::{Context, tolerate},
        core::Core,
        driver,
        fetch::{chain_updates, own_state},
        publish::records,
        upkeep::share_upkeep,
    },
    keys::{offers, shares},
    ledger::trust::{
        held_shares::{self, CheckedShare},
        holders, names, sealing,
        vault::{self, VaultKey},
    },
    model::{HeldShare, ShareRole, typed_name},
    store::Tx,
};

/// Fetches the shares, and their owners' chains.
async fn refresh(cx: Context<'_>) -> Result<()> {
    own_state::refresh(cx).await?;
    chain_updates::accounts(cx, cx.db.read(held_shares::owners).await?).await
}

pub(crate) fn list(tx: &Tx) -> Result<Vec<HeldShare>> {
    let all = held_shares::all(tx)?;
    all.iter().map(|it| held_shares::describe(tx, it)).collect()
}

/// The shares of the account that `typed` is pinned to. There is at least one.
fn shares_of(tx: &Tx, typed: &str) -> Result<Vec<CheckedShare>> {
    holders::check_is_not_reader(tx)?;
    let name = typed_name(typed)?;
    let account = names::account_named(tx, name.as_str())?;
    let mut held = held_shares::all(tx)?;
    held.retain(|it| Some(it.owner.id()) == account);
    let advice = format!("you hold no share for {name}; list those that you hold");
    ensure(!held.is_empty(), ErrorKind::NotFound, advice)?;
    Ok(held)
}

/// The refusal goes in the vault first, so that it outlives this device and a rollback.
pub(crate) async fn decline(core: &Core, name: &str) -> Result<()> {
    driver::run(core, refresh).await?;
    let name = name.to_owned();
    core.db
        .write(move |tx| {
            for held in shares_of(tx, &name)? {
                vault::set_flag(tx, VaultKey::Declined(held.set.id), true)?;
            }
            Ok(())
        })
        .await?;
    driver::run(core, share_upkeep::answer_owners).await?;
    tolerate(driver::run(core, records::upload_vault).await)
}

/// A new device whose keys match the link code, and the share that it asks for.
pub(crate) struct Approving {
    pub(crate) held: HeldShare,
    share: Share,
    device: HolderKeys,
}

impl Approving {
    pub(crate) async fn look_up(core: &Core, name: &str, link_code: &str) -> Result<Self> {
        let ClaimCode(device) = ClaimCode::read(link_code)?;
        driver::run(core, refresh).await?;
        let typed = name.to_owned();
        let candidates = core.db.read(move |tx| shares_of(tx, &typed)).await?;

        let channel = offers::channel(device);
        let signed = driver::call(core, &GetClaimOffer { device: channel })
            .await
            .map_err(explain_expiry)?;
        // The code is a hash of the device's keys, and those keys have signed the rest.
        let offer = offers::open(&signed, device).ok_or_else(|| {
            Error::tampered("the server shows another device than the one with that link code")
        })?;
        let name = typed_name(name)?;
        let advice = format!(
            "that link code asks for {}'s account, not for {name}'s; ask whose it is",
            offer.name
        );
        ensure(offer.name == name.as_str(), ErrorKind::BadLinkCode, advice)?;

        let role = ShareRole::of(offer.keys.kind());
        let checked = candidates.into_iter().find(|it| it.set.kind == role.kind());
        let checked = checked.ok_or_else(|| other_role(role))?;
        let device = offer.keys.clone();
        core.db
            .read(move |tx| {
                sealing::check_identity(tx, &checked.owner)?;
                let held = held_shares::describe(tx, &checked)?;
                let advice = "your share does not open on this device; try another of your \
                              devices, or have them ask another guardian";
                let share = checked.share;
                Ok(Self {
                    held,
                    share: share.ok_or_else(|| Error::new(ErrorKind::NotAllowed, advice))?,
                    device,
                })
            })
            .await
    }

    pub(crate) async fn approve(self, core: &Core) -> Result<()> {
        let boxed_share = shares::box_approval(&self.share, &self.device).ok_or_else(|| {
            let advice = "that device's key is malformed; have them start again in a new folder";
            Error::new(ErrorKind::BadLinkCode, advice)
        })?;
        let approval = ApproveClaim {
            device: offers::channel(holder_id(&self.device)),
            boxed_share,
        };
        driver::call(core, &approval)
            .await
            .map_err(explain_expiry)?;
        Ok(())
    }
}

fn explain_expiry(error: Error) -> Error {
    let advice = "that link code has expired, or is another server's; have them open the restore \
                  on their new device again, and read you the code that it shows now";
    error.explain(RefusalCode::NotFound, ErrorKind::BadLinkCode, advice)
}

fn other_role(asked_for: ShareRole) -> Error {
    let advice = match asked_for {
        ShareRole::Guardians => {
            "that link code asks for the whole account, and your share is only for its heir; have \
             them restore as an heir"
        }
        ShareRole::Heir => {
            "that link code is an heir's, and your share is for giving the account back to its \
             owner; have them ask whoever holds the heir's shares"
        }
    };
    Error::new(ErrorKind::BadLinkCode, advice)
}
