//! One module for each family of commands.

mod acting;
mod admin;
mod amending;
mod app;
mod claiming;
mod contacts;
mod devices;
mod doctor;
mod files;
mod importing;
mod listening;
mod profile;
mod reading;
mod recovery;
mod rpc;
mod searching;
mod sending;
mod serving;
mod setup;
mod shares;
mod tidying;

use std::time::Duration;

use bytesize::ByteSize;
use heirloom_client_core::{Client, Error, ErrorKind, NoticeKind};
use heirloom_rpc::objects::{Identity, Usage};

use crate::{
    args::{Account, Cli, Command, Device, OnDevice},
    failure::{Failure, Outcome},
    home::Home,
    objects::{Completions, Saved},
    output::Output,
};

/// How long a command that can do without the server waits for one that says nothing.
const BRIEF_PATIENCE: Duration = Duration::from_secs(4);

fn saved_for_later(error: Error) -> Failure {
    Failure::from(error).if_waiting("It is saved on this device, and goes out with the next `sync`")
}

/// An open device, and the flags that go with any command.
struct Context {
    client: Client,
    home: Home,
    out: Output,
    offline: bool,
    yes: bool,
}

pub(crate) async fn run(cli: Cli, out: Output) -> Outcome {
    let Cli {
        home: folder,
        offline,
        yes,
        device_password_file: password_file,
        command,
        ..
    } = cli;
    let home = || Home::new(folder.clone(), password_file.clone(), out);
    let open = async |home: Home| {
        Outcome::Ok(Context {
            client: home.open().await?,
            home,
            out,
            offline,
            yes,
        })
    };
    let (context, outcome) = match command {
        Command::Up(args) => return app::up(args, folder, password_file, out).await,
        Command::App(browser) => return app::app(home()?, browser).await,
        Command::Rpc => return rpc::rpc(home()?).await,
        Command::Serve(args) => return serving::serve(args, out).await,
        Command::Admin(args) => return admin::admin(args, out).await,
        Command::Doctor => return doctor::doctor(&home()?).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Cli as clap::CommandFactory>::command(),
                "heirloom",
                &mut script,
            );
            let script = String::from_utf8_lossy(&script);
            return out.show(Completions { script: &script }, || &script);
        }
        Command::Manuals { to } => {
            let command = <Cli as clap::CommandFactory>::command();
            std::fs::create_dir_all(&to)
                .and_then(|()| clap_mangen::generate_to(command, &to))
                .map_err(|error| Failure::file(&to, error))?;
            let path = &to.to_string_lossy();
            return out.show(Saved { path }, || format!("The pages are in {path}."));
        }
        Command::Init(args) => {
            return setup::on_new_device(home()?, async |home| setup::init(home, args).await).await;
        }
        Command::Restore(args) => {
            return setup::on_new_device(home()?, async |home| setup::restore(home, args).await)
                .await;
        }
        Command::Device(Device::Link(args)) => {
            return setup::on_new_device(home()?, async |home| setup::link(home, args).await).await;
        }
        Command::Device(Device::Lock { undo }) => return devices::lock(&home()?, undo),
        Command::Device(Device::Enrolled(command)) => {
            let context = open(home()?).await?;
            let outcome = context.device(command).await;
            (context, outcome)
        }
        Command::OnDevice(command) => {
            let context = open(home()?).await?;
            let outcome = context.run(command).await;
            (context, outcome)
        }
    };
    context.finish().await;
    outcome
}

impl Context {
    async fn run(&self, command: OnDevice) -> Outcome {
        match command {
            OnDevice::Whoami => self.whoami(),
            OnDevice::Send(args) => self.send(args).await,
            OnDevice::Reading(command) => self.briefly(self.read(command)).await,
            OnDevice::Save { message, to } => self.save(message, &to).await,
            OnDevice::Export { to, chat } => self.export(&to, chat).await,
            OnDevice::Import(args) => self.import(args).await,
            OnDevice::Sync => self.sync().await,
            OnDevice::Listen(args) => self.listen(args).await,
            OnDevice::Action(action) => self.act(action).await,
            OnDevice::Amending(command) => self.amend(command).await,
            OnDevice::Tidying(command) => self.tidy(command).await,
            OnDevice::Profile(command) => self.profile(command).await,
            OnDevice::Outbox { action } => self.outbox(action).await,
            OnDevice::Group(command) => self.group(command).await,
            OnDevice::Contact(command) => self.contact(command).await,
            OnDevice::Recovery(command) => self.recovery(command).await,
            OnDevice::Guardian(command) => self.guardian(command).await,
            OnDevice::Verify { chat } => self.verify(chat).await,
            OnDevice::Logout => self.logout().await,
            OnDevice::Account(Account::Usage) => self.usage().await,
            OnDevice::Account(Account::Delete(proof)) => self.delete_account(proof).await,
        }
    }

    fn whoami(&self) -> Outcome {
        let me = Identity::from(&self.client);
        self.out.show(&me, || {
            format!(
                "You are {} on {}, and this is device {:.8}.",
                me.name, me.server, me.device.0
            )
        })
    }

    async fn usage(&self) -> Outcome {
        let usage = self.client.usage().await?;
        self.out.show(Usage::from(usage), || {
            format!(
                "Your files take {} of {} on the server. Deleting one for everyone frees its room.",
                ByteSize(usage.used_bytes),
                ByteSize(usage.quota_bytes)
            )
        })
    }

    /// Does work that the command can do without. It goes on for as long as the server keeps
    /// answering, and gives up soon on one that is silent.
    async fn briefly<T>(&self, work: impl Future<Output = T>) -> T {
        let usual = self.client.set_patience(BRIEF_PATIENCE);
        let output = work.await;
        self.client.set_patience(usual);
        output
    }

    /// Brings what the device knows of its own account up to date, if the server is there.
    async fn refresh_if_possible(&self) -> Outcome {
        if self.briefly(self.catch_up_if_possible()).await? {
            let refreshed = self.briefly(self.client.refresh()).await;
            self.or_from_device(refreshed)?;
        }
        Ok(())
    }

    /// The server's answer, or else `None` and a warning if it is away.
    fn or_from_device<T>(&self, answer: Result<T, Error>) -> Result<Option<T>, Error> {
        match answer {
            Err(error) if error.is_retryable() => {
                self.out.warn(
                    error.kind().code(),
                    format_args!(
                        "{error}. This is what the device had; `heirloom sync` waits longer"
                    ),
                );
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    /// Catches up for a command that can answer from the device. Returns whether the server is
    /// there.
    async fn catch_up_if_possible(&self) -> Outcome<bool> {
        if self.offline {
            return Ok(false);
        }
        match self.client.catch_up().await {
            // A device that the deletion has not erased keeps its history to read and to export.
            Err(error) if error.kind() == ErrorKind::AccountDeleted && !self.client.is_closed() => {
                self.out.warn(
                    error.kind().code(),
                    format_args!("{error} (`heirloom export --to DIR`)"),
                );
                Ok(false)
            }
            outcome => Ok(self.or_from_device(outcome)?.is_some()),
        }
    }

    /// Catches up for a command whose work is saved on the device if the server is away. Returns
    /// why it is away.
    async fn catch_up_or_wait(&self) -> Result<Option<Error>, Error> {
        match self.briefly(self.client.catch_up()).await {
            Err(error) if !error.is_retryable() => Err(error),
            outcome => Ok(outcome.err()),
        }
    }

    /// Says `done`, or else that the change waits on the device for the server to come back.
    fn tell_saved(&self, saved: Result<(), Error>, done: &str) -> Outcome {
        saved.map_err(saved_for_later)?;
        self.out.say(done)
    }

    /// Tells the user what the command learned on the side.
    async fn finish(self) {
        for notice in self.client.take_notices().await.unwrap_or_default() {
            let command = match notice.kind {
                NoticeKind::Tampering | NoticeKind::ServerWentBack => " (`heirloom verify`)",
                NoticeKind::KeyChanged | NoticeKind::NameReleased => {
                    " (`heirloom contact show NAME`)"
                }
                NoticeKind::RecoveryRequested | NoticeKind::RecoveryClaimed => {
                    " (`heirloom recovery cancel`)"
                }
                NoticeKind::ShareHeld => " (`heirloom guardian list`)",
                NoticeKind::GuardianLost => " (`heirloom recovery status`)",
                NoticeKind::Restored | NoticeKind::DeviceAdded => " (`heirloom device list`)",
                NoticeKind::RecoveryBroken => " (`heirloom recovery status`)",
                NoticeKind::AccountDeleted => " (`heirloom export --to DIR`)",
                _ => "",
            };
            self.out.warn(
                notice.kind.code(),
                format_args!("{}{command}", notice.message),
            );
        }
        if matches!(self.client.unsaved_code().await, Ok(Some(_))) {
            self.out.warn(
                "unsaved_code",
                "this device still holds a new recovery code; run `heirloom recovery status`, and save it",
            );
        }
        if self
            .client
            .unsaved_sheets()
            .await
            .is_ok_and(|it| !it.is_empty())
        {
            self.out.warn(
                "unsaved_sheets",
                "this device still holds share sheets; run `heirloom recovery save-sheets --to DIR`",
            );
        }
        self.warn_of_unsent().await;
        self.client.close().await;
        self.home.tidy();
    }
}
