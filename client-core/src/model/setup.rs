//! What an app says in order to sign up or to restore.

use std::{fmt, sync::Arc};

use heirloom_protocol::limits;
use zeroize::Zeroizing;

use crate::{
    error::{ErrorKind, Result, ensure},
    model::{chat::Chat, code_guard, secret::RecoverySecret},
};

/// How to make an account.
#[derive(Clone)]
#[must_use]
pub struct SignUp {
    pub(crate) server: String,
    pub(crate) name: String,
    pub(crate) invite: Option<String>,
    pub(crate) device_name: String,
    pub(crate) passphrase: Option<Zeroizing<String>>,
    pub(crate) has_code: bool,
}

impl SignUp {
    /// An account called `name` on the server at this address, with a recovery code.
    pub fn new(server: &str, name: &str) -> Self {
        Self {
            server: server.into(),
            name: name.into(),
            invite: None,
            device_name: "device".into(),
            passphrase: None,
            has_code: true,
        }
    }

    /// With an invite from the server's operator.
    pub fn invite(self, invite: &str) -> Self {
        Self {
            invite: Some(invite.into()),
            ..self
        }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self {
            device_name: name.into(),
            ..self
        }
    }

    /// With a passphrase as well.
    pub fn passphrase(self, passphrase: &str) -> Self {
        Self {
            passphrase: Some(Zeroizing::new(passphrase.into())),
            ..self
        }
    }

    /// With no recovery code. With no passphrase either, losing every device loses all history.
    pub fn without_code(self) -> Self {
        Self {
            has_code: false,
            ..self
        }
    }
}

impl fmt::Debug for SignUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SignUp")
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}

/// How to get an account back on a new device.
#[derive(Clone, Debug)]
#[must_use]
pub struct Restore {
    pub(crate) server: String,
    pub(crate) secret: RecoverySecret,
    pub(crate) device_name: String,
    pub(crate) removes_others: bool,
    pub(crate) on_first_screen: Option<FirstScreen>,
}

#[derive(Clone)]
pub(crate) struct FirstScreen(pub(crate) Arc<dyn Fn(Vec<Chat>) + Send + Sync>);

impl fmt::Debug for FirstScreen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FirstScreen(..)")
    }
}

impl Restore {
    /// From the server at this address.
    pub fn new(server: &str, secret: RecoverySecret) -> Self {
        Self {
            server: server.into(),
            secret,
            device_name: "device".into(),
            removes_others: false,
            on_first_screen: None,
        }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self {
            device_name: name.into(),
            ..self
        }
    }

    /// Calls `show` with the dozen most recent chats, verified and newest first, before the rest of
    /// the inbox is fetched. That costs one more request, and takes about as long for any number of
    /// chats.
    ///
    /// A take-back does not call it, and neither does a restore that has its inbox already.
    pub fn on_first_screen(self, show: impl Fn(Vec<Chat>) + Send + Sync + 'static) -> Self {
        Self {
            on_first_screen: Some(FirstScreen(Arc::new(show))),
            ..self
        }
    }

    /// Takes the account back from a thief: every other device, recovery method and request goes.
    /// By passphrase it also makes a new code, which is then [`Client::unsaved_code`].
    ///
    /// The devices go at once. A passphrase's new code waits if the account has a code, and during
    /// the hold after a rollback any change of a method does: see [`Client::recovery_status`].
    /// [`Client::take_back`] says what went.
    pub fn remove_others(self) -> Self {
        Self {
            removes_others: true,
            ..self
        }
    }
}

/// Trims a device's name, or refuses it.
pub(crate) fn checked_device_name(typed: &str) -> Result<String> {
    code_guard::check_text("the device's name", typed, code_guard::LEAVE_OUT)?;
    let name = typed.trim();
    let advice = format!(
        "a device's name is 1 to {} bytes; choose another",
        limits::LABEL_BYTES
    );
    ensure(
        (1..=limits::LABEL_BYTES).contains(&name.len()),
        ErrorKind::BadInput,
        advice,
    )?;
    Ok(name.to_owned())
}
