//! Training the members of an ensemble, and finding how far to believe them.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::{Effort, Ensemble};
use crate::data::FOLDS;
use crate::numeric::{
    Activations, Adam, AdamSettings, BATCH, Decay, Moments, Perceptron, mean, seeded,
};

/// Fewer examples than this are left to the linear models.
const FEWEST_EXAMPLES: usize = 200;
/// No example is shown more often than this, so that a short history is not learned by heart.
const MOST_EPOCHS: usize = 30;
/// The rate falls from this to zero, after rising to it over the first steps.
const RATE: f32 = 0.015;
const WARM_UP_STEPS: f32 = 20.0;
/// The loss is the absolute error, rounded off within this share of the usual one so that descent can settle.
const ROUNDING: f32 = 0.15;
/// An example's weight falls with its age, as a share of the history, plus this.
const YOUTH: f32 = 0.15;
/// Whitening treats differences between inputs with less variance than this as noise.
const WHITENING_FLOOR: f32 = 0.1;
/// An ensemble is kept if it removes this share of the error on rows that it has not seen.
const LEAST_GAIN: f32 = 0.002;
/// A short memory of the gradient's size suits so few steps. The floors keep unused weights' moments normal numbers.
const ADAM: AdamSettings = AdamSettings {
    first_moment: Decay {
        kept: 0.9,
        fresh: 0.1,
        floor: 1e-20,
    },
    second_moment: Decay {
        kept: 0.99,
        fresh: 0.01,
        floor: 1e-20,
    },
    epsilon: 1e-8,
};

/// One row to learn from. All values are in the channel's standard deviations.
#[derive(Clone, Copy)]
pub(crate) struct Example {
    pub(crate) truth: f32,
    /// The estimate to correct.
    pub(crate) base: f32,
    /// What a correction of 1 adds to that.
    pub(crate) unit: f32,
    pub(crate) fold: usize,
}

/// What an ensemble learns from, in order of time.
pub(crate) struct Lessons<'a> {
    /// `width` inputs for each example, end to end.
    pub(crate) table: &'a [f32],
    pub(crate) width: usize,
    pub(crate) examples: &'a [Example],
    /// The values that the channel can take. Where the truth rests at one, an estimate beyond it is right, so the networks
    /// need not learn to stop there.
    pub(crate) limits: [f32; 2],
}

/// What differs between the uses of an ensemble.
pub(crate) struct Manner {
    /// Names the random numbers.
    pub(crate) purpose: &'static str,
    /// The share by which weights shrink in a step, over the rate.
    pub(crate) decay: f32,
    /// An input that varies less than this is not scaled up to make up for it.
    pub(crate) least_deviation: f32,
    /// The standard deviation of the noise that is added to the inputs.
    pub(crate) noise: f32,
    /// Whether every other member sees whitened inputs, which brings out small differences between large signals.
    pub(crate) whitens: bool,
    /// The mean of all members is steadier than the one that was tried, so the share that held is raised to this power.
    pub(crate) caution: f32,
    /// Inputs that only some of the members see. Members that differ make errors that cancel.
    pub(crate) optional: Range<usize>,
}

/// A trained ensemble, and how it does on rows that it has not seen.
pub(crate) struct Fit {
    pub(crate) ensemble: Ensemble,
    /// For each fold, the one member as it stood before it saw that fold.
    pub(crate) without: Vec<Ensemble>,
}

impl Lessons<'_> {
    /// `job` tells this channel's random numbers from those of the others.
    pub(crate) fn fit(&self, manner: &Manner, effort: Effort, job: usize) -> Fit {
        let count = self.examples.len();
        let scale = self.usual_correction();
        let steps = effort.steps.min(MOST_EPOCHS * count / BATCH);
        if count < FEWEST_EXAMPLES || steps == 0 || !scale.is_normal() {
            return self.uncorrected();
        }
        let moments = Moments::of(self.table, self.width);
        let mut random = seeded(effort.seed, manner.purpose, job);
        let noise = noise(manner.noise, 2 * BATCH * self.width, &mut random);
        let mut members = Vec::new();
        let mut early_members = Vec::new();
        let mut unseen = vec![0.0; count];
        for fold in 0..FOLDS {
            let is_used = |input: usize| fold % 2 == 1 || !manner.optional.contains(&input);
            let conditioning = if manner.whitens && (fold + fold / 2) % 2 == 0 {
                moments.whitening(WHITENING_FLOOR, is_used)
            } else {
                moments.scaling(manner.least_deviation, is_used)
            };
            let table = conditioning.apply(self.table, self.width);
            let network = Perceptron::new(self.width, effort.width, &mut random);
            let mut descent = Descent::new(network, manner.decay, steps, scale);
            let finishing = steps / 3;
            let others = self.deck(
                steps - finishing,
                |at| f32::from(self.examples[at].fold != fold),
                &mut random,
            );
            descent.run(self, &table, &others, &noise);
            let own = self.fold(fold);
            let own_rows = &table[own.start * self.width..own.end * self.width];
            descent.network.predict(own_rows, |row, output| {
                unseen[own.start + row] = scale * output
            });
            early_members.push(descent.network.substituted(&conditioning.0));
            descent.run(
                self,
                &table,
                &self.deck(finishing, |at| self.recency(at), &mut random),
                &noise,
            );
            members.push(descent.network.substituted(&conditioning.0));
        }

        let Some(share) = self.share_that_holds(&unseen) else {
            return self.uncorrected();
        };
        let share = share.powf(manner.caution);
        let mut ensemble = Ensemble {
            members,
            scale,
            share,
            optimism: 1.0,
        };
        // The latest rows are those on which a forecast soon after learning judges its rivals.
        let latest = self.fold(FOLDS - 1);
        let mut seen = unseen.clone();
        seen[latest.clone()].copy_from_slice(
            &ensemble.corrections(&self.table[latest.start * self.width..], latest.len()),
        );
        let [on_unseen, on_seen] =
            [&unseen, &seen].map(|corrections| self.error(corrections, share, latest.clone()));
        ensemble.optimism = ((on_unseen + f32::EPSILON) / (on_seen + f32::EPSILON)).max(1.0);
        let alone = |member: Perceptron| Ensemble {
            members: vec![member],
            scale,
            share,
            optimism: 1.0,
        };
        Fit {
            without: early_members.into_iter().map(alone).collect(),

            ensemble,
        }
    }

    fn uncorrected(&self) -> Fit {
        Fit {
            ensemble: Ensemble::default(),
            without: vec![Ensemble::default(); FOLDS],
        }
    }

    /// About the standard deviation of the corrections that are wanted, but not led by a few large ones.
    fn usual_correction(&self) -> f32 {
        let sizes = self
            .examples
            .iter()
            .map(|example| ((example.truth - example.base) / example.unit).abs());
        1.25 * mean(sizes) as f32
    }

    fn fold(&self, fold: usize) -> Range<usize> {
        let start = |fold: usize| self.examples.partition_point(|example| example.fold < fold);
        start(fold)..start(fold + 1)
    }

    fn recency(&self, at: usize) -> f32 {
        (1.0 - at as f32 / self.examples.len() as f32 + YOUTH).recip()
    }

    /// The examples for some steps, in random order. Each comes as often as its weight and its unit ask.
    fn deck(
        &self,
        steps: usize,
        weight: impl Fn(usize) -> f32,
        random: &mut ChaCha8Rng,
    ) -> Vec<u32> {
        let weights =
            || (0..self.examples.len()).map(|at| f64::from(weight(at) * self.examples[at].unit));
        let per_weight = (steps * BATCH) as f64 / weights().sum::<f64>();
        let mut deck = Vec::with_capacity(steps * BATCH);
        let mut due = 0.5;
        for (at, weight) in (0..).zip(weights()).filter(|(_, weight)| *weight > 0.0) {
            due += weight * per_weight;
            deck.resize(due as usize, at);
        }
        deck.shuffle(random);
        deck
    }

    fn corrected(&self, at: usize, correction: f32) -> f32 {
        let example = &self.examples[at];
        (example.base + correction * example.unit).clamp(self.limits[0], self.limits[1])
    }

    fn error(&self, corrections: &[f32], share: f32, examples: Range<usize>) -> f32 {
        let error = |at: usize| {
            (self.corrected(at, share * corrections[at]) - self.examples[at].truth).abs()
        };
        examples.map(|at| self.recency(at) * error(at)).sum()
    }

    /// The share of the corrections to apply, if any is worth it.
    fn share_that_holds(&self, unseen: &[f32]) -> Option<f32> {
        let error = |share: f32| self.error(unseen, share, 0..unseen.len());
        let tried = (1..=10u8)
            .map(|tenths| f32::from(tenths) / 10.0)
            .map(|share| (error(share), share));
        let (least, share) = tried.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (least < (1.0 - LEAST_GAIN) * error(0.0)).then_some(share)
    }
}

/// Uniform noise with this standard deviation. Each batch takes another part of it.
fn noise(deviation: f32, length: usize, random: &mut ChaCha8Rng) -> Vec<f32> {
    let reach = deviation * 3f32.sqrt();
    (0..length)
        .map(|_| reach * random.random_range(-1.0..1.0))
        .collect()
}

/// One network on its way down.
struct Descent {
    network: Perceptron,
    adam: Adam,
    decay: f32,
    scale: f32,
    steps: usize,
    taken: usize,
}

impl Descent {
    fn new(mut network: Perceptron, decay: f32, steps: usize, scale: f32) -> Self {
        network.isolate_linear_unit();
        Self {
            adam: Adam::new(network.weights.len(), ADAM),
            network,
            decay,
            scale,
            steps,
            taken: 0,
        }
    }

    /// Takes a step for each batch of a deck. `table` has the lessons' inputs as this network sees them.
    fn run(&mut self, lessons: &Lessons<'_>, table: &[f32], deck: &[u32], noise: &[f32]) {
        let width = lessons.width;
        let mut batch = vec![0.0; BATCH * width];
        let mut slopes = [0.0; BATCH];
        let mut activations = Activations::default();
        let mut gradient = vec![0.0; self.network.weights.len()];
        for drawn in deck.as_chunks::<BATCH>().0 {
            let noise = noise[drawn[0] as usize % batch.len()..].chunks_exact(width);
            for ((inputs, at), noise) in batch.chunks_exact_mut(width).zip(drawn).zip(noise) {
                let clean = &table[*at as usize * width..][..width];
                for ((input, clean), noise) in inputs.iter_mut().zip(clean).zip(noise) {
                    *input = clean + noise;
                }
            }
            self.network.forward(&batch, &mut activations);
            for ((slope, output), at) in slopes.iter_mut().zip(activations.outputs()).zip(drawn) {
                *slope = self.slope(&lessons.examples[*at as usize], *output, lessons.limits);
            }
            self.network
                .backward(&batch, &slopes, &mut activations, &mut gradient);
            self.taken += 1;
            let left = 1.0 - (self.taken - 1) as f32 / self.steps as f32;
            let rate = RATE * left * (self.taken as f32 / WARM_UP_STEPS).min(1.0);
            let kept = 1.0 - rate * self.decay;
            self.network
                .weights
                .iter_mut()
                .for_each(|weight| *weight *= kept);
            self.adam.step(&mut self.network.weights, &gradient, rate);
            self.network.isolate_linear_unit();
        }
    }

    fn slope(&self, example: &Example, output: f32, [least, most]: [f32; 2]) -> f32 {
        /// A reading within this many standard deviations of a limit rests there.
        const RESTING: f32 = 0.02;
        let excess = output - (example.truth - example.base) / (example.unit * self.scale);
        let is_beyond_a_resting_truth = if excess < 0.0 {
            example.truth < least + RESTING
        } else {
            example.truth > most - RESTING
        };
        f32::from(!is_beyond_a_resting_truth) * (excess / ROUNDING).clamp(-1.0, 1.0) / BATCH as f32
    }
}
