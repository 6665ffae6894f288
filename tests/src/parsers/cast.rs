//! Three accounts and a group, the same in every run, so that a saved input means the same later.

use std::sync::{Arc, LazyLock};

use heirloom_protocol::{
    AccountId, Hash, HolderId, Record, VERSION,
    account::{AccountChain, holder_id},
    conversation::{Accounts, ConversationChain, link_hash},
    crypto::{Secret, SigningKey},
    wire::*,
};

const KEM_KEY: &[u8] = &[7; 1216];

pub(super) static CAST: LazyLock<Cast> = LazyLock::new(Cast::new);

pub(super) struct Cast {
    /// Ana's device and recovery code, and a device that she has not added.
    pub(super) device: Holder,
    pub(super) code: Holder,
    pub(super) newcomer: Holder,
    /// Ana, Ben, and Cai, who is not in the group.
    pub(super) people: [AccountId; 3],
    pub(super) accounts: Accounts,
    pub(super) founding: Signed,
    pub(super) group: ConversationChain,
    pub(super) group_link: Signed,
}

pub(super) struct Holder {
    pub(super) id: HolderId,
    pub(super) signing: SigningKey,
    keys: HolderKeys,
}

impl Holder {
    fn new(seed: u8, kind: HolderKind) -> Self {
        let signing = SigningKey::new(&Secret::filled(|bytes| bytes.fill(seed)));
        let signing_key = signing.verifying_key().as_bytes().to_vec().into();
        let keys = HolderKeys {
            kind: kind.into(),
            signing_key,
            kem_key: KEM_KEY.into(),
        };
        Self {
            id: holder_id(&keys),
            signing,
            keys,
        }
    }

    pub(super) fn enrolled(
        &self,
        account: Option<AccountId>,
        founder: Option<HolderId>,
    ) -> NewHolder {
        let enrolment = Enrolment {
            shares: None,
            keys: self.keys.clone(),
            account,
            founder,
        }
        .sign(&self.signing);
        NewHolder {
            enrolment,
            sealed_name: None,
        }
    }
}

pub(super) fn generation() -> Option<Generation> {
    Some(Generation {
        kem_key: KEM_KEY.into(),
        ..Generation::default()
    })
}

fn founding(name: &str, holders: &[&Holder]) -> Signed {
    let link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: name.into(),
            server: Hash::default(),
        }),
        signer: holders[0].id,
        add: holders
            .iter()
            .map(|holder| holder.enrolled(None, Some(holders[0].id)))
            .collect(),
        generation: generation(),
        ..AccountLink::default()
    };
    link.sign(&holders[0].signing)
}

pub(super) fn member(chain: &AccountChain, role: Role) -> Member {
    Member {
        account: chain.id(),
        role: role.into(),
        head: chain.head(),
    }
}

impl Cast {
    fn new() -> Self {
        let [device, newcomer, bens, cais] =
            [1, 2, 3, 4].map(|seed| Holder::new(seed, HolderKind::Device));
        let code = Holder::new(5, HolderKind::Code);
        let links = [
            founding("ana", &[&device, &code]),
            founding("ben", &[&bens]),
            founding("cai", &[&cais]),
        ];
        let chains = links
            .each_ref()
            .map(|link| Arc::new(AccountChain::start(link).unwrap()));
        let group_link = ConversationLink {
            version: VERSION,
            account: chains[0].id(),
            device: device.id,
            set: vec![
                member(&chains[0], Role::Admin),
                member(&chains[1], Role::Member),
            ],
            sealed_title: Some(vec![1; 104].into()),
            commitment: Some(Hash::default()),
            ..ConversationLink::default()
        };
        let (group_link, people) = (
            group_link.sign(&device.signing),
            chains.each_ref().map(|chain| chain.id()),
        );
        let (mut group, accounts) = (
            ConversationChain::new(link_hash(&group_link).into()),
            people.into_iter().zip(chains).collect(),
        );
        group.extend(&group_link, 1, &accounts).unwrap();
        let [founding, ..] = links;
        Self {
            device,
            code,
            newcomer,
            people,
            accounts,
            founding,
            group,
            group_link,
        }
    }

    pub(super) fn ana(&self) -> &AccountChain {
        &self.accounts[&self.people[0]]
    }

    pub(super) fn header(&self) -> Header {
        Header {
            version: VERSION,
            conversation: self.group.id(),
            epoch: link_hash(&self.group_link),
            account: self.people[0],
            device: self.device.id,
            salt: vec![9; 16].into(),
            ..Header::default()
        }
    }
}
