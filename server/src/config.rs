//! The settings of a server, and their defaults. Reading them from flags and the environment is
//! left to the program that embeds it.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use axum::http::HeaderValue;

use heirloom_protocol::Clock;
use ipnet::IpNet;

use crate::{
    BlobLocation, DatabaseLocation, Error, admin::BackupFolder, browsers, location::NatsLocation,
};

pub(crate) const DATABASE: &str = "server.db";

/// Where a server keeps things.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Storage {
    /// The database.
    pub database: DatabaseLocation,
    /// The server key: a file to keep out of the database's backups.
    pub server_key: PathBuf,
    /// Attachments.
    pub blobs: BlobLocation,
}

impl Storage {
    /// Everything in its default place under one folder.
    pub fn under(data: impl Into<PathBuf>) -> Self {
        let data = data.into();
        Self {
            database: DatabaseLocation::file(data.join(DATABASE)),
            server_key: data.join("server.key"),
            blobs: BlobLocation::folder(data.join("blobs")),
        }
    }

    /// The folder, if the database is that of a backup.
    pub fn backup_folder(&self) -> Option<&Path> {
        BackupFolder::around(&self.database).map(|folder| folder.path)
    }
}

/// Who may make an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Registration {
    /// Whoever has an invite that still works.
    Invite,
    /// Anyone.
    Open,
}

/// How to run a server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where it keeps things.
    pub storage: Storage,
    /// Where it listens. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// By invite, unless changed.
    pub registration: Registration,
    /// The PEM files of a certificate chain and its private key. Without them it speaks plain HTTP.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// How long a change of recovery on a device's word alone waits. Seven days, unless changed.
    pub recovery_delay: Duration,
    /// Whether requests are limited per account and per address. Passphrase tries always are.
    pub rate_limits: bool,
    /// Adopts a server key that is not the database's own, under which no earlier passphrase works.
    pub forget_passphrases: bool,
    /// How many bytes of attachments each account may have sent and not deleted. 10 GiB, unless
    /// changed.
    pub quota: u64,
    /// Where Prometheus metrics are served, apart from the public port.
    pub metrics: Option<SocketAddr>,
    /// How many connections it holds. Keep this below the process's limit on open files. 100,000,
    /// unless changed.
    pub max_connections: usize,
    /// How many of them may be from one address that is no trusted proxy. 1,024, unless changed.
    pub max_connections_per_address: usize,
    /// How long a start waits for a database or a bucket that cannot be reached. Half a minute,
    /// unless changed.
    pub startup_wait: Duration,
    pub(crate) push_contact: Option<String>,
    pub(crate) nats: Option<NatsLocation>,
    pub(crate) push_networks: Vec<IpNet>,
    pub(crate) trusted_proxies: Vec<IpNet>,
    pub(crate) allowed_origins: Vec<HeaderValue>,
    pub(crate) web_app: Option<PathBuf>,
    pub(crate) clock: Clock,
    pub(crate) patience: crate::patience::Patience,
}

impl Config {
    /// The defaults.
    pub fn new(storage: Storage, listen: SocketAddr) -> Self {
        Self {
            storage,
            listen,
            registration: Registration::Invite,
            tls: None,
            recovery_delay: Duration::from_secs(7 * 24 * 3600),
            rate_limits: true,
            forget_passphrases: false,
            quota: 10 << 30,
            metrics: None,
            max_connections: 100_000,
            max_connections_per_address: 1024,
            startup_wait: Duration::from_secs(30),
            push_contact: None,
            nats: None,
            push_networks: Vec::new(),
            trusted_proxies: Vec::new(),
            allowed_origins: Vec::new(),
            web_app: None,
            clock: Clock::default(),
            patience: Default::default(),
        }
    }

    /// Tells the other nodes of news at once, through `nats://USER:PASSWORD@HOST:PORT`, or several
    /// with commas between.
    pub fn use_nats(&mut self, urls: &str) -> Result<(), Error> {
        NatsLocation::parse(urls).map(|location| self.nats = Some(location))
    }

    /// Believes `X-Forwarded-For` from this network, given as `10.0.0.0/8` or as one address.
    pub fn trust_proxy(&mut self, network: &str) -> Result<(), Error> {
        read_network(network).map(|network| self.trusted_proxies.push(network))
    }

    /// Tells push services of a `mailto:` or `https:` address at which to reach the operator. Some
    /// insist on one.
    pub fn set_push_contact(&mut self, address: &str) -> Result<(), Error> {
        let url = url::Url::parse(address)
            .ok()
            .filter(|url| matches!(url.scheme(), "mailto" | "https"));
        let url = url.ok_or(Error::NotAUrl("a contact", "mailto:you@example.org"))?;
        self.push_contact = Some(url.into());
        Ok(())
    }

    /// Lets push endpoints lead into this network though it is not public, as for a push service of
    /// one's own.
    pub fn allow_push_to(&mut self, network: &str) -> Result<(), Error> {
        read_network(network).map(|network| self.push_networks.push(network))
    }

    /// Lets a browser app from this origin, such as `https://app.example.org`, use the server.
    pub fn allow_origin(&mut self, origin: &str) -> Result<(), Error> {
        self.allowed_origins.push(browsers::read_origin(origin)?);
        Ok(())
    }

    /// Serves the browser app from a folder that `web/build` made. Whoever controls this server can
    /// then change the app's code, and so take the keys of those who use it.
    pub fn serve_web_app(&mut self, folder: &Path) -> Result<(), Error> {
        self.web_app = Some(browsers::check_app(folder)?);
        Ok(())
    }

    /// Replaces the time of day.
    #[cfg(feature = "hazmat")]
    pub fn set_clock(&mut self, clock: Clock) {
        self.clock = clock;
    }

    /// Replaces the shortest wait for a client, of which the others are multiples.
    #[cfg(feature = "hazmat")]
    pub fn set_patience(&mut self, shortest: Duration) {
        self.patience.0 = shortest;
    }
}

fn read_network(typed: &str) -> Result<IpNet, Error> {
    let typed = typed.trim();
    typed
        .parse()
        .or_else(|_| typed.parse::<std::net::IpAddr>().map(IpNet::from))
        .map_err(|_| Error::NotANetwork(typed.to_owned()))
}
