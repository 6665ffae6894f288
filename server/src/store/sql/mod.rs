//! The store in SQL: the same statements on every engine.
//!
//! On SQLite one transaction both accepts and fans out. Elsewhere the two are joined by the outbox.
//! There a writer locks accounts, then conversations, then blobs, then allowances, then the outbox,
//! then log heads, each in the order of their keys.

mod access;
mod accounts;
mod allowances;
mod blobs;
mod claims;
mod commit;
mod conversations;
mod copy;
mod custody;
mod deletions;
mod endpoints;
mod fan_out;
mod guardianships;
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
use crate::{DatabaseLocation, Error};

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
        // A backup from another engine may have brought some, and nothing here may overtake them.
        while core.engine.is_embedded() && core.drain_older_than(i64::MAX).await? > 0 {}
        let (sends, jobs) = mpsc::channel(1024);
        tokio::spawn(commit::run(core.clone(), jobs));
        Ok(Self { core, sends })
    }
}
