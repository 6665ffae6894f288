//! Rules C1 to C13.

use heirloom_client_core::hazmat::{EpochKey, HolderKey};
use heirloom_protocol::{
    Hash, Record, VERSION,
    conversation::{Accounts, ConversationChain, link_hash},
    crypto::Secret,
    message,
    wire::*,
};
use serde_json::Value;

use super::{Person, case, in_hex};

/// A group's links so far.
#[derive(Clone)]
struct Group {
    accounts: Accounts,
    chain: ConversationChain,
    rows: Vec<Row>,
}

fn member(person: &Person, role: Role) -> Member {
    Member {
        account: person.chain.id(),
        role: role.into(),
        head: person.chain.head(),
    }
}

/// Chains do not open titles.
fn title() -> Option<bytes::Bytes> {
    Some(vec![0; 104].into())
}

fn rekey(author: &Person, device: &HolderKey, previous: Hash) -> ConversationLink {
    ConversationLink {
        version: VERSION,
        account: author.chain.id(),
        device: device.id,
        commitment: Some(EpochKey::new(Secret::random()).commitment(previous)),
        ..ConversationLink::default()
    }
}

fn first_row(founder: &Person, set: Vec<Member>) -> Row {
    let link = ConversationLink {
        set,
        sealed_title: title(),
        ..rekey(founder, &founder.phone, Hash::default())
    };
    let record = link.sign(&founder.phone.signing);
    let hash_before = message::hash_before_first_row(link_hash(&record).into());
    Row {
        seq: 1,
        hash_before,
        is_link: true,
        record,
        ..Row::default()
    }
}

impl Group {
    fn row(&self, record: Signed) -> Row {
        let last = self.rows.last().unwrap();
        Row {
            seq: last.seq + 1,
            hash_before: last.hash_after(),
            is_link: true,
            record,
            ..Row::default()
        }
    }

    fn by_device(
        &self,
        author: &Person,
        device: &HolderKey,
        change: impl FnOnce(&mut ConversationLink),
    ) -> Row {
        let previous = self.chain.current().unwrap().id;
        let mut link = ConversationLink {
            position: self.chain.length(),
            conversation: Some(self.chain.id()),
            previous: Some(previous),
            checkpoint: Some(Checkpoint::default()),
            ..rekey(author, device, previous)
        };
        change(&mut link);
        self.row(link.sign(&device.signing))
    }

    fn by(&self, author: &Person, change: impl FnOnce(&mut ConversationLink)) -> Row {
        self.by_device(author, &author.phone, change)
    }

    fn with(&self, row: &Row) -> Self {
        let mut group = self.clone();
        group
            .chain
            .extend(&row.record, row.seq, &self.accounts)
            .unwrap();
        group.rows.push(row.clone());
        group
    }

    /// The right resume link for `lost`, with `change` made to it. Nobody checks its signature, so
    /// any key does.
    fn resuming(
        &self,
        lost: &Row,
        key: &HolderKey,
        change: impl FnOnce(&mut ConversationLink),
    ) -> Row {
        let head_of = |account| Some(self.accounts.get(&account)?.head());
        let mut link = self
            .chain
            .resume_link(&lost.record, &self.accounts, head_of)
            .unwrap();
        change(&mut link);
        self.row(link.sign(&key.signing))
    }
}

/// Ana is the group's admin, Ben and Cai are members, and Dee is not. Returns its rows, and the
/// cases.
pub(super) fn cases(people: &[Person; 4]) -> (Vec<Row>, Vec<Value>) {
    let [ana, ben, cai, dee] = people;
    let accounts: Accounts = people
        .iter()
        .map(|person| (person.chain.id(), person.chain.clone().into()))
        .collect();
    let first = first_row(
        ana,
        vec![
            member(ana, Role::Admin),
            member(ben, Role::Member),
            member(cai, Role::Member),
        ],
    );
    let empty = Group {
        accounts,
        chain: ConversationChain::new(link_hash(&first.record).into()),
        rows: Vec::new(),
    };
    let group = empty.with(&first);
    let row = |rule, breaks, accepted: &[Row], refused: Row| {
        case(rule, "conversation", breaks, accepted, in_hex(&refused))
    };
    let (none, key) = (&[] as &[Row], &ana.phone);

    let adds_dee = |link: &mut ConversationLink| {
        (link.set, link.sealed_title) = (vec![member(dee, Role::Member)], title())
    };
    let leaves =
        |link: &mut ConversationLink| (link.remove, link.commitment) = (vec![ana.chain.id()], None);
    let ana_leaves = [group.by(ana, leaves)];
    let without_ana = group.with(&ana_leaves[0]);
    let removes_cai = |link: &mut ConversationLink| link.remove = vec![cai.chain.id()];
    let lost_removal = group.by(ana, removes_cai);
    let as_if_by_ben = |link: &mut ConversationLink| {
        link.resumes = Some(group.by(ben, removes_cai).record);
        (link.account, link.device) = (ben.chain.id(), ben.phone.id);
    };
    let unknown_head = Member {
        head: Head {
            position: 0,
            hash: Hash::random(),
        },
        ..member(ben, Role::Member)
    };
    let no_admin = first_row(ana, vec![member(ana, Role::Member)]);
    let cases = vec![
        row(
            "C1",
            "The link before it is not the chain's last.",
            none,
            group.by(ana, |it| it.previous = Some(Hash::random())),
        ),
        row(
            "C2",
            "A later link has no checkpoint.",
            none,
            group.by(ana, |it| it.checkpoint = None),
        ),
        row(
            "C3",
            "Its device was removed as of the pinned head.",
            none,
            group.by_device(ana, &ana.removed, |_| {}),
        ),
        row(
            "C4",
            "It pins a head that is not in that account's chain.",
            none,
            group.by(ana, |it| it.set = vec![unknown_head]),
        ),
        row(
            "C5",
            "It removes someone who is not a member.",
            none,
            group.by(ana, |it| it.remove = vec![dee.chain.id()]),
        ),
        row(
            "C6",
            "A leave commits to a key.",
            none,
            group.by(ana, |it| it.remove = vec![ana.chain.id()]),
        ),
        case(
            "C7",
            "new conversation",
            "The group's founder is not an admin.",
            none,
            in_hex(&no_admin),
        ),
        row(
            "C8",
            "A plain member adds someone.",
            none,
            group.by(ben, adds_dee),
        ),
        row(
            "C9",
            "Its signer acts as admin, but another member had been in the group longer.",
            &ana_leaves,
            without_ana.by(cai, adds_dee),
        ),
        row(
            "C10",
            "A resume link commits to a key.",
            none,
            group.resuming(&lost_removal, key, |it| {
                it.commitment = Some(Hash::random())
            }),
        ),
        row(
            "C11",
            "The lost link removes someone, and its signer was a plain member.",
            none,
            group.resuming(&lost_removal, key, as_if_by_ben),
        ),
        row(
            "C12",
            "The resume link leaves out the lost link's removal.",
            none,
            group.resuming(&lost_removal, key, |it| it.remove.clear()),
        ),
        row(
            "C13",
            "It adds a member on the word of someone who is no admin now.",
            &ana_leaves,
            without_ana.resuming(&group.by(ana, adds_dee), key, adds_dee),
        ),
    ];
    (group.rows, cases)
}
