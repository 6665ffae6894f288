//! The server's word to a push service that a wake-up is its own (RFC 8292).

use std::{collections::HashMap, sync::Mutex};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use heirloom_protocol::{Micros, SECOND, crypto::Secret, labels};
use openssl::{
    bn::{BigNum, BigNumContext},
    ec::{EcGroup, EcKey, EcPoint},
    ecdsa::EcdsaSig,
    error::ErrorStack,
    nid::Nid,
    sha::sha256,
};
use serde::Serialize;
use url::Url;
use web_push_native::p256::{SecretKey, elliptic_curve::sec1::ToEncodedPoint};

use crate::pending::lock;

/// Apple asks that a token be signed no more than once an hour.
const REUSE: Micros = LIFETIME / 2;
/// Users choose the push services, so the tokens are all forgotten once there are this many.
const MOST_TOKENS: usize = 1000;
/// Half of the day that RFC 8292 allows, which leaves room for a wrong clock.
const LIFETIME: Micros = 12 * 3600 * SECOND;

/// The first part of a JSON Web Token.
#[derive(Serialize)]
struct TokenHeader {
    typ: &'static str,
    alg: &'static str,
}

const TOKEN_HEADER: TokenHeader = TokenHeader {
    typ: "JWT",
    alg: "ES256",
};

/// Its second part.
#[derive(Serialize)]
struct Claims<'a> {
    #[serde(rename = "aud")]
    audience: &'a str,
    /// In seconds since 1970.
    #[serde(rename = "exp")]
    expires_at: i64,
    #[serde(rename = "sub", skip_serializing_if = "Option::is_none")]
    contact: Option<&'a str>,
}

fn encode_part(part: &impl Serialize) -> String {
    let json = serde_json::to_vec(part).expect("a struct of strings and numbers is valid JSON");
    URL_SAFE_NO_PAD.encode(json)
}

pub(crate) struct Vapid {
    secret: SecretKey,
    pub(crate) public_key: Bytes,
    /// By the origin of the push service.
    tokens: Mutex<HashMap<String, Token>>,
}

struct Token {
    authorization: String,
    signed_at: Micros,
}

impl Vapid {
    pub(crate) fn derive(seed: &Secret) -> Self {
        // One in four billion derived values is not below the group's order.
        let candidate = |count: u8| {
            SecretKey::from_slice(
                seed.derive(labels::KEY_SERVER_PUSH, &[&[count]])
                    .expose_secret(),
            )
            .ok()
        };
        let secret = (0..=u8::MAX)
            .find_map(candidate)
            .expect("one of 256 random values is a P-256 key");
        Self {
            public_key: secret
                .public_key()
                .to_encoded_point(false)
                .as_bytes()
                .to_vec()
                .into(),
            secret,
            tokens: Mutex::default(),
        }
    }

    pub(super) fn authorization(
        &self,
        endpoint: &Url,
        contact: Option<&str>,
        now: Micros,
    ) -> Result<String, ErrorStack> {
        let audience = endpoint.origin().ascii_serialization();
        let mut tokens = lock(&self.tokens);
        if let Some(token) = tokens.get(&audience)
            && (token.signed_at..token.signed_at + REUSE).contains(&now)
        {
            return Ok(token.authorization.clone());
        }
        if tokens.len() >= MOST_TOKENS {
            tokens.clear();
        }
        let authorization = self.sign(&audience, contact, now)?;
        let token = Token {
            authorization: authorization.clone(),
            signed_at: now,
        };
        tokens.insert(audience, token);
        Ok(authorization)
    }

    fn sign(
        &self,
        audience: &str,
        contact: Option<&str>,
        now: Micros,
    ) -> Result<String, ErrorStack> {
        let claims = Claims {
            audience,
            expires_at: (now + LIFETIME) / SECOND,
            contact,
        };
        let signed = format!("{}.{}", encode_part(&TOKEN_HEADER), encode_part(&claims));
        let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let (point, mut scalar) = (
            EcPoint::from_bytes(&group, &self.public_key, &mut *BigNumContext::new()?)?,
            BigNum::new_secure()?,
        );
        scalar.copy_from_slice(
            &zeroize::Zeroizing::new(<[u8; 32]>::from(self.secret.to_bytes()))[..],
        )?;
        let signature = EcdsaSig::sign(
            &sha256(signed.as_bytes()),
            &*EcKey::from_private_components(&group, &scalar, &point)?,
        )?;
        let signature = URL_SAFE_NO_PAD.encode(
            [
                signature.r().to_vec_padded(32)?,
                signature.s().to_vec_padded(32)?,
            ]
            .concat(),
        );
        Ok(format!(
            "vapid t={signed}.{signature}, k={}",
            URL_SAFE_NO_PAD.encode(&self.public_key)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_serves_one_push_service_until_half_its_life_is_over() {
        let vapid = Vapid::derive(&Secret::random());
        let token = |endpoint: &str, now| {
            let endpoint = endpoint.parse().unwrap();
            vapid.authorization(&endpoint, None, now).unwrap()
        };
        let first = token("https://push.example/ana", 0);
        assert_eq!(token("https://push.example/ben", REUSE - 1), first);
        assert_ne!(token("https://other.example/ana", 0), first);
        assert_ne!(token("https://push.example/ana", REUSE), first);
    }
}
