//! The values that are strings in JSON, and something more exact in Rust.

use std::{
    borrow::Cow,
    fmt::{self, Display},
    str::FromStr,
    time::SystemTime,
};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

/// An id or a cursor of the SDK's, as the text that it prints and parses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id<T>(pub T);

impl<T: Display> Serialize for Id<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Id<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The user may have pasted a secret in the wrong place.
        let text = Secret::deserialize(deserializer)?;
        let id = text.expose_secret().parse();
        id.map(Self).map_err(|_| de::Error::custom("not an id"))
    }
}

impl<T> JsonSchema for Id<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A time in RFC 3339, in UTC and to the microsecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
pub struct Time(#[schemars(with = "String")] pub SystemTime);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = Timestamp::try_from(self.0).unwrap_or(Timestamp::MAX);
        serializer.collect_str(&format_args!("{time:.6}"))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Id::<Timestamp>(time) =
            Id::deserialize(deserializer).map_err(|_| de::Error::custom("not an RFC 3339 time"))?;
        Ok(Self(time.into()))
    }
}

/// A recovery code, a passphrase, a link code or an invite. Keep it out of logs.
#[derive(JsonSchema)]
pub struct Secret(#[schemars(with = "String")] Zeroizing<String>);

impl Secret {
    /// The text itself.
    pub fn expose_secret(&self) -> &str {
        &self.0
    }
}

impl From<Zeroizing<String>> for Secret {
    fn from(text: Zeroizing<String>) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(Zeroizing::new(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_read_and_does_not_show_in_debug() {
        let secret: Secret = serde_json::from_str(r#""otter""#).unwrap();
        assert_eq!(secret.expose_secret(), "otter");
        assert!(!format!("{secret:?}").contains("otter"));
    }
}
