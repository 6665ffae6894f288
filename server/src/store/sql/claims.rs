//! Offers of new devices, guardians' approvals of them, and claims that wait.

use async_trait::async_trait;
use heirloom_protocol::{
    HolderId, Micros, Verified,
    account::{AccountChain, holder_id},
    limits,
    wire::{ApproveClaim, Claim, ClaimApproval, ClaimOffer, HeldClaim, RefusalCode, Signed},
};

use super::{Sql, Write};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountKey, Caller, Claims,
        engine::{Db, Found, all, column, one, run, values},
    },
};

/// Anyone may leave an offer, so past this many the oldest that no guardian has approved make way.
const MOST_OFFERS: u64 = 20_000;
/// An offer that is approved never makes way, so one guardian may approve only so many at a time.
const MOST_APPROVALS: usize = 16;
/// Older cancelled claims are forgotten. One that is sent again then only starts a new wait.
const MOST_CANCELLED: usize = 32;

#[async_trait]
impl Claims for Sql {
    async fn put_claim_offer(&self, offer: &Verified<ClaimOffer>) -> Outcome<Vec<ClaimApproval>> {
        let device = holder_id(&offer.keys);
        if self.claim_offer(device).await?.is_none() {
            self.core
                .write(|write| insert_offer(write, device, offer.signed()))
                .await?;
        }
        let sql = "SELECT a.name, p.box FROM claim_approvals p CROSS JOIN accounts a
            WHERE p.device = ? AND a.key = p.guardian ORDER BY a.name";
        let read = |row: &Found| {
            Ok(ClaimApproval {
                guardian: row.at(0)?,
                boxed_share: row.at(1)?,
            })
        };
        let rows = self.core.select(sql, &values![device]).await?;
        rows.iter().map(read).collect()
    }

    async fn claim_offer(&self, device: HolderId) -> Outcome<Option<Signed>> {
        let sql = "SELECT offer FROM claim_offers WHERE device = ? AND expires_at > ?";
        let values = values![device, self.core.clock.now()];
        Ok(self.core.list(sql, &values).await?.pop())
    }

    async fn approve_claim(&self, caller: Caller, approval: &ApproveClaim) -> Outcome<()> {
        let sql = "DELETE FROM claim_approvals WHERE guardian = ? AND device NOT IN (
            SELECT p.device FROM claim_approvals p CROSS JOIN claim_offers o
            WHERE p.guardian = ? AND o.device = p.device ORDER BY o.expires_at DESC LIMIT ?)";
        let values = values![caller.key, caller.key, MOST_APPROVALS - 1];
        self.core.execute(sql, &values).await?;
        let sql = "INSERT INTO claim_approvals (device, guardian, box) VALUES (?, ?, ?)
            ON CONFLICT (device, guardian) DO UPDATE SET box = excluded.box";
        let values = values![approval.device, caller.key, &approval.boxed_share];
        self.core.execute(sql, &values).await.map(drop)
    }

    async fn put_claim(&self, claim: &Verified<Claim>, ready_at: Micros) -> Outcome<HeldClaim> {
        self.core
            .write(|write| put_claim(write, claim, ready_at))
            .await
    }
}

async fn insert_offer(mut write: Write<'_>, device: HolderId, offer: &Signed) -> Outcome<()> {
    let db = &mut write.db;
    let count = column::<u64>(db, "SELECT COUNT(*) FROM claim_offers", []).await?;
    if count[0] >= MOST_OFFERS {
        let sql = "DELETE FROM claim_offers WHERE device IN (
            SELECT device FROM claim_offers WHERE device NOT IN (SELECT device FROM claim_approvals)
            ORDER BY expires_at LIMIT 100)";
        require(run(db, sql, []).await? > 0, RefusalCode::Unavailable)?;
    }
    let sql = "INSERT INTO claim_offers (device, offer, expires_at) VALUES (?, ?, ?)
        ON CONFLICT DO NOTHING";
    let expires_at = write.now + limits::CLAIM_OFFER_LIFETIME;
    run(db, sql, values![device, offer, expires_at]).await?;
    write.commit().await
}

async fn put_claim(
    mut write: Write<'_>,
    claim: &Verified<Claim>,
    ready_at: Micros,
) -> Outcome<HeldClaim> {
    let device = holder_id(&claim.keys);
    let sql = "SELECT key FROM accounts WHERE id = ?";
    let account: AccountKey = column(&mut write.db, sql, values![claim.account])
        .await?
        .pop()
        .ok_or(RefusalCode::NotFound)?;
    let position = write.lock_account(account).await?;
    let db = &mut write.db;
    // Checked again here, so that a claim cannot slip in behind its set's removal.
    let sql = "SELECT 1 FROM holders WHERE account = ? AND id = ? AND is_active = 1";
    one(db, sql, values![account, claim.holder])
        .await?
        .ok_or(RefusalCode::WrongSecret)?;
    let sql = "SELECT claim, ready_at, is_cancelled FROM claims WHERE account = ? AND device = ?";
    if let Some(stored) = one(db, sql, values![account, device]).await? {
        return read_held(&stored);
    }

    let sql = "SELECT COUNT(*) FROM claims WHERE account = ? AND holder = ? AND is_cancelled = 0";
    let waiting = column::<usize>(db, sql, values![account, claim.holder]).await?;
    require(waiting[0] < limits::CLAIMS, RefusalCode::TooLarge)?;
    let sql = "SELECT device FROM claims WHERE account = ? AND is_cancelled = 1
        ORDER BY ready_at DESC";
    let cancelled: Vec<HolderId> = column(db, sql, values![account]).await?;
    for forgotten in cancelled.into_iter().skip(MOST_CANCELLED) {
        let sql = "DELETE FROM claims WHERE account = ? AND device = ?";
        run(db, sql, values![account, forgotten]).await?;
    }

    let held = HeldClaim {
        claim: claim.signed().clone(),
        ready_at,
        is_cancelled: false,
    };
    insert(db, account, claim, &held).await?;
    write.fan_out.ring(account);
    write.commit_requests(account, position).await?;
    Ok(held)
}

async fn insert(db: &mut Db, account: AccountKey, claim: &Claim, held: &HeldClaim) -> Outcome<()> {
    let sql = "INSERT INTO claims (account, device, holder, claim, ready_at, is_cancelled)
        VALUES (?, ?, ?, ?, ?, ?)";
    let values = values![
        account,
        holder_id(&claim.keys),
        claim.holder,
        &held.claim,
        held.ready_at,
        held.is_cancelled
    ];
    run(db, sql, values).await.map(drop)
}

/// The cancelled ones too.
pub(super) async fn held(db: &mut Db, account: AccountKey) -> Outcome<Vec<HeldClaim>> {
    let sql = "SELECT claim, ready_at, is_cancelled FROM claims WHERE account = ?
        ORDER BY ready_at";
    let rows = all(db, sql, values![account]).await?;
    rows.iter().map(read_held).collect()
}

fn read_held(row: &Found) -> Outcome<HeldClaim> {
    Ok(HeldClaim {
        claim: row.at(0)?,
        ready_at: row.at(1)?,
        is_cancelled: row.at(2)?,
    })
}

/// Cancels the claim of one device, or all. Returns whether there was any.
pub(super) async fn cancel(
    db: &mut Db,
    account: AccountKey,
    only: Option<HolderId>,
) -> Outcome<bool> {
    let sql = "UPDATE claims SET is_cancelled = 1 WHERE account = ? AND is_cancelled = 0";
    let cancelled = match only {
        Some(device) => {
            run(
                db,
                &format!("{sql} AND device = ?"),
                values![account, device],
            )
            .await?
        }
        None => run(db, sql, values![account]).await?,
    };
    Ok(cancelled > 0)
}

/// Ends a claim because its device is let in. It fails if the claim was cancelled or put off at the
/// last moment.
pub(super) async fn complete(
    db: &mut Db,
    account: AccountKey,
    device: HolderId,
    now: Micros,
) -> Outcome<()> {
    let sql = "DELETE FROM claims
        WHERE account = ? AND device = ? AND is_cancelled = 0 AND ready_at <= ?";
    let ended = run(db, sql, values![account, device, now]).await?;
    require(ended == 1, RefusalCode::NotAllowed)
}

/// Takes the journal's claims in place of the account's.
pub(super) async fn replace(
    db: &mut Db,
    account: AccountKey,
    chain: &AccountChain,
    claims: &[HeldClaim],
) -> Outcome<()> {
    run(db, "DELETE FROM claims WHERE account = ?", values![account]).await?;
    for held in claims {
        if let Ok(claim) = chain.check_claim(&held.claim)
            && chain.holder(holder_id(&claim.keys)).is_none()
        {
            insert(db, account, &claim, held).await?;
        }
    }
    Ok(())
}
