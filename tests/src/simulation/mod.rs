//! A seeded run of real devices and a real server, under every fault at once.
//!
//! The seed fixes the steps and the faults. Keys, and the order within steps that run side by side,
//! differ each time.

mod allowances;
mod amending;
mod checks;
mod clocks;
mod ledger;
mod message_checks;
mod network;
mod recovering;
mod settling;
mod sharing;
mod stealing;
mod steps;
mod tally;
mod view;

use std::{
    panic::AssertUnwindSafe,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use clocks::Time;
use futures_util::{FutureExt, future::join_all};
use heirloom_client_core::{Result, SignUp};
use ledger::Ledger;
use network::Network;
pub use tally::Tally;

use crate::{Fuse, PASSPHRASE, Phone, World};

const NAMES: [&str; 3] = ["ana", "ben", "cai"];
const STEPS: usize = 40;
const MOST_DEVICES: usize = 7;
/// Longer than the turn that the server gives a recovery secret.
const STEP_TIME: Duration = Duration::from_secs(11);

/// The server's recovery delay.
const WAIT: Duration = Duration::from_secs(7 * 86_400);

/// One folder. A copy of it is another.
struct Device {
    phone: Phone,
    owner: usize,
    serial: usize,
    fuse: Fuse,
}

struct Run {
    random: fastrand::Rng,
    time: Time,
    world: World,
    server_fuse: Fuse,
    network: Network,
    devices: Vec<Device>,
    waiting: Vec<sharing::Waiting>,
    /// Heirs' readers, each with whose account it reads. They do nothing until the end.
    readers: Vec<(Phone, usize)>,
    /// The keys of devices that turned out to be removed.
    cut_off: Vec<heirloom_client_core::hazmat::StolenKeys>,
    serials: std::ops::RangeFrom<usize>,
    ledger: Mutex<Ledger>,
    /// The newest backup, and the step at which it was made.
    backup: Option<(PathBuf, usize)>,
    step: usize,
    story: Story,
}

/// What a run did, to be told if it fails.
#[derive(Clone, Default)]
struct Story(Arc<Mutex<Vec<String>>>);

impl Story {
    fn tell(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }
}

/// A failure has the steps that led to it. The panic has said what went wrong.
pub async fn simulate(seed: u64) -> Result<Tally, String> {
    let story = Story::default();
    let run = async {
        let mut run = Run::new(seed, story.clone()).await;
        while run.step < STEPS {
            run.step += 1;
            run.time.pass(STEP_TIME);
            run.next_step().await;
        }
        run.settle().await;
        run.check().await
    };
    let bounded = tokio::time::timeout(
        Duration::from_secs(600),
        AssertUnwindSafe(run).catch_unwind(),
    )
    .await;
    bounded
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| story.0.lock().unwrap().join("\n"))
}

impl Run {
    async fn new(seed: u64, story: Story) -> Self {
        let (time, server_fuse) = (Time::default(), Fuse::default());
        let world = World::configured(|config| config.set_clock(time.clock(0, &server_fuse))).await;
        let (network, random) = (
            Network::before(&world).await,
            fastrand::Rng::with_seed(seed),
        );
        let (devices, cut_off, ledger) = Default::default();
        let mut run = Self {
            random,
            time,
            world,
            server_fuse,
            network,
            devices,
            cut_off,
            serials: 0..,
            waiting: Vec::new(),
            readers: Vec::new(),
            ledger,
            backup: None,
            step: 0,
            story,
        };
        for (owner, name) in NAMES.into_iter().enumerate() {
            let request = SignUp::new(&run.network.url, name);
            // Stretching a passphrase costs as much as a quarter of a run, so few people have one.
            let request = if run.random.u8(..12) == 0 {
                request.passphrase(PASSPHRASE)
            } else {
                request
            };
            let phone = Phone::sign_up(request).await.unwrap();
            let sql = format!(
                "SELECT lookup FROM escrows WHERE lookup IS NOT NULL AND account = @{name}"
            );
            let lookup = run.world.query::<Vec<u8>>(&sql, &[]);
            run.ledger()
                .sign_up(&phone.code, lookup[0][..].try_into().unwrap());
            run.adopt(phone, owner).await;
        }
        run.devices[0]
            .phone
            .founds("All", &NAMES[1..run.random.usize(2..=3)])
            .await;
        let owner = run.random.usize(..NAMES.len());
        if run.random.bool() {
            let mut random = run.random.fork();
            run.share_out(&run.devices[owner], &mut random, &mut String::new())
                .await
                .unwrap();
            // No backup is older than this.
            run.ledger().people[owner].has_changed_recovery = false;
        }
        run.link(owner).await.unwrap();
        run
    }

    fn ledger(&self) -> std::sync::MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Gives a device a wrong clock of its own.
    async fn adopt(&mut self, phone: Phone, owner: usize) {
        let serial = self.serials.next().unwrap();
        self.story.tell(format!(
            "   {} has device {serial}, {:.6}",
            NAMES[owner],
            phone.device()
        ));
        self.devices.push(Device {
            phone,
            owner,
            serial,
            fuse: Fuse::default(),
        });
        self.reopen(self.devices.len() - 1).await;
    }

    async fn reopen(&mut self, index: usize) {
        let (skew, device) = (self.random.i64(-3600..3600), &mut self.devices[index]);
        device.fuse.mend();
        device
            .phone
            .restart_with(self.time.clock(skew, &device.fuse), Duration::from_secs(25))
            .await;
    }

    /// Over a calm network: a link that breaks off only times out.
    async fn link(&mut self, index: usize) -> Result<()> {
        self.devices[index].phone.catch_up().await?;
        let phone = self.world.link(&self.devices[index].phone, "laptop").await;
        phone.set_server(&self.network.url).await?;
        self.adopt(phone, self.devices[index].owner).await;
        if self.is_stolen(&self.devices[index]) {
            self.steal(self.devices.last().unwrap());
        }
        Ok(())
    }

    /// Up to three devices act side by side, while the network, one of them or the server may fail.
    async fn devices_act(&mut self) {
        let mut actors: Vec<_> = (0..self.devices.len()).collect();
        self.random.shuffle(&mut actors);
        actors.truncate([1, 1, 1, 2, 2, 3][self.random.usize(..6)]);
        match (self.random.u8(..16), actors.first()) {
            (0..=3, _) => self.network.storm(self.random.fork()),
            (4 | 5, Some(first)) => self.devices[*first].fuse.light(self.random.u64(..40)),
            (6, _) => self.server_fuse.light(self.random.u64(..24)),
            _ => {}
        }
        let plans: Vec<_> = actors
            .iter()
            .map(|index| (&self.devices[*index], self.random.fork()))
            .collect();
        join_all(
            plans
                .into_iter()
                .map(|(device, random)| self.act(device, random)),
        )
        .await;
        self.network.calm();
        if self.server_fuse.mend() {
            self.crashed("the server");
            self.world.stop().await;
            self.world.start().await;
        }
        for index in actors {
            if self.devices[index].fuse.mend() {
                self.crashed("the device");
                self.reopen(index).await;
            }
            self.note_new_code(&self.devices[index]).await;
        }
    }

    fn crashed(&self, who: &str) {
        self.story.tell(format!("   {who} crashed"));
        self.ledger().tally.crashes += 1;
    }

    async fn roll_back(&mut self) {
        let Some((backup, made)) = self.backup.clone() else {
            return;
        };
        let loses_journal = self.random.u8(..3) > 0;
        self.story.tell(format!(
            "{}: the server goes back to step {made}, blobs too: {loses_journal}",
            self.step
        ));
        self.note_overrulings();
        for device in &self.devices {
            let shown = view::shown(device).await;
            self.ledger()
                .held
                .entry(device.serial)
                .or_default()
                .extend(shown.into_values().flatten().map(|it| it.id));
        }
        self.ledger().roll_back(made..=self.step, loses_journal);
        if loses_journal {
            self.world.go_back_to(&backup).await;
        } else {
            self.world.lose_database(&backup).await;
        }
    }
}
