//! `recovery`, and `account delete`, which is guarded in the same way.

use heirloom_client_core::{RecoveryChange, RecoveryOutcome};
use heirloom_rpc::{objects, words::local_time};

use super::{
    Context,
    setup::{recovery_secret, show_with_code},
};
use crate::{
    args::{Proof, Recovery},
    failure::Outcome,
    input,
    lines::pending_text,
    objects::{NewCode, OutcomeAndCode, Status, StatusAndCode},
    sheet::Sheet,
    text::{BAD, GOOD, NOTABLE, joined, plain, styled, table},
};

impl Context {
    pub(super) async fn recovery(&self, command: Recovery) -> Outcome {
        let (client, out) = (&self.client, self.out);
        match command {
            Recovery::Status => self.recovery_status().await,
            Recovery::Check(proof) => {
                client
                    .check_recovery(&recovery_secret(out, &proof, Some(client.name()))?)
                    .await?;
                out.show(
                    Status { status: "ok" },
                    || "That secret restores this account.",
                )
            }
            Recovery::NewCode { sheet, proof } => {
                let sheet = sheet.as_deref().map(Sheet::claim).transpose()?;
                self.change(RecoveryChange::NewCode, &proof, sheet).await
            }
            Recovery::SetPassphrase {
                new_passphrase_file,
                proof,
            } => {
                let passphrase = input::new_secret(
                    out,
                    new_passphrase_file.as_deref(),
                    "--new-passphrase-file",
                    "the new passphrase",
                )?;
                self.change(RecoveryChange::set_passphrase(&passphrase), &proof, None)
                    .await
            }
            Recovery::RemovePassphrase(proof) => self.remove_passphrase(proof).await,
            Recovery::Cancel(proof) => {
                if proof.is_given() {
                    client
                        .check_recovery(&recovery_secret(out, &proof, Some(client.name()))?)
                        .await?;
                }
                client.cancel_recovery_changes().await?;
                out.show(
                    objects::RecoveryOutcome::from(&RecoveryOutcome::Done),
                    || "Cancelled. If the request was not yours, remove the device that made it.",
                )
            }
        }
    }

    async fn remove_passphrase(&self, proof: Proof) -> Outcome {
        self.client.refresh().await?;
        let status = self.client.recovery_status().await?;
        if status.passphrase_since.is_some() && status.code_since.is_none() {
            let danger = "the passphrase is your only way to recover, so without it losing every device loses all history";
            self.out.warn(
                "no_recovery",
                format_args!("{danger}; `heirloom recovery new-code` makes a code"),
            );
            if self.out.can_prompt() {
                self.out.confirm(self.yes, "Remove it all the same?")?;
            }
        }
        self.change(RecoveryChange::RemovePassphrase, &proof, None)
            .await
    }

    pub(super) async fn delete_account(&self, proof: Proof) -> Outcome {
        let question = "Delete the account for good? Nothing restores it, and its name cannot be used again. Others keep what you sent them.";
        self.out.confirm(self.yes, question)?;
        self.change(RecoveryChange::DeleteAccount, &proof, None)
            .await
    }

    async fn change(&self, change: RecoveryChange, proof: &Proof, sheet: Option<Sheet>) -> Outcome {
        let (client, out) = (&self.client, self.out);
        let status = client.recovery_status().await?;
        let can_prove = out.can_prompt() && !self.yes && status.has_way_back();
        let has_proof = proof.is_given()
            || (can_prove && out.ask("With your current code or passphrase this happens at once, and otherwise after a wait. Do you have one?")?);
        let proof = has_proof
            .then(|| recovery_secret(out, proof, Some(client.name())))
            .transpose()?;
        let makes_code = matches!(change, RecoveryChange::NewCode);
        let deletes = matches!(change, RecoveryChange::DeleteAccount);
        let needs_device = deletes || matches!(change, RecoveryChange::RemovePassphrase);
        let outcome = client.change_recovery(change, proof.as_ref()).await?;
        let text = match outcome {
            RecoveryOutcome::Pending { ready_at, .. } => {
                let time = local_time(ready_at);
                let when = if needs_device {
                    format!(
                        "It happens only if you keep this device, and run `heirloom sync` on it after {time}."
                    )
                } else {
                    format!("It holds from {time}, even if you lose this device.")
                };
                if proof.is_some() {
                    out.warn(
                        "must_wait",
                        "this waits despite the proof: the server was restored from a backup lately, or a passphrase \
                         enrolled this device lately and cannot yet overrule the code",
                    );
                }
                let meanwhile = if deletes {
                    "the account works as before"
                } else {
                    "only your current code and passphrase work, so keep them"
                };
                out.warn(
                    "pending",
                    format_args!(
                        "until it is completed {meanwhile}; `heirloom recovery cancel` stops it"
                    ),
                );
                format!("Requested. {when}")
            }
            _ => "Done.".into(),
        };
        let outcome = objects::RecoveryOutcome::from(&outcome);
        if !makes_code {
            return out.show(outcome, || text);
        }
        let object = |code: Option<NewCode>| OutcomeAndCode {
            outcome,
            recovery_code: code.map(|code| code.recovery_code),
        };
        show_with_code(out, client, sheet, object, plain(text)).await
    }

    async fn recovery_status(&self) -> Outcome {
        self.refresh_if_possible().await?;
        let status = self.client.recovery_status().await?;
        let since = |what, time: Option<_>| {
            [
                plain(what),
                time.map_or(plain("none"), |time| {
                    styled(GOOD, format_args!("set on {}", local_time(time)))
                }),
            ]
        };
        let mut rows = vec![
            since("Recovery code:", status.code_since),
            since("Passphrase:", status.passphrase_since),
        ];
        rows.extend((status.failed_tries > 0).then(|| {
            [
                plain("Wrong passphrases:"),
                styled(NOTABLE, format_args!("{} tried", status.failed_tries)),
            ]
        }));
        rows.extend(
            status
                .broken
                .iter()
                .map(|it| [plain("Broken:"), styled(BAD, &it.message)]),
        );
        for it in &status.pending {
            rows.push([
                plain("Pending:"),
                styled(NOTABLE, pending_text(it)) + ". `heirloom recovery cancel` stops it.",
            ]);
        }
        let object = |code| StatusAndCode {
            status: (&status).into(),
            code,
        };
        show_with_code(
            self.out,
            &self.client,
            None,
            object,
            joined(table(rows), "\n"),
        )
        .await
    }
}
