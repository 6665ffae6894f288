//! Giving a folder a device: `init`, `restore` and `device link`.

use heirloom_client_core::{
    Client, DeviceLink, Error, ErrorKind, Options, RecoverySecret, Restore, RestoreReport, SignUp,
};
use heirloom_rpc::{
    Id, Time,
    words::{self, count, local_time},
};

use serde::Serialize;

use super::{Context, claiming};
use crate::{
    args::{self, NewDevice, Proof},
    failure::{Exit, Failure, Outcome},
    home::Home,
    input,
    lines::{inbox_lines, pending_text},
    objects::{NewAccount, NewCode, SetupEvent, TakeBack},
    output::{Output, inline},
    sheet::Sheet,
    text::{self, STRONG, Text, plain, styled},
};

pub(super) async fn on_new_device(
    home: Home,
    set_up: impl AsyncFnOnce(&Home) -> Outcome<(Client, Outcome)>,
) -> Outcome {
    let (client, outcome) = set_up(&home).await?;
    Context {
        client,
        out: home.out,
        home,
        offline: false,
        yes: false,
    }
    .finish()
    .await;
    outcome
}

/// Runs `set_up`. If a set-up that was cut short is in its way, this offers to discard that.
pub(super) async fn in_free_folder<T>(
    home: &Home,
    device: &NewDevice,
    set_up: impl AsyncFn(Options) -> Result<T, Error>,
) -> Outcome<T> {
    let out = home.out;
    let options = home.options_for_setup(device.allow_plain_http)?;
    let obstacle = match set_up(options.clone()).await {
        Err(error) if error.kind() == ErrorKind::UnfinishedSignUp => error,
        outcome => return Ok(outcome?),
    };
    if !out.yes && !out.can_prompt() {
        return Err(obstacle.into());
    }
    out.confirm(
        out.yes,
        format_args!("In this folder, {obstacle}. Discard it?"),
    )?;
    // Another command may have finished that device while the question was open, and it then stays.
    Ok(set_up(options.discard_unfinished()).await?)
}

pub(super) fn warn_if_unencrypted(out: Output, client: &Client) {
    if !client.is_connection_private() {
        out.warn(
            "plain_http",
            "this address has no TLS, so the network sees who talks to whom, and this device's token; use https://",
        );
    }
}

/// Prints `object` with the device's unsaved code, if it has one, and only then has the device
/// forget that code.
///
/// A person at a terminal who has no sheet is first asked for the code, to show that they wrote it
/// down.
pub(super) async fn show_with_code<Object: Serialize>(
    out: Output,
    client: &Client,
    sheet: Option<Sheet>,
    object: impl FnOnce(Option<NewCode>) -> Object,
    text: Text,
) -> Outcome {
    let Some(code) = client
        .unsaved_code()
        .await?
        .map(|code| code.expose_secret())
    else {
        return out.show_styled(object(None), || text);
    };
    let asks_back = sheet.is_none() && out.is_watched();
    let pending_until = words::pending_until(client).await?;
    let keep = match sheet
        .map(|sheet| sheet.fill(&words::sheet(client, &code, pending_until)))
        .transpose()?
    {
        Some(path) => format!(
            "It is also on the sheet {}: print that, and delete the file.",
            path.display()
        ),
        None => "Write it down now, with the server's address: it is not shown again.".into(),
    };
    let object = object(Some(NewCode {
        recovery_code: code.clone().into(),
        ready_at: pending_until.map(Time),
    }));
    let power = "alone brings back all your history, for you or for anyone who gets it.";
    let meaning = match pending_until {
        Some(time) => {
            format!(
                "It is pending until {}, and works only from then on. Then it {power}",
                local_time(time)
            )
        }
        None => format!("It {power}"),
    };
    out.show_styled(object, || {
        text + "\n\nYour recovery code:\n\n    "
            + styled(STRONG, &*code)
            + plain(format_args!("\n\n{meaning}\n{keep}"))
    })?;
    if asks_back && !is_given_back(out, &code)? {
        return Ok(());
    }
    Ok(client.code_was_saved().await?)
}

/// Asks until the user gives `code` or gives up.
fn is_given_back(out: Output, code: &str) -> Outcome<bool> {
    out.say("\nGive the code from your copy, and this device then forgets it. To do that later, just press Enter.")?;
    loop {
        let Ok(copy) = input::secret(out, None, "--code-file", "the recovery code") else {
            return Ok(false);
        };
        if copy.trim().is_empty() {
            return Ok(false);
        }
        match words::check_copy(&copy, code) {
            Ok(()) => {
                out.say("Your copy is right.")?;
                return Ok(true);
            }
            Err(failure) => out.warn(failure.error, failure.message),
        }
    }
}

pub(super) async fn init(home: &Home, args: args::Init) -> Outcome<(Client, Outcome)> {
    let out = home.out;
    let mut request =
        SignUp::new(&args.device.server, &args.name).device_name(&args.device.device_name);
    request = args
        .invite
        .iter()
        .fold(request, |request, invite| request.invite(invite));
    if let Some(file) = &args.passphrase_file {
        request = request.passphrase(&input::secret(
            out,
            Some(file),
            "--passphrase-file",
            "the passphrase",
        )?);
    }
    if args.no_recovery {
        request = request.without_code();
    }
    let sheet = args.sheet.as_deref().map(Sheet::claim).transpose()?;
    let sign_up = async |options| Client::sign_up(options, request.clone()).await;
    let client = in_free_folder(home, &args.device, sign_up).await?;
    warn_if_unencrypted(out, &client);
    if args.no_recovery {
        out.warn(
            "no_recovery",
            "losing every device now loses all history; `heirloom recovery new-code` changes that",
        );
    }
    let object = |code: Option<NewCode>| NewAccount {
        name: client.name(),
        account: Id(client.account()),
        device: Id(client.device()),
        recovery_code: code.map(|code| code.recovery_code),
    };
    let shown = show_with_code(
        out,
        &client,
        sheet,
        object,
        plain(format!(
            "You are {} on {}.",
            client.name(),
            client.server_url()
        )),
    )
    .await;
    Ok((client, shown))
}

/// From the file that was given, or else from a prompt. A passphrase needs `name`.
pub(super) fn recovery_secret(
    out: Output,
    proof: &Proof,
    name: Option<&str>,
) -> Outcome<RecoverySecret> {
    let secret = match (
        proof.code_file.as_deref(),
        proof.passphrase_file.as_deref(),
        name,
    ) {
        (None, Some(_), None) => {
            return Err(Failure::usage(
                "a passphrase needs the account's name; give --name NAME",
            ));
        }
        (None, file, Some(name)) => {
            let flag = "--code-file FILE or --passphrase-file";
            let typed = input::secret(out, file, flag, "the passphrase or recovery code")?;
            match file {
                Some(_) => RecoverySecret::passphrase(name, &typed)?,
                None => RecoverySecret::code_or_passphrase(name, &typed)?,
            }
        }
        (file, ..) => RecoverySecret::code(&input::recovery_code(out, file)?)?,
    };
    if let Some(repair) = secret.repair() {
        out.warn(
            "code_repaired",
            format_args!("the code had {repair}, which was repaired; correct your copy"),
        );
    }
    Ok(secret)
}

async fn restore_by_secret(home: &Home, args: &args::Restore) -> Outcome<Client> {
    let secret = recovery_secret(home.out, &args.proof, args.name.as_deref())?;
    let mut request =
        Restore::new(&args.device.server, secret).device_name(&args.device.device_name);
    if args.remove_others {
        request = request.remove_others();
    }
    let out = home.out;
    if out.is_watched() {
        request = request.on_first_screen(move |mut chats| {
            chats.retain(|chat| !chat.is_archived);
            for line in inbox_lines(&chats) {
                // If the terminal has gone, the restore's own report says so.
                let _ = out.say_styled(line);
            }
        });
    }
    let restore = async |options| Client::restore(options, request.clone()).await;
    in_free_folder(home, &args.device, restore).await
}

pub(super) async fn restore(home: &Home, args: args::Restore) -> Outcome<(Client, Outcome)> {
    let client = if args.shares.guardians || args.shares.heir {
        claiming::restore(home, &args).await?
    } else {
        restore_by_secret(home, &args).await?
    };
    let outcome = async {
        usable(home.out, &client).await?;
        for device in client
            .devices()
            .await?
            .into_iter()
            .filter(|device| !device.is_this && !client.is_reader())
        {
            let (name, id) = (inline(&device.name), device.id);
            home.out.say(format_args!(
                "The device \"{name}\" is still on the account. If it is lost, run: heirloom device remove {id:.8}"
            ))?;
        }
        if args.shares.guardians {
            home.out.say(
                "Your guardians' shares are used up. Choose guardians again with `heirloom recovery set-guardians`.",
            )?;
        }
        if args.shallow {
            home.out.say("`heirloom sync` fetches older messages.")
        } else {
            complete(home.out, &client).await
        }
    };
    let outcome = outcome.await;
    Ok((client, outcome))
}

pub(super) async fn link(home: &Home, args: NewDevice) -> Outcome<(Client, Outcome)> {
    let start = async |options| DeviceLink::start(options, &args.server, &args.device_name).await;
    let link = in_free_folder(home, &args, start).await?;
    let code = link.code();
    home.out.show(SetupEvent::Code { link_code: &code }, || {

        let steps = "On a device that is already yours, run `heirloom device approve` within ten minutes, and give it:";
        format!("{}\n\n{steps}\n\n    {}\n", text::qr_code(&code), *code)
    })?;
    let client = link.finish().await?;
    let outcome = async {
        usable(home.out, &client).await?;
        complete(home.out, &client).await
    };
    let outcome = outcome.await;
    Ok((client, outcome))
}

async fn usable(out: Output, client: &Client) -> Outcome {
    warn_if_unencrypted(out, client);
    let chats = client.inbox().await?.len();

    let mut text = format!(
        "You are {} again, with {} ready to use.",
        client.name(),
        count(chats, "chat")
    );
    if client.is_reader() {
        text = format!(
            "This is now a reader of {}'s account, with {}. It can read and search, and cannot write. \
             To keep a copy that needs no Heirloom, run: heirloom export --to DIR",
            client.name(),
            count(chats, "chat")
        );
    }
    let mut take_back = None;
    if let Some(taken) = client.take_back().await? {
        let deleted = taken.deleted;
        let removed = taken.removed.iter().map(|device| Id(device.id)).collect();
        take_back = Some(TakeBack { removed, deleted });
        if deleted > 0 {
            let messages = count(deleted, "message");
            text += &format!(
                "\nRemoved devices had deleted {messages} for you. To undo that: heirloom device undelete DEVICE"
            );
        }
    }
    warn_of_pending(out, client).await?;
    let object = |code| SetupEvent::Usable {
        conversations: chats,
        name: client.name(),
        device: Id(client.device()),
        take_back,
        code,
    };
    show_with_code(out, client, None, object, plain(text)).await
}

/// A sheet may have been filed away as if its code worked already.
pub(super) async fn warn_of_pending(out: Output, client: &Client) -> Outcome {
    for change in client.recovery_status().await?.pending {
        out.warn(
            "pending",
            format_args!("{} (`heirloom recovery status`)", pending_text(&change)),
        );
    }
    Ok(())
}

async fn complete(out: Output, client: &Client) -> Outcome {
    let report = client
        .finish_restore(out.rows_bar("Fetching history"))
        .await;
    let report = report
        .map_err(|error| Failure::from(error).if_waiting("`heirloom sync` goes on from here"))?;
    out.show(SetupEvent::Complete((&report).into()), || {
        format!(
            "Restored and verified {}.",
            count(report.messages, "message")
        )
    })?;
    refuse_damage(out, &report)
}

pub(super) fn refuse_damage(out: Output, report: &RestoreReport) -> Outcome {
    for problem in &report.damaged {
        out.say(format_args!(
            "Damaged in {}: {problem}",
            problem
                .conversation
                .map_or("the account".into(), |id| format!("chat {id}"))
        ))?;
    }
    let places = count(report.damaged.len(), "place");
    let message = format!(
        "the server's copy is damaged in {places}, and the rest is restored; `heirloom verify` lists them for its operator"
    );
    if report.damaged.is_empty() {
        Ok(())
    } else {
        Err(Failure::new(Exit::Unverified, "damaged", message))
    }
}
