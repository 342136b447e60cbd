//! What is learned about a channel in order to tell when it goes wrong.

use rayon::prelude::*;

use super::gauge::{BASELINE_ROWS, BIAS, Errors, Gauge, LARGEST_STATISTIC, SHIFT, STANDING, TESTS};
use super::limit::Limit;
use super::meter::MeterNorms;
use super::norms::Norms;
use crate::data::{Channel, Track, Training, longest_night};
use crate::expectation::Expectation;
use crate::graph::Drivers;
use crate::graph::Neighbours;

use super::relation::Relation;
use crate::learn::Scope;
use crate::numeric::{mean, memory, quantile};
use crate::soundness::Size;

/// A sensor that is off by less than this many of its standard deviations is not worth an alarm.
const SMALLEST_FAULT: f32 = 0.12;
const SMALLEST_STANDING_FAULT: f32 = 0.5;
/// The most that one channel adds to its entity's statistic, in multiples of its own usual high.
const CONTRIBUTION: f32 = 3.0;
/// A level's error must have returned to normal about this many times for the history to show what normal is.
const FEWEST_RETURNS: f64 = 60.0;
/// The fewer they are, the wider a level's limits. In a long history they are wider by no more than this factor.
const MOST_LEVEL_MARGIN: f32 = 1.25;

/// Whether a history with so many rows in a day, and in all, has shown how levels wander and how large steps get.
pub(super) fn is_long(day: Option<usize>, rows: usize) -> bool {
    day.is_some() || rows as f32 > 5.0 * BASELINE_ROWS
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Watch {
    /// From its own last rows and its neighbours' last and present ones. It sees jumps and noise.
    pub(crate) quick: Relation,
    /// From its neighbours' present rows alone. It sees a lasting offset, and stands in for a broken sensor.
    pub(crate) level: Relation,
    /// The rows over which the level's error keeps its sign.
    pub(crate) persistence: f32,
    pub(crate) limits: [Limit; TESTS],
    /// What each statistic is multiplied by to count toward its entity's, and the limits of those.
    pub(crate) shares: [f32; TESTS],
    pub(crate) entity_limits: [Limit; TESTS],
    /// For rows in a row with the same reading.
    pub(crate) repeats: Limit,
    /// The values at which it often stays for long, and the most rows that it may stay at one of those.
    pub(crate) resting: Vec<f32>,
    pub(crate) longest_rest: f32,
    /// The most rows that it may be missing.
    pub(crate) longest_hole: f32,
    pub(crate) norms: Norms,
}

/// A watch for each channel that is due. `meters` has the expectation of each of those that is a meter.
pub(crate) fn fit_watches(
    training: &Training,
    scope: &Scope<'_>,
    neighbours: &[Neighbours],
    drivers: &[Drivers],
    meters: &[Option<&Expectation>],
    advance: &(impl Fn(u64) + Sync),
) -> Vec<Option<Watch>> {
    let of_entity = |members: Vec<usize>| {
        let mut watches = Vec::new();
        let mut sums = vec![[0.0; TESTS]; training.calendar.rows()];
        // A few at a time, since each comes with its statistics for every row.
        for some in members.chunks(8) {
            let fit = |at: &usize| {
                let channel = &scope.channels[*at];
                let (mut watch, statistics) =
                    Watch::fit(*at, &neighbours[*at], &drivers[*at], channel, training);
                if let Some(expectation) = meters[*at] {
                    watch.norms.meter = Some(MeterNorms::of((*at, channel), expectation, training));
                    watch.norms.step = f32::MAX;
                }
                (watch, statistics)
            };
            for (watch, statistics) in some.par_iter().map(fit).collect::<Vec<_>>() {
                sums.iter_mut()
                    .zip(statistics)
                    .for_each(|(sums, row_statistics)| watch.add_to_entity(sums, &row_statistics));
                watches.push(watch);
                advance(1);
            }
        }
        let limit = |test: usize| match watches
            .iter()
            .filter(|watch| watch.shares[test] > 0.0)
            .count()
        {
            0..3 => Limit::never(),
            _ => Limit::of(
                &training
                    .active
                    .iter()
                    .map(|row| sums[*row][test].sqrt())
                    .collect::<Vec<_>>(),
            ),
        };
        let entity_limits = std::array::from_fn(limit);
        members
            .into_iter()
            .zip(watches)
            .map(|(at, watch)| {
                (
                    at,
                    Watch {
                        entity_limits,
                        ..watch
                    },
                )
            })
            .collect::<Vec<_>>()
    };
    let due = scope
        .members()
        .into_par_iter()
        .filter(|members| members.iter().any(|at| scope.due[*at]));
    let mut all = vec![None; scope.due.len()];
    due.flat_map_iter(of_entity)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|(at, watch)| all[at] = Some(watch));
    all
}

impl Watch {
    /// The watch, and its statistics at each row from fits that did not see that row's fold.
    fn fit(
        at: usize,
        neighbours: &Neighbours,
        drivers: &Drivers,
        channel: &Channel,
        training: &Training,
    ) -> (Self, Vec<[f32; TESTS]>) {
        let room = (training.active.len() / 100).max(3);
        let readings = training.tracks[at].all_readings();
        let mut near: Vec<usize> = Vec::new();
        for other in neighbours
            .by_change
            .iter()
            .take(8)
            .chain(neighbours.by_level.iter().take(3))
            .copied()
            .chain(drivers.channels().into_iter().take(4))
        {
            near.extend((!near.contains(&other) && near.len() < room.min(12)).then_some(other));
        }
        let lagged = [(at, 1), (at, 2)]
            .into_iter()
            .chain(near.iter().flat_map(|other| [(*other, 0), (*other, 1)]));
        let (quick, quick_errors) = Relation::fit(at, lagged.collect(), training);
        let (level, level_errors) = Relation::fit(
            at,
            neighbours
                .by_level
                .iter()
                .take((2 * room).min(20))
                .map(|other| (*other, 0))
                .collect(),
            training,
        );

        let mut gauge = Gauge::default();
        let caps = [LARGEST_STATISTIC; TESTS];
        let statistics = |row: usize| {
            let estimate = readings[row] - level_errors[row];
            let level_error = level_errors[row];
            let errors = Errors {
                quick: quick_errors[row],
                quick_size: quick.size_at(estimate),
                lasting_size: quick.size_at(estimate),
                level: level_error,
                level_size: level.size_at(estimate),
                novelty: 0.0,
            };
            if (errors.quick + errors.level).is_nan() {
                [f32::NAN; TESTS]
            } else {
                gauge.push(&errors, &caps, false)
            }
        };
        let statistics: Vec<[f32; TESTS]> = (0..readings.len()).map(statistics).collect();
        let of_test = |test: usize| {
            training
                .active
                .iter()
                .map(|row| statistics[*row][test])
                .collect::<Vec<f32>>()
        };

        let mut runs: Vec<&[f32]> = readings
            .chunk_by(|a, b| a == b)
            .filter(|run| !run[0].is_nan())
            .collect();
        // A switch, a setting or a rain gauge is silent most of the time, and then does what it likes.
        let is_quiet = channel.is_share
            || 14 * runs.len() < readings.len() - training.tracks[at].missing().count();
        let baselines = memory(
            &level_errors
                .iter()
                .map(|error| if error.is_nan() { 0.0 } else { *error })
                .collect::<Vec<_>>(),
            BASELINE_ROWS,
        );
        let has_seasons = readings.len() as f32 > 5.0 * BASELINE_ROWS;
        let swings: Vec<f32> = level_errors
            .iter()
            .zip(baselines)
            .map(|(error, baseline)| error - if has_seasons { baseline } else { 0.0 })
            .collect();
        let whole_returns = returns(&level_errors);
        let returns = returns(&swings);
        let is_long = is_long(training.calendar.day, training.active.len());
        let is_used = |test: usize| {
            !is_quiet
                && match test {
                    STANDING => whole_returns >= FEWEST_RETURNS,
                    SHIFT.. => is_long || returns >= FEWEST_RETURNS,
                    _ => true,
                }
        };
        let level_margin = 1.0 + (6.0 / returns.sqrt()) as f32;
        let level_margin = if is_long {
            level_margin.min(MOST_LEVEL_MARGIN)
        } else {
            level_margin
        };
        let limit = |test: usize| {
            let least = match test {
                STANDING => SMALLEST_STANDING_FAULT / level.size.0,
                SHIFT.. => SMALLEST_FAULT / level.size.0,
                BIAS => 0.2 * SMALLEST_FAULT / quick.size.0,
                _ => SMALLEST_FAULT / quick.size.0,
            };
            if is_used(test) {
                Limit::of(&of_test(test))
                    .scaled(if test >= SHIFT { level_margin } else { 1.0 })
                    .at_least(least)
            } else {
                Limit::never()
            }
        };
        let share = |test: usize| {
            let mut known: Vec<f32> = of_test(test)
                .into_iter()
                .filter(|value| !value.is_nan())
                .collect();
            if is_used(test) && test != STANDING && known.len() > 30 {
                quantile(&mut known, 0.9).max(0.05).recip()
            } else {
                0.0
            }
        };

        let longest = runs.iter().map(|run| run.len()).max().unwrap_or(0) as f32;
        runs.retain(|run| run.len() >= 4);
        runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let rests = runs.chunk_by(|a, b| a[0] == b[0]).filter(|same| {
            same.len() >= 3 && (5 * same.len() >= runs.len() || channel.is_at_an_end(same[0][0]))
        });
        let resting: Vec<f32> = rests.map(|same| same[0][0]).collect();
        let count = |run: &mut (f32, f32), value: &f32| {
            *run = (
                *value,
                if *value == run.0 && !resting.contains(value) {
                    run.1 + 1.0
                } else {
                    1.0
                },
            );
            Some(if value.is_nan() { f32::NAN } else { run.1 })
        };
        let repeats = if is_quiet {
            Limit::never()
        } else {
            Limit::of(
                &readings
                    .iter()
                    .scan((f32::NAN, 0.0), count)
                    .collect::<Vec<_>>(),
            )
            .at_least(10.0)
        };
        let mut norms = Norms::of(at, [&quick_errors, &level_errors], training);
        // What rests at zero, as light or a pump's flow does, comes on in steps.
        let is_switched = resting
            .iter()
            .any(|value| *value < 0.0 && channel.is_at_an_end(*value));
        if is_quiet || is_switched || !is_long {
            norms.step = f32::MAX;
        }
        let limits = std::array::from_fn(limit);
        let shares = std::array::from_fn(share);
        let entity_limits = [Limit::never(); TESTS];
        let persistence = ((readings.len() as f64 / returns) as f32)
            .max(training.calendar.day.unwrap_or(0) as f32 / 2.0)
            .min(1e6);
        (
            Self {
                quick,
                level,
                persistence,
                limits,
                shares,
                entity_limits,
                repeats,
                resting,
                longest_rest: 3.0 * longest.max(8.0),
                longest_hole: longest_hole(&training.tracks[at], channel.signal, training)
                    .max(longest_pause(&training.tracks[at], channel, training)),
                norms,
            },
            statistics,
        )
    }

    /// Adds the squares of its statistics to those of its entity. Each counts only up to a point, so that it takes
    /// several signals to make a change in the process.
    #[inline]
    pub(super) fn add_to_entity(&self, sums: &mut [f32; TESTS], statistics: &[f32; TESTS]) {
        for test in 0..TESTS {
            // A missing reading counts as an ordinary one.
            let contribution = if statistics[test].is_nan() && self.shares[test] > 0.0 {
                0.5
            } else {
                statistics[test] * self.shares[test]
            };
            sums[test] += if contribution.is_nan() {
                0.0
            } else {
                contribution.min(CONTRIBUTION).powi(2)
            };
        }
    }

    /// Takes the end of a newer history as normal, by moving each relation's constant to fit it.
    pub(crate) fn accept(&mut self, at: usize, training: &Training) {
        let readings = training.tracks[at].all_readings();
        let calendar = &training.calendar;
        for relation in [&mut self.quick, &mut self.level] {
            let error = |row: usize| {
                let waves: Vec<f32> = calendar.waves.iter().map(|wave| wave[row]).collect();
                readings[row]
                    - relation.estimate(
                        |channel, lag| training.tracks[channel].values[row - lag],
                        &waves,
                    )
            };
            let mut errors: Vec<f32> = (2..readings.len())
                .rev()
                .map(error)
                .filter(|error| !error.is_nan())
                .take(200)
                .collect();
            relation.weights[0] += if errors.is_empty() {
                0.0
            } else {
                quantile(&mut errors, 0.5)
            };
        }
    }

    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) {
        // Errors are measured in their usual size, so only what is left of the entity's sum needs a margin.
        let level_growth = self.level.rewire(map);
        self.allow_for_growth(level_growth);
        let growth = self.quick.rewire(map).max(level_growth);
        self.entity_limits = self
            .entity_limits
            .map(|limit| limit.scaled(growth.min(1.2)));
    }

    pub(crate) fn is_sound(&self, size: Size) -> bool {
        let fits = |relation: &Relation| {
            let regressors = relation.inputs.len() + size.waves;
            relation
                .inputs
                .iter()
                .all(|(channel, lag)| *channel < size.channels && *lag <= 2)
                && relation.weights.len() == 1 + regressors
                && relation.sums.is_sound(regressors)
        };
        fits(&self.quick) && fits(&self.level) && self.longest_hole >= 1.0
    }
}

/// The rows for which a channel is missing as a matter of routine, such as every night or weekend, even if the whole
/// recording pauses with it.
fn longest_pause(track: &Track, channel: &Channel, training: &Training) -> f32 {
    /// A pause is routine if it comes this often, and at least three times.
    const DAYS_APART: usize = 9;
    /// Nights grow longer with the season.
    const MARGIN: f32 = 1.3;
    let Some(day) = training.calendar.day else {
        return 0.0;
    };
    let mut lengths: Vec<usize> = track.holes.iter().map(ExactSizeIterator::len).collect();
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    let routine = lengths.get((track.values.len() / (DAYS_APART * day)).max(2));
    let night = channel.day_of_pausing.map_or(0, longest_night);
    routine
        .map_or(0.0, |rows| MARGIN * *rows as f32)
        .max(night as f32)
}

/// The most rows that a channel may be missing: far more than usual, and more than it has been about once a month.
/// A hole that is left where a fault was taken out says nothing about that, nor does one that never ends.
fn longest_hole(track: &Track, signal: usize, training: &Training) -> f32 {
    let active_before = |row: usize| training.active.partition_point(|active| *active < row);
    let withheld = training
        .withheld
        .get(&signal)
        .map_or(&[][..], Vec::as_slice);
    let is_silence = |hole: &&std::ops::Range<usize>| {
        !withheld
            .iter()
            .any(|rows| rows.start < hole.end as i64 && (hole.start as i64) < rows.end)
    };
    let mut holes: Vec<f32> = track
        .holes
        .iter()
        .filter(is_silence)
        .filter(|hole| hole.end < track.values.len())
        .map(|hole| (active_before(hole.end) - active_before(hole.start)) as f32)
        .collect();
    holes.retain(|rows| *rows > 0.0);
    holes.sort_by(|a, b| b.total_cmp(a));
    let months = training
        .calendar
        .day
        .map_or(0, |day| training.active.len() / (30 * day));
    let monthly = holes.get(months.max(3)).map_or(0.0, |rows| 1.3 * rows);
    let usual = if holes.len() < 5 {
        0.0
    } else {
        3.0 * quantile(&mut holes, 0.9)
    };
    usual.max(monthly).max(12.0)
}

/// About how many independent values a series has.
fn returns(errors: &[f32]) -> f64 {
    let bounded = |error: &f32| error.clamp(-3.0, 3.0);
    let roughness = mean(
        errors
            .windows(2)
            .map(|pair| (bounded(&pair[1]) - bounded(&pair[0])).powi(2)),
    ) / mean(errors.iter().map(|error| bounded(error).powi(2)));
    errors.iter().filter(|error| !error.is_nan()).count() as f64 * roughness / 4.0
}
