//! Learning each channel's rivals, and trying them on the last stretch.

use rayon::prelude::*;

use super::blend::largest_step;
use super::conditional::{self, Conditional, Covariates, with_errors_carried};
use super::covariates::Candidates;
use super::linear::{self, LinearForecast};
use super::record::{ENSEMBLE, Each, LINEAR, Record, kept_after, weighed};
use super::repeats::REPEATS;
use super::view::{self, Described, FIRST_DAY_MARK, LEARNED_PERIODS, OWN_INPUTS, Query};
use super::{ForecastModel, Rivals, Timing, View};
use crate::data::{FOLDS, Rhythm, Training};
use crate::ensemble::{Effort, Ensemble, Example, Fit, Lessons, Manner};
use crate::expectation::Expectation;
use crate::graph::{Drivers, Neighbours};
use crate::learn::Scope;
use crate::numeric::{mean, scattered};
use crate::simulator::{FreeRuns, free_run_rows};

const MOST_COMPANIONS: usize = 6;
/// The forecasts that are tried on the last stretch, for each figure.
const TRIALS: usize = 600;
const MANNER: Manner = Manner {
    purpose: "forecasts",
    decay: 0.3,
    least_deviation: 0.3,
    noise: 0.1,
    whitens: false,
    caution: 0.6,
    optional: 0..0,
};

/// A forecast made in the last stretch, with plainer ones beside it. All are in standard deviations.
#[derive(Clone, Copy)]
pub(crate) struct Trial {
    pub(crate) truth: f32,
    pub(crate) forecast: f32,
    pub(crate) last: f32,
    pub(crate) yesterday: f32,
    /// The usual course of the last days and weeks.
    pub(crate) repeats: [f32; REPEATS],
}

/// The rows ahead at which forecasts are scored for the user: a day, or six hours of fine steps, or 24 rows.
pub(crate) fn scored_horizon(rhythm: &Rhythm, active_rows: usize) -> usize {
    let usual = rhythm
        .day
        .map_or(24, |day| if day <= 48 { day } else { (day / 4).min(360) });
    usual.min(active_rows / 20).max(1)
}

/// One model for each channel that is due, and its trials. `is_covariate` marks the channels that others may rest on.
pub(crate) fn train(
    (training, rhythm): (&Training, &Rhythm),
    scope: &Scope<'_>,
    (drivers, neighbours): (&[Drivers], &[Neighbours]),
    free_runs: &FreeRuns,
    is_covariate: &[bool],
) -> Vec<Option<(ForecastModel, Vec<Trial>)>> {
    let advance = scope
        .progress
        .stage("Fitting forecasts", 2 * scope.due_count());
    let linear = linear::train(training, drivers, &scope.due, rhythm, &advance);
    let candidates = Candidates::of(training, rhythm, is_covariate);
    let learn = |(at, linear): (usize, Option<[LinearForecast; 2]>)| {
        let linear = linear?;
        let covariates = candidates.choose(at, training, scope);
        let companions = companions(&linear[0].leaders, &covariates, &neighbours[at]);
        let timing = Timing {
            rhythm,
            calendar: &training.calendar,
            lead: 0,
            local: None,
        };
        let view = View::new(
            at,
            (&linear[0].leaders, &companions),
            &|other| &training.tracks[other].values,
            timing,
        );
        let pupil = Pupil {
            at,
            usual_change: (mean(view.changes.iter().copied()) as f32).max(1e-3),
            view,
            training,
            scope,
            effort: Effort::of(scope),
        };
        let simulated_error =
            free_runs.scores[at].map(|score| (score.error / scope.channels[at].deviation) as f32);
        let learned = pupil.learn(linear, companions, &covariates, simulated_error);
        advance(1);
        Some(learned)
    };
    linear
        .into_par_iter()
        .enumerate()
        .with_max_len(1)
        .map(learn)
        .collect()
}

fn companions(
    leaders: &[usize],
    covariates: &[(usize, f32)],
    neighbours: &Neighbours,
) -> Vec<Option<usize>> {
    let mut companions = Vec::new();
    let covariates = covariates.iter().map(|(other, _)| other);
    for other in leaders.iter().chain(covariates).chain(&neighbours.by_level) {
        if !companions.contains(&Some(*other)) && companions.len() < MOST_COMPANIONS {
            companions.push(Some(*other));
        }
    }
    companions
}

/// One channel, and what its rivals learn from.
struct Pupil<'a> {
    at: usize,
    view: View<'a>,
    usual_change: f32,
    training: &'a Training,
    scope: &'a Scope<'a>,
    effort: Effort,
}

/// Some queries with what the view says of them.
struct Questions {
    queries: Vec<Query>,
    described: Described,
}

impl Pupil<'_> {
    /// `linear` is the regressions as fitted on the whole history, and without its last stretch.
    fn learn(
        &self,
        [linear, early_linear]: [LinearForecast; 2],
        companions: Vec<Option<usize>>,
        covariates: &[(usize, f32)],
        simulated_error: Option<f32>,
    ) -> (ForecastModel, Vec<Trial>) {
        let active_rows = self.training.active.len();
        let lessons = self.lessons(&linear);
        let fit = self.fit(
            &lessons,
            lessons.described.table.clone(),
            view::width(companions.len()),
        );
        let early = &fit.without[FOLDS - 1];
        let scored = scored_horizon(self.view.timing.rhythm, active_rows);
        let trials = self.trials(&self.in_last_stretch(&early_linear, |_| scored), early);

        let run_rows = free_run_rows(active_rows).max(1);
        let runs = self.in_last_stretch(&early_linear, |at| {
            1 + (scattered(3 * at) * run_rows as f64) as usize
        });
        let (conditional, conditional_error) =
            self.conditional(covariates, &lessons, &runs).unzip();
        let error = self
            .error(&runs, early, &runs.described.table)
            .min(conditional_error.unwrap_or(f32::NAN));
        let rivals = Rivals {
            companions,
            usual_change: self.usual_change,
            largest_step: largest_step(self.values()),
            ensemble: fit.ensemble,
            conditional,
            simulated_share: simulated_error
                .map_or(0.0, |simulated| simulated_share(simulated, error)),
        };
        (
            ForecastModel {
                linear,
                rivals: Some(rivals),
            },
            trials,
        )
    }

    fn values(&self) -> &[f32] {
        &self.training.tracks[self.at].values
    }

    fn questions(
        &self,
        linear: &LinearForecast,
        queries: impl Iterator<Item = Query>,
    ) -> Questions {
        let track = &self.training.tracks[self.at];
        let queries: Vec<Query> = queries
            .filter(|query| track.has_reading(query.row()))
            .collect();
        Questions {
            described: self.view.describe(linear, self.usual_change, &queries),
            queries,
        }
    }

    /// Queries from all over the history: most within a period, some of those close by, and some further ahead.
    fn lessons(&self, linear: &LinearForecast) -> Questions {
        /// An origin is used at most this often.
        const MOST_DISTANCES: usize = 8;
        let period = self.view.period;
        let active = &self.training.active;
        let warm_up = (2 * period).min(active.len() / 10);
        let origins = self
            .training
            .spread(active[warm_up], self.effort.examples / 2);
        let each = (self.effort.examples / origins.len()).clamp(1, MOST_DISTANCES);
        let query = |at: usize| {
            let share = scattered(3 * at);
            let periods = match at % 7 {
                0 => share * share * share,
                1 => 1.0 + share * (LEARNED_PERIODS - 1) as f64,
                _ => share,
            };
            Query {
                origin: origins[at / each],
                ahead: 1 + (periods * period as f64) as usize,
            }
        };
        let count = usize::from(self.effort.has_networks()) * each * origins.len();
        self.questions(linear, (0..count).map(query))
    }

    fn in_last_stretch(
        &self,
        linear: &LinearForecast,
        ahead: impl Fn(usize) -> usize,
    ) -> Questions {
        let origins = self
            .training
            .spread(self.training.folds[FOLDS - 1].start, TRIALS);
        let query = |(at, origin): (usize, usize)| Query {
            origin,
            ahead: ahead(at),
        };
        self.questions(linear, origins.into_iter().enumerate().map(query))
    }

    fn fit(&self, lessons: &Questions, mut table: Vec<f32>, width: usize) -> Fit {
        if !self.training.shows_weekdays() {
            table
                .chunks_exact_mut(width)
                .for_each(|inputs| inputs[FIRST_DAY_MARK..OWN_INPUTS].fill(0.0));
        }
        let example = |(at, query): (usize, &Query)| Example {
            truth: self.values()[query.row()],
            base: lessons.described.linear[at],
            unit: lessons.described.units[at],
            fold: self.training.fold_of(query.origin),
        };
        let lessons = Lessons {
            table: &table,
            width,
            examples: &lessons
                .queries
                .iter()
                .enumerate()
                .map(example)
                .collect::<Vec<_>>(),
            limits: self.scope.channels[self.at].limits(),
        };
        lessons.fit(&MANNER, self.effort, self.at)
    }

    fn rivals(&self, questions: &Questions, ensemble: &Ensemble, table: &[f32]) -> Vec<Each> {
        questions
            .described
            .rivals(ensemble, table, self.scope.channels[self.at].limits())
    }

    fn mean_error(&self, questions: &Questions, values: impl Iterator<Item = f32>) -> f32 {
        let errors = questions
            .queries
            .iter()
            .zip(values)
            .map(|(query, value)| (self.values()[query.row()] - value).abs());
        mean(errors) as f32
    }

    /// The mean error of the best rival.
    fn error(&self, questions: &Questions, ensemble: &Ensemble, table: &[f32]) -> f32 {
        let rivals = self.rivals(questions, ensemble, table);
        let errors = (LINEAR..=ENSEMBLE)
            .map(|rival| self.mean_error(questions, rivals.iter().map(|each| each[rival])));
        errors.fold(f32::NAN, f32::min)
    }

    /// The conditional forecasts, and the better one's error on some `runs` in the last stretch.
    fn conditional(
        &self,
        chosen: &[(usize, f32)],
        lessons: &Questions,
        runs: &Questions,
    ) -> Option<(Conditional, f32)> {
        if chosen.is_empty() {
            return None;
        }
        let (channels, importances): (Vec<usize>, Vec<f32>) = chosen.iter().copied().unzip();
        let period = self.view.period;
        let covariates = Covariates::new(
            &channels,
            |other| self.training.tracks[other].values.clone(),
            0,
            period,
        );
        let table = covariates.table(&lessons.described, &lessons.queries);
        let fit = self.fit(lessons, table, conditional::width(channels.len()));
        let channel = (self.at, &self.scope.channels[self.at]);
        let (expectation, folds) = Expectation::fit(channel, &channels, self.training, self.effort);
        let [on_seen, on_unseen] = [&expectation, &folds[FOLDS - 1]].map(|expectation| {
            let expected = covariates.expected(expectation, &self.training.calendar, &runs.queries);
            let carried = |(query, [at_origin, ahead]): (&Query, [f32; 2])| {
                with_errors_carried(
                    ahead,
                    [self.values()[query.origin] - at_origin, 0.0],
                    query.ahead,
                    period,
                )
            };
            self.mean_error(runs, runs.queries.iter().zip(expected).map(carried))
        });
        let error = self.error(
            runs,
            &fit.without[FOLDS - 1],
            &covariates.table(&runs.described, &runs.queries),
        );
        let conditional = Conditional {
            expectation,
            optimism: ((on_unseen + f32::EPSILON) / (on_seen + f32::EPSILON)).max(1.0),
            importances,
            ensemble: fit.ensemble,
        };
        Some((conditional, error.min(on_unseen)))
    }

    /// Forecasts in which the rivals are weighed by the trials that had ended by then.
    fn trials(&self, questions: &Questions, ensemble: &Ensemble) -> Vec<Trial> {
        let period = self.view.period;
        let values = self.values();
        let queries = &questions.queries;
        let rivals = self.rivals(questions, ensemble, &questions.described.table);
        let mut record = Record::default();
        let mut ended = 0;
        let trial = |(at, query): (usize, &Query)| {
            while queries[ended].row() <= query.origin {
                let rows_since = queries[ended].origin - queries[ended.saturating_sub(1)].origin;
                record.fade(kept_after(rows_since as f32 / period as f32));
                record.add(
                    &rivals[ended].map(|value| values[queries[ended].row()] - value),
                    1.0,
                );
                ended += 1;
            }
            let yesterday = query
                .row()
                .checked_sub(query.ahead.next_multiple_of(period));
            Trial {
                truth: values[query.row()],
                forecast: weighed(&rivals[at], &record.weights(&rivals[at])),
                last: values[query.origin],
                yesterday: values[yesterday.unwrap_or(query.origin)],
                repeats: questions.described.repeats[at],
            }
        };
        queries.iter().enumerate().map(trial).collect()
    }
}

/// The simulator's weight, from its held-out error and that of the best other forecast.
fn simulated_share(simulated: f32, other: f32) -> f32 {
    /// With a tenth more error, it gets a third of the weight.
    const SHARPNESS: i32 = 7;
    /// A smaller share is not worth running it for.
    const LEAST: f32 = 0.15;
    let share = 1.0 / (1.0 + (simulated / other).powi(SHARPNESS));
    if share >= LEAST { share } else { 0.0 }
}
