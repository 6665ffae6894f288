//! Tests that the engines' schema files cannot drift apart: after each migration, every engine has
//! the same tables, columns and indexes. Each engine describes its schema in lines of one form.

use std::collections::BTreeSet;

use sqlx::{Connection, Executor, PgConnection, SqliteConnection};

use super::{
    postgres::{
        self,
        migrations::{FOR_COCKROACH, FOR_POSTGRES},
    },
    sqlite,
};
use crate::store::conformance::fresh_postgres_url;

/// A primary key counts as an index, and its columns as required, as they are in PostgreSQL. The
/// tail is left out, since only SQLite has one.
const DESCRIBE_SQLITE: &str = "
    WITH tables AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'tail')
    SELECT concat_ws(' ', t.name, 'column', c.cid + 1, c.name,
        CASE c.type WHEN 'INTEGER' THEN 'bigint' WHEN 'BLOB' THEN 'bytea' ELSE lower(c.type) END,
        iif(c.\"notnull\" OR c.pk, 'required', NULL), 'default ' || c.dflt_value)
    FROM tables t, pragma_table_info(t.name) c
    UNION ALL
    SELECT concat_ws(' ', t.name, 'primary key', group_concat(c.name, ',' ORDER BY c.pk))
    FROM tables t, pragma_table_info(t.name) c WHERE c.pk GROUP BY t.name
    UNION ALL
    SELECT concat_ws(' ', t.name, iif(i.\"unique\", 'unique', 'index ' || i.name),
        group_concat(c.name, ',' ORDER BY c.seqno))
    FROM tables t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
    WHERE i.origin != 'pk' GROUP BY t.name, i.name";

/// Partitions are left out: statements name only their parent.
const DESCRIBE_POSTGRES: &str = "
    WITH tables AS (
        SELECT oid, relname AS name FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
    )
    SELECT concat_ws(' ', t.name, 'column', c.ordinal_position, c.column_name, c.data_type,
        CASE WHEN c.is_nullable = 'NO' THEN 'required' END, 'default ' || c.column_default)
    FROM tables t
    JOIN information_schema.columns c ON c.table_schema = 'public' AND c.table_name = t.name
    UNION ALL
    SELECT concat_ws(' ', t.name,
        CASE WHEN i.indisprimary THEN 'primary key' WHEN i.indisunique THEN 'unique'
            ELSE 'index ' || i.indexrelid::regclass END,
        (SELECT string_agg(a.attname, ',' ORDER BY k.place)
            FROM unnest(i.indkey) WITH ORDINALITY k (number, place)
            JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.number))
    FROM tables t JOIN pg_index i ON i.indrelid = t.oid";

#[test]
fn every_engine_has_the_same_number_of_migrations() {
    assert_eq!(FOR_POSTGRES.scripts.len(), sqlite::MIGRATIONS.len());
    assert_eq!(FOR_COCKROACH.scripts.len(), sqlite::MIGRATIONS.len());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_has_the_schema_of_sqlite() {
    compare_with_sqlite(FOR_POSTGRES.scripts).await;
}

/// CockroachDB's files are valid on PostgreSQL too, so this needs no CockroachDB.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn cockroach_has_the_schema_of_sqlite() {
    compare_with_sqlite(FOR_COCKROACH.scripts).await;
}

async fn compare_with_sqlite(migrations: &[&'static str]) {
    let mut sqlite = SqliteConnection::connect("sqlite::memory:").await.unwrap();
    let url = fresh_postgres_url().await;
    let mut postgres = PgConnection::connect(url.as_str()).await.unwrap();
    // The conformance suite may be pointed at CockroachDB, whose catalogue is not PostgreSQL's.
    if postgres::is_cockroach(&mut postgres).await.unwrap() {
        eprintln!("skipped: comparing schemas needs PostgreSQL itself");
        return;
    }
    for (for_sqlite, for_postgres) in sqlite::MIGRATIONS.iter().zip(migrations) {
        sqlite.execute(*for_sqlite).await.unwrap();
        postgres.execute(*for_postgres).await.unwrap();

        let lines = sqlx::query_scalar(DESCRIBE_SQLITE).fetch_all(&mut sqlite);
        let in_sqlite = BTreeSet::<String>::from_iter(lines.await.unwrap());
        let lines = sqlx::query_scalar(DESCRIBE_POSTGRES).fetch_all(&mut postgres);
        let in_postgres = BTreeSet::<String>::from_iter(lines.await.unwrap());

        // Two empty descriptions would be equal too.
        assert!(in_sqlite.contains("messages primary key conversation,seq"));
        let only_in_sqlite = Vec::from_iter(in_sqlite.difference(&in_postgres));
        let only_in_postgres = Vec::from_iter(in_postgres.difference(&in_sqlite));
        assert!(
            only_in_sqlite.is_empty() && only_in_postgres.is_empty(),
            "only in SQLite: {only_in_sqlite:#?}\nonly in PostgreSQL: {only_in_postgres:#?}"
        );
    }
}
