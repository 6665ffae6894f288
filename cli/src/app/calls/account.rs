//! The account's devices, recovery and notices.

use heirloom_client_core::{Client, DeviceId, RecoveryChange, RecoveryCode, RecoveryOutcome};
use serde_json::{Value, json};

use super::{
    Answer, Call,
    requests::{Account, RecoveryEdit},
};
use crate::{
    app::{Named, device::Backfill, refusal::Refusal, views},
    leaving::losses,
    sheet,
    views::{device_json, message_json, problem_json, rfc3339},
};

pub(in crate::app) async fn account(
    Named(this): Named,
    Call(call): Call<Account>,
) -> Result<Answer, Refusal> {
    let client = this.client()?;
    let id = |text: String| text.parse::<DeviceId>().map_err(|_| Refusal::malformed());
    let answer = match call {
        Account::Devices {} => devices(&client).await?,
        Account::RemoveDevice { device } => {
            let removal = client.remove_device(id(device)?).await?;
            let members = removal
                .added_members
                .iter()
                .map(|it| json!([it.conversation.to_string(), it.person.name]));
            json!({
                "added_devices": removal.added_devices.iter().map(device_json).collect::<Value>(),
                "added_members": members.collect::<Value>(),
                "deleted": removal.deleted,
                "choices": removal.choices,
            })
        }
        Account::Unconfirmed { device } => client
            .unconfirmed(id(device)?)
            .await?
            .iter()
            .map(message_json)
            .collect(),
        Account::Vouch { device, count } => {
            let device = id(device)?;
            let messages = client.unconfirmed(device).await?;
            if messages.len() != count {
                return Err(Refusal::new(
                    "busy",
                    "those messages have changed; look at them again",
                ));
            }
            client.vouch(device, &messages).await?.into()
        }
        Account::Undelete { device } => client.undelete(id(device)?, None).await?.into(),
        Account::Approval { code, approve } => {
            let approval = client.approval(&code.0).await?;
            let name = approval.device_name().into();
            if approve {
                approval.approve().await?;
            }
            name
        }
        Account::Sheet {} => {
            let code = unsaved_code(&client).await?.expose_secret();
            let ready_at = sheet::pending_until(&client).await?;
            let text = sheet::text(&client, &code, ready_at);
            json!({"code": *code, "qr": views::qr_code(&code), "text": *text, "ready_at": ready_at.map(rfc3339)})
        }
        Account::SheetWasKept { code } => {
            sheet::check_copy(&code.0, &unsaved_code(&client).await?.expose_secret())?;
            client.code_was_saved().await?.into()
        }
        Account::Recovery {} => recovery(&client).await?,
        Account::Leaving {} => {
            // Offline, what the device last learned will do.
            let _ = client.refresh().await;
            let leaving = client.leaving().await?;
            let losses: Value = losses(&leaving)
                .into_iter()
                .map(|loss| loss.message)
                .collect();
            json!({"losses": losses, "has_way_back": leaving.has_way_back})
        }
        Account::CheckRecovery { secret } => {
            let secret = secret.read(client.name())?;
            client.check_recovery(&secret).await?;
            json!({"repair": secret.repair()})
        }
        Account::ChangeRecovery { change, proof } => {
            let proof = proof.map(|proof| proof.read(client.name())).transpose()?;
            let deletes = matches!(change, RecoveryEdit::DeleteAccount);
            match client
                .change_recovery(change.into(), proof.as_ref())
                .await?
            {
                RecoveryOutcome::Pending { ready_at, .. } => rfc3339(ready_at).into(),
                _ if deletes => {
                    this.forget();
                    Value::Null
                }
                _ => Value::Null,
            }
        }
        Account::CancelRecoveryChanges {} => client.cancel_recovery_changes().await?.into(),
        Account::Notices {} => client.notices().await?.iter().map(views::notice).collect(),
        Account::DismissNotices { ids } => {
            for id in ids {
                client.dismiss_notice(id).await?;
            }
            Value::Null
        }
        Account::DismissBackfill {} => {
            this.update(|it| {
                drop(
                    it.backfill
                        .take_if(|backfill| !matches!(backfill, Backfill::Running(_))),
                )
            });
            Value::Null
        }
        Account::SetServer {
            url,
            allow_plain_http,
        } => {
            if allow_plain_http {
                client.set_server_allowing_plain_http(&url).await?;
            } else {
                client.set_server(&url).await?;
            }
            // Afresh, since a listener that met another server has stopped.
            this.adopt(client, None);
            Value::Null
        }
        Account::Verify {} => client
            .verify(None)
            .await?
            .iter()
            .flat_map(|it| &it.problems)
            .map(problem_json)
            .collect(),
    };
    // A code may now wait to be saved, and messages may be confirmed or no longer so.
    this.revise();
    Ok(Answer(answer))
}

impl From<RecoveryEdit> for RecoveryChange {
    fn from(change: RecoveryEdit) -> Self {
        match change {
            RecoveryEdit::NewCode => Self::NewCode,
            RecoveryEdit::SetPassphrase(passphrase) => Self::set_passphrase(&passphrase.0),
            RecoveryEdit::RemovePassphrase => Self::RemovePassphrase,
            RecoveryEdit::DeleteAccount => Self::DeleteAccount,
        }
    }
}

async fn unsaved_code(client: &Client) -> Result<RecoveryCode, Refusal> {
    let gone = || {
        Refusal::new(
            "not_found",
            "this device no longer has the code; make a new one if it is lost",
        )
    };
    client.unsaved_code().await?.ok_or_else(gone)
}

async fn devices(client: &Client) -> Result<Value, Refusal> {
    // Offline, what the device last learned will do.
    let _ = client.refresh().await;
    let mut removed = Vec::new();
    for device in client.removed_devices().await? {
        let mut object = device_json(&device);
        let unconfirmed = client.unconfirmed(device.id).await?.len();
        let deleted = client.deleted_by(device.id).await?;
        object["unconfirmed"] = unconfirmed.into();
        object["deleted"] = deleted.into();
        removed.extend((unconfirmed + deleted > 0).then_some(object));
    }
    Ok(
        json!({"active": client.devices().await?.iter().map(device_json).collect::<Value>(), "doubted": removed}),
    )
}

async fn recovery(client: &Client) -> Result<Value, Refusal> {
    let _ = client.refresh().await;
    let status = client.recovery_status().await?;
    let pending = status
        .pending
        .iter()
        .map(|it| json!({"change": it.what, "ready_at": rfc3339(it.ready_at), "this": it.device == client.device(), "needs_device": it.needs_device}));
    Ok(json!({
        "code_since": status.code_since.map(rfc3339),
        "passphrase_since": status.passphrase_since.map(rfc3339),
        "pending": pending.collect::<Value>(),
                "broken": status.broken.into_iter().map(|it| it.message).collect::<Value>(),
    "failed_tries": status.failed_tries,
    }))
}
