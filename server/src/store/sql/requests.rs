//! Changes of recovery that wait, with the envelopes and boxes of the holders that they add.

use async_trait::async_trait;
use heirloom_protocol::{
    HolderId, Micros, Verified,
    account::AccountChain,
    wire::{CustodyState, HeldRequest, PendingRequest, RecoveryRequest, RefusalCode, Signed},
};

use super::{Sql, Write, claims, custody, journal, log::Pointer};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountKey, Caller, EscrowKey, PendingMethod, Requests,
        engine::{Db, Found, all, column, one, run, values},
    },
};

const HELD: &str = "SELECT r.request, r.ready_at, p.escrow, p.box FROM";

#[async_trait]
impl Requests for Sql {
    async fn open_request(
        &self,
        caller: Caller,
        request: &Verified<RecoveryRequest>,
        ready_at: Micros,
        method: Option<&PendingMethod>,
    ) -> Outcome<()> {
        let opening = self.core.write(|mut write| async move {
            let position = write.lock_account(caller.key).await?;
            // Checked again here, so that a request cannot slip in behind its device's removal.
            let sql = "SELECT 1 FROM holders WHERE account = ? AND id = ? AND is_active = 1";
            one(&mut write.db, sql, values![caller.key, caller.holder])
                .await?
                .ok_or(RefusalCode::DeviceRemoved)?;
            write.end_request(caller.key, caller.holder).await?;
            insert(
                &mut write.db,
                (caller.key, caller.holder),
                request.signed(),
                ready_at,
                method,
            )
            .await?;
            write.commit_requests(caller.key, position).await
        });
        opening.await
    }

    async fn supply_request(
        &self,
        caller: Caller,
        request: &Signed,
        method: &PendingMethod,
    ) -> Outcome<()> {
        let supplying = self.core.write(|mut write| async move {
            let position = write.lock_account(caller.key).await?;
            let sql = "SELECT device FROM requests CROSS JOIN accounts
                WHERE account = ? AND request = ? AND key = account AND generation = ?";
            let device = column(
                &mut write.db,
                sql,
                values![caller.key, request, method.generation],
            )
            .await?
            .pop();
            let device = device.ok_or(RefusalCode::Conflict)?;
            let sql = "DELETE FROM pending_methods WHERE account = ? AND device = ?";
            run(&mut write.db, sql, values![caller.key, device]).await?;
            insert_method(&mut write.db, (caller.key, device), method).await?;
            write.commit_requests(caller.key, position).await
        });
        supplying.await
    }

    async fn cancel_requests(&self, caller: Caller, only: Option<HolderId>) -> Outcome<()> {
        let cancelling = self.core.write(|mut write| async move {
            let position = write.lock_account(caller.key).await?;
            let mut devices = asking_devices(&mut write.db, caller.key).await?;
            devices.retain(|device| only.is_none_or(|only| only == *device));
            let had_claim = claims::cancel(&mut write.db, caller.key, only).await?;
            require(had_claim || !devices.is_empty(), RefusalCode::NotFound)?;
            for device in devices {
                write.end_request(caller.key, device).await?;
            }
            write.commit_requests(caller.key, position).await
        });
        cancelling.await
    }

    async fn pending_method(&self, by: EscrowKey) -> Outcome<Option<HeldRequest>> {
        let joined = "pending_methods p CROSS JOIN requests r
            WHERE r.account = p.account AND r.device = p.device";
        let found = match by {
            EscrowKey::Lookup(lookup) => {
                self.core
                    .select(
                        &format!("{HELD} {joined} AND p.lookup = ?"),
                        &values![lookup],
                    )
                    .await?
            }
            EscrowKey::Holder(account, holder) => {
                let sql = format!(
                    "{HELD} accounts a
                     CROSS JOIN {joined} AND a.id = ? AND p.account = a.key AND p.holder = ?"
                );
                self.core.select(&sql, &values![account, holder]).await?
            }
        };
        found.first().map(read_held).transpose()
    }

    async fn replace_requests(
        &self,
        chain: &AccountChain,
        state: &Verified<CustodyState>,
        wait: Micros,
    ) -> Outcome<()> {
        let replacing = self.core.write(|mut write| async move {
            let sql = "SELECT key FROM accounts WHERE id = ?";
            let account: AccountKey = column(&mut write.db, sql, values![chain.id()])
                .await?
                .pop()
                .ok_or(RefusalCode::NotFound)?;
            let position = write.lock_account(account).await?;
            // Another node may have replayed this state, and served cancellations since.
            let sql = "SELECT held_since FROM custody WHERE account = ? AND replayed_version < ?";
            let Some(held_since) =
                column::<Micros>(&mut write.db, sql, values![account, state.version])
                    .await?
                    .pop()
            else {
                return Ok(());
            };
            let sql = "UPDATE custody SET replayed_version = ? WHERE account = ?";
            run(&mut write.db, sql, values![state.version, account]).await?;

            for device in asking_devices(&mut write.db, account).await? {
                write.end_request(account, device).await?;
            }
            for held in &state.requests {
                let request = held.request.reload::<RecoveryRequest>()?;
                let method = held.escrow.clone().zip(held.person_box.clone());
                let method = method
                    .map(|(escrow, person_box)| PendingMethod::reload(escrow, person_box))
                    .transpose()?;
                if chain.can_grant(&request) {
                    let device = (account, request.change.device);
                    insert(
                        &mut write.db,
                        device,
                        &held.request,
                        held.ready_at,
                        method.as_ref(),
                    )
                    .await?;
                }
            }
            claims::replace(&mut write.db, account, chain, &state.claims).await?;
            let all_held_since: Vec<Micros> =
                column(&mut write.db, "SELECT since FROM hold", []).await?;
            let newest_hold = all_held_since.into_iter().fold(held_since, Micros::max);
            if newest_hold > 0 {
                custody::delay_requests(&mut write.db, account, newest_hold.saturating_add(wait))
                    .await?;
            }
            write.commit_requests(account, position).await
        });
        replacing.await
    }
}

impl Write<'_> {
    pub(super) async fn end_request(
        &mut self,
        account: AccountKey,
        device: HolderId,
    ) -> Outcome<()> {
        run(
            &mut self.db,
            "DELETE FROM requests WHERE account = ? AND device = ?",
            values![account, device],
        )
        .await?;
        let sql = "DELETE FROM pending_methods WHERE account = ? AND device = ?";
        if run(&mut self.db, sql, values![account, device]).await? > 0 {
            self.note_erasure();
        }
        Ok(())
    }

    /// Ends the requests that `chain` could no longer grant, so that no sheet waits for a day that
    /// will not come.
    pub(super) async fn end_requests_overtaken_by(
        &mut self,
        account: AccountKey,
        chain: &AccountChain,
    ) -> Outcome<()> {
        for row in all(
            &mut self.db,
            "SELECT device, request FROM requests WHERE account = ?",
            values![account],
        )
        .await?
        {
            let request = row.at::<Signed>(1)?.reload::<RecoveryRequest>();
            if !request.is_ok_and(|request| chain.can_grant(&request)) {
                self.end_request(account, row.at(0)?).await?;
            }
        }
        Ok(())
    }

    /// Commits a change of the account's requests, for its devices and the journal to hear of.
    pub(super) async fn commit_requests(
        mut self,
        account: AccountKey,
        newest_link: u32,
    ) -> Outcome<()> {
        journal::owe(&mut self.db, account, self.now).await?;
        self.fan_out.log(account, Pointer::account(newest_link));
        self.commit().await
    }
}

async fn asking_devices(db: &mut Db, account: AccountKey) -> Outcome<Vec<HolderId>> {
    column(
        db,
        "SELECT device FROM requests WHERE account = ?",
        values![account],
    )
    .await
}

async fn insert(
    db: &mut Db,
    (account, device): (AccountKey, HolderId),
    request: &Signed,
    ready_at: Micros,
    method: Option<&PendingMethod>,
) -> Outcome<()> {
    let sql = "INSERT INTO requests (account, device, request, ready_at) VALUES (?, ?, ?, ?)";
    run(db, sql, values![account, device, request, ready_at]).await?;
    match method {
        Some(method) => insert_method(db, (account, device), method).await,
        None => Ok(()),
    }
}

async fn insert_method(
    db: &mut Db,
    (account, device): (AccountKey, HolderId),
    method: &PendingMethod,
) -> Outcome<()> {
    let PendingMethod {
        holder,
        lookup,
        escrow,
        generation,
        person_box,
    } = method;
    let sql = "INSERT INTO pending_methods
            (account, device, holder, lookup, escrow, generation, box)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
    let added = run(
        db,
        sql,
        values![
            account,
            device,
            *holder,
            *lookup,
            escrow,
            *generation,
            person_box
        ],
    )
    .await?;
    require(added == 1, RefusalCode::NotAllowed)
}

pub(super) async fn held(db: &mut Db, account: AccountKey) -> Outcome<Vec<HeldRequest>> {
    let sql = format!(
        "{HELD} requests r
         LEFT JOIN pending_methods p ON p.account = r.account AND p.device = r.device
         WHERE r.account = ? ORDER BY r.ready_at"
    );
    all(db, &sql, values![account])
        .await?
        .iter()
        .map(read_held)
        .collect()
}

fn read_held(row: &Found) -> Outcome<HeldRequest> {
    Ok(HeldRequest {
        request: row.at(0)?,
        ready_at: row.at(1)?,
        escrow: row.at(2)?,
        person_box: row.at(3)?,
    })
}

/// The requests as the account's holders see them, with nothing that is held back.
pub(super) async fn pending(db: &mut Db, account: AccountKey) -> Outcome<Vec<PendingRequest>> {
    let sql = "SELECT r.request, r.ready_at, p.generation FROM requests r
        LEFT JOIN pending_methods p ON p.account = r.account AND p.device = r.device
        WHERE r.account = ?";
    let read = |row: &Found| {
        Ok(PendingRequest {
            request: row.at(0)?,
            ready_at: row.at(1)?,
            boxed: row.at(2)?,
        })
    };
    all(db, sql, values![account])
        .await?
        .iter()
        .map(read)
        .collect()
}
