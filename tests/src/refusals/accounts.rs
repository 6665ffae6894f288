//! Rules A1 to A16.

use heirloom_client_core::hazmat::{HolderKey, PersonKey};
use heirloom_escrow::SharedSecret;
use heirloom_protocol::{
    ACCOUNT_LINK_VERSION_2, AccountId, Hash, HolderId, Record, VERSION,
    account::{AccountChain, link_hash},
    crypto::Secret,
    wire::*,
};
use serde_json::Value;

use super::{case, in_hex};

/// An account with a phone and a code. Ana's also has a laptop, and a device that she has removed.
pub(super) struct Person {
    pub(super) phone: HolderKey,
    laptop: HolderKey,
    pub(super) removed: HolderKey,
    code: HolderKey,
    pub(super) links: Vec<Signed>,
    pub(super) chain: AccountChain,
}

fn new_key(kind: HolderKind) -> HolderKey {
    HolderKey::new(&Secret::random(), kind)
}

fn founding(name: &str, signer: &HolderKey, holders: &[&HolderKey]) -> Signed {
    let added = |key: &&HolderKey| NewHolder {
        enrolment: key.founding_enrolment(signer.id),
        sealed_name: None,
    };
    let link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: name.into(),
            server: Hash::default(),
        }),
        signer: signer.id,
        add: holders.iter().map(added).collect(),
        generation: Some(PersonKey::new(Secret::random()).generation(Hash::default(), &[])),
        ..AccountLink::default()
    };
    link.sign(&signer.signing)
}

/// The next link, which starts a generation and changes nothing else.
fn rotation(chain: &AccountChain, signer: &HolderKey) -> AccountLink {
    let previous = chain.head().hash;
    AccountLink {
        version: VERSION,
        position: chain.length(),
        account: Some(chain.id()),
        previous: Some(previous),
        signer: signer.id,
        generation: Some(PersonKey::new(Secret::random()).generation(previous, &[])),
        ..AccountLink::default()
    }
}

fn next(chain: &AccountChain, signer: &HolderKey, change: impl FnOnce(&mut AccountLink)) -> Signed {
    let mut link = rotation(chain, signer);
    change(&mut link);
    link.sign(&signer.signing)
}

fn adding(key: &HolderKey, account: AccountId) -> Vec<NewHolder> {
    vec![NewHolder {
        enrolment: key.enrolment(account),
        sealed_name: None,
    }]
}

impl Person {
    pub(super) fn found(name: &str) -> Self {
        let [phone, laptop, removed] = [HolderKind::Device; 3].map(new_key);
        let code = new_key(HolderKind::Code);
        let holders = [&phone, &code, &laptop, &removed];
        let mut links = vec![founding(
            name,
            &phone,
            if name == "ana" {
                &holders
            } else {
                &holders[..1]
            },
        )];
        let mut chain = AccountChain::start(&links[0]).unwrap();
        if name == "ana" {
            links.push(next(&chain, &phone, |link| link.remove = vec![removed.id]));
            chain.extend(&links[1]).unwrap();
        }
        Self {
            phone,
            laptop,
            removed,
            code,
            links,
            chain,
        }
    }

    fn after(&self, links: &[Signed]) -> AccountChain {
        AccountChain::verify(self.chain.id(), &[&self.links, links].concat()).unwrap()
    }

    /// The resume link for `lost` after `links`. Nobody checks its signature, so any key does.
    fn resuming(&self, links: &[Signed], lost: &Signed, revives: Vec<HolderId>) -> Signed {
        self.after(links)
            .resume_link(lost, revives)
            .unwrap()
            .sign(&self.code.signing)
    }

    /// `first`, and then the version 2 resume link for `lost`.
    fn reviving(&self, first: Signed, lost: &Signed) -> [Signed; 2] {
        let before = std::slice::from_ref(&first);
        let revives = self.after(before).revival(lost).unwrap().holders;
        assert!(!revives.is_empty());
        [first.clone(), self.resuming(before, lost, revives)]
    }

    /// A new code adds itself in place of the old one, and removes `also`, which the request did
    /// not name.
    fn completion(&self, asker: &HolderKey, also: Option<HolderId>) -> Signed {
        let (new, account) = (new_key(HolderKind::Code), self.chain.id());
        let change = GuardedChange {
            account,
            device: asker.id,
            add: vec![new.id],
            remove: vec![self.code.id],
            deletes_account: false,
        };
        let request = RecoveryRequest {
            change: change.clone(),
            enrolments: vec![new.enrolment(account)],
            created_at: 0,
        };
        next(&self.chain, &new, |link| {
            link.version = ACCOUNT_LINK_VERSION_2;
            link.add = adding(&new, account);
            link.remove = [self.code.id].into_iter().chain(also).collect();
            link.request = Some(request.sign(&asker.signing));
            link.release = Some(
                Release {
                    change,
                    released_at: 0,
                }
                .sign(&self.code.signing),
            );
        })
    }
}

/// Ana's code adds guardians and an heir, and the heir a reader.
fn cases_with_shares(ana: &Person) -> Vec<Value> {
    let account = ana.chain.id();
    let [guardians, heir, reader] =
        [HolderKind::Guardians, HolderKind::Heir, HolderKind::Reader].map(new_key);
    let enrolled = |key: &HolderKey| {
        let kind = key.public.kind();
        let set = kind
            .has_shares()
            .then(|| SharedSecret::deal(account, kind, 2, 3, 0).unwrap().set);
        NewHolder {
            enrolment: key.enrolment_with(account, set),
            sealed_name: None,
        }
    };
    let adds =
        |chain: &AccountChain, signer: &HolderKey, keys: &[&HolderKey], removes: &[HolderId]| {
            next(chain, signer, |link| {
                link.add = keys.iter().copied().map(enrolled).collect();
                link.remove = removes.to_vec();
                if keys.iter().any(|key| key.public.kind().is_limited()) {
                    link.version = ACCOUNT_LINK_VERSION_2;
                }
            })
        };
    let mut accepted = vec![adds(&ana.chain, &ana.code, &[&guardians, &heir], &[])];
    accepted.push(adds(&ana.after(&accepted), &heir, &[&reader], &[]));
    let chain = ana.after(&accepted);

    let [device, code, second] =
        [HolderKind::Device, HolderKind::Code, HolderKind::Reader].map(new_key);
    let cases = [
        (
            "A14",
            "Guardians add a device and a code, and do not end themselves.",
            adds(&chain, &guardians, &[&device, &code], &[ana.code.id]),
        ),
        (
            "A14",
            "Guardians add no new code.",
            adds(&chain, &guardians, &[&device], &[guardians.id]),
        ),
        (
            "A15",
            "An heir adds a device.",
            adds(&chain, &heir, &[&device], &[]),
        ),
        (
            "A15",
            "An heir removes a device.",
            adds(&chain, &heir, &[&second], &[ana.phone.id]),
        ),
        (
            "A15",
            "A device adds a reader.",
            adds(&chain, &ana.phone, &[&second], &[]),
        ),
        (
            "A16",
            "A reader removes a device.",
            adds(&chain, &reader, &[], &[ana.phone.id]),
        ),
        (
            "A16",
            "A reader starts a generation.",
            adds(&chain, &reader, &[], &[]),
        ),
    ];
    cases
        .map(|(rule, breaks, refused)| case(rule, "account", breaks, &accepted, in_hex(&refused)))
        .into()
}

pub(super) fn cases(ana: &Person) -> Vec<Value> {
    [cases_without_shares(ana), cases_with_shares(ana)].concat()
}

fn cases_without_shares(ana: &Person) -> Vec<Value> {
    let Person {
        phone,
        laptop,
        removed,
        code,
        chain,
        ..
    } = ana;
    let link = |rule, breaks, accepted: &[Signed], refused: Signed| {
        case(rule, "account", breaks, accepted, in_hex(&refused))
    };
    let by_phone = |change: &dyn Fn(&mut AccountLink)| next(chain, phone, change);
    let (newcomer, none) = (new_key(HolderKind::Device), &[] as &[Signed]);

    let removes_laptop = by_phone(&|it| it.remove = vec![laptop.id]);
    let laptop_adds = next(chain, laptop, |it| {
        (it.add, it.generation) = (adding(&newcomer, chain.id()), None)
    });
    let laptop_rotates = next(chain, laptop, |_| {});
    let with_resumed = |first: &Signed, lost: &Signed| {
        let first = std::slice::from_ref(first);
        [first[0].clone(), ana.resuming(first, lost, Vec::new())]
    };
    let (ended, refused) = (
        with_resumed(&laptop_adds, &removes_laptop),
        with_resumed(&removes_laptop, &laptop_adds),
    );
    let unsafe_key = with_resumed(&removes_laptop, &laptop_rotates);
    let laptops_code = ana.completion(laptop, None);
    let removes_devices = next(chain, code, |it| it.remove = vec![phone.id, laptop.id]);
    let sponsor_revived = ana.reviving(
        next(chain, laptop, |it| it.remove = vec![phone.id]),
        &removes_laptop,
    );
    let waited = ana.reviving(removes_laptop.clone(), &laptops_code);
    let spared = ana.reviving(
        ana.resuming(none, &laptops_code, Vec::new()),
        &removes_laptop,
    );
    let devices_revived = ana.reviving(
        removes_devices,
        &next(chain, code, |it| it.remove = vec![code.id]),
    );
    let after_revival = |breaks, accepted: &[Signed], signer| {
        link(
            "A13",
            breaks,
            accepted,
            next(&ana.after(accepted), signer, |_| {}),
        )
    };
    let completed = [ana.completion(phone, None)];
    let only_removal = std::slice::from_ref(&removes_laptop);
    vec![
        case(
            "A1",
            "new account",
            "The name has a capital.",
            none,
            in_hex(&founding("Ana", phone, &[phone])),
        ),
        link(
            "A2",
            "The link before it is not the chain's last.",
            none,
            by_phone(&|it| it.previous = Some(chain.links()[0].hash)),
        ),
        link(
            "A3",
            "Its signer was removed.",
            none,
            next(chain, removed, |_| {}),
        ),
        link(
            "A4",
            "The enrolment is for another account.",
            none,
            by_phone(&|it| it.add = adding(&newcomer, AccountId::random())),
        ),
        link(
            "A5",
            "It leaves two codes.",
            none,
            next(chain, code, |it| {
                it.add = adding(&new_key(HolderKind::Code), chain.id())
            }),
        ),
        link(
            "A6",
            "A removal starts no generation.",
            none,
            by_phone(&|it| (it.remove, it.generation) = (vec![laptop.id], None)),
        ),
        link(
            "A7",
            "A device removes the code with no release.",
            none,
            by_phone(&|it| it.remove = vec![code.id]),
        ),
        link(
            "A8",
            "The lost link's signer was removed before the fork.",
            none,
            ana.resuming(none, &next(chain, removed, |_| {}), Vec::new()),
        ),
        link(
            "A9",
            "Its signer was added, unseen, by a device that the lost link removes.",
            &ended,
            next(&ana.after(&ended), &newcomer, |_| {}),
        ),
        link(
            "A10",
            "Its signer was added by a lost link whose sponsor had no standing.",
            &refused,
            next(&ana.after(&refused), &newcomer, |_| {}),
        ),
        case(
            "A11",
            "generation",
            "A removed device made this key in a lost link.",
            &unsafe_key,
            link_hash(&laptop_rotates).to_string(),
        ),
        link(
            "A12",
            "It removes a device that the request did not name.",
            none,
            ana.completion(phone, Some(laptop.id)),
        ),
        link(
            "A12",
            "The device that asked was removed.",
            none,
            ana.completion(removed, None),
        ),
        link(
            "A12",
            "Its signer is the code that a completion has replaced.",
            &completed,
            next(&ana.after(&completed), code, |_| {}),
        ),
        link(
            "A13",
            "It revives a device whose remover the lost branch did not strike.",
            only_removal,
            ana.resuming(only_removal, &laptop_rotates, vec![laptop.id]),
        ),
        after_revival(
            "The lost link's sponsor is back, and this signer, who had removed it, is not.",
            &sponsor_revived,
            laptop,
        ),
        after_revival(
            "A code that had waited is back, and this signer, who had asked for it, is not.",
            &waited,
            laptop,
        ),
        after_revival(
            "A code that had waited is spared, and this signer, who had asked for it, is not.",
            &spared,
            laptop,
        ),
        after_revival(
            "The devices are back, and this signer, the last secret, is not.",
            &devices_revived,
            code,
        ),
    ]
}
