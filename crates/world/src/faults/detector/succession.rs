//! When one fault is over and another begins: second faults under a standing alarm.

use gemelo_series::Time;

use super::Detector;
use super::extent::{ERRATIC, STEADY};
use crate::FaultKind;
use crate::data::Channel;
use crate::faults::incidents::Origin;
use crate::numeric::strongest;

/// The first rows of a fault, in which it shows its kind.
pub(super) const ONSET_ROWS: usize = 24;
/// A leap must last this many rows to be a second fault, and not a spike of the first.
const LEAP_ROWS: usize = 3;

impl Detector<'_> {
    /// The time of the first of so many rows that end with the present one.
    pub(super) fn start_of(&self, rows: usize) -> Time {
        self.time - self.world.schema.step * (rows.max(1) - 1) as i64
    }

    /// The alarm that a channel's errors are put down to: its own, or else its entity's.
    fn covering_alarm(&self, at: usize) -> Option<usize> {
        self.states[at]
            .symptom
            .or(self.groups[self.entities[at]].symptom)
    }

    /// The multiple of a channel's errors so far that is still the same fault.
    pub(super) fn allowance(&self, at: usize) -> f32 {
        let is_steady = self.states[at]
            .symptom
            .map(|index| &self.symptoms[index].alarm)
            .is_some_and(|alarm| {
                matches!(alarm.kind, FaultKind::Jump | FaultKind::Drift)
                    && alarm.start < self.start_of(ONSET_ROWS)
            });
        if is_steady { STEADY } else { ERRATIC }
    }

    /// Ends the alarm of each broken sensor that has since died or got stuck, so that it can be given another.
    pub(super) fn end_overtaken_alarms(&mut self) {
        for at in 0..self.states.len() {
            let state = &self.states[at];
            let Some(alarm) = state.symptom.map(|index| &self.symptoms[index].alarm) else {
                continue;
            };
            let has_died = state.missing as f32 > self.watches[at].longest_hole;
            let stuck_later = alarm.kind != FaultKind::Stuck
                && state.missing == 0
                && self.is_stuck(at)
                && alarm.start < self.start_of(state.repeats + ONSET_ROWS);
            if alarm.kind != FaultKind::Silent && (has_died || stuck_later) {
                self.end_for_good(at);
            }
        }
    }

    /// Gives an alarm of its own to a sensor that leaps far beyond what a standing alarm is about.
    pub(super) fn raise_leaps(&mut self) {
        let leaping = (0..self.states.len()).filter(|at| self.states[*at].extent.leap_rows > 0);
        for at in strongest(leaping, usize::MAX, |at| self.states[at].extent.leap) {
            let rows = self.states[at].extent.leap_rows;
            let is_second_fault = !self.states[at].is_setting
                && self.watches[at].norms.meter.is_none()
                && self
                    .covering_alarm(at)
                    .map(|index| &self.symptoms[index].alarm)
                    .is_some_and(|alarm| {
                        alarm.kind != FaultKind::Silent
                            && alarm.start < self.start_of(rows + LEAP_ROWS)
                            && self.watches[at].sees_jumps()
                    });
            if !is_second_fault {
                self.states[at].extent.take_in_leap();
            } else if rows >= LEAP_ROWS
                && (self.states[at].symptom.is_some() || self.is_alone_to_blame(at))
            {
                self.end_for_good(at);
                self.states[at].trail.clear();
                self.states[at].unusual = rows;
                self.raise_sensor(at, FaultKind::Jump, rows, Origin::SecondFault);
            } else if rows > 2 * LEAP_ROWS {
                // No one sensor was to blame, so the process has moved on.
                self.states[at].extent.take_in_leap();
            }
        }
    }

    fn is_alone_to_blame(&self, at: usize) -> bool {
        let blame = self.blame(at);
        blame.channel == at
            && blame
                .unexplained
                .iter()
                .all(|other| !self.leaps_without(*other, at))
    }

    /// Whether a channel leaps although it is not expected from another that does.
    fn leaps_without(&self, at: usize, other: usize) -> bool {
        self.states[at].extent.leap_rows > 0
            && self.dependents[other]
                .iter()
                .all(|dependent| dependent.channel != at)
    }

    fn end_for_good(&mut self, at: usize) {
        let Some(index) = self.states[at].symptom else {
            return;
        };
        for part in Channel::of_signal(&self.world.channels, self.world.channels[at].signal) {
            self.states[part].symptom = None;
            self.states[part].standing_step = None;
        }
        self.symptoms[index].alarm.end = Some(self.time);
    }
}
