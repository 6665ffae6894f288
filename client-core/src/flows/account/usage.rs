//! Asks how much room the account has on the server.

use heirloom_protocol::wire::GetUsage;

use crate::{
    error::Result,
    flows::{core::Core, driver},
    model::Usage,
};

pub(crate) async fn fetch(core: &Core) -> Result<Usage> {
    let usage = driver::run(core, |cx| cx.call(&GetUsage {})).await?;
    Ok(Usage {
        used_bytes: usage.used,
        quota_bytes: usage.quota,
    })
}
