//! Checking and copying the parts of attachments, against the sizes and digests in a database.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use heirloom_protocol::{Micros, SECOND};

use super::Admin;
use crate::{
    BlobLocation, Error,
    failure::{Failure, Outcome, logged},
    objects::{self, Objects},
    store::StoredPart,
};

const PARTS_AT_ONCE: usize = 8;
/// Renewed as the work goes on, so a command that dies holds collection up only this long.
const LEASE: Micros = 600 * SECOND;

/// A file that is not what was stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// Its name in the blob store, or in the backup.
    pub file: String,
    /// Whether it is gone. If not, its bytes have changed.
    pub is_missing: bool,
}

/// What a backup, a restore or a migration copied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backup {
    /// The bytes of attachments, without those that were there already.
    pub blob_bytes: u64,
    /// What could not be copied.
    pub damage: Vec<Damage>,
    /// The database came from a backup that has lost its list of digests.
    pub is_database_unchecked: bool,
}

/// What reading every attachment found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileCheck {
    /// The bytes that are whole.
    pub blob_bytes: u64,
    /// How many parts have no digest, so that only their size was checked. Format 1 stored none.
    pub parts_without_digest: u64,
    /// It is a backup that has lost its list of digests.
    pub is_database_unchecked: bool,
    /// Empty if all is well.
    pub damage: Vec<Damage>,
}

/// How many bytes of one part were read or copied, or why none could be.
type Verdict = Result<usize, Damage>;

impl Admin {
    /// Reads every attachment that the database names, and compares it with its digest.
    pub async fn check_files(&self) -> Result<FileCheck, Error> {
        let checking = async {
            let blobs = &Objects::open_to_read(&self.storage.blobs).await?;
            let parts = self.all_parts().await?;
            let check = |part| async move { Ok(read(blobs, part).await?.map(|it| it.len())) };
            let found = for_each(&parts, check).await?;
            let without_digest = parts.iter().filter(|part| part.digest.is_none());
            Ok(FileCheck {
                blob_bytes: found.blob_bytes,
                parts_without_digest: without_digest.count() as u64,
                is_database_unchecked: self.copy.as_ref().is_some_and(|it| it.is_unchecked),
                damage: found.damage,
            })
        };
        self.keeping_blobs(checking).await
    }

    /// Keeps a running server from collecting any blob until `work` is done.
    pub(super) async fn keeping_blobs<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let id = fastrand::i64(1..);
        self.store.keep_blobs(id, LEASE).await?;
        let renew = async {
            loop {
                tokio::time::sleep(Duration::from_micros(LEASE.unsigned_abs() / 4)).await;
                self.store.keep_blobs(id, LEASE).await?;
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            failed = renew => failed,
        };
        // What was deleted meanwhile goes now. If this fails, the lease runs out by itself.
        logged(self.store.release_blobs(Some(id)).await);
        outcome
    }

    pub(super) async fn all_parts(&self) -> Result<Vec<StoredPart>, Error> {
        let mut parts = Vec::new();
        loop {
            let more = self.store.parts_after(parts.last().copied()).await?;
            if more.is_empty() {
                return Ok(parts);
            }
            parts.extend(more);
        }
    }

    /// Stores the digest of each part that has none, as the blob store has it now.
    ///
    /// If `backup` has other bytes for a part, nothing tells which are right. That part gets no
    /// digest, so both copies stay, and it is returned.
    pub(super) async fn add_digests(&self, backup: &BlobLocation) -> Result<Vec<Damage>, Error> {
        let mut parts = self.all_parts().await?;
        parts.retain(|part| part.digest.is_none());
        let blobs = &Objects::open_to_read(&self.storage.blobs).await?;
        let backup = &Objects::open_to_read(backup).await?;
        let add = |part: StoredPart| async move {
            // Copying reports this part, unless the backup has it.
            let Ok(bytes) = read(blobs, part).await? else {
                return Ok(Ok(0));
            };
            if read(backup, part).await?.is_ok_and(|saved| saved != bytes) {
                return Ok(Err(Damage {
                    file: objects::part_name(part.blob, part.number),
                    is_missing: false,
                }));
            }
            self.store.add_digest(part, objects::digest(&bytes)).await?;
            Ok(Ok(bytes.len()))
        };
        Ok(for_each(&parts, add).await?.damage)
    }

    /// Copies the parts that this database names, other than those that are whole in `to` already.
    pub(super) async fn copy_blobs(
        &self,
        from: &BlobLocation,
        to: &BlobLocation,
    ) -> Result<Backup, Error> {
        copy(&self.all_parts().await?, from, to, |_| false).await
    }
}

/// A part in `to` that `was_checked` is not read again, as long as it has the right size.
pub(super) async fn copy(
    parts: &[StoredPart],
    from: &BlobLocation,
    to: &BlobLocation,
    was_checked: impl Fn(StoredPart) -> bool,
) -> Result<Backup, Error> {
    let from = &Objects::open_to_read(from).await?;
    let to = &Objects::open(to).await?;
    let was_checked = &was_checked;
    let copy_one = |part: StoredPart| async move {
        let is_there = if was_checked(part) {
            to.size(part.blob, part.number).await? == Some(part.size as u64)
        } else {
            read(to, part).await?.is_ok()
        };
        if is_there {
            return Ok(Ok(0));
        }
        match read(from, part).await? {
            Ok(bytes) => to.put(part.blob, part.number, bytes).await?,
            Err(damage) => return Ok(Err(damage)),
        }
        Ok(Ok(part.size))
    };
    for_each(parts, copy_one).await
}

async fn read(blobs: &Objects, part: StoredPart) -> Outcome<Result<Bytes, Damage>> {
    let is_whole = |bytes: &Bytes| {
        bytes.len() == part.size && part.digest.is_none_or(|it| it == objects::digest(bytes))
    };
    Ok(match blobs.get(part.blob, part.number).await? {
        Some(bytes) if is_whole(&bytes) => Ok(bytes),
        found => Err(Damage {
            file: objects::part_name(part.blob, part.number),
            is_missing: found.is_none(),
        }),
    })
}

/// Works on a few parts at a time, and adds up what came of it.
async fn for_each<F: Future<Output = Outcome<Verdict>>>(
    parts: &[StoredPart],
    work: impl Fn(StoredPart) -> F,
) -> Result<Backup, Error> {
    let mut verdicts = stream::iter(parts.to_vec())
        .map(work)
        .buffered(PARTS_AT_ONCE);
    let failed = |failure: Failure| Error::Blobs(failure.cause());
    let mut sum = Backup::default();
    while let Some(verdict) = verdicts.try_next().await.map_err(failed)? {
        match verdict {
            Ok(bytes) => sum.blob_bytes += bytes as u64,
            Err(damage) => sum.damage.push(damage),
        }
    }
    Ok(sum)
}
