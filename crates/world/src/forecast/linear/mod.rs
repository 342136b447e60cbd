//! For each channel and each distance ahead, a direct regression on a summary of the past.
//!
//! Iterating a one-step model compounds its errors, so each distance has its own weights. They are pulled toward
//! weights shared by all channels, as strongly as held-out stretches suggest.

pub(crate) mod past;
mod train;

use past::{Features, Past};
pub(super) use train::train;

use crate::data::{Calendar, Rhythm};
use crate::numeric::dot;
use crate::soundness::Size;

/// One channel's regressions.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LinearForecast {
    /// Other channels whose recent moves it uses.
    pub(crate) leaders: Vec<usize>,
    /// Its daily shape at the end of the history that it learned from.
    pub(crate) shape: Vec<f32>,
    /// The mean size of its surprises.
    pub(crate) unrest: f32,
    /// In order of distance. Between two, forecasts are interpolated; beyond the last, that one serves.
    pub(crate) heads: Vec<Head>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    /// The usual number of rows ahead that it was fitted for.
    pub(crate) ahead: f32,
    pub(crate) weights: Vec<f32>,
    /// The ends of the interval, as multiples of the expected surprise.
    pub(crate) interval: [f32; 2],
}

/// The rows of typical days that go in front of a history, so that even a short one has a daily shape.
pub(crate) fn lead_in(rhythm: &Rhythm) -> usize {
    rhythm.day.map_or(0, |day| 5 * day)
}

impl LinearForecast {
    /// Renumbers its leaders. One that is gone takes its weights with it; its features were moves that average zero.
    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) {
        for (at, _) in self
            .leaders
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, leader)| map(**leader).is_none())
        {
            let first_weight = 1 + past::SHARED + 3 * at;
            self.heads
                .iter_mut()
                .filter(|head| head.weights.len() >= first_weight + 3)
                .for_each(|head| _ = head.weights.drain(first_weight..first_weight + 3));
        }
        self.leaders = self
            .leaders
            .iter()
            .filter_map(|leader| map(*leader))
            .collect();
    }

    /// The values with typical days in front that lead up to the first. `calendar` covers those days and the first row.
    pub(crate) fn with_lead_in(&self, values: &[f32], calendar: &Calendar) -> Vec<f32> {
        let shape = |time: &f32| {
            if self.shape.is_empty() {
                0.0
            } else {
                self.shape[past::part_of_day(*time, self.shape.len())]
            }
        };
        let (first, before) = calendar
            .time_of_day
            .split_last()
            .expect("the calendar has the first row");
        let level = values[0] - shape(first);
        before
            .iter()
            .map(|time| level + shape(time))
            .chain(values.iter().copied())
            .collect()
    }

    /// The heads on either side of a distance, and how far it lies from the first toward the second.
    fn heads_around(&self, ahead: usize) -> (&Head, &Head, f32) {
        let next = self.heads.partition_point(|head| head.ahead < ahead as f32);
        let near = &self.heads[next.saturating_sub(1)];
        let far = &self.heads[next.min(self.heads.len() - 1)];
        let share = if far.ahead > near.ahead {
            (ahead as f32 - near.ahead) / (far.ahead - near.ahead)
        } else {
            0.0
        };
        (near, far, share)
    }

    /// The forecast for the row `ahead` of an origin with these `features`.
    pub(super) fn value(
        &self,
        past: &Past<'_>,
        features: &mut Features,
        origin: usize,
        ahead: usize,
    ) -> f32 {
        past.look_ahead(features, origin, ahead);
        let (near, far, share) = self.heads_around(ahead);
        let [near, far] =
            [near, far].map(|head| head.weights[0] + dot(&head.weights[1..], &features.values));
        features.centre + near + share * (far - near)
    }

    /// How far the ends of that forecast's interval lie from it.
    pub(super) fn reaches(&self, past: &Past<'_>, origin: usize, ahead: usize) -> [f32; 2] {
        let (near, far, share) = self.heads_around(ahead);
        // Past the distances that were tested, errors keep growing, but no further than the signal ranges.
        let beyond = (ahead as f32 / far.ahead).max(1.0).sqrt();
        let surprise = past.expected_surprise(origin, ahead, self.unrest);
        [0, 1].map(|end| {
            let tested =
                (near.interval[end] + share * (far.interval[end] - near.interval[end])) * surprise;
            (tested * beyond).clamp(-tested.abs().max(2.5), tested.abs().max(2.5))
        })
    }

    pub(crate) fn is_sound(&self, size: Size) -> bool {
        size.has(self.leaders.iter().copied())
            && !self.heads.is_empty()
            && self.heads.iter().all(|head| !head.weights.is_empty())
    }
}
