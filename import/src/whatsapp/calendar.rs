//! Makes a date of three numbers. A phone in Thailand counts Buddhist years, and one in Iran uses
//! the Persian calendar. The year tells which it is.

use jiff::{
    Span,
    civil::{Date, date},
};

use super::stamp::Number;
use crate::model::DateOrder;

const BUDDHIST_YEARS_AHEAD: i16 = 543;

pub(super) fn date_of(numbers: [Number; 3], order: DateOrder) -> Option<Date> {
    let [first, second, third] = numbers;
    let (year, month, day) = match order {
        DateOrder::DayMonthYear => (third, second, first),
        DateOrder::MonthDayYear => (third, first, second),
        DateOrder::YearMonthDay => (first, second, third),
    };
    if month.digits > 2 || day.digits > 2 {
        return None;
    }
    let year = match (year.digits, year.value) {
        // WhatsApp began in the Buddhist year 2552.
        (2, short @ 0..52) => 2000 + short,
        (2, short) => 2500 + short - BUDDHIST_YEARS_AHEAD,
        (4, year @ 1970..2200) => year,
        (4, year @ 2552..2700) => year - BUDDHIST_YEARS_AHEAD,
        // Later years than these are those of the Islamic calendar, which has no fixed rule.
        (4, year @ 1387..1430) => return persian(year, month.value, day.value),
        _ => return None,
    };
    Date::new(year, month.value as i8, day.value as i8).ok()
}

/// The first six months have 31 days, and eight years in 33 have a leap day at their end.
fn persian(year: i16, month: i16, day: i16) -> Option<Date> {
    let is_leap = |year: i16| (25 * i32::from(year) + 11) % 33 < 8;
    let longest = match month {
        1..=6 => 31,
        12 if !is_leap(year) => 29,
        7..=12 => 30,
        _ => return None,
    };
    if !(1..=longest).contains(&day) {
        return None;
    }
    let years: i16 = (1387..year).map(|it| 365 + i16::from(is_leap(it))).sum();
    let months = 30 * (month - 1) + (month - 1).min(6);
    let new_year_1387 = date(2008, 3, 20);
    let days = Span::new().days(years + months + day - 1);
    new_year_1387.checked_add(days).ok()
}
