//! Being online: a listener that takes in the log as it grows, and watches that follow the
//! database.

mod feed;
pub(crate) mod listener;
pub(crate) mod watching;
