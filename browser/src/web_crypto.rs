//! Wraps the database's key under a key that the browser holds, and that no script can read out.

use heirloom_client_core::DatabaseKey;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{AesGcmParams, AesKeyGenParams, CryptoKey, SubtleCrypto, WorkerGlobalScope};
use zeroize::Zeroizing;

const ALGORITHM: &str = "AES-GCM";

pub(crate) struct Wrapped {
    pub(crate) wrapping_key: CryptoKey,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) async fn wrap(key: &DatabaseKey) -> Result<Wrapped, JsValue> {
    let subtle = subtle()?;
    let uses = Array::of2(&"encrypt".into(), &"decrypt".into());
    let is_extractable = false;
    let kind = AesKeyGenParams::new(ALGORITHM, 256);
    let made = subtle.generate_key_with_object(&kind, is_extractable, &uses)?;
    let wrapping_key: CryptoKey = made.await?.unchecked_into();
    let sealed = subtle.encrypt_with_object_and_u8_array(
        &parameters(),
        &wrapping_key,
        key.expose_secret(),
    )?;
    Ok(Wrapped {
        bytes: Uint8Array::new(&sealed.await?).to_vec(),
        wrapping_key,
    })
}

pub(crate) async fn unwrap(wrapped: &Wrapped) -> Result<Zeroizing<Vec<u8>>, JsValue> {
    let opened = subtle()?.decrypt_with_object_and_u8_array(
        &parameters(),
        &wrapped.wrapping_key,
        &wrapped.bytes,
    )?;
    let opened = Uint8Array::new(&opened.await?);
    let key = Zeroizing::new(opened.to_vec());
    opened.fill(0, 0, opened.length());
    Ok(key)
}

/// Each wrapping key encrypts once, so the nonce can be fixed.
fn parameters() -> AesGcmParams {
    AesGcmParams::new(ALGORITHM, &Uint8Array::new_with_length(12))
}

fn subtle() -> Result<SubtleCrypto, JsValue> {
    let worker: WorkerGlobalScope = js_sys::global().unchecked_into();
    Ok(worker.crypto()?.subtle())
}
