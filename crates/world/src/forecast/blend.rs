//! One channel's forecast from one origin: its rivals are run again from the same time on each of the last days, and are
//! weighed by how they did.

use super::conditional::{Conditional, Covariates, with_errors_carried};
use super::record::{ENSEMBLE, EXPECTATION, Each, LINEAR, RIVALS, Record, kept_after, weighed};
use super::view::{Described, LEARNED_PERIODS, Query, View};
use super::{ForecastModel, RESTING, Rivals, seams};
use crate::data::{Channel, Track};
use crate::ensemble::Ensemble;
use crate::estimates::Band;
use crate::expectation::LONG_MEMORY;
use crate::numeric::{mean, scattered};

/// Two weeks have each weekday twice.
const TRIAL_PERIODS: usize = 14;
/// The distances that are tried from each earlier origin.
const TRIAL_DISTANCES: usize = 16;
/// Weights are found for this many distances, from the origin to a period on, and are interpolated between them.
const ANCHORS: usize = 3;
/// What a trial counts toward the weights for distances other than its own.
const POOLING: f32 = 0.1;

/// What is known, or else expected, of the channels that can be given.
pub(crate) struct Known<'a> {
    /// Any channel up to the origin, or further.
    pub(crate) past: &'a dyn Fn(usize) -> &'a [f32],
    /// Such a channel in the rows after the origin.
    pub(crate) future: &'a dyn Fn(usize) -> Vec<f32>,
    /// Whether it was given in one of those rows.
    pub(crate) is_given: &'a dyn Fn(usize, usize) -> bool,
}

pub(crate) struct Forecaster<'a> {
    pub(crate) model: &'a ForecastModel,
    pub(crate) channel: &'a Channel,
    pub(crate) view: View<'a>,
    /// The channel itself, row by row.
    pub(crate) track: Track,
    /// The rows before this one were learned from.
    pub(crate) learned_rows: usize,
    /// The least that it can be, in standard deviations.
    pub(crate) floor: f32,
}

/// Blended values for the rows ahead.
struct Blend {
    values: Vec<f32>,
    /// For each, the size of its errors over that of the regressions'.
    error_ratios: Vec<f32>,
    /// How far the mean of the truth has lain above it. The rivals aim at the median.
    shortfall: f32,
}

/// The queries of one forecast: the trials, oldest first, and then the rows ahead.
struct Round {
    queries: Vec<Query>,
    truths: Vec<f32>,
    origin: usize,
}

impl Round {
    fn trials(&self) -> &[Query] {
        &self.queries[..self.truths.len()]
    }

    fn ahead(&self) -> &[Query] {
        &self.queries[self.truths.len()..]
    }
}

impl Forecaster<'_> {
    /// The forecast for the `rows` after `origin`.
    pub(crate) fn forecast(&self, origin: usize, rows: usize, known: &Known<'_>) -> Vec<Band> {
        let round = self.round(origin, rows);
        let usual_change = self
            .model
            .rivals
            .as_ref()
            .map_or(1.0, |rivals| rivals.usual_change);
        let described = self
            .view
            .describe(&self.model.linear, usual_change, &round.queries);
        let blend = match &self.model.rivals {
            Some(rivals) => self.of_rivals(rivals, &round, &described, known),
            None => Blend {
                values: described.linear,
                error_ratios: vec![1.0; rows],
                shortfall: 0.0,
            },
        };
        self.bands(blend, &round)
    }

    fn round(&self, origin: usize, rows: usize) -> Round {
        let period = self.view.period;
        let periods = usize::from(self.model.rivals.is_some()) * TRIAL_PERIODS.min(origin / period);
        let mut queries = Vec::new();
        for back in (1..=periods).rev() {
            // Near distances are tried more often, since errors grow fastest there.
            let query = |at: usize| {
                let share = (at as f64 + scattered(back)) / TRIAL_DISTANCES as f64;
                Query {
                    origin: origin - back * period,
                    ahead: 1 + (share.powf(1.5) * period as f64) as usize,
                }
            };
            queries.extend(
                (0..TRIAL_DISTANCES)
                    .map(query)
                    .filter(|query| self.track.has_reading(query.row())),
            );
        }
        let truths = queries
            .iter()
            .map(|query| self.track.values[query.row()])
            .collect();
        queries.extend((1..=rows).map(|ahead| Query { origin, ahead }));
        Round {
            queries,
            truths,
            origin,
        }
    }

    fn of_rivals(
        &self,
        rivals: &Rivals,
        round: &Round,
        described: &Described,
        known: &Known<'_>,
    ) -> Blend {
        let given_share = |conditional: &Conditional, row: usize| -> f32 {
            let covariates = conditional
                .expectation
                .neighbours()
                .iter()
                .zip(&conditional.importances);
            covariates
                .map(|(other, importance)| f32::from((known.is_given)(*other, row)) * importance)
                .sum()
        };
        let alone = || {
            self.weigh(
                round,
                &self.run(&rivals.ensemble, &described.table, described),
                [rivals.ensemble.optimism, 1.0],
            )
        };
        let Some(conditional) = &rivals.conditional else {
            return alone();
        };
        let shares: Vec<f32> = (0..round.ahead().len())
            .map(|row| given_share(conditional, row))
            .collect();
        if shares.iter().all(|share| *share == 0.0) {
            return alone();
        }
        let mut blend = self.with_covariates(conditional, round, described, known);
        if shares.iter().any(|share| *share < 0.999) {
            let alone = alone();
            for (row, share) in shares.into_iter().enumerate() {
                // With its own forecast in place of a covariate, a conditional forecast still uses all that was given.
                let used = share.sqrt().sqrt();
                blend.values[row] = used * blend.values[row] + (1.0 - used) * alone.values[row];
                blend.error_ratios[row] =
                    share * blend.error_ratios[row] + (1.0 - share) * alone.error_ratios[row];
            }
        }
        blend
    }

    fn run(&self, ensemble: &Ensemble, table: &[f32], described: &Described) -> Vec<Each> {
        described.rivals(ensemble, table, self.channel.limits())
    }

    fn with_covariates(
        &self,
        conditional: &Conditional,
        round: &Round,
        described: &Described,
        known: &Known<'_>,
    ) -> Blend {
        let period = self.view.period;
        let remembered = (TRIAL_PERIODS + 2 * LEARNED_PERIODS) * period + 4 * LONG_MEMORY as usize;
        let first = round.origin.saturating_sub(remembered);
        let course = |other: usize| {
            [
                &(known.past)(other)[first..=round.origin],
                &(known.future)(other),
            ]
            .concat()
        };
        let covariates =
            Covariates::new(conditional.expectation.neighbours(), course, first, period);
        let mut rivals = self.run(
            &conditional.ensemble,
            &covariates.table(described, &round.queries),
            described,
        );
        let expected = covariates.expected(
            &conditional.expectation,
            self.view.timing.calendar,
            &round.queries,
        );
        let [least, most] = self.channel.limits();
        let mut error_of_the_day = 0.0;
        let mut start = 0;
        for alike in round.queries.chunk_by(|a, b| a.origin == b.origin) {
            let own = start..start + alike.len();
            let errors = [
                self.track.values[alike[0].origin] - expected[start][0],
                error_of_the_day,
            ];
            for (at, query) in own.clone().zip(alike) {
                rivals[at][EXPECTATION] =
                    with_errors_carried(expected[at][1], errors, query.ahead, period)
                        .clamp(least, most);
            }
            start = own.end;
            error_of_the_day =
                mean(own.filter_map(|at| Some(round.truths.get(at)? - expected[at][1]))) as f32;
        }
        self.weigh(
            round,
            &rivals,
            [conditional.ensemble.optimism, conditional.optimism],
        )
    }

    /// `optimism` is that of the ensemble and of the expectation.
    fn weigh(&self, round: &Round, rivals: &[Each], optimism: [f32; 2]) -> Blend {
        let period = self.view.period;
        let errors = |((query, truth), values): ((&Query, &f32), &Each)| {
            let mut errors = values.map(|value| truth - value);
            if query.row() < self.learned_rows {
                errors[ENSEMBLE] *= optimism[0];
                errors[EXPECTATION] *= optimism[1];
            }
            errors
        };
        let errors: Vec<Each> = round
            .trials()
            .iter()
            .zip(&round.truths)
            .zip(rivals)
            .map(errors)
            .collect();
        let ahead = &rivals[errors.len()..];

        let says = |query: &Query| {
            let kept = kept_after(((round.origin - query.origin) / period - 1) as f32);
            anchor_shares(query.ahead, period).map(|share| kept * (share + POOLING))
        };
        let says: Vec<[f32; ANCHORS]> = round.trials().iter().map(says).collect();
        let at_anchor = |anchor: usize| {
            let mut record = Record::default();
            errors
                .iter()
                .zip(&says)
                .for_each(|(errors, says)| record.add(errors, says[anchor]));
            let weights = record.weights(&ahead[0]);
            let total = |error: &dyn Fn(&Each) -> f32| -> f32 {
                errors
                    .iter()
                    .zip(&says)
                    .map(|(errors, says)| says[anchor] * error(errors).abs())
                    .sum()
            };
            let ratio = error_ratio(
                total(&|errors| weighed(errors, &weights)),
                total(&|errors| errors[LINEAR]),
                total(&|_| 1.0),
            );
            (weights, ratio)
        };
        let anchors: [(Each, f32); ANCHORS] = std::array::from_fn(at_anchor);
        let between = |ahead: usize, at_anchor: &dyn Fn(&(Each, f32)) -> f32| -> f32 {
            anchors
                .iter()
                .zip(anchor_shares(ahead, period))
                .map(|(anchor, share)| share * at_anchor(anchor))
                .sum()
        };
        let blended =
            |values: &Each, ahead: usize| between(ahead, &|(weights, _)| weighed(values, weights));
        let missed: f32 = errors
            .iter()
            .zip(round.trials())
            .map(|(errors, query)| blended(errors, query.ahead))
            .sum();
        Blend {
            values: ahead
                .iter()
                .zip(1..)
                .map(|(values, ahead)| blended(values, ahead))
                .collect(),
            error_ratios: (1..=ahead.len())
                .map(|ahead| between(ahead, &|(_, ratio)| *ratio))
                .collect(),
            shortfall: missed / (TRIAL_PERIODS * TRIAL_DISTANCES) as f32,
        }
    }

    /// Makes blended values into a course that the channel could take, with its intervals.
    fn bands(&self, mut blend: Blend, round: &Round) -> Vec<Band> {
        let Self { channel, view, .. } = self;
        let past = &view.past;
        let origin = view.timing.place(round.ahead()[0]).origin;
        let last = self.track.values[round.origin];
        // In an hour that the clocks repeat, the local rows hold the first pass and not the latest reading.
        let news = last - past.values[origin];
        blend.values.iter_mut().for_each(|value| *value += news);
        seams::close(&mut blend.values, last, view.period);
        let mut values = blend.values.clone();
        let floor = self.floor.min(last);
        // A light that is on at an hour when it has always been off is not having a usual day.
        let is_usual_day =
            past.resting_value(origin, 0, channel).is_none() || channel.is_at_an_end(last);
        let resting_value = |query: &Query| {
            let resting = past.resting_value(origin, view.timing.place(*query).ahead, channel);
            resting.filter(|_| is_usual_day)
        };
        let resting: Vec<Option<f32>> = round.ahead().iter().map(resting_value).collect();
        for (value, resting) in values.iter_mut().zip(&resting) {
            *value = resting.unwrap_or(*value).max(floor);
        }
        if let Some(rivals) = &self.model.rivals {
            let lately = &self.track.values
                [round.origin.saturating_sub(TRIAL_PERIODS * view.period)..=round.origin];
            seams::limit_steps(
                &mut values,
                last,
                rivals.largest_step.max(largest_step(lately)),
            );
        }
        let band = |(row, query): (usize, &Query)| {
            let reaches = self
                .model
                .linear
                .reaches(past, origin, view.timing.place(*query).ahead);
            let value = values[row];
            let [low, high] = if resting[row].is_some() && self.model.rivals.is_some() {
                [value - RESTING, value + RESTING]
            } else {
                reaches.map(|reach| blend.values[row] + blend.error_ratios[row] * reach)
            };
            let mean = value + f32::from(value > channel.limits()[0]) * blend.shortfall;
            let [value, low, high, mean] =
                [value, low.max(floor).min(value), high.max(value), mean]
                    .map(|value| channel.unstandardise(value));
            Band {
                value,
                low,
                high,
                mean,
            }
        };
        round.ahead().iter().enumerate().map(band).collect()
    }
}

impl Described {
    /// What each rival but the expectation says of each query, with an `ensemble` that reads this `table`.
    pub(super) fn rivals(
        &self,
        ensemble: &Ensemble,
        table: &[f32],
        [least, most]: [f32; 2],
    ) -> Vec<Each> {
        let corrections = ensemble.corrections(table, self.linear.len());
        let each = |(at, correction): (usize, f32)| {
            let mut values = [f32::NAN; RIVALS];
            values[LINEAR] = self.linear[at];
            values[LINEAR + 1..ENSEMBLE].copy_from_slice(&self.repeats[at]);
            values[ENSEMBLE] = self.linear[at] + ensemble.share * correction * self.units[at];
            values.map(|value| value.clamp(least, most))
        };
        corrections.into_iter().enumerate().map(each).collect()
    }
}

pub(super) fn largest_step(values: &[f32]) -> f32 {
    values
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).abs())
        .fold(0.0, f32::max)
}

/// The blend's error over the regressions', drawn toward 1 as far as there were few `trials`.
fn error_ratio(blended: f32, linear: f32, trials: f32) -> f32 {
    /// As many as one day gives.
    const DOUBTED_TRIALS: f32 = 6.0;
    /// The weights were chosen on these same trials, so the blend does a little worse on the next.
    const OPTIMISM: f32 = 1.06;
    let trust = trials / (trials + DOUBTED_TRIALS);
    1.0 + trust * ((OPTIMISM * blended + 1e-6) / (linear + 1e-6) - 1.0)
}

/// How far a distance belongs to each anchor.
fn anchor_shares(ahead: usize, period: usize) -> [f32; ANCHORS] {
    let position = ((ahead - 1) as f32 / period as f32).min(1.0).sqrt() * (ANCHORS - 1) as f32;
    std::array::from_fn(|anchor| (1.0 - (position - anchor as f32).abs()).max(0.0))
}
