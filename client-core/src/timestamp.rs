//! Turns the protocol's microseconds into the times that apps see. It reads no clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use heirloom_protocol::{Micros, SECOND};

/// Any number becomes a time that can be written down: from 1970 to the year 9999.
pub(crate) fn system_time(micros: Micros) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(micros.clamp(0, 253_000_000_000 * SECOND).unsigned_abs())
}
