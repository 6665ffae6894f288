//! Offers the server something that it has lost.

use heirloom_protocol::{routes::Request, wire::RefusalCode};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::context::{Context, MOST_CONFLICTS},
};

/// Returns whether the server took it. A lasting refusal is no error, because the device goes on
/// with the rest.
pub(super) async fn offer<R: Request>(cx: Context<'_>, request: &R) -> Result<bool> {
    for _ in 0..MOST_CONFLICTS {
        match cx.call(request).await {
            Ok(_) => return Ok(true),
            Err(error) if error.is(RefusalCode::Conflict) => {}
            // This refusal passes with the day, so the caller has to remember the offer.
            Err(error) if error.is(RefusalCode::NeedsProof) => return Err(error),
            Err(error) if error.concerns_one_chat() || error.kind() == ErrorKind::NameTaken => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
    }
    Err(Error::busy())
}
