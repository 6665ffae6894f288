//! Dropping the old entries of logs. They are only pointers, so no message goes with them.
//!
//! An entry has no time. Each trim notes where the log ends, and the next one drops all before that.

use heirloom_protocol::{DAY, Micros};

use super::{Core, log::FIRST_LASTING_KIND};
use crate::{
    failure::Outcome,
    store::{
        AccountKey,
        engine::{run, values},
    },
};

/// An entry is kept for at least this long, and for at most twice as long.
const INTERVAL: Micros = 90 * DAY;
const ENTRIES_PER_STEP: u64 = 5000;

/// Returns whether any log was due.
pub(super) async fn trim_some(core: &Core) -> Outcome<bool> {
    let now = core.clock.now();
    let sql = "SELECT key, trim_before, trim_at FROM accounts WHERE trim_at <= ? LIMIT 100";
    let due = core.select(sql, &values![now]).await?;
    for row in &due {
        let account = row.at(0)?;
        drop_before(core, account, row.at(1)?).await?;
        // Of two nodes that trim the same log, only the first moves the mark.
        let sql = "UPDATE accounts SET trim_at = ?1,
                trim_before = COALESCE((SELECT number FROM log_heads WHERE account = ?2), 0)
            WHERE key = ?2 AND trim_at = ?3";
        let values = values![now + INTERVAL, account, row.at::<Micros>(2)?];
        core.execute(sql, &values).await?;
    }
    Ok(!due.is_empty())
}

/// The number of the oldest entry that the log still has.
pub(super) const FIRST_NUMBER: &str =
    "SELECT number FROM log WHERE account = ? ORDER BY number LIMIT 1";

/// Each step is a short transaction, so a long log holds up no send.
async fn drop_before(core: &Core, account: AccountKey, kept: u64) -> Outcome<()> {
    let first = core.list(FIRST_NUMBER, &values![account]).await?.pop();
    let mut first: u64 = first.unwrap_or(kept);
    while first < kept {
        let end = kept.min(first + ENTRIES_PER_STEP);
        let step = core.write(|mut write| async move {
            let sql = "INSERT INTO lasting_entries
                    (account, number, tag, kind, conversation, seq, detail)
                SELECT account, number, tag, kind, conversation, seq, detail FROM log
                WHERE account = ? AND number < ? AND kind >= ? ON CONFLICT DO NOTHING";
            run(
                &mut write.db,
                sql,
                values![account, end, FIRST_LASTING_KIND],
            )
            .await?;
            let sql = "DELETE FROM log WHERE account = ? AND number < ?";
            run(&mut write.db, sql, values![account, end]).await?;
            write.commit().await
        });
        step.await?;
        first = end;
    }
    Ok(())
}
