//! Records that are checked against one account's chain.

use std::collections::BTreeSet;

use super::{AccountChain, Holder};
use crate::{
    AccountId, HolderId, Invalid, Record, Verified,
    crypto::{self, VerifyingKey},
    invalid::{require, rule},
    labels, limits,
    wire::{
        Enrolment, Escrow, HolderKeys, HolderKind, Mark, MarkKind, PersonBox, ReadMarker,
        RecoveryRequest, Signed, Undeletion,
    },
};

/// The boxes and escrows that came with a link.
#[derive(Debug)]
pub struct Companions {
    pub boxes: Vec<Verified<PersonBox>>,
    pub escrows: Vec<Verified<Escrow>>,
}

pub fn holder_id(keys: &HolderKeys) -> HolderId {
    HolderId::from_bytes(
        crypto::hash(labels::HASH_HOLDER, &[&keys.signing_key, &keys.kem_key]).short(),
    )
}

fn check_escrow_kind(escrow: &Escrow, kind: HolderKind) -> Result<(), Invalid> {
    let fits = kind.is_method()
        && escrow.lookup.is_some() == (kind == HolderKind::Code)
        && escrow.passphrase.is_some() == (kind == HolderKind::Passphrase)
        && escrow.shares.is_some() == kind.has_shares();
    rule(
        fits,
        "a code has a lookup id, a passphrase an OPAQUE record, and a set its shares",
    )?;
    let boxes = escrow.shares.iter().flat_map(|shares| &shares.boxes);
    let guardians: BTreeSet<_> = boxes.clone().map(|sealed| sealed.guardian).collect();
    rule(
        guardians.len() == boxes.count()
            && guardians.len() <= limits::SHARES
            && !guardians.contains(&escrow.account),
        "each guardian is another account, and is listed once",
    )
}

impl RecoveryRequest {
    /// The kinds of the holders that the request adds.
    pub fn new_kinds(&self) -> impl Iterator<Item = HolderKind> {
        let enrolments = self
            .enrolments
            .iter()
            .flat_map(Signed::unverified::<Enrolment>);
        enrolments.map(|enrolment| enrolment.keys.kind())
    }

    /// The keys of the code or passphrase that the request adds, if that is all that it adds. Such
    /// a holder can complete the request by itself.
    pub fn new_holder(&self) -> Option<HolderKeys> {
        let [enrolment] = &self.enrolments[..] else {
            return None;
        };
        let keys = enrolment.unverified::<Enrolment>().ok()?.keys;
        matches!(keys.kind(), HolderKind::Code | HolderKind::Passphrase).then_some(keys)
    }

    /// Checks the escrow of that holder, which is in no chain yet.
    pub fn check_escrow(&self, signed: &Signed) -> Result<Verified<Escrow>, Invalid> {
        let keys = self.new_holder().ok_or(Invalid::UnknownSigner)?;
        let escrow = signed.verify::<Escrow>(&VerifyingKey::from_slice(&keys.signing_key)?)?;
        require(
            (escrow.account, escrow.holder) == (self.change.account, holder_id(&keys)),
            Invalid::WrongPlace,
        )?;
        check_escrow_kind(&escrow, keys.kind())?;
        Ok(escrow)
    }
}

impl Undeletion {
    pub fn voids(&self, mark: &Mark) -> bool {
        let is_theirs = mark.device == self.removed || mark.first_by == Some(self.removed);
        let is_deletion = matches!(mark.kind(), MarkKind::Deleted | MarkKind::Cleared);
        is_deletion && is_theirs && mark.counter >= self.since
    }
}

impl AccountChain {
    pub fn check_escrow(&self, signed: &Signed) -> Result<Verified<Escrow>, Invalid> {
        let claimed = signed.unverified::<Escrow>()?;
        let holder = self.named_signer(claimed.account, claimed.holder)?;
        let escrow = signed.verify::<Escrow>(&holder.signing_key)?;
        check_escrow_kind(&escrow, holder.kind)?;
        Ok(escrow)
    }

    pub fn check_person_box(&self, signed: &Signed) -> Result<Verified<PersonBox>, Invalid> {
        let claimed = signed.unverified::<PersonBox>()?;
        let signer = self.named_signer(claimed.account, claimed.signer)?;
        let sealed = signed.verify::<PersonBox>(&signer.signing_key)?;
        self.generation(sealed.generation)
            .ok_or(Invalid::UnknownHead)?;
        let recipient = self.holder(sealed.recipient).ok_or(Invalid::WrongPlace)?;
        let position = self.brought(&sealed);
        rule(
            recipient.removed.is_none_or(|removed| removed > position),
            "a removed holder gets no box",
        )?;
        rule(
            self.links[position as usize].signer == signer.id,
            "a box is signed by its link's signer",
        )?;
        Ok(sealed)
    }

    /// The position of the link that a box came with: the later of those that started its
    /// generation and added its recipient.
    pub fn brought(&self, sealed: &PersonBox) -> u32 {
        let started = self
            .generation(sealed.generation)
            .map(|generation| generation.position);
        started
            .max(self.holder(sealed.recipient).map(|holder| holder.added))
            .unwrap_or(0)
    }

    /// Checks that the newest link comes with exactly the boxes and escrows that it needs.
    pub fn check_companions(
        &self,
        boxes: &[Signed],
        escrows: &[Signed],
    ) -> Result<Companions, Invalid> {
        let (position, current) = (self.head().position, self.current_generation());
        let mut boxed = BTreeSet::new();
        let boxes = boxes
            .iter()
            .map(|signed| self.check_person_box(signed))
            .collect::<Result<Vec<_>, _>>()?;
        for sealed in &boxes {
            let is_newcomer = self
                .holder(sealed.recipient)
                .is_some_and(|holder| holder.added == position);
            let is_due =
                is_newcomer || (current.position == position && sealed.generation == current.id);
            rule(
                is_due && boxed.insert((sealed.recipient, sealed.generation)),
                "a link brings only its own boxes",
            )?;
        }
        let mut due = self
            .active_holders()
            .filter(|holder| current.position == position || holder.added == position);
        rule(
            due.all(|holder| boxed.contains(&(holder.id, current.id))),
            "every holder gets a box",
        )?;

        let escrows = escrows
            .iter()
            .map(|signed| self.check_escrow(signed))
            .collect::<Result<Vec<_>, _>>()?;
        let mut escrowed: Vec<_> = escrows.iter().map(|escrow| escrow.holder).collect();
        escrowed.sort();
        let methods = self
            .holders()
            .filter(|holder| holder.added == position && holder.is_method());
        rule(
            methods.map(|holder| holder.id).eq(escrowed),
            "each new recovery method brings one escrow",
        )?;
        Ok(Companions { boxes, escrows })
    }

    pub fn check_request(&self, signed: &Signed) -> Result<Verified<RecoveryRequest>, Invalid> {
        let claimed = signed.unverified::<RecoveryRequest>()?.change;
        let request =
            self.check_device::<RecoveryRequest>(signed, claimed.account, claimed.device)?;
        let change = &request.change;
        rule(
            change.add.len() == request.enrolments.len(),
            "each new holder countersigns",
        )?;
        for (id, signed) in change.add.iter().zip(&request.enrolments) {
            let Enrolment { keys, account, .. } = signed.unverified()?;
            signed.check_signature::<Enrolment>(&VerifyingKey::from_slice(&keys.signing_key)?)?;
            require(
                account == Some(self.id()) && holder_id(&keys) == *id,
                Invalid::WrongPlace,
            )?;
        }
        Ok(request)
    }

    /// Whether the link that `request` asks for could still be written.
    pub fn can_grant(&self, request: &RecoveryRequest) -> bool {
        let change = &request.change;
        let is_active = |id: &HolderId| self.holder(*id).is_some_and(Holder::is_active);
        let mut rivals = request
            .new_kinds()
            .filter(|kind| kind.is_method())
            .filter_map(|kind| self.recovery_method(kind));
        is_active(&change.device)
            && change.remove.iter().all(is_active)
            && change.add.iter().all(|id| self.holder(*id).is_none())
            && rivals.all(|rival| change.remove.contains(&rival.id))
    }

    /// Checks a box of the current generation for the new holder of a pending request.
    pub fn check_pending_box(&self, signed: &Signed) -> Result<Verified<PersonBox>, Invalid> {
        let claimed = signed.unverified::<PersonBox>()?;
        let signer = self.named_signer(claimed.account, claimed.signer)?;
        let sealed = signed.verify::<PersonBox>(&signer.signing_key)?;
        require(signer.is_active(), Invalid::RemovedSigner)?;
        require(
            sealed.generation == self.current_generation().id,
            Invalid::OutOfOrder,
        )?;
        Ok(sealed)
    }

    pub fn check_undeletion(&self, signed: &Signed) -> Result<Verified<Undeletion>, Invalid> {
        let claimed = signed.unverified::<Undeletion>()?;
        let undeletion =
            self.check_device::<Undeletion>(signed, claimed.account, claimed.device)?;
        require(
            undeletion.since <= limits::HIGHEST_NUMBER,
            Invalid::TooLarge,
        )?;
        rule(
            !self.device(undeletion.removed)?.is_active(),
            "only a removed device's deletions are undone",
        )?;
        Ok(undeletion)
    }

    pub fn check_marker(&self, signed: &Signed) -> Result<Verified<ReadMarker>, Invalid> {
        let claimed = signed.unverified::<ReadMarker>()?;
        let marker = self.check_device::<ReadMarker>(signed, claimed.account, claimed.device)?;
        let highest = marker
            .through
            .seq
            .max(marker.put_back.unwrap_or_default().seq);
        require(highest <= limits::HIGHEST_NUMBER, Invalid::TooLarge)?;
        Ok(marker)
    }

    pub fn check_mark(&self, signed: &Signed) -> Result<Verified<Mark>, Invalid> {
        let claimed = signed.unverified::<Mark>()?;
        let mark = self.check_device::<Mark>(signed, claimed.account, claimed.device)?;
        require(
            mark.target.seq.max(mark.counter) <= limits::HIGHEST_NUMBER,
            Invalid::TooLarge,
        )?;
        rule(
            mark.set || mark.kind() != MarkKind::Deleted,
            "a deletion is not undone",
        )?;
        Ok(mark)
    }

    /// Checks a signature by a device of this account, past or present.
    pub fn check_device<R: Record>(
        &self,
        signed: &Signed,
        account: AccountId,
        id: HolderId,
    ) -> Result<Verified<R>, Invalid> {
        let signer = self.named_signer(account, id)?;
        let record = signed.verify(&signer.signing_key)?;
        require(signer.is_device(), Invalid::UnknownSigner)?;
        Ok(record)
    }

    /// The holder that a record names as its signer.
    fn named_signer(&self, account: AccountId, id: HolderId) -> Result<&Holder, Invalid> {
        require(account == self.id(), Invalid::WrongPlace)?;
        self.holder(id).ok_or(Invalid::UnknownSigner)
    }
}
