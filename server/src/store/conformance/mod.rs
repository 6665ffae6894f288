//! What every store must do. The cases are generic; the macro at the end only lists them for each
//! engine.

mod messages;
mod races;
mod stage;
mod tail;

use std::sync::Arc;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::{Sharing, Store};
use crate::{DatabaseLocation, live::Sessions};

async fn open_twice(location: DatabaseLocation) -> [Box<dyn Store>; 2] {
    let open = || {
        super::open(
            &location,
            Sharing::Shared,
            Default::default(),
            Arc::new(Sessions::default()),
        )
    };
    [open().await.unwrap(), open().await.unwrap()]
}

/// A new database on the PostgreSQL or CockroachDB that the environment names.
pub(super) async fn fresh_postgres_url() -> url::Url {
    let url = std::env::var("HEIRLOOM_TEST_POSTGRES")
        .expect("HEIRLOOM_TEST_POSTGRES is not set; run this through .ci/services");
    let name = format!("test_{}", fastrand::u64(..));
    let mut db = PgConnection::connect(&url).await.unwrap();
    db.execute(AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .await
        .unwrap();
    let mut url = url::Url::parse(&url).unwrap();
    url.set_path(&name);
    url
}

async fn fresh_postgres() -> DatabaseLocation {
    DatabaseLocation::parse(fresh_postgres_url().await.as_str()).unwrap()
}

macro_rules! store_suite {
    ($($module:ident::$case:ident,)*) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $case() {
                let folder = tempfile::tempdir().unwrap();
                let location = crate::DatabaseLocation::file(folder.path().join("db"));
                let [one, other] = super::open_twice(location).await;
                super::$module::$case([&*one, &*other]).await;
            })*
        }

        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL or CockroachDB"]
            async fn $case() {
                let [one, other] = super::open_twice(super::fresh_postgres().await).await;
                super::$module::$case([&*one, &*other]).await;
            })*
        }
    };
}

store_suite! {
    messages::a_message_to_a_group_of_50_stores_one_row,
    messages::a_repeated_message_id_is_stored_once,
    messages::a_batch_is_accepted_whole_or_not_at_all,
    messages::concurrent_sends_leave_no_gap_and_reach_each_log_in_order,
    messages::a_link_is_a_compare_and_swap_and_bounds_what_members_read,
    messages::a_deletion_leaves_a_tombstone_and_no_inbox_copy,
    messages::a_cursor_from_another_history_is_unknown,
    messages::each_node_reads_at_once_what_either_has_acknowledged,
    messages::the_most_recent_chats_are_those_with_the_newest_messages_that_are_not_silent,
    messages::a_name_and_an_invite_are_each_taken_once,
    races::many_conversations_feed_one_log_without_a_gap_and_each_in_its_order,
    races::of_two_links_for_one_place_one_is_taken,
    races::no_conversation_stays_fresh_under_a_person_key_that_changed_as_it_began,
    races::a_vault_version_a_ticket_a_link_step_and_the_last_of_a_quota_each_go_to_one,
    races::a_blob_is_claimed_by_one_message_and_collected_once_that_is_deleted,
    races::a_session_counts_at_other_nodes_while_its_own_is_alive,
    races::a_send_is_refused_once_its_account_is_suspended,
}
