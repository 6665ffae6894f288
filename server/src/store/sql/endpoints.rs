//! Where devices are woken.

use async_trait::async_trait;
use heirloom_protocol::wire::PushEndpoint;

use super::Sql;
use crate::{
    failure::Outcome,
    store::{
        AccountKey, Caller, Endpoints,
        engine::{run, values},
    },
};

#[async_trait]
impl Endpoints for Sql {
    async fn set_endpoint(&self, caller: Caller, endpoint: Option<&PushEndpoint>) -> Outcome<()> {
        let setting = self.core.write(|mut write| async move {
            write.lock_account(caller.key).await?;
            let sql = "DELETE FROM push_endpoints WHERE account = ? AND device = ?";
            run(&mut write.db, sql, values![caller.key, caller.holder]).await?;
            if let Some(endpoint) = endpoint {
                let sql = "INSERT INTO push_endpoints (account, device, endpoint)
                    SELECT account, id, ? FROM holders
                    WHERE account = ? AND id = ? AND is_active = 1";
                run(
                    &mut write.db,
                    sql,
                    values![endpoint, caller.key, caller.holder],
                )
                .await?;
            }
            write.commit().await
        });
        setting.await
    }

    async fn endpoints(&self, accounts: &[AccountKey]) -> Outcome<Vec<(Caller, PushEndpoint)>> {
        let sql = "SELECT a.id, p.device, a.key, p.endpoint FROM push_endpoints p
            CROSS JOIN accounts a
            WHERE p.account {list} AND a.key = p.account AND a.is_suspended = 0";
        let rows = self
            .core
            .select_among(sql, accounts.iter().map(|key| values![*key]).collect())
            .await?;
        rows.iter()
            .map(|row| {
                Ok((
                    Caller {
                        account: row.at(0)?,
                        holder: row.at(1)?,
                        key: row.at(2)?,
                        only_fetches: false,
                    },
                    row.at(3)?,
                ))
            })
            .collect()
    }

    async fn drop_endpoint(&self, device: Caller, endpoint: &PushEndpoint) -> Outcome<()> {
        let sql = "DELETE FROM push_endpoints WHERE account = ? AND device = ? AND endpoint = ?";
        self.core
            .execute(sql, &values![device.key, device.holder, endpoint])
            .await
            .map(drop)
    }
}
