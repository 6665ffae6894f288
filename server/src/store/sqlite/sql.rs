//! Short ways to run a statement and to read its rows.

use std::ops::ControlFlow;

use bytes::Bytes;
use futures_util::TryStreamExt;
use heirloom_protocol::{
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId,
    wire::{self, SealedVault, Signed},
};
use prost::Message;
use sqlx::{
    AssertSqlSafe, Row, Sqlite, SqliteConnection,
    query::Query,
    sqlite::{SqliteArguments, SqliteRow},
};

use crate::failure::{Failure, Outcome};

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::store::sqlite::sql::Value::from($value)),*] };
}
pub(super) use values;

macro_rules! conversions {
    ($($($type:ty),+ => |$it:ident| $value:expr;)*) => {
        $($(impl From<$type> for Value {
            fn from($it: $type) -> Self {
                $value
            }
        })+)*
    };
}

conversions! {
    i64 => |number| Value::Int(number);
    i32, u32, bool => |number| Value::Int(number.into());
    u64, usize => |number| Value::Int(i64::try_from(number).unwrap_or(i64::MAX));
    &str => |text| Value::Text(text.to_owned());
    &[u8], &Bytes => |bytes| Value::Blob(bytes.to_vec());
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId => |id| Value::Blob(id.as_ref().to_vec());
    &Signed, &SealedVault, &wire::Row, &wire::PushEndpoint => |record| Value::Blob(record.encode_to_vec());
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

fn bind(query: Query<'_, Sqlite, SqliteArguments>, value: Value) -> Query<'_, Sqlite, SqliteArguments> {
    match value {
        Value::Null => query.bind(None::<i64>),
        Value::Int(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
        Value::Blob(bytes) => query.bind(bytes),
    }
}

fn bound<const N: usize>(sql: &'static str, values: [Value; N]) -> Query<'static, Sqlite, SqliteArguments> {
    values.into_iter().fold(sqlx::query(sql), bind)
}

pub(super) type Db = SqliteConnection;

/// Returns how many rows changed.
pub(super) async fn run<const N: usize>(db: &mut Db, sql: &'static str, values: [Value; N]) -> Outcome<u64> {
    Ok(bound(sql, values).execute(db).await?.rows_affected())
}

pub(super) async fn all<const N: usize>(db: &mut Db, sql: &'static str, values: [Value; N]) -> Outcome<Vec<SqliteRow>> {
    Ok(bound(sql, values).fetch_all(db).await?)
}

pub(super) async fn one<const N: usize>(
    db: &mut Db,
    sql: &'static str,
    values: [Value; N],
) -> Outcome<Option<SqliteRow>> {
    Ok(all(db, sql, values).await?.pop())
}

/// The first column of every row.
pub(super) async fn column<T: Column, const N: usize>(
    db: &mut Db,
    sql: &'static str,
    values: [Value; N],
) -> Outcome<Vec<T>> {
    all(db, sql, values).await?.iter().map(|row| row.at(0)).collect()
}

/// Reads rows until `visit` has had enough.
pub(super) async fn each<const N: usize>(
    db: &mut Db,
    sql: &'static str,
    values: [Value; N],
    mut visit: impl FnMut(SqliteRow) -> Outcome<ControlFlow<()>>,
) -> Outcome<()> {
    let mut rows = bound(sql, values).fetch(db);
    while let Some(row) = rows.try_next().await? {
        if visit(row)?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Runs `sql` with `{rows}` standing for a `VALUES` list. Lists come in powers of two, so few statements are prepared.
pub(super) async fn many<const N: usize>(db: &mut Db, sql: &str, rows: Vec<[Value; N]>) -> Outcome<Vec<SqliteRow>> {
    let (mut left, mut rows, mut found) = (rows.len(), rows.into_iter(), Vec::new());
    let row = format!("({})", ["?"; N].join(","));
    while left > 0 {
        let count = (1 << left.ilog2()).min(256);
        let list = format!("VALUES {}", vec![row.as_str(); count].join(","));
        let query = sqlx::query(AssertSqlSafe(sql.replace("{rows}", &list)));
        let query = rows.by_ref().take(count).flatten().fold(query, bind);
        found.extend(query.fetch_all(&mut *db).await?);
        left -= count;
    }
    Ok(found)
}

pub(super) trait Column: Sized {
    fn read(row: &SqliteRow, index: usize) -> Outcome<Self>;
}

fn damaged<E>(_: E) -> Failure {
    Failure::broken("a stored value is damaged")
}

macro_rules! columns {
    ($($($type:ty),+ => |$it:ident: $stored:ty| $value:expr;)*) => {
        $($(impl Column for $type {
            fn read(row: &SqliteRow, index: usize) -> Outcome<Self> {
                let $it: $stored = row.try_get_unchecked(index)?;
                $value
            }
        })+)*
    };
}

columns! {
    i64 => |number: i64| Ok(number);
    u64, u32, usize => |number: i64| number.try_into().map_err(damaged);
    bool => |number: i64| Ok(number != 0);
    String => |text: String| Ok(text);
    Bytes => |bytes: &[u8]| Ok(Bytes::copy_from_slice(bytes));
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId => |bytes: &[u8]| bytes.try_into().map_err(damaged);
    // A damaged record goes out empty, and fails its reader's checks without spoiling the rest of the reply.
    Signed, SealedVault, wire::Row, wire::PushEndpoint => |bytes: &[u8]| Ok(Self::decode(bytes).unwrap_or_default());
}

impl<T: Column> Column for Option<T> {
    fn read(row: &SqliteRow, index: usize) -> Outcome<Self> {
        if sqlx::ValueRef::is_null(&row.try_get_raw(index)?) { Ok(None) } else { T::read(row, index).map(Some) }
    }
}

pub(super) trait Columns {
    fn at<T: Column>(&self, index: usize) -> Outcome<T>;
    /// Reads the columns of `row_columns!`, which come first.
    fn message_row(&self) -> Outcome<wire::Row>;
}

macro_rules! row_columns {
    () => {
        "m.seq, m.accepted_at, m.hash_before, m.id IS NULL, m.record, m.body, m.deletion"
    };
}
pub(super) use row_columns;

/// The index of the first column after those of `row_columns!`.
pub(super) const AFTER_ROW: usize = 7;

impl Columns for SqliteRow {
    fn at<T: Column>(&self, index: usize) -> Outcome<T> {
        T::read(self, index)
    }

    fn message_row(&self) -> Outcome<wire::Row> {
        Ok(wire::Row {
            seq: self.at(0)?,
            accepted_at: self.at(1)?,
            hash_before: self.at(2).unwrap_or_default(),
            is_link: self.at(3)?,
            record: self.at(4)?,
            body: self.at(5)?,
            deletion: self.at(6)?,
        })
    }
}
