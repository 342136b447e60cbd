//! Taking over from before a detector's first row: an alarm that an earlier one raised, or a silence.

use std::ops::Range;

use gemelo_series::Sampling;

use super::Detector;
use crate::data::Channel;
use crate::faults::incidents::Origin;
use crate::{Alarm, FaultKind};

impl Detector<'_> {
    /// After warming up on past rows, takes over an alarm that an earlier detector raised and this one has not.
    ///
    /// It is appended to [`Detector::alarms`], keeps its kind, and ends by the usual rules. Returns its index, or `None`
    /// if the twin does not watch its signal or another alarm stands on it.
    pub fn resume(&mut self, alarm: &Alarm) -> Option<usize> {
        let channels = self.channels_named(&alarm.signal);
        let entity = self.entities[channels.clone().next()?];
        let is_taken = match alarm.kind {
            FaultKind::Process => self.groups[entity].symptom.is_some(),
            // These need no earlier rows, so this detector would have raised them if they still held.
            FaultKind::Stopped | FaultKind::Unprecedented | FaultKind::Rule => return None,
            _ => channels.clone().any(|at| self.states[at].symptom.is_some()),
        };
        if is_taken {
            return None;
        }
        let index = if alarm.tally.is_some() {
            self.resume_meter(alarm, channels.start)?
        } else {
            let index = self.append(
                Alarm {
                    end: None,
                    ..alarm.clone()
                },
                Origin::Resumed,
            );
            match alarm.kind {
                FaultKind::Silent => self.resume_silence(index, channels),
                FaultKind::Process => self.resume_process(index, entity),
                _ => self.resume_sensor(index, channels),
            }
            index
        };
        self.follow_symptoms();
        Some(self.incidents.owners[index])
    }

    /// Before the first row, says that a signal has been silent for so many rows already.
    ///
    /// Without it, a signal that never comes is not missed, and one that reports only changes has only just come to rest.
    pub fn recall_silence(&mut self, signal: &str, rows: usize) {
        for at in self.channels_named(signal) {
            let state = &mut self.states[at];
            if self.world.schema.signals[self.world.channels[at].signal].sampling
                == Sampling::OnChange
            {
                state.rested_before = rows;
            } else {
                state.is_awaited = true;
                state.missing = rows;
            }
        }
    }

    pub(super) fn channels_named(&self, name: &str) -> Range<usize> {
        self.world.schema.find(name).map_or(0..0, |signal| {
            Channel::of_signal(&self.world.channels, signal)
        })
    }

    fn resume_silence(&mut self, index: usize, named: Range<usize>) {
        let others = self.symptoms[index]
            .alarm
            .neighbours
            .iter()
            .flat_map(|name| self.channels_named(name));
        let mut silent: Vec<usize> = named.clone().chain(others).collect();
        for at in &silent {
            self.backdate_rest(*at, index);
        }
        silent.retain(|at| {
            let state = &self.states[*at];
            state.symptom.is_none()
                && (state.missing > 0 || !state.has_been_seen || self.is_stuck(*at))
        });
        // If all have spoken, the next row ends it.
        if silent.is_empty() {
            silent.extend(named);
        }
        for at in silent {
            self.states[at].symptom = Some(index);
            self.states[at].calm = 0;
        }
    }

    /// A signal that reports only changes, and has not in any row so far, has rested since the alarm began.
    fn backdate_rest(&mut self, at: usize, index: usize) {
        let signal = &self.world.schema.signals[self.world.channels[at].signal];
        let state = &mut self.states[at];
        if signal.sampling == Sampling::OnChange
            && state.has_been_seen
            && state.repeats >= state.present
        {
            let rows = (self.time - self.symptoms[index].alarm.start).ratio(self.world.schema.step)
                as usize
                + 1;
            state.repeats = state.repeats.max(rows);
        }
    }

    fn resume_process(&mut self, index: usize, entity: usize) {
        for at in 0..self.states.len() {
            if self.entities[at] == entity && self.states[at].symptom.is_none() {
                self.release_baseline(at, index);
            }
        }
        self.groups[entity].symptom = Some(index);
        self.groups[entity].calm = 0;
    }

    fn resume_sensor(&mut self, index: usize, channels: Range<usize>) {
        for at in channels.clone() {
            self.states[at].symptom = Some(index);
            self.states[at].calm = 0;
        }
        for at in channels {
            self.release_baseline(at, index);
            // The neighbours have got used to the faulty readings, which an estimate now replaces.
            self.restart_dependents(at);
        }
    }

    /// Puts a channel's baseline back to what it was before an alarm's fault, as far as the rows so far show that.
    fn release_baseline(&mut self, at: usize, index: usize) {
        let state = &mut self.states[at];
        let rows_since =
            (self.time - self.symptoms[index].alarm.start).ratio(self.world.schema.step) + 1.0;
        if self.rows > 0 && rows_since < MOSTLY * self.rows as f64 {
            return;
        }
        state.extent.move_by(state.gauge.baseline);
        state.offset += state.gauge.baseline;
        state
            .gauge
            .release_baseline(self.watches[at].level.size_at(state.expected));
    }
}

/// A fault that fills this share of the rows so far has moved a baseline further than having none is wrong.
const MOSTLY: f64 = 0.25;
