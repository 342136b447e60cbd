//! How far to trust the twin: its errors on the last stretch of the history, beside naive guesses.

use gemelo_series::{Kind, Signal};
use serde::{Deserialize, Serialize};

use crate::data::Channel;
use crate::estimates::{Band, combine};
use crate::fill::{HeldOut, Pattern};
use crate::forecast::{REPEATS, Trial};
use crate::numeric::mean;

/// The twin must beat the naive guess by this share to count as knowing something.
const LEAST_GAIN: f64 = 0.1;
/// A score needs this many held-out rows.
const FEWEST_ROWS: usize = 5;

/// The held-out errors of one signal. A score is missing where the last stretch had too few readings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    /// The signal's name.
    pub signal: String,
    /// Single missing readings, against the better of interpolation and the signal's usual value.
    pub points: Option<Score>,
    /// Gaps of up to some dozens of rows, against the same.
    pub gaps: Option<Score>,
    /// The sensor or its whole entity gone throughout, against the signal's usual value.
    pub outage: Option<Score>,
    /// A forecast over [`World::scored_horizon`](crate::World::scored_horizon), against the best of the last
    /// value, the same time a day earlier, and the usual value.
    pub forecast: Option<Score>,
    /// A free run over [`World::free_run_horizon`](crate::World::free_run_horizon), given only what is outside or
    /// set, against the better of the last value and the weekly routine. This is what a what-if rests on.
    #[serde(default)]
    pub free_run: Option<Score>,
    /// The error with the sensor dead of a ridge regression on the other signals, their recent means and the time of day.
    #[serde(default)]
    pub outage_by_regression: Option<f64>,
    /// The error of the best forecast that repeats the last value, yesterday, or the usual of the last days or weeks.
    #[serde(default)]
    pub forecast_by_repetition: Option<f64>,
}

/// Mean absolute errors in the signal's unit: per step for a meter, in degrees for an angle,
/// and as the share of wrong rows for states.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The twin's error.
    pub error: f64,
    /// The naive guess's.
    pub naive: f64,
}

impl Score {
    /// Whether the twin is clearly better than the naive guess.
    pub fn is_useful(&self) -> bool {
        self.error < (1.0 - LEAST_GAIN) * self.naive
    }
}

impl Accuracy {
    /// Whether the twin clearly beats a naive guess at anything beyond single readings.
    pub fn is_predictable(&self) -> bool {
        [self.gaps, self.outage, self.forecast]
            .iter()
            .flatten()
            .any(Score::is_useful)
    }

    /// The error with the sensor dead of the better plain method: the usual value, or the regression.
    pub fn outage_baseline(&self) -> Option<f64> {
        let usual = self.outage?.naive;
        Some(
            self.outage_by_regression
                .map_or(usual, |error| error.min(usual)),
        )
    }

    /// The error of the best forecast that only repeats the past.
    pub fn forecast_baseline(&self) -> Option<f64> {
        self.forecast_by_repetition
            .or(self.forecast.map(|score| score.naive))
    }

    /// The slices hold this signal's channels. `usual` is each channel's median before the last stretch.
    pub(crate) fn of(
        signal: &Signal,
        channels: &[Channel],
        held_out: &[Vec<HeldOut>],
        trials: &[Vec<Trial>],
        usual: &[f32],
    ) -> Self {
        type Pick<'a> = &'a dyn Fn(usize, usize) -> f64;
        let error = |rows: &[usize], truth: Pick<'_>, guess: Pick<'_>| {
            let value = |row: usize, pick: Pick<'_>| {
                let bands: Vec<Band> = (0..channels.len())
                    .map(|part| Band::exactly(pick(part, row)))
                    .collect();
                if matches!(signal.kind, Kind::Measurement | Kind::Meter) {
                    bands[0].value
                } else {
                    combine(signal, &bands)[0]
                }
            };
            mean(
                rows.iter()
                    .map(|row| distance(signal, value(*row, truth), value(*row, guess))),
            )
        };

        let hidden = |pattern: Pattern| {
            let shared = held_out.iter().map(Vec::len).min().unwrap_or(0);
            let rows: Vec<usize> = (0..shared)
                .filter(|row| held_out[0][*row].pattern == pattern)
                .collect();
            (rows.len() >= FEWEST_ROWS).then_some(rows)
        };
        let filled_by = |rows: &[usize], guess: &dyn Fn(usize, &HeldOut) -> f32| {
            let truth =
                |part: usize, row: usize| channels[part].unstandardise(held_out[part][row].truth);
            error(rows, &truth, &|part, row| {
                channels[part].unstandardise(guess(part, &held_out[part][row]))
            })
        };
        let filled = |pattern: Pattern| {
            let rows = hidden(pattern)?;
            let line = if pattern == Pattern::Outage {
                f64::INFINITY
            } else {
                filled_by(&rows, &|_, own| own.naive)
            };
            Some(Score {
                error: filled_by(&rows, &|_, own| own.estimate),
                naive: line.min(filled_by(&rows, &|part, _| usual[part])),
            })
        };
        let tried: Vec<usize> = (0..trials.iter().map(Vec::len).min().unwrap_or(0)).collect();
        let forecast_by = |guess: &dyn Fn(usize, &Trial) -> f32| {
            let truth =
                |part: usize, row: usize| channels[part].unstandardise(trials[part][row].truth);
            error(&tried, &truth, &|part, row| {
                channels[part].unstandardise(guess(part, &trials[part][row]))
            })
        };
        let forecast = (tried.len() >= FEWEST_ROWS).then(|| Score {
            error: forecast_by(&|_, own| own.forecast),
            naive: forecast_by(&|part, _| usual[part])
                .min(forecast_by(&|_, own| own.last))
                .min(forecast_by(&|_, own| own.yesterday)),
        });
        let repeats = (0..REPEATS).map(|at| forecast_by(&|_, own| own.repeats[at]));
        let [points, gaps, outage] = [Pattern::Points, Pattern::Gaps, Pattern::Outage].map(filled);
        Self {
            signal: signal.name.clone(),
            points,
            gaps,
            outage,
            forecast,
            free_run: None,
            outage_by_regression: hidden(Pattern::Outage)
                .map(|rows| filled_by(&rows, &|_, own| own.regression)),
            forecast_by_repetition: forecast.map(|score| repeats.fold(score.naive, f64::min)),
        }
    }
}

fn distance(signal: &Signal, a: f64, b: f64) -> f64 {
    match signal.kind {
        Kind::OnOff | Kind::Category => f64::from(a != b),
        Kind::Angle => {
            let apart = (a - b).abs() * if signal.states.is_empty() { 1.0 } else { 22.5 };
            apart.min(360.0 - apart)
        }
        _ => (a - b).abs(),
    }
}
