//! What a response remembers of one cause, and the features that it makes of that.

use crate::numeric::{Lanes, memory};
use crate::simulator::model::{Cause, GROUP, MEMORIES};

/// The last two values, newest first, and the exponential means.
const KEPT: usize = 2 + MEMORIES.len();
/// Keeps a number that fades toward zero clear of the subnormal numbers, on which processors are very slow.
const TINY: f32 = 1e-25;

/// A memory at one row of a history.
pub(super) type Recollection = [f32; KEPT];

/// The memory with which a run would start after each of the `origins`, given the cause's `series`.
pub(super) fn recollect(cause: &Cause, series: &[f32], origins: &[usize]) -> Vec<Recollection> {
    let means = MEMORIES.map(|rows| memory(series, rows));
    let at_origin = |origin: &usize| {
        // A cause that acts from the next step on gets the origin's value in the first step.
        let last = origin.saturating_sub(usize::from(!cause.is_immediate));
        std::array::from_fn(|at| match at.checked_sub(2) {
            Some(mean) => means[mean][last],
            None => series[last.saturating_sub(at)],
        })
    };
    origins.iter().map(at_origin).collect()
}

#[derive(Clone, Copy, Default)]
pub(super) struct Memory([Lanes; KEPT]);

impl Memory {
    pub(super) fn of(recollection: impl Fn(usize) -> Recollection) -> Self {
        Self(std::array::from_fn(|at| {
            Lanes::of(|lane| recollection(lane)[at])
        }))
    }

    /// Takes in the cause's next value, and writes its features.
    #[inline(always)]
    pub(super) fn advance(&mut self, value: Lanes, features: &mut [Lanes]) {
        let features = &mut features[..GROUP];
        let [last, earlier, means @ ..] = &mut self.0;
        features[0] = value;
        features[1] = value - *last;
        features[2] = *last - *earlier;
        *earlier = *last;
        *last = value;
        for at in 0..MEMORIES.len() {
            means[at] += (value - means[at]) * (1.0 / MEMORIES[at]) + TINY;
            features[3 + at] = means[at] - value;
        }
    }

    /// Undoes [`Memory::advance`] for derivatives. It holds those by the memory, is given those by the features, and
    /// returns that by the value.
    #[inline(always)]
    pub(super) fn retreat(&mut self, by_features: &[Lanes]) -> Lanes {
        let by_features = &by_features[..GROUP];
        let [by_last, by_earlier, by_means @ ..] = &mut self.0;
        let mut by_value = by_features[0] + by_features[1] + *by_last;
        *by_last = by_features[2] - by_features[1] + *by_earlier;
        *by_earlier = -by_features[2];
        for at in 0..MEMORIES.len() {
            let by_mean = by_means[at] + by_features[3 + at];
            by_value += by_mean * (1.0 / MEMORIES[at]) - by_features[3 + at];
            by_means[at] = by_mean * (1.0 - 1.0 / MEMORIES[at]) + TINY;
        }
        by_value
    }
}
