//! Channels that are one sensor logged twice, perhaps in other units.
//!
//! A copy makes every hole trivial, until the sensor fails and takes both with it. So the models learn with copies hidden
//! together, and a copy that does have a reading answers by itself.

use rayon::prelude::*;

use crate::data::{Channel, Track, Training};
use crate::estimates::{Band, COVERAGE};
use crate::graph::Neighbours;
use crate::numeric::{Gram, Regressor, mean, quantile};

/// A copy is among the first neighbours by change.
const EXAMINED: usize = 4;
/// It differs by less than this share of a usual step, which leaves room for rounding and none for a sensor's own noise.
const MOST_DIFFERENCE: f64 = 0.1;
/// Fewer rows in common could agree by chance.
const FEWEST_ROWS: f64 = 50.0;

/// Covers the rounding of single precision, in standard deviations.
const ROUNDING: f32 = 1e-4;

/// A channel that gives another's value. All in standard deviations.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Duplicate {
    pub(crate) channel: usize,
    pub(crate) offset: f32,
    pub(crate) slope: f32,
    /// The half width of the interval.
    pub(crate) reach: f32,
}

/// The copies of each channel.
pub(super) fn find(
    training: &Training,
    channels: &[Channel],
    neighbours: &[Neighbours],
) -> Vec<Vec<Duplicate>> {
    let of_channel = |(at, neighbours): (usize, &Neighbours)| {
        let candidates = neighbours
            .by_change
            .iter()
            .take(1)
            .chain(neighbours.by_level.iter().take(EXAMINED));
        let mut candidates: Vec<usize> = candidates
            .copied()
            .filter(|_| !channels[at].is_share)
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
            .into_iter()
            .filter_map(|other| Duplicate::of(&training.tracks[at], other, &training.tracks[other]))
            .collect()
    };
    neighbours.par_iter().enumerate().map(of_channel).collect()
}

impl Duplicate {
    fn of(own: &Track, channel: usize, other: &Track) -> Option<Self> {
        let mut in_both = own.presence(0);
        other.missing().for_each(|row| in_both[row] = 0.0);
        let columns = [&other.values, &own.values].map(|values| Regressor::level(values, 0));
        let sums = Gram::of(&columns, &in_both, 0..in_both.len());
        let fit = sums.ridge_on_all(0.0);
        let [offset, slope] = [fit[0] as f32, fit[1] as f32];
        let rows = || (1..in_both.len()).filter(|row| in_both[*row] > 0.0);
        let difference = |row: usize| (own.values[row] - offset - slope * other.values[row]).abs();
        let step = |row: usize| (own.values[row] - own.values[row - 1]).abs();
        // A flow that starts and stops with its pump has large steps on average, but most are small.
        let usual_step = mean(rows().map(step))
            .min(quantile(&mut rows().map(step).collect::<Vec<_>>(), 0.5).into());
        let is_a_copy = sums.weight() >= FEWEST_ROWS
            && mean(rows().map(step)) > f64::from(ROUNDING)
            && mean(rows().map(difference)) < MOST_DIFFERENCE * usual_step + f64::from(ROUNDING);
        is_a_copy.then(|| Self {
            channel,
            offset,
            slope,
            reach: quantile(&mut rows().map(difference).collect::<Vec<_>>(), COVERAGE),
        })
    }

    /// What it says at a row, if it has a reading there.
    pub(super) fn band(&self, tracks: &[Track], row: usize, channel: &Channel) -> Option<Band> {
        let track = &tracks[self.channel];
        let value = self.offset + self.slope * track.values[row];
        track
            .has_reading(row)
            .then(|| Band::around(value, self.reach.max(ROUNDING), channel))
    }
}

/// For each channel, the first of those that it is a copy of, or else itself.
pub(super) fn originals(copies: &[Vec<Duplicate>]) -> Vec<usize> {
    let mut originals: Vec<usize> = (0..copies.len()).collect();
    for (at, own) in copies.iter().enumerate() {
        let first = own
            .iter()
            .map(|copy| originals[copy.channel])
            .fold(originals[at], usize::min);
        originals[at] = first;
        own.iter().for_each(|copy| originals[copy.channel] = first);
    }
    originals
}
