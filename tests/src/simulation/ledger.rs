//! What was tried and what was acknowledged. A try with no answer may or may not have happened.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

use heirloom_client_core::{ConversationId, DeviceId, MessageId, Receipt, ShareSheet};
use heirloom_protocol::Hash;

use super::{NAMES, Tally, amending::Try};

/// One device's try at something.
#[derive(Clone, Copy)]
pub(super) struct Act {
    pub(super) step: usize,
    pub(super) serial: usize,
}

#[derive(Default)]
pub(super) struct Said {
    pub(super) text: String,
    pub(super) receipt: Option<(Receipt, Act)>,
    pub(super) queued_at: usize,
    pub(super) may_be_deleted: bool,
    pub(super) deleted: Option<Act>,
    /// Those who have tried to delete it for themselves.
    pub(super) hidden_by: HashSet<usize>,
    /// Those for whom a thief has tried to delete it. They undo that when they take their account
    /// back.
    pub(super) hidden_from: HashSet<usize>,
    pub(super) has_file: bool,
    /// A stolen device wrote it.
    pub(super) is_thiefs: bool,
    pub(super) edits: Vec<Try>,
    /// Each person's.
    pub(super) reactions: [Vec<Try>; NAMES.len()],
}

/// The newest try at changing one thing. It decides the outcome only if it was acknowledged, and
/// had no rival.
pub(super) struct Newest<T> {
    pub(super) act: Act,
    pub(super) outcome: Option<T>,
    pub(super) has_rival: bool,
}

impl<T> Newest<T> {
    pub(super) fn after(earlier: Option<&Self>, act: Act) -> Self {
        Self {
            act,
            outcome: None,
            has_rival: earlier.is_some_and(|earlier| earlier.act.step == act.step),
        }
    }
}

#[derive(Default)]
pub(super) struct Person {
    /// Every code that they were shown, with its lookup id.
    pub(super) codes: HashMap<String, Hash>,
    pub(super) expects_code: bool,
    /// Every share sheet that they were shown.
    pub(super) sheets: Vec<ShareSheet>,
    pub(super) newest_code: Option<Newest<String>>,
    /// They asked for a code that has to wait, so it may take effect at any later time.
    pub(super) has_asked: bool,
    /// A recovery method of theirs may have been added or removed since the account was made.
    pub(super) has_changed_recovery: bool,
    /// The devices that a thief has had, with those that it linked.
    pub(super) stolen: HashSet<DeviceId>,
    /// A thief may be on the account now.
    pub(super) must_take_back: bool,
    /// After a second rollback, the server has refused the links of a device of theirs that had
    /// been removed first (S4).
    pub(super) was_refused: bool,
    /// The holders whom the server has revived in their chain (A13).
    pub(super) revived: HashSet<DeviceId>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) people: Vec<Person>,
    pub(super) said: HashMap<MessageId, Said>,
    /// Whether each person was last taken out of each group.
    pub(super) rosters: HashMap<(ConversationId, usize), Newest<()>>,
    /// Each person with whom an admin has tried to share a group's history.
    pub(super) shared_with: HashSet<(ConversationId, usize)>,
    pub(super) removed: Vec<(DeviceId, Act)>,
    /// Every device that anyone has tried to remove.
    pub(super) unwanted: HashSet<DeviceId>,
    /// The messages that each device showed when the server went back.
    pub(super) held: HashMap<usize, HashSet<MessageId>>,
    pub(super) lost_steps: Vec<RangeInclusive<usize>>,
    /// Whether any rollback took the custody journal with it.
    pub(super) has_lost_journal: bool,
    pub(super) tally: Tally,
}

impl Ledger {
    pub(super) fn sign_up(&mut self, code: &str, lookup: Hash) {
        let codes = [(code.into(), lookup)].into();
        self.people.push(Person {
            codes,
            ..Person::default()
        });
    }

    pub(super) fn roll_back(&mut self, steps: RangeInclusive<usize>, loses_journal: bool) {
        self.lost_steps.push(steps);
        self.has_lost_journal |= loses_journal;
        for person in &mut self.people {
            person.must_take_back |= loses_journal && !person.stolen.is_empty();
        }
        self.tally.rollbacks += 1;
    }

    /// Whether the server may have lost something that happened in these steps.
    pub(super) fn is_at_risk(&self, steps: RangeInclusive<usize>) -> bool {
        self.lost_steps
            .iter()
            .any(|lost| lost.start() <= steps.end() && steps.start() <= lost.end())
    }

    /// Whether a stolen device wrote this message, and the server has since lost it. The thief may
    /// have sealed it under keys that they made, and that the owner's devices were never given.
    pub(super) fn is_thiefs_and_was_lost(&self, id: MessageId) -> bool {
        self.has_lost_journal
            && self.said.get(&id).is_some_and(|said| {
                said.is_thiefs && self.is_at_risk(said.queued_at..=said.queued_at)
            })
    }

    /// Only then can a device of this account be unable to go on, or a contact have to wait for its
    /// owner.
    pub(super) fn is_contested(&self, owner: usize) -> bool {
        let person = &self.people[owner];
        self.has_lost_journal
            && (person.has_changed_recovery || person.was_refused || !person.revived.is_empty())
    }
}
