//! `recovery`, and `account delete`, which is guarded in the same way.

use heirloom_client_core::{Advice, RecoveryChange, RecoveryOutcome, ShareRole};
use heirloom_rpc::{
    objects,
    words::{local_time, shares},
};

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
            Recovery::Check {
                share_file: Some(file),
                ..
            } => self.check_share(&file).await,
            Recovery::Check { proof, .. } => {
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
            Recovery::SetGuardians(args) => self.set_shares(ShareRole::Guardians, args).await,
            Recovery::SetHeir(args) => self.set_shares(ShareRole::Heir, args).await,
            Recovery::RemoveGuardians(proof) => {
                self.remove_shares(ShareRole::Guardians, &proof).await
            }
            Recovery::RemoveHeir(proof) => self.remove_shares(ShareRole::Heir, &proof).await,
            Recovery::SaveSheets { to } => self.save_sheets(&to).await,
            Recovery::Cancel(proof) => {
                if proof.is_given() {
                    client
                        .check_recovery(&recovery_secret(out, &proof, Some(client.name()))?)
                        .await?;
                }
                client.cancel_recovery_changes().await?;
                out.show(
                    objects::RecoveryOutcome::from(&RecoveryOutcome::Done),
                    || "Cancelled. If the request was not yours, remove the device that made it, or replace the shares that were used.",
                )
            }
        }
    }

    async fn remove_passphrase(&self, proof: Proof) -> Outcome {
        self.client.refresh().await?;
        let status = self.client.recovery_status().await?;
        let has_another_way = status.code_since.is_some() || status.guardians.is_some();
        if status.passphrase_since.is_some() && !has_another_way {
            self.warn_of_last_way_back("the passphrase is")?;
        }
        self.change(RecoveryChange::RemovePassphrase, &proof, None)
            .await
    }

    /// `subject` is what is about to be removed, with its verb.
    pub(super) fn warn_of_last_way_back(&self, subject: &str) -> Outcome {
        self.out.warn(
            "no_recovery",
            format_args!(
                "{subject} your only way to recover, so after this losing every device loses all \
                 history; `heirloom recovery new-code` makes a code"
            ),
        );
        if self.out.can_prompt() {
            self.out.confirm(self.yes, "Go on all the same?")?;
        }
        Ok(())
    }

    pub(super) async fn delete_account(&self, proof: Proof) -> Outcome {
        let question = "Delete the account for good? Nothing restores it, and only the server's operator can free its name. Others keep what you sent them.";
        self.out.confirm(self.yes, question)?;
        self.change(RecoveryChange::DeleteAccount, &proof, None)
            .await
    }

    async fn change(&self, change: RecoveryChange, proof: &Proof, sheet: Option<Sheet>) -> Outcome {
        let makes_code = matches!(change, RecoveryChange::NewCode);
        let (outcome, text) = self.make_change(change, proof).await?;
        if !makes_code {
            return self.out.show(outcome, || text);
        }
        let object = |code: Option<NewCode>| OutcomeAndCode {
            outcome,
            recovery_code: code.map(|code| code.recovery_code),
        };
        show_with_code(self.out, &self.client, sheet, object, plain(text)).await
    }

    /// Asks for proof if none is given, and returns the outcome with its words.
    pub(super) async fn make_change(
        &self,
        change: RecoveryChange,
        proof: &Proof,
    ) -> Outcome<(objects::RecoveryOutcome, String)> {
        let (client, out) = (&self.client, self.out);
        let status = client.recovery_status().await?;
        let can_prove = out.can_prompt() && !self.yes && status.has_way_back();
        let has_proof = proof.is_given()
            || (can_prove && out.ask("With your current code or passphrase this happens at once, and otherwise after a wait. Do you have one?")?);
        let proof = has_proof
            .then(|| recovery_secret(out, proof, Some(client.name())))
            .transpose()?;
        let deletes = matches!(change, RecoveryChange::DeleteAccount);
        let needs_device = !matches!(
            change,
            RecoveryChange::NewCode | RecoveryChange::SetPassphrase { .. }
        );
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
        Ok(((&outcome).into(), text))
    }

    async fn recovery_status(&self) -> Outcome {
        self.refresh_if_possible().await?;
        let status = self.client.recovery_status().await?;
        let secret = |what, since: Option<_>, tried_at| {
            let state = since.map_or(plain("none"), |since| {
                let set = styled(GOOD, format_args!("set on {}", local_time(since)));
                set + plain(format_args!(", {}", shares::tried_text(tried_at)))
            });
            [plain(what), state]
        };
        let mut rows = vec![
            secret("Recovery code:", status.code_since, status.code_tried_at),
            secret(
                "Passphrase:",
                status.passphrase_since,
                status.passphrase_tried_at,
            ),
        ];
        for (what, set) in [("Guardians:", &status.guardians), ("Heir:", &status.heir)] {
            let state = set.as_ref().map_or(plain("none"), |set| {
                if self.client.is_reader() {
                    return plain(shares::set_terms(set));
                }
                let look = if set.has_enough() { GOOD } else { NOTABLE };
                styled(look, shares::set_text(set))
            });
            rows.push([plain(what), state]);
        }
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
        for claim in &status.claims {
            rows.push([
                plain("Waiting:"),
                styled(BAD, shares::claim_text(claim)) + ". `heirloom recovery cancel` stops it.",
            ]);
        }
        for advice in &status.advice {
            let look = if advice.is_urgent { BAD } else { NOTABLE };
            rows.push([plain("Next:"), styled(look, advice_text(advice))]);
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

/// A finding of the check-up, with the command that deals with it.
pub(super) fn advice_text(advice: &Advice) -> String {
    let command = match advice.code {
        "no_way_back" => "recovery new-code",
        "one_way_back" | "guardians_used" | "too_few_shares" | "guardian_lost" => "recovery --help",
        "unsaved_sheets" => "recovery save-sheets",
        "try_code" | "try_passphrase" | "try_sheet" => "recovery check",
        "heir_was_in" => "recovery remove-heir",
        _ => return advice.message.clone(),
    };
    format!("{} (`heirloom {command}`)", advice.message)
}
