//! Moves a device to a new address of the same server.

use crate::{error::Result, flows::core::Core, remote::server::Server, store::state};

pub(crate) async fn set_server(core: &Core, url: &str, allows_plain_http: bool) -> Result<()> {
    let server = Server::at(url)?;
    server.check_private(allows_plain_http, Some(core.session.server()))?;
    let url = server.url();
    core.session.move_to(server).await?;
    core.db
        .write(move |tx| tx.set(state::SERVER_URL, &url))
        .await
}
