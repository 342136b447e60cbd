//! How closely a meter follows its expectation, row by row and in its daily totals.

use crate::data::{Channel, Training};
use crate::expectation::Expectation;

use crate::numeric::{mean, quantile, weighted_median};

/// A day's error is measured against its total plus this share of a usual day, so that an idle day counts little.
pub(crate) const IDLE_SHARE: f64 = 0.3;
/// A day is judged if it has this share of its readings.
const LEAST_PRESENT: f64 = 0.6;
/// The days of history that it takes to know how daily totals scatter.
const FEWEST_DAYS: usize = 10;
/// The levels, as shares of its peak, from which a meter may be found never to rest.
const RUNNING_LEVELS: [f32; 4] = [0.1, 0.2, 0.35, 0.5];
/// At such a level it gives this share of what is expected, but for a share of the rows, which may be faults.
const RELIABLE: f32 = 0.6;
const UNRELIABLE_SHARE: f64 = 0.15;
/// It takes this many rows to tell.
const FEWEST_RUNNING_ROWS: usize = 50;
/// If days scatter by more than this, the expectation knows too little of the meter to tell a loss.
const MOST_SCATTER: f32 = 0.2;
/// A reading within this share of the peak from zero is at rest.
const AT_REST: f64 = 0.01;

/// How closely a meter followed its expectation in the history.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MeterNorms {
    /// The mean size of its readings, in its unit.
    pub(crate) usual: f64,
    /// The standard deviation of a day's [`Totals::deviation`], if the history had enough days and they scatter little.
    pub(crate) scatter: Option<f32>,
    /// The expectation, in its unit, from which on it is reliably running.
    pub(crate) running: Option<f64>,
}

impl MeterNorms {
    pub(super) fn of(
        (at, channel): (usize, &Channel),
        expectation: &Expectation,
        training: &Training,
    ) -> Self {
        let levels = expectation.estimate_apart(|_| false, training, &training.active);
        let readings = training.tracks[at].all_readings();
        let pair = |row: usize| {
            (
                channel.in_unit(readings[row]),
                channel.unstandardise(levels.lasting[row]),
            )
        };
        let is_read = |row: &usize| !readings[*row].is_nan();
        let pairs = || (0..readings.len()).filter(is_read).map(pair);
        let usual = mean(pairs().map(|(reading, _)| reading.abs())).max(f64::MIN_POSITIVE);

        let mut deviations = Vec::new();
        for rows in training.calendar.days() {
            let mut totals = Totals::default();
            for (reading, expected) in rows.filter(is_read).map(pair) {
                totals.add(reading, expected);
            }
            if training.calendar.day.is_some_and(|day| totals.covers(day)) {
                deviations.push((totals.deviation(usual).abs(), totals.activity(usual)));
            }
        }
        // The networks have seen these rows, and do worse on others.
        let optimism = expectation
            .curves
            .as_ref()
            .map_or(1.0, |curves| curves.ensemble.optimism);
        // Half of all normal errors lie within 0.675 standard deviations.
        let scatter = (deviations.len() >= FEWEST_DAYS)
            .then(|| optimism * weighted_median(&mut deviations) / 0.675);

        let is_reliable = |level: &f64| {
            let running = pairs().filter(|(_, expected)| (*level..2.0 * level).contains(expected));
            let mut shares: Vec<f32> = running
                .map(|(reading, expected)| (reading / expected) as f32)
                .collect();
            shares.len() >= FEWEST_RUNNING_ROWS
                && quantile(&mut shares, UNRELIABLE_SHARE) > RELIABLE
        };
        let mut levels = RUNNING_LEVELS
            .into_iter()
            .map(|share| f64::from(share) * channel.seen.1);
        Self {
            usual,
            scatter: scatter.filter(|scatter| *scatter < MOST_SCATTER),
            running: levels.find(is_reliable).filter(|level| *level > 0.0),
        }
    }
}

/// Whether a meter's reading, in its unit, is as good as zero.
pub(super) fn is_at_rest(reading: f64, channel: &Channel) -> bool {
    reading.abs() <= AT_REST * channel.seen.1
}

/// Sums over some rows, in the meter's unit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub(super) measured: f64,
    pub(super) expected: f64,
    pub(super) rows: usize,
}

impl Totals {
    pub(super) fn add(&mut self, measured: f64, expected: f64) {
        self.measured += measured;
        self.expected += expected;
        self.rows += 1;
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.measured += other.measured;
        self.expected += other.expected;
        self.rows += other.rows;
    }

    pub(super) fn covers(&self, rows_a_day: usize) -> bool {
        self.rows as f64 >= LEAST_PRESENT * rows_a_day as f64
    }

    /// What an error is measured against.
    fn scale(&self, usual: f64) -> f64 {
        self.size() + IDLE_SHARE * usual * self.rows as f64
    }

    fn size(&self) -> f64 {
        self.expected.abs().max(self.measured.abs())
    }

    /// From 0 for idle rows to nearly 1.
    pub(super) fn activity(&self, usual: f64) -> f32 {
        (self.size() / self.scale(usual)) as f32
    }

    /// The error as a share of the larger total, and less on idle rows.
    pub(super) fn deviation(&self, usual: f64) -> f32 {
        ((self.measured - self.expected) / self.scale(usual)) as f32
    }
}
