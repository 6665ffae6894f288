//! The errors that an operator sees, each with what to do next. The failure of a single request is
//! in `failure.rs`.

use std::{io, net::SocketAddr, path::PathBuf};

use crate::DatabaseLocation;

/// Why a server did not start, or an operator's command failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is taken or not this machine's.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, #[source] io::Error),
    /// A file or folder could not be used.
    #[error("cannot use {0}: {1}; check the path and its permissions")]
    File(PathBuf, #[source] io::Error),
    /// The certificate or its key could not be loaded.
    #[error(
        "cannot load the TLS certificate and key: {0}; both must be PEM files, and belong together"
    )]
    Tls(String),
    /// The database failed.
    #[error("the database failed: {0}; check that it is running, has room, and lets this user in")]
    Database(String),
    /// The database or the bucket did not answer, which may pass.
    #[error("cannot reach {0}: {1}; check that it is running, and its address and keys")]
    Unreachable(&'static str, String),
    /// There is no database to administer.
    #[error(
        "there is no database at {0:?}; give the --data or --database that the server runs with. \
         Before a server's first start, `admin invite --create` makes its database"
    )]
    NoDatabase(DatabaseLocation),
    /// The database is new, and the server key and the blob store have served another.
    #[error(
        "the database at {0:?} is empty, but this server key and blob store have had accounts. \
         Give the --database that has them, or move the empty one away and run `admin restore`. \
         To begin again with no accounts, give an empty blob store"
    )]
    LostDatabase(DatabaseLocation),
    /// A database, a NATS server, a contact or an origin was not named as one.
    #[error("that does not name {0}; write it as {1}")]
    NotAUrl(&'static str, &'static str),
    /// A setting in a PostgreSQL URL, or in a `PG` variable, would not have the effect that it has
    /// in libpq.
    #[error("the PostgreSQL setting {name} cannot be honoured; {advice}")]
    #[non_exhaustive]
    DatabaseSetting {
        /// The parameter or the variable.
        name: String,
        /// What to do.
        advice: &'static str,
    },
    /// Another process has the database open, and this needs it alone.
    #[error("{0} is in use; stop the server, and try again")]
    InUse(PathBuf),
    /// The database has been moved to another.
    #[error("this database was moved by `admin migrate`; give the --database that it was moved to")]
    Moved,
    /// A copy into the database did not finish.
    #[error(
        "a copy into this database did not finish; run the same `admin migrate` or \
         `admin restore` again"
    )]
    Unfinished,
    /// The database that a copy would fill is in use already.
    #[error(
        "the database to fill has accounts already, and nothing was changed; give an empty one"
    )]
    NotEmpty,
    /// A later version wrote the database.
    #[error("the database was written by a newer Heirloom; update this one")]
    NewerSchema,
    /// The server key is missing or another database's.
    #[error(
        "{0} is missing, or is not this database's server key. Put the right file back, or start \
         once with --forget-passphrases: messages, devices and recovery codes go on working, and \
         people must set their passphrases again"
    )]
    WrongServerKey(PathBuf),
    /// The blob store is not named rightly, or failed.
    #[error("cannot use the blob store: {0}")]
    Blobs(String),
    /// The custody journal could not be compared with the database.
    #[error(
        "cannot replay the custody journal: {0}; check that the blob store and the database \
         both work"
    )]
    Journal(String),
    /// A backup or a restore would overwrite something.
    #[error("{0} is in the way, and nothing was changed; move it, or choose another place")]
    InTheWay(PathBuf),
    /// The folder holds no finished backup.
    #[error("{0} holds no finished backup; give a folder that `admin backup` made")]
    NotABackup(PathBuf),
    /// The backup's database is not the one that was saved.
    #[error(
        "the server.db in {0} is missing or has changed; use another backup. To go on with this \
         one all the same, delete its SHA256SUMS"
    )]
    DamagedBackup(PathBuf),
    /// The folder holds the backup of another database.
    #[error("{0} is the backup of another server, and nothing was changed; choose another folder")]
    OtherServersBackup(PathBuf),
    /// The database was restored from an earlier backup than the one to update.
    #[error(
        "the backup in {0} has things that this database lost when it was restored, so it was not \
         changed; move it aside, or choose another folder"
    )]
    NewerBackup(PathBuf),
    /// The database has been damaged since the backup to update was made.
    #[error(
        "the database has damage that the backup in {0} does not have, so that was not changed; \
         `admin audit` names it. Restore that backup, or keep it and choose another folder"
    )]
    DamagedSinceBackup(PathBuf),
    /// Another command is writing or reading the backup.
    #[error("another command is using the backup in {0}; try again when it is done")]
    BackupInUse(PathBuf),
    /// Using the database would change a backup.
    #[error(
        "{0} is a backup, and this would change it; run `admin restore` with it as --from, and \
         another folder as --data"
    )]
    IsABackup(PathBuf),
    /// The folder holds no build of the browser app.
    #[error("{0} holds no build of the browser app; give a folder that `web/build` made")]
    NotAWebApp(PathBuf),
    /// No account has that name.
    #[error("no account is called {0:?}; `admin accounts` lists them")]
    NoSuchAccount(String),
    /// No invite that still works has that id.
    #[error("no invite that still works has that id; `admin invites` lists them")]
    NoSuchInvite,
    /// No report has that id.
    #[error("no report has the id {0:?}; `admin reports` lists them")]
    NoSuchReport(String),
    /// A network was not given as one.
    #[error("{0:?} is not a network; write it like 10.0.0.0/8 or 127.0.0.1")]
    NotANetwork(String),
}
