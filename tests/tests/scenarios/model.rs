//! Random sends, reads, deletions, membership changes, disconnects and wipes. Every device must end
//! up like the model.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_client_core::*;
use heirloom_tests::*;

const NAMES: [&str; 4] = ["ana", "ben", "cai", "dee"];

struct Said {
    seq: u64,
    author: usize,
    text: String,
    /// Who may read it, less those who deleted it for themselves.
    readers: BTreeSet<usize>,
    is_deleted: bool,
}

struct ModelChat {
    id: ConversationId,
    is_group: bool,
    members: BTreeSet<usize>,
    said: Vec<Said>,
    read_through: BTreeMap<usize, u64>,
}

struct Run {
    random: fastrand::Rng,
    world: World,
    /// Each person's devices, each behind a proxy that can cut it off.
    devices: Vec<Vec<(Phone, Liar)>>,
    chats: Vec<ModelChat>,
}

impl Run {
    async fn new(seed: u64) -> Self {
        let (world, people) = World::with(NAMES).await;
        let (mut chats, mut devices) = (Vec::new(), Vec::new());
        let chat = |id, is_group, members: &[usize]| ModelChat {
            id,
            is_group,
            members: members.iter().copied().collect(),
            said: vec![],
            read_through: BTreeMap::new(),
        };
        chats.push(chat(
            people[0].founds("All", &NAMES[1..]).await,
            true,
            &[0, 1, 2, 3],
        ));
        chats.push(chat(
            people[0].founds("Some", &["ben"]).await,
            true,
            &[0, 1],
        ));
        chats.push(chat(
            people[1]
                .send("@cai", Draft::text("-").silent())
                .await
                .unwrap()
                .conversation,
            false,
            &[1, 2],
        ));
        for phone in people {
            let mut own = Vec::new();
            for device in [world.link(&phone, "laptop").await, phone] {
                device.catch_up().await.unwrap();
                let liar = Liar::to(&world, &device).await;
                own.push((device, liar));
            }
            devices.push(own);
        }
        Self {
            random: fastrand::Rng::with_seed(seed),
            world,
            devices,
            chats,
        }
    }

    async fn step(&mut self, number: usize) {
        let Self {
            random,
            world,
            devices,
            chats,
        } = self;
        let chat = &mut chats[random.usize(..3)];
        let (who, which) = (*random.choice(&chat.members).unwrap(), random.usize(..2));
        let (phone, liar) = &devices[who][which];
        let visible: Vec<_> = (0..chat.said.len())
            .filter(|at| chat.said[*at].readers.contains(&who))
            .collect();
        let (action, target) = (
            random.u8(..20),
            random.choice(visible).map(|at| &mut chat.said[at]),
        );
        // A stale device may still send; to point at a message it must have it.
        if action >= 8 || !phone.chat(chat.id).await.is_ok_and(|chat| chat.is_member) {
            phone.catch_up().await.unwrap();
        }
        match (action, target) {
            (0..=9, _) => {
                let text = format!("message {number}");
                let id = phone.queue(chat.id, text.as_str()).await.unwrap();
                if action % 3 == 0 {
                    liar.cut(Cut::each().nth(random.usize(..8)).unwrap());
                    let _cut_or_not = phone.deliver(&[id], |_| {}).await;
                    liar.behave();
                }
                let mut seq = 0;
                phone
                    .deliver(&[id], |receipt| seq = receipt.seq)
                    .await
                    .unwrap();
                chat.said.push(Said {
                    seq,
                    author: who,
                    text,
                    readers: chat.members.clone(),
                    is_deleted: false,
                });
            }
            (10 | 11, Some(said)) => {
                phone.mark_read(chat.id, Some(said.seq)).await.unwrap();
                chat.read_through
                    .entry(who)
                    .and_modify(|seq| *seq = said.seq.max(*seq))
                    .or_insert(said.seq);
            }
            (12, Some(said)) => {
                phone.delete_for_me(chat.id, said.seq).await.unwrap();
                said.readers.remove(&who);
            }
            // Whether someone who has left sees a later deletion depends on when they fetched the
            // row.
            (13 | 14, Some(said))
                if said.author == who && said.readers.is_subset(&chat.members) =>
            {
                phone.delete_for_everyone(chat.id, said.seq).await.unwrap();
                said.is_deleted = true;
            }
            (15..=17, _) if chat.is_group => {
                let (other, admin) = (random.usize(1..4), &devices[0][which].0);
                let change = if chat.members.insert(other) {
                    GroupChange::Add
                } else {
                    GroupChange::Remove
                };
                let change = change(vec![NAMES[other].into()]);
                let leaves = matches!(change, GroupChange::Remove(_))
                    && chat.members.remove(&other)
                    && random.bool();
                let (actor, change) = if leaves {
                    (&devices[other][which].0, GroupChange::Leave)
                } else {
                    (admin, change)
                };
                actor.catch_up().await.unwrap();
                let changed = actor.change_group(chat.id, change).await.unwrap();
                if leaves {
                    chat.read_through.insert(other, changed.last_seq);
                }
            }
            (18 | 19, _) => {
                let (lost, code) = (phone.device(), phone.code.clone());
                let restored = Phone {
                    code: code.clone(),
                    ..world.begin_restore(world.by_code(&code)).await.unwrap()
                };
                if action == 19 {
                    restored.finish_restore(|_| {}).await.unwrap();
                    // Another device's word first, so that whom the lost one added stays confirmed.
                    for chat in restored
                        .inbox()
                        .await
                        .unwrap()
                        .iter()
                        .filter(|chat| chat.is_member)
                    {
                        restored
                            .send(chat.conversation, Draft::text("-").silent())
                            .await
                            .unwrap();
                    }
                    restored.remove_device(lost).await.unwrap();
                }
                let liar = Liar::to(world, &restored).await;
                devices[who][which] = (restored, liar);
            }
            _ => {}
        }
    }

    async fn check(&self, seed: u64) {
        for (who, (phone, _)) in self
            .devices
            .iter()
            .enumerate()
            .flat_map(|(who, own)| own.iter().map(move |it| (who, it)))
        {
            phone.sync().await.unwrap();
            let mut searchable = 0;
            for chat in &self.chats {
                let visible: Vec<_> = chat
                    .said
                    .iter()
                    .filter(|said| said.readers.contains(&who))
                    .collect();
                let Ok(shown) = phone.chat(chat.id).await else {
                    assert!(
                        visible.is_empty() && !chat.members.contains(&who),
                        "seed {seed}"
                    );
                    continue;
                };
                let texts: Vec<_> = visible
                    .iter()
                    .map(|said| {
                        if said.is_deleted {
                            "<deleted>"
                        } else {
                            &said.text
                        }
                    })
                    .collect();
                assert_eq!(
                    phone.reads(chat.id).await,
                    texts,
                    "seed {seed}, {}",
                    NAMES[who]
                );
                let marker = chat.read_through.get(&who).copied().unwrap_or(0);
                let unread = visible
                    .iter()
                    .filter(|said| said.author != who && !said.is_deleted && said.seq > marker)
                    .count();
                assert_eq!(
                    (shown.unread as usize, shown.is_member),
                    (unread, chat.members.contains(&who)),
                    "seed {seed}"
                );
                assert!(
                    !shown.is_member
                        || shown
                            .members
                            .iter()
                            .map(|it| &it.person.name)
                            .eq(chat.members.iter().map(|it| NAMES[*it]))
                );
                searchable += visible.iter().filter(|said| !said.is_deleted).count();
            }
            assert_eq!(
                (phone.finds("message").await.len(), phone.damage().await),
                (searchable, vec![]),
                "seed {seed}"
            );
        }
        assert_eq!(self.world.audit().await, [""; 0], "seed {seed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_device_converges_on_the_model() {
    let seeds = std::env::var("HEIRLOOM_MODEL_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed).await;
        for number in 0..200 {
            run.step(number).await;
        }
        run.check(seed).await;
    }
}
