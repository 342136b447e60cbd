//! Layer 3: one channel's blend of rival estimates, the trees that correct it, and its interval.

use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::evidence::{CIRCUMSTANCES, CLASSES, Evidence, HINTS, RIVALS, WATCHED};
use crate::data::Channel;
use crate::estimates::{Band, COVERAGE};
use crate::numeric::{Gram, Regressor, mean, quantile};
use crate::trees::{Boosting, Forest, Samples};

const LEVERS: usize = 1 + RIVALS + HINTS;
const FEATURES: usize = 1 + RIVALS + HINTS + CIRCUMSTANCES + 2 * WATCHED;
/// Added to errors before their logarithm is taken, as a share of the usual error, so that exact hits stay finite.
const ERROR_FLOOR: f32 = 0.1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Corrector {
    classes: [Class; CLASSES],
    correction: Forest,
    /// Predicts the logarithm of the error's size, relative to its class.
    spread: Forest,
}

/// What holds for holes at some distance from the nearest reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Class {
    /// How far to move from layer 1's estimate toward each other rival.
    blend: [f32; RIVALS - 1],
    /// The mean size of the blend's error.
    usual_error: f32,
    /// The interval's half width, as a multiple of the predicted size of the error.
    width: f32,
    /// How far the mean of the truth lies above the estimate, which aims at the median. In the channel's unit.
    shortfall: f32,
}

/// A hidden reading and the evidence about it.
pub(super) struct Example {
    pub(super) evidence: Evidence,
    pub(super) truth: f32,
}

/// For each class, held-out errors as multiples of their predicted size.
pub(super) type Surprises = [Vec<f32>; CLASSES];

impl Corrector {
    /// Learns from the first `training` examples and checks itself on the rest, for which it returns its estimates.
    pub(super) fn fit(
        examples: &[Example],
        training: usize,
        channel: &Channel,
        boosting: Boosting,
        random: &mut ChaCha8Rng,
    ) -> (Self, Vec<f32>, Surprises) {
        let mut corrector = Self::default();
        let slopes: Vec<f32> = examples.iter().map(|example| channel.slope(example.evidence.rivals[0])).collect();
        for class in 0..CLASSES {
            // A class that the history is too short to show borrows the examples of the outages.
            let count =
                |class: usize| examples[..training].iter().filter(|example| example.evidence.class == class).count();
            let source = (class..CLASSES).find(|class| count(*class) >= 30).unwrap_or(class);
            let own: Vec<(&Example, f32)> = examples[..training]
                .iter()
                .zip(slopes.iter().copied())
                .filter(|(example, _)| example.evidence.class == source)
                .collect();
            corrector.classes[class] = Class::fit(&own);
        }

        let (mut features, mut levers) = (Vec::with_capacity(examples.len() * FEATURES), vec![Vec::new(); LEVERS]);
        let (mut errors, mut weights) = (Vec::new(), Vec::new());
        for (example, slope) in examples.iter().zip(&slopes) {
            let (blend, own_features, own_levers) = corrector.view(&example.evidence);
            features.extend(own_features);
            levers.iter_mut().zip(own_levers).for_each(|(all, own)| all.push(own));
            errors.push(example.truth - blend);
            // Each class counts about equally, however small its errors are.
            weights.push(slope / corrector.classes[example.evidence.class].usual_error.sqrt());
        }
        let samples = Samples { features: &features, width: FEATURES, levers: &levers, weights: &weights, training };
        corrector.correction = Forest::fit(&samples, &mut errors, boosting, random);

        let relative =
            |(error, example): (&f32, &Example)| error.abs() / corrector.classes[example.evidence.class].usual_error;
        let sizes: Vec<f32> = errors.iter().zip(examples).map(relative).collect();
        let mut unexpected: Vec<f32> = sizes.iter().map(|size| (size + ERROR_FLOOR).ln()).collect();
        let ones = [vec![1.0; examples.len()]];
        let samples = Samples { levers: &ones, weights: &ones[0], ..samples };
        corrector.spread = Forest::fit(
            &samples,
            &mut unexpected,
            Boosting { most_trees: crate::knob("SPREAD", 12.0) as usize, depth: 3, rate: 0.2 },
            random,
        );

        let (mut earlier, mut later, mut shortfalls) =
            (Surprises::default(), Surprises::default(), [(0.0, 1.0); CLASSES]);
        for (at, example) in examples.iter().enumerate() {
            let (class, predicted) = (example.evidence.class, (sizes[at] + ERROR_FLOOR) / unexpected[at].exp());
            let surprises = if at < training { &mut earlier } else { &mut later };
            surprises[class].push(sizes[at] / predicted);
            shortfalls[class].0 += channel.unwarp(example.truth) - channel.unwarp(example.truth - errors[at]);
            shortfalls[class].1 += 1.0;
        }
        for (at, class) in corrector.classes.iter_mut().enumerate() {
            class.width =
                Some(quantile(&mut earlier[at], COVERAGE)).filter(|width| !width.is_nan()).unwrap_or(2.5).max(0.05);
            class.shortfall = (shortfalls[at].0 / shortfalls[at].1) as f32;
            later[at].iter_mut().for_each(|surprise| *surprise /= class.width);
        }
        let estimates = examples[training..]
            .iter()
            .zip(&errors[training..])
            .map(|(example, error)| example.truth - error)
            .collect();
        (corrector, estimates, later)
    }

    /// Widens the intervals of each class by a factor.
    pub(super) fn widen(&mut self, factors: [f32; CLASSES]) {
        self.classes.iter_mut().zip(factors).for_each(|(class, factor)| class.width *= factor);
    }

    pub(super) fn band(&self, evidence: &Evidence, channel: &Channel) -> Band {
        let (blend, features, levers) = self.view(evidence);
        let (estimate, class) = (blend + self.correction.predict(&features, &levers), &self.classes[evidence.class]);
        let reach = class.width * class.usual_error * self.spread.predict(&features, &[1.0]).exp();
        let [value, low, high] = [estimate, estimate - reach, estimate + reach].map(|value| channel.unwarp(value));
        Band { value, low, high, mean: (value + f64::from(class.shortfall)).clamp(channel.bounds.0, channel.bounds.1) }
    }

    pub(super) fn blend(&self, evidence: &Evidence) -> f32 {
        self.classes[evidence.class].blended(&evidence.rivals)
    }

    /// The blend, and what the trees see and may move it by.
    fn view(&self, evidence: &Evidence) -> (f32, [f32; FEATURES], [f32; LEVERS]) {
        let (blend, mut features, mut levers) = (self.blend(evidence), [0.0; FEATURES], [0.0; LEVERS]);
        let gaps = || evidence.rivals.iter().chain(&evidence.hints).map(|other| other - blend);
        let all = [blend]
            .into_iter()
            .chain(gaps())
            .chain(evidence.circumstances)
            .chain(evidence.neighbours.into_iter().flatten());
        features.iter_mut().zip(all).for_each(|(feature, value)| *feature = value);
        let all = [2.0 * self.classes[evidence.class].usual_error].into_iter().chain(gaps());
        levers.iter_mut().zip(all).for_each(|(lever, value)| *lever = if value.is_nan() { 0.0 } else { value });
        (blend, features, levers)
    }
}

impl Class {
    /// The blend with the least absolute error, by reweighted least squares. Examples come with their weights.
    fn fit(examples: &[(&Example, f32)]) -> Self {
        let mut class = Self { usual_error: 1.0, ..Self::default() };
        if examples.is_empty() {
            return class;
        }
        // Every example is followed by its mirror image, which leaves the regression with no constant to fit.
        let column = |value: &dyn Fn(&Example) -> f32| -> Vec<f32> {
            examples
                .iter()
                .map(|(example, _)| value(example) - example.evidence.rivals[0])
                .flat_map(|gap| [gap, -gap])
                .collect()
        };
        let rivals = (1..RIVALS).map(|rival| column(&|example| example.evidence.rivals[rival]));
        let columns: Vec<Vec<f32>> = rivals.chain([column(&|example| example.truth)]).collect();
        let columns: Vec<Regressor<'_>> = columns.iter().map(|column| Regressor::level(column, 0)).collect();
        let mut used: Vec<usize> = (0..RIVALS - 1).collect();
        for round in 0..8 {
            let errors: Vec<f32> = examples
                .iter()
                .map(|(example, _)| (example.truth - class.blended(&example.evidence.rivals)).abs())
                .collect();
            class.usual_error = (mean(errors.iter().copied()) as f32).max(1e-4);
            if round == 7 {
                break;
            }
            let scale = |(error, (_, weight)): (f32, &(&Example, f32))| {
                [(weight / error.max(0.05 * class.usual_error)).sqrt(); 2]
            };
            let scales: Vec<f32> = errors.into_iter().zip(examples).flat_map(scale).collect();
            let sums = Gram::of(&columns, &scales, 0..scales.len());
            let mut fit = sums.ridge(&used, 0.002);
            // Playing rivals off against each other does not last, so one that would count negatively is dropped.
            while let Some(worst) = (0..used.len())
                .filter(|at| fit[used[*at] + 1] < -crate::knob("NEG", 0.0))
                .min_by(|a, b| fit[used[*a] + 1].total_cmp(&fit[used[*b] + 1]))
            {
                used.remove(worst);
                fit = sums.ridge(&used, 0.002);
            }
            let total = fit[1..].iter().sum::<f64>().max(1.0);
            class.blend = std::array::from_fn(|rival| (fit[rival + 1] / total) as f32);
            used = (0..RIVALS - 1).collect();
        }
        class
    }

    fn blended(&self, rivals: &[f32; RIVALS]) -> f32 {
        rivals[0] + self.blend.iter().zip(&rivals[1..]).map(|(share, rival)| share * (rival - rivals[0])).sum::<f32>()
    }
}
