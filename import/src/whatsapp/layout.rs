//! Learns from a whole file how it writes dates, and so which lines start a message.
//!
//! The first dated line sets the form. A line in another form was typed or pasted by someone, and
//! belongs to the message before it. The order of day and month has to fit every date. If two
//! orders do, the file is refused, since a guess would move messages by months.

use jiff::civil::{Date, DateTime};

use super::{
    attachments, author_and_text, calendar, day_periods,
    stamp::{self, Frame, Stamp},
};
use crate::{
    error::{Error, ErrorKind, Result},
    lines::Lines,
    model::DateOrder,
    record::Setting,
};

const WHATSAPPS_FIRST_YEAR: i16 = 2009;

pub(super) struct Layout {
    form: Form,
    order: DateOrder,
    /// The order of the dates whose year has the other length, if they settle one. Only a file that
    /// was joined from two exports has such messages.
    other_order: Option<DateOrder>,
    /// What Android writes in brackets after the name of an attached file.
    pub(super) attached_words: Option<String>,
}

#[derive(Clone, Copy)]
struct Form {
    frame: Frame,
    separator: char,
    has_long_year: bool,
    has_period: bool,
}

impl Form {
    fn of(stamp: &Stamp) -> Self {
        Self {
            frame: stamp.frame,
            separator: stamp.separator,
            has_long_year: stamp.date.iter().any(|number| number.digits == 4),
            has_period: !stamp.period.is_empty(),
        }
    }

    fn is_like(self, other: Self) -> bool {
        self.frame == other.frame && self.separator == other.separator
    }
}

impl Layout {
    pub(super) fn learn(mut lines: Lines, setting: &Setting) -> Result<Self> {
        let mut first_form = None;
        let mut dates = Evidence::default();
        let mut other_dates = Evidence::default();
        let mut attached_words = None;
        while let Some(line) = lines.next()? {
            let Some((stamp, rest)) = stamp::split(&line) else {
                continue;
            };
            let own = Form::of(&stamp);
            let form = *first_form.get_or_insert(own);
            if !own.is_like(form) {
                continue;
            }
            if stamp.time.is_none() {
                if form.has_period {
                    return Err(unknown_period(lines.number));
                }
                continue;
            }
            if own.has_long_year == form.has_long_year {
                dates.add(&stamp, lines.number);
            } else {
                other_dates.add(&stamp, lines.number);
            }
            if attached_words.is_none() {
                attached_words = author_and_text(rest)
                    .and_then(|(_, text)| attachments::sure_words(text))
                    .map(String::from);
            }
        }
        let (Some(form), Some(_)) = (first_form, &dates.example) else {
            let advice = "no line starts with a date that can be read. If the phone uses another \
                calendar, set it to the Gregorian one";
            return Err(Error::damaged(advice));
        };
        Ok(Self {
            form,
            order: dates.order(setting.date_order, setting.this_year)?,
            other_order: other_dates.order(None, setting.this_year).ok(),
            attached_words,
        })
    }

    pub(super) fn is_iphones(&self) -> bool {
        self.form.frame != Frame::Dash
    }

    /// The time of the message that this line starts, and the rest of the line.
    pub(super) fn start_of_message<'a>(
        &self,
        line: &'a str,
        previous: Option<DateTime>,
    ) -> Option<(DateTime, &'a str)> {
        let (stamp, rest) = stamp::split(line)?;
        let own = Form::of(&stamp);
        if !own.is_like(self.form) {
            return None;
        }
        let read = |order| Some(calendar::date_of(stamp.date, order)?.to_datetime(stamp.time?));
        if own.has_long_year == self.form.has_long_year {
            return Some((read(self.order)?, rest));
        }
        // What someone pasted is older than the message that it is in.
        let time = read(self.other_order.unwrap_or(self.order))?;
        (Some(time) >= previous && author_and_text(rest).is_some()).then_some((time, rest))
    }
}

fn unknown_period(line: u64) -> Error {
    Error::damaged(format!(
        "line {line} has a word for the time of day that is not known. Set the phone to a 24-hour \
         clock"
    ))
}

/// What a file's dates say about their order.
#[derive(Default)]
struct Evidence {
    /// One for each of [`DateOrder::ALL`].
    readings: [Reading; 3],
    /// A date to show the user, with its line: if possible, one whose day and month differ.
    example: Option<String>,
    day_and_month_differ: bool,
    may_have_year_first: bool,
}

/// The dates, read in one order.
#[derive(Default)]
struct Reading {
    /// The first line that has no date in this order.
    fails_at: Option<u64>,
    range: Option<(Date, Date)>,
}

impl Reading {
    fn days(&self) -> i32 {
        let span = self.range.map(|(first, last)| last - first);
        span.map_or(0, |span| span.get_days())
    }

    fn is_plausible(&self, this_year: i16) -> bool {
        self.range.is_some_and(|(first, last)| {
            first.year() >= WHATSAPPS_FIRST_YEAR && last.year() <= this_year + 1
        })
    }
}

impl Evidence {
    fn add(&mut self, stamp: &Stamp, line: u64) {
        let dates = DateOrder::ALL.map(|order| calendar::date_of(stamp.date, order));
        // WhatsApp writes no impossible date, so somebody typed this one.
        if dates.iter().all(Option::is_none) {
            return;
        }
        for (reading, date) in self.readings.iter_mut().zip(dates) {
            match (date, reading.range) {
                (None, _) => drop(reading.fails_at.get_or_insert(line)),
                (Some(date), None) => reading.range = Some((date, date)),
                (Some(date), Some((first, last))) => {
                    reading.range = Some((first.min(date), last.max(date)));
                }
            }
        }
        let [first, second, third] = stamp.date.map(|number| number.value);
        if self.example.is_none() || (first != second && !self.day_and_month_differ) {
            let between = stamp.separator;
            self.example = Some(format!(
                "{first}{between}{second}{between}{third} in line {line}"
            ));
        }
        self.day_and_month_differ |= first != second;
        self.may_have_year_first |= day_periods::may_have_year_first(&stamp.period);
    }

    fn reading(&self, order: DateOrder) -> &Reading {
        &self.readings[order as usize]
    }

    fn order(&self, chosen: Option<DateOrder>, this_year: i16) -> Result<DateOrder> {
        let fitting = self.fitting_orders(this_year);
        let refuse = |why: String| Err(Error::new(ErrorKind::DateOrder, why));
        match (chosen, fitting.as_slice()) {
            (Some(chosen), _) => match self.reading(chosen).fails_at {
                Some(line) if !fitting.is_empty() || self.reading(chosen).range.is_none() => {
                    refuse(format!(
                        "the date in line {line} cannot be in the order {}; choose another order",
                        chosen.code()
                    ))
                }
                // No order fits every line, so the user's choice says which of them were pasted.
                _ => Ok(chosen),
            },
            (None, [only]) => Ok(*only),
            (None, []) => refuse("no one order fits all the dates; say which is right".into()),
            (None, several) => {
                let codes: Vec<_> = several.iter().map(|order| order.code()).collect();
                refuse(format!(
                    "dates such as {} could be in the order {}; say which is right",
                    self.example.as_deref().unwrap_or_default(),
                    codes.join(" or ")
                ))
            }
        }
    }

    fn fitting_orders(&self, this_year: i16) -> Vec<DateOrder> {
        use DateOrder::{MonthDayYear, YearMonthDay};
        let mut orders = Vec::from(DateOrder::ALL);
        orders.retain(|order| self.reading(*order).fails_at.is_none());
        if !self.day_and_month_differ {
            orders.retain(|order| *order != MonthDayYear);
        }
        // Most dates with a year of two digits are also dates when read from the other end. But
        // their days then become years, which are impossible ones, or lie far apart.
        let year_first = self.reading(YearMonthDay);
        let year_last = orders.iter().find(|order| **order != YearMonthDay);
        let year_last = year_last.map(|order| self.reading(*order));
        let is_year_first_ruled_out = match year_last {
            None => {
                self.readings[..2].iter().any(|it| it.range.is_some())
                    && !year_first.is_plausible(this_year)
            }
            Some(_) if year_first.fails_at.is_some() || !year_first.is_plausible(this_year) => true,
            Some(other) if !other.is_plausible(this_year) => return vec![YearMonthDay],
            Some(other) => !self.may_have_year_first && year_first.days() >= other.days(),
        };
        if is_year_first_ruled_out {
            orders.retain(|order| *order != YearMonthDay);
        }
        orders
    }
}
