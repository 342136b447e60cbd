//! One channel's equation, and how it is fitted.

use serde::{Deserialize, Serialize};

use crate::data::Training;
use crate::graph::Neighbours;
use crate::numeric::{Folded, Gram, Regressor, mean};

/// How many rows back an equation looks, apart from the day before.
pub(crate) const NEAR_LAGS: usize = 5;
const PENALTIES: [f64; 5] = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1];
/// Channels whose past an equation uses, besides those whose present it uses.
const MOST_LAGGED: usize = 12;
/// The day before is only looked at if it is within this many rows.
const LONGEST_DAY: usize = 150;

/// An error of unit variance: the sum of the terms, less the level that the clock gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Equation {
    /// The first term is the channel's own present value.
    pub(crate) terms: Vec<Term>,
    /// A constant, then a weight for each wave of the calendar.
    pub(crate) clock: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub(crate) channel: usize,
    pub(crate) lag: usize,
    pub(crate) weight: f32,
}

/// A regression of a channel's change. Shrinking it leads to a random walk, whose best guess is interpolation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EquationModel {
    inputs: Vec<Input>,
    penalty: f64,
    /// The constant, the inputs' weights, the waves' weights.
    weights: Vec<f32>,
    /// The standard deviation of its held-out errors.
    deviation: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Input {
    channel: usize,
    lag: usize,
    /// Whether it is the change that led to that row, and not the level.
    is_change: bool,
}

impl EquationModel {
    /// Fits on the whole history, and once without each fold. `sources` are channels whose past is known to matter.
    pub(crate) fn fit(
        channel: usize,
        neighbours: &Neighbours,
        sources: &[usize],
        training: &Training,
    ) -> (Self, Vec<Self>) {
        let inputs = inputs(channel, neighbours, sources, training);
        let values = |channel: usize| training.tracks[channel].values.as_slice();
        let regressor = |input: &Input| {
            if input.is_change {
                Regressor::change(values(input.channel), input.lag)
            } else {
                Regressor::level(values(input.channel), input.lag)
            }
        };
        let waves = training.calendar.waves.iter().map(|wave| Regressor::level(wave, 0));
        let columns: Vec<Regressor<'_>> =
            inputs.iter().map(regressor).chain(waves).chain([Regressor::change(values(channel), 0)]).collect();
        let mut scales = training.tracks[channel].presence(1);
        calm_rows_count_more(&mut scales, values(channel));
        let sums = Folded::of(&columns, &scales, &training.folds);
        let all: Vec<usize> = (0..sums.whole.regressors()).collect();
        let penalty = sums.best_penalty(&all, &PENALTIES);
        let fits: Vec<Vec<f64>> = sums.others.iter().map(|gram| gram.ridge(&all, penalty)).collect();
        let variance =
            fits.iter().zip(&sums.parts).map(|(fit, part)| part.error(fit)).sum::<f64>() / sums.whole.weight();
        let deviation =
            if variance.is_finite() && sums.whole.weight() > 1.0 { variance.sqrt().max(2e-3) as f32 } else { 1.0 };
        let model = |fit: Vec<f64>| Self {
            inputs: inputs.clone(),
            penalty,
            weights: fit.into_iter().map(|w| w as f32).collect(),
            deviation,
        };
        (model(Gram::ridge(&sums.whole, &all, penalty)), fits.into_iter().map(model).collect())
    }

    pub(crate) fn equation(&self, channel: usize) -> Equation {
        let mut terms = vec![Term { channel, lag: 0, weight: 1.0 }, Term { channel, lag: 1, weight: -1.0 }];
        for (input, weight) in self.inputs.iter().zip(&self.weights[1..]) {
            for (lag, weight) in
                [(input.lag, -weight), (input.lag + 1, *weight)].into_iter().take(1 + usize::from(input.is_change))
            {
                match terms.iter_mut().find(|term| (term.channel, term.lag) == (input.channel, lag)) {
                    Some(term) => term.weight += weight,
                    None => terms.push(Term { channel: input.channel, lag, weight }),
                }
            }
        }
        terms.iter_mut().for_each(|term| term.weight /= self.deviation);
        let clock = self.weights[..1].iter().chain(&self.weights[1 + self.inputs.len()..]);
        Equation { terms, clock: clock.map(|weight| weight / self.deviation).collect() }
    }
}

fn inputs(channel: usize, neighbours: &Neighbours, sources: &[usize], training: &Training) -> Vec<Input> {
    let change = |channel: usize, lag: usize| Input { channel, lag, is_change: true };
    let level = |channel: usize| Input { channel, lag: 1, is_change: false };
    let mut inputs: Vec<Input> = (1..NEAR_LAGS).map(|lag| change(channel, lag)).chain([level(channel)]).collect();
    let day = training
        .calendar
        .day
        .filter(|day| (2 * NEAR_LAGS..=LONGEST_DAY).contains(day) && crate::knob("DAY", 1.0) > 0.0);
    inputs.extend(day.iter().flat_map(|day| [day - 1, *day, day + 1]).map(|lag| change(channel, lag)));

    // A short history cannot pin down many weights.
    let room = (training.active.len() / 60).max(4);
    let earlier = &neighbours.earlier[..neighbours.earlier.len().min(room)];
    let mut lagged = earlier.to_vec();
    for &other in sources.iter().chain(&neighbours.by_change).chain(neighbours.by_level.iter().take(4)) {
        if other != channel && !lagged.contains(&other) && lagged.len() < (earlier.len() + MOST_LAGGED).min(room + 2) {
            lagged.push(other);
        }
    }
    inputs.extend(earlier.iter().map(|&other| change(other, 0)));
    inputs.extend(lagged.iter().flat_map(|&other| [change(other, 1), level(other)]));
    for &other in earlier.iter().take((room / 8).min(4)) {
        inputs.extend((2..NEAR_LAGS).chain(day).map(|lag| change(other, lag)));
    }
    inputs
}

/// Weights each row by how calm the signal is around it, so that a few storms do not decide the fit.
fn calm_rows_count_more(scales: &mut [f32], values: &[f32]) {
    let reach = crate::knob("REACH", 3.0) as usize;
    let power = crate::knob("POWER", 0.5) as f32;
    let changes: Vec<f32> = [0.0].into_iter().chain(values.windows(2).map(|pair| (pair[1] - pair[0]).abs())).collect();
    let usual = (mean(changes.iter().copied()) as f32).max(1e-6);
    for (row, scale) in scales.iter_mut().enumerate() {
        let around = &changes[row.saturating_sub(reach)..(row + reach + 1).min(changes.len())];
        *scale *= (2.0 * usual / (usual + around.iter().sum::<f32>() / around.len() as f32)).powf(power);
    }
}
