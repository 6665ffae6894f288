//! Opens this account's boxes of epoch keys, and checks each key against its link's commitment.
//! Making boxes is left to `plans`.

use heirloom_protocol::{
    Verified,
    conversation::{ConversationChain, Epoch},
    wire::{EpochBox, Signed},
};

use crate::{
    error::Result,
    keys::EpochKey,
    ledger::{
        text::titles,
        trust::{chains, keyring, learned::Learned, names, problems},
    },
    model::{NoticeKind, ProblemKind},
    store::{self, Tx, chores::ChoreKind},
};

pub(crate) fn add(tx: &Tx, chain: &ConversationChain, signed: &Signed) -> Result<Learned> {
    let mut learned = Learned::default();
    let claimed = signed.unverified::<EpochBox>().unwrap_or_default();
    // A box of a link that was refused is no news.
    let Some(epoch) = chain.known_epoch(claimed.epoch) else {
        return Ok(learned);
    };
    if keyring::epoch_key(tx, claimed.epoch)?.is_some() {
        return Ok(learned);
    }
    let accounts = chains::accounts(tx, [tx.me.account, claimed.signer_account])?;
    match chain.check_box(signed, &accounts) {
        Ok(sealed) if sealed.recipient == tx.me.account => {
            if open(tx, chain, epoch, &sealed)? {
                learned.keyed.insert(chain.id());
            }
        }
        _ => problems::add_for_row(tx, chain.id(), epoch.seq, ProblemKind::Altered)?,
    }
    Ok(learned)
}

/// Returns whether the device has the key now.
fn open(
    tx: &Tx,
    chain: &ConversationChain,
    epoch: &Epoch,
    sealed: &Verified<EpochBox>,
) -> Result<bool> {
    let ask_for_another = || store::chores::add(tx, chain.id(), ChoreKind::Ask, epoch.position);
    let person_key = keyring::person_key(tx, sealed.generation)?;
    store::keys::set_epoch_box(tx, epoch.id, sealed, person_key.is_none())?;
    let Some(person_key) = person_key else {
        // After a resume link, the box may be for a person key that only a lost device had.
        let own = chains::own(tx)?;
        let is_past =
            own.current_generation().id != sealed.generation && !keyring::needs_generation(tx)?;
        if is_past && own.was_resumed() {
            ask_for_another()?;
        }
        return Ok(false);
    };
    let Some(key) = EpochKey::unbox(sealed, &person_key, epoch) else {
        let signer = names::person(tx, sealed.signer_account)?.name;
        let title = names::chat_title(tx, chain.id())?;
        let message = format!(
            "{signer} boxed a key that does not open, in the chat {title:?}. The other members \
             are asked for a good one."
        );
        store::notices::add(
            tx,
            NoticeKind::BadKey,
            format!("{} {signer}", epoch.id),
            &message,
        )?;
        ask_for_another()?;
        return Ok(false);
    };
    store::keys::add_epoch_key(tx, epoch.id, key.secret())?;
    if epoch.sealed_title.is_some() {
        update_title(tx, chain)?;
    }
    Ok(true)
}

/// Tries the boxes again that waited for a person key.
pub(crate) fn open_waiting(tx: &Tx) -> Result<Learned> {
    let mut learned = Learned::default();
    for signed in store::keys::waiting_epoch_boxes(tx)? {
        let sealed = signed.reload::<EpochBox>().unwrap_or_default();
        if let Some(chain) = chains::conversation(tx, sealed.conversation)? {
            learned.add(add(tx, &chain, &signed)?);
        }
    }
    Ok(learned)
}

/// Stores the newest title that the device can open.
pub(crate) fn update_title(tx: &Tx, chain: &ConversationChain) -> Result<()> {
    for epoch in chain.epochs().iter().rev() {
        if epoch.sealed_title.is_some()
            && let Some(title) = keyring::open_title(tx, epoch)?
        {
            return store::conversations::set_title(tx, chain.id(), &title, &titles::fold(&title));
        }
    }
    Ok(())
}
