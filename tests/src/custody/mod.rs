//! Every short history of one account across a rollback, judged by the real chain and the server's
//! real checks.
//!
//! The backup has the owner's device, a device that a thief has stolen, and some recovery methods.
//! The server loses a branch of up to three links, and takes up to three new ones from the thief
//! and the owner. The thief then also has every secret that the lost branch revoked. Between any
//! two new links a contact may put a lost link back. From each state the owner returns with the
//! whole lost branch, and the result is checked.
//!
//! A second search starts from backups that have guardians or an heir too. There the lost branch
//! also replaces, removes and uses the set, and the thief gets the key of each set that it revoked.

mod cast;
mod moves;
mod server;

use std::{collections::BTreeSet, sync::Mutex};

use cast::Cast;
use heirloom_protocol::{HolderId, wire::HolderKind};
use moves::Branch;
use server::{Server, Written};

/// What the search covers.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// The most links on each branch.
    pub links: usize,
    /// Whether the rollback starts a hold. Without one the model must find a fault, which shows
    /// that it can.
    pub has_hold: bool,
    /// Whether the backups have a set of shares.
    pub has_shares: bool,
}

/// What it came across.
#[derive(Debug, Default)]
pub struct Exploration {
    pub lost_branches: usize,
    /// The states of the server that were checked.
    pub states: usize,
    /// How often the server refused a link that the chain allows.
    pub refusals: usize,
    /// The states in which a revoked secret stays, since it is the account's last holder.
    pub exceptions: usize,
    /// The shortest history that breaks each promise, if any does.
    pub faults: std::collections::BTreeMap<&'static str, String>,
}

impl Exploration {
    fn note_fault(&mut self, promise: &'static str, history: String) {
        let shortest = self
            .faults
            .entry(promise)
            .or_insert_with(|| history.clone());
        if history.len() < shortest.len() {
            *shortest = history;
        }
    }

    fn add(&mut self, other: Self) {
        self.lost_branches += other.lost_branches;
        self.states += other.states;
        self.refusals += other.refusals;
        self.exceptions += other.exceptions;
        for (promise, history) in other.faults {
            self.note_fault(promise, history);
        }
    }
}

pub const HAS_A_HOLDER: &str = "a living account keeps a working holder";
pub const REVOKED_STAYS_OUT: &str =
    "nothing that was revoked holds the account once the owner has returned";
const OWNER_KEEPS_RECOVERY: &str = "the recovery methods that the owner was last told of work";
pub const NO_CLAIM_SKIPS_THE_WAIT: &str = "a set lets nobody in whose claim has not waited";
const KEY_IS_SECRET: &str = "no removed holder knows the current key";
const ORDER_IS_IRRELEVANT: &str = "the order of healing does not matter";

/// Runs the whole search, on every core.
pub fn explore_custody(bounds: Bounds) -> Exploration {
    use HolderKind::{Code, Guardians, Heir, Passphrase};
    let backups: &[&[HolderKind]] = if bounds.has_shares {
        &[&[Code, Guardians], &[Passphrase, Guardians], &[Code, Heir]]
    } else {
        &[&[Code], &[Passphrase], &[Code, Passphrase]]
    };
    let cast = Cast::new(bounds.links);
    let mut rollbacks = Vec::new();
    for methods in backups {
        let backup = Server::found(&cast, methods);
        collect_rollbacks(&cast, bounds, &backup, backup.clone(), &mut rollbacks);
    }

    let (rollbacks, total) = (Mutex::new(rollbacks), Mutex::new(Exploration::default()));
    let next = || rollbacks.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(rollback) = next() {
                    let found = rollback.explore();
                    total.lock().unwrap().add(found);
                }
            });
        }
    });
    total.into_inner().unwrap()
}

/// One for each branch that could follow `backup` and begins as `lost` does.
fn collect_rollbacks<'a>(
    cast: &'a Cast,
    bounds: Bounds,
    backup: &Server,
    lost: Server,
    all: &mut Vec<Rollback<'a>>,
) {
    if lost.written.len() < bounds.links {
        for step in moves::before_rollback(cast, &lost) {
            if let Ok(longer) = lost.take(cast, Branch::Lost, &step) {
                collect_rollbacks(cast, bounds, backup, longer, all);
            }
        }
    }
    if !lost.written.is_empty() {
        all.push(Rollback {
            cast,
            bounds,
            restored: backup.restored_after(&lost, bounds.has_hold),
            lost,
        });
    }
}

struct Rollback<'a> {
    cast: &'a Cast,
    bounds: Bounds,
    /// The server as it was just before the rollback, and just after it.
    lost: Server,
    restored: Server,
}

/// Who can act for the account, or `None` if it is deleted.
type Custody = Option<BTreeSet<HolderId>>;

impl Rollback<'_> {
    fn explore(&self) -> Exploration {
        let mut found = Exploration {
            lost_branches: 1,
            ..Exploration::default()
        };
        self.visit(&self.restored, &mut found);
        found
    }

    /// Checks `server` and all that can follow it. Returns what the owner's return makes of it.
    fn visit(&self, server: &Server, found: &mut Exploration) -> Custody {
        self.check_state(server, found);
        let healed = server.offered_whole(self.cast, &self.lost, "the owner returns");
        self.check_state(&healed, found);
        self.check_return(&healed, found);

        let lacking = self
            .lost
            .written
            .iter()
            .find(|written| !server.chain.knows_link(&written.link));
        let Some(lacking) = lacking else {
            return healed.custody();
        };
        if let Some(helped) = server.offered_by_contact(self.cast, lacking)
            && self.visit(&helped, found) != healed.custody()
            // With two removed methods, a contact may get one of them out before the last must
            // stay.
            && !(server.has_set() && self.has_nobody_left(&healed))
        {
            found.note_fault(ORDER_IS_IRRELEVANT, helped.history());
        }
        if !server.chain.was_resumed() && !server.written.is_empty() {
            self.check_second_rollback(server, &healed, found);
        }
        if server.written.len() < self.bounds.links {
            for step in moves::after_rollback(server) {
                match server.take(self.cast, Branch::New, &step) {
                    Ok(longer) if server.is_set(step.by) => {
                        found.note_fault(NO_CLAIM_SKIPS_THE_WAIT, longer.history())
                    }
                    Ok(longer) => drop(self.visit(&longer, found)),
                    Err(_) => found.refusals += 1,
                }
            }
        }
        healed.custody()
    }

    /// The new branch is lost too, and comes back after the older one. Before it would be the case
    /// already checked.
    fn check_second_rollback(
        &self,
        new: &Server,
        healed_in_order: &Server,
        found: &mut Exploration,
    ) {
        let owner_first = self.restored.restored_again_after(new).offered_whole(
            self.cast,
            &self.lost,
            "the owner returns",
        );
        let healed = owner_first.offered_whole(self.cast, new, "the second branch is put back");
        self.check_state(&healed, found);
        self.check_return(&healed, found);
        if healed.working_methods() != healed_in_order.working_methods()
            && !self.has_nobody_left(healed_in_order)
        {
            found.note_fault(ORDER_IS_IRRELEVANT, healed.history());
        }
    }

    fn check_state(&self, server: &Server, found: &mut Exploration) {
        found.states += 1;
        if !server.chain.is_deleted() && !server.can_be_used() {
            found.note_fault(HAS_A_HOLDER, server.history());
        }
        if server.is_current_key_exposed() {
            found.note_fault(KEY_IS_SECRET, server.history());
        }
    }

    /// The one exception. The lost branch gave up its last secret, and since then holders that it
    /// had not revoked have ended every device. The server then keeps that secret, because the
    /// account must keep a holder.
    fn has_nobody_left(&self, server: &Server) -> bool {
        let had = self.lost.custody().unwrap_or_default();
        let has_only_devices = !had.is_empty() && !self.lost.can_be_restored();
        let are_all_out =
            has_only_devices && self.lost.devices().all(|id| server.was_rightly_ended(id));
        are_all_out
            && server
                .chain
                .active_holders()
                .filter(|holder| holder.is_device() || holder.kind.restores())
                .all(|holder| server.is_revoked(holder))
    }

    fn check_return(&self, healed: &Server, found: &mut Exploration) {
        let Some(holders) = healed.custody() else {
            if !self.lost.chain.is_deleted() {
                found.note_fault(OWNER_KEEPS_RECOVERY, healed.history());
            }
            return;
        };
        if self.has_nobody_left(healed) {
            found.exceptions += 1;
            return;
        }
        let revoked = self
            .lost
            .written
            .iter()
            .flat_map(|written: &Written| written.revokes.iter().copied());
        let is_new = |holder: &heirloom_protocol::account::Holder| {
            self.lost.chain.holder(holder.id).is_none()
        };
        if self.lost.chain.is_deleted()
            || !healed
                .chain
                .descendants(revoked, is_new)
                .is_disjoint(&holders)
        {
            found.note_fault(REVOKED_STAYS_OUT, healed.history());
        }
        if !self.lost.working_methods().is_subset(&holders) {
            found.note_fault(OWNER_KEEPS_RECOVERY, healed.history());
        }
    }
}
