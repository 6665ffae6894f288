//! Counting what a run came across.

use heirloom_protocol::wire::{AccountLink, ConversationLink};

use super::{NAMES, Run};

/// How much a run came across, so that a set of seeds can show that it tested something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub acknowledged: usize,
    /// Edits and reactions that were acknowledged.
    pub amendments: usize,
    /// Messages that a device showed only because history was shared.
    pub shared: usize,
    pub put_back: usize,
    pub resume_links: usize,
    pub network_faults: usize,
    pub crashes: usize,
    pub rollbacks: usize,
    pub files_opened: usize,
    pub passphrases_used: usize,
    pub pending_changes: usize,
    /// Restores by a code that completed its own request.
    pub pending_codes_used: usize,
    /// Devices and readers that shares let in.
    pub claims_granted: usize,
    pub thefts: usize,
    pub undeleted: usize,
    /// Accounts that ended a run with an exemption, and messages that a freshly restored device had
    /// no key for.
    pub contested_accounts: usize,
    pub without_key: usize,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.acknowledged += other.acknowledged;
        self.amendments += other.amendments;
        self.shared += other.shared;
        self.put_back += other.put_back;
        self.resume_links += other.resume_links;
        self.network_faults += other.network_faults;
        self.crashes += other.crashes;
        self.rollbacks += other.rollbacks;
        self.files_opened += other.files_opened;
        self.passphrases_used += other.passphrases_used;
        self.pending_changes += other.pending_changes;
        self.pending_codes_used += other.pending_codes_used;
        self.claims_granted += other.claims_granted;
        self.thefts += other.thefts;
        self.undeleted += other.undeleted;
        self.contested_accounts += other.contested_accounts;
        self.without_key += other.without_key;
    }
}

impl Run {
    pub(super) fn tally(&self) -> Tally {
        let (rows, links) = (
            self.world.records("SELECT record FROM messages"),
            self.world.records("SELECT link FROM account_links"),
        );
        let resumes_chat = |it: &&heirloom_protocol::wire::Signed| {
            it.unverified::<ConversationLink>()
                .is_ok_and(|it| it.resumes.is_some())
        };
        let resumes_account = links
            .iter()
            .filter(|it| it.unverified::<AccountLink>().unwrap().resumes.is_some());
        let messages = self
            .world
            .records("SELECT record FROM messages WHERE id IS NOT NULL");
        let ledger = self.ledger();
        Tally {
            acknowledged: ledger
                .said
                .values()
                .filter(|said| said.receipt.is_some())
                .count(),
            put_back: messages
                .iter()
                .filter(|header| header.endorsement.is_some())
                .count(),
            resume_links: rows.iter().filter(resumes_chat).count() + resumes_account.count(),
            network_faults: self.network.faults(),
            contested_accounts: (0..NAMES.len())
                .filter(|owner| ledger.is_contested(*owner))
                .count(),
            ..ledger.tally
        }
    }
}
