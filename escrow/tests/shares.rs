//! Sets of shares: any k give the secret, fewer say nothing, and a wrong share never counts.

use heirloom_escrow::{ClaimCode, Dealt, Error, LinkCode, RecoveryCode, Share, SharedSecret};
use heirloom_protocol::{
    AccountId, Hash, HolderId, Record, VERSION,
    account::{AccountChain, Holder, KEM_KEY_BYTES, holder_id},
    crypto::{Secret, SigningKey},
    wire::*,
};

const ALPHABET: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A set as its account's chain has it.
struct Set {
    account: AccountId,
    holder: Holder,
    dealt: Dealt,
}

/// Any holder will do: only its kind and its shares are looked at.
fn some_holder() -> Holder {
    let signing = SigningKey::new(&Secret::random());
    let keys = HolderKeys {
        kind: HolderKind::Device.into(),
        signing_key: signing.verifying_key().as_bytes().to_vec().into(),
        kem_key: vec![1; KEM_KEY_BYTES].into(),
    };
    let id = holder_id(&keys);
    let enrolment = Enrolment {
        keys,
        founder: Some(id),
        ..Enrolment::default()
    };
    let link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: "ana".into(),
            server: Hash::default(),
        }),
        signer: id,
        add: vec![NewHolder {
            enrolment: enrolment.sign(&signing),
            sealed_name: None,
        }],
        generation: Some(Generation {
            kem_key: vec![1; KEM_KEY_BYTES].into(),
            ..Generation::default()
        }),
        ..AccountLink::default()
    };
    AccountChain::start(&link.sign(&signing))
        .unwrap()
        .holder(id)
        .unwrap()
        .clone()
}

impl Set {
    fn new(needed: usize, count: usize) -> Self {
        let account = AccountId::random();
        let dealt = SharedSecret::deal(account, HolderKind::Guardians, needed, count, 0).unwrap();
        let mut holder = some_holder();
        holder.kind = HolderKind::Guardians;
        holder.shares = Some(dealt.set.clone());
        Self {
            account,
            holder,
            dealt,
        }
    }

    fn join(&self, shares: &[Share]) -> Result<(), Error> {
        SharedSecret::join(self.account, &self.holder, shares).map(drop)
    }
}

#[test]
fn every_large_enough_subset_gives_the_secret_and_no_smaller_one_does() {
    for (needed, count) in [(1, 1), (1, 3), (2, 2), (2, 3), (3, 5), (4, 7), (10, 10)] {
        let set = Set::new(needed, count);
        for subset in 0..1_u32 << count {
            let mut shares = set.dealt.shares.clone();
            let mut places = 0..count;
            shares.retain(|_| subset >> places.next().unwrap() & 1 == 1);
            shares.reverse();
            let expected = if shares.len() >= needed {
                Ok(())
            } else {
                Err(Error::TooFewShares)
            };
            assert_eq!(
                set.join(&shares),
                expected,
                "{subset:b} for {needed} of {count}"
            );
        }
    }
}

#[test]
fn a_repeated_or_foreign_share_counts_for_nothing_and_spoils_nothing() {
    let (set, other) = (Set::new(2, 3), Set::new(2, 3));
    let [first, second, _] = &set.dealt.shares[..] else {
        panic!()
    };
    let foreign = &other.dealt.shares[1];
    let too_few = [first.clone(), first.clone(), foreign.clone()];
    assert_eq!(set.join(&too_few), Err(Error::TooFewShares));
    assert_eq!(
        set.join(&[foreign.clone(), second.clone(), first.clone()]),
        Ok(())
    );

    assert_eq!(second.number_in(set.account, &set.holder), Some(2));
    assert_eq!(second.number_in(other.account, &set.holder), None);
    let mut as_heirs = set.holder.clone();
    as_heirs.kind = HolderKind::Heir;
    assert_eq!(second.number_in(set.account, &as_heirs), None);
}

#[test]
fn shares_that_were_dealt_wrongly_are_told_from_too_few() {
    let mut set = Set::new(2, 2);
    set.holder.shares.as_mut().unwrap().claim_key = Set::new(2, 2).dealt.set.claim_key;
    assert_eq!(set.join(&set.dealt.shares), Err(Error::BrokenSet));
}

#[test]
fn no_set_has_impossible_numbers() {
    for (needed, count) in [(0, 0), (0, 3), (4, 3), (2, 11), (usize::MAX, usize::MAX)] {
        let dealt = SharedSecret::deal(AccountId::random(), HolderKind::Heir, needed, count, 0);
        assert_eq!(dealt.err(), Some(Error::BadThreshold));
    }
}

/// With two of two, the difference between the shares is three times the polynomial's one
/// coefficient. A library that never picks 0 for it would rule out a value of each secret byte.
#[test]
fn the_coefficients_take_every_value_zero_included() {
    let mut seen = [0_u32; 256];
    for _ in 0..1024 {
        let dealt = SharedSecret::deal(AccountId::random(), HolderKind::Heir, 2, 2, 0).unwrap();
        let [first, second] = [0, 1].map(|at| dealt.shares[at].padded().expose_secret());
        for at in 0..20 {
            seen[usize::from(first[at] ^ second[at])] += 1;
        }
    }
    // Each is expected 80 times.
    assert!(
        seen.iter().all(|count| (25..160).contains(count)),
        "{seen:?}"
    );
}

#[test]
fn the_envelope_needs_the_servers_part_too() {
    let set = Set::new(2, 2);
    let part = Secret::random();
    let contents = heirloom_escrow::Contents::new(
        heirloom_escrow::RecoverySeed::generate(),
        set.account,
        Head::default(),
    );
    let envelope = set.dealt.secret.wrapping_key(&part).seal(&contents);
    let joined = SharedSecret::join(set.account, &set.holder, &set.dealt.shares).unwrap();
    assert!(joined.wrapping_key(&part).open(&envelope).is_ok());
    assert!(
        joined
            .wrapping_key(&Secret::random())
            .open(&envelope)
            .is_err()
    );
    assert!(
        Set::new(2, 2)
            .dealt
            .secret
            .wrapping_key(&part)
            .open(&envelope)
            .is_err()
    );
}

fn with_typos(text: &str, places: &[usize]) -> String {
    let mut symbols: Vec<char> = text.chars().collect();
    for place in places {
        let next = (ALPHABET.find(symbols[*place]).unwrap() + 7) % 32;
        symbols[*place] = ALPHABET.as_bytes()[next].into();
    }
    String::from_iter(symbols)
}

#[test]
fn a_share_is_read_as_a_code_is_and_neither_passes_for_the_other() {
    let share = Set::new(2, 3).dealt.shares.remove(0);
    let text = share.expose_secret();
    let in_a_sheet = format!(
        "Share 1 of 3 for ana\r\n\r\n  {}\r\nKeep it safe.",
        text.to_lowercase()
    );
    assert_eq!(Share::read(&in_a_sheet).unwrap().share, share);
    let repaired = Share::read(&with_typos(&text, &[8])).unwrap();
    assert!(repaired.share == share && repaired.repair.is_some());
    let refused = Share::read(&with_typos(&text, &[1, 14, 27]));
    assert_eq!(refused.err(), Some(Error::MistypedShare));

    assert_eq!(RecoveryCode::read(&text).err(), Some(Error::ShareForCode));
    let code = RecoveryCode::generate().expose_secret();
    assert_eq!(Share::read(&code).err(), Some(Error::CodeForShare));
    assert_eq!(Share::read("").err(), Some(Error::NoShare));
    assert_eq!(format!("{share:?}"), "Share(..)");
}

#[test]
fn a_claims_link_code_spells_its_device_and_catches_typos() {
    let code = ClaimCode(HolderId::from_bytes([0xA5; 16]));
    let text = code.to_string();
    assert_eq!(
        ClaimCode::read(&text.to_lowercase().replace('-', " ")),
        Ok(code)
    );
    for place in (0..text.len()).filter(|place| place % 6 != 5) {
        assert_eq!(
            ClaimCode::read(&with_typos(&text, &[place])),
            Err(Error::NotALinkCode)
        );
    }
    assert_eq!(LinkCode::read(&text).unwrap_err(), Error::ClaimCodeForLink);
    let for_linking = LinkCode::generate().expose_secret();
    assert_eq!(ClaimCode::read(&for_linking), Err(Error::LinkCodeForClaim));
}
