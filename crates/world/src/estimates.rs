//! Answers: for each signal a value and its interval at each time, put together from the signal's channels.

use std::ops::Range;

use gemelo_series::{COMPASS, Column, Kind, Signal, Time};

use crate::data::Channel;
use crate::linear::Propagation;

/// The share of true values that an interval holds.
pub(crate) const COVERAGE: f64 = 0.9;

/// An estimate of one channel, in the channel's own unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Band {
    pub(crate) value: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// What to add up over many rows, where `value` is a median.
    pub(crate) mean: f64,
}

impl Band {
    pub(crate) fn exactly(value: f64) -> Self {
        Self {
            value,
            low: value,
            high: value,
            mean: value,
        }
    }

    /// From a standardised value and how far its interval reaches, within the channel's bounds.
    pub(crate) fn around(value: f32, reach: f32, channel: &Channel) -> Self {
        let [value, low, high] =
            [value, value - reach, value + reach].map(|value| channel.unstandardise(value));
        Self {
            value,
            low,
            high,
            mean: value,
        }
    }

    pub(crate) fn shifted(self, by: f64, (least, most): (f64, f64)) -> Self {
        let [value, low, high, mean] =
            [self.value, self.low, self.high, self.mean].map(|own| (own + by).clamp(least, most));
        Self {
            value,
            low,
            high,
            mean,
        }
    }
}

/// A table of measured and estimated values.
#[derive(Clone, Debug, Default)]
pub struct Estimates {
    /// The time of each row.
    pub times: Vec<Time>,
    /// For a forecast, the last time that each row's forecast saw. Otherwise empty.
    pub origins: Vec<Time>,
    /// One column for each signal of the twin.
    pub signals: Vec<Estimated>,
    /// What was assumed about the history.
    pub notes: Vec<String>,
    /// How propagation converged, where holes were filled from both sides.
    pub propagation: Option<Propagation>,
}

impl Estimates {
    /// Only its last rows.
    #[must_use]
    pub fn last_rows(mut self, count: usize) -> Self {
        let first = self.times.len().saturating_sub(count);
        let columns = self
            .signals
            .iter_mut()
            .flat_map(|own| [&mut own.values, &mut own.low, &mut own.high]);
        columns.for_each(|values| *values = values.split_off(first));
        Self {
            times: self.times.split_off(first),
            ..self
        }
    }

    /// With later rows of the same signals after its own.
    #[must_use]
    pub fn followed_by(mut self, later: Self) -> Self {
        self.times.extend(later.times);
        for (own, later) in self.signals.iter_mut().zip(later.signals) {
            own.values.extend(later.values);
            own.low.extend(later.low);
            own.high.extend(later.high);
        }
        self
    }

    /// The column of the signal with this name.
    pub fn get(&self, name: &str) -> Option<&Estimated> {
        self.signals.iter().find(|signal| signal.name == name)
    }
}

/// One signal's values.
#[derive(Clone, Debug, Default)]
pub struct Estimated {
    /// The signal's name.
    pub name: String,
    /// If the values are states, their words. Each value and bound is then a position among them.
    pub states: Vec<String>,
    /// The value at each row.
    pub values: Vec<f64>,
    /// The lower end of the 90% interval, or NaN where the value was measured.
    ///
    /// An angle's interval runs clockwise from `low` to `high`. A category's `low` is its likeliest state,
    /// and its `high` the runner-up if that is plausible.
    pub low: Vec<f64>,
    /// The upper end.
    pub high: Vec<f64>,
    /// For a what-if, the value with no intervention. Otherwise empty.
    pub baseline: Vec<f64>,
}

impl Estimated {
    /// A column with no rows yet.
    pub(crate) fn empty(signal: &Signal, column: &Column) -> Self {
        let states = if is_compass(signal) {
            COMPASS.map(String::from).to_vec()
        } else {
            column.states.clone()
        };
        Self {
            name: signal.name.clone(),
            states,
            ..Self::default()
        }
    }

    /// A column that holds the measured values so far.
    pub(crate) fn measured(signal: &Signal, column: &Column) -> Self {
        let values = column
            .values
            .iter()
            .map(|value| {
                if is_compass(signal) {
                    compass_point(*value)
                } else {
                    *value
                }
            })
            .collect();
        let unset = vec![f64::NAN; column.values.len()];
        Self {
            values,
            low: unset.clone(),
            high: unset,
            ..Self::empty(signal, column)
        }
    }

    /// Whether the value at a row is an estimate and not a reading.
    pub fn is_estimate(&self, row: usize) -> bool {
        !self.low[row].is_nan()
    }

    /// Sets a row to the value, low and high of `estimate`.
    pub(crate) fn set(&mut self, row: usize, estimate: [f64; 3]) {
        [self.values[row], self.low[row], self.high[row]] = estimate;
    }

    /// Sets a meter's totals over `rows` from what it counted in each, starting at the total `before` them.
    /// `after` is the reading that follows, and what was counted up to it.
    pub(crate) fn count(
        &mut self,
        signal: &Signal,
        rows: Range<usize>,
        counted: &[Band],
        before: Option<f64>,
        after: Option<(f64, f64)>,
    ) {
        let expected =
            counted.iter().map(|band| band.mean).sum::<f64>() + after.map_or(0.0, |(_, last)| last);
        let start = before
            .or(after.map(|(total, _)| (total - expected).max(0.0)))
            .unwrap_or(signal.high);
        // A meter that is lower afterwards was reset, and says nothing about the hole.
        let end = after
            .map(|(total, _)| total)
            .filter(|total| *total >= start);
        let mut sum = 0.0;
        let mut reach = 0.0;
        let whole_reach: f64 = counted
            .iter()
            .map(|band| (band.high - band.low) / 2.0)
            .sum();
        for (done, (row, band)) in (1..).zip(rows.clone().zip(counted)) {
            (sum, reach) = (sum + band.mean, reach + (band.high - band.low) / 2.0);
            let share = if expected > 0.0 {
                sum / expected
            } else {
                f64::from(done) / (rows.len() + 1) as f64
            };
            let value = end.map_or(start + sum, |end| start + share * (end - start));
            // Errors in neighbouring rows partly cancel; this lies between none and all of them doing so.
            let reach = match (before, end) {
                (None, Some(_)) => {
                    (whole_reach - reach + band.high - band.low)
                        / ((rows.len() + 1 - done as usize) as f64).powf(0.15)
                }
                (_, Some(_)) => {
                    (reach
                        * (1.0
                            - reach / (whole_reach * (1.0 + 1.0 / rows.len() as f64)).max(1e-300)))
                        / f64::from(done).powf(0.15)
                }
                _ => reach / f64::from(done).powf(0.15),
            };
            let floor = if before.is_some() { start } else { 0.0 };
            self.set(
                row,
                rounded(
                    signal,
                    [
                        value,
                        (value - reach).max(floor),
                        (value + reach).min(end.unwrap_or(f64::INFINITY)),
                    ],
                ),
            );
        }
    }
}

/// A signal's value, low and high from the bands of its channels. Meters go through [`Estimated::count`].
pub(crate) fn combine(signal: &Signal, bands: &[Band]) -> [f64; 3] {
    match (signal.kind, bands) {
        (_, []) => [signal.low; 3],
        (Kind::OnOff, [band]) => [band.value, band.low, band.high].map(f64::round),
        (Kind::Category, _) => {
            let likeliest = |without: Option<usize>| {
                let others = (0..bands.len())
                    .rev()
                    .filter(|state| Some(*state) != without);
                others.max_by(|a, b| {
                    (bands[*a].value + 0.01 * bands[*a].high)
                        .total_cmp(&(bands[*b].value + 0.01 * bands[*b].high))
                })
            };
            let best = likeliest(None).unwrap_or(0);
            let rival = likeliest(Some(best))
                .filter(|state| bands[*state].high >= 0.5 || bands[best].low < 0.5);
            [best, best, rival.unwrap_or(best)].map(|state| state as f64)
        }
        (Kind::Angle, [sine, cosine]) => {
            let degrees = sine.value.atan2(cosine.value).to_degrees();
            let across = (sine.high - sine.low).hypot(cosine.high - cosine.low) / 2.0;
            let reach = (across / sine.value.hypot(cosine.value).max(1e-9))
                .to_degrees()
                .min(165.0);
            let turned = [degrees, degrees - reach, degrees + reach]
                .map(|degrees| ((degrees * 10.0).round() / 10.0).rem_euclid(360.0) + 0.0);
            if signal.states.is_empty() {
                turned
            } else {
                turned.map(compass_point)
            }
        }
        (_, [band, ..]) => rounded(signal, [band.value, band.low, band.high]),
    }
}

/// Drops digits that no estimate could be sure of.
fn rounded(signal: &Signal, [value, low, high]: [f64; 3]) -> [f64; 3] {
    let finest = ((signal.high - signal.low) * 1e-5)
        .min((high - low).max((signal.high - signal.low) * 1e-7) / 20.0);
    let digits = -finest.max(1e-300).log10().floor().clamp(-22.0, 0.0) as i32;
    let shift = 10f64.powi(digits);
    [
        (value * shift).round(),
        (low * shift).floor(),
        (high * shift).ceil(),
    ]
    .map(|value| value / shift + 0.0)
}

fn is_compass(signal: &Signal) -> bool {
    signal.kind == Kind::Angle && !signal.states.is_empty()
}

fn compass_point(degrees: f64) -> f64 {
    (degrees / 22.5).round() % 16.0
}
