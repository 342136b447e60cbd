//! A value for each hour of the local week, in which days that are alike share their values.

use super::Calendar;
use super::calendar::{Hour, WEEKDAYS};

/// Two kinds of day stay apart if they differ by this many times what chance would give. Rows within a day repeat each
/// other, so chance often gives two or three times its mean.
const LEAST_CONTRAST: f32 = 6.0;
/// Keeps contrasts finite for a schedule that never varies, in variances of the channel.
const LEAST_VARIANCE: f32 = 1e-3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Timetable {
    /// For each weekday from Monday, the number of its kind of day.
    pub(crate) kinds: [u8; WEEKDAYS],
    /// The parts of a day.
    pub(crate) slots: usize,
    /// For each kind of day, a value for each slot.
    pub(crate) values: Vec<f32>,
}

/// The readings of one kind of day.
#[derive(Clone)]
struct Tally {
    sums: Vec<f32>,
    counts: Vec<f32>,
}

impl Tally {
    fn mean(&self, slot: usize) -> f32 {
        self.sums[slot] / self.counts[slot]
    }

    /// How far it differs from another, as a multiple of what chance gives if a reading has this variance.
    fn contrast(&self, other: &Self, variance: f32) -> f32 {
        let of_slot = |slot: usize| {
            let chance = variance * (1.0 / self.counts[slot] + 1.0 / other.counts[slot]);
            (self.mean(slot) - other.mean(slot)).powi(2) / chance
        };
        let contrast = crate::numeric::mean((0..self.sums.len()).map(of_slot)) as f32;
        if contrast.is_nan() { 0.0 } else { contrast }
    }

    fn absorb(&mut self, other: &Self) {
        for slot in 0..self.sums.len() {
            self.sums[slot] += other.sums[slot];
            self.counts[slot] += other.counts[slot];
        }
    }
}

impl Timetable {
    /// The mean of standardised readings, with NaN for holes, at each hour. None if the calendar knows no days.
    pub(crate) fn of_means(readings: &[f32], calendar: &Calendar) -> Option<Self> {
        let slots = Some(calendar.slots()).filter(|slots| *slots > 0)?;
        let empty = Tally {
            sums: vec![0.0; slots],
            counts: vec![0.0; slots],
        };
        let mut tallies = vec![empty; WEEKDAYS];
        let known = || {
            let rows = readings.iter().zip(&calendar.hours);
            rows.filter(|(value, _)| !value.is_nan())
        };
        // Rows within one slot of one day count as one reading.
        let weight = slots as f32 / calendar.day? as f32;
        for (value, hour) in known() {
            let tally = &mut tallies[usize::from(hour.weekday)];
            tally.sums[usize::from(hour.slot)] += weight * value;
            tally.counts[usize::from(hour.slot)] += weight;
        }
        let departures = known().map(|(value, hour)| {
            (value - tallies[usize::from(hour.weekday)].mean(usize::from(hour.slot))).powi(2)
        });
        let days = known().count() as f32 * weight / slots as f32;
        // The means of each weekday took up seven days' worth of the scatter.
        let freedom = (1.0 - WEEKDAYS as f32 / days).max(0.0);
        let variance = (crate::numeric::mean(departures) as f32 + LEAST_VARIANCE) / freedom;

        let mut kinds: [usize; WEEKDAYS] = std::array::from_fn(|weekday| weekday);
        while let Some((kept, merged)) = most_alike(&tallies, variance) {
            let gone = tallies.remove(merged);
            tallies[kept].absorb(&gone);
            for kind in &mut kinds {
                *kind = match (*kind).cmp(&merged) {
                    std::cmp::Ordering::Less => *kind,
                    std::cmp::Ordering::Equal => kept,
                    std::cmp::Ordering::Greater => *kind - 1,
                };
            }
        }
        let means = tallies
            .iter()
            .flat_map(|tally| (0..slots).map(|slot| tally.mean(slot)));
        Some(Self {
            kinds: kinds.map(|kind| kind as u8),
            slots,
            values: means
                .map(|mean| if mean.is_nan() { 0.0 } else { mean })
                .collect(),
        })
    }

    /// The same kinds of day, with every value 0.
    pub(crate) fn blank(&self) -> Self {
        Self {
            values: vec![0.0; self.values.len()],
            ..self.clone()
        }
    }

    #[inline(always)]
    pub(crate) fn position(&self, hour: Hour) -> usize {
        usize::from(self.kinds[usize::from(hour.weekday)]) * self.slots + usize::from(hour.slot)
    }

    #[inline(always)]
    pub(crate) fn at(&self, hour: Hour) -> f32 {
        self.values[self.position(hour)]
    }

    pub(crate) fn over(&self, hours: &[Hour]) -> Vec<f32> {
        hours.iter().map(|hour| self.at(*hour)).collect()
    }

    /// The mean square by which readings, with NaN for holes, depart from it.
    pub(crate) fn unexplained(&self, readings: &[f32], hours: &[Hour]) -> f32 {
        let rows = readings.iter().zip(hours);
        crate::numeric::mean(rows.map(|(value, hour)| (value - self.at(*hour)).powi(2))) as f32
    }

    /// Moves each value by a share of the way to the mean of newer readings, with NaN for holes, at its hours.
    pub(crate) fn move_toward(&mut self, readings: &[f32], hours: &[Hour], share: f32) {
        let mut newer = Tally {
            sums: vec![0.0; self.values.len()],
            counts: vec![0.0; self.values.len()],
        };
        for (value, hour) in readings
            .iter()
            .zip(hours)
            .filter(|(value, _)| !value.is_nan())
        {
            newer.sums[self.position(*hour)] += value;
            newer.counts[self.position(*hour)] += 1.0;
        }
        for (at, value) in self
            .values
            .iter_mut()
            .enumerate()
            .filter(|(at, _)| newer.counts[*at] > 0.0)
        {
            *value += share * (newer.mean(at) - *value);
        }
    }

    pub(crate) fn has_kinds_of_day(&self) -> bool {
        self.values.len() > self.slots
    }

    pub(crate) fn is_sound(&self, slots: usize) -> bool {
        let is_there = |kind: &u8| (usize::from(*kind) + 1) * slots <= self.values.len();
        self.slots == slots && slots > 0 && self.kinds.iter().all(is_there)
    }
}

/// The two kinds of day that differ least, the earlier first, unless all differ by more than chance.
fn most_alike(tallies: &[Tally], variance: f32) -> Option<(usize, usize)> {
    let pairs =
        (0..tallies.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    pairs
        .map(|(a, b)| (tallies[a].contrast(&tallies[b], variance), (a, b)))
        .filter(|(contrast, _)| *contrast < LEAST_CONTRAST)
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, pair)| pair)
}
