//! The regressions that a healthy channel keeps to.

use crate::data::Training;
use crate::numeric::{Folded, Gram, Regressor, errors_into, mean, narrowed, quantile, widened};

/// A regression of a channel on some channels' rows, and the calendar's waves.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Relation {
    /// A channel and a lag.
    pub(crate) inputs: Vec<(usize, usize)>,
    pub(crate) sums: Gram,
    pub(crate) penalty: f64,
    /// The constant, the inputs' weights, the waves' weights.
    pub(crate) weights: Vec<f32>,
    /// The usual size of its errors, and how that grows with the estimate.
    pub(crate) size: (f32, f32),
}

impl Relation {
    /// The relation, and its error at each row from the fit that did not see that row's fold.
    pub(super) fn fit(
        channel: usize,
        inputs: Vec<(usize, usize)>,
        training: &Training,
    ) -> (Self, Vec<f32>) {
        const REACH: usize = 2;
        let target_track = &training.tracks[channel];
        let waves = training
            .calendar
            .waves
            .iter()
            .map(|wave| Regressor::level(wave, 0));
        let lagged = inputs
            .iter()
            .map(|(other, lag)| Regressor::level(&training.tracks[*other].values, *lag));
        let columns: Vec<Regressor<'_>> = lagged
            .chain(waves)
            .chain([Regressor::level(&target_track.values, 0)])
            .collect();
        let all: Vec<usize> = (0..columns.len() - 1).collect();
        let mut present = target_track.presence(1);
        present[..REACH].fill(0.0);

        let typical = |errors: &[f32]| {
            let mut sizes: Vec<f32> = errors
                .iter()
                .zip(&present)
                .step_by(errors.len() / 4000 + 1)
                .filter(|(_, present)| **present > 0.0)
                .map(|(error, _)| error.abs())
                .collect();
            Some(quantile(&mut sizes, 0.8) / 1.28)
                .filter(|size| !size.is_nan())
                .unwrap_or(1.0)
                .max(2e-3)
        };
        // Rows that lie far off, as faults in the history do, lose their weight over two passes.
        let mut scales = present.clone();
        let mut errors = vec![0.0; present.len()];
        for _ in 0..2 {
            errors_into(
                &mut errors[REACH..],
                REACH,
                &columns,
                &Gram::of(&columns, &scales, 0..scales.len()).ridge(&all, 1e-4),
            );
            let far = 3.0 * typical(&errors);
            scales = present
                .iter()
                .zip(&errors)
                .map(|(present, error)| present * (far / error.abs().max(far)))
                .collect();
        }
        let sums = Folded::of(&columns, &scales, &training.folds);
        let penalty = sums.best_penalty(&all, &[1e-5, 1e-4, 1e-3, 1e-2, 0.1]);
        for (rows, others) in training.folds.iter().zip(&sums.others) {
            let start = rows.start.max(REACH).min(rows.end);
            errors_into(
                &mut errors[start..rows.end],
                start.max(REACH),
                &columns,
                &others.ridge(&all, penalty),
            );
        }
        let usual = typical(&errors);
        errors
            .iter_mut()
            .zip(&present)
            .filter(|(_, present)| **present == 0.0)
            .for_each(|(error, _)| *error = f32::NAN);
        // How the size of the errors grows with the estimate, as it does for a concentration or a flow.
        let pairs = || {
            errors
                .iter()
                .zip(&target_track.values)
                .filter(|(error, _)| !error.is_nan())
                .map(|(error, value)| {
                    (
                        error.abs().min(5.0 * usual),
                        (value - error).clamp(-4.0, 4.0),
                    )
                })
        };
        let size = mean(pairs().map(|pair| pair.0));
        let centre = mean(pairs().map(|pair| pair.1)) as f32;
        let slope = mean(pairs().map(|(size, value)| size * (value - centre)))
            / mean(pairs().map(|(_, value)| (value - centre).powi(2))).max(0.3)
            / size;
        let weights = narrowed(sums.whole.ridge(&all, penalty));
        let growth = if slope.abs() > 0.15 {
            slope as f32
        } else {
            0.0
        };
        (
            Self {
                inputs,
                sums: sums.whole,
                penalty,
                weights,
                size: (usual, growth),
            },
            errors,
        )
    }

    /// The size of error to expect at an estimate.
    #[inline]
    pub(super) fn size_at(&self, estimate: f32) -> f32 {
        self.size.0 * (1.0 + self.size.1 * estimate).max(0.5)
    }

    /// The share of its inputs' weights that those channels have which pass the test.
    pub(super) fn share_of(&self, is_counted: impl Fn(usize) -> bool) -> f32 {
        let weights = || self.inputs.iter().zip(&self.weights[1..]);
        let counted = weights().filter(|((channel, _), _)| is_counted(*channel));
        let all: f32 = weights().map(|(_, weight)| weight.abs()).sum();
        counted.map(|(_, weight)| weight.abs()).sum::<f32>() / all.max(f32::MIN_POSITIVE)
    }

    /// The relation without the inputs that pass the test, and the factor by which its errors grow.
    pub(super) fn without(&self, is_gone: impl Fn(usize) -> bool) -> (Self, f32) {
        let kept: Vec<usize> = (0..self.sums.regressors())
            .filter(|at| {
                self.inputs
                    .get(*at)
                    .is_none_or(|(channel, _)| !is_gone(*channel))
            })
            .collect();
        if kept.len() == self.sums.regressors() {
            return (self.clone(), 1.0);
        }
        let sums = self.sums.keeping(&kept);
        let fit = sums.ridge_on_all(self.penalty);
        let before = self.sums.error(&widened(&self.weights));
        let floor = 4e-6 * sums.weight().max(1e-9);
        let growth = (sums.error(&fit).max(floor) / before.max(floor))
            .sqrt()
            .max(1.0) as f32;
        let inputs = self
            .inputs
            .iter()
            .copied()
            .filter(|(channel, _)| !is_gone(*channel))
            .collect();
        let weights = narrowed(fit);
        (
            Self {
                inputs,
                sums,
                penalty: self.penalty,
                weights,
                size: (self.size.0 * growth, self.size.1),
            },
            growth,
        )
    }

    /// The relation solved anew for inputs that are rounded, given the variance that this adds to each channel.
    pub(super) fn with_rounding(&self, variance: impl Fn(usize) -> f32) -> Self {
        let mut sums = self.sums.clone();
        for (input, (channel, _)) in self.inputs.iter().enumerate() {
            sums.blur(input, variance(*channel));
        }
        if sums == self.sums {
            return self.clone();
        }
        let fit = sums.ridge_on_all(self.penalty);
        let added =
            (sums.error(&fit) - self.sums.error(&widened(&self.weights))) / sums.weight().max(1e-9);
        Self {
            inputs: self.inputs.clone(),
            sums,
            penalty: self.penalty,
            weights: narrowed(fit),
            size: (self.size.0.hypot(added.max(0.0).sqrt() as f32), self.size.1),
        }
    }

    pub(super) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) -> f32 {
        let (relation, growth) = self.without(|channel| map(channel).is_none());
        *self = relation;
        self.inputs
            .iter_mut()
            .for_each(|(channel, _)| *channel = map(*channel).unwrap_or(*channel));
        growth
    }

    /// Its estimate, given any channel's value some rows back, and the present row's waves.
    #[inline]
    pub(super) fn estimate(&self, value: impl Fn(usize, usize) -> f32, waves: &[f32]) -> f32 {
        let (of_inputs, of_waves) = self.weights[1..].split_at(self.inputs.len());
        let inputs = self
            .inputs
            .iter()
            .zip(of_inputs)
            .map(|((channel, lag), weight)| weight * value(*channel, *lag));
        self.weights[0]
            + inputs.sum::<f32>()
            + of_waves
                .iter()
                .zip(waves)
                .map(|(weight, wave)| weight * wave)
                .sum::<f32>()
    }
}
