//! The account's pending changes of recovery, as the server shows them, and telling the user when
//! one comes or goes.

use heirloom_protocol::{
    Hash, HolderId, Micros,
    account::{AccountChain, holder_id, link_hash},
    wire::{
        Enrolment, HolderKeys, HolderKind, OpenRequest, PendingRequest, RecoveryRequest, Signed,
    },
};

use crate::{
    NoticeKind, PendingChange, Result,
    model::time,
    store::{Tx, row_struct, state},
};

row_struct! {
    struct StoredRequest {
        device: HolderId,
        request: Signed,
        ready_at: Micros,
        boxed: Option<Hash>,
    }
}

impl StoredRequest {
    /// It passed its check before it was stored.
    fn stated(&self) -> RecoveryRequest {
        self.request.unverified().unwrap_or_default()
    }
}

/// A recovery method that a request adds.
pub(crate) struct PendingMethod {
    /// The device that asked.
    pub(crate) device: HolderId,
    pub(crate) keys: HolderKeys,
    /// The generation that the server holds for it.
    pub(crate) boxed: Option<Hash>,
}

fn describe_change(own: &AccountChain, request: &RecoveryRequest) -> String {
    let added: Vec<_> = request
        .enrolments
        .iter()
        .flat_map(Signed::unverified::<Enrolment>)
        .map(|it| it.keys.kind())
        .collect();
    let removed: Vec<_> = request
        .change
        .remove
        .iter()
        .filter_map(|id| own.holder(*id))
        .map(|holder| holder.kind)
        .collect();
    let mut parts = Vec::new();
    if request.change.deletes_account {
        parts.push("delete the account".to_owned());
    }
    for (kind, name) in [
        (HolderKind::Code, "recovery code"),
        (HolderKind::Passphrase, "passphrase"),
    ] {
        match (added.contains(&kind), removed.contains(&kind)) {
            (true, true) => parts.push(format!("replace the {name}")),
            (true, false) => parts.push(format!("add a {name}")),
            (false, true) => parts.push(format!("remove the {name}")),
            (false, false) => {}
        }
    }
    parts.join(" and ")
}

fn is_granted(own: &AccountChain, request: &RecoveryRequest) -> bool {
    let change = &request.change;
    change.deletes_account == own.is_deleted()
        && change.add.iter().all(|id| own.holder(*id).is_some())
        && change
            .remove
            .iter()
            .all(|id| own.holder(*id).is_some_and(|holder| !holder.is_active()))
}

impl Tx<'_> {
    fn stored_requests(&self) -> Result<Vec<StoredRequest>> {
        self.all(
            &format!(
                "SELECT {} FROM requests ORDER BY ready_at",
                StoredRequest::COLUMNS
            ),
            &[],
        )
    }

    fn is_cancelled(&self, request: &Signed) -> Result<bool> {
        self.any(
            "SELECT 1 FROM cancelled_requests WHERE hash = ?",
            &[&link_hash(request)],
        )
    }

    pub(crate) fn pending_changes(&self) -> Result<Vec<PendingChange>> {
        let own = self.own()?;
        let mut pending = Vec::new();
        for stored in self.stored_requests()? {
            let request = stored.stated();
            if own.can_grant(&request) {
                pending.push(PendingChange {
                    device: stored.device,
                    what: describe_change(&own, &request),
                    ready_at: time(stored.ready_at),
                    adds_code: request
                        .new_holder()
                        .is_some_and(|keys| keys.kind() == HolderKind::Code),
                    needs_device: stored.boxed.is_none(),
                });
            }
        }
        Ok(pending)
    }

    /// The methods to which the person key of `chain` may be boxed. A removed device's request gets
    /// nothing.
    pub(crate) fn pending_methods(&self, chain: &AccountChain) -> Result<Vec<PendingMethod>> {
        let mut methods = Vec::new();
        for stored in self.stored_requests()? {
            let request = stored.stated();
            if let Some(keys) = request.new_holder()
                && chain.can_grant(&request)
                && !self.is_cancelled(&stored.request)?
            {
                methods.push(PendingMethod {
                    device: stored.device,
                    keys,
                    boxed: stored.boxed,
                });
            }
        }
        Ok(methods)
    }

    pub(crate) fn note_boxed(&self, method: HolderId, generation: Hash) -> Result<()> {
        for stored in self.stored_requests()? {
            if stored.boxed.is_some()
                && stored
                    .stated()
                    .new_holder()
                    .is_some_and(|keys| holder_id(&keys) == method)
            {
                self.run(
                    "UPDATE requests SET boxed = ? WHERE device = ?",
                    &[&generation, &stored.device],
                )?;
            }
        }
        Ok(())
    }

    /// The devices whose requests the server shows although they were cancelled.
    pub(crate) fn revived_requests(&self) -> Result<Vec<HolderId>> {
        let mut devices = Vec::new();
        for stored in self.stored_requests()? {
            if self.is_cancelled(&stored.request)? {
                devices.push(stored.device);
            }
        }
        Ok(devices)
    }

    /// When this device first saw `device` ask to delete the account, if that request was still
    /// pending when it last looked.
    pub(crate) fn deletion_pending_since(&self, device: HolderId) -> Result<Option<Micros>> {
        let found = self.one::<(Signed, Option<Micros>)>(
            "SELECT request, seen_at FROM requests WHERE device = ?",
            &[&device],
        )?;
        let Some((request, seen_at)) = found else {
            return Ok(None);
        };
        let deletes = request
            .unverified::<RecoveryRequest>()
            .is_ok_and(|it| it.change.deletes_account);
        Ok(if deletes && !self.is_cancelled(&request)? {
            seen_at
        } else {
            None
        })
    }

    fn store_request(&self, device: HolderId, pending: &PendingRequest) -> Result<()> {
        let sql = "INSERT INTO requests (device, request, ready_at, boxed, seen_at) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET seen_at = IIF(request = ?2, COALESCE(seen_at, ?5), ?5), request = ?2, ready_at = ?3, boxed = ?4";
        self.run(
            sql,
            &[
                &device,
                &pending.request,
                &pending.ready_at,
                &pending.boxed,
                &self.now,
            ],
        )
        .map(drop)
    }

    pub(crate) fn keep_own_request(
        &self,
        opening: &OpenRequest,
        pending: &PendingRequest,
    ) -> Result<()> {
        self.forget_own_request()?;
        self.store_request(
            self.me.device.id,
            &PendingRequest {
                request: opening.request.clone(),
                ..pending.clone()
            },
        )?;
        if let Some(escrow) = &opening.escrow {
            self.set(state::REQUEST_ESCROW, escrow)?;
        }
        self.set(state::REQUEST, &opening.request)
    }

    fn forget_own_request(&self) -> Result<()> {
        self.run(
            "DELETE FROM requests WHERE device = ?",
            &[&self.me.device.id],
        )?;
        self.clear(state::REQUEST_ESCROW)?;
        self.clear(state::REQUEST)
    }

    /// Returns whether the account's chain has what this device's `request` asked for.
    pub(crate) fn forget_request_if_granted(&self, request: &Signed) -> Result<bool> {
        let is_granted = is_granted(&*self.own()?, &request.unverified().unwrap_or_default());
        if is_granted && self.get(state::REQUEST)?.as_ref() == Some(request) {
            self.forget_own_request()?;
        }
        Ok(is_granted)
    }

    /// The server has acknowledged this device's cancellation of every request.
    pub(crate) fn note_all_cancelled(&self) -> Result<()> {
        for stored in self.stored_requests()? {
            self.note_cancelled(&stored)?;
        }
        self.forget_own_request()
    }

    fn note_cancelled(&self, stored: &StoredRequest) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO cancelled_requests (hash) VALUES (?)",
            &[&link_hash(&stored.request)],
        )?;
        // A backup may have that box for ever, and the void sheet may be anywhere.
        stored.boxed.map_or(Ok(()), |generation| {
            self.set(state::EXPOSED_GENERATION, &generation)
        })
    }

    /// Takes the server's list. `mine` is this device's own request as of before the server was
    /// asked, if that is known.
    pub(super) fn set_requests(
        &self,
        own: &AccountChain,
        shown: &[PendingRequest],
        mine: Option<Signed>,
    ) -> Result<()> {
        let is_shown = |request: &Signed| shown.iter().any(|pending| pending.request == *request);
        for ended in self
            .stored_requests()?
            .into_iter()
            .filter(|stored| !is_shown(&stored.request))
        {
            self.run("DELETE FROM requests WHERE device = ?", &[&ended.device])?;
            let past = format!(
                "{} It has ended since.",
                self.describe_request(own, &ended.stated())?
            );
            let subject = link_hash(&ended.request);
            self.retire_notice(
                subject,
                NoticeKind::RecoveryRequested,
                (NoticeKind::RequestEnded, past),
            )?;
        }

        for pending in shown {
            let Ok(request) = own.check_request(&pending.request) else {
                continue;
            };
            self.store_request(request.change.device, pending)?;
            if request.change.device != self.me.device.id && !self.is_cancelled(&pending.request)? {
                let advice = "If that was not you, cancel it and remove the device now.";
                let message = format!("{} {advice}", self.describe_request(own, &request)?);
                self.notify(
                    link_hash(&pending.request),
                    NoticeKind::RecoveryRequested,
                    message,
                )?;
            }
        }

        match mine.filter(|mine| !is_shown(mine)) {
            Some(mine) if self.get(state::REQUEST)?.as_ref() == Some(&mine) => {
                self.note_own_request_ended(own, &mine)
            }
            _ => Ok(()),
        }
    }

    fn note_own_request_ended(&self, own: &AccountChain, signed: &Signed) -> Result<()> {
        self.forget_own_request()?;
        let request = signed.unverified::<RecoveryRequest>().unwrap_or_default();
        if is_granted(own, &request) {
            return Ok(());
        }
        self.run(
            "INSERT OR IGNORE INTO cancelled_requests (hash) VALUES (?)",
            &[&link_hash(signed)],
        )?;
        let void = match request.new_holder().map(|keys| keys.kind()) {
            Some(HolderKind::Code) => {
                "The new recovery code and its sheet are void, and will never work."
            }
            Some(_) => "The new passphrase will never work.",
            None => "It will not happen.",
        };
        let what = describe_change(own, &request);
        let message = format!(
            "This device's request to {what} was cancelled, overtaken or lost. {void} Ask again if you still want it."
        );
        self.notify(link_hash(signed), NoticeKind::RequestEnded, message)
    }

    fn describe_request(&self, own: &AccountChain, request: &RecoveryRequest) -> Result<String> {
        let who = self.describe_holder(own, request.change.device)?;
        Ok(format!(
            "A request came from {who} to {}.",
            describe_change(own, request)
        ))
    }
}
