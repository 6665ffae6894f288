//! Whether the server takes lost account links back, and the resume links that it writes for them
//! (S4).
//!
//! A lost link comes with this server's own word that it took the link once. So it has waited its
//! time and had its invite already, and nobody can pass off as lost a link that they sign today
//! with a key that was removed.

use std::collections::BTreeSet;

use heirloom_protocol::{
    Hash, HolderId, Record, Verified,
    account::{AccountChain, Holder, holder_id, link_hash, unverified_accepted_at},
    crypto::{SigningKey, VerifyingKey},
    limits,
    wire::{
        Acceptance, AccountLink, Enrolment, Escrow, PersonBox, RefusalCode, ResumeAccount, Signed,
    },
};

use super::rules::Circumstances;
use crate::failure::refusal_for;

/// The keys with which a server accepts links.
#[derive(Clone, Copy, Debug)]
pub struct AcceptingKeys<'a> {
    /// The one that it has now.
    pub current: &'a SigningKey,
    /// That one, and each that it has had before.
    pub all: &'a [VerifyingKey],
}

impl AcceptingKeys<'_> {
    pub(crate) fn check_accepted(&self, signed: &Signed, link: Hash) -> Result<(), RefusalCode> {
        let acceptance = signed
            .endorsement
            .as_deref()
            .ok_or(RefusalCode::NotAllowed)?;
        let is_ours = self.all.iter().any(|key| {
            acceptance
                .verify::<Acceptance>(key)
                .is_ok_and(|it| it.link == link)
        });
        if is_ours {
            Ok(())
        } else {
            Err(RefusalCode::NotAllowed)
        }
    }
}

/// What the server stores when it takes an offer of lost links.
#[derive(Debug)]
pub struct Resumption {
    /// The chain with the new links.
    pub chain: AccountChain,
    /// A resume link for each lost link that the chain did not know. A first link stands for
    /// itself.
    pub links: Vec<Signed>,
    /// The boxes of active holders, among those that were offered.
    pub boxes: Vec<Verified<PersonBox>>,
    /// The escrows of active holders, among those that were offered.
    pub escrows: Vec<Verified<Escrow>>,
}

/// Takes the offer whole, or not at all.
pub fn put_back(
    circumstances: &Circumstances,
    keys: AcceptingKeys<'_>,
    stored: Option<&AccountChain>,
    offer: &ResumeAccount,
) -> Result<Resumption, RefusalCode> {
    if offer.boxes.len().max(offer.escrows.len()) > limits::SHORT_LIST {
        return Err(RefusalCode::TooLarge);
    }
    let mut chain = stored.cloned();
    let mut links = Vec::new();
    let mut intent = Intent::default();
    for lost in &offer.links {
        if chain.as_ref().is_some_and(|chain| chain.knows_link(lost)) {
            continue;
        }
        keys.check_accepted(lost, link_hash(lost))?;
        intent.add(&lost.unverified().map_err(refusal_for)?);
        match &mut chain {
            Some(chain) => links.push(resume(circumstances, keys.current, chain, lost)?),
            None => {
                chain = Some(
                    AccountChain::verify(offer.account, std::slice::from_ref(lost))
                        .map_err(refusal_for)?,
                );
                links.push(lost.clone());
            }
        }
    }
    let chain = chain.ok_or(RefusalCode::NotFound)?;

    let is_active = |id| chain.holder(id).is_some_and(Holder::is_active);
    let boxes = offer
        .boxes
        .iter()
        .filter_map(|signed| chain.check_person_box(signed).ok())
        .filter(|sealed| is_active(sealed.recipient))
        .collect();
    let escrows = offer
        .escrows
        .iter()
        .filter_map(|signed| chain.check_escrow(signed).ok())
        .filter(|escrow| is_active(escrow.holder))
        .collect();

    let resumption = Resumption {
        chain,
        links,
        boxes,
        escrows,
    };
    let is_safe =
        stored.is_none_or(|stored| leaves_a_way_in(circumstances, stored, &resumption, &intent));
    if is_safe {
        Ok(resumption)
    } else {
        Err(RefusalCode::NotAllowed)
    }
}

/// Extends `chain` by the resume link for `lost`, and returns that link.
fn resume(
    circumstances: &Circumstances,
    key: &SigningKey,
    chain: &mut AccountChain,
    lost: &Signed,
) -> Result<Signed, RefusalCode> {
    let revival = chain.revival(lost).map_err(refusal_for)?;
    // After a second rollback, a revoked holder's link from the first hold must not overrule the
    // link that revoked it.
    let came_first = |removal: &u32| {
        chain.links()[*removal as usize]
            .lost_since
            .is_some_and(|at| at < unverified_accepted_at(lost))
    };
    if revival.overrules.iter().any(came_first) {
        return Err(RefusalCode::NotAllowed);
    }
    let is_in_time = revival
        .overrules
        .iter()
        .all(|removal| circumstances.was_taken_during_hold(*removal));
    let revives = if is_in_time {
        revival.holders
    } else {
        Vec::new()
    };
    let link = chain
        .resume_link(lost, revives)
        .map_err(refusal_for)?
        .sign(key);
    chain.extend(&link).map_err(refusal_for)?;
    Ok(link.endorsed(
        Acceptance {
            link: chain.head().hash,
            at: Some(circumstances.now),
        }
        .sign(key),
    ))
}

/// What the lost links of one offer meant to do.
#[derive(Default)]
struct Intent {
    /// The recovery holders that they add, and do not remove again.
    promised: BTreeSet<HolderId>,
    removed: BTreeSet<HolderId>,
}

impl Intent {
    fn add(&mut self, link: &AccountLink) {
        for enrolment in link
            .add
            .iter()
            .flat_map(|new| new.enrolment.unverified::<Enrolment>())
        {
            if enrolment.keys.kind().is_method() {
                self.promised.insert(holder_id(&enrolment.keys));
            }
        }
        self.promised.retain(|id| !link.remove.contains(id));
        self.removed.extend(&link.remove);
    }
}

/// Some holder must work afterwards, and an envelope goes only if what replaces it works.
fn leaves_a_way_in(
    circumstances: &Circumstances,
    stored: &AccountChain,
    new: &Resumption,
    intent: &Intent,
) -> bool {
    let chain = &new.chain;
    if chain.is_deleted() || new.links.is_empty() {
        return true;
    }
    let is_active = |id| chain.holder(id).is_some_and(Holder::is_active);
    let is_supplied = |id| {
        new.escrows.iter().any(|escrow| escrow.holder == id)
            && new.boxes.iter().any(|sealed| sealed.recipient == id)
    };
    let works = |id| is_active(id) && (circumstances.working.contains(&id) || is_supplied(id));
    let has_device = chain.active_holders().any(Holder::is_device);
    let has_method = chain
        .active_holders()
        .any(|holder| holder.kind.restores() && works(holder.id));
    if !has_device && !has_method {
        return false;
    }

    let mut ended = stored
        .active_holders()
        .filter(|holder| holder.is_method() && !is_active(holder.id))
        .peekable();
    if ended.peek().is_none() {
        return true;
    }
    if !intent.promised.iter().all(|id| works(*id)) {
        return false;
    }
    // The devices may all be wiped, so the last method goes only if the lost branch had chosen to
    // do without one.
    let was_meant_to_have_one = chain
        .holders()
        .any(|holder| holder.kind.restores() && (holder.is_active() || holder.was_refused()));
    has_method
        || (!was_meant_to_have_one && ended.all(|holder| intent.removed.contains(&holder.id)))
}
