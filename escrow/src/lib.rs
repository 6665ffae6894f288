//! Wraps a recovery seed under a recovery code, a passphrase or a set of shares. No I/O and no
//! async.
//!
//! ```text
//! recovery code ── Argon2id, 19 MiB ──┬─ key/code-lookup ─► lookup id
//!                                     └─ key/code-wrap ───────┐
//! passphrase ── OPAQUE with Argon2id, 128 MiB                 ├─► wrapping key ─► envelope ─► recovery seed
//!                      └─ export key ─ key/passphrase-wrap ───┤
//! k of n shares ── Shamir ─► shared secret ─┬─ key/shares-wrap ┘
//!                         the server's part ┘
//! ```
//!
//! What the seed then unlocks, and all talk with the server, is left to `heirloom-client-core`.
//!
//! ```
//! use heirloom_escrow::{Contents, RecoveryCode, RecoverySeed};
//!
//! let code = RecoveryCode::generate();
//! let contents = Contents::new(RecoverySeed::generate(), Default::default(), Default::default());
//! let envelope = code.stretch()?.wrapping_key.seal(&contents);
//!
//! let typed = RecoveryCode::read(&code.expose_secret().to_lowercase())?;
//! let opened = typed.code.stretch()?.wrapping_key.open(&envelope)?;
//! assert_eq!(opened.seed.secret().expose_secret(), contents.seed.secret().expose_secret());
//! # Ok::<(), heirloom_escrow::Error>(())
//! ```

#![warn(missing_docs)]

mod base32;
mod claim_code;
mod code;
mod device_lock;
mod envelope;
mod error;
mod link_code;
mod opaque;
mod passphrase;
mod reading;
mod repair;
mod shape;
mod share;
mod sharing;
mod stretch;

pub use claim_code::ClaimCode;
pub use code::{CodeKeys, RecoveryCode, SheetKind};
pub use device_lock::{lock_key, unlock_key};
pub use envelope::{Contents, RecoverySeed, WrappingKey};
pub use error::Error;
pub use link_code::LinkCode;
pub use opaque::{Login, PASSPHRASE_PROFILE, Registration};
pub use passphrase::Passphrase;
pub use reading::Reading;
pub use repair::Repair;
pub use share::{Share, ShareReading};
pub use sharing::{Dealt, SharedSecret};
