//! Alarms that need no model: the owner's rules, and a value that a signal never had.

use std::collections::VecDeque;

use gemelo_series::{Column, Frame, Kind, Role, Signal, Time};
use jiff::tz::TimeZone;

use super::Detector;
use crate::faults::incidents::Origin;
use crate::faults::rule::{CLOCK_WORDS, Rule};
use crate::faults::wording::quantity;
use crate::faults::{Alarm, FaultKind};
use crate::{Change, World, WorldError};

/// A signal with more states than this, such as a title or a place, has new ones all the time.
const MOST_STATES: usize = 6;

/// A rule, and what it has seen.
pub(super) struct Guard {
    rule: Rule,
    /// For each of its inputs, the signal's position and its last values, newest first.
    inputs: Vec<(usize, VecDeque<f64>)>,
    zone: TimeZone,
    holds_since: Option<Time>,
    symptom: Option<usize>,
}

/// A signal that was idle, or running, throughout the history, or that kept to a few states.
pub(super) struct Repertoire {
    signal: usize,
    symptom: Option<usize>,
}

impl Repertoire {
    pub(super) fn all(world: &World) -> Vec<Self> {
        let is_watched = |(at, signal): &(usize, &Signal)| {
            // A number other than 0 or 1 is a version, a charge or a parameter, and no machine's state.
            let is_state =
                signal.kind == Kind::Constant && (signal.low == 0.0 || signal.low == 1.0);
            let has_few_states = matches!(signal.kind, Kind::Category | Kind::OnOff)
                && (1..=MOST_STATES).contains(&signal.states.len());
            let is_accepted = |change: &Change| matches!(change, Change::Loosened { signal: name, .. } if *name == signal.name);
            let is_watched = match world.role(*at) {
                Role::Outside => false,
                Role::Setpoint => has_few_states,
                _ => is_state || has_few_states,
            };
            is_watched && !world.changes().iter().any(is_accepted)
        };
        let watched = world.schema.signals.iter().enumerate().filter(is_watched);
        watched
            .map(|(signal, _)| Self {
                signal,
                symptom: None,
            })
            .collect()
    }
}

impl Detector<'_> {
    /// Also raises an alarm while this rule holds.
    ///
    /// # Errors
    /// If the twin lacks one of its signals.
    pub fn add_rule(&mut self, rule: &Rule) -> Result<(), WorldError> {
        let signals = rule.signals_in(&self.world.schema)?;
        self.guards.push(Guard {
            rule: rule.clone(),
            inputs: signals
                .into_iter()
                .map(|signal| (signal, VecDeque::new()))
                .collect(),
            zone: self.world.timezone(),
            holds_since: None,
            symptom: None,
        });
        Ok(())
    }

    pub(super) fn apply_rules(&mut self, frame: &Frame, row: usize) {
        let mut guards = std::mem::take(&mut self.guards);
        for guard in &mut guards {
            match guard.holds(frame, row) {
                Some(true) => {
                    let since = *guard.holds_since.get_or_insert(self.time);
                    if guard.symptom.is_none() && self.time - since >= guard.rule.duration {
                        let alarm = self.alarm_of_rule(guard, since, frame, row);
                        guard.symptom = Some(self.append(alarm, Origin::Ordinary));
                    }
                }
                Some(false) => {
                    guard.holds_since = None;
                    self.end_symptom(&mut guard.symptom);
                }
                None => {}
            }
        }
        self.guards = guards;
    }

    fn alarm_of_rule(&self, guard: &Guard, start: Time, frame: &Frame, row: usize) -> Alarm {
        let signals = &self.world.schema.signals;
        let mut read: Vec<usize> = Vec::new();
        for (signal, _) in &guard.inputs {
            if !read.contains(signal) && !frame.columns[*signal].values[row].is_nan() {
                read.push(*signal);
            }
        }
        let first = guard.inputs[0].0;
        let value = Some(frame.columns[first].values[row]).filter(|value| !value.is_nan());
        let described = |at: &usize| {
            (
                signals[*at].name.clone(),
                in_words(
                    &signals[*at],
                    &frame.columns[*at],
                    frame.columns[*at].values[row],
                ),
            )
        };
        Alarm {
            measured: value,
            expected: value.unwrap_or(0.0),
            circumstances: read.iter().map(described).collect(),
            rule: Some(guard.rule.name.clone()),
            ..Alarm::on(&signals[first], FaultKind::Rule, start, self.time)
        }
    }

    pub(super) fn watch_repertoires(&mut self, frame: &Frame, row: usize) {
        let mut repertoires = std::mem::take(&mut self.repertoires);
        for repertoire in &mut repertoires {
            let signal = &self.world.schema.signals[repertoire.signal];
            let column = &frame.columns[repertoire.signal];
            let value = column.values[row];
            let is_known = if signal.states.is_empty() {
                value == signal.low
            } else {
                value < signal.states.len() as f64
            };
            if is_known {
                self.end_symptom(&mut repertoire.symptom);
            } else if !value.is_nan() && repertoire.symptom.is_none() {
                let alarm = Alarm {
                    measured: Some(value),
                    expected: signal.low,
                    circumstances: vec![(signal.name.clone(), in_words(signal, column, value))],
                    ..Alarm::on(signal, FaultKind::Unprecedented, self.time, self.time)
                };
                repertoire.symptom = Some(self.append(alarm, Origin::Ordinary));
            }
        }
        self.repertoires = repertoires;
    }
}

impl Guard {
    /// Takes a row. Where a reading that would decide it is missing, there is no answer.
    fn holds(&mut self, frame: &Frame, row: usize) -> Option<bool> {
        for ((signal, values), input) in self.inputs.iter_mut().zip(&self.rule.condition.inputs) {
            values.truncate(input.lag);
            values.push_front(frame.columns[*signal].values[row]);
        }
        let state_number = |(input, constant, word): (usize, usize, &str)| {
            let states = &frame.columns[self.inputs[input].0].states;
            let number = states
                .iter()
                .position(|state| state.eq_ignore_ascii_case(word));
            // A state that has not come yet equals none that has.
            (constant, number.map_or(-1.0, |number| number as f64))
        };
        let states: Vec<(usize, f64)> = self.rule.states().map(state_number).collect();
        let condition = &mut self.rule.condition;
        for (constant, number) in states {
            condition.constants[constant].1 = number;
        }
        for (word, value) in &mut condition.constants {
            if let Some(place) = CLOCK_WORDS.iter().position(|known| known == word) {
                let local = self.zone.to_datetime(frame.grid.time(row).timestamp());
                let hour = f64::from(local.hour()) + f64::from(local.minute()) / 60.0;
                *value = [hour, f64::from(local.weekday().to_monday_one_offset())][place];
            }
        }
        let input = |at: usize| {
            self.inputs[at]
                .1
                .get(condition.inputs[at].lag)
                .copied()
                .unwrap_or(f64::NAN)
        };
        if condition.has_extremes() && (0..self.inputs.len()).any(|at| input(at).is_nan()) {
            return None;
        }
        let truth = condition.value(input);
        (!truth.is_nan()).then_some(truth != 0.0)
    }
}

/// One of a column's values as people would say it: a state's word, or a number with its unit.
fn in_words(signal: &Signal, column: &Column, value: f64) -> String {
    let state = column
        .states
        .get(value as usize)
        .filter(|_| signal.kind != Kind::Angle);
    state
        .cloned()
        .unwrap_or_else(|| quantity(value, signal.unit.as_deref()))
}
