//! Reads the date and time at the start of a line, in any script. Which of the date's numbers is
//! the day is left to `layout`.

use jiff::civil::Time;

use super::day_periods;

/// No locale's date and time are longer.
const LONGEST_STAMP: usize = 120;

/// The zero of each script in which a phone writes numbers: ASCII, Arabic, Persian, the scripts of
/// India, Thai, Lao, Tibetan, Burmese, Khmer, and full width.
const ZEROS: [char; 18] = [
    '0', '٠', '۰', '०', '০', '੦', '૦', '୦', '௦', '౦', '೦', '൦', '๐', '໐', '༠', '၀', '០', '０',
];

/// Words that some locales put among the numbers, and that say nothing more.
const FILLERS: &[&str] = &[
    "h", "min", "s", "kl", "klo", "à", "às", "um", "uhr", "г", "ч", "р", "ж", "น", "日", "일",
];

/// What sets the time off from the message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    /// An iPhone's `[time] `.
    Brackets,
    /// Android's `time - `.
    Dash,
    /// An old iPhone's `time: `.
    Colon,
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub(super) value: i16,
    pub(super) digits: u8,
}

pub(super) struct Stamp {
    pub(super) frame: Frame,
    /// In the order in which they are written.
    pub(super) date: [Number; 3],
    /// What stands between the date's first two numbers.
    pub(super) separator: char,
    /// `None` if a word beside it is not known.
    pub(super) time: Option<Time>,
    /// Its word for the part of the day, in lower case and without dots. It may be empty.
    pub(super) period: String,
}

pub(crate) fn is_direction_mark(letter: char) -> bool {
    matches!(letter, '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{feff}')
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The stamp with which a line starts, and the rest of the line.
pub(super) fn split(line: &str) -> Option<(Stamp, &str)> {
    let line = line.trim_start_matches(is_direction_mark);
    let start = &line[..line.floor_char_boundary(LONGEST_STAMP)];
    if let Some(inside) = start.strip_prefix('[') {
        let (stamp, _) = inside.split_once(']')?;
        let rest = &line[stamp.len() + 2..];
        return Some((parse(stamp, Frame::Brackets)?, rest.trim_start()));
    }
    [
        (" - ", Frame::Dash),
        (" – ", Frame::Dash),
        ("\u{a0}-\u{a0}", Frame::Dash),
        (": ", Frame::Colon),
    ]
    .into_iter()
    .find_map(|(end, frame)| {
        let (stamp, _) = start.split_once(end)?;
        Some((parse(stamp, frame)?, &line[stamp.len() + end.len()..]))
    })
}

fn parse(text: &str, frame: Frame) -> Option<Stamp> {
    let Tokens { numbers, gaps } = tokens(text)?;
    if !(5..=6).contains(&numbers.len()) || !gaps[0].is_empty() {
        return None;
    }
    // Vietnamese has the time first.
    let clock_length = numbers.len() - 3;
    let (date_at, clock_at) = if gaps[1].trim() == ":" {
        (clock_length, 0)
    } else {
        (0, 3)
    };
    let separator = date_separator(&gaps[date_at + 1])?;
    date_separator(&gaps[date_at + 2])?;
    let clock = &numbers[clock_at..clock_at + clock_length];
    let is_clock = [":", ".", "h"].contains(&gaps[clock_at + 1].trim())
        && clock[0].digits <= 2
        && clock[1..].iter().all(|number| number.digits == 2);
    if !is_clock {
        return None;
    }

    let between = date_at.max(clock_at);
    let period = words(&gaps[between]) + &words(&gaps[numbers.len()]);
    let second = clock.get(2).map_or(0, |number| number.value);
    let written = Time::new(clock[0].value as i8, clock[1].value as i8, second as i8, 0).ok()?;
    let hour = day_periods::hour_of_day(&period, written.hour());
    Some(Stamp {
        frame,
        date: [0, 1, 2].map(|place| numbers[date_at + place]),
        separator,
        time: hour.and_then(|hour| written.with().hour(hour).build().ok()),
        period,
    })
}

struct Tokens {
    numbers: Vec<Number>,
    /// What stands before each number, and after the last.
    gaps: Vec<String>,
}

fn tokens(text: &str) -> Option<Tokens> {
    let mut numbers: Vec<Number> = Vec::new();
    let mut gaps = vec![String::new()];
    for letter in text.chars().filter(|letter| !is_direction_mark(*letter)) {
        let gap = gaps.last_mut()?;
        match (digit(letter), numbers.last_mut()) {
            (None, _) => gap.push(letter),
            (Some(_), Some(number)) if gap.is_empty() && number.digits == 4 => return None,
            (Some(digit), Some(number)) if gap.is_empty() => {
                number.value = number.value * 10 + digit;
                number.digits += 1;
            }
            (Some(value), _) => {
                numbers.push(Number { value, digits: 1 });
                gaps.push(String::new());
            }
        }
    }
    Some(Tokens { numbers, gaps })
}

fn digit(letter: char) -> Option<i16> {
    ZEROS.iter().find_map(|zero| {
        let value = u32::from(letter).checked_sub(u32::from(*zero))?;
        (value < 10).then_some(value as i16)
    })
}

fn date_separator(gap: &str) -> Option<char> {
    let separator: char = gap.trim().parse().ok()?;
    "/.-年月년월".contains(separator).then_some(separator)
}

/// The words of a gap that may say something, run together: `a. m.` gives `am`.
fn words(gap: &str) -> String {
    let gap = gap.to_lowercase().replace('.', "");
    let words = gap.split(|letter: char| letter.is_whitespace() || ",،".contains(letter));
    words.filter(|word| !FILLERS.contains(word)).collect()
}
