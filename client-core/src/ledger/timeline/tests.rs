//! Tests of rows, gaps and order. They run on a real database, with rows that are numbered here in
//! place of a server.

use std::{collections::HashSet, ops::RangeInclusive, sync::Arc};

use heirloom_protocol::{
    BlobId, ConversationId, Hash, MessageId, Record, VERSION,
    account::AccountChain,
    conversation::{direct_id, link_hash},
    crypto::Secret,
    message,
    wire::{
        AccountLink, AccountLinks, Body, Checkpoint, ConversationLinks, Founding, Header,
        HolderKind, MarkKind, NewHolder, Range, Row, Target, body::Content,
    },
};
use tempfile::TempDir;

use crate::{
    error::Result,
    keys::{HolderKey, PersonKey},
    ledger::{
        intake::{
            delivery::{self, Delivery},
            learning,
        },
        plans::conversation_plan::{self, ChatEdit},
        timeline::{marks, opening, order, rows},
        trust::{chains, keyring},
    },
    model::ProblemKind,
    store::{
        self, Identity, Store, Tx,
        connection::Access,
        fetched_blobs::{FetchedBlob, Room},
        rows::RowKind,
    },
};

/// A device with a chat of notes to self. `rows` is the server's copy, of which the device has only
/// the founding link at first.
struct Notes {
    store: Store,
    me: Identity,
    id: ConversationId,
    rows: Vec<Row>,
    _folder: TempDir,
}

impl Notes {
    fn new() -> Self {
        let device = Arc::new(HolderKey::new(&Secret::random(), HolderKind::Device));
        let person_key = PersonKey::new(Secret::random());
        let link = AccountLink {
            version: VERSION,
            founding: Some(Founding {
                name: "ana".into(),
                server: Hash::default(),
            }),
            signer: device.id,
            add: vec![NewHolder {
                enrolment: device.founding_enrolment(device.id),
                sealed_name: None,
            }],
            generation: Some(person_key.generation(Hash::default(), &[])),
            ..AccountLink::default()
        };
        let link = link.sign(&device.signing);
        let chain = AccountChain::start(&link).unwrap();
        let account = chain.id();
        let person_box = person_key.box_to(
            account,
            chain.head().hash,
            chain.holder(device.id).unwrap(),
            &device,
        );
        let folder = TempDir::new().unwrap();
        let id = direct_id(account, account);
        let mut notes = Self {
            store: Store::open(folder.path(), &Secret::random()).unwrap(),
            me: Identity {
                account,
                name: "ana".into(),
                server: Hash::default(),
                device,
            },
            id,
            rows: Vec::new(),
            _folder: folder,
        };
        let first_row = notes.write(|tx| {
            let links = AccountLinks {
                account,
                first: 0,
                links: vec![link],
            };
            learning::add_own_links(tx, &links, &[person_box], &tx.me.device)??;
            let plan = conversation_plan::plan(tx, id, &ChatEdit::FoundDirect(account))?.unwrap();
            let epoch_box = plan.key.unwrap().box_to(
                (id, link_hash(&plan.link)),
                &chain,
                (account, &tx.me.device),
            );
            let row = Row {
                seq: 1,
                hash_before: message::hash_before_first_row(id),
                is_link: true,
                record: plan.link,
                ..Row::default()
            };
            learning::add_conversation_links(
                tx,
                &ConversationLinks {
                    conversation: id,
                    first: 0,
                    links: vec![row.clone()],
                    boxes: vec![epoch_box],
                    shared_boxes: Vec::new(),
                },
            )?;
            Ok(row)
        });
        notes.rows.push(first_row);
        notes.receive(&[1]);
        notes
    }

    fn write<T>(&mut self, work: impl FnOnce(&Tx) -> Result<T>) -> T {
        let mut output = None;
        let work = Box::new(|tx: &Tx| {
            output = Some(work(tx)?);
            Ok(())
        });
        self.store
            .transact(Access::Write, &self.me, 0, work)
            .unwrap();
        output.unwrap()
    }

    /// Adds a message to the server's copy, and returns how to name it.
    fn post(&mut self, change_header: impl FnOnce(&mut Header)) -> Target {
        let mut header = Header {
            version: VERSION,
            conversation: self.id,
            epoch: link_hash(&self.rows[0].record),
            account: self.me.account,
            device: self.me.device.id,
            id: MessageId::random(),
            ..Header::default()
        };
        change_header(&mut header);
        let id = header.id;
        let body = Body {
            content: Some(Content::Text("a note".into())),
            ..Body::default()
        };
        let sealed = self.write(|tx| {
            Ok(keyring::epoch_key(tx, header.epoch)?.unwrap().seal_message(
                header,
                &body,
                &tx.me.device,
            ))
        });
        let last = self.rows.last().unwrap();
        let seq = last.seq + 1;
        self.rows.push(Row {
            seq,
            accepted_at: seq as i64,
            hash_before: last.hash_after(),
            record: sealed.header,
            body: Some(sealed.body),
            ..Row::default()
        });
        Target {
            seq,
            author: self.me.account,
            id,
        }
    }

    fn post_through(&mut self, seq: usize) {
        while self.rows.len() < seq {
            self.post(|_| {});
        }
    }

    fn row(&mut self, seq: usize) -> &mut Row {
        &mut self.rows[seq - 1]
    }

    fn receive(&mut self, seqs: &[usize]) {
        self.receive_page(seqs, None);
    }

    /// The server sends these rows, and perhaps says that they are all it has of a range.
    fn receive_page(&mut self, seqs: &[usize], answered: Option<RangeInclusive<u64>>) {
        let conversation = self.id;
        let sent = seqs
            .iter()
            .map(|seq| (conversation, self.rows[seq - 1].clone()))
            .collect();
        let answered = Vec::from_iter(answered.map(|rows| Range {
            conversation,
            lowest: *rows.start(),
            highest: *rows.end(),
        }));
        self.write(|tx| {
            let opened = opening::open_all(rows::prepare_new(tx, sent)?);
            delivery::store_opened(
                tx,
                Delivery {
                    answered,
                    ..Delivery::default()
                },
                opened,
            )
        });
    }

    fn kind(&mut self, seq: u64) -> RowKind {
        let id = self.id;
        self.write(|tx| store::rows::get(tx, id, seq)).unwrap().kind
    }

    fn has_text(&mut self, seq: u64) -> bool {
        let id = self.id;
        let payload =
            self.write(|tx| store::rows::payload(tx, store::rows::get(tx, id, seq)?.unwrap().at));
        payload.content.is_some() || payload.body.is_some()
    }

    /// Newest first.
    fn gaps(&mut self) -> Vec<RangeInclusive<u64>> {
        let gaps = self.write(|tx| store::gaps::most_wanted_first(tx, None));
        gaps.iter().map(|gap| gap.lowest..=gap.highest).collect()
    }

    fn problems(&mut self) -> Vec<(RangeInclusive<u64>, ProblemKind)> {
        let problems = self.write(store::problems::all);
        problems
            .into_iter()
            .map(|problem| (problem.rows.unwrap(), problem.kind))
            .collect()
    }

    fn checkpoint(&mut self) -> Checkpoint {
        let id = self.id;
        self.write(|tx| order::own_checkpoint(tx, &*chains::known_conversation(tx, id)?))
    }
}

#[test]
fn rows_that_are_skipped_are_a_gap_until_they_arrive() {
    let mut notes = Notes::new();
    notes.post_through(9);
    notes.receive(&[9]);
    assert_eq!(notes.gaps(), [2..=8]);
    notes.receive(&[5, 4]);
    assert_eq!(notes.gaps(), [6..=8, 2..=3]);
    notes.receive(&[2, 3, 6, 7, 8]);
    assert_eq!(notes.gaps(), []);
    assert_eq!(notes.problems(), []);
}

#[test]
fn a_row_that_the_server_leaves_out_of_its_answer_is_missing_until_it_comes() {
    let mut notes = Notes::new();
    notes.post_through(7);
    notes.receive(&[7]);
    notes.receive_page(&[2, 5], Some(2..=6));
    assert_eq!(notes.gaps(), []);
    assert_eq!(
        notes.problems(),
        [(3..=4, ProblemKind::Missing), (6..=6, ProblemKind::Missing)]
    );
    notes.receive_page(&[3, 4, 6], Some(2..=6));
    assert_eq!(notes.problems(), []);
}

#[test]
fn a_row_that_does_not_follow_its_neighbour_is_reported_whichever_comes_first() {
    for order in [[2, 3], [3, 2]] {
        let mut notes = Notes::new();
        notes.post_through(3);
        notes.row(3).hash_before = Hash::default();
        for seq in order {
            notes.receive(&[seq]);
        }
        assert_eq!(notes.problems(), [(3..=3, ProblemKind::BrokenOrder)]);
    }
}

#[test]
fn a_checkpoint_waits_for_the_row_that_it_names() {
    let mut notes = Notes::new();
    notes.post_through(3);
    let hash = notes.row(2).hash_after();
    notes.post(|header| {
        header.checkpoint = Checkpoint {
            seq: 2,
            hash,
            verified_from: 1,
        }
    });
    notes.post(|header| {
        header.checkpoint = Checkpoint {
            seq: 3,
            hash,
            verified_from: 1,
        }
    });
    notes.receive(&[4, 5]);
    assert_eq!(notes.problems(), []);
    notes.receive(&[2, 3]);
    assert_eq!(notes.problems(), [(5..=5, ProblemKind::Checkpoint)]);
}

#[test]
fn the_devices_checkpoint_vouches_for_nothing_before_a_gap() {
    let mut notes = Notes::new();
    notes.post_through(5);
    notes.receive(&[4, 5]);
    let hash = notes.row(5).hash_after();
    assert_eq!(
        notes.checkpoint(),
        Checkpoint {
            seq: 5,
            hash,
            verified_from: 4
        }
    );
    notes.receive(&[2, 3]);
    assert_eq!(notes.checkpoint().verified_from, 1);
}

#[test]
fn an_altered_row_gives_way_to_the_true_one() {
    let mut notes = Notes::new();
    notes.post_through(2);
    let body = notes.row(2).body.replace(vec![0; 100].into());
    notes.receive(&[2]);
    assert_eq!(notes.kind(2), RowKind::Unreadable);
    assert_eq!(notes.problems(), [(2..=2, ProblemKind::Altered)]);
    notes.row(2).body = body;
    notes.receive(&[2]);
    assert_eq!(notes.kind(2), RowKind::Content);
    assert_eq!(notes.problems(), []);
}

#[test]
fn a_verified_row_never_gives_way_to_another() {
    let mut notes = Notes::new();
    let first = notes.post(|_| {});
    notes.receive(&[2]);
    notes.rows.pop();
    notes.post(|_| {});
    notes.receive(&[2]);
    assert_eq!(notes.problems(), [(2..=2, ProblemKind::Replaced)]);
    let id = notes.id;
    assert_eq!(
        notes.write(|tx| store::rows::get(tx, id, 2)).unwrap().id,
        first.id
    );
}

#[test]
fn of_two_rows_with_one_message_the_earlier_counts_whichever_comes_first() {
    for order in [[2, 3], [3, 2]] {
        let mut notes = Notes::new();
        let first = notes.post(|_| {});
        notes.post(|header| header.id = first.id);
        for seq in order {
            notes.receive(&[seq]);
        }
        assert_eq!(notes.kind(2), RowKind::Content);
        assert_eq!(notes.problems(), [(3..=3, ProblemKind::Replayed)]);
    }
}

#[test]
fn a_deleted_message_leaves_no_text_whichever_comes_first() {
    for order in [[2, 3], [3, 2]] {
        let mut notes = Notes::new();
        let target = notes.post(|_| {});
        notes.post(|header| {
            header.deletes = Some(target);
            header.silent = Some(true);
        });
        for seq in order {
            notes.receive(&[seq]);
        }
        assert_eq!(
            [notes.kind(2), notes.kind(3)],
            [RowKind::Deleted, RowKind::Hidden]
        );
        assert!(!notes.has_text(2));
    }
}

#[test]
fn a_message_that_was_deleted_for_this_account_is_never_written() {
    let mut notes = Notes::new();
    let target = notes.post(|_| {});
    let id = notes.id;
    notes.write(|tx| marks::set(tx, id, target, MarkKind::Deleted, true));
    notes.receive(&[2]);
    assert_eq!(notes.kind(2), RowKind::Hidden);
    assert!(!notes.has_text(2));
}

#[test]
fn the_cache_drops_its_oldest_files_to_fit_and_leaves_the_thumbnails() {
    let mut notes = Notes::new();
    let conversation = notes.id;
    let mut add = |size, is_thumbnail| {
        let blob = FetchedBlob {
            id: BlobId::random(),
            size,
            is_thumbnail,
            conversation,
            message: MessageId::random(),
        };
        notes.write(|tx| {
            store::fetched_blobs::add(
                tx,
                &blob,
                &Room {
                    bytes: 100,
                    blobs: 3,
                },
            )?;
            let needs_sweep = tx.is_set(store::state::CACHE_SWEEPS_ASKED)?;
            Ok((
                blob.id,
                HashSet::from_iter(store::fetched_blobs::all(tx)?),
                needs_sweep,
            ))
        })
    };
    let (thumbnail, ..) = add(90, true);
    add(60, false);
    let (second, _, needs_sweep) = add(40, false);
    assert!(!needs_sweep);
    let (third, kept, needs_sweep) = add(1, false);
    assert_eq!(
        (kept, needs_sweep),
        (HashSet::from([thumbnail, second, third]), true)
    );
    let (fourth, ..) = add(1, false);
    let (fifth, kept, _) = add(1, false);
    assert_eq!(kept, HashSet::from([thumbnail, third, fourth, fifth]));
}
