//! Every key below the envelope, one type for each role. No I/O.
//!
//! ```text
//! holder seed ─┬─ key/holder-signing ─► Ed25519 key
//!              └─ key/holder-kem ─► opens box/person
//! person key ──┬─ key/person-kem ─► opens box/epoch
//!              └─ key/older, key/vault, key/device-name, key/once
//! epoch key ───┬─ key/commitment, key/title, key/typing
//!              └─ key/message, with the header's salt ─► message key
//! ```

mod boxes;
mod epoch;
mod holder;
mod person;

#[cfg(feature = "hazmat")]
pub use boxes::KemKey;
pub use epoch::EpochKey;
pub use holder::HolderKey;
pub use person::PersonKey;
