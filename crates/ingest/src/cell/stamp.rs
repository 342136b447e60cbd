//! Dates and times of day as text, in any common spelling.

use gemelo_series::Span;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "jan jän ene",
    "feb fév",
    "mar mär mrz",
    "apr avr abr",
    "may mai",
    "jun",
    "jul",
    "aug ago aoû",
    "sep",
    "oct okt",
    "nov",
    "dec dez déc dic",
];
const WEEKDAYS: &str =
    "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday";
/// Abbreviations that name only one offset, in hours.
const ZONES: [(&str, i32); 18] = [
    ("BST", 1),
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("MEZ", 1),
    ("CEST", 2),
    ("MESZ", 2),
    ("EET", 2),
    ("EEST", 3),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// A date and time as written, before the order of day and month is settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    fields: [i16; 3],
    /// The order of `fields`, where the spelling shows it.
    pub(crate) order: Option<DateOrder>,
    /// The time of day, if one is written.
    pub(crate) clock: Option<Span>,
    /// Seconds east of UTC, if a zone is written.
    pub(crate) offset: Option<i32>,
}

impl Stamp {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut cursor = Cursor(text);
        let (fields, order) = cursor.iso_date().or_else(|| cursor.date())?;
        let mut stamp = Self {
            fields,
            order,
            clock: None,
            offset: None,
        };
        if !cursor.0.is_empty() {
            let _ = cursor.eat(b'T') || cursor.eat(b't') || cursor.eat(b'_') || cursor.eat(b'-');
            cursor.skip(b" ,");
            cursor.0 = cursor.0.strip_prefix("at ").unwrap_or(cursor.0);
            (stamp.clock, stamp.offset) =
                clock(cursor.0).map(|(clock, offset)| (Some(clock), offset))?;
        }
        Some(stamp)
    }

    /// Microseconds since 1970 on the writer's own clock, if the date exists in this order.
    pub(crate) fn civil(&self, order: DateOrder) -> Option<i64> {
        let [a, b, c] = self.fields;
        let (year, month, day) = match self.order.unwrap_or(order) {
            DateOrder::YearFirst => (a, b, c),
            DateOrder::DayFirst => (c, b, a),
            DateOrder::MonthFirst => (c, a, b),
        };
        let century = match year {
            0..=68 => 2000,
            69..=99 => 1900,
            _ => 0,
        };
        Some(midnight(year + century, month, day)? + self.clock.unwrap_or_default().0)
    }
}

/// Microseconds from 1970 to the start of a day.
pub(crate) fn midnight(year: i16, month: i16, day: i16) -> Option<i64> {
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Offset::UTC
        .to_timestamp(date.into())
        .ok()
        .map(|timestamp| timestamp.as_microsecond())
}

/// A time of day, and its zone's offset in seconds if one follows.
pub(crate) fn clock(text: &str) -> Option<(Span, Option<i32>)> {
    let mut cursor = Cursor(text);
    let (mut hours, rest) = cursor.hours_and_rest()?;
    if cursor.0 == "Z" {
        return (hours < 24).then_some((Span::HOUR * hours + rest?, Some(0)));
    }
    cursor.skip(b" ");
    cursor.0 = cursor.0.trim_start_matches(['\u{202f}', '\u{a0}']);
    let half = ["am", "a.m.", "pm", "p.m."]
        .iter()
        .position(|word| cursor.eat_word(word));
    match half {
        Some(half) if (0..=12).contains(&hours) => hours = hours % 12 + 12 * (half as i64 / 2),
        None if rest.is_some() => _ = cursor.eat_word("uhr"),
        _ => return None,
    }
    let time = Span::HOUR * hours + rest.unwrap_or_default();
    let zone = cursor.0.split('[').next()?.trim();
    (time <= Span::DAY).then_some((
        time,
        if zone.is_empty() {
            None
        } else {
            Some(offset(zone)?)
        },
    ))
}

/// `h:mm:ss` as seconds, with any number of hours.
pub(crate) fn duration(text: &str) -> Option<f64> {
    let mut cursor = Cursor(text);
    let (hours, rest) = cursor.hours_and_rest().filter(|_| text.contains(':'))?;
    cursor
        .0
        .is_empty()
        .then_some((Span::HOUR * hours + rest?).ratio(Span::SECOND))
}

/// Seconds east of UTC for `Z`, `CET`, `+02:00`, `GMT-5` and the like.
pub(crate) fn offset(text: &str) -> Option<i32> {
    let mut cursor = Cursor(text);
    let name = cursor.word();
    let named = ZONES
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .map(|(_, hours)| hours * 3600);
    cursor.skip(b" ");
    if cursor.0.is_empty() || (!name.is_empty() && named != Some(0)) {
        return named.filter(|_| cursor.0.is_empty());
    }
    let sign = if cursor.eat(b'+') {
        1
    } else {
        cursor.eat(b'-').then_some(-1)?
    };
    let (hours, minutes) = match cursor.digits()? {
        (both, 3 | 4) => (both / 100, both % 100),
        (hours, _) => (
            hours,
            if cursor.eat(b':') {
                cursor.digits()?.0
            } else {
                0
            },
        ),
    };
    let ends = cursor.0.is_empty() || cursor.0.starts_with([' ', '(']);
    (ends && hours <= 18 && minutes < 60).then(|| sign * (hours * 3600 + minutes * 60) as i32)
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// The spelling that nearly every large file uses.
    fn iso_date(&mut self) -> Option<([i16; 3], Option<DateOrder>)> {
        let &[a, b, c, d, b'-', e, f, b'-', g, h] = self.0.as_bytes().first_chunk()? else {
            return None;
        };
        let [a, b, c, d, e, f, g, h] =
            [a, b, c, d, e, f, g, h].map(|byte| i16::from(byte.wrapping_sub(b'0')));
        (a.max(b).max(c).max(d).max(e).max(f).max(g).max(h) < 10 && a > 0).then(|| {
            self.0 = &self.0[10..];
            (
                [1000 * a + 100 * b + 10 * c + d, 10 * e + f, 10 * g + h],
                Some(DateOrder::YearFirst),
            )
        })
    }

    fn date(&mut self) -> Option<([i16; 3], Option<DateOrder>)> {
        let mut ahead = Cursor(self.0);
        if super::is_among(ahead.word(), WEEKDAYS) {
            ahead.skip(b" ,.");
            self.0 = ahead.0;
        }
        let mut fields = [0; 3];
        let mut order = None;
        let mut separator = None;
        for (at, field) in fields.iter_mut().enumerate() {
            if at > 0 {
                let next = self
                    .0
                    .chars()
                    .next()
                    .filter(|c| matches!(c, '-' | '/' | '.' | ' ' | ','))?;
                let is_named = order.is_some()
                    || self
                        .0
                        .trim_start_matches(['-', '/', '.', ' '])
                        .starts_with(char::is_alphabetic);
                (is_named
                    || (*separator.get_or_insert(next) == next && !matches!(next, ' ' | ',')))
                .then_some(())?;
                self.skip(b"-/. ,");
            }
            match self.digits() {
                Some((all, 8 | 12 | 14)) if at == 0 => return self.compact(all),
                Some((year, 4)) if at != 1 && year >= 1000 => {
                    order = if at == 0 {
                        Some(DateOrder::YearFirst)
                    } else {
                        order
                    };
                    *field = year as i16;
                }
                Some((number, 1 | 2)) => {
                    *field = number as i16;
                    _ = ["st", "nd", "rd", "th"]
                        .iter()
                        .any(|ending| self.eat_word(ending));
                }
                None if at < 2 => {
                    let name: String = self
                        .word()
                        .chars()
                        .take(3)
                        .flat_map(char::to_lowercase)
                        .collect();
                    *field = 1 + MONTHS
                        .iter()
                        .position(|names| names.split(' ').any(|known| known == name))?
                        as i16;
                    order = order.or(Some(if at == 0 {
                        DateOrder::MonthFirst
                    } else {
                        DateOrder::DayFirst
                    }));
                }
                _ => return None,
            }
        }
        Some((fields, order))
    }

    /// `20270131` before a time of day. On its own it could be any number, which is for its column to decide.
    fn compact(&mut self, digits: i64) -> Option<([i16; 3], Option<DateOrder>)> {
        let fields = [digits / 10_000, digits / 100 % 100, digits % 100].map(|field| field as i16);
        (digits < 22_000_000 && self.0.starts_with(['T', ' ', '_', '-']))
            .then_some((fields, Some(DateOrder::YearFirst)))
    }

    /// The hours, and the minutes and seconds if there are any.
    fn hours_and_rest(&mut self) -> Option<(i64, Option<Span>)> {
        let (first, length) = self.digits()?;
        let separator = b":.h-"
            .iter()
            .copied()
            .find(|byte| length <= 4 && self.0.as_bytes().first() == Some(byte));
        let separator = separator.filter(|byte| *byte == b':' || length <= 2);
        let (hours, minutes, seconds) = match (separator, length) {
            (Some(separator), _) => {
                self.eat(separator);
                let minutes = self.digits().filter(|(_, length)| *length <= 2)?.0;
                (
                    first,
                    minutes,
                    if self.eat(separator) {
                        self.digits().filter(|(_, length)| *length <= 2)?.0
                    } else {
                        0
                    },
                )
            }
            (None, 6) => (first / 10_000, first / 100 % 100, first % 100),
            (None, 4) => (first / 100, first % 100, 0),
            (None, 1 | 2) => return Some((first, None)),
            _ => return None,
        };
        let mut fraction = 0;
        if self.eat(b'.') || self.eat(b',') {
            let (digits, length) = self.digits()?;
            fraction = if length <= 6 {
                digits * 10i64.pow(6 - length)
            } else {
                digits / 10i64.pow(length - 6)
            };
        }
        (minutes < 60 && seconds <= 60).then_some((
            hours,
            Some(Span::SECOND * (60 * minutes + seconds) + Span(fraction)),
        ))
    }

    /// A run of up to 18 digits, and its length.
    #[inline]
    fn digits(&mut self) -> Option<(i64, u32)> {
        let digits = self.0.bytes().take(18).take_while(u8::is_ascii_digit);
        let (value, length) = digits.fold((0, 0), |(value, length), digit| {
            (value * 10 + i64::from(digit - b'0'), length + 1)
        });
        self.0 = &self.0[length as usize..];
        (length > 0).then_some((value, length))
    }

    fn word(&mut self) -> &'a str {
        let word;
        (word, self.0) = self.0.split_at(
            self.0
                .find(|c: char| !c.is_alphabetic())
                .unwrap_or(self.0.len()),
        );
        word
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.0.as_bytes().first() == Some(&byte);
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self
            .0
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn skip(&mut self, bytes: &[u8]) {
        self.0 = &self.0[self
            .0
            .bytes()
            .take_while(|byte| bytes.contains(byte))
            .count()..];
    }
}

#[cfg(test)]
mod tests {
    use gemelo_series::Time;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn instant(text: &str, order: DateOrder) -> Option<Time> {
        let stamp = Stamp::parse(text)?;
        Some(Time(stamp.civil(order)?) - Span::SECOND * stamp.offset.unwrap_or(0).into())
    }

    #[test]
    fn one_instant_reads_in_many_spellings() {
        for text in [
            "2027-01-31T14:05:00Z",
            "2027-01-31 15:05:00.000+01:00",
            "2027-01-31T15:05+0100[Europe/Berlin]",
            "2027/1/31 14:05",
            "31.01.2027 15:05 CET",
            "31.01.27 14.05.00",
            "31-Jan-27 2:05 PM",
            "Sunday, January 31st, 2027 at 2:05\u{202f}p.m.",
            "Sun, 31 Jan 2027 09:05:00 GMT-5",
            "20270131T140500Z",
            "31. Januar 2027, 14:05 Uhr",
        ] {
            assert_eq!(
                instant(text, DateOrder::DayFirst).unwrap().to_string(),
                "2027-01-31T14:05:00Z",
                "{text}"
            );
        }
    }

    #[test]
    fn twelve_at_night_and_the_end_of_the_day_are_both_midnight() {
        let midnight = instant("2027-02-01", DateOrder::YearFirst);
        assert_eq!(instant("2/1/27 12:00 AM", DateOrder::MonthFirst), midnight);
        assert_eq!(instant("2027-01-31 24:00", DateOrder::YearFirst), midnight);
    }

    #[test]
    fn numbers_and_impossible_dates_are_not_times() {
        for text in [
            "20.5",
            "1.021,5",
            "1489017527",
            "2027-02-30",
            "2027-01-01 25:00",
            "1 2 3",
            "1,2,3",
            "may",
        ] {
            assert_eq!(instant(text, DateOrder::DayFirst), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_formatted_time_reads_back(second in 0i64..3_000_000_000, spelling in 0usize..4) {
            let (format, order) = [
                ("%Y-%m-%dT%H:%M:%SZ", DateOrder::YearFirst),
                ("%d.%m.%Y %H:%M:%S", DateOrder::DayFirst),
                ("%-m/%-d/%y %-I:%M:%S %p", DateOrder::MonthFirst),
                ("%a %d %b %Y %T", DateOrder::MonthFirst),
            ][spelling];
            let time = Time(0) + Span::SECOND * second;
            prop_assert_eq!(instant(&time.timestamp().strftime(format).to_string(), order), Some(time));
        }

        #[test]
        fn any_text_gives_a_time_within_the_calendar_or_none(text in "[0-9]{1,4}[-/.][0-9a-zé]{1,3}[-/.][0-9:TZ+. ampé-]{0,24}") {
            prop_assert!(instant(&text, DateOrder::DayFirst).is_none_or(|time| time.0.abs() < 1 << 58));
        }
    }
}
