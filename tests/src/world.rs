//! The setting of a scenario: a real server in a scratch folder.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use heirloom_client_core::{Client, DeviceLink, RecoverySecret, Restore, Result, SignUp};
use heirloom_protocol::{Clock, wire::Signed};
use heirloom_server::{Admin, Config, Registration, Server, Storage};
use prost::Message;
use rusqlite::{ToSql, types::FromSql};
use tempfile::TempDir;

use crate::{Operator, Phone, phone::Folder, service};

/// One server, and a scratch folder for it. It runs on SQLite, or on PostgreSQL if
/// `HEIRLOOM_TEST_ENGINE` says `postgres`.
pub struct World {
    pub url: String,
    pub config: Config,
    pub operator: Operator,
    server: Option<Server>,
    skipped: Arc<AtomicI64>,
    root: TempDir,
}

fn new_database(is_postgres: bool, folder: &Path) -> Operator {
    if is_postgres {
        Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES"))
    } else {
        Operator::Sqlite(folder.join("server.db"))
    }
}

impl World {
    pub async fn new() -> Self {
        Self::configured(|_| {}).await
    }

    pub async fn configured(configure: impl FnOnce(&mut Config)) -> Self {
        Self::on(
            std::env::var("HEIRLOOM_TEST_ENGINE").is_ok_and(|it| it == "postgres"),
            configure,
        )
        .await
    }

    pub async fn on_sqlite() -> Self {
        Self::on(false, |_| {}).await
    }

    pub async fn on_postgres(configure: impl FnOnce(&mut Config)) -> Self {
        Self::on(true, configure).await
    }

    async fn on(is_postgres: bool, configure: impl FnOnce(&mut Config)) -> Self {
        let (root, skipped) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        let operator = new_database(is_postgres, root.path());
        let mut config = Config::new(Storage::under(root.path()), ([127, 0, 0, 1], 0).into());
        config.storage.database = operator.location();
        (config.registration, config.rate_limits) = (Registration::Open, false);
        let ahead = skipped.clone();
        config.set_clock(Clock::new(move || {
            Clock::default().now() + ahead.load(Ordering::Relaxed)
        }));
        configure(&mut config);
        let server = Server::start(config.clone()).await.unwrap();
        config.listen = server.url().trim_start_matches("http://").parse().unwrap();
        Self {
            url: server.url().into(),
            config,
            operator,
            server: Some(server),
            skipped,
            root,
        }
    }

    pub async fn with<const N: usize>(names: [&str; N]) -> (Self, [Phone; N]) {
        Self::new().await.and(names).await
    }

    pub async fn and<const N: usize>(self, names: [&str; N]) -> (Self, [Phone; N]) {
        let mut people = Vec::new();
        for name in names {
            people.push(self.sign_up(SignUp::new(&self.url, name)).await.unwrap());
        }
        (self, people.try_into().ok().unwrap())
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    /// A file to send, in a folder of its own.
    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = tempfile::tempdir_in(self.root.path())
            .unwrap()
            .keep()
            .join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// The parts of blobs in the default folder.
    pub fn stored_parts(&self) -> Vec<PathBuf> {
        let entries = |folder: PathBuf| {
            std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
        };
        let mut parts: Vec<_> = entries(self.path("blobs"))
            .filter(|blob| !blob.ends_with("custody"))
            .flat_map(entries)
            .collect();
        parts.sort();
        parts
    }

    pub async fn sign_up(&self, request: SignUp) -> Result<Phone> {
        Phone::sign_up(request).await
    }

    /// Usable, with older history still to fetch.
    pub async fn begin_restore(&self, request: Restore) -> Result<Phone> {
        let folder = Folder::new();
        Ok(Phone {
            client: Client::restore(folder.options(), request).await?,
            code: String::new(),
            folder,
        })
    }

    /// A new device with all history, none of it damaged.
    pub async fn restore(&self, code: &str) -> Phone {
        let phone = self.begin_restore(self.by_code(code)).await.unwrap();
        assert_eq!(phone.finish_restore(|_| {}).await.unwrap().damaged, []);
        Phone {
            code: code.into(),
            ..phone
        }
    }

    pub fn by_code(&self, code: &str) -> Restore {
        Restore::new(&self.url, RecoverySecret::code(code).unwrap())
    }

    pub fn by_passphrase(&self, name: &str, passphrase: &str) -> Restore {
        Restore::new(
            &self.url,
            RecoverySecret::passphrase(name, passphrase).unwrap(),
        )
    }

    /// Another device of `phone`'s account.
    pub async fn link(&self, phone: &Phone, name: &str) -> Phone {
        let folder = Folder::new();
        let link = DeviceLink::start(folder.options(), &self.url, name)
            .await
            .unwrap();
        let approval = phone.approval(&link.code()).await.unwrap();
        assert_eq!(approval.device_name(), name);
        let (approved, client) = tokio::join!(approval.approve(), link.finish());
        let client = client.unwrap();
        assert_eq!(approved.unwrap(), client.device());
        client.sync().await.unwrap();
        Phone {
            client,
            code: phone.code.clone(),
            folder,
        }
    }

    /// Moves the server's clock on.
    pub fn pass(&self, time: Duration) {
        self.skipped
            .fetch_add(time.as_micros() as i64, Ordering::Relaxed);
    }

    pub async fn stop(&mut self) {
        self.server.take().unwrap().stop().await;
    }

    pub async fn start(&mut self) {
        self.server = Some(Server::start(self.config.clone()).await.unwrap());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Another node of the same server.
    pub async fn another_node(&self) -> Server {
        let mut config = self.config.clone();
        config.listen.set_port(0);
        Server::start(config).await.unwrap()
    }

    /// An empty storage on the same engine, with the same server key.
    pub fn elsewhere(&self) -> (Storage, Operator) {
        let folder = tempfile::tempdir_in(self.root.path()).unwrap().keep();
        let operator = new_database(matches!(self.operator, Operator::Postgres(_)), &folder);
        let mut storage = Storage::under(folder);
        (storage.database, storage.server_key) =
            (operator.location(), self.config.storage.server_key.clone());
        (storage, operator)
    }

    pub async fn admin(&self) -> Admin {
        Admin::open(&self.config.storage).await.unwrap()
    }

    pub async fn back_up(&self) -> PathBuf {
        let admin = self.admin().await;
        let folder = tempfile::tempdir_in(self.root.path()).unwrap().keep();
        admin.backup(&folder).await.unwrap();
        admin.close().await;
        folder
    }

    /// Restores the database from a backup, while the blob store and the custody journal in it
    /// survive.
    pub async fn lose_database(&mut self, backup: &Path) {
        self.stop().await;
        let blobs = self.config.storage.blobs.clone();
        (self.config.storage, self.operator) = self.elsewhere();
        self.config.storage.blobs = blobs;
        Admin::restore(backup, &self.config.storage).await.unwrap();
        self.start().await;
    }

    /// Stops the server, and starts it again from a backup. The blob store goes back too.
    pub async fn go_back_to(&mut self, backup: &Path) {
        self.stop().await;
        (self.config.storage, self.operator) = self.elsewhere();
        Admin::restore(backup, &self.config.storage).await.unwrap();
        self.start().await;
    }

    pub fn query<T: FromSql>(&self, sql: &str, params: &[&dyn ToSql]) -> Vec<T> {
        self.operator.query(sql, params)
    }

    pub fn count(&self, rest: &str) -> u64 {
        self.query(&format!("SELECT COUNT(*) FROM {rest}"), &[])[0]
    }

    pub fn records(&self, sql: &str) -> Vec<Signed> {
        self.query::<Vec<u8>>(sql, &[])
            .iter()
            .map(|bytes| Signed::decode(&bytes[..]).unwrap())
            .collect()
    }

    /// Changes what the server has stored, which must change something.
    pub fn tamper(&self, sql: &str, params: &[&dyn ToSql]) {
        assert!(self.operator.execute(sql, params) > 0, "{sql}");
    }

    /// What `admin audit` finds.
    pub async fn audit(&self) -> Vec<String> {
        let admin = self.admin().await;
        let findings = admin.audit(|_| {}).await.unwrap().findings;
        admin.close().await;
        findings
            .into_iter()
            .map(|finding| finding.problem)
            .collect()
    }
}
