//! What goes into a statement, and what comes out of a row.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId,
    wire::{self, SealedVault, Signed},
};
use prost::Message;
use sqlx::{Row, TypeInfo, ValueRef, postgres::PgRow, sqlite::SqliteRow};

use crate::{
    failure::{Failure, Outcome},
    store::{AccountKey, ConversationKey},
};

/// PostgreSQL wants to know the type of a NULL too.
#[derive(Clone)]
pub(crate) enum Value {
    Int(Option<i64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::store::engine::Value::from($value)),*] };
}
pub(crate) use values;

macro_rules! conversions {
    ($($($type:ty),+ => $variant:ident |$it:ident| $value:expr;)*) => {
        $($(impl From<$type> for Value {
            fn from($it: $type) -> Self {
                Self::$variant(Some($value))
            }
        }

        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                value.map_or(Self::$variant(None), Self::from)
            }
        })+)*
    };
}

conversions! {
    i64 => Int |number| number;
    i32, u32, bool => Int |number| number.into();
    u64, usize => Int |number| i64::try_from(number).unwrap_or(i64::MAX);
    AccountKey, ConversationKey => Int |key| key.stored();
    &str => Text |text| text.to_owned();
    Vec<u8> => Blob |bytes| bytes;
    &[u8], &Bytes => Blob |bytes| bytes.to_vec();
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId => Blob |id| id.as_ref().to_vec();
    &Signed, &SealedVault, &wire::Row, &wire::PushEndpoint, &wire::ShareBox
        => Blob |record| record.encode_to_vec();
}

/// One row of a result.
pub(crate) enum Found {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Found {
    pub(crate) fn at<T: Column>(&self, index: usize) -> Outcome<T> {
        T::read(self, index)
    }

    fn is_null(&self, index: usize) -> Outcome<bool> {
        Ok(match self {
            Self::Sqlite(row) => row.try_get_raw(index)?.is_null(),
            Self::Postgres(row) => row.try_get_raw(index)?.is_null(),
        })
    }

    fn int(&self, index: usize) -> Outcome<i64> {
        Ok(match self {
            Self::Sqlite(row) => row.try_get_unchecked(index)?,
            Self::Postgres(row) if row.try_get_raw(index)?.type_info().name() == "BOOL" => {
                row.try_get::<bool, _>(index)?.into()
            }
            Self::Postgres(row) => row.try_get(index)?,
        })
    }

    fn bytes(&self, index: usize) -> Outcome<&[u8]> {
        Ok(match self {
            Self::Sqlite(row) => row.try_get_unchecked(index)?,
            Self::Postgres(row) => row.try_get_unchecked(index)?,
        })
    }
}

pub(crate) trait Column: Sized {
    fn read(row: &Found, index: usize) -> Outcome<Self>;
}

fn damaged<E>(_: E) -> Failure {
    Failure::broken("a stored value is damaged")
}

macro_rules! columns {
    ($($($type:ty),+ => $stored:ident |$it:ident| $value:expr;)*) => {
        $($(impl Column for $type {
            fn read(row: &Found, index: usize) -> Outcome<Self> {
                let $it = row.$stored(index)?;
                $value
            }
        })+)*
    };
}

columns! {
    i64 => int |number| Ok(number);
    u64, u32, usize => int |number| number.try_into().map_err(damaged);
    AccountKey, ConversationKey => int |number| Ok(Self::from_stored(number));
    bool => int |number| Ok(number != 0);
    String => bytes |bytes| String::from_utf8(bytes.to_vec()).map_err(damaged);
    Vec<u8> => bytes |bytes| Ok(bytes.to_vec());
    Bytes => bytes |bytes| Ok(Self::copy_from_slice(bytes));
    AccountId, BlobId, ConversationId, Hash, HolderId, MessageId
        => bytes |bytes| bytes.try_into().map_err(damaged);
    // A damaged record goes out empty, and fails its reader's checks without spoiling the rest of
    // the reply.
    Signed, SealedVault, wire::Row, wire::PushEndpoint, wire::ShareBox
        => bytes |bytes| Ok(Self::decode(bytes).unwrap_or_default());
}

impl<T: Column> Column for Option<T> {
    fn read(row: &Found, index: usize) -> Outcome<Self> {
        if row.is_null(index)? {
            Ok(None)
        } else {
            T::read(row, index).map(Some)
        }
    }
}
