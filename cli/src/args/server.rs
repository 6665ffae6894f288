use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, ValueEnum, builder::BoolishValueParser};

use super::examples;

#[derive(Args)]
pub(crate) struct Up {
    /// Where the server keeps things [default: the platform's data folder]
    #[arg(long, env = "HEIRLOOM_DATA", value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
    /// Where it listens. Beyond loopback, making an account needs an invite
    #[arg(long, env = "HEIRLOOM_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:4646", value_parser = address)]
    pub(crate) listen: SocketAddr,
    #[command(flatten)]
    pub(crate) browser: Browser,
}

#[derive(Args)]
pub(crate) struct Browser {
    /// Print the web app's address, and open no browser
    #[arg(long)]
    pub(crate) no_browser: bool,
}

#[derive(Args)]
pub(crate) struct Storage {
    /// Where the server keeps things
    #[arg(long, global = true, env = "HEIRLOOM_DATA", value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
    /// The server key, to keep apart from the database's backups [default: DIR/server.key]
    #[arg(long, global = true, env = "HEIRLOOM_SERVER_KEY", value_name = "FILE")]
    pub(crate) server_key: Option<PathBuf>,
    /// The database, as sqlite:PATH or postgres://USER:PASSWORD@HOST:PORT/DATABASE [default:
    /// DIR/server.db]
    #[arg(
        long,
        global = true,
        env = "HEIRLOOM_DATABASE",
        value_name = "URL",
        hide_env_values = true
    )]
    pub(crate) database: Option<String>,
    /// Attachments, as file:///PATH or s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=REGION
    /// [default: DIR/blobs]
    #[arg(
        long,
        global = true,
        env = "HEIRLOOM_BLOBS",
        value_name = "URL",
        hide_env_values = true
    )]
    pub(crate) blobs: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Registration {
    Invite,
    Open,
}

#[derive(Args)]
#[command(after_help = examples::SERVE)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) storage: Storage,
    /// Where it listens, such as 127.0.0.1:4646. Port 0 picks one
    #[arg(long, env = "HEIRLOOM_LISTEN", value_name = "ADDR", value_parser = address)]
    pub(crate) listen: SocketAddr,
    /// How several nodes wake each other, as nats://USER:PASSWORD@HOST:PORT. Without it they look
    /// each second
    #[arg(
        long,
        env = "HEIRLOOM_NATS",
        value_name = "URL",
        hide_env_values = true
    )]
    pub(crate) nats: Option<String>,
    /// Who may make an account
    #[arg(
        long,
        env = "HEIRLOOM_REGISTRATION",
        default_value = "invite",
        ignore_case = true
    )]
    pub(crate) registration: Registration,
    /// A PEM certificate chain
    #[arg(
        long,
        env = "HEIRLOOM_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    pub(crate) tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(
        long,
        env = "HEIRLOOM_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    pub(crate) tls_key: Option<PathBuf>,
    /// Believe X-Forwarded-For from this network
    #[arg(
        long,
        env = "HEIRLOOM_TRUSTED_PROXY",
        value_name = "CIDR",
        value_delimiter = ','
    )]
    pub(crate) trusted_proxy: Vec<String>,
    /// How long a change of recovery on a device's word alone waits
    #[arg(long, env = "HEIRLOOM_RECOVERY_DELAY", value_name = "DURATION", default_value = "7d", value_parser = duration)]
    pub(crate) recovery_delay: Duration,
    /// How much each account may have sent in files and not deleted
    #[arg(
        long,
        env = "HEIRLOOM_QUOTA",
        value_name = "SIZE",
        default_value = "10GiB"
    )]
    pub(crate) quota: bytesize::ByteSize,
    /// Serve Prometheus metrics at this address, which should not be public
    #[arg(long, env = "HEIRLOOM_METRICS_LISTEN", value_name = "ADDR", value_parser = address)]
    pub(crate) metrics_listen: Option<SocketAddr>,
    /// Let push endpoints lead into this network, though it is not public
    #[arg(
        long,
        env = "HEIRLOOM_PUSH_ALLOW",
        value_name = "CIDR",
        value_delimiter = ','
    )]
    pub(crate) push_allow: Vec<String>,
    /// A mailto: or https: address at which push services can reach you
    #[arg(long, env = "HEIRLOOM_PUSH_CONTACT", value_name = "URL")]
    pub(crate) push_contact: Option<String>,
    /// Serve the browser app from this folder, which `web/build` made. Its users then trust this
    /// server with their keys
    #[arg(long, env = "HEIRLOOM_WEB", value_name = "DIR")]
    pub(crate) web: Option<PathBuf>,
    /// Let a browser app from this origin use the server, such as https://app.example.org
    #[arg(
        long,
        env = "HEIRLOOM_ALLOW_ORIGIN",
        value_name = "ORIGIN",
        value_delimiter = ','
    )]
    pub(crate) allow_origin: Vec<String>,
    /// How many connections to hold. The system's limit on open files may lower it
    #[arg(
        long,
        env = "HEIRLOOM_MAX_CONNECTIONS",
        value_name = "N",
        default_value = "100000"
    )]
    pub(crate) max_connections: NonZeroUsize,
    /// How many of them may be from one address that is no trusted proxy
    #[arg(
        long,
        env = "HEIRLOOM_MAX_CONNECTIONS_PER_ADDRESS",
        value_name = "N",
        default_value = "1024"
    )]
    pub(crate) max_connections_per_address: NonZeroUsize,
    /// How long to wait at the start for a database or a bucket that cannot be reached
    #[arg(long, env = "HEIRLOOM_STARTUP_WAIT", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub(crate) startup_wait: Duration,
    /// Do not limit requests. Passphrase tries stay limited
    #[arg(long, env = "HEIRLOOM_NO_RATE_LIMITS", value_parser = BoolishValueParser::new())]
    pub(crate) no_rate_limits: bool,
    /// Go on with a new server key, under which no earlier passphrase works
    #[arg(long, env = "HEIRLOOM_FORGET_PASSPHRASES", value_parser = BoolishValueParser::new())]
    pub(crate) forget_passphrases: bool,
}

fn address(typed: &str) -> Result<SocketAddr, String> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(typed.trim())
        .ok()
        .and_then(|mut all| all.next());
    found.ok_or_else(|| "write an address and a port, like 127.0.0.1:4646".into())
}

pub(super) fn duration(typed: &str) -> Result<Duration, String> {
    humantime::parse_duration(&typed.trim().to_lowercase())
        .map_err(|_| "write a number and s, m, h or d, like 7d".into())
}
