//! Offers the server something that it has lost.

use heirloom_protocol::{routes::Request, wire::RefusalCode};

use crate::{
    error::{ErrorKind, Result},
    flows::context::Context,
    remote::retry,
};

/// Returns whether the server took it. A lasting refusal is no error, because the device goes on
/// with the rest.
pub(super) async fn offer<R: Request>(cx: Context<'_>, request: &R) -> Result<bool> {
    retry::until_settled(|| async {
        match cx.call(request).await {
            Ok(_) => Ok(Some(true)),
            Err(error) if error.is(RefusalCode::Conflict) => Ok(None),
            // This refusal passes with the day, so the caller has to remember the offer.
            Err(error) if error.is(RefusalCode::NeedsProof) => Err(error),
            Err(error) if error.concerns_one_chat() || error.kind() == ErrorKind::NameTaken => {
                Ok(Some(false))
            }
            Err(error) => Err(error),
        }
    })
    .await
}
