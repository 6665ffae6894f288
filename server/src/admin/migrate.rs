//! Moving a server from SQLite to another database, and its blobs to another store.

use super::{Admin, Backup};
use crate::{
    Error, Storage,
    store::{AfterCopy, Sharing, State},
};

/// What a migration moved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// Whether the database was moved. If so, the old one refuses to be served from now on.
    pub moved_database: bool,
    /// The attachments, if their store changed. The old store keeps its copy.
    pub blobs: Option<Backup>,
}

impl Admin {
    /// Brings `to` to this version's schema, and moves into it what `from` keeps elsewhere: a
    /// SQLite database, and attachments. No server may be running on either. If it is cut short,
    /// the same call finishes it.
    pub async fn migrate(from: &Storage, to: &Storage) -> Result<Migration, Error> {
        let copy_blobs =
            async |listing: &Self| match from.blobs == to.blobs || from.blobs.is_absent() {
                true => Ok(None),
                false => listing.copy_blobs(&from.blobs, &to.blobs).await.map(Some),
            };
        let source = match from.database.path() {
            // Alone, so that no server can acknowledge what the copy has already passed.
            Some(path) if path.exists() => Self::open_in_any_state(from, Sharing::Alone).await?,
            _ if to.database.path().is_none() => Self::open_or_create(to).await?,
            _ => Self::open(to).await?,
        };
        let migrating = async {
            if source.storage.database == to.database {
                source.store.identity().await?.state.check()?;
                return Ok(Migration {
                    moved_database: false,
                    blobs: copy_blobs(&source).await?,
                });
            }
            let destination = Self::open_in_any_state(to, Sharing::Shared).await?;
            let (old, new) = (
                source.store.identity().await?,
                destination.store.identity().await?,
            );
            if old.state == State::Moved && new.state == State::Serving && old.id == new.id {
                let blobs = copy_blobs(&destination).await;
                destination.close().await;
                return Ok(Migration {
                    moved_database: false,
                    blobs: blobs?,
                });
            }
            let vacant = destination.check_vacant().await;
            destination.close().await;
            // A move that died between its last two steps has retired the source already.
            if (old.state, new.state) != (State::Moved, State::Filling) {
                old.state.check()?;
            }
            vacant?;
            let blobs = copy_blobs(&source).await?;
            source
                .store
                .copy_to(&to.database, AfterCopy::Retire)
                .await?;
            Ok(Migration {
                moved_database: true,
                blobs,
            })
        };
        let migration = migrating.await;
        source.close().await;
        migration
    }

    /// Refuses a database that a copy would destroy something in.
    pub(super) async fn check_vacant(&self) -> Result<(), Error> {
        let is_vacant = self.store.identity().await?.state == State::Filling
            || !self.store.has_accounts().await?;
        if is_vacant {
            Ok(())
        } else {
            Err(Error::NotEmpty)
        }
    }
}
