//! The recovery sheet's text, and the check of the user's copy. Storing it is left to the app.

use std::time::{Duration, SystemTime};

use heirloom_client_core::{self as sdk, Client, ErrorKind, RecoveryCode, RecoverySecret};
use zeroize::Zeroizing;

use crate::{Failure, Result};

/// Checks the user's copy of `code`. One that needs repair would restore, but leaves no room for a
/// later slip.
pub fn check_copy(copy: &str, code: &str) -> Result {
    let wrong = |message: String| Err(Failure::of_kind(ErrorKind::WrongSecret, message));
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
pub async fn pending_until(client: &Client) -> sdk::Result<Option<SystemTime>> {
    let mut pending = client.recovery_status().await?.pending.into_iter();
    Ok(pending
        .find(|change| change.adds_code && change.device == client.device())
        .map(|change| change.ready_at))
}

/// The page to print, with all that a restore needs.
pub fn sheet(client: &Client, code: &str, pending_until: Option<SystemTime>) -> Zeroizing<String> {
    // A sheet may be read in another time zone.
    let wait = pending_until.map_or(String::new(), |time| {
        format!(
            "PENDING: this code works only from {}, unless it is cancelled first.\nKeep your \
             earlier sheet until you have checked this one.\n\n",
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
