//! `admin audit`.

use heirloom_rpc::words::count;
use heirloom_server::Admin;

use super::{backups::damage_text, objects::AuditEvent};
use crate::{
    failure::{Exit, Failure, Outcome},
    output::Output,
    text::{BAD, plain, styled},
};

pub(super) async fn run(admin: &Admin, reads_attachments: bool, out: Output) -> Outcome {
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
    let mut findings = Vec::new();
    for finding in &audit.findings {
        findings.push((finding.subject.clone(), finding.problem.as_str()));
    }
    if reads_attachments {
        for damage in admin.check_files().await?.damage {
            findings.push((damage.file.clone(), damage_text(&damage)));
        }
    }
    for (subject, problem) in &findings {
        out.show_styled(AuditEvent::Problem { subject, problem }, || {
            styled(BAD, "PROBLEM") + plain(format_args!(" in {subject}: {problem}"))
        })?;
    }
    let (accounts, conversations, rows, problems) = (
        audit.accounts,
        audit.conversations,
        audit.rows,
        findings.len(),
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
    let advice = match (audit.findings.len(), problems) {
        (_, 0) => return Ok(()),
        (0, _) => {
            "attachments are missing or have changed; give the --blobs that the server runs with, \
             or copy those files back from a backup"
        }
        _ => "the database failed its audit; compare it with a backup",
    };
    Err(Failure::new(
        Exit::Unverified,
        "failed_verification",
        advice,
    ))
}
