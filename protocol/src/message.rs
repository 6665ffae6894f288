//! Whether a message counts, and the running hash that orders a conversation's rows.
//!
//! The rules are numbered as in `docs/protocol.md`. Deriving a message's key is left to the client.

use prost::Message;

use crate::{
    ConversationId, Hash, HolderId, Invalid, Micros, Record,
    account::AccountChain,
    conversation::ConversationChain,
    crypto::{self, Secret, VerifyingKey},
    invalid::{known_version, require, rule},
    labels, limits,
    wire::{Body, Carrier, Edit, Header, ReadMarker, Row, Signed},
};

pub const SALT_BYTES: usize = 16;

/// A header whose signer was entitled to write it where it stands. Only [`verify_all`] makes one.
#[derive(Debug)]
pub struct Verified {
    header: Header,
    epoch_position: u32,
}

impl Verified {
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Of the epoch in which its row lies.
    pub fn epoch_position(&self) -> u32 {
        self.epoch_position
    }

    /// M5: the body is the one that was signed.
    pub fn check_body(&self, body: &[u8]) -> Result<(), Invalid> {
        require(body_hash(body) == self.header.body_hash, Invalid::WrongBody)
    }

    /// M6: `deletion` is the author's own word that this message is deleted. Returns its header.
    pub fn check_deletion(
        &self,
        deletion: &Signed,
        conversation: &ConversationChain,
        author: &AccountChain,
    ) -> Result<crate::Verified<Header>, Invalid> {
        let claimed = unverified_header(deletion)?;
        let header = author.check_device::<Header>(deletion, claimed.account, claimed.device)?;
        // Someone who left has no later links, and can check only the signature.
        if let Some(epoch) = conversation.epoch(header.epoch) {
            let seat = conversation
                .seat_at(header.account, epoch.position)
                .ok_or(Invalid::NotAMember)?;
            author.device_as_of(header.device, seat.head.position)?;
        }
        let names_this = header
            .deletes
            .is_some_and(|target| target.id == self.header.id)
            && (header.conversation, header.account)
                == (self.header.conversation, self.header.account);
        require(
            names_this && self.header.deletes.is_none(),
            Invalid::WrongPlace,
        )?;
        Ok(header)
    }
}

/// M1: the header's shape, which is all that the server checks of a header by itself.
pub fn unverified_header(signed: &Signed) -> Result<Header, Invalid> {
    let header = signed.unverified::<Header>()?;
    known_version(header.version)?;
    require(header.salt.len() == SALT_BYTES, Invalid::Malformed)?;
    require(
        header.checkpoint.seq.max(header.checkpoint.verified_from) <= limits::HIGHEST_NUMBER,
        Invalid::TooLarge,
    )?;
    if let Some(target) = &header.deletes {
        rule(
            header.silent() && target.author == header.account,
            "a deletion is silent, and of one's own message",
        )?;
    }
    Ok(header)
}

/// A header in row `seq`, with all that judging it takes.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub signed: &'a Signed,
    pub seq: u64,
    pub conversation: &'a ConversationChain,
    /// The chain of the account that the header names.
    pub author: &'a AccountChain,
    /// The chain of the account that put it back, if one did.
    pub carrier: Option<&'a AccountChain>,
}

/// M1 to M4 for each. Signatures are checked together, and one by one only if that fails.
pub fn verify_all(claims: &[Claim<'_>]) -> Vec<Result<Verified, Invalid>> {
    let signers: Vec<_> = claims.iter().map(signer).collect();
    let signatures = claims.iter().zip(&signers).filter_map(|(claim, signer)| {
        Some((
            signer.as_ref().ok()?.1,
            &claim.signed.payload[..],
            &claim.signed.signature[..],
        ))
    });
    let are_all_good = claims.len() > 1 && crypto::all_verify(Header::LABEL, signatures);
    let judge = |(claim, signer): (&Claim<'_>, Result<(Header, &VerifyingKey), Invalid>)| {
        let (header, key) = signer?;
        if !are_all_good {
            claim.signed.check_signature::<Header>(key)?;
        }
        check_place(header, *claim)
    };
    claims.iter().zip(signers).map(judge).collect()
}

/// The same for one that was not put back.
pub fn verify(
    signed: &Signed,
    seq: u64,
    conversation: &ConversationChain,
    author: &AccountChain,
) -> Result<Verified, Invalid> {
    verify_all(&[Claim {
        signed,
        seq,
        conversation,
        author,
        carrier: None,
    }])
    .remove(0)
}

fn signer<'a>(claim: &Claim<'a>) -> Result<(Header, &'a VerifyingKey), Invalid> {
    let header = unverified_header(claim.signed)?;
    require(header.account == claim.author.id(), Invalid::UnknownSigner)?;
    let key = &claim.author.device(header.device)?.signing_key;
    Ok((header, key))
}

fn check_place(header: Header, claim: Claim<'_>) -> Result<Verified, Invalid> {
    let Claim {
        signed,
        seq,
        conversation,
        author,
        carrier,
    } = claim;
    require(
        header.conversation == conversation.id(),
        Invalid::WrongPlace,
    )?;
    conversation
        .known_epoch(header.epoch)
        .and_then(|epoch| epoch.commitment)
        .ok_or(Invalid::WrongEpoch)?;
    let Some(endorsement) = &signed.endorsement else {
        let epoch_position =
            check_writer(conversation, (header.epoch, seq), author, header.device)?;
        return Ok(Verified {
            epoch_position,
            header,
        });
    };
    // M7: its author may have lost their place since, so a member who has one must answer for it.
    let (stated, carrier) = (
        endorsement.unverified::<Carrier>()?,
        carrier.ok_or(Invalid::UnknownSigner)?,
    );
    carrier.check_device::<Carrier>(endorsement, stated.account, stated.device)?;
    require(stated.header == header_hash(signed), Invalid::BadSignature)?;
    let epoch_position = check_writer(conversation, (stated.epoch, seq), carrier, stated.device)?;
    let sealed_under = conversation
        .known_epoch(header.epoch)
        .filter(|epoch| epoch.position <= epoch_position);
    sealed_under.ok_or(Invalid::WrongEpoch)?;
    require(
        conversation.is_member_of(header.account, header.epoch),
        Invalid::NotAMember,
    )?;
    let seat = conversation
        .epoch(header.epoch)
        .and_then(|epoch| conversation.seat_at(header.account, epoch.position));
    author.device_as_of(header.device, seat.map_or(0, |seat| seat.head.position))?;
    Ok(Verified {
        epoch_position,
        header,
    })
}

/// M3 and M4: this device may write row `seq` in this epoch. Returns the epoch's position.
fn check_writer(
    conversation: &ConversationChain,
    (epoch, seq): (Hash, u64),
    account: &AccountChain,
    device: HolderId,
) -> Result<u32, Invalid> {
    let epoch = conversation.epoch(epoch).ok_or(Invalid::WrongEpoch)?;
    let ended = conversation
        .epochs()
        .get(epoch.position as usize + 1)
        .map_or(u64::MAX, |next| next.seq);
    require(epoch.seq < seq && seq < ended, Invalid::WrongEpoch)?;
    let seat = conversation
        .seat_at(account.id(), epoch.position)
        .ok_or(Invalid::NotAMember)?;
    account
        .device_as_of(device, seat.head.position)
        .map(|_| epoch.position)
}

/// Who claims to have put this header back, if anyone does.
pub fn unverified_carrier(header: &Signed) -> Option<Carrier> {
    header.endorsement.as_ref()?.unverified().ok()
}

pub fn header_hash(header: &Signed) -> Hash {
    crypto::hash(labels::HASH_HEADER, &[&header.payload])
}

pub fn body_hash(body: &[u8]) -> Hash {
    crypto::hash(labels::HASH_BODY, &[body])
}

/// The running hash before a conversation's first row.
pub fn hash_before_first_row(conversation: ConversationId) -> Hash {
    crypto::hash(labels::HASH_FIRST_ROW, &[conversation.as_ref()])
}

impl ReadMarker {
    /// What other accounts get for a marker that was checked before it was stored: the marker
    /// itself or, if it is private, the last one that was not.
    pub fn public_form(stored: Signed) -> Option<Signed> {
        match stored.reload::<Self>() {
            Ok(marker) if marker.is_private() => marker.last_public,
            _ => Some(stored),
        }
    }

    /// Of two markers of one account, the one with the higher rank stands.
    pub fn rank(&self) -> (u64, u64, Micros) {
        let put_back = self.put_back.unwrap_or_default();
        (self.through.seq, put_back.seq, put_back.until)
    }
}

impl Row {
    /// The running hash of all rows through this one. It leaves the body out, so a deletion does
    /// not change it.
    pub fn hash_after(&self) -> Hash {
        let (seq, accepted_at) = (self.seq.to_be_bytes(), self.accepted_at.to_be_bytes());
        let parts = [
            self.hash_before.as_ref(),
            &seq,
            &accepted_at,
            &[self.is_link.into()],
            &self.record.payload,
        ];
        crypto::hash(labels::HASH_ROW, &parts)
    }
}

fn body_context(header: &Header) -> [&[u8]; 4] {
    [
        header.conversation.as_ref(),
        header.epoch.as_ref(),
        header.account.as_ref(),
        header.id.as_ref(),
    ]
}

/// Pads and seals a body under its message key.
pub fn seal_body(key: &Secret, header: &Header, body: &Body) -> Vec<u8> {
    key.seal(
        labels::SEAL_BODY,
        &body_context(header),
        &pad(body.encode_to_vec()),
    )
}

/// Opens a body with its message key: on a member's device, or for the operator after a report.
pub fn open_body(key: &Secret, header: &Header, sealed: &[u8]) -> Option<Body> {
    Body::decode(unpad(&key.open(
        labels::SEAL_BODY,
        &body_context(header),
        sealed,
    )?)?)
    .ok()
}

/// Seals an edit's text under the key of the message that it edits. Someone who has joined since
/// would otherwise read the past through its corrections.
pub fn seal_edit(target_key: &Secret, revision: u64, text: &str) -> Vec<u8> {
    let key = target_key.derive(labels::KEY_EDIT, &[]);
    key.seal(
        labels::SEAL_EDIT,
        &[&revision.to_be_bytes()],
        text.as_bytes(),
    )
}

/// Returns `None` if the text does not open, is not UTF-8, or is longer than a text may be.
pub fn open_edit(target_key: &Secret, edit: &Edit) -> Option<String> {
    let key = target_key.derive(labels::KEY_EDIT, &[]);
    let revision = edit.revision.to_be_bytes();
    let bytes = key.open(labels::SEAL_EDIT, &[&revision], &edit.sealed_text)?;
    let text = str::from_utf8(&bytes).ok()?;
    (text.len() <= limits::TEXT_BYTES).then(|| text.to_owned())
}

/// Appends 0x80, then zeros to a multiple of 64 or, if that is more, of an eighth of the length's
/// power of two.
pub fn pad(mut plaintext: Vec<u8>) -> Vec<u8> {
    plaintext.push(0x80);
    let step = (1 << plaintext.len().ilog2() >> 3).max(64);
    plaintext.resize(plaintext.len().next_multiple_of(step), 0);
    plaintext
}

pub fn unpad(padded: &[u8]) -> Option<&[u8]> {
    let end = padded.iter().rposition(|byte| *byte != 0)?;
    (padded[end] == 0x80).then(|| &padded[..end])
}

/// Whether a row's header says that it is imported. Nothing is verified.
pub fn claims_import(record: &Signed) -> bool {
    unverified_header(record).is_ok_and(|header| header.imported())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_hides_small_differences_and_comes_off() {
        for (length, padded) in [(0, 64), (63, 64), (64, 128), (1024, 1152), (65_536, 73_728)] {
            let plaintext = vec![0; length];
            assert_eq!(pad(plaintext.clone()).len(), padded);
            assert_eq!(unpad(&pad(plaintext.clone())), Some(&plaintext[..]));
        }
        assert_eq!(unpad(&[1, 0, 0]), None);
        assert_eq!(unpad(&[]), None);
    }
}
