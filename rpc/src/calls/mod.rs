//! The function behind each method, beside the type of its parameters.
//!
//! Each converts its arguments, calls the SDK, and makes an object of the result. The SDK checks
//! everything else. `methods` gives each its name and its summary.

pub(crate) mod acting;
pub(crate) mod alerts;
pub(crate) mod amending;
pub(crate) mod devices;
pub(crate) mod importing;
pub(crate) mod meta;
pub(crate) mod people;
pub(crate) mod profiles;
pub(crate) mod reading;
pub(crate) mod recovery;
pub(crate) mod resuming;
pub(crate) mod sending;
pub(crate) mod setup;
pub(crate) mod shares;
pub(crate) mod standing;

use std::time::Duration;

use heirloom_client_core::{self as sdk, AccountId, Client, MessageId};
use qrcode::{Color, QrCode};
use schemars::JsonSchema;
pub use sending::Outgoing;
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::{Id, Result, Secret, session::Session};

/// How often a subscription asks the server for what the account's log does not tell.
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoParams {}

/// Names a message for good. Other fields are ignored, so a whole message will do.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["id", "from_account"]))]
pub struct MessageRef {
    /// The message's `id`.
    id: Id<MessageId>,
    /// The message's `from_account`. Authors choose their ids, so an id alone is not enough.
    // With a function of its own, serde does not take a missing field for null.
    #[serde(deserialize_with = "Option::deserialize")]
    from_account: Option<Id<AccountId>>,
}

impl From<MessageRef> for sdk::MessageRef {
    fn from(message: MessageRef) -> Self {
        Self::by_id(message.from_account.map(|author| author.0), message.id.0)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct InChat {
    /// A conversation's id, `@name`, or a group's title.
    chat: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneMessage {
    chat: String,
    message: MessageRef,
}

/// Brings the account's devices and recovery methods up to date. With the server away, what the
/// device last learned will do.
async fn refresh(client: &Client) {
    let _ = client.refresh().await;
}

/// Runs a subscription, and refreshes the account meanwhile.
async fn while_refreshing(session: &Session, subscription: impl Future<Output = Result>) -> Result {
    let client = session.client()?;
    let keep_refreshing = async {
        loop {
            refresh(&client).await;
            session.service.announce_change();
            session.service.host.sleep(REFRESH_INTERVAL).await;
        }
    };
    tokio::select! {
        outcome = subscription => outcome,
        never = keep_refreshing => never,
    }
}

/// The SDK keeps some changes on the device and sends them when it can, so a server that is away is
/// no failure.
fn once_saved(outcome: sdk::Result<()>) -> Result {
    match outcome {
        Err(error) if !error.is_retryable() => Err(error.into()),
        _ => Ok(()),
    }
}

/// Rows of `1` for dark and `0` for light. An app draws them, so that no markup crosses over.
fn qr_code(text: &str) -> Vec<Secret> {
    let Ok(code) = QrCode::new(text) else {
        return Vec::new();
    };
    let row = |colors: &[Color]| {
        let digits = colors.iter().map(|color| color.select('1', '0'));
        Zeroizing::new(digits.collect::<String>()).into()
    };
    code.to_colors().chunks(code.width()).map(row).collect()
}
