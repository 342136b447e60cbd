//! Earlier days as guides to the next. They need no training, so they are right at once when a system changes its ways.

use crate::data::Rhythm;

use super::linear::past::USUAL_CYCLE;

pub(super) const WEEK: usize = 7;
/// The number of forecasts that [`Earlier::repeats`] gives.
pub(crate) const REPEATS: usize = 3;

/// The rows after which a system does the same again: a day, or a week of daily rows.
pub(crate) fn period(rhythm: &Rhythm) -> usize {
    match rhythm.day {
        Some(1) if rhythm.has_weeks => WEEK,
        Some(1) | None => USUAL_CYCLE,
        Some(day) => day,
    }
}

/// How much of a departure at the origin is left this many rows on.
pub(super) fn nearness(ahead: usize, period: usize) -> f32 {
    /// It fades over four hours of a day.
    const FADINGS_IN_A_PERIOD: f32 = 6.0;
    (-FADINGS_IN_A_PERIOD * ahead as f32 / period as f32).exp()
}

/// The latest shifts by whole cycles that take both an origin and the row `ahead` of it into the past. Where the history
/// has fewer, those take turns. None if it has none.
pub(super) fn shifts<const COUNT: usize>(
    origin: usize,
    ahead: usize,
    cycle: usize,
) -> Option<[usize; COUNT]> {
    let first = ahead.next_multiple_of(cycle);
    let available = origin.checked_sub(first)? / cycle + 1;
    Some(std::array::from_fn(|at| first + at % available * cycle))
}

/// What a channel did from the same time on each of the last days and weeks.
pub(super) struct Earlier {
    /// How many rows back each lies. Zero stands for a past that is too short.
    pub(super) day_shifts: [usize; WEEK],
    pub(super) week_shifts: [usize; 3],
    /// For each day and each week, its value at the origin's time and at the time ahead.
    pub(super) days: [[f32; 2]; WEEK],
    pub(super) weeks: [[f32; 2]; 3],
}

impl Earlier {
    pub(super) fn of(values: &[f32], origin: usize, ahead: usize, period: usize) -> Self {
        let day_shifts = shifts(origin, ahead, period).unwrap_or([0; WEEK]);
        let week_shifts = shifts(origin, ahead, WEEK * period)
            .unwrap_or(std::array::from_fn(|at| day_shifts[at]));
        let ends = |shift: usize| {
            [
                values[origin - shift],
                values[(origin + ahead - shift).min(origin)],
            ]
        };
        Self {
            day_shifts,
            week_shifts,
            days: day_shifts.map(ends),
            weeks: week_shifts.map(ends),
        }
    }

    /// From the `last` value: the usual of three days, the usual of three weeks, and the usual change over seven days.
    pub(super) fn repeats(&self, last: f32, nearness: f32) -> [f32; REPEATS] {
        let usual = |three: &[[f32; 2]]| {
            let [at_origin, ahead] =
                [0, 1].map(|end| median([three[0][end], three[1][end], three[2][end]]));
            ahead + nearness * (last - at_origin)
        };
        let changes = self.days.map(|[at_origin, ahead]| ahead - at_origin);
        [
            usual(&self.days),
            usual(&self.weeks),
            last + median(changes),
        ]
    }
}

pub(super) fn sorted<const COUNT: usize>(mut values: [f32; COUNT]) -> [f32; COUNT] {
    // Unlike the library's sort this never branches on a value, which makes it several times as fast on so few.
    for end in (1..COUNT).rev() {
        for at in 0..end {
            let (a, b) = (values[at], values[at + 1]);
            values[at] = if a < b { a } else { b };
            values[at + 1] = if a < b { b } else { a };
        }
    }
    values
}

pub(super) fn median<const COUNT: usize>(values: [f32; COUNT]) -> f32 {
    sorted(values)[COUNT / 2]
}
