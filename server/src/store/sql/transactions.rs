//! Running a transaction: again if it lost to another, and with its news told once it is durable.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use heirloom_protocol::{Clock, Micros, SECOND};
use tokio::sync::{Mutex, MutexGuard};

use super::{
    fan_out::{FanOut, News},
    memory::Memory,
    outbox,
    tail::{Sees, Tail},
};
use crate::{
    failure::{Failure, Outcome},
    pending::lock,
    store::{
        AccountKey, Budget, Observer,
        engine::{Column, Db, Engine, Found, Mode, Value, all, column, many, run, values},
    },
};

/// For a transaction and its retries, on a database across a network.
const DEADLINE: Duration = Duration::from_secs(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long the store calls itself unwell after the disk refused a write.
const UNWELL: Micros = 15 * SECOND;

pub(super) struct Core {
    pub(super) engine: Engine,
    pub(super) clock: Clock,
    pub(super) observer: Arc<dyn Observer>,
    /// On SQLite, held until a commit has been announced, so that announcements keep the logs'
    /// order.
    turn: Mutex<Memory>,
    pub(super) tail: std::sync::Mutex<Tail>,
    /// Tells this opening of the database from any other.
    pub(super) process: i64,
    unwell_until: AtomicI64,
    /// The write-ahead log may still hold something that was erased, by this process or by one that
    /// crashed.
    log_has_erasures: AtomicBool,
}

/// A write transaction, and what it adds to logs and inboxes.
pub(super) struct Write<'a> {
    pub(super) db: Db,
    pub(super) fan_out: FanOut,
    pub(super) now: Micros,
    pub(super) memory: Memory,
    pub(super) has_folded: bool,
    pub(super) core: &'a Core,
    turn: Option<MutexGuard<'a, Memory>>,
}

impl Core {
    pub(super) fn new(engine: Engine, clock: Clock, observer: Arc<dyn Observer>) -> Self {
        Self {
            engine,
            clock,
            observer,
            turn: Mutex::default(),
            tail: Default::default(),
            process: fastrand::i64(..),
            unwell_until: AtomicI64::new(i64::MIN),
            log_has_erasures: AtomicBool::new(true),
        }
    }

    pub(super) async fn empty_log(&self) -> Outcome<()> {
        // Between transactions, so that none has noted an erasure that it has yet to write.
        let _turn = self.turn.lock().await;
        if self.log_has_erasures.load(Ordering::Relaxed) && self.engine.empty_log().await? {
            self.log_has_erasures.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(super) fn is_unwell(&self) -> bool {
        self.clock.now() < self.unwell_until.load(Ordering::Relaxed)
    }

    /// `work` must call [`Write::commit`], or nothing is written.
    pub(super) async fn write<'a, T, F>(&'a self, work: impl Fn(Write<'a>) -> F) -> Outcome<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        self.persist(|| async { work(self.begin_write().await?).await })
            .await
    }

    /// It is boxed so that it is compiled once, and not into each of the store's methods.
    fn begin_write(&self) -> BoxFuture<'_, Outcome<Write<'_>>> {
        Box::pin(async {
            let mut write = self.begin_beside_tail().await?;
            write.fold().await?;
            Ok(write)
        })
    }

    /// Begins a transaction that leaves this process's own tail unfolded.
    pub(super) async fn begin_beside_tail(&self) -> Outcome<Write<'_>> {
        let mut turn = if self.engine.is_embedded() {
            Some(self.turn.lock().await)
        } else {
            None
        };
        let mut db = self.engine.begin(Mode::Write).await?;
        let memory = match &mut turn {
            Some(kept) => kept.take(column(&mut db, "PRAGMA data_version", []).await?[0]),
            None => Memory::default(),
        };
        let mut write = Write {
            db,
            fan_out: FanOut::new(self.engine.is_embedded()),
            now: self.clock.now(),
            memory,
            has_folded: false,
            core: self,
            turn,
        };
        if !write.memory.knows_tail {
            write.fold().await?;
        }
        Ok(write)
    }

    /// A transaction of one statement. Returns how many rows changed.
    pub(super) async fn execute(&self, sql: &str, values: &[Value]) -> Outcome<u64> {
        self.write(|mut write| async move {
            let changed = run(&mut write.db, sql, values).await?;
            write.commit().await.map(|()| changed)
        })
        .await
    }

    /// A read of one statement.
    pub(super) async fn select(&self, sql: &str, values: &[Value]) -> Outcome<Vec<Found>> {
        self.read(|mut db| async move { all(&mut db, sql, values).await })
            .await
    }

    /// Its first column.
    pub(super) async fn list<T: Column>(&self, sql: &str, values: &[Value]) -> Outcome<Vec<T>> {
        self.select(sql, values)
            .await?
            .iter()
            .map(|row| row.at(0))
            .collect()
    }

    /// The same for [`many`].
    pub(super) async fn select_among(
        &self,
        sql: &str,
        list: Vec<[Value; 1]>,
    ) -> Outcome<Vec<Found>> {
        let list = &list;
        self.read(|mut db| async move { many(&mut db, sql, list.clone()).await })
            .await
    }

    pub(super) async fn read<T, F: Future<Output = Outcome<T>>>(
        &self,
        work: impl Fn(Db) -> F,
    ) -> Outcome<T> {
        self.persist(|| async { work(self.engine.begin(Mode::Read).await?).await })
            .await
    }

    pub(super) async fn snapshot<T, F: Future<Output = Outcome<T>>>(
        &self,
        sees: Sees,
        work: impl Fn(Db) -> F,
    ) -> Outcome<T> {
        self.persist(|| async { work(self.begin_read(Mode::Snapshot, sees).await?).await })
            .await
    }

    /// A read that spends a copy of the budget, so that each try starts from the same.
    pub(super) async fn spend<T, F>(
        &self,
        mode: Mode,
        sees: Sees,
        budget: &mut Budget,
        work: impl Fn(Db, Budget) -> F,
    ) -> Outcome<T>
    where
        F: Future<Output = Outcome<(T, Budget)>>,
    {
        let before = *budget;
        let (found, left) = self
            .persist(|| async { work(self.begin_read(mode, sees).await?, before).await })
            .await?;
        *budget = left;
        Ok(found)
    }

    pub(super) async fn persist<T, F: Future<Output = Outcome<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Outcome<T> {
        let tries = async {
            let mut lost = 0;
            loop {
                let began = Instant::now();
                match attempt().await {
                    Err(Failure::Contended) => lost += 1,
                    outcome => return outcome,
                }
                // In step with how long a try takes, or two that collided would do so again.
                let longest_pause = (began.elapsed() * lost).min(LONGEST_PAUSE);
                tokio::time::sleep(longest_pause.mul_f64(fastrand::f64())).await;
            }
        };
        let outcome = if self.engine.is_embedded() {
            tries.await
        } else {
            let late = |_| Err(Failure::broken("the database did not answer in time"));
            tokio::time::timeout(DEADLINE, tries)
                .await
                .unwrap_or_else(late)
        };
        if let Err(Failure::Unwritable(_)) = outcome {
            self.unwell_until
                .store(self.clock.now() + UNWELL, Ordering::Relaxed);
        }
        outcome
    }
}

impl Write<'_> {
    /// Says that this transaction removes a body or an envelope, of which the write-ahead log must
    /// keep no copy.
    pub(super) fn note_erasure(&self) {
        self.core.log_has_erasures.store(true, Ordering::Relaxed);
    }

    /// Waits for, and then holds off, whatever else changes this account. Returns its newest link's
    /// position.
    pub(super) async fn lock_account(&mut self, key: AccountKey) -> Outcome<u32> {
        let rows = all(
            &mut self.db,
            "SELECT length - 1 FROM accounts WHERE key = ? FOR UPDATE",
            values![key],
        )
        .await?;
        rows.first()
            .ok_or_else(|| Failure::broken("an account is missing"))?
            .at(0)
    }

    /// Returns once the logs and inboxes have it all.
    pub(super) async fn commit(mut self) -> Outcome<()> {
        self.memory.facts = Default::default();
        self.commit_remembering().await
    }

    /// The same, for a transaction that changed no conversation, block or standing without its
    /// `memory`.
    pub(super) async fn commit_remembering(mut self) -> Outcome<()> {
        let (db, fan_out) = (&mut self.db, &self.fan_out);
        if db.is_embedded() || fan_out.conversations.is_empty() {
            let news = fan_out.write(db, &mut self.memory.heads).await?;
            return self.commit_and_tell(news, |_, _| {}).await;
        }
        outbox::put(db, &fan_out.conversations, self.now).await?;
        self.db.commit().await?;
        let conversations = Vec::from_iter(fan_out.conversations.keys().copied());
        self.core.drain(&conversations, &fan_out.rows).await
    }

    /// `extend_tail` is called once the transaction is durable, and before anyone hears of it.
    pub(super) async fn commit_and_tell(
        mut self,
        news: News,
        extend_tail: impl FnOnce(&mut Tail, &News),
    ) -> Outcome<()> {
        self.db.commit().await?;
        if let Some(kept) = &mut self.turn {
            **kept = self.memory;
            let mut tail = lock(&self.core.tail);
            if self.has_folded {
                *tail = Tail::default();
            }
            extend_tail(&mut tail, &news);
        }
        news.tell(&*self.core.observer, &self.fan_out.rows);
        Ok(())
    }
}
