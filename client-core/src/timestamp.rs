//! Turns the protocol's microseconds into the times that apps see, and back. It reads no clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use heirloom_protocol::{Micros, SECOND};

/// No row is ordered by a later time than this, so that its key cannot overflow.
pub(crate) const LATEST: Micros = 1 << 52;

/// Any number becomes a time that can be written down: from 1970 to the year 9999.
pub(crate) fn system_time(micros: Micros) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(micros.clamp(0, 253_000_000_000 * SECOND).unsigned_abs())
}

/// A time as rows are ordered by it. One that no row can have becomes the nearest that one can.
pub(crate) fn row_time(time: SystemTime) -> Micros {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since_1970.as_micros().min(LATEST as u128) as Micros
}
