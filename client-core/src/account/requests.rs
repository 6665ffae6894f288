//! Changes of recovery on a device's word alone: announced, cancellable, and made only after the server's wait.

use std::time::SystemTime;

use heirloom_protocol::{
    Micros, Record,
    account::{AccountChain, holder_id, link_hash},
    wire::{
        CancelRequests, Enrolment, Escrow, FindEscrow, GuardedChange, HolderKind, OpenRequest, RecoveryRequest,
        RefusalCode, ReleaseRequest, Signed,
    },
};

use super::extending::Change;
use crate::{
    Client, DeviceId, Error, ErrorKind, NoticeKind, Result,
    model::time,
    store::{Tx, state},
};

/// A change that a device has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingChange {
    /// The device that asked.
    pub device: DeviceId,
    /// What it asked for, such as "replace the recovery code".
    pub what: String,
    /// When that device may make the change, unless it is cancelled.
    pub ready_at: SystemTime,
}

pub(crate) fn describe_change(own: &AccountChain, request: &RecoveryRequest) -> String {
    let added: Vec<_> =
        request.enrolments.iter().flat_map(Signed::unverified::<Enrolment>).map(|it| it.keys.kind()).collect();
    let removed: Vec<_> =
        request.change.remove.iter().filter_map(|id| own.holder(*id)).map(|holder| holder.kind).collect();
    let mut parts = Vec::from_iter(request.change.deletes_account.then(|| "delete the account".to_owned()));
    for (kind, name) in [(HolderKind::Code, "recovery code"), (HolderKind::Passphrase, "passphrase")] {
        parts.extend(match (added.contains(&kind), removed.contains(&kind)) {
            (true, true) => Some(format!("replace the {name}")),
            (true, false) => Some(format!("add a {name}")),
            (false, true) => Some(format!("remove the {name}")),
            (false, false) => None,
        });
    }
    parts.join(" and ")
}

impl Tx<'_> {
    pub(crate) fn forget_request(&self) -> Result<()> {
        self.run("DELETE FROM requests WHERE device = ?", &[&self.me.device.id])?;
        self.clear(state::REQUEST_ESCROW)?;
        self.clear(state::REQUEST)
    }

    pub(super) fn pending_changes(&self) -> Result<Vec<PendingChange>> {
        let (own, rows) =
            (self.own()?, self.all::<(DeviceId, Signed, Micros)>("SELECT * FROM requests ORDER BY ready_at", &[])?);
        let pending = |(device, request, ready_at): (_, Signed, _)| PendingChange {
            device,
            what: describe_change(&own, &request.unverified().unwrap_or_default()),
            ready_at: time(ready_at),
        };
        Ok(rows.into_iter().map(pending).collect())
    }
}

impl Client {
    pub(super) async fn open_request(
        &self,
        Change { add, mut escrows, remove, deletes_account, .. }: Change,
    ) -> Result<SystemTime> {
        let enrolments: Vec<_> = add.into_iter().map(|(enrolment, _)| enrolment).collect();
        let add = enrolments.iter().flat_map(Signed::unverified::<Enrolment>).map(|it| holder_id(&it.keys)).collect();
        let change = GuardedChange { account: self.account(), device: self.device(), add, remove, deletes_account };
        let request = RecoveryRequest { change, enrolments, created_at: self.0.options.clock.now() }
            .sign(&self.0.me.device.signing);
        let ready_at = self.call(&OpenRequest { request: request.clone() }).await?.ready_at;
        self.write(move |tx| {
            tx.forget_request()?;
            tx.run("INSERT INTO requests VALUES (?, ?, ?)", &[&tx.me.device.id, &request, &ready_at])?;
            escrows.pop().map_or(Ok(()), |escrow| tx.set(state::REQUEST_ESCROW, &escrow))?;
            tx.set(state::REQUEST, &request).map(|()| time(ready_at))
        })
        .await
    }

    /// Cancels every pending change of recovery, whichever device asked.
    pub async fn cancel_recovery_changes(&self) -> Result<()> {
        let cancelled = self.call(&CancelRequests {}).await;
        cancelled.map_err(|error| {
            error.explain(RefusalCode::NotFound, ErrorKind::NotFound, "no change of recovery is pending")
        })?;
        self.write(|tx| tx.forget_request()).await?;
        self.refresh_account().await
    }

    /// Writes the link that this device asked for, from its own record, if the wait is over. Returns whether it did.
    pub(crate) async fn complete_request(&self) -> Result<bool> {
        let own_request = |tx: &Tx<'_>| Ok((tx.get(state::REQUEST)?, tx.get(state::REQUEST_ESCROW)?));
        if self.read(own_request).await?.0.is_none() {
            return Ok(false);
        }
        self.refresh_account().await?;
        let (Some(signed), escrow) = self.read(own_request).await? else { return Ok(false) };
        let release = match self.call(&ReleaseRequest {}).await {
            Err(error) if error.is(RefusalCode::NotReady) || error.is(RefusalCode::NotFound) => return Ok(false),
            release => Some(release?),
        };
        let RecoveryRequest { change: GuardedChange { remove, deletes_account, .. }, enrolments, .. } =
            signed.unverified().unwrap_or_default();
        let add = enrolments.into_iter().map(|enrolment| (enrolment, None)).collect();
        let change = Change { add, escrows: Vec::from_iter(escrow.clone()), remove, deletes_account, release };
        let outcome = self.extend_account(self.as_device(), move |_, _| Ok(Some(change.clone()))).await;
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotAllowed) {
            let message = "This device's request was dropped, because recovery has changed since. Ask again if you still want it.";
            let drop_it = move |tx: &Tx<'_>| {
                tx.notify(link_hash(&signed), NoticeKind::RequestEnded, message.into()).and(tx.forget_request())
            };
            return self.write(drop_it).await.map(|()| false);
        }
        outcome?;
        self.write(|tx| tx.forget_request()).await?;
        // The code is no longer here to open it with, so the stored envelope is compared with the device's own.
        if let Some(lookup) = escrow.as_ref().and_then(|escrow| escrow.unverified::<Escrow>().ok()?.lookup)
            && Some(self.call(&FindEscrow { lookup }).await?.escrow) != escrow
        {
            return Err(Error::tampered("the server did not store the new code's envelope as it was sent"));
        }
        if deletes_account { self.erase().await } else { self.settle().await }.map(|()| true)
    }
}
