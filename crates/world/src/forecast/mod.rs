//! Forecasts: for each channel and each distance ahead, a direct regression on a summary of the past.
//!
//! Iterating a one-step model compounds its errors, so each distance has its own weights. They are pulled toward
//! weights shared by all channels, as strongly as held-out stretches suggest.

mod local;
pub(crate) mod past;
mod train;

use gemelo_series::{Span, Time};

pub(crate) use local::LocalRows;
pub(crate) use past::{Past, remembered_rows};
pub(crate) use train::{Trial, scored_horizon, train};

use crate::data::{Calendar, Channel, Rhythm};
use crate::estimates::Band;
use crate::numeric::dot;
use crate::soundness::Size;

/// The times from which to forecast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origins {
    /// The end of the history.
    #[default]
    End,
    /// One time within the history.
    At(Time),
    /// From this time to the end of the history, at this interval.
    Rolling(Time, Span),
}

/// What forecasts one channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ForecastModel {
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

impl ForecastModel {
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

    /// The forecast for the rows that lie these `distances` after `origin`.
    pub(crate) fn forecast(
        &self,
        past: &Past<'_>,
        origin: usize,
        distances: impl Iterator<Item = usize>,
        channel: &Channel,
    ) -> Vec<Band> {
        let mut features = past.at_origin(origin);
        let floor = channel
            .base()
            .map_or(f32::MIN, |base| base.min(past.values[origin] - 0.05));
        // A light that is on at an hour when it has always been off is not having a usual day.
        let is_usual_day = past.resting_value(origin, 0, channel).is_none()
            || channel.is_at_an_end(past.values[origin]);
        let band = |ahead: usize| {
            past.look_ahead(&mut features, origin, ahead);
            let next = self.heads.partition_point(|head| head.ahead < ahead as f32);
            let near = &self.heads[next.saturating_sub(1)];
            let far = &self.heads[next.min(self.heads.len() - 1)];
            let share = if far.ahead > near.ahead {
                (ahead as f32 - near.ahead) / (far.ahead - near.ahead)
            } else {
                0.0
            };
            let mix = |near: f32, far: f32| near + share * (far - near);
            let change = |head: &Head| head.weights[0] + dot(&head.weights[1..], &features.values);
            let fitted = features.centre + mix(change(near), change(far));
            let value = past
                .resting_value(origin, ahead, channel)
                .filter(|_| is_usual_day)
                .unwrap_or(fitted)
                .max(floor);
            // Past the distances that were tested, errors keep growing, but no further than the signal ranges.
            let beyond = (ahead as f32 / far.ahead).max(1.0).sqrt();
            let surprise = past.expected_surprise(origin, ahead, self.unrest);
            let reach = |end: usize| {
                let tested = mix(near.interval[end], far.interval[end]) * surprise;
                (tested * beyond).clamp(-tested.abs().max(2.5), tested.abs().max(2.5))
            };
            let [value, low, high] = [
                value,
                (fitted + reach(0)).max(floor).min(value),
                (fitted + reach(1)).max(value),
            ]
            .map(|value| channel.unstandardise(value));
            Band {
                value,
                low,
                high,
                mean: value,
            }
        };
        distances.map(band).collect()
    }

    pub(crate) fn is_sound(&self, size: Size) -> bool {
        size.has(self.leaders.iter().copied())
            && !self.heads.is_empty()
            && self.heads.iter().all(|head| !head.weights.is_empty())
    }
}
