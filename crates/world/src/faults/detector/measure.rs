//! Taking in a row: estimates for what is absent, and each channel's errors and statistics.

use super::blame::SUSPICIOUS;
use super::leeway::Widening;
use super::rounding::variance;
use super::state::{Evidence, State};
use super::{CALM, Dependent, Detector, RECENT};
use crate::data::Channel;
use crate::faults::gauge::{Errors, Gauge, LARGEST_STATISTIC, NOISE, SHIFT, STANDING, TESTS};
use crate::faults::step::Step;

/// After a start or a hole this long, a channel is not judged for as many rows.
const WARM_UP: usize = 12;
/// No statistic rises above this multiple of its limit, so that it falls back soon after a fault of any size.
const CAP: f32 = 1.25;
/// Rows of a channel's errors that are kept to tell the kind of its fault.
const TRAIL: usize = 64;
/// For this many rows after a setting is changed, a reading may well step.
const REACTION_ROWS: usize = 2;
/// A noise is over after this many rows whose errors are below this share of its limit.
const STEADY_ROWS: usize = 3;
const STEADY: f32 = 0.35;
/// An error stands out from this multiple of its usual size on.
const STANDS_OUT: f32 = 3.0;

impl Detector<'_> {
    /// Withholds a reading that an accepted change has outdated. After the last of those, baselines start anew.
    pub(super) fn set_outdated(&mut self, at: usize, is_outdated: bool, reading: &mut f32) {
        let state = &mut self.states[at];
        let was_outdated = std::mem::replace(&mut state.is_outdated, is_outdated);
        if is_outdated && !reading.is_nan() {
            state.withhold(reading);
        } else if was_outdated && !is_outdated {
            state.gauge = Gauge::default();
            state.unusual = 0;
            self.restart_dependents(at);
        }
    }

    /// Lets the healthy channels that are expected from this one find their baselines anew.
    pub(super) fn restart_dependents(&mut self, at: usize) {
        for dependent in &self.dependents[at] {
            let state = &mut self.states[dependent.channel];
            if state.symptom.is_none()
                && self.groups[self.entities[dependent.channel]]
                    .symptom
                    .is_none()
            {
                state.gauge = Gauge::default();
                state.ratio = 0.0;
                state.present = 0;
            }
        }
    }

    /// Adds the row to the recent ones, with an estimate for each channel that is missing or not trusted.
    pub(super) fn complete(&mut self, readings: &[f32], waves: Vec<f32>) {
        let absent: Vec<usize> = (0..readings.len())
            .filter(|at| readings[*at].is_nan() || self.states[*at].symptom.is_some())
            .collect();
        let mut row = readings.to_vec();
        absent
            .iter()
            .for_each(|at| row[*at] = self.recent.front().map_or(0.0, |last| last[*at]));
        for &at in absent.iter().chain(&absent) {
            let estimate = self.watches[at]
                .level
                .estimate(|channel, _| row[channel], &waves)
                + self.states[at].gauge.baseline;
            (row[at], self.states[at].since_estimate) = (estimate.clamp(-8.0, 8.0), 0);
        }
        while self.recent.len() < RECENT {
            self.recent.push_front(row.clone());
            self.waves.push_front(waves.clone());
        }
        self.recent.rotate_right(1);
        self.waves.rotate_right(1);
        (self.recent[0], self.waves[0]) = (row, waves);

        self.states
            .iter_mut()
            .for_each(|state| state.doubt = [variance(state.resolution); 2]);
        for at in 0..self.states.len() {
            let since = self.states[at].since_estimate;
            if since < 2 {
                let size = self.watches[at].level.size_at(self.recent[0][at]);
                let variance = if self.states[at].has_been_seen {
                    (3.0 * size).powi(2)
                } else {
                    1.0
                };
                for Dependent { channel, weights } in &self.dependents[at] {
                    self.states[*channel].doubt[0] += weights[0] * variance;
                    self.states[*channel].doubt[1] += if since == 0 {
                        weights[1] * variance
                    } else {
                        0.0
                    };
                }
            }
            self.states[at].since_estimate = since.saturating_add(1);
        }
    }

    /// Updates a channel's counts and statistics with its reading.
    pub(super) fn measure(&mut self, at: usize, reading: f32) -> [f32; TESTS] {
        let allowance = self.allowance(at);
        let widening = self.conditions.widening();
        let is_set_anew = self.groups[self.entities[at]].rows_since_setting < REACTION_ROWS;
        let watch = &self.watches[at];
        let state = &mut self.states[at];
        let rows = [&self.recent[0], &self.recent[1], &self.recent[2]];
        let level = watch
            .level
            .estimate(|channel, _| rows[0][channel], &self.waves[0]);
        let (level, takeover) = self.world.fuse_level(at, level, |channel, lag| {
            self.recent.get(lag).map(|row| row[channel])
        });
        let channel = &self.world.channels[at];
        state.expected = level + state.gauge.baseline;
        if reading.is_nan() {
            (state.missing, state.ratio) = (state.missing + 1, 0.0);
            state.present = if state.missing >= WARM_UP {
                0
            } else {
                state.present
            };
            return [f32::NAN; TESTS];
        }
        state.repeats = if reading == state.readings[0] {
            state.repeats + 1
        } else {
            1 + std::mem::take(&mut state.rested_before)
        };
        state.expected_range = if state.repeats == 1 {
            (level, level)
        } else {
            (
                state.expected_range.0.min(level),
                state.expected_range.1.max(level),
            )
        };
        let has_past = state.missing == 0 && state.present > 0;
        state.readings = if has_past {
            [reading, state.readings[0], state.readings[1]]
        } else {
            [reading; 3]
        };
        let quick = watch.quick.estimate(
            |channel, lag| {
                if channel == at {
                    state.readings[lag]
                } else {
                    rows[lag][channel]
                }
            },
            &self.waves[0],
        );
        let quick = quick + takeover * (level - quick);
        // A rounded reading may be off by half of its last decimal for as long as it rests.
        let slack = state.resolution / 2.0;
        let resolved = |error: f32| error - error.clamp(-slack, slack);
        let errors = Errors {
            quick: if has_past {
                resolved(reading - quick)
            } else {
                0.0
            },
            quick_size: (watch.quick.size_at(level).powi(2) + state.doubt[0]).sqrt(),
            lasting_size: (watch.quick.size_at(level).powi(2) + 16.0 * state.doubt[0]).sqrt(),
            level: state.gauge.baseline
                + resolved(beyond_saturation(reading, state.expected, channel)),
            level_size: (watch.level.size_at(level).powi(2) + state.doubt[1]).sqrt()
                * state.gauge.immaturity(watch.persistence),
            novelty: 0.3 * channel.beyond_usual(level),
        };
        (state.present, state.missing, state.has_been_seen) = (state.present + 1, 0, true);
        let is_suspect =
            state.ratio > 1.0 || state.step.held() > state.step_limit || state.symptom.is_some();
        // The baseline is held while an alarm stands, so what it took in of a fault's first row would never leave it.
        let holds_baseline = is_suspect || state.gauge.is_wild(&errors, &state.limits);
        let statistics = state.gauge.push(
            &errors,
            &state
                .limits
                .map(|limit| (CAP * limit).min(LARGEST_STATISTIC)),
            holds_baseline,
        );
        state.extent.push(
            errors.level - state.gauge.baseline,
            errors.level_size,
            allowance,
        );
        if state.present <= WARM_UP && state.symptom.is_none() {
            state.gauge.excuse();
            state.step = Step::default();
            return [f32::NAN; TESTS];
        }
        state.follow_steps(if is_set_anew { 0.0 } else { errors.quick }, widening);
        let ratios: [f32; TESTS] =
            std::array::from_fn(|test| statistics[test] / state.limits[test]);
        state.ratio = ratios.into_iter().fold(0.0, f32::max);
        let offset = errors.level - state.gauge.baseline;
        let test = ratios
            .iter()
            .position(|ratio| *ratio == state.ratio)
            .unwrap_or(0);
        // An expectation far outside all readings would only puzzle the owner.
        let [low, high] = [channel.seen.0, channel.seen.1].map(|end| channel.standardise(end));
        state.keep_evidence(
            test,
            (
                level.clamp(low - 1.0, high + 1.0),
                watch.level.size_at(level),
            ),
            errors.quick,
        );
        state.unusual = if offset.abs() > 2.0 * errors.level_size
            || errors.quick.abs() > 3.0 * errors.quick_size
            || (state.unusual > 0 && state.ratio > SUSPICIOUS)
        {
            state.unusual + 1
        } else {
            0
        };
        // A fault that has shrunk to a fraction of its size is over, whatever the slow statistics still remember.
        state.offset += (offset - state.offset) / 3.0;
        state.worst_offset = if is_suspect {
            state.worst_offset.max(state.offset.abs())
        } else {
            0.0
        };
        if state.offset.abs() < 0.25 * state.worst_offset
            && statistics[SHIFT] < CALM * state.limits[SHIFT]
        {
            state.gauge.forget_offsets();
            state.worst_offset = 0.0;
        }
        let is_steady = errors.quick.abs() < STEADY * state.limits[NOISE] * errors.quick_size;
        state.steady = if is_steady { state.steady + 1 } else { 0 };
        if state.steady >= STEADY_ROWS && ratios[NOISE] >= CALM {
            state.gauge.forget_noise();
        }
        state
            .trail
            .truncate(if state.unusual == 0 && state.symptom.is_none() {
                0
            } else {
                TRAIL
            });
        state.trail.extend(
            (state.trail.len() < TRAIL && (state.unusual > 0 || state.symptom.is_some()))
                .then_some(offset),
        );
        statistics
    }
}

impl State {
    /// Takes the last reading's `quick` error. A step is found, goes on, or ends.
    fn follow_steps(&mut self, quick: f32, widening: Widening) {
        let [reading, before, _] = self.readings;
        let offset = reading - self.expected;
        let held = self.step.push(reading - before, quick, offset);
        if held > 0.0 && self.symptom.is_none() {
            let limit = (self.step_limit * widening.mild.sqrt()).hypot(self.doubt[1].sqrt())
                + self.resolution;
            self.standing_step = (held > limit).then(|| self.step.found());
        } else {
            self.standing_step
                .take_if(|step| step.has_ended(reading - before, offset));
        }
    }

    /// Remembers the last reading if it lies further than the recent ones from what the most unusual `test` expected.
    /// The `level` comes with its usual error.
    fn keep_evidence(&mut self, test: usize, (level, usual): (f32, f32), quick: f32) {
        let reading = self.readings[0];
        let mut expected = match test {
            STANDING => level,
            SHIFT.. => self.expected,
            _ => reading - quick,
        };
        // A level that is far off says more. A young baseline has taken in a fault that was there from the first row.
        let by_level = if self.gauge.is_young() {
            level
        } else {
            self.expected
        };

        if (reading - by_level).abs() > (reading - expected).abs().max(STANDS_OUT * usual) {
            expected = by_level;
        }
        let gap = (reading - expected).abs();
        self.evidence.gap *= 0.9;
        if gap >= self.evidence.gap {
            self.evidence = Evidence {
                reading,
                expected,
                gap,
            };
        }
    }
}

/// A reading's error. Where a signal rests at an end of its range, as light does at night, it no longer follows its
/// neighbours in proportion: what is expected past that end is no error, and the first half standard deviation is none.
fn beyond_saturation(reading: f32, expected: f32, channel: &Channel) -> f32 {
    let error = reading - expected;
    match channel.is_at_an_end(reading) {
        false => error,
        true if error * reading < 0.0 => 0.0,
        true => error - error.clamp(-0.5, 0.5),
    }
}
