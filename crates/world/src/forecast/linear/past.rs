//! A channel's past, summed up so that any origin and distance costs the same few look-ups.

use crate::data::{Calendar, Channel, Rhythm};
use crate::numeric::memory;

/// Means over these many last rows describe the recent level.
pub(crate) const WINDOWS: [usize; 9] = [2, 4, 8, 16, 32, 64, 168, 336, 1024];
/// The daily shape is remembered over these many days. The first memory is the reference.
pub(crate) const SHAPE_DAYS: [f32; 4] = [10.0, 1.0, 3.0, 30.0];
pub(crate) const SHAPE_WEEKS: f32 = 5.0;
/// Rows that stand in for a day where the history shows none.
pub(crate) const USUAL_CYCLE: usize = 24;

const RECENT: usize = 3 + WINDOWS.len();
const DAILY: usize = 3 * SHAPE_DAYS.len() + 2;
/// The features that mean the same for every channel. Those after them are the channel's own.
pub(crate) const SHARED: usize = RECENT + DAILY;
pub(crate) const MOST_LEADERS: usize = 4;

/// The rows before an origin that matter. All memories have faded to under a hundredth by then.
pub(crate) fn remembered_rows(rhythm: &Rhythm) -> usize {
    let cycle = rhythm.day.unwrap_or(USUAL_CYCLE);
    (5.0 * SHAPE_DAYS[3].max(7.0 * SHAPE_WEEKS)) as usize * cycle + WINDOWS[WINDOWS.len() - 1]
}

/// A channel split into its daily shape and the rest.
pub(crate) struct Past<'a> {
    pub(crate) values: &'a [f32],
    /// The values less the reference shape as it stood a day earlier, and their running sums.
    rest: Vec<f32>,
    sums: Sums,
    day: Option<usize>,
    /// For each memory, how this time of day has differed from the day's mean, up to each row.
    shapes: Vec<Vec<f32>>,
    /// How this time of the week differs from this time of any day.
    weekly: Vec<f32>,
    /// The size of recent surprises, overall and at this time of day.
    unrest: Vec<f32>,
    daily_unrest: Vec<f32>,
    leaders: Vec<(&'a [f32], Sums)>,
}

/// The regressors for one origin and distance. With no weights, the forecast is `centre`: the last value,
/// moved along the daily shape.
pub(crate) struct Features {
    pub(super) centre: f32,
    pub(super) values: Vec<f32>,
}

impl<'a> Past<'a> {
    /// The values must have no holes, and each must depend on no later reading.
    pub(crate) fn new(
        values: &'a [f32],
        leaders: impl Iterator<Item = &'a [f32]>,
        rhythm: &Rhythm,
    ) -> Self {
        let day = rhythm.day.filter(|day| *day > 1);
        let cycle = day.unwrap_or(USUAL_CYCLE);
        let totals = Sums::of(values);
        let swings: Vec<f32> = values
            .iter()
            .enumerate()
            .map(|(row, value)| value - totals.mean(row, cycle))
            .collect();
        let shapes: Vec<Vec<f32>> = day
            .iter()
            .flat_map(|day| SHAPE_DAYS.map(|days| cyclic_memory(&swings, *day, days)))
            .collect();
        let expected = |row: usize| {
            shapes
                .first()
                .zip(row.checked_sub(cycle))
                .map_or(0.0, |(shape, row)| shape[row])
        };
        let rest: Vec<f32> = values
            .iter()
            .enumerate()
            .map(|(row, value)| value - expected(row))
            .collect();
        let sums = Sums::of(&rest);
        let surprises: Vec<f32> = rest
            .iter()
            .enumerate()
            .map(|(row, rest)| rest - sums.mean(row, 7 * cycle))
            .collect();
        let weekly = rhythm
            .day
            .filter(|_| rhythm.has_weeks)
            .map(|day| cyclic_memory(&surprises, 7 * day, SHAPE_WEEKS));
        let sizes: Vec<f32> = surprises.iter().map(|surprise| surprise.abs()).collect();
        Self {
            values,
            rest,
            sums,
            day: rhythm.day,
            shapes,
            weekly: weekly.unwrap_or_default(),
            unrest: memory(&sizes, 2.0 * cycle.max(7) as f32),
            daily_unrest: day
                .map(|day| cyclic_memory(&sizes, day, 12.0))
                .unwrap_or_default(),
            leaders: leaders.map(|values| (values, Sums::of(values))).collect(),
        }
    }

    fn cycle(&self) -> usize {
        self.day.filter(|day| *day > 1).unwrap_or(USUAL_CYCLE)
    }

    /// The reference shape at the end, as means over equal parts of the day from midnight. Empty if there is none.
    pub(super) fn daily_shape(&self, calendar: &Calendar) -> Vec<f32> {
        let Some(shape) = self.shapes.first() else {
            return Vec::new();
        };
        let mut parts = vec![Vec::new(); self.cycle().min(96)];
        for (value, time) in shape
            .iter()
            .zip(&calendar.time_of_day)
            .rev()
            .take(self.cycle())
        {
            let part = part_of_day(*time, parts.len());
            parts[part].push(*value);
        }
        parts
            .into_iter()
            .map(|part| {
                if part.is_empty() {
                    0.0
                } else {
                    crate::numeric::mean(part) as f32
                }
            })
            .collect()
    }

    pub(super) fn mean_unrest(&self) -> f32 {
        (crate::numeric::mean(self.unrest.iter().copied()) as f32).max(1e-4)
    }

    /// The features that do not depend on the distance. [`Past::look_ahead`] sets the others.
    pub(crate) fn at_origin(&self, origin: usize) -> Features {
        let cycle = self.cycle();
        let last = self.rest[origin];
        let mut values = Vec::with_capacity(64);
        values.extend([1, 2].map(|back| self.rest[origin.saturating_sub(back)] - last));
        values.extend(
            WINDOWS
                .iter()
                .chain([&cycle])
                .map(|rows| self.sums.mean(origin, *rows) - last),
        );
        values.resize(SHARED, 0.0);
        for (at, shape) in self.shapes.iter().enumerate() {
            let relative = |row: usize| shape[row] - if at > 0 { self.shapes[0][row] } else { 0.0 };
            values[RECENT + 3 * at + 2] = origin.checked_sub(cycle).map_or(0.0, relative);
        }
        for (leader, sums) in &self.leaders {
            let now = leader[origin];
            values.extend([
                now - leader[origin.saturating_sub(1)],
                now - sums.mean(origin, 6),
                now - sums.mean(origin, cycle),
            ]);
        }
        Features {
            centre: last,
            values,
        }
    }

    pub(super) fn look_ahead(&self, features: &mut Features, origin: usize, ahead: usize) {
        let cycle = self.cycle();
        let values = &mut features.values;
        let spread = (cycle / 24).max(1);
        let rows = [ahead, ahead + spread, ahead + cycle - spread]
            .map(|ahead| latest(origin, ahead, cycle));
        let mut reference = 0.0;
        for (at, shape) in self.shapes.iter().enumerate() {
            let [then, later, earlier] = rows.map(|row| row.map_or(0.0, |row| shape[row]));
            values[RECENT + 3 * at] = then - reference;
            values[RECENT + 3 * at + 1] = (later + earlier) / 2.0 - then;
            reference = if at == 0 { then } else { reference };
        }
        features.centre = self.rest[origin] + reference;
        if let Some(week) = self
            .day
            .filter(|_| !self.weekly.is_empty())
            .map(|day| 7 * day)
        {
            values[SHARED - 2] = latest(origin, ahead, week).map_or(0.0, |row| self.weekly[row]);
            values[SHARED - 1] = origin.checked_sub(week).map_or(0.0, |row| self.weekly[row]);
        }
    }

    /// Its value at the time of day `ahead` of the origin, if on each of the last seven days it rested at the same end of
    /// its range then, far from its usual level. Solar power at night is that, however sunny the afternoon was.
    pub(crate) fn resting_value(
        &self,
        origin: usize,
        ahead: usize,
        channel: &Channel,
    ) -> Option<f32> {
        let day = self.day?;
        let shape = self.shapes.first()?;
        let row = latest(origin, ahead.max(1), day)?
            .checked_sub(usize::from(ahead == 0))
            .filter(|row| *row >= 6 * day)?;
        let value = self.values[row];
        let earlier = (1..7).map(|days| self.values[row - days * day]);
        let is_resting = shape[row].abs() > 0.3
            && channel.is_at_an_end(value)
            && earlier
                .into_iter()
                .all(|reading| (reading - value).abs() < RESTING);
        is_resting.then_some(value)
    }

    /// How large an error to expect, up to a factor. `usual` is the channel's mean unrest in its training.
    pub(super) fn expected_surprise(&self, origin: usize, ahead: usize, usual: f32) -> f32 {
        let recent = self.unrest[origin];
        let at_that_time =
            latest(origin, ahead, self.cycle()).and_then(|row| self.daily_unrest.get(row));
        0.3 * usual + 0.3 * recent + 0.4 * at_that_time.unwrap_or(&recent)
    }
}

/// A signal rests while it stays within this many standard deviations.
pub(crate) const RESTING: f32 = 0.02;

/// Which of `parts` equal parts of the day a time of day falls in.
pub(super) fn part_of_day(time_of_day: f32, parts: usize) -> usize {
    (time_of_day * parts as f32 + 1e-3) as usize % parts
}

/// The last row up to `origin` that lies a whole number of cycles before the row `ahead` of it.
fn latest(origin: usize, ahead: usize, cycle: usize) -> Option<usize> {
    (origin + ahead).checked_sub(ahead.next_multiple_of(cycle))
}

/// At each row, the fading mean of that row and those whole cycles before it.
fn cyclic_memory(values: &[f32], cycle: usize, cycles: f32) -> Vec<f32> {
    let mut means = values.to_vec();
    for start in (cycle..values.len()).step_by(cycle) {
        let (before, rest) = means.split_at_mut(start);
        let count = cycles.min((start / cycle + 1) as f32);
        for (mean, last) in rest.iter_mut().zip(&before[start - cycle..]) {
            // Without the floor, the mean of a signal at rest would fade into numbers that processors are slow with.
            let gap = *mean - last;
            *mean = if gap.abs() > 1e-12 {
                last + gap / count
            } else {
                *mean
            };
        }
    }
    means
}

/// Running sums, from which the mean of any window follows at once.
pub(crate) struct Sums(Vec<f64>);

impl Sums {
    pub(crate) fn of(values: &[f32]) -> Self {
        let running = values.iter().scan(0.0, |sum, value| {
            *sum += f64::from(*value);
            Some(*sum)
        });
        Self([0.0].into_iter().chain(running).collect())
    }

    /// The mean of up to `rows` rows that end with `last`.
    pub(crate) fn mean(&self, last: usize, rows: usize) -> f32 {
        let rows = rows.min(last + 1);
        (self.0[last + 1] - self.0[last + 1 - rows]) as f32 / rows as f32
    }
}
