//! Bringing the schema of a PostgreSQL or CockroachDB database up to date. Several nodes may do so
//! at once, and any of them may be killed midway.

use std::time::Duration;

use sqlx::{Connection, Executor, PgConnection};

use super::{is_contention, query};
use crate::{
    Error,
    failure::Failure,
    store::engine::{FIRST_ROW, first_row},
};

#[derive(Clone, Copy)]
pub(in crate::store::engine) struct Migrations {
    /// Each takes the schema one version on.
    pub(in crate::store::engine) scripts: &'static [&'static str],
    /// Whether a change of the schema can be rolled back with its transaction.
    is_transactional: bool,
}

pub(in crate::store::engine) const FOR_POSTGRES: Migrations = Migrations {
    scripts: &[
        concat!(
            include_str!("schema-1.sql"),
            include_str!("schema-1-partitioned.sql")
        ),
        include_str!("schema-2.sql"),
    ],
    is_transactional: true,
};

/// The same without partitions. From version 25 on, CockroachDB commits before each change of the
/// schema.
pub(in crate::store::engine) const FOR_COCKROACH: Migrations = Migrations {
    scripts: &[
        concat!(
            include_str!("schema-1.sql"),
            include_str!("schema-1-cockroach.sql")
        ),
        include_str!("schema-2.sql"),
    ],
    is_transactional: false,
};

/// Whether any version of Heirloom has begun to set this database up.
pub(super) async fn has_begun(db: &mut PgConnection) -> sqlx::Result<bool> {
    let sql = "SELECT COUNT(*) FROM information_schema.tables
        WHERE table_schema = current_schema() AND table_name = 'schema_versions'";
    Ok(sqlx::query_scalar::<_, i64>(sql).fetch_one(db).await? > 0)
}

/// Of nodes that start together, one commits each migration. The others fail on its names, and look
/// again.
pub(super) async fn run(db: &mut PgConnection, migrations: Migrations) -> Result<(), Error> {
    let mut tries = 0..50;
    loop {
        match run_next(db, migrations).await {
            Ok(version) if version > migrations.scripts.len() => return Err(Error::NewerSchema),
            Ok(version) if version == migrations.scripts.len() => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                let is_race = is_duplicate(&error) || is_contention(&code_of(&error));
                if !is_race || tries.next().is_none() {
                    return Err(Failure::from(error).into());
                }
                tokio::time::sleep(Duration::from_millis(fastrand::u64(20..200))).await;
            }
        }
    }
}

/// Returns the version that it found.
async fn run_next(db: &mut PgConnection, migrations: Migrations) -> sqlx::Result<usize> {
    if !has_begun(db).await? {
        db.execute("CREATE TABLE schema_versions (version BIGINT PRIMARY KEY)")
            .await?;
    }
    let newest = sqlx::query_scalar::<_, Option<i64>>("SELECT MAX(version) FROM schema_versions");
    let version = newest.fetch_one(&mut *db).await?.unwrap_or(0) as usize;
    let Some(&script) = migrations.scripts.get(version) else {
        return Ok(version);
    };
    if !migrations.is_transactional {
        for statement in statements(script) {
            match db.execute(statement).await {
                Err(error) if !is_duplicate(&error) => return Err(error),
                _ => {}
            }
        }
    }
    let mut db = db.begin().await?;
    if migrations.is_transactional {
        db.execute(script).await?;
    }
    let sql = "INSERT INTO schema_versions (version) VALUES (?)";
    query(sql, [(version + 1).into()]).execute(&mut *db).await?;
    if version == 0 {
        query(FIRST_ROW, first_row()).execute(&mut *db).await?;
    }
    db.commit().await.map(|()| version)
}

/// No script has a semicolon in a comment or a string.
fn statements(script: &'static str) -> Vec<&'static str> {
    script.trim_end().split_terminator(';').collect()
}

pub(super) fn code_of(error: &sqlx::Error) -> String {
    let code = error.as_database_error().and_then(|it| it.code());
    code.unwrap_or_default().into_owned()
}

/// The row, table, index or column is there already.
fn is_duplicate(error: &sqlx::Error) -> bool {
    matches!(&*code_of(error), "23505" | "42P07" | "42710" | "42701")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::conformance::fresh_postgres_url;

    #[tokio::test]
    #[ignore = "needs PostgreSQL or CockroachDB"]
    async fn a_first_start_that_commits_each_statement_and_is_cut_short_can_be_repeated() {
        let [first, second] = [0, 1].map(|version| statements(FOR_COCKROACH.scripts[version]));
        let only_the_first = Migrations {
            scripts: &FOR_COCKROACH.scripts[..1],
            ..FOR_COCKROACH
        };
        let cuts = [
            (0, &first[..first.len() / 2]),
            (0, &first[..]),
            (1, &second[..second.len() / 2]),
            (1, &second[..]),
        ];
        for (version, committed) in cuts {
            let url = fresh_postgres_url().await;
            let db = &mut PgConnection::connect(url.as_str()).await.unwrap();
            if version == 1 {
                run(db, only_the_first).await.unwrap();
            }
            for statement in committed {
                db.execute(*statement).await.unwrap();
            }
            run(db, FOR_COCKROACH).await.unwrap();
            let sql = "SELECT COUNT(*) FROM server, hold
                WHERE NOT EXISTS (SELECT 1 FROM lasting_entries, inbox)";
            let count = sqlx::query_scalar::<_, i64>(sql).fetch_one(db).await;
            assert_eq!(count.unwrap(), 1);
        }
    }
}
