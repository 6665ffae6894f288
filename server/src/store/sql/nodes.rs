//! Which devices are online at which node, and clearing up after time and after nodes that died.

use async_trait::async_trait;
use heirloom_protocol::{DAY, Micros, SECOND, limits};

use super::Sql;
use crate::{
    failure::Outcome,
    store::{
        Caller, Device, Nodes,
        engine::{many, run, values},
    },
};

/// What has expired is kept this much longer, since nodes' clocks differ.
const SKEW: Micros = 600 * SECOND;
/// A fan-out that has waited this long is no longer left to the node that accepted it.
const ABANDONED: Micros = 2 * SECOND;

#[async_trait]
impl Nodes for Sql {
    async fn renew_node(&self, node: i64, lease: Micros) -> Outcome<bool> {
        let values = values![node, self.core.clock.now() + lease];
        let was_known = self
            .core
            .execute("UPDATE nodes SET alive_until = ?2 WHERE key = ?1", &values)
            .await?
            > 0;
        if !was_known {
            self.core
                .execute(
                    "INSERT INTO nodes (key, alive_until) VALUES (?, ?)",
                    &values,
                )
                .await?;
        }
        Ok(was_known)
    }

    async fn set_sessions(&self, node: i64, changes: &[(Device, bool)]) -> Outcome<()> {
        let setting = self.core.write(|mut write| async move {
            let mut online = Vec::new();
            for &((account, device), is_online) in changes {
                let values = values![account, device, node];
                if is_online {
                    online.push(values);
                } else {
                    run(
                        &mut write.db,
                        "DELETE FROM sessions WHERE account = ? AND device = ? AND node = ?",
                        values,
                    )
                    .await?;
                }
            }
            many(
                &mut write.db,
                "INSERT INTO sessions (account, device, node) {rows} ON CONFLICT DO NOTHING",
                online,
            )
            .await?;
            write.commit().await
        });
        setting.await
    }

    async fn is_online_elsewhere(&self, device: Caller, node: i64) -> Outcome<bool> {
        let sql = "SELECT node FROM sessions CROSS JOIN nodes
            WHERE account = ? AND device = ? AND node != ? AND key = node AND alive_until > ?";
        Ok(!self
            .core
            .select(
                sql,
                &values![device.key, device.holder, node, self.core.clock.now()],
            )
            .await?
            .is_empty())
    }

    async fn finish_fan_outs(&self) -> Outcome<()> {
        while self
            .core
            .drain_older_than(self.core.clock.now() - ABANDONED)
            .await?
            > 0
        {}
        Ok(())
    }

    async fn sweep(&self) -> Outcome<()> {
        let long_ago = values![self.core.clock.now() - SKEW];
        self.core
            .execute("DELETE FROM used_tickets WHERE expires_at < ?", &long_ago)
            .await?;
        self.core
            .execute("DELETE FROM link_steps WHERE expires_at < ?", &long_ago)
            .await?;
        self.core
            .execute("DELETE FROM backups WHERE leased_until < ?", &long_ago)
            .await?;
        let sql = "DELETE FROM invites WHERE uses_left = 0 OR expires_at < ?";
        self.core.execute(sql, &long_ago).await?;
        // An offer that has expired stays as long again, so that a replay cannot renew it at once.
        let a_week_ago = values![self.core.clock.now() - limits::CLAIM_OFFER_LIFETIME];
        self.core
            .execute("DELETE FROM claim_offers WHERE expires_at < ?", &a_week_ago)
            .await?;
        let sql = "DELETE FROM claim_approvals WHERE NOT EXISTS
            (SELECT 1 FROM claim_offers o WHERE o.device = claim_approvals.device)";
        self.core.execute(sql, &[]).await?;
        let a_month_ago = values![self.core.clock.now() - 30 * DAY];
        self.core
            .execute(
                "DELETE FROM passphrase_tries WHERE tried_at < ?",
                &a_month_ago,
            )
            .await?;
        for dead in self
            .core
            .list::<i64>("SELECT key FROM nodes WHERE alive_until < ?", &long_ago)
            .await?
        {
            let forgetting = self.core.write(|mut write| async move {
                run(
                    &mut write.db,
                    "DELETE FROM nodes WHERE key = ?",
                    values![dead],
                )
                .await?;
                run(
                    &mut write.db,
                    "DELETE FROM sessions WHERE node = ?",
                    values![dead],
                )
                .await?;
                write.commit().await
            });
            forgetting.await?;
        }
        Ok(())
    }
}
