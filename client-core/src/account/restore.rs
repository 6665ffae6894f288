//! Getting an account back on a new device, and taking it back from a thief.

use heirloom_protocol::{
    HolderId,
    account::AccountChain,
    crypto::Secret,
    limits,
    wire::{HolderKind, RefusalCode},
};

use super::{
    extending::{Change, too_many_devices},
    methods::RecoverySecret,
    setup::{Fetched, device_name, folder_in_use},
};
use crate::{
    Client, Error, ErrorKind, NoticeKind, Options, Result,
    net::Server,
    store::{Tx, state},
};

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
        Self {
            server: server.into(),
            secret,
            device_name: "device".into(),
            removes_others: false,
        }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self {
            device_name: name.into(),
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

impl Client {
    /// Enrols this device with a recovery secret, and returns once the inbox and each chat's newest
    /// messages are here.
    ///
    /// [`Client::finish_restore`] fetches the rest. If either was cut short, the same call goes on.
    pub async fn restore(options: Options, request: Restore) -> Result<Self> {
        let Restore {
            secret,
            removes_others,
            ..
        } = &request;
        let (server, name) = (
            Server::at(&request.server)?,
            device_name(&request.device_name)?,
        );
        let earlier = Self::open_if_set_up(options.clone()).await?;
        server.check_private(options.allows_plain_http, earlier.as_ref())?;
        if let Some(client) = &earlier
            && client.read(|tx| tx.get(state::RESTORING)).await?.is_none()
        {
            return Err(folder_in_use(client));
        }
        let (fetched, escrow) = secret.open(&server).await?;
        let account = fetched.chain.id();
        let client = match earlier {
            Some(client) if client.account() != account => return Err(folder_in_use(&client)),
            Some(client) => client,
            None if !removes_others
                && fetched
                    .chain
                    .active_holders()
                    .filter(|it| it.is_device())
                    .count()
                    >= limits::DEVICES =>
            {
                return Err(too_many_devices());
            }
            None => {
                Self::create(
                    options,
                    (&server, &fetched.chain),
                    Secret::random(),
                    |sql| sql.set(state::RESTORING, &true),
                )
                .await?
            }
        };
        fetched.keep(&client).await?;
        client.write(move |tx| tx.keep_escrows(&[escrow])).await?;

        let mut enrolment = Change::default();
        enrolment
            .add
            .push((client.0.me.device.enrolment(account), Some(name)));

        if *removes_others {
            client.enrol_and_remove_others(fetched, enrolment).await?;
        } else {
            let method = fetched.holder.id;
            let plan =
                move |tx: &Tx<'_>, own: &AccountChain| tx.plan_enrolment(own, method, &enrolment);
            client
                .extend_account((&fetched.holder, &fetched.session), plan)
                .await
                .map_err(explain_unproven)?;
            // The recovery holder's keys have done their work.
            drop(fetched);
            client.read_log().await?;
        }
        Ok(client)
    }

    async fn enrol_and_remove_others(&self, fetched: Fetched, enrolment: Change) -> Result<()> {
        self.refresh_account_as(&fetched.session).await?;
        let method = fetched.holder.id;
        let (requests, own, has_made_code) = self
            .write(|tx| {
                let own = tx.own()?;
                if tx.get(state::TOOK_BACK_FROM)?.is_none() {
                    tx.set(state::TOOK_BACK_FROM, &own.length())?;
                }
                // Going on with a restore that was cut short must not replace the code that it
                // made.
                let has_made_code =
                    tx.own_code(&own)?.is_some() || tx.get(state::REQUEST)?.is_some();
                Ok((tx.pending_changes()?, own, has_made_code))
            })
            .await?;

        let mut new_method = Change::default();
        let code = (fetched.holder.public.kind() == HolderKind::Passphrase && !has_made_code)
            .then(RecoverySecret::new_code);
        if let Some(code) = &code {
            self.add_method(&mut new_method, code, &own).await?;
        }
        let write = |methods: Option<Change>| {
            let enrolment = enrolment.clone();
            let plan = move |tx: &Tx<'_>, own: &AccountChain| {
                tx.plan_take_back(own, method, &enrolment, methods.as_ref())
            };
            self.extend_account((&fetched.holder, &fetched.session), plan)
        };
        let must_wait = match write(Some(new_method.clone())).await {
            Err(error) if error.is(RefusalCode::MustWait) => {
                write(None).await.map(|()| true).map_err(explain_unproven)?
            }
            outcome => outcome.map(|()| false)?,
        };
        drop(fetched);
        self.read_log().await?;
        self.report_take_back(requests).await?;

        if must_wait {
            let other_methods = move |tx: &Tx<'_>| {
                Ok((
                    tx.other_methods(&*tx.own()?, method)?,
                    tx.get(state::REQUEST)?.is_some(),
                ))
            };
            let (remove, has_asked) = self.read(other_methods).await?;
            if !has_asked {
                self.open_request(Change {
                    remove,
                    ..new_method
                })
                .await?;
            }
        } else if let Some(code) = code {
            code.prove(&self.0.session.server(), self.account()).await?;
        }
        self.settle().await
    }
}

/// Only the removal of an unproven recovery method makes an enrolment wait.
fn explain_unproven(error: Error) -> Error {
    let advice = "after a rollback the server brought back another recovery method, which this secret cannot vouch for \
                  or yet remove; restore with that newer code or passphrase, or try again after the waiting period";
    error.explain(RefusalCode::MustWait, ErrorKind::NotAllowed, advice)
}

impl Tx<'_> {
    /// Enrols this device unless it is enrolled. Holders that may be a thief's go, before they are
    /// boxed any key.
    fn plan_enrolment(
        &self,
        own: &AccountChain,
        method: HolderId,
        enrolment: &Change,
    ) -> Result<Option<Change>> {
        if own.holder(self.me.device.id).is_some() {
            return Ok(None);
        }
        let remove = Vec::from_iter(own.unproven_holders(method));
        for id in &remove {
            let message = format!(
                "This restore removes {}. It had been removed before, and only the server's word had brought it back. \
                 If it is yours, add it again.",
                self.describe_holder(own, *id)?
            );
            self.notify(format!("unproven {id}"), NoticeKind::DeviceGone, message)?;
        }
        Ok(Some(Change {
            remove,
            ..enrolment.clone()
        }))
    }

    /// The active recovery code, if this device made it.
    fn own_code(&self, own: &AccountChain) -> Result<Option<HolderId>> {
        let Some(code) = own.recovery_method(HolderKind::Code) else {
            return Ok(None);
        };
        let is_unsaved = self.any("SELECT 1 FROM unsaved_codes WHERE holder = ?", &[&code.id])?;
        Ok((is_unsaved || self.get(state::OWN_CODE)? == Some(code.id)).then_some(code.id))
    }

    /// The recovery methods that a take-back by `method` removes.
    fn other_methods(&self, own: &AccountChain, method: HolderId) -> Result<Vec<HolderId>> {
        let own_code = self.own_code(own)?;
        let methods = own
            .active_holders()
            .filter(|holder| !holder.is_device())
            .map(|holder| holder.id);
        Ok(methods
            .filter(|id| *id != method && Some(*id) != own_code)
            .collect())
    }

    /// Enrols this device unless it is enrolled, and removes all others. With `methods` it adds
    /// those, and removes the rest.
    fn plan_take_back(
        &self,
        own: &AccountChain,
        method: HolderId,
        enrolment: &Change,
        methods: Option<&Change>,
    ) -> Result<Option<Change>> {
        let mut change = if own.holder(self.me.device.id).is_none() {
            enrolment.clone()
        } else {
            Change::default()
        };
        let devices = own
            .active_holders()
            .filter(|holder| holder.is_device())
            .map(|holder| holder.id);
        change
            .remove
            .extend(devices.filter(|id| *id != self.me.device.id));
        if let Some(methods) = methods {
            change.add.extend(methods.add.clone());
            change.escrows.extend(methods.escrows.clone());
            change.remove.extend(self.other_methods(own, method)?);
        } else {
            change.remove.extend(
                own.unproven_holders(method)
                    .into_iter()
                    .filter(|id| own.device(*id).is_err()),
            );
        }
        Ok((!change.add.is_empty() || !change.remove.is_empty()).then_some(change))
    }
}
