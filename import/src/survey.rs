//! Counts what an export holds, so that it can be shown or refused before anything is imported.

use std::collections::BTreeMap;

use crate::model::{Chat, Item, Message, Skip};

/// A chat's first and last messages are samples, this many of each, and up to four times as many
/// from between.
const SAMPLES: usize = 8;
/// A channel can have any number of authors. Those past this many are not listed.
const MOST_AUTHORS: usize = 1024;
/// How much of a sample's text is kept.
const SAMPLE_BYTES: usize = 200;

/// What one chat holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The chat.
    pub chat: Chat,
    /// How many messages it has.
    pub messages: u64,
    /// How many things are left out, for each reason.
    pub skipped: BTreeMap<Skip, u64>,
    /// How many messages each author wrote.
    pub authors: BTreeMap<String, u64>,
    /// The author who is the user, if that is known.
    pub me: Option<String>,
    /// Messages from its start to its end, by which another export of it can be recognised. Only
    /// the start of each text is kept.
    pub samples: Vec<Message>,
}

/// Takes the items of a [`crate::Reading`], and sums up each chat.
#[derive(Default)]
pub struct Survey {
    /// The chats that have ended.
    pub chats: Vec<Summary>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    messages: u64,
    skipped: BTreeMap<Skip, u64>,
    authors: BTreeMap<String, u64>,
    me: Option<String>,
    /// Each with its place in the chat.
    samples: Vec<(u64, Message)>,
    /// Between the two ends, one message in two to the power of this is a sample.
    thinning: u32,
}

impl Survey {
    /// Counts one item.
    pub fn add(&mut self, item: Item) {
        match item {
            Item::Message(message) => self.tally.add(message),
            Item::Skipped(why) => *self.tally.skipped.entry(why).or_default() += 1,
            Item::End(chat) => {
                let tally = std::mem::take(&mut self.tally);
                self.chats.push(Summary {
                    chat,
                    messages: tally.messages,
                    skipped: tally.skipped,
                    authors: tally.authors,
                    me: tally.me,
                    samples: tally.samples.into_iter().map(|(_, it)| it).collect(),
                });
            }
        }
    }
}

impl Tally {
    fn add(&mut self, mut message: Message) {
        if let Some(count) = self.authors.get_mut(&message.author) {
            *count += 1;
        } else if self.authors.len() < MOST_AUTHORS {
            self.authors.insert(message.author.clone(), 1);
        }
        if message.is_mine && self.me.is_none() {
            self.me = Some(message.author.clone());
        }
        message.text = message.text[..message.text.floor_char_boundary(SAMPLE_BYTES)].into();
        message.reactions = Vec::new();
        self.samples.push((self.messages, message));
        self.messages += 1;
        if self.messages >> self.thinning > 4 * SAMPLES as u64 {
            self.thinning += 1;
        }
        let ends = SAMPLES as u64;
        self.samples.retain(|(place, _)| {
            *place < ends || place + ends >= self.messages || place % (1 << self.thinning) == 0
        });
    }
}
