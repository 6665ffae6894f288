//! The hot reads cost the same at any size: each seeks, and none scans or sorts.

use super::{Sqlite, log, messages};
use crate::store::conformance;

async fn plan(store: &Sqlite, query: &str) -> Vec<String> {
    let explain = sqlx::AssertSqlSafe(format!("EXPLAIN QUERY PLAN {query}"));
    let steps = sqlx::raw_sql(explain).fetch_all(&store.readers).await.unwrap();
    steps.iter().map(|step| sqlx::Row::get(step, "detail")).collect()
}

#[tokio::test]
async fn a_history_page_the_inbox_and_catch_up_each_seek() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(&folder.path().join("db"), Default::default(), conformance::nobody()).await.unwrap();
    let seeks = [
        (messages::PAGE, "(conversation=? AND seq>? AND seq<?)"),
        (log::INBOX, "(account=? AND conversation>?)"),
        (log::LOG, "(account=? AND number>?)"),
    ];
    for (query, seek) in seeks {
        let plan = plan(&store, query).await;
        assert!(plan.iter().any(|step| step.starts_with("SEARCH") && step.ends_with(seek)), "{plan:#?}");
        let is_costly = |step: &String| ["SCAN", "TEMP B-TREE", "AUTOMATIC"].iter().any(|word| step.contains(word));
        assert!(!plan.iter().any(is_costly) && !query.contains("OFFSET"), "{plan:#?}");
    }
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || Sqlite::open(&folder.path().join("db"), Default::default(), conformance::nobody()).await;
    sqlx::raw_sql("PRAGMA user_version = 99").execute(&open().await.unwrap().writer.pool).await.unwrap();
    assert!(matches!(open().await, Err(crate::Error::NewerSchema)));
}
