//! Changes of recovery on a device's word alone: announced, cancellable, and made only after the
//! server's wait.
//!
//! A request that adds a method leaves its envelope and the person key with the server, so the new
//! secret works from the end of the wait even if no device is left. `completion.rs` has that path,
//! and `trust/requests.rs` the records.

use std::time::SystemTime;

use heirloom_protocol::{
    HolderId, Record,
    account::holder_id,
    wire::{
        CancelRequests, Enrolment, Escrow, FindEscrow, GuardedChange, OpenRequest, RecoveryRequest,
        RefusalCode, ReleaseRequest, Signed, SupplyRequest,
    },
};

use super::{RecoveryOutcome, extending::Change};
use crate::{
    Client, DeviceId, Error, ErrorKind, Result,
    error::ensure,
    model::time,
    store::{Tx, state},
    sync::{MOST_CONFLICTS, tolerate},
};

/// A change that a device has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingChange {
    /// The device that asked.
    pub device: DeviceId,
    /// What it asked for, such as "replace the recovery code".
    pub what: String,
    /// When the wait ends, unless it is cancelled.
    pub ready_at: SystemTime,
    /// Whether it brings a new recovery code, which works from then on.
    pub adds_code: bool,
    /// Whether it happens only if that device is online after the wait. A new code or passphrase
    /// needs no device.
    pub needs_device: bool,
}

impl Tx<'_> {
    /// Signs the request for `change`, and boxes the current person key to the method that it adds.
    fn plan_request(&self, change: Change) -> Result<OpenRequest> {
        let own = self.own()?;
        let enrolments: Vec<_> = change
            .add
            .into_iter()
            .map(|(enrolment, _)| enrolment)
            .collect();
        let add = enrolments
            .iter()
            .flat_map(Signed::unverified::<Enrolment>)
            .map(|it| holder_id(&it.keys))
            .collect();
        let asked = GuardedChange {
            account: own.id(),
            device: self.me.device.id,
            add,
            remove: change.remove,
            deletes_account: change.deletes_account,
        };
        let request = RecoveryRequest {
            change: asked,
            enrolments,
            created_at: self.now,
        };
        let advice = "another device has just changed the same recovery method; look at the status, and try again";
        ensure(own.can_grant(&request), ErrorKind::Busy, advice)?;

        let mut opening = OpenRequest {
            request: request.sign(&self.me.device.signing),
            ..OpenRequest::default()
        };
        if let Some(keys) = request.new_holder() {
            // Whichever ended first would void the other, whose owner would keep a worthless sheet.
            let mut rivals = self
                .pending_methods(&own)?
                .into_iter()
                .filter(|it| it.device != self.me.device.id);
            let advice =
                "another device has asked for the same change; wait for that, or cancel it first";
            ensure(
                rivals.all(|rival| rival.keys.kind() != keys.kind()),
                ErrorKind::NotAllowed,
                advice,
            )?;

            let generation = own.current_generation().id;
            let key = self.person_key(generation)?.ok_or_else(Error::busy)?;
            opening.person_box =
                Some(key.box_to_pending(own.id(), generation, &keys, &self.me.device));
            opening.escrow = change.escrows.into_iter().next();
        }
        Ok(opening)
    }

    /// A box of the current generation for each pending method of which the server has an older
    /// one, or none.
    fn requests_to_supply(&self) -> Result<Vec<SupplyRequest>> {
        let own = self.own()?;
        let generation = own.current_generation().id;
        let mut supplies = Vec::new();
        for pending in self
            .pending_methods(&own)?
            .into_iter()
            .filter(|pending| pending.boxed != Some(generation))
        {
            // A format 1 device left no envelope with the server, and only that device has it.
            let escrow = self
                .get(state::REQUEST_ESCROW)?
                .filter(|_| pending.device == self.me.device.id);
            if let Some(key) = self.person_key(generation)?
                && (pending.boxed.is_some() || escrow.is_some())
            {
                let person_box =
                    key.box_to_pending(own.id(), generation, &pending.keys, &self.me.device);
                supplies.push(SupplyRequest { person_box, escrow });
            }
        }
        Ok(supplies)
    }
}

impl Client {
    pub(super) async fn check_has_not_asked(&self) -> Result<()> {
        let has_asked = self.read(|tx| tx.get(state::REQUEST)).await?.is_some();
        let advice = "this device has a change pending already; wait for that, or cancel it first";
        ensure(!has_asked, ErrorKind::NotAllowed, advice)
    }

    pub(super) async fn open_request(&self, change: Change) -> Result<RecoveryOutcome> {
        self.check_has_not_asked().await?;
        for _ in 0..MOST_CONFLICTS {
            self.heal_generation().await?;
            let change = change.clone();
            let opening = self.read(|tx| tx.plan_request(change)).await?;
            match self.call(&opening).await {
                Err(error) if error.is(RefusalCode::Conflict) => self.refresh_account().await?,
                Err(error) => return Err(error),
                Ok(pending) => {
                    let ready_at = time(pending.ready_at);
                    self.write(move |tx| tx.keep_own_request(&opening, &pending))
                        .await?;
                    return Ok(RecoveryOutcome::Pending { ready_at });
                }
            }
        }
        Err(Error::busy())
    }

    /// Cancels every pending change of recovery, whichever device asked. A new sheet that was
    /// waiting is then void.
    pub async fn cancel_recovery_changes(&self) -> Result<()> {
        self.refresh_account().await?;
        let cancelled = self.call(&CancelRequests { device: None }).await;
        let advice = "no change of recovery is pending";
        cancelled
            .map_err(|error| error.explain(RefusalCode::NotFound, ErrorKind::NotFound, advice))?;
        self.write(|tx| tx.note_all_cancelled()).await?;
        self.refresh_account().await?;
        self.settle().await
    }

    /// Cancels again what a rollback has brought back, and keeps each pending method's key current.
    pub(crate) async fn tend_requests(&self) -> Result<()> {
        let (revived, supplies): (Vec<HolderId>, _) = self
            .read(|tx| Ok((tx.revived_requests()?, tx.requests_to_supply()?)))
            .await?;
        if revived.is_empty() && supplies.is_empty() {
            return Ok(());
        }
        for device in revived {
            tolerate(
                self.call(&CancelRequests {
                    device: Some(device),
                })
                .await,
            )?;
        }
        for supply in supplies {
            match self.call(&supply).await {
                // The key has changed again, and the next catch-up supplies that one.
                Err(error) if error.is(RefusalCode::Conflict) => {}
                outcome => tolerate(outcome)?,
            }
        }
        self.refresh_account().await
    }

    /// Writes the link that this device asked for, from its own record, if the wait is over.
    /// Returns whether it did.
    pub(crate) async fn complete_request(&self) -> Result<bool> {
        let Some(signed) = self.read(|tx| tx.get(state::REQUEST)).await? else {
            return Ok(false);
        };
        let release = match self.call(&ReleaseRequest {}).await {
            Err(error) if error.is(RefusalCode::NotReady) => return Ok(false),
            // The account's state says what became of it, and the user is told.
            Err(error) if error.is(RefusalCode::NotFound) => {
                return self.refresh_account().await.map(|()| false);
            }
            release => release?,
        };
        self.refresh_account().await?;

        let escrow = self.read(|tx| tx.get(state::REQUEST_ESCROW)).await?;
        let request = signed.unverified::<RecoveryRequest>().unwrap_or_default();
        let change = Change {
            add: request
                .enrolments
                .iter()
                .map(|enrolment| (enrolment.clone(), None))
                .collect(),
            escrows: Vec::from_iter(escrow.clone()),
            remove: request.change.remove.clone(),
            deletes_account: request.change.deletes_account,
            release: None,
        };
        let (asked, own_record) = (request.clone(), signed.clone());
        let written = self.extend_account(self.as_device(), move |tx, own| {
            let still_stands =
                tx.get(state::REQUEST)?.as_ref() == Some(&own_record) && own.can_grant(&asked);
            // With no recovery method the link is not guarded, and has only waited for a hold to
            // end.
            let release = own.has_recovery().then(|| release.clone());
            Ok(still_stands.then(|| Change {
                release,
                ..change.clone()
            }))
        });
        match written.await {
            // It was cancelled or put off at the last moment.
            Err(error)
                if error.kind() == ErrorKind::NotAllowed || error.is(RefusalCode::NotReady) =>
            {
                return self.refresh_account().await.map(|()| false);
            }
            outcome => outcome?,
        }
        if !self
            .write(move |tx| tx.forget_request_if_granted(&signed))
            .await?
        {
            return Ok(false);
        }

        // The code is no longer here to open it with, so the stored envelope is compared with the
        // device's own.
        if let Some(lookup) = escrow
            .as_ref()
            .and_then(|escrow| escrow.unverified::<Escrow>().ok()?.lookup)
            && Some(self.call(&FindEscrow { lookup }).await?.escrow) != escrow
        {
            return Err(Error::tampered(
                "the server did not store the new code's envelope as it was sent",
            ));
        }
        if request.change.deletes_account {
            self.erase_with_account().await?;
        } else {
            self.settle().await?;
        }
        Ok(true)
    }
}
