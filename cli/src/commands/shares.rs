//! Making and removing sets of shares, and `guardian`. Restoring with shares is in `claiming`.

use std::path::Path;

use heirloom_client_core::{NewShareSet, RecoveryChange, ShareRole};
use heirloom_rpc::{
    objects,
    words::{local_time, shares},
};

use super::Context;
use crate::{
    args::{Guardian, Proof, SetShares},
    failure::{Failure, Outcome},
    home::private_folder,
    input,
    objects::{Named, OutcomeAndSheets, Sheets, Status},
    sheet::Sheet,
    text::{BAD, FAINT, STRONG, plain, styled, table},
};

impl Context {
    pub(super) async fn set_shares(&self, role: ShareRole, args: SetShares) -> Outcome {
        let out = self.out;
        let sheets = args.sheets.unwrap_or(0).into();
        let mut set = NewShareSet::new(role, args.needed).sheets(sheets);
        for name in &args.names {
            set = set.guardian(name);
        }
        if let Some(wait) = args.wait {
            set = set.wait(wait);
        }
        if let Some(folder) = &args.to {
            // A folder that takes no file is found out before anything changes.
            drop(self.claim_sheet(folder, role, 1)?);
        }
        for cost in shares::costs(role, args.needed) {
            out.warn("shares", cost);
        }
        if out.is_watched() {
            out.confirm(self.yes, "Go ahead?")?;
        }

        let change = RecoveryChange::SetShares(set);
        let (outcome, mut text) = self.make_change(change, &args.proof).await?;
        let sheets = match &args.to {
            Some(folder) => self.write_sheets(folder).await?,
            None => Vec::new(),
        };
        if !args.names.is_empty() {
            text += " Tell each guardian yourself too. `heirloom recovery status` shows who has confirmed.";
        }
        let object = OutcomeAndSheets {
            outcome,
            sheets: &sheets,
        };
        out.show(object, || text + &sheets_text(&sheets))
    }

    pub(super) async fn remove_shares(&self, role: ShareRole, proof: &Proof) -> Outcome {
        self.client.refresh().await?;
        let status = self.client.recovery_status().await?;
        if role == ShareRole::Guardians && status.guardians.is_some() && !status.has_way_back() {
            self.warn_of_last_way_back("the guardians are")?;
        }
        let change = RecoveryChange::RemoveShares(role);
        let (outcome, text) = self.make_change(change, proof).await?;
        let object = OutcomeAndSheets {
            outcome,
            sheets: &[],
        };
        self.out.show(object, || text)
    }

    pub(super) async fn save_sheets(&self, folder: &Path) -> Outcome {
        let sheets = self.write_sheets(folder).await?;
        if sheets.is_empty() {
            let advice = "this device holds no share sheets; make a new set if they are lost";
            return Err(Failure::refused("not_found", advice));
        }
        self.out.show(Sheets { sheets: &sheets }, || {
            format!("Done.{}", sheets_text(&sheets))
        })
    }

    /// Writes every unsaved sheet, and only then has the device forget them.
    async fn write_sheets(&self, folder: &Path) -> Outcome<Vec<String>> {
        let mut paths = Vec::new();
        for sheet in self.client.unsaved_sheets().await? {
            let file = self.claim_sheet(folder, sheet.role, sheet.number)?;
            let path = file.fill(&shares::sheet(&self.client, &sheet))?;
            paths.push(path.display().to_string());
        }
        self.client.sheets_were_saved().await?;
        Ok(paths)
    }

    /// An earlier set's sheets may be in the folder, and stay there.
    fn claim_sheet(&self, folder: &Path, role: ShareRole, number: usize) -> Outcome<Sheet> {
        private_folder(folder).map_err(|error| Failure::file(folder, error))?;
        let stem = format!("{}-{}-share-{number}", role.code(), self.client.name());
        let mut path = folder.join(format!("{stem}.txt"));
        let mut copy = 1;
        while path.exists() {
            copy += 1;
            path = folder.join(format!("{stem}-v{copy}.txt"));
        }
        Sheet::claim(&path)
    }

    pub(super) async fn check_share(&self, file: &Path) -> Outcome {
        let typed = input::sheet(file, "a share")?;
        let share = self.client.check_share(&typed).await?;
        if let Some(repair) = &share.repair {
            let message = format!("the share had {repair}, which was repaired; correct your copy");
            self.out.warn("code_repaired", message);
        }
        self.out.show(Status { status: "ok" }, || {
            let set = share.role.code();
            format!(
                "That is share {} of the set for your {set}, and it works.",
                share.number
            )
        })
    }

    pub(super) async fn guardian(&self, command: Guardian) -> Outcome {
        let (client, out) = (&self.client, self.out);
        match command {
            Guardian::List => self.list_held_shares().await,
            Guardian::Approve {
                name,
                link_code_file,
            } => {
                let file = link_code_file.as_deref();
                let code = input::secret(out, file, "--link-code-file", "the link code")?;
                let approval = client.claim_approval(&name, &code).await?;
                let name = approval.share().owner.name.clone();
                let warnings = shares::approval_warnings(approval.share()).join(" ");
                out.confirm(self.yes, format_args!("{warnings} Approve?"))?;
                approval.approve().await?;
                out.show(
                    Named { name: &name },
                    || "Approved. Tell them to look at their new device.",
                )
            }
            Guardian::Decline { name } => {
                if out.is_watched() {
                    let question = "This cannot be undone, and they are told. Give your share up?";
                    out.confirm(self.yes, question)?;
                }
                client.decline_shares(&name).await?;
                out.show(Named { name: &name }, || "Declined. They are told.")
            }
        }
    }

    async fn list_held_shares(&self) -> Outcome {
        self.briefly(self.catch_up_if_possible()).await?;
        let all = self.client.held_shares().await?;
        let rows = all.iter().map(|held| {
            let purpose = match held.role {
                ShareRole::Heir => "for their heir",
                _ => "to get back in",
            };
            [
                styled(STRONG, &held.owner.name),
                plain(purpose),
                plain(format_args!("{} of {} needed", held.needed, held.count)),
                if held.opens {
                    styled(FAINT, format_args!("since {}", local_time(held.since)))
                } else {
                    styled(BAD, "does not open on this device")
                },
            ]
        });
        self.out.show_all(
            all.iter().map(objects::HeldShare::from),
            table(rows),
            "You hold a share for nobody.",
        )
    }
}

fn sheets_text(paths: &[String]) -> String {
    if paths.is_empty() {
        return String::new();
    }
    format!(
        "\n\nPrint each sheet, give each to a different person, and delete the files:\n  {}",
        paths.join("\n  ")
    )
}
