//! The operator's way into a server's database, on either engine.

use std::path::{Path, PathBuf};

use heirloom_server::DatabaseLocation;
use rusqlite::{
    ToSql,
    types::{FromSql, ToSqlOutput, Value, ValueRef},
};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row, postgres::PgRow};

/// In its statements, `@ana` is the database's own number for that account, and `#2` for the second
/// conversation.
#[derive(Clone)]
pub enum Operator {
    Sqlite(PathBuf),
    Postgres(String),
}

/// The address of a service that `.ci/services` has started.
pub fn service(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run this through .ci/services"))
}

impl Operator {
    /// A new database on the server that `url` names.
    pub fn new_postgres(url: &str) -> Self {
        let name = format!("test_{}", fastrand::u64(..));
        Self::Postgres(url.into()).execute(&format!("CREATE DATABASE {name}"), &[]);
        let mut url = reqwest::Url::parse(url).unwrap();
        url.set_path(&name);
        Self::Postgres(url.into())
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::Postgres(url) => url.clone(),
        }
    }

    pub fn location(&self) -> DatabaseLocation {
        DatabaseLocation::parse(&self.url()).unwrap()
    }

    /// The first column.
    pub fn query<T: FromSql>(&self, sql: &str, params: &[&dyn ToSql]) -> Vec<T> {
        let sql = spell_out(sql);
        match self {
            Self::Sqlite(path) => {
                let scratch = tempfile::tempdir().unwrap();
                open_to_read(path, scratch.path())
                    .prepare(&sql)
                    .unwrap()
                    .query_map(params, |row| row.get(0))
                    .unwrap()
                    .map(Result::unwrap)
                    .collect()
            }
            Self::Postgres(url) => {
                let sql = with_literals(&sql, params);
                let rows = on_postgres(url, async |db| db.fetch_all(sql).await);
                rows.iter()
                    .map(|row| T::column_result((&first_column(row)).into()).unwrap())
                    .collect()
            }
        }
    }

    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, params: &[&dyn ToSql]) -> u64 {
        let sql = spell_out(sql);
        match self {
            Self::Sqlite(path) => open_folded(path).execute(&sql, params).unwrap() as u64,
            Self::Postgres(url) => {
                let sql = with_literals(&sql, params);
                on_postgres(url, async |db| db.execute(sql).await).rows_affected()
            }
        }
    }
}

/// A database of format 1 has no such table.
fn has_tail(connection: &rusqlite::Connection) -> bool {
    let first = connection.query_row("SELECT 1 FROM tail", [], |_| Ok(()));
    first.is_ok()
}

/// A running server may have its newest messages in its tail, where no statement here looks.
fn open_folded(path: &Path) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(path).unwrap();
    if has_tail(&connection) {
        let fold = include_str!("../../server/src/store/sql/fold.sql");
        let script = format!("PRAGMA secure_delete = ON; BEGIN IMMEDIATE; {fold} COMMIT");
        connection.execute_batch(&script).unwrap();
    }
    connection
}

/// This folds a copy. Waiting for the server's transaction could take for ever, since the server may
/// need this very thread to end it.
fn open_to_read(path: &Path, scratch: &Path) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(path).unwrap();
    if !has_tail(&connection) {
        return connection;
    }
    let copy = scratch.join("copy.db");
    connection
        .execute("VACUUM INTO ?", [copy.to_str()])
        .unwrap();
    open_folded(&copy)
}

fn spell_out(sql: &str) -> String {
    let word = |word: &str| {
        let (word, rest) = word.split_at(
            word.rfind([',', ')'])
                .filter(|_| word.starts_with(['@', '#']))
                .unwrap_or(word.len()),
        );
        let word = match word.split_at_checked(1) {
            Some(("@", name)) => format!("(SELECT key FROM accounts WHERE name = '{name}')"),
            Some(("#", nth)) => {
                format!(
                    "(SELECT conversation FROM messages WHERE seq = 1 \
                     ORDER BY accepted_at LIMIT 1 OFFSET {nth} - 1)"
                )
            }
            _ => word.into(),
        };
        word + rest
    };
    sql.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn with_literals(sql: &str, params: &[&dyn ToSql]) -> AssertSqlSafe<String> {
    let literal = |param: &&dyn ToSql| {
        let output = param.to_sql().unwrap();
        let value = match &output {
            ToSqlOutput::Borrowed(value) => *value,
            ToSqlOutput::Owned(value) => value.into(),
            other => panic!("{other:?}"),
        };
        match value {
            ValueRef::Null => "NULL".into(),
            ValueRef::Blob(bytes) => format!("'\\x{}'", hex::encode(bytes)),
            number => number.as_i64().unwrap().to_string(),
        }
    };
    AssertSqlSafe(params.iter().fold(sql.to_owned(), |sql, param| {
        sql.replacen('?', &literal(param), 1)
    }))
}

fn first_column(row: &PgRow) -> Value {
    let number = row.try_get::<Option<i64>, _>(0).map(Value::from);
    number
        .or_else(|_| row.try_get::<Vec<u8>, _>(0).map(Value::from))
        .or_else(|_| row.try_get::<String, _>(0).map(Value::from))
        .unwrap()
}

/// On a thread of its own, so that scenarios can ask without `await`, as they do of SQLite.
fn on_postgres<T: Send>(
    url: &str,
    work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T> + Send,
) -> T {
    let ask = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let mut db = PgConnection::connect(url).await?;
            let answer = work(&mut db).await;
            db.close().await.and(answer)
        })
    };
    std::thread::scope(|scope| scope.spawn(ask).join().unwrap().unwrap())
}
