//! `device` on an enrolled device, and `logout`.

use heirloom_client_core::Device;
use heirloom_rpc::{
    Id,
    objects::{self, Approved, Removal, Undeleted},
    words::{count, local_time, losses},
};

use super::{
    Context,
    reading::Names,
    setup::{recovery_secret, warn_if_unencrypted},
};
use crate::{
    args::{EnrolledDevice, Proof},
    failure::{Failure, Outcome},
    home::Home,
    input,
    objects::{Locked, Moved},
    output::inline,
    text::{FAINT, GOOD, STRONG, plain, styled, table},
};

pub(super) fn lock(home: &Home, undo: bool) -> Outcome {
    if undo {
        home.unlock()?;
    } else {
        home.lock()?;
    }
    home.out.show(Locked { locked: !undo }, || {
        if undo {
            "The device needs no password now."
        } else {
            "Every command on this device now needs the password."
        }
    })
}

fn label(device: &Device) -> String {
    format!("\"{}\" ({:.8})", inline(&device.name), device.id)
}

/// An id, or the start of one, wins over a name: a thief chooses its name.
fn find(devices: Vec<Device>, typed: &str) -> Outcome<Device> {
    let typed = typed.trim().to_lowercase();
    let (by_id, rest): (Vec<_>, Vec<_>) = devices
        .into_iter()
        .partition(|it| typed.len() >= 8 && it.id.to_string().starts_with(&typed));
    let mut fitting = if by_id.is_empty() {
        rest.into_iter()
            .filter(|it| it.name.to_lowercase() == typed)
            .collect()
    } else {
        by_id
    };
    match fitting.len() {
        0 => Err(Failure::refused(
            "not_found",
            "there is no such device; `heirloom device list` shows them",
        )),
        1 => Ok(fitting.remove(0)),
        _ => Err(Failure::refused(
            "ambiguous",
            format!(
                "that fits more than one device; give the id of one: {}",
                fitting.iter().map(label).collect::<Vec<_>>().join(", ")
            ),
        )),
    }
}

impl Context {
    pub(super) async fn device(&self, command: EnrolledDevice) -> Outcome {
        let (client, out) = (&self.client, self.out);
        match command {
            EnrolledDevice::List => {
                self.refresh_if_possible().await?;
                let devices = client.devices().await?;
                let rows = devices.iter().map(|device| {
                    let seen = device
                        .last_seen
                        .map_or("never seen".into(), |at| format!("seen {}", local_time(at)));
                    [
                        plain(format_args!("{:.8}", device.id)),
                        styled(STRONG, format_args!("\"{}\"", inline(&device.name))),
                        styled(FAINT, format_args!("added {}", local_time(device.added_at))),
                        if device.is_this {
                            styled(GOOD, "this device")
                        } else if device.is_reader {
                            plain(format_args!("an heir's reader, {seen}"))
                        } else {
                            plain(seen)
                        },
                    ]
                });
                out.show_all(
                    devices.iter().map(objects::Device::from),
                    table(rows),
                    "The account has no devices.",
                )
            }
            EnrolledDevice::Approve { link_code_file } => {
                let approval = client
                    .approval(&input::secret(
                        out,
                        link_code_file.as_deref(),
                        "--link-code-file",
                        "the link code",
                    )?)
                    .await?;
                let name = approval.device_name().to_owned();
                let warning = "It will read all your history. Approve it only if it is yours and in front of you.";
                out.confirm(
                    self.yes,
                    format_args!(
                        "A device called \"{}\" asks to join. {warning} Approve?",
                        inline(&name)
                    ),
                )?;
                let device = Id(approval.approve().await?);
                out.show(Approved { device, name }, || "Approved.")
            }
            EnrolledDevice::Remove { device } => self.remove_device(&device).await,
            EnrolledDevice::Vouch { device } => {
                client.catch_up().await?;
                let device = find(client.removed_devices().await?, &device)?;
                let messages = client.unconfirmed(device.id).await?;
                self.list(&messages, "None of its messages is unconfirmed.")
                    .await?;
                if !messages.is_empty() {
                    out.confirm(self.yes, "Did you write all of these?")?;
                }
                client.vouch(device.id, &messages).await?;
                if messages.is_empty() {
                    Ok(())
                } else {
                    out.say("They are confirmed as yours.")
                }
            }
            EnrolledDevice::Undelete { device, since } => {
                client.catch_up().await?;
                let device = find(client.removed_devices().await?, &device).map_err(|failure| {
                    match failure.code {
                        "not_found" => Failure::refused(
                            "not_found",
                            "no such device was removed; `heirloom notices` names those that were",
                        ),
                        _ => failure,
                    }
                })?;
                let messages = client.undelete(device.id, since).await?;
                out.show(Undeleted { messages }, || {
                    format!("Brought back {}.", count(messages, "message"))
                })
            }
            EnrolledDevice::SetServer {
                url,
                allow_plain_http,
            } => {
                if allow_plain_http {
                    client.set_server_allowing_plain_http(&url).await?;
                } else {
                    client.set_server(&url).await?;
                }
                warn_if_unencrypted(out, client);
                let url = client.server_url();
                out.show(Moved { url }, || {
                    format!("This device now uses {}.", client.server_url())
                })
            }
        }
    }

    async fn remove_device(&self, typed: &str) -> Outcome {
        let (client, out) = (&self.client, self.out);
        client.catch_up().await?;
        let device = find(client.devices().await?, typed)?;
        out.confirm(
            self.yes,
            format_args!(
                "Remove the device {}? It keeps what it has read, and gets nothing new.",
                label(&device)
            ),
        )?;
        let removal = client.remove_device(device.id).await?;
        let mut lines = vec![format!(
            "Removed {}, and changed the keys that it knew.",
            label(&device)
        )];
        lines.extend(removal.added_devices.iter().map(|it| {
            format!(
                "It added the device {}. Remove that too unless it is yours.",
                label(it)
            )
        }));
        let mut names = Names::default();
        for added in &removal.added_members {
            lines.push(format!(
                "It added {} to {}.",
                added.person.name,
                names.of(self, added.conversation).await
            ));
        }
        if removal.unconfirmed > 0 {
            let (messages, id) = (count(removal.unconfirmed, "message"), device.id);
            lines.push(format!(
                "Unconfirmed from it: {messages}. To see them, and stand by them: heirloom device vouch {id:.8}"
            ));
        }
        if removal.deleted > 0 {
            let (messages, id) = (count(removal.deleted, "message"), device.id);
            lines.push(format!(
                "It deleted {messages} for you. To undo that: heirloom device undelete {id:.8}"
            ));
        }
        lines.extend(removal.choices.iter().map(|choice| inline(choice)));
        out.show(Removal::from(&removal), || lines.join("\n"))
    }

    pub(super) async fn logout(&self) -> Outcome {
        let (client, out) = (&self.client, self.out);
        // A device that was removed cannot catch up, and may still delete its data.
        if client.catch_up().await.is_ok() {
            client.refresh().await?;
            // Whatever stays in the outbox is named below.
            let _ = client.flush().await;
        }
        if client.is_closed() {
            return out.say("The account was deleted, and this device's data is erased.");
        }
        let leaving = client.leaving().await?;
        let mut losses = losses(&leaving);
        if !leaving.is_last_copy {
            losses[0].message += if leaving.has_way_back {
                " Check it first with `heirloom recovery check`."
            } else {
                " `heirloom recovery new-code` makes one."
            };
        }
        for loss in losses {
            out.warn(loss.code, loss.message);
        }
        if leaving.has_way_back
            && !self.yes
            && out.can_prompt()
            && out.ask("Check your recovery code or passphrase now?")?
        {
            let proof = Proof {
                code_file: None,
                passphrase_file: None,
            };
            client
                .check_recovery(&recovery_secret(out, &proof, Some(client.name()))?)
                .await?;
            out.say("It works.")?;
        }
        let question = if leaving.deletes_account {
            "Delete the account, and this device's data?"
        } else {
            "Remove this device from the account, and delete its data?"
        };
        out.confirm(self.yes, question)?;
        client.logout().await?;
        out.say("Logged out.")
    }
}
