//! Every key below the envelope, one type for each role. No I/O.
//!
//! ```text
//! holder seed ─┬─ key/holder-signing ─► Ed25519 key
//!              └─ key/holder-kem ─► opens box/person, box/approval and box/server-part
//! person key ──┬─ key/person-kem ─► opens box/epoch and box/share
//!              └─ key/older, key/vault, key/device-name, key/once
//! epoch key ───┬─ key/commitment, key/title, key/typing
//!              └─ key/message, with the header's salt ─► message key
//! ```

mod boxes;
mod epoch;
mod holder;
pub(crate) mod offers;
mod person;
pub(crate) mod shares;

#[cfg(feature = "hazmat")]
pub use boxes::KemKey;
pub use epoch::EpochKey;
pub use holder::HolderKey;
pub use person::PersonKey;
