//! Making a backup, or bringing one up to date. Its files are described in `backup_folder.rs`.

use std::{collections::HashSet, env, path::Path};

use heirloom_protocol::Hash;

use super::{
    Admin, Backup, Finding, attachments,
    backup_folder::{BackupFolder, DatabaseCopy, Digests, Origin, at},
};
use crate::{DatabaseLocation, Error, Storage, objects, store::StoredPart};

impl Admin {
    /// Copies the database and the blobs into a folder, beside a running server. The server key
    /// stays out. Whatever the engine, the copy is SQLite.
    ///
    /// An earlier backup of this server in that folder gets the new blobs, and loses the deleted
    /// ones. It stays whole until the new one is. One that is ahead of the database is refused,
    /// and so is one that lacks damage which the database has.
    pub async fn backup(&self, to: &Path) -> Result<Backup, Error> {
        let folder = BackupFolder { path: to };
        let _lock = folder.lock_to_write()?;
        let server = self.store.identity().await?.id;
        if folder.is_finished() && server_of(folder).await? != server {
            return Err(Error::OtherServersBackup(to.to_owned()));
        }
        if let Some(earlier) = folder.origin()
            && !self.store.has_snapshot(earlier.snapshot).await?
        {
            return Err(Error::NewerBackup(to.to_owned()));
        }
        let snapshot = fastrand::i64(1..);
        self.store.add_snapshot(snapshot).await?;
        // The lease comes first, so that nothing which the snapshot names is collected meanwhile.
        let (parts, copied) = self.keeping_blobs(self.copy_into(folder)).await?;

        let damaged: HashSet<_> = copied.damage.iter().map(|it| &it.file).collect();
        let mut digests = Digests::new();
        for part in &parts {
            if let Some(digest) = part.digest
                && !damaged.contains(&objects::part_name(part.blob, part.number))
            {
                digests.insert(path_of(*part), digest.to_string());
            }
        }
        folder.switch(Origin { server, snapshot }, digests)?;
        let kept = parts.into_iter().map(path_of).collect();
        folder.remove_other_parts(&kept).map_err(at(to))?;
        Ok(copied)
    }

    /// Adds a snapshot and its parts to the folder, and returns which those are.
    async fn copy_into(
        &self,
        folder: BackupFolder<'_>,
    ) -> Result<(Vec<StoredPart>, Backup), Error> {
        let storage = Storage {
            database: DatabaseLocation::file(folder.next_database()),
            ..Storage::under(folder.path)
        };
        let disputed = self.add_digests(&storage.blobs).await?;
        self.store.snapshot_to(&folder.next_database()).await?;
        let snapshot = Self::open(&storage).await?;
        let checked = snapshot.check_may_replace(folder).await;
        let parts = snapshot.all_parts().await;
        snapshot.close().await;
        checked?;
        let parts = parts?;

        let earlier = folder.digests()?.unwrap_or_default();
        let was_checked = |part: StoredPart| {
            let digest = part.digest.map(|digest| digest.to_string());
            digest.is_some() && earlier.get(&path_of(part)) == digest.as_ref()
        };
        let copied = attachments::copy(&parts, &self.storage.blobs, &storage.blobs, was_checked);
        let mut copied = copied.await?;
        copied.damage.extend(disputed);
        Ok((parts, copied))
    }

    /// Refuses to let this snapshot take the place of what may be the last good copy of a record.
    async fn check_may_replace(&self, folder: BackupFolder<'_>) -> Result<(), Error> {
        if !folder.is_finished() {
            return Ok(());
        }
        let damage = self.damage().await?;
        if damage.is_empty() {
            return Ok(());
        }
        let earlier = Self::open_copy(folder, folder.copy_database(folder.path)?).await?;
        let earlier_damage = earlier.damage().await;
        earlier.close().await;
        if damage.is_subset(&earlier_damage?) {
            Ok(())
        } else {
            Err(Error::DamagedSinceBackup(folder.path.to_owned()))
        }
    }

    /// It leaves out what a client can cause, since no user should be able to stop the backups.
    async fn damage(&self) -> Result<HashSet<Finding>, Error> {
        let findings = self.audit(drop).await?.findings;
        Ok(findings.into_iter().filter(|it| it.is_damage).collect())
    }

    /// Opens a backup to check or audit it. Nothing in its folder is changed, and it is refused if
    /// its database has been.
    pub async fn open_backup(path: &Path) -> Result<Self, Error> {
        Self::open_backup_in(path, &env::temp_dir()).await
    }

    /// The copy of the database is made in `scratch`.
    pub(super) async fn open_backup_in(path: &Path, scratch: &Path) -> Result<Self, Error> {
        let folder = BackupFolder { path };
        let lock = folder.lock_to_read()?;
        let copy = folder.copy_database(scratch)?;
        Self::open_copy(
            folder,
            DatabaseCopy {
                _lock: lock,
                ..copy
            },
        )
        .await
    }

    async fn open_copy(folder: BackupFolder<'_>, copy: DatabaseCopy) -> Result<Self, Error> {
        let storage = Storage {
            database: DatabaseLocation::file(copy.file.path()),
            ..Storage::under(folder.path)
        };
        let mut admin = Self::open(&storage).await?;
        admin.copy = Some(copy);
        Ok(admin)
    }
}

/// A backup of format 1 has the server's id only in its database.
async fn server_of(folder: BackupFolder<'_>) -> Result<Hash, Error> {
    if let Some(origin) = folder.origin() {
        return Ok(origin.server);
    }
    let earlier = Admin::open_copy(folder, folder.copy_database(folder.path)?).await?;
    let identity = earlier.store.identity().await;
    earlier.close().await;
    Ok(identity?.id)
}

fn path_of(part: StoredPart) -> String {
    format!("blobs/{}", objects::part_name(part.blob, part.number))
}
