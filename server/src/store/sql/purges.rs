//! Dropping what a deleted account leaves, but for what a living member needs: its chain, and what
//! it sent to others.
//!
//! Each step is a short transaction that can be run again, so a large account holds up no send.

use heirloom_protocol::AccountId;

use super::{Core, log::Pointer};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, ConversationKey,
        engine::{self, values},
    },
};

const ROWS_PER_STEP: u64 = 5000;

pub(super) async fn run(core: &Core, account: AccountKey) -> Outcome<()> {
    let sql = "SELECT DISTINCT conversation FROM spans WHERE account = ?";
    for conversation in core.list::<ConversationKey>(sql, &values![account]).await? {
        let sql = "SELECT s.account FROM spans s CROSS JOIN accounts a
            WHERE s.conversation = ? AND a.key = s.account AND a.generation_position >= 0 LIMIT 1";
        if core.select(sql, &values![conversation]).await?.is_empty() {
            drop_conversation(core, conversation).await?;
        } else {
            let own = [
                "DELETE FROM epoch_boxes WHERE conversation = ?1 AND account = ?2",
                "DELETE FROM markers WHERE conversation = ?1 AND account = ?2",
            ];
            run_together(core, &own, &values![conversation, account]).await?;
            tell_members(core, conversation, account).await?;
        }
    }

    let newest = core
        .list::<u64>(
            "SELECT number FROM log_heads WHERE account = ?",
            &values![account],
        )
        .await?
        .pop();
    drop_in_steps(
        core,
        "DELETE FROM log WHERE account = ? AND number <= ?",
        account.into(),
        newest.unwrap_or(0),
    )
    .await?;
    let own = [
        "UPDATE blobs SET expires_at = 0 WHERE account = ?1 AND conversation IS NULL",
        "DELETE FROM person_boxes WHERE account = ?1",
        "DELETE FROM lasting_entries WHERE account = ?1",
        "DELETE FROM marks WHERE account = ?1",
        "DELETE FROM undeletions WHERE account = ?1",
        "DELETE FROM blocks WHERE account = ?1",
        "DELETE FROM additions WHERE account = ?1",
        "DELETE FROM inbox WHERE account = ?1",
        "DELETE FROM passphrase_tries WHERE account = ?1",
        "DELETE FROM allowances WHERE account = ?1",
        "UPDATE holders SET last_seen = 0 WHERE account = ?1",
        "DELETE FROM purges WHERE account = ?1",
    ];
    run_together(core, &own, &values![account]).await
}

/// Has everyone in a chat with this account fetch its chain.
pub(super) async fn tell_every_chat(core: &Core, account: AccountId) -> Outcome<()> {
    let sql = "SELECT s.conversation, s.account FROM accounts a CROSS JOIN spans s
        WHERE a.id = ? AND s.account = a.key AND s.last_seq IS NULL";
    for row in core.select(sql, &values![account]).await? {
        tell_members(core, row.at(0)?, row.at(1)?).await?;
    }
    Ok(())
}

/// Tells the living members, if the deleted account is still one of the conversation's. It may have
/// been a group's only admin, and then one of them has to write the link that names another.
async fn tell_members(
    core: &Core,
    conversation: ConversationKey,
    deleted: AccountKey,
) -> Outcome<()> {
    let telling = core.write(|mut write| async move {
        let sql = "SELECT m.account FROM members d CROSS JOIN members m CROSS JOIN accounts a
            WHERE d.conversation = ? AND d.account = ? AND m.conversation = d.conversation
                AND a.key = m.account AND a.generation_position >= 0";
        let living: Vec<AccountKey> =
            engine::column(&mut write.db, sql, values![conversation, deleted]).await?;
        if !living.is_empty() {
            write
                .fan_out
                .tell(living, Pointer::member_deleted(conversation));
        }
        write.commit().await
    });
    telling.await
}

/// Its row stays, emptied, so that its key is not given to another and a report can still name it.
async fn drop_conversation(core: &Core, conversation: ConversationKey) -> Outcome<()> {
    let sql = "SELECT last_seq FROM conversations WHERE key = ?";
    let last_seq = core
        .list::<u64>(sql, &values![conversation])
        .await?
        .pop()
        .unwrap_or(0);
    drop_in_steps(
        core,
        "DELETE FROM messages WHERE conversation = ? AND seq <= ?",
        conversation.into(),
        last_seq,
    )
    .await?;
    let rest = [
        "UPDATE conversations SET length = 0, member_count = 0, last_seq = 0, is_stale = 1
         WHERE key = ?1",
        "UPDATE blobs SET expires_at = 0 WHERE conversation = ?1",
        "DELETE FROM conversation_links WHERE conversation = ?1",
        "DELETE FROM epoch_boxes WHERE conversation = ?1",
        "DELETE FROM markers WHERE conversation = ?1",
        "DELETE FROM members WHERE conversation = ?1",
        "DELETE FROM spans WHERE conversation = ?1",
    ];
    run_together(core, &rest, &values![conversation]).await
}

/// `sql` deletes the rows of `key` up to a number.
async fn drop_in_steps(core: &Core, sql: &str, key: engine::Value, highest: u64) -> Outcome<()> {
    for step in 1..=highest.div_ceil(ROWS_PER_STEP) {
        run_together(core, &[sql], &values![key.clone(), step * ROWS_PER_STEP]).await?;
    }
    Ok(())
}

async fn run_together(core: &Core, statements: &[&str], values: &[engine::Value]) -> Outcome<()> {
    let running = core.write(|mut write| async move {
        for sql in statements {
            engine::run(&mut write.db, sql, values).await?;
        }
        write.note_erasure();
        write.commit().await
    });
    running.await
}
