//! Layer 3: one channel's blend of rival estimates, the trees that correct it, and its interval.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;

use super::evidence::{CIRCUMSTANCES, CLASSES, Evidence, HINTS, LEVEL, MOVES, RIVALS, WATCHED};
use crate::data::Channel;
use crate::estimates::{Band, COVERAGE};
use crate::numeric::{Gram, Regressor, mean, quantile};
use crate::trees::{Boosting, Forest, Samples};

pub(crate) const LEVERS: usize = 1 + RIVALS + HINTS;
pub(crate) const FEATURES: usize = 2 + RIVALS + HINTS + MOVES + CIRCUMSTANCES + 2 * WATCHED;
/// Added to errors before their logarithm is taken, in units of the expected error, so that exact hits stay finite.
pub(crate) const ERROR_FLOOR: f32 = 0.1;
/// Outages last longer, and end further from the history, than any that the history can stage.
const OUTAGE_MARGIN: f32 = 1.2;
/// The classes that share their trees: single readings, gaps, and outages.
pub(crate) const REGIMES: [Range<usize>; 3] = [0..1, 1..CLASSES - 1, CLASSES - 1..CLASSES];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Corrector {
    pub(crate) classes: [Class; CLASSES],
    /// For each regime, the trees that correct the blend, and those that predict the logarithm of the error's size.
    pub(crate) forests: [[Forest; 2]; REGIMES.len()],
}

/// What holds for holes at some distance from the nearest reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Class {
    /// How far to move from layer 1's estimate toward each other rival.
    pub(crate) blend: [f32; RIVALS - 1],
    /// The mean size of the blend's error.
    pub(crate) usual_error: f32,
    /// The mean unrest around its holes, or 0 if holes this long leave that unknown.
    pub(crate) usual_unrest: f32,
    /// The interval's half width, as a multiple of the predicted size of the error.
    pub(crate) width: f32,
    /// How far the mean of the truth lies above the estimate, which aims at the median. In the channel's unit.
    pub(crate) shortfall: f32,
}

/// A hidden reading and the evidence about it.
pub(super) struct Example {
    pub(super) evidence: Evidence,
    pub(super) truth: f32,
}

/// For each class, held-out errors as multiples of the interval's half width.
pub(super) type Surprises = [Vec<f32>; CLASSES];

/// Evidence as the trees see it. Differences are in units of the error to expect, so that what the trees learn in
/// one season holds in a calmer or a wilder one.
struct View {
    blend: f32,
    unit: f32,
    features: [f32; FEATURES],
    levers: [f32; LEVERS],
}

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

        let among = |classes: Range<usize>| {
            (0..examples.len()).filter(move |at| classes.contains(&examples[*at].evidence.class))
        };
        for (class, fitted) in corrector.classes.iter_mut().enumerate() {
            // A class that the history is too short to show borrows the examples of a longer one.
            let source = (class..CLASSES)
                .find(|class| among(*class..class + 1).count() >= 40)
                .unwrap_or(class);
            let class_examples: Vec<&Example> = among(source..source + 1)
                .filter(|at| *at < training)
                .map(|at| &examples[at])
                .collect();
            *fitted = Class::fit(&class_examples, source == CLASSES - 1);
        }

        let mut errors = vec![0.0; examples.len()];
        let mut expected = vec![0.0; examples.len()];
        for (regime, classes) in REGIMES.into_iter().enumerate() {
            let in_regime: Vec<usize> = among(classes).collect();
            let mut features = Vec::with_capacity(in_regime.len() * FEATURES);
            let mut levers = vec![Vec::new(); LEVERS];
            let mut left = Vec::new();
            let mut units = Vec::new();
            let mut weights = Vec::new();
            for &at in &in_regime {
                let view = corrector.view(&examples[at].evidence);
                features.extend(view.features);
                levers
                    .iter_mut()
                    .zip(view.levers)
                    .for_each(|(all, lever)| all.push(lever));
                left.push(examples[at].truth - view.blend);
                units.push(view.unit);
                weights.push(view.unit.sqrt().sqrt().recip());
            }
            let samples = Samples {
                features: &features,
                width: FEATURES,
                levers: &levers,
                weights: &weights,
                training: in_regime.partition_point(|at| *at < training),
            };
            // A history holds few independent outages, so their trees learn cautiously.
            let boosting = Boosting {
                rate: boosting.rate
                    / if regime + 1 == REGIMES.len() {
                        6.0
                    } else {
                        1.0
                    },
                ..boosting
            };
            let correction = Forest::fit(&samples, &mut left, boosting, random);
            let sizes: Vec<f32> = left
                .iter()
                .zip(&units)
                .map(|(error, unit)| (error.abs() / unit + ERROR_FLOOR).ln())
                .collect();
            let mut unexpected = sizes.clone();
            let ones = [vec![1.0; in_regime.len()]];
            let samples = Samples {
                levers: &ones,
                weights: &ones[0],
                ..samples
            };
            let spread = Forest::fit(
                &samples,
                &mut unexpected,
                Boosting {
                    most_trees: 8,
                    depth: 3,
                    rate: 0.2,
                },
                random,
            );
            for (position, &at) in in_regime.iter().enumerate() {
                errors[at] = left[position];
                expected[at] = units[position] * (sizes[position] - unexpected[position]).exp();
            }
            corrector.forests[regime] = [correction, spread];
        }

        let later = std::array::from_fn(|at| {
            let in_class: Vec<usize> = among(at..at + 1).collect();
            let class = &mut corrector.classes[at];
            let shortfall = |at: &usize| {
                channel.unstandardise(examples[*at].truth)
                    - channel.unstandardise(examples[*at].truth - errors[*at])
            };
            class.shortfall = mean(in_class.iter().map(shortfall).chain([0.0])) as f32;
            let mut surprises: Vec<f32> = in_class
                .iter()
                .map(|at| errors[*at].abs() / expected[*at])
                .collect();
            let later = surprises.split_off(in_class.partition_point(|at| *at < training));
            class.width = if surprises.len() < 10 {
                2.5
            } else {
                quantile(&mut surprises, COVERAGE).max(0.05)
            };
            later
                .iter()
                .map(|surprise| surprise / class.width)
                .collect()
        });
        let estimates = examples
            .iter()
            .zip(&errors)
            .skip(training)
            .map(|(example, error)| example.truth - error)
            .collect();
        (corrector, estimates, later)
    }

    /// Widens the intervals of each class by a factor.
    pub(super) fn widen(&mut self, factors: [f32; CLASSES]) {
        self.classes
            .iter_mut()
            .zip(factors)
            .for_each(|(class, factor)| class.width *= factor);
    }

    /// Widens the intervals of short holes by one factor and of outages by another, with gaps in between.
    pub(super) fn widen_between(&mut self, short: f32, long: f32) {
        self.widen(std::array::from_fn(|class| {
            short + (long - short) * class as f32 / (CLASSES - 1) as f32
        }));
    }

    pub(super) fn band(&self, evidence: &Evidence, channel: &Channel) -> Band {
        let view = self.view(evidence);
        let class = &self.classes[evidence.class];
        let [correction, spread] =
            &self.forests[REGIMES.partition_point(|classes| classes.end <= evidence.class)];
        let estimate = view.blend + correction.predict(&view.features, &view.levers);
        let reach = class.width * view.unit * spread.predict(&view.features, &[1.0]).exp();
        // With no reading to correct it, an estimate drifts in ways that the history could not show.
        let (believed, reach) = if evidence.class == CLASSES - 1 {
            (
                within_belief(estimate, evidence, channel),
                (OUTAGE_MARGIN * reach).hypot(evidence.doubt),
            )
        } else {
            (estimate, reach)
        };
        let [value, low, high] = [
            believed,
            believed.min(estimate) - reach,
            believed.max(estimate) + reach,
        ]
        .map(|value| channel.unstandardise(value));
        Band {
            value,
            low,
            high,
            mean: (value + f64::from(class.shortfall)).clamp(channel.bounds.0, channel.bounds.1),
        }
    }

    fn view(&self, evidence: &Evidence) -> View {
        let class = &self.classes[evidence.class];
        let blend = class.blended(&evidence.rivals);
        let unrest = evidence.unrest / class.usual_unrest;
        let calm = 0.15;
        let unit = class.usual_error
            * if unrest.is_finite() {
                calm + (1.0 - calm) * unrest.min(10.0)
            } else {
                1.0
            };
        let mut view = View {
            blend,
            unit,
            features: [0.0; FEATURES],
            levers: [0.0; LEVERS],
        };
        let gaps = || {
            evidence
                .rivals
                .iter()
                .chain(&evidence.hints)
                .map(|other| other - blend)
        };
        let differences = gaps()
            .chain(evidence.moves)
            .map(|difference| difference / unit);
        let neighbours = evidence.neighbours.into_iter().flatten();
        let all = [blend, unrest]
            .into_iter()
            .chain(differences)
            .chain(evidence.circumstances)
            .chain(neighbours);
        view.features
            .iter_mut()
            .zip(all)
            .for_each(|(feature, value)| *feature = value);
        let longest = 4.0 * unit;
        let all = [2.0 * unit].into_iter().chain(gaps());
        view.levers.iter_mut().zip(all).for_each(|(lever, gap)| {
            *lever = if gap.is_nan() {
                0.0
            } else {
                gap.clamp(-longest, longest)
            }
        });
        view
    }

    pub(super) fn is_sound(&self) -> bool {
        self.classes.iter().all(|class| {
            class.usual_error.is_finite() && class.usual_error > 0.0 && class.usual_unrest >= 0.0
        }) && self.forests.iter().all(|[correction, spread]| {
            correction.is_sound(FEATURES, LEVERS) && spread.is_sound(FEATURES, 1)
        })
    }
}

/// Keeps an estimate near all that was ever measured. A peak beyond that is more likely a neighbour's quirk than a record,
/// unless the signal has lately been near that end anyway, as it is in a new season.
fn within_belief(estimate: f32, evidence: &Evidence, channel: &Channel) -> f32 {
    /// A record may be broken by this share of the range at any time.
    const SLACK: f32 = 0.04;
    /// A signal is near an end of its range once its recent mean has come this share of the way there.
    const NEAR: f32 = 0.5;
    /// Its peaks may then pass that end by this many times as much as the mean has come further.
    const FURTHER: f32 = 3.0;
    let low = channel
        .standardise(channel.seen.0)
        .min(evidence.read_before[0]);
    let high = channel
        .standardise(channel.seen.1)
        .max(evidence.read_before[1]);
    let slack = SLACK * (high - low);
    let below = FURTHER * (NEAR * low - evidence.settled).max(0.0);
    let above = FURTHER * (evidence.settled - NEAR * high).max(0.0);
    estimate.max(low - slack - below).min(high + slack + above)
}

impl Class {
    /// The blend with the least absolute error, by reweighted least squares.
    fn fit(examples: &[&Example], is_outage: bool) -> Self {
        let unrest = mean(examples.iter().map(|example| example.evidence.unrest)) as f32;
        let mut class = Self {
            usual_error: 1.0,
            usual_unrest: if is_outage || unrest.is_nan() {
                0.0
            } else {
                unrest
            },
            ..Self::default()
        };
        if examples.is_empty() {
            return class;
        }
        // Every example is followed by its mirror image, which leaves the regression with no constant to fit.
        let column = |value: &dyn Fn(&Example) -> f32| -> Vec<f32> {
            examples
                .iter()
                .map(|example| value(example) - example.evidence.rivals[0])
                .flat_map(|gap| [gap, -gap])
                .collect()
        };
        let rivals = (1..RIVALS).map(|rival| column(&|example| example.evidence.rivals[rival]));
        let columns: Vec<Vec<f32>> = rivals.chain([column(&|example| example.truth)]).collect();
        let columns: Vec<Regressor<'_>> = columns
            .iter()
            .map(|column| Regressor::level(column, 0))
            .collect();
        let mut used: Vec<usize> = (0..RIVALS - 1).collect();
        for round in 0..8 {
            let errors: Vec<f32> = examples
                .iter()
                .map(|example| (example.truth - class.blended(&example.evidence.rivals)).abs())
                .collect();
            class.usual_error = (mean(errors.iter().copied()) as f32).max(1e-4);
            if round == 7 {
                break;
            }
            let scale = |error: f32| [error.max(0.05 * class.usual_error).sqrt().recip(); 2];
            let scales: Vec<f32> = errors.into_iter().flat_map(scale).collect();
            let sums = Gram::of(&columns, &scales, 0..scales.len());
            let mut fit = sums.ridge(&used, 0.002);
            // Playing rivals off against each other does not last, so one that would count negatively is dropped.
            while let Some(worst) = (0..used.len())
                .filter(|at| fit[used[*at] + 1] < 0.0)
                .min_by(|a, b| fit[used[*a] + 1].total_cmp(&fit[used[*b] + 1]))
            {
                used.remove(worst);
                fit = sums.ridge(&used, 0.002);
            }
            let total = fit[1..].iter().sum::<f64>().max(1.0);
            class.blend = std::array::from_fn(|rival| (fit[rival + 1] / total) as f32);
            used = (0..RIVALS - 1).collect();
            if is_outage {
                // A history holds few independent outages, so they only get a small say against the level.
                class.blend = std::array::from_fn(|rival| {
                    0.15 * class.blend[rival] + 0.85 * f32::from(rival + 1 == LEVEL)
                });
            }
        }
        class
    }

    fn blended(&self, rivals: &[f32; RIVALS]) -> f32 {
        rivals[0]
            + self
                .blend
                .iter()
                .zip(&rivals[1..])
                .map(|(share, rival)| share * (rival - rivals[0]))
                .sum::<f32>()
    }
}
