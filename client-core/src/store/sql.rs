//! Runs statements, and converts values on their way into them and out of rows. Only `store` can
//! call it.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId,
    crypto::Secret,
    wire::{self, MarkKind},
};
use prost::Message as _;
use rusqlite::{
    Connection, ErrorCode, Row, params_from_iter,
    types::{ToSqlOutput, ValueRef},
};
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, OrStorage, Result},
    model::{NoticeKind, ProblemKind},
};

/// A value that can be given to a statement.
pub(crate) trait Argument {
    fn value(&self) -> ToSqlOutput<'_>;
}

/// A value that can be read from a column. `None` means that what is stored is malformed.
pub(crate) trait Column: Sized {
    fn read(value: ValueRef<'_>) -> Option<Self>;
}

/// A whole row: one [`Column`], or a struct that [`from_row`] has been applied to.
pub(super) trait FromRow: Sized {
    fn from_row(row: &Row<'_>) -> Option<Self>;
}

/// For each group of types, states how a value is written, and then how it is read.
macro_rules! stored {
    ($($($type:ty),+ => |$it:ident| $write:expr, |$value:ident| $read:expr;)*) => {$($(
        impl Argument for $type {
            fn value(&self) -> ToSqlOutput<'_> {
                let $it = self;
                $write
            }
        }

        impl Column for $type {
            fn read($value: ValueRef<'_>) -> Option<Self> {
                $read
            }
        }
    )+)*};
}

stored! {
    i64 => |number| (*number).into(), |value| value.as_i64().ok();
    i32, u32 =>
        |number| i64::from(*number).into(),
        |value| value.as_i64().ok()?.try_into().ok();
    // A number that is too large for SQLite stands for "no limit".
    u64, usize =>
        |number| i64::try_from(*number).unwrap_or(i64::MAX).into(),
        |value| value.as_i64().ok()?.try_into().ok();
    bool => |flag| (*flag).into(), |value| Some(value.as_i64().ok()? != 0);
    String => |text| text.as_str().into(), |value| Some(value.as_str().ok()?.to_owned());
    Zeroizing<String> =>
        |text| text.as_str().into(),
        |value| Some(Zeroizing::new(value.as_str().ok()?.to_owned()));
    Vec<u8> => |bytes| bytes[..].into(), |value| Some(value.as_blob().ok()?.to_vec());
    Bytes => |bytes| bytes[..].into(), |value| Some(Bytes::copy_from_slice(value.as_blob().ok()?));
    Secret =>
        |secret| secret.expose_secret()[..].into(),
        |value| Secret::from_slice(value.as_blob().ok()?);
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId =>
        |id| id.as_ref().into(),
        |value| value.as_blob().ok()?.try_into().ok();
    wire::Signed, wire::Body, wire::Cursor, wire::Target, wire::ExtendAccount, wire::ShareBox =>
        |record| record.encode_to_vec().into(),
        |value| Self::decode(value.as_blob().ok()?).ok();
    ErrorKind, NoticeKind, ProblemKind =>
        |kind| kind.code().into(),
        |value| Self::from_code(value.as_str().ok()?);
    MarkKind =>
        |kind| i32::from(*kind).into(),
        |value| Self::try_from(i32::read(value)?).ok();
}

impl Argument for &str {
    fn value(&self) -> ToSqlOutput<'_> {
        (*self).into()
    }
}

impl<T: Argument> Argument for Option<T> {
    fn value(&self) -> ToSqlOutput<'_> {
        self.as_ref()
            .map_or(ToSqlOutput::Borrowed(ValueRef::Null), T::value)
    }
}

impl<T: Column> Column for Option<T> {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        if value == ValueRef::Null {
            Some(None)
        } else {
            T::read(value).map(Some)
        }
    }
}

impl<T: Column> FromRow for T {
    fn from_row(row: &Row<'_>) -> Option<Self> {
        T::read(row.get_ref(0).ok()?)
    }
}

/// Lets a struct be read from a row whose columns have the names of these fields, in this order.
macro_rules! from_row {
    ($name:ty { $($field:ident),* }) => {
        impl crate::store::sql::FromRow for $name {
            fn from_row(row: &rusqlite::Row<'_>) -> Option<Self> {
                let mut columns = 0..;
                Some(Self {
                    $($field: crate::store::sql::field(row, columns.next()?, stringify!($field))?,)*
                })
            }
        }
    };
}

pub(super) use from_row;

/// Declares a struct that is read from the columns which its fields name. `COLUMNS` lists them for
/// a `SELECT`.
macro_rules! row_struct {
    (
        $(#[$doc:meta])*
        pub(crate) struct $name:ident {
            $(#[$first_doc:meta])* $first:ident: $first_type:ty,
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$doc])*
        pub(crate) struct $name {
            $(#[$first_doc])* pub(crate) $first: $first_type,
            $($(#[$field_doc])* pub(crate) $field: $type,)*
        }

        impl $name {
            #[allow(dead_code)] // Most statements spell their columns out.
            pub(super) const COLUMNS: &str =
                concat!(stringify!($first), $(", ", stringify!($field),)*);
        }

        crate::store::sql::from_row!($name { $first $(, $field)* });
    };
}

pub(super) use row_struct;

/// Reads a column by its position, which is faster than by its name. Tests check that the name
/// agrees.
pub(super) fn field<T: Column>(row: &Row<'_>, position: usize, name: &str) -> Option<T> {
    debug_assert_eq!(row.as_ref().column_name(position).ok(), Some(name));
    T::read(row.get_ref(position).ok()?)
}

pub(super) type Arguments<'a> = &'a [&'a dyn Argument];

/// Runs statements, each of which is prepared once.
#[derive(Clone, Copy)]
pub(crate) struct Sql<'a>(pub(super) &'a Connection);

impl Sql<'_> {
    pub(super) fn execute(&self, sql: &str, arguments: Arguments<'_>) -> Result<()> {
        self.changes(sql, arguments)?;
        Ok(())
    }

    /// Runs a statement, and returns whether it changed any row.
    pub(super) fn changes(&self, sql: &str, arguments: Arguments<'_>) -> Result<bool> {
        let mut statement = self.0.prepare_cached(sql).or_storage()?;
        let values = arguments.iter().map(|argument| argument.value());
        Ok(statement.execute(params_from_iter(values)).or_storage()? > 0)
    }

    /// Inserts a row that is given as pairs of a column and its value. Returns false if `conflict`,
    /// an `ON CONFLICT` clause, kept it out.
    pub(super) fn insert(
        &self,
        table: &str,
        row: &[(&str, &dyn Argument)],
        conflict: &str,
    ) -> Result<bool> {
        let (columns, values): (Vec<&str>, Vec<&dyn Argument>) = row.iter().copied().unzip();
        let places = vec!["?"; columns.len()].join(", ");
        let columns = columns.join(", ");
        self.changes(
            &format!("INSERT INTO {table} ({columns}) VALUES ({places}) {conflict}"),
            &values,
        )
    }

    /// Reads rows for as long as `visit` returns true.
    pub(super) fn each<T: FromRow>(
        &self,
        sql: &str,
        arguments: Arguments<'_>,
        mut visit: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        self.each_raw(sql, arguments, &mut |row| match T::from_row(row) {
            Some(row) => visit(row),
            None => Err(Error::damaged("a stored value is malformed")),
        })
    }

    fn each_raw(
        &self,
        sql: &str,
        arguments: Arguments<'_>,
        visit: &mut dyn FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql).or_storage()?;
        let values = arguments.iter().map(|argument| argument.value());
        let mut rows = statement.query(params_from_iter(values)).or_storage()?;
        while let Some(row) = rows.next().or_storage()? {
            if !visit(row)? {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, arguments: Arguments<'_>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, arguments, |row| {
            all.push(row);
            Ok(true)
        })?;
        Ok(all)
    }

    /// The first row, if there is one.
    pub(super) fn one<T: FromRow>(&self, sql: &str, arguments: Arguments<'_>) -> Result<Option<T>> {
        let mut first = None;
        self.each(sql, arguments, |row| {
            first = Some(row);
            Ok(false)
        })?;
        Ok(first)
    }

    /// Whether a `SELECT 1` finds a row.
    pub(super) fn any(&self, sql: &str, arguments: Arguments<'_>) -> Result<bool> {
        Ok(self.one::<i64>(sql, arguments)?.is_some())
    }

    /// The number in the first row, or 0 if there is no row.
    pub(super) fn number(&self, sql: &str, arguments: Arguments<'_>) -> Result<u64> {
        Ok(self.one(sql, arguments)?.unwrap_or(0))
    }
}

pub(super) fn database_error(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => {
            Error::damaged("the start of its database fails its check")
        }
        Some(ErrorCode::DatabaseCorrupt) => {
            Error::damaged("a page of its database fails its check")
        }
        // This is not `Busy`, since a caller takes that to mean that its work is saved.
        Some(ErrorCode::DatabaseBusy) => Error::new(
            ErrorKind::Storage,
            if cfg!(target_family = "wasm") {
                "another tab keeps this device's database locked; close it, and try again"
            } else {
                "another process keeps this device's database locked, such as a command that was \
             suspended while it wrote; resume or end that process, and try again"
            },
        ),
        _ => Error::storage(error),
    }
}

impl<T> OrStorage<T> for rusqlite::Result<T> {
    fn or_storage(self) -> Result<T> {
        self.map_err(database_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_that_another_process_keeps_locked_is_not_called_a_full_disk() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Connection::open(folder.path().join("device.db")).unwrap();
        let (suspended, waiting) = (open(), open());
        suspended.execute_batch("BEGIN IMMEDIATE").unwrap();
        waiting.busy_timeout(std::time::Duration::ZERO).unwrap();
        let error = waiting.execute_batch("BEGIN IMMEDIATE").or_storage();
        let error = error.unwrap_err();
        assert!(error.to_string().contains("suspended"), "{error}");
        assert!(!error.is_retryable());
    }
}
