//! The recovery sheet: a page to print, with all that a restore needs.

use std::{
    fs::{self, File, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use heirloom_client_core::{Client, RecoveryCode, RecoverySecret};
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome};

/// A sheet's file, claimed before there is a code so that a bad path changes nothing. Unless
/// filled, it is removed.
pub(crate) struct Sheet {
    path: PathBuf,
    file: File,
    is_filled: bool,
}

impl Sheet {
    pub(crate) fn claim(path: &Path) -> Outcome<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options
            .write(true)
            .create_new(true)
            .open(path)
            .map_err(|error| Failure::file(path, error))?;
        Ok(Self {
            path: path.into(),
            file,
            is_filled: false,
        })
    }

    pub(crate) fn fill(mut self, text: &str) -> Outcome<PathBuf> {
        self.file
            .write_all(text.as_bytes())
            .and_then(|()| self.file.sync_all())
            .map_err(|error| Failure::file(&self.path, error))?;
        self.is_filled = true;
        Ok(self.path.clone())
    }
}

impl Drop for Sheet {
    fn drop(&mut self) {
        if !self.is_filled {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Checks the user's copy of `code`. One that needs repair would restore, but leaves no room for a
/// later slip.
pub(crate) fn check_copy(copy: &str, code: &str) -> Outcome {
    let wrong = |message: String| Err(Failure::refused("wrong_secret", message));
    if let Some(repair) = RecoverySecret::code(copy)?.repair() {
        return wrong(format!(
            "your copy has {repair}; look at the sheet again, and correct it"
        ));
    }
    match RecoveryCode::find_in(copy) {
        Some(copy) if *copy.expose_secret() == code => Ok(()),
        _ => wrong("that is another sheet's code; go back, and keep this one".into()),
    }
}

/// When the device's unsaved code starts to work, unless it works already.
pub(crate) async fn pending_until(client: &Client) -> Outcome<Option<SystemTime>> {
    let mut pending = client.recovery_status().await?.pending.into_iter();
    Ok(pending
        .find(|change| change.adds_code && change.device == client.device())
        .map(|change| change.ready_at))
}

pub(crate) fn text(
    client: &Client,
    code: &str,
    pending_until: Option<SystemTime>,
) -> Zeroizing<String> {
    // A sheet may be read in another time zone.
    let wait = pending_until.map_or(String::new(), |time| {
        format!(
            "PENDING: this code works only from {}, unless it is cancelled first.\nKeep your earlier sheet until you have checked this one.\n\n",
            humantime::format_rfc3339_seconds(time + Duration::from_secs(1))
        )
    });
    let (name, server) = (client.name(), client.server_url());
    let flag = if client.is_connection_private() {
        ""
    } else {
        " --allow-plain-http"
    };
    Zeroizing::new(format!(
        "HEIRLOOM RECOVERY SHEET

Name:    {name}
Server:  {server}

Recovery code:

    {code}

{wait}Whoever has this code can read all of your messages and take over your account.
Print this page, keep it somewhere safe, and delete the file.
Nobody will ever need to ask you for it.

If you lose every device:

  1. Install Heirloom on a new one.
  2. Run:  heirloom restore --server {server}{flag}
     Or run `heirloom app`, choose Restore, and give that server.
  3. Type the code. Capitals, dashes and spaces do not matter.

If a device was stolen, add --remove-others to that command.
To check that this sheet still works, run:  heirloom recovery check
"
    ))
}
