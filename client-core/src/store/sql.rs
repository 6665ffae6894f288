//! How values go into statements and come out of rows.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId, crypto::Secret, wire,
};
use prost::Message;
use rusqlite::{
    Connection, Row, params_from_iter,
    types::{ToSqlOutput, ValueRef},
};

use crate::{Error, Result, error::OrStorage};

pub(crate) trait Argument {
    fn value(&self) -> ToSqlOutput<'_>;
}

pub(crate) trait Column: Sized {
    fn read(value: ValueRef<'_>) -> Option<Self>;
}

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
    i64 => |it| (*it).into(), |value| value.as_i64().ok();
    i32, u32 => |it| i64::from(*it).into(), |value| value.as_i64().ok()?.try_into().ok();
    u64, usize => |it| i64::try_from(*it).unwrap_or(i64::MAX).into(), |value| value.as_i64().ok()?.try_into().ok();
    bool => |it| (*it).into(), |value| Some(value.as_i64().ok()? != 0);
    String => |it| it.as_str().into(), |value| Some(value.as_str().ok()?.to_owned());
    zeroize::Zeroizing<String> => |it| it.as_str().into(), |value| Some(value.as_str().ok()?.to_owned().into());
    Vec<u8>, Bytes => |it| it[..].into(), |value| Some(Self::from_iter(value.as_blob().ok()?.iter().copied()));
    Secret => |it| it.expose_secret()[..].into(), |value| Secret::from_slice(value.as_blob().ok()?);
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId
        => |it| it.as_ref().into(), |value| value.as_blob().ok()?.try_into().ok();
    wire::Signed, wire::Body, wire::Cursor, wire::Target, wire::ExtendAccount
        => |it| it.encode_to_vec().into(), |value| Self::decode(value.as_blob().ok()?).ok();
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

pub(crate) trait FromRow: Sized {
    fn from_row(row: &Row<'_>) -> Option<Self>;
}

impl<T: Column> FromRow for T {
    fn from_row(row: &Row<'_>) -> Option<Self> {
        T::read(row.get_ref(0).ok()?)
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident),+))*) => {
        $(impl<$($type: Column),+> FromRow for ($($type,)+) {
            fn from_row(row: &Row<'_>) -> Option<Self> {
                Some(($($type::read(row.get_ref($index).ok()?)?,)+))
            }
        })*
    };
}

tuples!((0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));

/// A struct that is read from columns named after its fields. `COLUMNS` lists them for a `SELECT`.
macro_rules! row_struct {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        $visibility struct $name {
            $($visibility $field: $type,)*
        }

        impl $name {
            #[allow(dead_code)] // A hot query spells them out.
            $visibility const COLUMNS: &str = concat!($(stringify!($field), ", ",)* "NULL");
        }

        impl crate::store::FromRow for $name {
            fn from_row(row: &rusqlite::Row<'_>) -> Option<Self> {
                let mut index = 0..;
                Some(Self { $($field: crate::store::Column::read(row.get_ref(index.next()?).ok()?)?,)* })
            }
        }
    };
}
pub(crate) use row_struct;

pub(crate) type Arguments<'a> = &'a [&'a dyn Argument];

/// Runs statements, each prepared once.
#[derive(Clone, Copy)]
pub(crate) struct Sql<'a>(pub(super) &'a Connection);

impl Sql<'_> {
    /// Returns how many rows changed.
    pub(crate) fn run(&self, sql: &str, arguments: Arguments<'_>) -> Result<usize> {
        self.0
            .prepare_cached(sql)
            .or_storage()?
            .execute(params_from_iter(arguments.iter().map(|it| it.value())))
            .or_storage()
    }

    /// Reads rows for as long as `visit` returns true.
    pub(crate) fn each<T: FromRow>(
        &self,
        sql: &str,
        arguments: Arguments<'_>,
        mut visit: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql).or_storage()?;
        let mut rows = statement
            .query(params_from_iter(arguments.iter().map(|it| it.value())))
            .or_storage()?;
        while let Some(row) = rows.next().or_storage()? {
            if !visit(
                T::from_row(row).ok_or_else(|| Error::damaged("a stored value is malformed"))?,
            )? {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn all<T: FromRow>(&self, sql: &str, arguments: Arguments<'_>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, arguments, |row| {
            all.push(row);
            Ok(true)
        })?;
        Ok(all)
    }

    pub(crate) fn one<T: FromRow>(&self, sql: &str, arguments: Arguments<'_>) -> Result<Option<T>> {
        let mut first = None;
        self.each(sql, arguments, |row| Ok(first.replace(row).is_some()))?;
        Ok(first)
    }

    pub(crate) fn any(&self, sql: &str, arguments: Arguments<'_>) -> Result<bool> {
        Ok(self.one::<i64>(sql, arguments)?.is_some())
    }
}
