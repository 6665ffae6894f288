//! The hot reads cost the same at any size: each seeks, and none scans or sorts.

use super::{inbox, log, paging};
use crate::{
    DatabaseLocation, Error,
    store::engine::{Engine, Mode, Sharing, all, run, values},
};

#[tokio::test]
async fn a_history_page_the_inbox_and_catch_up_each_seek() {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::open(
        &DatabaseLocation::file(folder.path().join("db")),
        Sharing::Shared,
    )
    .await
    .unwrap();
    let seeks = [
        (paging::JOINED, "(conversation=? AND seq>? AND seq<?)"),
        (inbox::IN_ORDER, "(account=? AND conversation>?)"),
        (log::LOG, "(account=? AND number>? AND number<?)"),
    ];
    for (query, seek) in seeks {
        let (explain, db) = (
            format!("EXPLAIN QUERY PLAN {query}"),
            &mut engine.begin(Mode::Read).await.unwrap(),
        );
        let steps = all(db, &explain, values![1, 1, 1, 1, 1]).await.unwrap();
        let plan: Vec<String> = steps.iter().map(|step| step.at(3).unwrap()).collect();
        assert!(
            plan.iter()
                .any(|step| step.starts_with("SEARCH") && step.ends_with(seek)),
            "{plan:#?}"
        );
        let is_costly = |step: &String| {
            ["SCAN", "TEMP B-TREE", "AUTOMATIC"]
                .iter()
                .any(|word| step.contains(word))
        };
        assert!(
            !plan.iter().any(is_costly) && !query.contains("OFFSET"),
            "{plan:#?}"
        );
    }
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        Engine::open(
            &DatabaseLocation::file(folder.path().join("db")),
            Sharing::Shared,
        )
        .await
    };
    let mut db = open().await.unwrap().begin(Mode::Write).await.unwrap();
    run(&mut db, "PRAGMA user_version = 99", []).await.unwrap();
    db.commit().await.unwrap();
    assert!(matches!(open().await, Err(Error::NewerSchema)));
}
