//! Fitting the forecast heads, and their intervals.

use std::ops::Range;

use rayon::prelude::*;

use super::past::{Features, MOST_LEADERS, Past, SHARED};
use super::{Head, LinearForecast};
use crate::data::{FOLDS, Rhythm, Training};
use crate::estimates::COVERAGE;
use crate::forecast::scored_horizon;
use crate::graph::Drivers;
use crate::numeric::{Folded, Gram, Regressor, errors_into, narrowed, quantile, scattered};

/// Channels from which the shared weights are learned.
const SHARING: usize = 32;
/// How strongly a channel's weights may be pulled toward the shared ones.
const PULLS: [f64; 4] = [0.003, 0.05, 0.5, 1e3];

/// For each channel that is due, its regressions as fitted on the whole history and without the last fold.
pub(crate) fn train(
    training: &Training,

    drivers: &[Drivers],
    due: &[bool],
    rhythm: &Rhythm,
    advance: &(impl Fn(u64) + Sync),
) -> Vec<Option<[LinearForecast; 2]>> {
    let values: Vec<&[f32]> = training
        .tracks
        .iter()
        .map(|track| track.values.as_slice())
        .collect();
    let scored = scored_horizon(rhythm, training.active.len());
    let longest = (4 * rhythm.day.unwrap_or(0))
        .max(192)
        .min(training.active.len() / 8)
        .max(scored);
    let ends = std::iter::successors(Some(1), |end| {
        (*end <= longest).then_some((end + 1).max(end * 8 / 5))
    });
    let ends: Vec<usize> = ends.collect();
    let ranges: Vec<Range<usize>> = ends.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let warm_up = (3 * rhythm.day.unwrap_or(8)).min(training.active.len() / 10);
    let origins = training.spread(
        training.active[warm_up],
        (400_000 / values.len()).clamp(1200, 12_000),
    );
    let lessons = |channel: usize| {
        let leaders: Vec<usize> = drivers[channel]
            .channels()
            .into_iter()
            .take(MOST_LEADERS)
            .collect();
        let past = Past::new(
            values[channel],
            leaders.iter().map(|other| values[*other]),
            rhythm,
        );
        let features = origins
            .iter()
            .map(|origin| past.at_origin(*origin))
            .collect();
        Lessons {
            unrest: past.mean_unrest(),
            present: training.tracks[channel].presence(0),
            past,
            features,
            leaders,
            origins: &origins,
            training,
        }
    };

    let shared_features: Vec<usize> = (0..SHARED).collect();
    let pooled = |channel: usize| -> Vec<Vec<Gram>> {
        let mut lessons = lessons(channel);
        let parts = |range: &Range<usize>| {
            lessons
                .table(range)
                .sums()
                .parts
                .iter()
                .map(|part| part.keeping(&shared_features))
                .collect()
        };
        ranges.iter().map(parts).collect()
    };
    let sharing: Vec<usize> = (0..due.len()).filter(|at| due[*at]).collect();
    let pooled: Vec<_> = sharing
        .par_iter()
        .copied()
        .step_by(sharing.len().div_ceil(SHARING) | 1)
        .map(pooled)
        .collect();
    let shared = |at: usize| {
        let mut parts = pooled[0][at].clone();
        pooled[1..].iter().for_each(|own| {
            parts
                .iter_mut()
                .zip(&own[at])
                .for_each(|(part, other)| part.add(other, 1.0))
        });
        let sums = Folded::from_parts(parts);
        let penalty = sums.best_penalty(&shared_features, &[1e-4, 1e-3, 1e-2, 0.1, 1.0]);
        sums.others
            .iter()
            .chain([&sums.whole])
            .map(|gram| gram.ridge(&shared_features, penalty))
            .collect::<Vec<_>>()
    };
    let shared: Vec<Vec<Vec<f64>>> = (0..ranges.len()).map(shared).collect();

    let learn = |channel: usize| {
        let mut lessons = lessons(channel);
        let head = |(range, shared): (&Range<usize>, &Vec<Vec<f64>>)| {
            lessons.table(range).head(range, shared)
        };
        let (whole, early): (Vec<Head>, Vec<Head>) = ranges.iter().zip(&shared).map(head).unzip();
        advance(1);
        [whole, early].map(|heads| LinearForecast {
            shape: lessons.past.daily_shape(&training.calendar),
            leaders: lessons.leaders.clone(),
            unrest: lessons.unrest,
            heads,
        })
    };
    (0..values.len())
        .into_par_iter()
        .map(|at| due[at].then(|| learn(at)))
        .collect()
}

/// One channel's past at each origin that is learned from.
struct Lessons<'a> {
    past: Past<'a>,
    leaders: Vec<usize>,
    unrest: f32,
    present: Vec<f32>,
    origins: &'a [usize],
    features: Vec<Features>,
    training: &'a Training,
}

impl Lessons<'_> {
    /// One example for each origin, at distances that take turns within `range`.
    fn table(&mut self, range: &Range<usize>) -> Table {
        let mut rows = Vec::new();
        let mut width = 0;
        let mut surprises = Vec::new();
        let mut ends = [0; FOLDS];
        for (at, (&origin, features)) in self.origins.iter().zip(&mut self.features).enumerate() {
            let ahead = range.start + (scattered(at * 3) * range.len() as f64) as usize;
            let target = origin + ahead;
            if target < self.present.len()
                && self.present[target] > 0.0
                && self.present[origin] > 0.0
            {
                self.past.look_ahead(features, origin, ahead);
                rows.extend_from_slice(&features.values);
                rows.push(self.past.values[target] - features.centre);
                width = features.values.len() + 1;
                surprises.push(self.past.expected_surprise(origin, ahead, self.unrest));
                ends[self.training.fold_of(target)..]
                    .iter_mut()
                    .for_each(|end| *end += 1);
            }
        }
        let columns = (0..width.max(SHARED + 1)).map(|column| {
            rows.iter()
                .skip(column)
                .step_by(width.max(1))
                .copied()
                .collect()
        });
        let folds = (0..FOLDS)
            .map(|fold| if fold == 0 { 0 } else { ends[fold - 1] }..ends[fold])
            .collect();
        Table {
            columns: columns.collect(),
            surprises,
            folds,
        }
    }
}

/// The examples for one head. The last column is the target.
struct Table {
    columns: Vec<Vec<f32>>,
    surprises: Vec<f32>,
    folds: Vec<Range<usize>>,
}

impl Table {
    fn regressors(&self) -> Vec<Regressor<'_>> {
        self.columns
            .iter()
            .map(|column| Regressor::level(column, 0))
            .collect()
    }

    fn sums(&self) -> Folded {
        // Calm times and recent times count for more.
        let age = |at: usize| 1.05 - at as f32 / self.surprises.len() as f32;
        let scale =
            |(at, surprise): (usize, &f32)| ((surprise + 0.05) * age(at).sqrt()).sqrt().recip();
        let scales: Vec<f32> = self.surprises.iter().enumerate().map(scale).collect();
        Folded::of(&self.regressors(), &scales, &self.folds)
    }

    /// The head, and the one that has not seen the last fold. `shared` has a fit without each fold, then one on all.
    fn head(&self, range: &Range<usize>, shared: &[Vec<f64>]) -> (Head, Head) {
        let sums = self.sums();
        let all: Vec<usize> = (0..sums.whole.regressors()).collect();
        let grams = || sums.others.iter().chain([&sums.whole]).zip(shared);
        let pulled = |pull: f64| -> Vec<Vec<f64>> {
            // With no constant, a forecast does not carry a past season's trend into the next.
            let without_constant = |mut fit: Vec<f64>| {
                fit[0] /= 1.0 + pull;
                fit
            };
            grams()
                .map(|(gram, shared)| without_constant(gram.ridge_toward(&all, pull, shared)))
                .collect()
        };
        let candidates = PULLS.map(pulled);
        let errors = candidates.each_ref().map(|fits| {
            sums.parts
                .iter()
                .zip(fits)
                .map(|(part, fit)| part.error(fit).sqrt())
                .sum::<f64>()
                .max(1e-12)
        });
        // Candidates that are nearly as good as the best are averaged in, which is steadier than choosing one.
        let best = errors.iter().copied().fold(f64::INFINITY, f64::min);
        let votes = errors.map(|error| (best / error).powi(50));
        let blended = |fold: usize| -> Vec<f64> {
            let weight = |at: usize| {
                candidates
                    .iter()
                    .zip(votes)
                    .map(|(fits, vote)| vote * fits[fold][at])
                    .sum::<f64>()
            };
            (0..=all.len())
                .map(|at| weight(at) / votes.iter().sum::<f64>())
                .collect()
        };

        let mut misses = Vec::new();
        for (fold, rows) in self.folds.iter().enumerate() {
            let mut errors = vec![0.0; rows.len()];
            errors_into(&mut errors, rows.start, &self.regressors(), &blended(fold));
            misses.extend(
                errors
                    .iter()
                    .zip(&self.surprises[rows.clone()])
                    .map(|(error, surprise)| error / surprise),
            );
        }
        let tail = (1.0 - COVERAGE) / 2.0;
        let interval = if misses.len() < 20 {
            [-3.0, 3.0]
        } else {
            [
                quantile(&mut misses, tail).min(0.0),
                quantile(&mut misses, 1.0 - tail).max(0.0),
            ]
        };
        let head = |fold: usize| Head {
            ahead: (range.start + range.end - 1) as f32 / 2.0,
            weights: narrowed(blended(fold)),
            interval,
        };
        (head(FOLDS), head(FOLDS - 1))
    }
}
