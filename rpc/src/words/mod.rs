//! Words for people that the command and the app both show, so that the two say the same.

pub mod export;
mod leaving;
pub mod lines;
pub mod shares;
mod sheet;
pub mod text;

use std::time::SystemTime;

use jiff::{Timestamp, tz::TimeZone};
pub use leaving::{Loss, losses};
pub use sheet::{check_copy, pending_until, sheet};

/// A time to the minute, in the system's time zone.
pub fn local_time(time: SystemTime) -> String {
    Timestamp::try_from(time)
        .unwrap_or(Timestamp::MAX)
        .to_zoned(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

/// A number with its noun, such as "2 messages".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
