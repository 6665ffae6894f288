//! The store in SQL: the same statements on every engine.
//!
//! One transaction accepts a message, and a later one fans it out to logs and inboxes. SQLite joins
//! the two by its `tail`, and the other engines by the `outbox`. There a writer locks accounts, then
//! conversations, then blobs, then allowances, then the outbox, then log heads, each in the order
//! of their keys.

mod access;
mod account_links;
mod accounts;
mod allowances;
mod blobs;
mod claims;
mod commit;
mod conversation_links;
mod conversations;
mod copy;
mod custody;
mod deletions;
mod endpoints;
mod fan_out;
mod guardianships;
mod inbox;
mod invites;
mod journal;
mod loading;
mod log;
mod memory;
mod messages;
mod nodes;
mod operating;
mod outbox;
mod paging;
#[cfg(test)]
mod plans;
mod purges;
mod put_back;
mod records;
mod requests;
mod rows;
mod tail;
mod transactions;
mod trimming;

use std::sync::Arc;

use heirloom_protocol::Clock;
use tokio::sync::mpsc;
use transactions::{Core, Write};

use super::{
    Observer,
    engine::{Engine, Sharing},
};
use crate::{DatabaseLocation, Error, failure::logged};

pub(super) struct Sql {
    core: Arc<Core>,
    sends: mpsc::Sender<commit::Job>,
}

impl Sql {
    pub(super) async fn open(
        location: &DatabaseLocation,
        sharing: Sharing,
        clock: Clock,
        observer: Arc<dyn Observer>,
    ) -> Result<Self, Error> {
        let core = Arc::new(Core::new(
            Engine::open(location, sharing).await?,
            clock,
            observer,
        ));
        // A crash may have left a tail. If the disk is full, reads find it all the same.
        logged(core.fold().await);
        // A backup from another engine may have brought some, and nothing here may overtake them.
        while core.engine.is_embedded() && core.drain_older_than(i64::MAX).await? > 0 {}
        let (sends, jobs) = mpsc::channel(1024);
        tokio::spawn(commit::run(core.clone(), jobs));
        Ok(Self { core, sends })
    }
}
