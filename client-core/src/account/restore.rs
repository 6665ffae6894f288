use heirloom_protocol::{account::Holder, crypto::Secret, limits, wire::HolderKind};

use super::{
    extending::{Change, too_many_devices},
    methods::{NewMethod, RecoverySecret},
    setup::{device_name, folder_in_use},
};
use crate::{Client, Options, Result, net::Server, store::state};

/// How to get an account back on a new device.
#[derive(Clone, Debug)]
#[must_use]
pub struct Restore {
    server: String,
    secret: RecoverySecret,
    device_name: String,
    removes_others: bool,
}

impl Restore {
    /// From the server at this address.
    pub fn new(server: &str, secret: RecoverySecret) -> Self {
        Self { server: server.into(), secret, device_name: "device".into(), removes_others: false }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self { device_name: name.into(), ..self }
    }

    /// Takes the account back from a thief: every other device, recovery method and request goes.
    /// By passphrase it also makes a new code, which is then [`Client::unsaved_code`].
    pub fn remove_others(self) -> Self {
        Self { removes_others: true, ..self }
    }
}

impl Client {
    /// Enrols this device with a recovery secret, and returns once the inbox and each chat's newest messages are here.
    ///
    /// [`Client::finish_restore`] fetches the rest. If either was cut short, the same call goes on.
    pub async fn restore(options: Options, request: Restore) -> Result<Self> {
        let Restore { secret, removes_others, .. } = &request;
        let (server, name) = (Server::at(&request.server)?, device_name(&request.device_name)?);
        let earlier = Self::open_if_set_up(options.clone()).await?;
        server.check_private(options.allows_plain_http, earlier.as_ref())?;
        if let Some(client) = &earlier
            && client.read(|tx| tx.get(state::RESTORING)).await?.is_none()
        {
            return Err(folder_in_use(client));
        }
        let (fetched, escrow) = secret.open(&server).await?;
        let (account, method) = (fetched.chain.id(), fetched.holder.id);
        let client = match earlier {
            Some(client) if client.account() != account => return Err(folder_in_use(&client)),
            Some(client) => client,
            None if !removes_others
                && fetched.chain.active_holders().filter(|it| it.is_device()).count() >= limits::DEVICES =>
            {
                return Err(too_many_devices());
            }
            None => {
                Self::create(options, (&server, &fetched.chain), Secret::random(), |sql| {
                    sql.set(state::RESTORING, &true)
                })
                .await?
            }
        };
        fetched.keep(&client).await?;
        client.write(move |tx| tx.keep_escrows(&[escrow])).await?;

        let mut change = Change::default();
        if fetched.chain.holder(client.device()).is_none() {
            change.add.push((client.0.me.device.enrolment(account), Some(name)));
        }
        // Going on with a restore that has done so must not replace the code that it made.
        let has_older = |me: &Holder| fetched.chain.active_holders().any(|it| it.added < me.added && it.id != method);
        let removes_others = *removes_others && fetched.chain.holder(client.device()).is_none_or(has_older);
        let is_by_passphrase = fetched.chain.holder(method).is_some_and(|it| it.kind == HolderKind::Passphrase);
        let code = (removes_others && is_by_passphrase).then(RecoverySecret::new_code);
        if let Some(code) = code.clone() {
            let new = NewMethod::make(&server, &code).await?;
            let holder = new.holder.id;
            change.add.push((new.holder.enrolment(account), None));
            change.escrows.push(new.into_escrow(account, fetched.chain.head()));
            client.write(move |tx| tx.keep_unsaved(&code, holder)).await?;
        }
        client
            .extend_account((&fetched.holder, &fetched.session), move |tx, own| {
                let others =
                    own.active_holders().map(|holder| holder.id).filter(|id| ![method, tx.me.device.id].contains(id));
                let change = Change { remove: others.filter(|_| removes_others).collect(), ..change.clone() };
                Ok((!change.add.is_empty() || !change.remove.is_empty()).then_some(change))
            })
            .await?;
        // The recovery holder's keys have done their work.
        drop(fetched);
        if let Some(code) = code {
            code.prove(&server, account).await?;
        }
        client.read_log().await?;
        if removes_others {
            client.settle().await?;
        }
        Ok(client)
    }
}
