//! `admin`.

use heirloom_rpc::{
    Time,
    words::{count, local_time},
};
use heirloom_server::{Admin, Backup, BlobLocation, DatabaseLocation, Error, Migration, Storage};

use super::serving::{default_storage, storage};
use crate::{
    args::{self, AdminTask},
    failure::{Exit, Failure, Outcome},
    objects::{AuditEvent, Copied, Invite, Migrated, Report, Status, Suspended},
    output::{Output, inline},
    text::{BAD, plain, qr_code, styled},
};
use url::{Url, form_urlencoded};

pub(super) async fn admin(args: args::Admin, out: Output) -> Outcome {
    let storage = storage(&args.storage)?;
    let admin = match &args.task {
        AdminTask::Restore { from } => {
            return copied(
                out,
                &storage,
                "Restored",
                Admin::restore(from, &storage).await?,
            );
        }
        AdminTask::Migrate {
            from_database,
            from_blobs,
        } => {
            let mut from = default_storage(&args.storage)?;
            if let Some(path) = from_database.as_ref().filter(|path| !path.exists()) {
                return Err(Error::NoDatabase(path.clone()).into());
            }
            from.database = from_database
                .as_ref()
                .map_or(from.database, DatabaseLocation::file);
            from.blobs = from_blobs
                .as_deref()
                .map_or(Ok(from.blobs), BlobLocation::parse)
                .map_err(Failure::usage)?;
            return migrated(out, Admin::migrate(&from, &storage).await?);
        }
        AdminTask::Invite { .. } => Admin::open_or_create(&storage).await?,
        _ => Admin::open(&storage).await?,
    };
    let outcome = async {
        match args.task {
            AdminTask::Invite {
                app_url,
                public_url,
            } => show_invite(out, &admin.invite().await?, app_url, public_url),
            AdminTask::Audit => audit(&admin, out).await,
            AdminTask::Backup { to } => {
                copied(out, &storage, "Backed up", admin.backup(&to).await?)
            }
            AdminTask::Hold => {
                admin.hold().await?;
                out.show(
                    Status { status: "done" },
                    || "For one waiting period, changing a recovery method or deleting an account has to wait.",
                )
            }
            AdminTask::Reports => reports(&admin, out).await,
            AdminTask::Suspend { name, undo } => {
                admin.suspend(&name, !undo).await?;
                out.show(Suspended { suspended: !undo }, || {
                    if undo {
                        "No longer suspended."
                    } else {
                        "Suspended."
                    }
                })
            }
            AdminTask::Migrate { .. } | AdminTask::Restore { .. } => Ok(()),
        }
    };
    let outcome = outcome.await;
    admin.close().await;
    outcome
}

fn copied(out: Output, storage: &Storage, verb: &str, backup: Backup) -> Outcome {
    out.show(Copied::from(backup), || {
        format!(
            "{verb} the database and {} of attachments.",
            bytesize::ByteSize(backup.blob_bytes)
        )
    })?;
    let key = storage.server_key.display();
    out.warn(
        "server_key_apart",
        format_args!(
            "a backup holds no server key; keep {key} apart from it, and put it back before serving"
        ),
    );
    check_whole(backup)
}

fn migrated(out: Output, migration: Migration) -> Outcome {
    let blobs = migration.blobs.unwrap_or_default();
    let object = Migrated {
        status: "done",
        moved_database: migration.moved_database,
        blobs: blobs.into(),
    };
    out.show(object, || {
        let database = if migration.moved_database {
            "Moved the database."
        } else {
            "The database is up to date."
        };
        let size = bytesize::ByteSize(blobs.blob_bytes);
        let blobs = migration.blobs.map_or(String::new(), |_| {
            format!(" Copied {size} of attachments; the old copy is still there.")
        });
        format!("{database}{blobs} Serve with these flags and the same server key.")
    })?;
    check_whole(blobs)
}

fn check_whole(backup: Backup) -> Outcome {
    let message = format!(
        "{} of attachments could not be found; the rest is copied",
        count(backup.missing_parts, "part")
    );
    if backup.missing_parts == 0 {
        Ok(())
    } else {
        Err(Failure::new(Exit::Unverified, "damaged", message))
    }
}

async fn reports(admin: &Admin, out: Output) -> Outcome {
    let reports = admin.reports().await?;
    if reports.is_empty() {
        out.say("Nothing was reported.")?;
    }
    reports.iter().try_for_each(|it| {
        let object = Report {
            reporter: &it.reporter,
            reported_at: Time(it.reported_at),
            reason: &it.reason,
            conversation: &it.conversation,
            seq: it.seq,
            verified: it.author.is_some(),
            author: it.author.as_deref(),
            text: it.text.as_deref(),
            file: it.file.as_deref(),
        };
        out.show(object, || {
            let file = it
                .file
                .as_ref()
                .map_or(String::new(), |name| format!("[file {name}] "));
            let said = match &it.author {
                Some(author) => format!(
                    "{author} signed: {}",
                    inline(&(file + it.text.as_deref().unwrap_or("")))
                ),
                None => "Its signature does not hold, so it proves nothing.".into(),
            };
            format!(
                "{}  reported by {}: {}\n    {said}",
                local_time(it.reported_at),
                it.reporter,
                inline(&it.reason)
            )
        })
    })
}

async fn audit(admin: &Admin, out: Output) -> Outcome {
    let mut shown = Ok(());
    let audit = admin.audit(|grant| {
        let object = AuditEvent::Grant {
            key: grant.key,
            of: &grant.of,
            position: grant.position,
            to: &grant.to,
            by: &grant.by,
        };
        if shown.is_ok() {
            // Grants come one at a time, so the columns are fixed. A conversation's id is cut to a
            // name's length.
            shown = out.show(object, || {
                format!(
                    "{:<6} key {:<3} of {:<32.32}  to {:<39}  by {}",
                    grant.key, grant.position, grant.of, grant.to, grant.by
                )
            });
        }
    });
    let audit = audit.await?;
    shown?;
    for finding in &audit.findings {
        out.show_styled(
            AuditEvent::Problem {
                subject: &finding.subject,
                problem: &finding.problem,
            },
            || {
                styled(BAD, "PROBLEM")
                    + plain(format_args!(" in {}: {}", finding.subject, finding.problem))
            },
        )?;
    }
    let (accounts, conversations, rows, problems) = (
        audit.accounts,
        audit.conversations,
        audit.rows,
        audit.findings.len(),
    );
    let summary = AuditEvent::Summary {
        accounts,
        conversations,
        rows,
        problems,
    };
    out.show(summary, || {
        let (accounts, conversations) = (
            count(accounts, "account"),
            count(conversations, "conversation"),
        );
        format!(
            "Checked {accounts}, {conversations} and {}: {}.",
            count(rows, "row"),
            count(problems, "problem")
        )
    })?;
    let failed = || {
        Failure::new(
            Exit::Unverified,
            "failed_verification",
            "the database failed its audit; compare it with a backup",
        )
    };
    if problems == 0 { Ok(()) } else { Err(failed()) }
}

fn show_invite(out: Output, invite: &str, app: Option<Url>, server: Option<Url>) -> Outcome {
    let Some(mut link) = app else {
        return out.show(Invite { invite, link: None }, || invite);
    };
    // A browser sends the fragment to no server, so the invite reaches no log.
    let mut fragment = form_urlencoded::Serializer::new(String::new());
    fragment.append_pair("invite", invite);
    if let Some(server) = server {
        fragment.append_pair("server", server.as_str().trim_end_matches('/'));
    }
    link.set_fragment(Some(&fragment.finish()));
    let object = Invite {
        invite,
        link: Some(link.as_str()),
    };
    out.show(object, || format!("{}\n{link}", qr_code(link.as_str())))
}
