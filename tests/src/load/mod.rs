//! Load on a server, from clients that have real keys and keep nothing, and the check that none of
//! it was lost.

mod line;
mod pair;
mod puppet;

pub use line::Line;
pub use pair::{Pair, converse};
pub use puppet::{PAYLOAD_BYTES, Puppet, Room};
