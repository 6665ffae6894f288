//! What a device does to its own database after a rollback: it sets aside what the server lost, and
//! reads that again to put it back.
//!
//! The server's branch always stands. Finding out what was lost, and uploading it, are left to
//! `flows::healing`. `docs/healing.md` has a worked example.

pub(crate) mod branches;
pub(crate) mod losses;
pub(crate) mod lost_rows;
