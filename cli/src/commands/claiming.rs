//! `restore --guardians` and `restore --heir`, up to the moment that the folder has a device.

use std::{collections::BTreeSet, time::Duration};

use heirloom_client_core::{
    Claim, ClaimRequest, ClaimStep, Client, ErrorKind, Gathering, ShareRole,
};
use heirloom_rpc::{
    Time,
    words::{count, local_time},
};

use super::setup::in_free_folder;
use crate::{
    args,
    failure::{Exit, Failure, Outcome},
    home::Home,
    input,
    objects::SetupEvent,
    output::Output,
    text,
};

/// How often it looks for guardians' approvals.
const LOOKING: Duration = Duration::from_secs(1);

pub(super) async fn restore(home: &Home, args: &args::Restore) -> Outcome<Client> {
    let out = home.out;
    let role = if args.shares.heir {
        ShareRole::Heir
    } else {
        ShareRole::Guardians
    };
    let name = args.name.as_deref().unwrap_or_default();
    let mut request =
        ClaimRequest::new(&args.device.server, name, role).device_name(&args.device.device_name);
    if args.remove_others {
        request = request.remove_others();
    }
    let mut sheets = Vec::new();
    for path in &args.shares.share_file {
        sheets.push((path.display().to_string(), input::sheet(path, "a share")?));
    }
    let open = async |options| Claim::open(options, request.clone()).await;
    let mut adding = Adding {
        claim: in_free_folder(home, &args.device, open).await?,
        out,
        numbers: BTreeSet::new(),
    };
    let mut has_bad_file = false;
    for (source, sheet) in &sheets {
        has_bad_file |= !adding.add(source, sheet).await?;
    }

    let mut step = adding.claim.advance().await?;
    if let ClaimStep::Gathering(gathering) = &step
        && has_bad_file
    {
        let message = format!(
            "there are too few good shares ({}), and nobody was alerted. This folder keeps those; \
             run this again without the wrong ones",
            tally(gathering)
        );
        return Err(Failure::new(Exit::WrongSecret, "wrong_secret", message));
    }
    while matches!(step, ClaimStep::Gathering(_)) && sheets.is_empty() && out.is_watched() {
        let prompt = "a share from a sheet, or just press Enter";
        let typed = input::secret(out, None, "--share-file", prompt)?;
        if typed.trim().is_empty() {
            break;
        }
        adding.add("what you typed", &typed).await?;
        step = adding.claim.advance().await?;
    }
    wait_for_guardians(out, name, adding.claim, step).await
}

struct Adding {
    claim: Claim,
    out: Output,
    /// The shares that this run was given. One from an earlier run is no mistake.
    numbers: BTreeSet<usize>,
}

impl Adding {
    /// Returns whether the share counts. One that does not is named, and the others go on.
    async fn add(&mut self, source: &str, typed: &str) -> Outcome<bool> {
        let added = match self.claim.add_share(typed).await {
            Err(error) if error.kind() == ErrorKind::WrongSecret => {
                self.out
                    .warn("wrong_share", format_args!("{source}: {error}"));
                return Ok(false);
            }
            outcome => outcome?,
        };
        if let Some(repair) = added.repair {
            let message = format!("{source} had {repair}, which was repaired; correct your copy");
            self.out.warn("code_repaired", message);
        }
        let is_new = self.numbers.insert(added.number);
        if !is_new {
            let message = format!("{source} repeats share {}, which counts once", added.number);
            self.out.warn("repeated_share", message);
        }
        Ok(is_new)
    }
}

fn tally(gathering: &Gathering) -> String {
    match gathering.needed {
        Some(needed) => format!("{} of the {needed} that are needed", gathering.have),
        None => count(gathering.have, "share"),
    }
}

async fn wait_for_guardians(
    out: Output,
    name: &str,
    mut claim: Claim,
    mut step: ClaimStep,
) -> Outcome<Client> {
    let mut shown: Option<Gathering> = None;
    loop {
        match step {
            ClaimStep::Restored(client) => return Ok(client),
            ClaimStep::Waiting { ready_at } => {
                let time = local_time(ready_at);
                out.show(SetupEvent::Waiting { ready_at: Time(ready_at) }, || {
                    format!("There are enough shares. {name}'s devices have been told, and can cancel this until {time}.")
                })?;
                let advice = format!(
                    "the wait ends on {time}; keep this folder, and run the same command then"
                );
                let left = ready_at.duration_since(std::time::SystemTime::now());
                return Err(Failure {
                    ready_at: Some(ready_at),
                    retry_after: Some(left.unwrap_or_default().as_secs() + 1),
                    ..Failure::new(Exit::TooManyTries, "waiting", advice)
                });
            }
            ClaimStep::Gathering(gathering) => {
                show_news(out, name, shown.as_ref(), &gathering)?;
                shown = Some(gathering);
            }
        }
        step = loop {
            tokio::time::sleep(LOOKING).await;
            // This may run for days, so it outlasts a server that is away.
            match claim.advance().await {
                Err(error) if error.is_retryable() => {}
                outcome => break outcome?,
            }
        };
    }
}

fn show_news(out: Output, name: &str, before: Option<&Gathering>, now: &Gathering) -> Outcome {
    let link_code = &now.link_code;
    if before.is_none_or(|before| before.link_code != *link_code) {
        out.show(SetupEvent::Code { link_code }, || {
            format!(
                "{}\n\nCall each person who holds a share in Heirloom, and read them this code. They run\n\
                 `heirloom guardian approve {name}`, or open Recovery in the app's settings.\n\n    {link_code}\n\n\
                 It lasts a week. You can stop with Ctrl-C, and go on later with the same command.",
                text::qr_code(link_code)
            )
        })?;
    }
    if before.map_or(0, |before| before.have) != now.have {
        out.warn(
            "too_few_shares",
            format_args!("this device has {}", tally(now)),
        );
    }
    for problem in &now.problems {
        if before.is_none_or(|before| !before.problems.contains(problem)) {
            out.warn("guardian_problem", problem);
        }
    }
    Ok(())
}
