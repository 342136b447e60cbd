//! The regressions from which a response's linear part is fitted.

use crate::data::{Channel, Training};
use crate::numeric::{Folded, Regressor, memory};
use crate::simulator::model::{Bend, Cause, Law, MEMORIES, Response};

/// Of a longer history, evenly spread stretches of this many rows in all are used.
const MOST_ROWS: usize = 16_000;
const STRETCH: usize = 512;
/// Rows back that the regressors reach.
const REACH: usize = 3;

/// The features after its level that a [`Bend::Slow`] cause goes without: both changes and the shortest memory.
const QUICK_FEATURES: usize = 3;

/// What a regression is to explain.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) channel: usize,
    pub(super) law: Law,

    /// The channel's values, less what it draws from efforts.
    pub(super) values: Vec<f32>,
    /// 1 for each row that is learned from, and 0 for the others.
    pub(super) scales: Vec<f32>,
    /// The channel's routine at each row, if it has one.
    pub(super) routine: Vec<f32>,
}

impl Target {
    pub(super) fn new(channel: usize, law: Law, routine: Vec<f32>, training: &Training) -> Self {
        let mut scales = training.tracks[channel].presence(2);
        let every = training.active.len().div_ceil(MOST_ROWS);
        for rows in &training.folds {
            let stretches = scales[rows.clone()].chunks_mut(STRETCH).enumerate();
            for (_, passed_over) in stretches.filter(|(at, _)| at % every != 0) {
                passed_over.fill(0.0);
            }
        }
        Self {
            channel,
            law,

            values: training.tracks[channel].values.clone(),
            scales,
            routine,
        }
    }

    /// Leaves out the rows in which a switch has just changed.
    pub(super) fn leave_out_changes(&mut self, switch: &[f32]) {
        for (scale, pair) in self.scales[1..].iter_mut().zip(switch.windows(2)) {
            *scale *= f32::from(pair[0] == pair[1]);
        }
    }

    pub(super) fn of(response: &Response, training: &Training) -> Self {
        let routine = response.routine_over(&training.calendar.hours);
        Self::new(response.channel(), response.law, routine, training)
    }
}

/// The series from which a response's regressors are made. The first cause is the channel's own past.
pub(super) struct Design<'a> {
    causes: &'a [Cause],
    target: &'a Target,
    training: &'a Training,
    /// For each cause, its values and its memories.
    series: Vec<(Vec<f32>, Vec<Vec<f32>>)>,
    age: Vec<f32>,
}

impl<'a> Design<'a> {
    pub(super) fn new(causes: &'a [Cause], target: &'a Target, training: &'a Training) -> Self {
        let rows = target.scales.len();
        let series = |(at, cause): (usize, &Cause)| {
            let values = if at == 0 && target.law == Law::Level {
                vec![0.0; rows]
            } else {
                cause.series(&|channel| &training.tracks[channel].values, &target.routine)
            };
            let remembered = |rows: f32| {
                if is_in_reach(rows, training) {
                    memory(&values, rows)
                } else {
                    values.clone()
                }
            };
            let memories = MEMORIES.map(remembered).into();
            (values, memories)
        };
        Self {
            causes,
            target,
            training,
            series: causes.iter().enumerate().map(series).collect(),
            age: (0..rows).map(|row| training.age(row)).collect(),
        }
    }

    fn regressors(&self) -> Vec<Regressor<'_>> {
        let clock = self.training.calendar.waves.iter().chain([&self.age]);
        let mut columns: Vec<Regressor<'_>> = clock.map(|wave| Regressor::level(wave, 0)).collect();
        for (cause, (values, memories)) in self.causes.iter().zip(&self.series) {
            let lag = usize::from(!cause.is_immediate);
            let first = columns.len();
            columns.extend([
                Regressor::level(values, lag),
                Regressor::change(values, lag),
                Regressor::change(values, lag + 1),
            ]);
            columns.extend(
                memories
                    .iter()
                    .map(|memory| Regressor::level(memory, lag).minus(values, lag)),
            );
            if cause.bend == Bend::Slow {
                let nothing = Regressor::level(values, lag).minus(values, lag);
                columns[first + 1..][..QUICK_FEATURES].fill(nothing);
            }
        }
        columns
    }

    /// What a fit makes of the recorded causes at each row.
    fn predictions(&self, fit: &[f64]) -> Vec<f32> {
        let mut sums = vec![fit[0] as f32; self.age.len()];
        for (column, weight) in self.regressors().iter().zip(&fit[1..]) {
            column.add_to(&mut sums[REACH..], REACH, *weight as f32);
        }
        sums
    }

    /// Where a fit of the change would take the channel at each row, from its recorded value in the row before.
    pub(super) fn free_responses(&self, fit: &[f64]) -> Vec<f32> {
        let mut responses = self.predictions(fit);
        for (response, before) in responses[1..].iter_mut().zip(&self.series[0].0) {
            *response += before;
        }
        responses[..REACH].copy_from_slice(&self.series[0].0[..REACH]);
        responses
    }

    /// The regression of the next change, or of the level.
    pub(super) fn one_step(&self) -> Folded {
        let mut columns = self.regressors();
        columns.push(match self.target.law {
            Law::Level => Regressor::level(&self.target.values, 0),
            _ => Regressor::change(&self.series[0].0, 0),
        });
        Folded::of(&columns, &self.target.scales, &self.training.folds)
    }

    /// The least-squares problem that approximates a switch's logistic regression around a fit.
    pub(super) fn as_switch(&self, fit: &[f64], channel: &Channel) -> Folded {
        let mut odds = self.predictions(fit);
        let mut scales = self.target.scales.clone();
        for ((odds, scale), value) in odds.iter_mut().zip(&mut scales).zip(&self.target.values) {
            let chance = 1.0 / (1.0 + (-odds.clamp(-20.0, 20.0)).exp());
            let miss = channel.unstandardise(*value) as f32 - chance;
            let weight = (chance * (1.0 - chance)).max(0.1 * miss.abs()).max(1e-6);
            *odds += miss / weight;
            *scale *= weight.sqrt();
        }
        let mut columns = self.regressors();
        columns.push(Regressor::level(&odds, 0));
        Folded::of(&columns, &scales, &self.training.folds)
    }
}

/// A memory as long as the history would only stand in for its trend, so it is not used.
fn is_in_reach(memory: f32, training: &Training) -> bool {
    memory <= MEMORIES[0] || 12.0 * memory <= training.active.len() as f32
}
