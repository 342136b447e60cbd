//! The detector: one row in, a verdict out. It serves files and live readings alike.

use std::collections::VecDeque;

use gemelo_series::{Frame, Sampling, Time};

use super::alarm::{Alarm, FaultKind};
use super::blame::SUSPICIOUS;
use super::gauge::{BASELINE_ROWS, Errors, Gauge, SHIFT, TESTS};
use super::limit::{FalseAlarms, Limit};
use super::watch::Watch;
use crate::World;
use crate::numeric::strongest;

/// The rows that are kept, newest first.
pub(super) const RECENT: usize = 6;
/// After a start or a hole this long, a channel is not judged for as many rows.
const WARM_UP: usize = 12;
/// Rows that an unclear blame may wait for more evidence.
const PATIENCE: usize = 5;
/// An alarm ends when its statistics have stayed below this share of their limits for some rows.
const CALM: f32 = 0.85;
const CALM_ROWS: usize = 6;
/// From this share of a limit on, an entity counts as unusual and a channel can be blamed.
const UNUSUAL: f32 = 0.7;
/// No statistic rises above this multiple of its limit, so that it falls back soon after a fault of any size.
const CAP: f32 = 1.25;
/// Rows of a channel's errors that are kept to tell the kind of its fault.
const TRAIL: usize = 64;

/// What the detector makes of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// How unusual the row is: 0 for an ordinary row, and 1 where a statistic reaches its limit.
    pub score: f32,
    /// Whether any alarm stands.
    pub is_alarm: bool,
}

/// Checks a system one row at a time, using only the past.
pub struct Detector<'a> {
    world: &'a World,
    pub(super) watches: Vec<&'a Watch>,
    pub(super) entities: Vec<usize>,
    /// For each channel, the channels whose watches read it.
    pub(super) dependents: Vec<Vec<Dependent>>,
    pub(super) states: Vec<State>,
    /// The last rows, with estimates in place of what was missing or not trusted; and their waves.
    pub(super) recent: VecDeque<Vec<f32>>,
    pub(super) waves: VecDeque<Vec<f32>>,
    /// Each channel's mean over the time that the baselines remember.
    pub(super) usual: Vec<f32>,
    pub(super) rows_per_alarm: f64,
    groups: Vec<Group>,
    alarms: Vec<Alarm>,
    rows: usize,
    time: Time,
}

pub(super) struct Dependent {
    pub(super) channel: usize,
    /// The squares of its quick and its level weights on the channel.
    weights: [f32; 2],
}

#[derive(Clone, Default)]
pub(super) struct State {
    gauge: Gauge,
    pub(super) limits: [f32; TESTS],
    repeat_limit: f32,
    /// Its largest statistic as a share of the limit.
    pub(super) ratio: f32,
    pub(super) expected: f32,
    /// Its last readings, newest first, whether or not they were trusted.
    readings: [f32; 3],
    /// The range of its level since its reading last changed.
    expected_range: (f32, f32),
    /// The variance that estimated neighbours add to its two errors.
    doubt: [f32; 2],
    /// Rows for which it has been read, missing, the same, unusual, and calm.
    present: usize,
    missing: usize,
    repeats: usize,
    unusual: usize,
    calm: usize,
    /// Rows since an estimate last stood in for it.
    since_estimate: usize,
    /// Its level's error less the baseline: over the last few rows, at its worst in this episode, and row by row.
    offset: f32,
    worst_offset: f32,
    trail: VecDeque<f32>,
    alarm: Option<usize>,
    has_been_seen: bool,
}

/// An entity's statistics together.
#[derive(Clone, Default)]
struct Group {
    learned: [Limit; TESTS],
    limits: [f32; TESTS],
    ratio: f32,
    unusual: usize,
    calm: usize,
    waited: usize,
    alarm: Option<usize>,
}

impl State {
    pub(super) fn is_trusted(&self) -> bool {
        self.alarm.is_none() && self.missing == 0
    }
}

impl<'a> Detector<'a> {
    /// A detector that has seen no rows.
    pub fn new(world: &'a World, tolerated: FalseAlarms) -> Self {
        let (watches, entities): (Vec<&Watch>, _) =
            (world.models.iter().map(|model| &model.watch).collect(), world.entity_numbers());
        // Half of the tolerated alarms go to the channels' tests, and half to the entities'.
        let rows = 2.0 * tolerated.0.ratio(world.schema.step) * TESTS as f64;
        let (rows_per_alarm, mut groups) = (
            rows * watches.len() as f64,
            vec![Group { limits: [f32::MAX; TESTS], ..Group::default() }; world.entities.len()],
        );
        let mut dependents: Vec<Vec<Dependent>> = watches.iter().map(|_| Vec::new()).collect();
        for (at, watch) in watches.iter().enumerate() {
            groups[entities[at]].learned = watch.entity_limits;
            groups[entities[at]].limits =
                watch.entity_limits.map(|limit| limit.once_in(rows * world.entities.len() as f64));
            for (kind, relation) in [&watch.quick, &watch.level].into_iter().enumerate() {
                for ((other, _), weight) in
                    relation.inputs.iter().zip(&relation.weights[1..]).filter(|((other, _), _)| *other != at)
                {
                    if dependents[*other].last().is_none_or(|last| last.channel != at) {
                        dependents[*other].push(Dependent { channel: at, weights: [0.0; 2] });
                    }
                    dependents[*other].last_mut().into_iter().for_each(|last| last.weights[kind] += weight * weight);
                }
            }
        }
        let state = |watch: &&Watch| State {
            limits: watch.limits.map(|limit| limit.once_in(rows_per_alarm)),
            repeat_limit: watch.repeats.once_in(rows_per_alarm).min(watch.longest_rest),
            since_estimate: usize::MAX,
            ..State::default()
        };
        let (states, usual) = (watches.iter().map(state).collect(), vec![0.0; watches.len()]);
        let (recent, waves) = (VecDeque::new(), VecDeque::new());
        Self {
            world,
            watches,
            entities,
            dependents,
            states,
            recent,
            waves,
            usual,
            rows_per_alarm,
            groups,
            alarms: Vec::new(),
            rows: 0,
            time: Time(0),
        }
    }

    /// Every alarm so far, in the order in which they were raised.
    pub fn alarms(&self) -> &[Alarm] {
        &self.alarms
    }

    /// Takes the next rows, laid out by the twin's schema, and gives a verdict on each. A frame may be a single row.
    pub fn push(&mut self, frame: &Frame) -> Vec<Verdict> {
        let (world, calendar) = (self.world, self.world.rhythm.calendar(frame.grid));
        let columns: Vec<&[f64]> =
            world.channels.iter().map(|channel| &frame.columns[channel.signal].channels[channel.part][..]).collect();
        let pinned = world.pinned();
        let verdict = |row: usize| {
            self.time = frame.grid.time(row);
            // What is known to be broken down is no news.
            let reading = |at: usize| {
                if pinned[at].is_some() { f32::NAN } else { world.channels[at].standardise(columns[at][row]) }
            };
            self.step((0..columns.len()).map(reading).collect(), calendar.waves.iter().map(|wave| wave[row]).collect())
        };
        (0..frame.grid.rows).map(verdict).collect()
    }

    fn step(&mut self, readings: Vec<f32>, waves: Vec<f32>) -> Verdict {
        self.complete(&readings, waves);
        let (mut sums, mut score) = (vec![[0.0; TESTS]; self.groups.len()], 0.0f32);
        for (at, reading) in readings.iter().enumerate() {
            let statistics = self.measure(at, *reading);
            score = score.max(excess(&statistics, &self.states[at].limits, &self.watches[at].limits));
            let counts = self.states[at].alarm.is_none();
            self.watches[at]
                .add_to_entity(&mut sums[self.entities[at]], if counts { &statistics } else { &[f32::NAN; TESTS] });
        }
        for (group, sums) in self.groups.iter_mut().zip(sums) {
            group.ratio = sums.iter().zip(group.limits).map(|(sum, limit)| sum.sqrt() / limit).fold(0.0, f32::max);
            score = score.max(excess(&sums.map(f32::sqrt), &group.limits, &group.learned));
            group.unusual = if group.ratio > UNUSUAL { group.unusual + 1 } else { 0 };
        }
        self.end_alarms();
        self.raise_alarms();
        self.rows += 1;
        let rate = (self.rows as f32).min(BASELINE_ROWS).recip();
        self.usual.iter_mut().zip(&self.recent[0]).for_each(|(usual, value)| *usual += rate * (value - *usual));
        Verdict {
            score,
            is_alarm: self.states.iter().any(|state| state.alarm.is_some())
                || self.groups.iter().any(|group| group.alarm.is_some()),
        }
    }

    /// Adds the row to the recent ones, with an estimate for each channel that is missing or not trusted.
    fn complete(&mut self, readings: &[f32], waves: Vec<f32>) {
        let absent: Vec<usize> =
            (0..readings.len()).filter(|at| readings[*at].is_nan() || self.states[*at].alarm.is_some()).collect();
        let mut row = readings.to_vec();
        absent.iter().for_each(|at| row[*at] = self.recent.front().map_or(0.0, |last| last[*at]));
        for &at in absent.iter().chain(&absent) {
            let estimate =
                self.watches[at].level.estimate(|channel, _| row[channel], &waves) + self.states[at].gauge.baseline;
            (row[at], self.states[at].since_estimate) = (estimate.clamp(-8.0, 8.0), 0);
        }
        while self.recent.len() < RECENT {
            self.recent.push_front(row.clone());
            self.waves.push_front(waves.clone());
        }
        self.recent.rotate_right(1);
        self.waves.rotate_right(1);
        (self.recent[0], self.waves[0]) = (row, waves);

        self.states.iter_mut().for_each(|state| state.doubt = [0.0; 2]);
        for at in 0..self.states.len() {
            let since = self.states[at].since_estimate;
            if since < 2 {
                let size = self.watches[at].level.size_at(self.recent[0][at]);
                let variance = if self.states[at].has_been_seen { (3.0 * size).powi(2) } else { 1.0 };
                for Dependent { channel, weights } in &self.dependents[at] {
                    self.states[*channel].doubt[0] += weights[0] * variance;
                    self.states[*channel].doubt[1] += if since == 0 { weights[1] * variance } else { 0.0 };
                }
            }
            self.states[at].since_estimate = since.saturating_add(1);
        }
    }

    /// Updates a channel's counts and statistics with its reading.
    fn measure(&mut self, at: usize, reading: f32) -> [f32; TESTS] {
        let (watch, state, rows) =
            (self.watches[at], &mut self.states[at], [&self.recent[0], &self.recent[1], &self.recent[2]]);
        let level = watch.level.estimate(|channel, _| rows[0][channel], &self.waves[0]);
        state.expected = level + state.gauge.baseline;
        if reading.is_nan() {
            (state.missing, state.ratio) = (state.missing + 1, 0.0);
            state.present = if state.missing >= WARM_UP { 0 } else { state.present };
            return [f32::NAN; TESTS];
        }
        state.repeats = if reading == state.readings[0] { state.repeats + 1 } else { 1 };
        state.expected_range = if state.repeats == 1 {
            (level, level)
        } else {
            (state.expected_range.0.min(level), state.expected_range.1.max(level))
        };
        let has_past = state.missing == 0 && state.present > 0;
        state.readings = if has_past { [reading, state.readings[0], state.readings[1]] } else { [reading; 3] };
        let quick = watch.quick.estimate(
            |channel, lag| if channel == at { state.readings[lag] } else { rows[lag][channel] },
            &self.waves[0],
        );
        let channel = &self.world.channels[at];
        let errors = Errors {
            quick: if has_past { reading - quick } else { 0.0 },
            quick_size: (watch.quick.size_at(level).powi(2) + state.doubt[0]).sqrt(),
            lasting_size: (watch.quick.size_at(level).powi(2) + 16.0 * state.doubt[0]).sqrt(),
            level: reading - level,
            level_size: (watch.level.size_at(level).powi(2) + state.doubt[1]).sqrt()
                * state.gauge.immaturity(watch.persistence),
            novelty: 0.3 * channel.beyond_usual(level),
        };
        (state.present, state.missing, state.has_been_seen) = (state.present + 1, 0, true);
        let is_suspect = state.ratio > 1.0 || state.alarm.is_some();
        let statistics = state.gauge.push(&errors, &state.limits.map(|limit| (CAP * limit).min(1e6)), is_suspect);
        if state.present <= WARM_UP && state.alarm.is_none() {
            state.gauge.excuse();
            return [f32::NAN; TESTS];
        }
        state.ratio =
            statistics.iter().zip(state.limits).map(|(statistic, limit)| statistic / limit).fold(0.0, f32::max);
        let offset = errors.level - state.gauge.baseline;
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
        state.worst_offset =
            if state.alarm.is_some() || is_suspect { state.worst_offset.max(state.offset.abs()) } else { 0.0 };
        if state.offset.abs() < 0.25 * state.worst_offset && statistics[SHIFT] < CALM * state.limits[SHIFT] {
            state.gauge.forget_offsets();
            state.worst_offset = 0.0;
        }
        state.trail.truncate(if state.unusual == 0 && state.alarm.is_none() { 0 } else { TRAIL });
        state
            .trail
            .extend((state.trail.len() < TRAIL && (state.unusual > 0 || state.alarm.is_some())).then_some(offset));
        statistics
    }

    fn is_stuck(&self, at: usize) -> bool {
        let (state, watch) = (&self.states[at], self.watches[at]);
        let repeats = state.repeats as f32;
        // A steady reading is less odd while its neighbours say that it should be steady.
        let should_have_moved =
            state.expected_range.1 - state.expected_range.0 > 6.0 * watch.level.size_at(state.expected);
        repeats > (state.repeat_limit * if should_have_moved { 1.0 } else { 2.0 }).min(watch.longest_rest)
            && (repeats > watch.longest_rest || !watch.resting.contains(&state.readings[0]))
    }

    fn end_alarms(&mut self) {
        for at in 0..self.states.len() {
            let Some(index) = self.states[at].alarm else { continue };
            let (is_stuck, state, alarm) = (self.is_stuck(at), &mut self.states[at], &mut self.alarms[index]);
            let is_frozen = is_stuck || (alarm.kind == FaultKind::Stuck && state.repeats > 2);
            state.calm = if state.missing == 0 && state.ratio < CALM && !is_frozen { state.calm + 1 } else { 0 };
            let has_spoken = alarm.kind == FaultKind::Silent && state.missing == 0 && !is_stuck;
            if has_spoken {
                state.gauge.excuse();
                (state.ratio, state.present) = (0.0, 1);
            }
            if has_spoken || state.calm >= CALM_ROWS {
                (state.alarm, alarm.end) = (None, Some(self.time));
            } else if alarm.kind.is_broken_sensor()
                && state.calm == 0
                && state.missing == 0
                && (state.trail.len() < 24 && state.unusual > 0 || is_stuck)
            {
                alarm.kind = if is_stuck {
                    FaultKind::Stuck
                } else {
                    FaultKind::of(state.trail.make_contiguous(), state.repeats)
                };
            }
        }
        // An alarm that several channels share lasts as long as any of them.
        self.states.iter().filter_map(|state| state.alarm).for_each(|index| self.alarms[index].end = None);
        for entity in 0..self.groups.len() {
            let Some(index) = self.groups[entity].alarm else { continue };
            let is_calm = (0..self.states.len()).all(|at| {
                self.entities[at] != entity || self.states[at].alarm.is_some() || self.states[at].ratio < CALM
            });
            let group = &mut self.groups[entity];
            group.calm = if is_calm && group.ratio < 0.95 { group.calm + 1 } else { 0 };
            if group.calm >= CALM_ROWS {
                (group.alarm, self.alarms[index].end) = (None, Some(self.time));
            }
        }
    }

    fn raise_alarms(&mut self) {
        for at in 0..self.states.len() {
            let (state, watch) = (&self.states[at], self.watches[at]);
            let is_log = self.world.schema.signals[self.world.channels[at].signal].sampling == Sampling::OnChange;
            if state.alarm.is_some() || !state.has_been_seen {
            } else if state.missing as f32 > watch.longest_hole {
                self.raise_silence(at, state.missing);
            } else if state.missing == 0 && self.is_stuck(at) {
                // A sensor that reports only changes cannot be told from a dead one by its value.
                if is_log {
                    self.raise_silence(at, state.repeats)
                } else {
                    self.raise_sensor(at, FaultKind::Stuck, state.repeats)
                }
            }
        }
        let is_open = |detector: &Self, at: usize| {
            detector.states[at].is_trusted() && detector.groups[detector.entities[at]].alarm.is_none()
        };
        let is_over = |at: &usize| {
            is_open(self, *at) && (self.states[*at].ratio >= 1.0 || self.groups[self.entities[*at]].ratio >= 1.0)
        };
        let (mut seen, over) =
            (Vec::new(), strongest((0..self.states.len()).filter(is_over), usize::MAX, |at| self.states[at].ratio));
        for at in over {
            let entity = self.entities[at];
            if seen.contains(&entity) || !is_open(self, at) || self.states[at].ratio == 0.0 {
                continue;
            }
            seen.push(entity);
            let blame = self.blame(at);
            let is_sensor = self.states[blame.channel].ratio >= UNUSUAL && blame.unexplained.len() < 2;
            // An offset will still be there in a few rows, but the trace of a jump will not.
            let state = &self.states[at];
            let can_wait = state.gauge.statistics()[SHIFT] >= state.limits[SHIFT];
            if is_sensor && !blame.is_clear && can_wait && self.groups[entity].waited < PATIENCE {
                self.groups[entity].waited += 1;
            } else if !is_open(self, blame.channel) {
                // It is part of a change in the process that already has its alarm.
            } else if is_sensor {
                let state = &mut self.states[blame.channel];
                let (kind, rows) = (FaultKind::of(state.trail.make_contiguous(), state.repeats), state.unusual);
                self.raise_sensor(blame.channel, kind, rows);
            } else {
                self.raise_process(blame.channel);
            }
        }
        (0..self.groups.len())
            .filter(|entity| !seen.contains(entity))
            .for_each(|entity| self.groups[entity].waited = 0);
    }

    fn raise(&mut self, at: usize, kind: FaultKind, rows: usize, others: Vec<usize>) -> usize {
        let (world, state) = (self.world, &self.states[at]);
        let (channel, signal) = (&world.channels[at], |at: usize| &world.schema.signals[world.channels[at].signal]);
        let mut neighbours: Vec<String> = others
            .into_iter()
            .map(|other| signal(other).name.clone())
            .filter(|name| *name != signal(at).name)
            .collect();
        neighbours.dedup();
        let in_unit = |value: &dyn Fn(usize) -> f32| world.value_of(channel.signal, value);
        self.alarms.push(Alarm {
            signal: signal(at).name.clone(),
            entity: signal(at).entity.clone(),
            kind,
            start: self.time - world.schema.step * (rows.max(1) - 1) as i64,
            raised: self.time,
            end: None,
            expected: in_unit(&|at| self.states[at].expected),
            measured: (state.missing == 0).then(|| in_unit(&|at| self.states[at].readings[0])),
            unit: signal(at).unit.clone(),
            neighbours,
        });
        self.alarms.len() - 1
    }

    /// Stops trusting a signal, and clears the neighbours that it has dragged along.
    fn raise_sensor(&mut self, at: usize, kind: FaultKind, rows: usize) {
        let level = &self.watches[at].level;
        let witnesses = strongest(0..level.inputs.len(), 3, |input| level.weights[1 + input])
            .into_iter()
            .map(|input| level.inputs[input].0);
        let index = self.raise(at, kind, rows, witnesses.collect());
        for own in crate::data::Channel::of_signal(&self.world.channels, self.world.channels[at].signal) {
            (self.states[own].alarm, self.states[own].calm) = (Some(index), 0);
            for channel in self.dependents[own].iter().map(|dependent| dependent.channel) {
                let state = &mut self.states[channel];
                if state.alarm.is_none() {
                    state.gauge.excuse();
                    state.ratio = 0.0;
                }
            }
            (self.recent[0][own], self.states[own].since_estimate) = (self.states[own].expected, 1);
        }
        self.groups[self.entities[at]].ratio = 0.0;
    }

    /// Signals that fall silent together share one alarm.
    fn raise_silence(&mut self, at: usize, rows: usize) {
        let (start, name) = (
            self.time - self.world.schema.step * (rows - 1) as i64,
            &self.world.schema.signals[self.world.channels[at].signal].name,
        );
        let is_same = |alarm: &Alarm| {
            alarm.kind == FaultKind::Silent
                && alarm.end.is_none()
                && (alarm.start - start).0.abs() <= 2 * self.world.schema.step.0
        };
        let index = self
            .alarms
            .iter()
            .rposition(is_same)
            .unwrap_or_else(|| self.raise(at, FaultKind::Silent, rows, Vec::new()));
        let alarm = &mut self.alarms[index];
        alarm.neighbours.extend((alarm.signal != *name && !alarm.neighbours.contains(name)).then(|| name.clone()));
        (self.states[at].alarm, self.states[at].calm) = (Some(index), 0);
    }

    fn raise_process(&mut self, at: usize) {
        let entity = self.entities[at];
        let involved = (0..self.states.len())
            .filter(|other| self.entities[*other] == entity && self.states[*other].ratio > SUSPICIOUS / 2.0);
        let rows = self.groups[entity].unusual.max(self.states[at].unusual);
        let index = self.raise(at, FaultKind::Process, rows, strongest(involved, 5, |other| self.states[other].ratio));
        (self.groups[entity].alarm, self.groups[entity].calm) = (Some(index), 0);
    }
}

/// How far the most unusual statistic has come on the way from its usual peak to its limit.
fn excess(statistics: &[f32; TESTS], limits: &[f32; TESTS], learned: &[Limit; TESTS]) -> f32 {
    (0..TESTS)
        .map(|test| (statistics[test] - learned[test].usual()) / (limits[test] - learned[test].usual()))
        .fold(0.0, f32::max)
}
