//! Random sends, edits, reactions, reads, deletions, membership changes, disconnects and wipes.
//! Every device must end up like the model.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_client_core::*;
use heirloom_tests::*;

const NAMES: [&str; 4] = ["ana", "ben", "cai", "dee"];

/// People are named by their places in `NAMES`.
type People = BTreeSet<usize>;

struct Said {
    seq: u64,
    author: usize,
    text: String,
    /// The members when it was sent. It is news only to them.
    audience: People,
    /// Those, and whoever has had history shared with them since.
    readers: People,
    hidden_by: People,
    is_deleted: bool,
    amendments: Vec<Amendment>,
}

struct Amendment {
    readers: People,
    change: Change,
}

enum Change {
    Edit(String),
    Reaction {
        by: usize,
        emoji: Option<&'static str>,
    },
}

/// A message's text, and the emoji of each person who has reacted to it.
type Shown = (String, BTreeMap<String, String>);

impl Said {
    fn is_visible_to(&self, who: usize) -> bool {
        self.readers.contains(&who) && !self.hidden_by.contains(&who)
    }

    fn as_shown_to(&self, who: usize) -> Shown {
        let (mut text, mut reactions) = (self.text.clone(), BTreeMap::new());
        if self.is_deleted {
            return ("<deleted>".into(), reactions);
        }
        for amendment in &self.amendments {
            match &amendment.change {
                _ if !amendment.readers.contains(&who) => {}
                Change::Edit(new_text) => text = new_text.clone(),
                Change::Reaction { by, emoji } => {
                    reactions.remove(NAMES[*by]);
                    reactions.extend(emoji.map(|emoji| (NAMES[*by].into(), emoji.into())));
                }
            }
        }
        (text, reactions)
    }
}

fn as_shown(message: &Message) -> Shown {
    let mut reactions = BTreeMap::new();
    for reaction in &message.reactions {
        for person in &reaction.by {
            reactions.insert(person.name.clone(), reaction.emoji.clone());
        }
    }
    match &message.content {
        Content::Deleted => ("<deleted>".into(), reactions),
        _ => (message.text().unwrap().into(), reactions),
    }
}

struct ModelChat {
    id: ConversationId,
    is_group: bool,
    members: People,
    /// Nobody here knows whoever added them, so the chat is a request to everyone else.
    accepted_by: People,
    said: Vec<Said>,
    read_through: BTreeMap<usize, u64>,
}

impl ModelChat {
    /// The founder comes first.
    fn new(id: ConversationId, is_group: bool, members: &[usize]) -> Self {
        Self {
            id,
            is_group,
            members: members.iter().copied().collect(),
            accepted_by: [members[0]].into(),
            said: Vec::new(),
            read_through: BTreeMap::new(),
        }
    }

    /// The admin has been there from the start, and so shares everything.
    fn share_with(&mut self, who: usize) {
        for said in &mut self.said {
            said.readers.insert(who);
            for amendment in &mut said.amendments {
                amendment.readers.insert(who);
            }
        }
    }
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
        let all = people[0].founds("All", &NAMES[1..]).await;
        let some = people[0].founds("Some", &["ben"]).await;
        let direct = people[1].send("@cai", Draft::text("-").silent()).await;
        let chats = vec![
            ModelChat::new(all, true, &[0, 1, 2, 3]),
            ModelChat::new(some, true, &[0, 1]),
            ModelChat::new(direct.unwrap().conversation, false, &[1, 2]),
        ];
        let mut devices = Vec::new();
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
        let (random, place) = (&mut self.random, number % 3);
        let chat = &mut self.chats[place];
        let (who, which) = (*random.choice(&chat.members).unwrap(), random.usize(..2));
        let (phone, liar) = &self.devices[who][which];
        let visible: Vec<_> = (0..chat.said.len())
            .filter(|at| chat.said[*at].is_visible_to(who))
            .collect();
        let (action, target) = (
            random.u8(..29),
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
                chat.accepted_by.insert(who);
                chat.said.push(Said {
                    seq,
                    author: who,
                    text,
                    audience: chat.members.clone(),
                    readers: chat.members.clone(),
                    hidden_by: People::new(),
                    is_deleted: false,
                    amendments: Vec::new(),
                });
            }
            (10 | 11, Some(said)) => {
                phone.mark_read(chat.id, Some(said.seq)).await.unwrap();
                chat.accepted_by.insert(who);
                chat.read_through
                    .entry(who)
                    .and_modify(|seq| *seq = said.seq.max(*seq))
                    .or_insert(said.seq);
            }
            (12, Some(said)) => {
                phone.delete_for_me(chat.id, said.seq).await.unwrap();
                said.hidden_by.insert(who);
            }
            // Whether someone who has left sees a later deletion depends on when they fetched the
            // row.
            (13 | 14, Some(said))
                if said.author == who && said.readers.is_subset(&chat.members) =>
            {
                phone.delete_for_everyone(chat.id, said.seq).await.unwrap();
                said.is_deleted = true;
            }
            (15..=17, _) if chat.is_group => self.add_or_remove(place, which).await,
            (18 | 19, _) => self.wipe(who, which, action == 19).await,
            (20..=26, Some(said)) if !said.is_deleted => {
                let change = if said.author == who && action <= 24 {
                    let text = format!("message {number}, edited");
                    phone.edit(chat.id, said.seq, &text).await.unwrap();
                    Change::Edit(text)
                } else {
                    let emoji = random.choice([Some("👍"), Some("🎉"), None]).unwrap();
                    phone.react(chat.id, said.seq, emoji).await.unwrap();
                    Change::Reaction { by: who, emoji }
                };
                let readers = chat.members.clone();
                said.amendments.push(Amendment { readers, change });
                chat.accepted_by.insert(who);
            }
            (27, _) => {
                phone.accept(chat.id).await.unwrap();
                chat.accepted_by.insert(who);
            }
            (28, _) if random.u8(..3) == 0 => {
                phone.clear(chat.id).await.unwrap();
                for said in &mut chat.said {
                    said.hidden_by.insert(who);
                }
            }
            _ => {}
        }
    }

    async fn add_or_remove(&mut self, place: usize, which: usize) {
        let chat = &mut self.chats[place];
        let other = self.random.usize(1..4);
        let (admin, names) = (&self.devices[0][which].0, vec![NAMES[other].into()]);
        let (actor, change) = match (chat.members.remove(&other), self.random.bool()) {
            (true, true) => (&self.devices[other][which].0, GroupChange::Leave),
            (true, false) => (admin, GroupChange::Remove(names)),
            (false, shares_history) => {
                chat.members.insert(other);
                chat.accepted_by.remove(&other);
                if shares_history {
                    chat.share_with(other);
                    (admin, GroupChange::AddWithHistory(names))
                } else {
                    (admin, GroupChange::Add(names))
                }
            }
        };
        let leaves = matches!(change, GroupChange::Leave);
        actor.catch_up().await.unwrap();
        let changed = actor.change_group(chat.id, change).await.unwrap();
        if leaves {
            chat.read_through.insert(other, changed.last_seq);
        }
    }

    async fn wipe(&mut self, who: usize, which: usize, removes_lost_device: bool) {
        let phone = &self.devices[who][which].0;
        let (lost, code) = (phone.device(), phone.code.clone());
        let begun = self.world.begin_restore(self.world.by_code(&code)).await;
        let restored = Phone {
            code,
            ..begun.unwrap()
        };
        if removes_lost_device {
            restored.finish_restore(|_| {}).await.unwrap();
            // Another device's word first, so that whom the lost one added stays confirmed.
            for chat in &mut self.chats {
                if chat.members.contains(&who) && chat.accepted_by.contains(&who) {
                    let word = Draft::text("-").silent();
                    restored.send(chat.id, word).await.unwrap();
                }
            }
            restored.remove_device(lost).await.unwrap();
        }
        let liar = Liar::to(&self.world, &restored).await;
        self.devices[who][which] = (restored, liar);
    }

    async fn check(&self, seed: u64) {
        for (who, own) in self.devices.iter().enumerate() {
            let context = format!("seed {seed}, {}", NAMES[who]);
            for (phone, _) in own {
                phone.sync().await.unwrap();
                let mut texts = Vec::new();
                for chat in &self.chats {
                    texts.extend(check_chat(phone, who, chat, &context).await);
                }
                let mut found = phone.finds("message").await;
                found.sort();
                texts.sort();
                assert_eq!((found, phone.damage().await), (texts, vec![]), "{context}");
            }
        }
        assert_eq!(self.world.audit().await, [""; 0], "seed {seed}");
    }
}

/// Returns the texts that a search should find.
async fn check_chat(phone: &Phone, who: usize, chat: &ModelChat, context: &str) -> Vec<String> {
    let is_member = chat.members.contains(&who);
    let mut visible: Vec<_> = chat.said.iter().collect();
    visible.retain(|said| said.is_visible_to(who));
    let Ok(shown) = phone.chat(chat.id).await else {
        assert!(visible.is_empty() && !is_member, "{context}");
        return Vec::new();
    };
    let mut messages = phone.messages(chat.id).await;
    messages.retain(|message| !matches!(message.content, Content::Event(_)));
    assert_eq!(
        Vec::from_iter(messages.iter().map(as_shown)),
        Vec::from_iter(visible.iter().map(|said| said.as_shown_to(who))),
        "{context}"
    );

    visible.retain(|said| !said.is_deleted);
    let marker = chat.read_through.get(&who).copied().unwrap_or(0);
    let unread = visible
        .iter()
        .filter(|said| said.author != who && said.audience.contains(&who) && said.seq > marker)
        .count();
    let is_request = is_member && !chat.accepted_by.contains(&who);
    assert_eq!(
        (shown.unread as usize, shown.is_member, shown.is_request),
        (unread, is_member, is_request),
        "{context}"
    );
    let members = shown.members.iter().map(|it| &it.person.name);
    assert!(!is_member || members.eq(chat.members.iter().map(|it| NAMES[*it])));
    Vec::from_iter(visible.iter().map(|said| said.as_shown_to(who).0))
}

#[tokio::test(flavor = "multi_thread")]
async fn every_device_converges_on_the_model() {
    let seeds = std::env::var("HEIRLOOM_MODEL_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed).await;

        for number in 0..240 {
            run.step(number).await;
            // This early, some chats are still requests.
            if number == 20 {
                run.check(seed).await;
            }
        }
        run.check(seed).await;
    }
}
