//! Where devices are woken.

use async_trait::async_trait;
use heirloom_protocol::{AccountId, wire::PushEndpoint};

use super::{
    Sqlite,
    sql::{Columns, many, run, values},
};
use crate::{
    failure::Outcome,
    store::{Caller, Endpoints},
};

#[async_trait]
impl Endpoints for Sqlite {
    async fn set_endpoint(&self, caller: Caller, endpoint: Option<&PushEndpoint>) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        run(
            &mut write.db,
            "DELETE FROM push_endpoints WHERE account = ? AND device = ?",
            values![caller.key, caller.holder],
        )
        .await?;
        let sql = "INSERT INTO push_endpoints SELECT account, id, ?1 FROM holders
                   WHERE account = ?2 AND id = ?3 AND is_active AND ?1 IS NOT NULL";
        run(&mut write.db, sql, values![endpoint, caller.key, caller.holder]).await?;
        write.commit().await
    }

    async fn endpoints(&self, accounts: &[AccountId]) -> Outcome<Vec<(Caller, PushEndpoint)>> {
        let sql =
            "SELECT a.id, p.device, a.key, p.endpoint FROM accounts a CROSS JOIN push_endpoints p ON p.account = a.key
                   WHERE a.id IN ({rows}) AND NOT a.is_suspended";
        let rows = many(&mut *self.reader().await?, sql, accounts.iter().map(|id| values![*id]).collect()).await?;
        rows.iter()
            .map(|row| Ok((Caller { account: row.at(0)?, holder: row.at(1)?, key: row.at(2)? }, row.at(3)?)))
            .collect()
    }

    async fn drop_endpoint(&self, device: Caller, endpoint: &PushEndpoint) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = "DELETE FROM push_endpoints WHERE account = ? AND device = ? AND endpoint = ?";
        run(&mut write.db, sql, values![device.key, device.holder, endpoint]).await?;
        write.commit().await
    }
}
