//! Any bytes, signed by a real holder as each kind of record, so that they reach the rules behind
//! the signature.

use heirloom_protocol::{
    Hash, Record, VERSION,
    account::AccountChain,
    conversation::{ConversationChain, conversation_of, link_hash},
    crypto::Secret,
    message::{self, Claim},
    wire::*,
};
use prost::Message;

use super::{
    cast::{CAST, Holder, generation, member},
    tagged,
};

fn signed<R: Record>(payload: &[u8], by: &Holder) -> Signed {
    let signature = by.signing.sign(R::LABEL, payload).to_vec().into();
    Signed {
        payload: payload.to_vec().into(),
        signature,
        endorsement: None,
    }
}

pub(super) fn check(input: &[u8]) -> bool {
    let (Some((kind, payload)), ana, device) = (input.split_first(), CAST.ana(), &CAST.device)
    else {
        return false;
    };
    match kind % 14 {
        0 => AccountChain::start(&signed::<AccountLink>(payload, device)).is_ok(),
        1 => account_link(&signed::<AccountLink>(payload, device)),
        2 => account_link(&signed::<AccountLink>(payload, &CAST.code)),
        3 => conversation_link(&signed::<ConversationLink>(payload, device)),
        4 => header(&signed::<Header>(payload, device)),
        5 => ana
            .check_escrow(&signed::<Escrow>(payload, &CAST.code))
            .is_ok(),
        6 => ana
            .check_person_box(&signed::<PersonBox>(payload, device))
            .is_ok(),
        7 => CAST
            .group
            .check_box(&signed::<EpochBox>(payload, device), &CAST.accounts)
            .is_ok(),
        8 => ana
            .check_request(&signed::<RecoveryRequest>(payload, device))
            .is_ok(),
        9 => ana
            .check_marker(&signed::<ReadMarker>(payload, device))
            .is_ok(),
        10 => ana.check_mark(&signed::<Mark>(payload, device)).is_ok(),
        11 => body(payload),
        12 => {
            let resume = ana.resume_link(&signed::<AccountLink>(payload, device), Vec::new());
            resume.is_ok_and(|link| account_link(&link.sign(&device.signing)))
        }
        _ => {
            let head_of = |account| CAST.accounts.get(&account).map(|chain| chain.head());
            let resume = CAST.group.resume_link(
                &signed::<ConversationLink>(payload, device),
                &CAST.accounts,
                head_of,
            );
            resume.is_ok_and(|link| conversation_link(&link.sign(&device.signing)))
        }
    }
}

/// A refused link changes nothing, and a taken one can be read back from storage.
fn account_link(link: &Signed) -> bool {
    let mut chain = CAST.ana().clone();
    let is_taken = chain.extend(link).is_ok();
    let links = [CAST.founding.clone(), link.clone()];
    let stored = AccountChain::reload(&links[..1 + usize::from(is_taken)]).unwrap();
    let facts = |it: &AccountChain| {
        let holders: Vec<_> = it
            .holders()
            .map(|holder| (holder.id, holder.removed))
            .collect();
        (
            it.head(),
            holders,
            it.current_generation().id,
            it.is_deleted(),
            it.rotation_due(),
        )
    };
    assert_eq!(facts(&chain), facts(&stored));
    let _ = chain.check_companions(&[], &[]);
    is_taken
}

fn conversation_link(link: &Signed) -> bool {
    let Ok(stated) = link.unverified::<ConversationLink>() else {
        return false;
    };
    let before = if stated.position == 0 {
        ConversationChain::new(conversation_of(link, &stated))
    } else {
        CAST.group.clone()
    };
    let (mut chain, mut stored, seq) = (before.clone(), before, u64::from(stated.position) + 1);
    let is_taken = chain.extend(link, seq, &CAST.accounts).is_ok();
    if is_taken {
        stored.reload(link, seq).unwrap();
    }
    let facts = |it: &ConversationChain| {
        let members: Vec<_> = it
            .members()
            .map(|(account, seat)| (account, seat.role, it.spans(account)))
            .collect();
        (it.length(), members)
    };
    assert_eq!(facts(&chain), facts(&stored));
    is_taken
}

/// Alone or in a batch, it gets the same verdict, and spoils no other.
fn header(header: &Signed) -> bool {
    let good = CAST.header().sign(&CAST.device.signing);
    let claim = |signed| Claim {
        signed,
        seq: 2,
        conversation: &CAST.group,
        author: CAST.ana(),
        carrier: None,
    };
    let (alone, together) = (
        message::verify_all(&[claim(header)]),
        message::verify_all(&[claim(header), claim(&good)]),
    );
    assert_eq!(alone[0].as_ref().err(), together[0].as_ref().err());
    let _ = together[1]
        .as_ref()
        .unwrap()
        .check_deletion(header, &CAST.group, CAST.ana());
    alone[0].is_ok()
}

/// As a member would send it, who has the key and need not pad or encode.
fn body(plaintext: &[u8]) -> bool {
    assert_eq!(
        message::unpad(&message::pad(plaintext.to_vec())),
        Some(plaintext)
    );
    let Some(body) = message::unpad(plaintext).and_then(|bytes| Body::decode(bytes).ok()) else {
        return false;
    };
    let (key, header) = (Secret::filled(|_| {}), CAST.header());
    assert_eq!(
        message::open_body(&key, &header, &message::seal_body(&key, &header, &body)),
        Some(body)
    );
    true
}

pub(super) fn samples() -> Vec<Vec<u8>> {
    let (ana, [account, ben, cai], device) = (CAST.ana(), CAST.people, CAST.device.id);
    let (conversation, epoch, generation_id) = (
        CAST.group.id(),
        link_hash(&CAST.group_link),
        ana.head().hash,
    );
    let next = AccountLink {
        version: VERSION,
        position: 1,
        account: Some(account),
        previous: Some(ana.head().hash),
        signer: device,
        ..AccountLink::default()
    };
    let newcomer = vec![CAST.newcomer.enrolled(Some(account), None)];
    let by_code = AccountLink {
        signer: CAST.code.id,
        ..next.clone()
    };
    let rekey = ConversationLink {
        version: VERSION,
        position: 1,
        conversation: Some(conversation),
        previous: Some(epoch),
        account,
        device,
        commitment: Some(Hash::default()),
        checkpoint: Some(Checkpoint::default()),
        ..ConversationLink::default()
    };
    let target = Target {
        seq: 2,
        author: account,
        ..Target::default()
    };
    let change = GuardedChange {
        account,
        device,
        deletes_account: true,
        ..GuardedChange::default()
    };
    let escrow = Escrow {
        account,
        holder: CAST.code.id,
        lookup: Some(epoch),
        ..Escrow::default()
    };
    let person_box = PersonBox {
        account,
        generation: generation_id,
        recipient: device,
        signer: device,
        ..PersonBox::default()
    };
    let epoch_box = EpochBox {
        conversation,
        epoch,
        recipient: account,
        generation: generation_id,
        signer_account: account,
        signer: device,
        ..EpochBox::default()
    };
    let mark = Mark {
        conversation,
        account,
        device,
        target,
        kind: MarkKind::Starred.into(),
        set: true,
        counter: 1,
        first_by: None,
        until: None,
    };
    let joining = vec![member(&CAST.accounts[&cai], Role::Member)];
    let body = Body {
        reply_to: Some(target),
        content: Some(body::Content::File(File::default())),
        ..Body::default()
    };
    let roster = ConversationLink {
        set: joining,
        remove: vec![ben],
        sealed_title: Some(vec![1; 104].into()),
        ..rekey.clone()
    };
    vec![
        tagged(
            12,
            AccountLink {
                add: newcomer.clone(),
                generation: generation(),
                ..next.clone()
            }
            .encode_to_vec(),
        ),
        tagged(13, roster.encode_to_vec()),
        tagged(0, &CAST.founding.payload),
        tagged(
            1,
            AccountLink {
                add: newcomer.clone(),
                ..next.clone()
            }
            .encode_to_vec(),
        ),
        tagged(
            1,
            AccountLink {
                remove: vec![device],
                ..next
            }
            .encode_to_vec(),
        ),
        tagged(
            2,
            AccountLink {
                deletes_account: Some(true),
                ..by_code.clone()
            }
            .encode_to_vec(),
        ),
        tagged(
            2,
            AccountLink {
                add: newcomer,
                remove: vec![device],
                generation: generation(),
                ..by_code
            }
            .encode_to_vec(),
        ),
        tagged(3, &CAST.group_link.payload),
        tagged(3, rekey.encode_to_vec()),
        tagged(
            3,
            ConversationLink {
                remove: vec![account],
                commitment: None,
                ..rekey
            }
            .encode_to_vec(),
        ),
        tagged(3, roster.encode_to_vec()),
        tagged(
            4,
            Header {
                silent: Some(true),
                deletes: Some(target),
                ..CAST.header()
            }
            .encode_to_vec(),
        ),
        tagged(5, escrow.encode_to_vec()),
        tagged(6, person_box.encode_to_vec()),
        tagged(7, epoch_box.encode_to_vec()),
        tagged(
            8,
            RecoveryRequest {
                change,
                ..RecoveryRequest::default()
            }
            .encode_to_vec(),
        ),
        tagged(
            9,
            ReadMarker {
                conversation,
                account,
                device,
                through: target,
                ..Default::default()
            }
            .encode_to_vec(),
        ),
        tagged(10, mark.encode_to_vec()),
        tagged(11, message::pad(body.encode_to_vec())),
    ]
}
