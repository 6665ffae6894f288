//! `admin backup`, `check-backup`, `restore` and `migrate`.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use heirloom_rpc::words::count;
use heirloom_server::{Admin, Backup, BlobLocation, Damage, DatabaseLocation, Error, Storage};

use super::objects::{Copied, Migrated};
use crate::{
    args,
    commands::serving::default_storage,
    failure::{Exit, Failure, Outcome},
    output::Output,
};

pub(super) async fn back_up(admin: &Admin, to: &Path, storage: &Storage, out: Output) -> Outcome {
    let copied = admin.backup(to).await?;
    show_copied("Backed up", &copied, storage, out)?;
    let advice = "the rest is backed up. Check --blobs, or copy those back from an older backup";
    name_damage(&copied.damage, advice, out)
}

pub(super) async fn restore(from: &Path, storage: &Storage, out: Output) -> Outcome {
    let copied = Admin::restore(from, storage).await?;
    show_copied("Restored", &copied, storage, out)?;
    let advice = "the rest is restored. If another backup has those, copy them into the blob store";
    name_damage(&copied.damage, advice, out)?;
    name_unchecked(copied.is_database_unchecked)
}

fn show_copied(verb: &str, copied: &Backup, storage: &Storage, out: Output) -> Outcome {
    out.show(Copied::new(copied.blob_bytes, &copied.damage), || {
        let size = ByteSize(copied.blob_bytes);
        format!("{verb} the database, and {size} of attachments that were not there yet.")
    })?;
    let key = storage.server_key.display();
    out.warn(
        "server_key_apart",
        format_args!(
            "a backup holds no server key; keep {key} apart from it, and put it back before serving"
        ),
    );
    Ok(())
}

pub(super) async fn check(backup: &Admin, out: Output) -> Outcome {
    let found = backup.check_files().await?;
    out.show(Copied::new(found.blob_bytes, &found.damage), || {
        format!(
            "Read the database and {} of attachments: {}.",
            ByteSize(found.blob_bytes),
            count(found.damage.len(), "damaged file")
        )
    })?;
    if found.parts_without_digest > 0 {
        let parts = count(found.parts_without_digest, "part");
        out.warn(
            "no_digests",
            format_args!(
                "there is no digest of {parts}, so only the size was checked; bring the backup up \
                 to date to get them"
            ),
        );
    }
    let advice = "delete the changed ones from the backup, and back up into it again";
    name_damage(&found.damage, advice, out)?;
    name_unchecked(found.is_database_unchecked)
}

fn name_unchecked(is_database_unchecked: bool) -> Outcome {
    if !is_database_unchecked {
        return Ok(());
    }
    let message = "the backup has lost its SHA256SUMS, so its database could not be checked; run \
                   `admin audit` on it";
    Err(Failure::new(Exit::Unverified, "damaged", message))
}

/// Where `migrate` takes the database and the blobs from.
pub(super) fn source(
    args: &args::Storage,
    database: &Option<PathBuf>,
    blobs: &Option<String>,
) -> Outcome<Storage> {
    let mut from = default_storage(args)?;
    if let Some(path) = database {
        from.database = DatabaseLocation::file(path);
        if !path.exists() {
            return Err(Error::NoDatabase(from.database).into());
        }
    }
    if let Some(url) = blobs {
        from.blobs = BlobLocation::parse(url).map_err(Failure::usage)?;
    }
    Ok(from)
}

pub(super) async fn migrate(from: &Storage, to: &Storage, out: Output) -> Outcome {
    let migration = Admin::migrate(from, to).await?;
    let mut text = match migration.moved_database {
        true => "Moved the database.".to_owned(),
        false => "The database is up to date.".to_owned(),
    };
    if let Some(blobs) = &migration.blobs {
        let size = ByteSize(blobs.blob_bytes);
        text += &format!(" Copied {size} of attachments; the old copy is still there.");
    }
    let blobs = migration.blobs.unwrap_or_default();
    let object = Migrated {
        status: "done",
        moved_database: migration.moved_database,
        blobs: Copied::new(blobs.blob_bytes, &blobs.damage),
    };
    out.show(object, || {
        format!("{text} Serve with these flags and the same server key.")
    })?;
    name_damage(&blobs.damage, "the rest is copied", out)
}

pub(super) fn damage_text(damage: &Damage) -> &'static str {
    match damage.is_missing {
        true => "the file is missing",
        false => "the file has changed",
    }
}

/// Warns of each damaged file, and fails if there is any.
fn name_damage(all: &[Damage], advice: &str, out: Output) -> Outcome {
    for damage in all {
        let text = damage_text(damage);
        out.warn("damaged", format_args!("{}: {text}", damage.file));
    }
    if all.is_empty() {
        return Ok(());
    }
    let message = format!("found {}; {advice}", count(all.len(), "damaged file"));
    Err(Failure::new(Exit::Unverified, "damaged", message))
}
