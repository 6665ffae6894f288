use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use heirloom_client_core::{Client, ConversationId, DeviceLink, RecoverySecret, Restore, Result, SignUp};
use heirloom_protocol::{Clock, wire::Signed};
use heirloom_server::{Admin, Config, Registration, Server, Storage};
use prost::Message;
use rusqlite::{Connection, Params, types::FromSql};
use tempfile::TempDir;

use crate::{Phone, phone::Folder};

/// One server, and a scratch folder for it.
pub struct World {
    pub url: String,
    pub config: Config,
    server: Option<Server>,
    skipped: Arc<AtomicI64>,
    root: TempDir,
}

impl World {
    pub async fn new() -> Self {
        Self::configured(|_| {}).await
    }

    pub async fn configured(configure: impl FnOnce(&mut Config)) -> Self {
        let (root, skipped) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        let mut config = Config::new(Storage::under(root.path()), ([127, 0, 0, 1], 0).into());
        (config.registration, config.rate_limits) = (Registration::Open, false);
        let ahead = skipped.clone();
        config.set_clock(Clock::new(move || Clock::default().now() + ahead.load(Ordering::Relaxed)));
        configure(&mut config);
        let server = Server::start(config.clone()).await.unwrap();
        config.listen = server.url().trim_start_matches("http://").parse().unwrap();
        Self { url: server.url().into(), config, server: Some(server), skipped, root }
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
        let path = tempfile::tempdir_in(self.root.path()).unwrap().keep().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// The parts of blobs in the default folder.
    pub fn stored_parts(&self) -> Vec<PathBuf> {
        let entries = |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let mut parts: Vec<_> = entries(self.path("blobs")).flat_map(entries).collect();
        parts.sort();
        parts
    }

    pub async fn sign_up(&self, request: SignUp) -> Result<Phone> {
        let folder = Folder::new();
        let client = Client::sign_up(folder.options(), request).await?;
        let code = client.unsaved_code().await?.map(|code| code.expose_secret().to_string()).unwrap_or_default();
        client.code_was_saved().await?;
        Ok(Phone { client, code, folder })
    }

    /// Usable, with older history still to fetch.
    pub async fn begin_restore(&self, request: Restore) -> Result<Phone> {
        let folder = Folder::new();
        Ok(Phone { client: Client::restore(folder.options(), request).await?, code: String::new(), folder })
    }

    /// A new device with all history, none of it damaged.
    pub async fn restore(&self, code: &str) -> Phone {
        let phone = self.begin_restore(self.by_code(code)).await.unwrap();
        assert_eq!(phone.finish_restore(|_| {}).await.unwrap().damaged, []);
        Phone { code: code.into(), ..phone }
    }

    pub fn by_code(&self, code: &str) -> Restore {
        Restore::new(&self.url, RecoverySecret::code(code).unwrap())
    }

    pub fn by_passphrase(&self, name: &str, passphrase: &str) -> Restore {
        Restore::new(&self.url, RecoverySecret::passphrase(name, passphrase).unwrap())
    }

    /// Another device of `phone`'s account.
    pub async fn link(&self, phone: &Phone, name: &str) -> Phone {
        let folder = Folder::new();
        let link = DeviceLink::start(folder.options(), &self.url, name).await.unwrap();
        let approval = phone.approval(&link.code()).await.unwrap();
        assert_eq!(approval.device_name(), name);
        let (approved, client) = tokio::join!(approval.approve(), link.finish());
        let client = client.unwrap();
        assert_eq!(approved.unwrap(), client.device());
        client.sync().await.unwrap();
        Phone { client, code: phone.code.clone(), folder }
    }

    /// Moves the server's clock on.
    pub fn pass(&self, time: Duration) {
        self.skipped.fetch_add(time.as_micros() as i64, Ordering::Relaxed);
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

    /// The operator's way in.
    pub fn database(&self) -> Connection {
        Connection::open(&self.config.storage.database).unwrap()
    }

    pub fn query<T: FromSql>(&self, sql: &str, params: impl Params) -> Vec<T> {
        self.database().prepare(sql).unwrap().query_map(params, |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    pub fn count(&self, rest: &str) -> u64 {
        self.query(&format!("SELECT COUNT(*) FROM {rest}"), [])[0]
    }

    pub fn records(&self, sql: &str) -> Vec<Signed> {
        self.query::<Vec<u8>>(sql, []).iter().map(|bytes| Signed::decode(&bytes[..]).unwrap()).collect()
    }

    /// Changes what the server has stored, which must change something.
    pub fn tamper(&self, sql: &str, params: impl Params) {
        assert!(self.database().execute(sql, params).unwrap() > 0, "{sql}");
    }

    /// The database's own number for a conversation.
    pub fn key_of(&self, conversation: ConversationId) -> i64 {
        self.query("SELECT key FROM conversations WHERE id = ?", [conversation.as_ref()])[0]
    }

    /// What `admin audit` finds.
    pub async fn audit(&self) -> Vec<String> {
        let admin = Admin::open(&self.config.storage).await.unwrap();
        let findings = admin.audit(|_| {}).await.unwrap().findings;
        admin.close().await;
        findings.into_iter().map(|finding| finding.problem).collect()
    }
}
