//! `admin`.

mod accounts;
mod audit;
mod backups;
mod invites;
mod objects;
mod reports;

use heirloom_server::{Admin, Storage};

use super::serving::storage;
use crate::{
    args::{self, AdminTask},
    failure::Outcome,
    objects::Status,
    output::Output,
};

pub(super) async fn admin(args: args::Admin, out: Output) -> Outcome {
    let storage = storage(&args.storage)?;
    let admin = match (&args.task, storage.backup_folder()) {
        (AdminTask::Restore { from }, _) => return backups::restore(from, &storage, out).await,
        (
            AdminTask::Migrate {
                from_database,
                from_blobs,
            },
            _,
        ) => {
            let from = backups::source(&args.storage, from_database, from_blobs)?;
            return backups::migrate(&from, &storage, out).await;
        }
        (AdminTask::CheckBackup { folder }, _) => Admin::open_backup(folder).await?,
        (AdminTask::Audit { .. }, Some(folder)) => Admin::open_backup(folder).await?,
        (AdminTask::Invite(invite), _) if invite.create => Admin::open_or_create(&storage).await?,
        _ => Admin::open(&storage).await?,
    };
    let outcome = run(&admin, args.task, &storage, out).await;
    admin.close().await;
    outcome
}

async fn run(admin: &Admin, task: AdminTask, storage: &Storage, out: Output) -> Outcome {
    match task {
        AdminTask::Invite(args) => invites::make(admin, args, out).await,
        AdminTask::Invites => invites::list(admin, out).await,
        AdminTask::RevokeInvite { id } => invites::revoke(admin, &id, out).await,
        AdminTask::Accounts => accounts::list(admin, out).await,
        AdminTask::Quota { name, size } => accounts::set_quota(admin, &name, size.0, out).await,
        AdminTask::Suspend { name, undo } => accounts::suspend(admin, &name, !undo, out).await,
        AdminTask::Unlock { name } => {
            admin.unlock(&name).await?;
            done(out, "The passphrase can be tried again at once.")
        }
        AdminTask::ReleaseName { name } => accounts::release_name(admin, &name, out).await,
        AdminTask::Audit { no_attachments } => audit::run(admin, !no_attachments, out).await,
        AdminTask::Backup { to } => backups::back_up(admin, &to, storage, out).await,
        AdminTask::CheckBackup { .. } => backups::check(admin, out).await,
        AdminTask::Hold => {
            admin.hold().await?;
            let text = "For one waiting period, changing a recovery method or deleting an account \
                        has to wait.";
            done(out, text)
        }
        AdminTask::Reports => reports::list(admin, out).await,
        AdminTask::CloseReport { id } => {
            admin.close_report(&id).await?;
            done(
                out,
                "The report is erased. Backups have it until they are brought up to date.",
            )
        }
        // These two open the storage by themselves.
        AdminTask::Migrate { .. } | AdminTask::Restore { .. } => Ok(()),
    }
}

fn done(out: Output, text: &str) -> Outcome {
    out.show(Status { status: "done" }, || text)
}
