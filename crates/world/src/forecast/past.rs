//! A channel's past, summed up so that any origin and distance costs the same few look-ups.

use crate::data::{Calendar, Rhythm};
use crate::numeric::memory;

/// Means over these many last rows describe the recent level.
const WINDOWS: [usize; 9] = [2, 4, 8, 16, 32, 64, 168, 336, 1024];
/// The daily profile is remembered over these many days.
const PROFILE_DAYS: [f32; 4] = [1.0, 3.0, 8.0, 24.0];
const PROFILE_WEEKS: f32 = 5.0;
/// Rows that stand in for a day where the history shows none.
const USUAL_CYCLE: usize = 24;

const RECENT: usize = 3 + WINDOWS.len();
const DAILY: usize = 4 * PROFILE_DAYS.len() + 2;
/// The features that mean the same for every channel. Those after them are the channel's own.
pub(super) const SHARED: usize = RECENT + DAILY;
pub(super) const MOST_LEADERS: usize = 4;

pub(crate) struct Past<'a> {
    pub(super) values: &'a [f32],
    sums: Sums,
    day: Option<usize>,
    /// For each memory, the mean at this time of day up to each row, and its running sums.
    profiles: Vec<(Vec<f32>, Sums)>,
    /// How this time of the week differs from this time of any day.
    weekly: Vec<f32>,
    /// The size of recent surprises, overall and at this time of day.
    unrest: Vec<f32>,
    daily_unrest: Vec<f32>,
    leaders: Vec<(&'a [f32], Sums)>,
}

/// The regressors for one origin and distance, all relative to `centre`.
pub(super) struct Features {
    pub(super) centre: f32,
    pub(super) values: Vec<f32>,
}

impl<'a> Past<'a> {
    /// The values must have no holes, and each must depend on no later reading.
    pub(crate) fn new(values: &'a [f32], leaders: impl Iterator<Item = &'a [f32]>, rhythm: &Rhythm) -> Self {
        let day = rhythm.day.filter(|day| *day > 1);
        let profile = |days: f32| {
            day.map(|day| cyclic_memory(values, day, days)).map(|profile| (profile.clone(), Sums::of(&profile)))
        };
        let profiles: Vec<_> = PROFILE_DAYS.into_iter().filter_map(profile).collect();
        let (sums, cycle) = (Sums::of(values), day.unwrap_or(USUAL_CYCLE));
        let surprise = |row: usize| match profiles.get(2).filter(|_| row >= cycle) {
            Some((profile, _)) => values[row] - profile[row - cycle],
            None => values[row] - sums.mean(row, cycle),
        };
        let surprises: Vec<f32> = (0..values.len()).map(surprise).collect();
        let weekly =
            rhythm.day.filter(|_| rhythm.has_weeks).map(|day| cyclic_memory(&surprises, 7 * day, PROFILE_WEEKS));
        let sizes: Vec<f32> = surprises.iter().map(|surprise| surprise.abs()).collect();
        Self {
            values,
            sums,
            day: rhythm.day,
            profiles,
            weekly: weekly.unwrap_or_default(),
            unrest: memory(&sizes, 2.0 * cycle.max(7) as f32),
            daily_unrest: day.map(|day| cyclic_memory(&sizes, day, 12.0)).unwrap_or_default(),
            leaders: leaders.map(|values| (values, Sums::of(values))).collect(),
        }
    }

    pub(super) fn cycle(&self) -> usize {
        self.day.filter(|day| *day > 1).unwrap_or(USUAL_CYCLE)
    }

    pub(super) fn mean_unrest(&self) -> f32 {
        (crate::numeric::mean(self.unrest.iter().copied()) as f32).max(1e-4)
    }

    /// The features that do not depend on the distance. [`Past::look_ahead`] sets the others.
    pub(super) fn at_origin(&self, origin: usize) -> Features {
        let (cycle, last) = (self.cycle(), self.values[origin]);
        // Centred on the last value, a forecast with no weights is "no change".
        let centre = last;
        let mut values = Vec::with_capacity(64);
        values.extend([1, 2].map(|back| self.values[origin.saturating_sub(back)] - last));
        values.extend(WINDOWS.iter().chain([&cycle]).map(|rows| self.sums.mean(origin, *rows) - last));
        values.resize(SHARED, 0.0);
        for (at, (profile, sums)) in self.profiles.iter().enumerate() {
            // The profile as it stood a day ago says how unusual the present is.
            let before = origin.checked_sub(cycle).map_or(last, |row| profile[row]);
            values[RECENT + 4 * at + 2] = before - last;
            values[RECENT + 4 * at + 3] = sums.mean(origin, cycle) - last;
        }
        values.push(-self.sums.mean(origin, cycle));
        for (leader, sums) in &self.leaders {
            let now = leader[origin];
            values.extend([
                now - leader[origin.saturating_sub(1)],
                now - sums.mean(origin, 6),
                now - sums.mean(origin, cycle),
            ]);
        }
        Features { centre, values }
    }

    pub(super) fn look_ahead(&self, features: &mut Features, calendar: &Calendar, origin: usize, ahead: usize) {
        let (cycle, values) = (self.cycle(), &mut features.values);
        let same_time = |ahead: usize| latest(origin, ahead, cycle);
        for (at, (profile, _)) in self.profiles.iter().enumerate() {
            let value = |ahead: usize| same_time(ahead).map_or(features.centre, |row| profile[row]);
            let spread = (cycle / 24).max(1);
            values[RECENT + 4 * at] = value(ahead) - features.centre;
            values[RECENT + 4 * at + 1] = (value(ahead + spread) + value(ahead + cycle - spread)) / 2.0 - value(ahead);
        }
        if let Some(week) = self.day.filter(|_| !self.weekly.is_empty()).map(|day| 7 * day) {
            let value = |ahead: usize| latest(origin, ahead, week).map_or(0.0, |row| self.weekly[row]);
            (values[SHARED - 2], values[SHARED - 1]) =
                (value(ahead), origin.checked_sub(week).map_or(0.0, |row| self.weekly[row]));
        }
        values.truncate(SHARED + 1 + 3 * self.leaders.len());
        values.extend(calendar.waves.iter().flat_map(|wave| [wave[origin + ahead], wave[origin]]));
    }

    /// How large an error to expect, up to a factor. `usual` is the channel's mean unrest in its training.
    pub(super) fn expected_surprise(&self, origin: usize, ahead: usize, usual: f32) -> f32 {
        let recent = self.unrest[origin];
        let at_that_time = latest(origin, ahead, self.cycle()).and_then(|row| self.daily_unrest.get(row));
        0.3 * usual + 0.3 * recent + 0.4 * at_that_time.unwrap_or(&recent)
    }
}

/// The last row up to `origin` that lies a whole number of cycles before the row `ahead` of it.
pub(super) fn latest(origin: usize, ahead: usize, cycle: usize) -> Option<usize> {
    (origin + ahead).checked_sub(ahead.next_multiple_of(cycle))
}

/// At each row, the fading mean of that row and those whole cycles before it.
fn cyclic_memory(values: &[f32], cycle: usize, cycles: f32) -> Vec<f32> {
    let mut means = values.to_vec();
    for row in cycle..values.len() {
        let gap = values[row] - means[row - cycle];
        if gap.abs() > 1e-12 {
            means[row] = means[row - cycle] + gap / cycles.min((row / cycle + 1) as f32);
        }
    }
    means
}

/// Running sums, from which the mean of any window follows at once.
struct Sums(Vec<f64>);

impl Sums {
    fn of(values: &[f32]) -> Self {
        let running = values.iter().scan(0.0, |sum, value| {
            *sum += f64::from(*value);
            Some(*sum)
        });
        Self([0.0].into_iter().chain(running).collect())
    }

    /// The mean of up to `rows` rows that end with `last`.
    fn mean(&self, last: usize, rows: usize) -> f32 {
        let rows = rows.min(last + 1);
        (self.0[last + 1] - self.0[last + 1 - rows]) as f32 / rows as f32
    }
}
