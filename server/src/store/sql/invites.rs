//! Invites, of which only the hash is stored.

use async_trait::async_trait;
use heirloom_protocol::{Hash, Micros, wire::RefusalCode};

use super::Sql;
use crate::{
    failure::{Outcome, require},
    store::{
        Invites, StoredInvite,
        engine::{Db, Found, run, values},
    },
};

#[async_trait]
impl Invites for Sql {
    async fn add_invite(&self, invite: &StoredInvite) -> Outcome<()> {
        let sql = "INSERT INTO invites (hash, uses_left, expires_at, label) VALUES (?, ?, ?, ?)";
        let label = invite.label.as_deref();
        let values = values![invite.hash, invite.uses_left, invite.expires_at, label];
        self.core.execute(sql, &values).await.map(drop)
    }

    async fn invites(&self) -> Outcome<Vec<StoredInvite>> {
        let sql = "SELECT hash, uses_left, expires_at, label FROM invites
            WHERE uses_left > 0 AND (expires_at IS NULL OR expires_at > ?)
            ORDER BY COALESCE(expires_at, 0), hash";
        let read = |row: &Found| {
            Ok(StoredInvite {
                hash: row.at(0)?,
                uses_left: row.at(1)?,
                expires_at: row.at(2)?,
                label: row.at(3)?,
            })
        };
        let now = self.core.clock.now();
        let rows = self.core.select(sql, &values![now]).await?;
        rows.iter().map(read).collect()
    }

    async fn remove_invite(&self, hash: Hash) -> Outcome<()> {
        let sql = "DELETE FROM invites WHERE hash = ?";
        self.core.execute(sql, &values![hash]).await.map(drop)
    }
}

/// Takes one use of an invite, or refuses it.
pub(super) async fn spend(db: &mut Db, hash: Hash, now: Micros) -> Outcome<()> {
    let sql = "UPDATE invites SET uses_left = uses_left - 1
        WHERE hash = ? AND uses_left > 0 AND (expires_at IS NULL OR expires_at > ?)";
    let changed = run(db, sql, values![hash, now]).await?;
    require(changed == 1, RefusalCode::BadInvite)
}
