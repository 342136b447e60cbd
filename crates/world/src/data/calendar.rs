//! The time of day and of the week at each row, on the home's own clock.

use std::f32::consts::TAU;
use std::ops::Range;

use gemelo_series::{Grid, Span};
use jiff::tz::{Offset, TimeZone};

pub(crate) const WEEKDAYS: usize = 7;
/// The numbers that tell a network the day: one for each weekday, and one for the weekend.
pub(crate) const DAY_MARKS: usize = WEEKDAYS + 1;
/// A timetable cuts a day into at most this many slots: quarter hours.
pub(crate) const MOST_SLOTS: usize = 96;

/// A row's place in the week.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hour {
    /// From 0 on Monday to 6. On a holiday, it is the day that this behaves like.
    pub(crate) weekday: u8,
    pub(crate) slot: u8,
}

/// What a twin knows about days: fixed when it learns, and the same whenever it is used.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rhythm {
    /// The zone's IANA name, or else empty.
    pub(crate) zone: String,
    /// Seconds east of UTC, for a zone with no name.
    pub(crate) offset: i32,
    /// Pairs of sine and cosine that describe a day. None if the history is too short or too coarse to show one.
    pub(crate) harmonics: usize,
    /// Rows in a day, if that is a whole number and the history has several days.
    pub(crate) day: Option<usize>,
    /// Whether the history has several weeks.
    pub(crate) has_weeks: bool,
}

impl Rhythm {
    pub(crate) fn of(zone: &TimeZone, step: Span, active_rows: usize) -> Self {
        let rows_a_day = Span::DAY.ratio(step);
        let days = (step * active_rows as i64).ratio(Span::DAY);
        Self {
            zone: zone.iana_name().unwrap_or_default().to_owned(),
            offset: zone.to_fixed_offset().map_or(0, Offset::seconds),
            harmonics: if days < 3.0 {
                0
            } else {
                ((rows_a_day / 3.0) as usize).min(4)
            },
            day: (days >= 5.0 && Span::DAY.0 % step.0 == 0).then_some(rows_a_day as usize),

            has_weeks: days >= 21.0 && step <= Span::DAY,
        }
    }

    pub(crate) fn zone(&self) -> TimeZone {
        TimeZone::get(&self.zone).unwrap_or_else(|_| {
            TimeZone::fixed(Offset::from_seconds(self.offset).unwrap_or(Offset::UTC))
        })
    }

    /// The slots of a day in a timetable. None if the history was too short to show one.
    pub(crate) fn slots(&self) -> usize {
        self.day.map_or(0, |rows| rows.min(MOST_SLOTS))
    }

    pub(crate) fn calendar(&self, grid: Grid) -> Calendar {
        let zone = self.zone();
        let local = |row: usize| {
            let time = grid.time(row);
            // 1970 began on a Thursday, three days into its week.
            let since_monday = time.0
                + Span::SECOND.0 * i64::from(zone.to_offset(time.timestamp()).seconds())
                + 3 * Span::DAY.0;
            let since_midnight = since_monday.rem_euclid(Span::DAY.0);
            // Daily rows that began at midnight fall on the evening before once the clocks have gone back.
            let slack = Span::HOUR.0 * i64::from(grid.step >= Span::DAY);
            let date = (since_monday + slack).div_euclid(Span::DAY.0);
            let hour = Hour {
                weekday: date.rem_euclid(WEEKDAYS as i64) as u8,
                slot: (since_midnight * self.slots() as i64 / Span::DAY.0) as u8,
            };
            let weekday = since_monday
                .div_euclid(Span::DAY.0)
                .rem_euclid(WEEKDAYS as i64) as f32;
            let known_weekday = if self.has_weeks { weekday } else { 0.0 };
            (
                Span(since_midnight).ratio(Span::DAY) as f32,
                known_weekday,
                hour,
                date as i32,
            )
        };
        let (mut time_of_day, weekday, hours, dates): (Vec<f32>, Vec<f32>, Vec<Hour>, Vec<i32>) =
            (0..grid.rows).map(local).collect();
        let wave = |at: usize| {
            let turns = (at / 2 + 1) as f32;
            let shift = if at.is_multiple_of(2) { 0.0 } else { 0.25 };
            time_of_day
                .iter()
                .map(|time| (TAU * (turns * time + shift)).sin())
                .collect()
        };
        let waves = (0..2 * self.harmonics).map(wave).collect();
        if self.harmonics == 0 {
            time_of_day.fill(0.0);
        }
        Calendar {
            day: self.day,
            time_of_day,
            weekday,
            hours,
            dates,
            waves,
        }
    }

    pub(crate) fn is_sound(&self, step: Span) -> bool {
        self.harmonics <= 4
            && self.day.is_none_or(|day| {
                day > 0
                    && day as i64 == Span::DAY.0 / step.0
                    && 5 * day <= gemelo_series::MAX_CELLS / 5
            })
    }
}

/// The clock over some rows. What the twin's history could not show is constant here.
#[derive(Clone, Debug)]
pub(crate) struct Calendar {
    pub(crate) day: Option<usize>,
    /// From 0 at midnight to 1.
    pub(crate) time_of_day: Vec<f32>,
    /// From 0 on Monday to 6.
    pub(crate) weekday: Vec<f32>,
    pub(crate) hours: Vec<Hour>,
    /// Local days since the Monday before 1970.
    dates: Vec<i32>,
    /// Sines and cosines of the time of day.
    pub(crate) waves: Vec<Vec<f32>>,
}

impl Calendar {
    pub(crate) fn rows(&self) -> usize {
        self.time_of_day.len()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let part = |values: &Vec<f32>| values[rows.clone()].to_vec();
        let waves = self.waves.iter().map(part).collect();
        Self {
            day: self.day,
            time_of_day: part(&self.time_of_day),
            weekday: part(&self.weekday),
            hours: self.hours[rows.clone()].to_vec(),
            dates: self.dates[rows.clone()].to_vec(),
            waves,
        }
    }

    /// See [`Rhythm::slots`].
    pub(crate) fn slots(&self) -> usize {
        self.day.map_or(0, |rows| rows.min(MOST_SLOTS))
    }

    /// 1 for the weekday of a row, and for the weekend if it is that.
    pub(crate) fn day_marks(&self, row: usize) -> [f32; DAY_MARKS] {
        const SATURDAY: usize = 5;
        let weekday = usize::from(self.hours[row].weekday);
        let mut marks = [0.0; DAY_MARKS];
        marks[weekday] = 1.0;
        marks[WEEKDAYS] = f32::from(weekday >= SATURDAY);
        marks
    }

    /// The local day of a row, as a count.
    pub(crate) fn date(&self, row: usize) -> i32 {
        self.dates[row]
    }

    /// The number of local days that some ascending rows fall on.
    pub(crate) fn days_among(&self, rows: &[usize]) -> usize {
        rows.chunk_by(|a, b| self.dates[*a] == self.dates[*b])
            .count()
    }

    /// The rows of each local day.
    pub(crate) fn days(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let rows = |day: &[i32]| {
            end += day.len();
            end - day.len()..end
        };
        self.dates.chunk_by(i32::eq).map(rows).collect()
    }

    /// Lets timetables take some rows for those of another weekday.
    pub(crate) fn count_as(&mut self, rows: Range<usize>, weekday: u8) {
        for hour in &mut self.hours[rows] {
            hour.weekday = weekday;
        }
    }

    /// A constant plus weighted waves, at one row.
    pub(crate) fn level(&self, weights: &[f32], row: usize) -> f32 {
        weights[0]
            + weights[1..]
                .iter()
                .zip(&self.waves)
                .map(|(weight, wave)| weight * wave[row])
                .sum::<f32>()
    }
}
