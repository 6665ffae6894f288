//! Where a database or a NATS server is. `Debug` and errors show no credentials.

use std::{
    env, fmt, fs, io,
    path::{Path, PathBuf},
};

use url::Url;

use crate::{Error, postgres_url};

/// Where the server's record is kept.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseLocation(pub(crate) Database);

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Database {
    File(PathBuf),
    Postgres(Url),
}

impl DatabaseLocation {
    /// A SQLite file on this machine.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Database::File(path.into()))
    }

    /// Reads `sqlite:PATH`, or `postgres://USER:PASSWORD@HOST:PORT/DATABASE` for PostgreSQL or
    /// CockroachDB.
    ///
    /// A parameter or a `PG` variable that would not have the effect that it has in libpq is
    /// refused.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let advice = Error::NotAUrl(
            "the database",
            "sqlite:PATH or postgres://USER:PASSWORD@HOST:PORT/DATABASE",
        );
        match url.trim().split_once(':') {
            Some((scheme, path))
                if scheme.eq_ignore_ascii_case("sqlite") && !path.trim_matches('/').is_empty() =>
            {
                Ok(Self::file(path.strip_prefix("//").unwrap_or(path)))
            }
            _ => {
                let url = with_scheme(url, ["postgres", "postgresql"]).ok_or(advice)?;
                let variable = |name: &str| {
                    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
                };
                Ok(Self(Database::Postgres(postgres_url::checked(
                    url, variable,
                )?)))
            }
        }
    }

    /// The file, if it is SQLite.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Database::File(path) => Some(path),
            Database::Postgres(_) => None,
        }
    }
}

impl fmt::Debug for DatabaseLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Database::File(path) => path.fmt(f),
            Database::Postgres(url) => write!(
                f,
                "postgres://{}{}",
                url.host_str().unwrap_or(""),
                url.path()
            ),
        }
    }
}

/// The servers of one NATS cluster.
#[derive(Clone)]
pub(crate) struct NatsLocation(pub(crate) Vec<Url>);

impl NatsLocation {
    pub(crate) fn parse(urls: &str) -> Result<Self, Error> {
        let read = |url| with_scheme(url, ["nats", "tls"]).filter(Url::has_host);
        let advice = Error::NotAUrl(
            "NATS",
            "nats://USER:PASSWORD@HOST:PORT, or several of those with commas between",
        );
        urls.split(',')
            .map(read)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or(advice)
    }
}

impl fmt::Debug for NatsLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(Url::host_str))
            .finish()
    }
}

fn with_scheme(url: &str, schemes: [&str; 2]) -> Option<Url> {
    Url::parse(url.trim())
        .ok()
        .filter(|url| schemes.contains(&url.scheme()) && !url.cannot_be_a_base())
}

/// Makes a folder and its parents, for this user alone.
pub(crate) fn private_folder(path: &Path) -> Result<(), Error> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .map_err(|error| Error::File(path.to_owned(), error))
}

/// Puts a file's bytes on the disk. Windows does that only through a handle that may write.
pub(crate) fn sync_file(path: &Path) -> io::Result<()> {
    fs::File::options().write(true).open(path)?.sync_all()
}

/// Puts the names in a folder on the disk. Windows does not open a folder as a file, and has its
/// file system's journal do this.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(path)?.sync_all()
    } else {
        Ok(())
    }
}

/// The folder that a file is in.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_shows_in_debug_or_an_error() {
        let shown = format!(
            "{:?} {:?} {} {}",
            DatabaseLocation::parse(" Postgres://ana:hunter2@db/chat?password=hunter2\n").unwrap(),
            NatsLocation::parse("nats://hunter2@one, tls://ana:hunter2@two").unwrap(),
            DatabaseLocation::parse("mysql://ana:hunter2@db").unwrap_err(),
            NatsLocation::parse("http://ana:hunter2@one").unwrap_err(),
        );
        assert!(
            shown.contains("postgres://db/chat")
                && shown.contains("two")
                && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}
