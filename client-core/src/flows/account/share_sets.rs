//! Makes a set of shares for this account, and tries one of its sheets. Getting the set into the
//! chain is left to `recovery`.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use heirloom_escrow::{Contents, RecoverySeed, Share, SharedSecret};
use heirloom_protocol::{
    Name, Record,
    account::AccountChain,
    limits,
    wire::{Escrow, MakeServerPart, SharesRecord},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        account::gathering,
        core::Core,
        driver,
        fetch::{lookups, own_state},
    },
    keys::{HolderKey, shares},
    ledger::{
        plans::account_plan::{AccountChange, Newcomer},
        trust::{chains, escrows, sealing, vault},
    },
    model::{AddedShare, NewShareSet, ShareRole, typed_name},
    store,
};

const LONGEST_WAIT: Duration = Duration::from_secs(366 * 24 * 3600);
/// By default an heir waits this many recovery delays, so that a long holiday is not taken for
/// death.
const HEIRS_DELAYS: u32 = 4;

/// Has `link` add the set. The shares that go on sheets are stored on the device first.
pub(super) async fn add_set(
    core: &Core,
    link: &mut AccountChange,
    new: &NewShareSet,
) -> Result<()> {
    let names = checked_names(core, new)?;
    let wait = checked_wait(core, new).await?;
    let own = core.db.read(chains::own).await?;
    let count = names.len().saturating_add(new.sheets);
    let dealt = SharedSecret::deal(own.id(), new.role.kind(), new.needed, count, wait.as_secs())?;
    let guardians = checked_guardians(core, &names).await?;

    let seed = RecoverySeed::generate();
    let holder = HolderKey::new(seed.secret(), new.role.kind());
    let keys = holder.public.clone();
    let offered = driver::call(core, &MakeServerPart { keys }).await?;
    let part = shares::open_server_part(&offered.boxed, own.id(), holder.id, &holder)
        .ok_or_else(|| Error::tampered("the server's part of the new set does not open"))?;

    let mut boxes = Vec::new();
    for (guardian, share) in guardians.iter().zip(&dealt.shares) {
        let sealed = shares::box_to_guardian(share, own.id(), holder.id, guardian);
        boxes.push(sealed.ok_or_else(|| {
            let name = guardian.name();
            let advice =
                format!("{name} has no key just now; ask them to open Heirloom, and try again");
            Error::new(ErrorKind::NotAllowed, advice)
        })?);
    }
    let contents = Contents::new(seed, own.id(), own.head());
    let escrow = Escrow {
        account: own.id(),
        holder: holder.id,
        envelope: dealt.secret.wrapping_key(&part).seal(&contents).into(),
        shares: Some(SharesRecord {
            sealed_part: offered.sealed,
            boxes,
        }),
        ..Escrow::default()
    };
    link.escrows.push(escrow.sign(&holder.signing));
    link.add.push(Newcomer {
        enrolment: holder.enrolment_with(own.id(), Some(dealt.set)),
        name: None,
    });

    let set = holder.id;
    let on_sheets = (1..).zip(dealt.shares).skip(names.len());
    core.db
        .write(move |tx| {
            for (number, share) in on_sheets {
                store::shares::add_unsaved(tx, set, number, &share)?;
            }
            Ok(())
        })
        .await
}

fn checked_names(core: &Core, new: &NewShareSet) -> Result<Vec<Name>> {
    let count = new.guardians.len().saturating_add(new.sheets);
    let advice = format!(
        "a set has 1 to {} shares, counting guardians and sheets, and this one would have {count}",
        limits::SHARES
    );
    ensure(
        (1..=limits::SHARES).contains(&count),
        ErrorKind::BadInput,
        advice,
    )?;
    let advice = format!("a set of {count} can need 1 to {count} shares; choose one of those");
    ensure(
        (1..=count).contains(&new.needed),
        ErrorKind::BadInput,
        advice,
    )?;

    let mut names = Vec::new();
    let mut seen = BTreeSet::new();
    for typed in &new.guardians {
        let name = typed_name(typed)?;
        let advice = "you cannot be your own guardian; keep a sheet instead";
        ensure(name.as_str() != core.me.name, ErrorKind::BadInput, advice)?;
        let advice = format!("{name} is named twice; each guardian holds one share");
        ensure(seen.insert(name.clone()), ErrorKind::BadInput, advice)?;
        names.push(name);
    }
    Ok(names)
}

async fn checked_wait(core: &Core, new: &NewShareSet) -> Result<Duration> {
    let info = core.session.server().info().await?;
    let delay = Duration::from_secs(info.recovery_delay_seconds);
    let Some(wait) = new.wait else {
        return Ok(match new.role {
            ShareRole::Guardians => delay,
            ShareRole::Heir => delay.saturating_mul(HEIRS_DELAYS),
        });
    };
    let advice = format!(
        "the wait can be from {}, which is this server's recovery delay, up to a year",
        humantime::format_duration(delay)
    );
    let is_allowed = (delay..=LONGEST_WAIT.max(delay)).contains(&wait);
    ensure(is_allowed, ErrorKind::BadInput, advice)?;
    Ok(wait)
}

/// The newest chain of the account that each name is pinned to. A share goes only to someone to
/// whom a message would, so the server cannot put its own key in a guardian's place.
async fn checked_guardians(core: &Core, names: &[Name]) -> Result<Vec<Arc<AccountChain>>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let accounts = driver::run(core, |cx| lookups::resolve(cx, names)).await?;
    core.db
        .read(move |tx| {
            let mut guardians = Vec::new();
            for account in accounts {
                let chain = chains::account(tx, account)?
                    .ok_or_else(|| Error::tampered("the server withholds a guardian's keys"))?;
                sealing::check_peer(tx, account)?;
                sealing::check_identity(tx, &chain)?;
                let advice = format!(
                    "an heir reads {}'s account; choose someone else",
                    chain.name()
                );
                ensure(!chain.has_reader(), ErrorKind::NotAllowed, advice)?;
                guardians.push(chain);
            }
            Ok(guardians)
        })
        .await
}

/// A drill for one sheet. It starts no wait, and tells nobody.
pub(crate) async fn check_share(core: &Core, typed: &str) -> Result<AddedShare> {
    let reading = Share::read(typed)?;
    driver::run(core, own_state::refresh).await?;
    core.db
        .write(move |tx| {
            let own = chains::own(tx)?;
            let (set, number) = gathering::place_in(&own, &reading.share)?;
            if let Some(broken) = escrows::broken_methods(tx, &own)?.remove(&set.id) {
                return Err(Error::new(ErrorKind::WrongSecret, broken.message));
            }
            vault::note_tried(tx, set.id)?;
            Ok(AddedShare {
                role: ShareRole::of(set.kind),
                number,
                is_repeat: false,
                repair: reading.repair.map(|repair| repair.to_string()),
            })
        })
        .await
}
