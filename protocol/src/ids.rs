//! The ids and hashes of the protocol, each a type of its own, with their forms in text and on the
//! wire. How an id is derived is left to the module that owns the thing it names.

use std::{fmt, str::FromStr};

use bytes::{Buf, BufMut};
use prost::{
    DecodeError,
    encoding::{self, DecodeContext, WireType},
};

use crate::{Invalid, crypto};

/// A fixed-length id, written in hex for people and as a one-field message on the wire.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $length:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; $length]);

        impl $name {
            /// The id with these bytes.
            pub const fn from_bytes(bytes: [u8; $length]) -> Self {
                Self(bytes)
            }

            /// The id's bytes.
            pub const fn as_bytes(&self) -> &[u8; $length] {
                &self.0
            }

            /// An id from the system's random generator.
            pub fn random() -> Self {
                Self(crypto::random())
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl TryFrom<&[u8]> for $name {
            type Error = Invalid;
            fn try_from(bytes: &[u8]) -> Result<Self, Invalid> {
                bytes.try_into().map(Self).map_err(|_| Invalid::Malformed)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl FromStr for $name {
            type Err = Invalid;
            fn from_str(text: &str) -> Result<Self, Invalid> {
                let mut bytes = [0; $length];
                hex::decode_to_slice(text.trim(), &mut bytes).map_err(|_| Invalid::Malformed)?;
                Ok(Self(bytes))
            }
        }

        impl prost::Message for $name {
            fn encode_raw(&self, buf: &mut impl BufMut) {
                encoding::encode_key(1, WireType::LengthDelimited, buf);
                encoding::encode_varint($length, buf);
                buf.put_slice(&self.0);
            }

            fn merge_field(
                &mut self,
                tag: u32,
                wire_type: WireType,
                buf: &mut impl Buf,
                context: DecodeContext,
            ) -> Result<(), DecodeError> {
                merge_fixed(&mut self.0, tag, wire_type, buf, context)
            }

            fn encoded_len(&self) -> usize {
                2 + $length
            }

            fn clear(&mut self) {
                *self = Self::default();
            }
        }
    };
}

fn merge_fixed(
    into: &mut [u8],
    tag: u32,
    wire_type: WireType,
    buf: &mut impl Buf,
    context: DecodeContext,
) -> Result<(), DecodeError> {
    if tag != 1 {
        return encoding::skip_field(wire_type, tag, buf, context);
    }
    encoding::check_wire_type(WireType::LengthDelimited, wire_type)?;
    if encoding::decode_varint(buf)? != into.len() as u64 || buf.remaining() < into.len() {
        #[allow(deprecated)] // prost offers hand-written messages no other constructor.
        return Err(DecodeError::new("an id of the wrong length"));
    }
    buf.copy_to_slice(into);
    Ok(())
}

id!(
    /// Names an account: the hash of its chain's first link.
    AccountId, 32
);
id!(
    /// Names a conversation: the hash of a group's first link, or of a direct conversation's
    /// account ids.
    ConversationId, 32
);
id!(
    /// A labelled SHA-256 hash. Generations and epochs are named by the hash of their link.
    Hash, 32
);
id!(
    /// Names a device or a recovery method within its account.
    HolderId, 16
);
id!(
    /// Names a message among those of its author in one conversation.
    MessageId, 16
);
id!(
    /// Names a sealed attachment.
    BlobId, 16
);

impl Hash {
    /// The first half, for the ids that are 16 bytes long.
    pub fn short(&self) -> [u8; 16] {
        std::array::from_fn(|index| self.0[index])
    }
}

impl From<Hash> for AccountId {
    fn from(first_link: Hash) -> Self {
        Self(first_link.0)
    }
}

impl From<Hash> for ConversationId {
    fn from(hash: Hash) -> Self {
        Self(hash.0)
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn an_id_survives_the_wire_and_hex() {
        let id = AccountId::random();
        assert_eq!(AccountId::decode(&id.encode_to_vec()[..]), Ok(id));
        assert_eq!(
            format!(" {} ", id.to_string().to_uppercase()).parse(),
            Ok(id)
        );
    }

    #[test]
    fn an_id_of_another_length_does_not_decode() {
        assert!(AccountId::decode(&HolderId::random().encode_to_vec()[..]).is_err());
        assert!(HolderId::decode(&HolderId::random().encode_to_vec()[..17]).is_err());
    }
}
