//! Ending the symptoms of sensors and entities that are calm again, and revising the kinds of the others.

use super::succession::ONSET_ROWS;
use super::{CALM, Detector};
use crate::FaultKind;
use crate::faults::incidents::Origin;

/// A symptom ends after this many calm rows. Should it return, it is the same incident.
const CALM_ROWS: usize = 5;

impl Detector<'_> {
    pub(super) fn end_alarms(&mut self) {
        // Sensors that froze together have only each other's estimates to be judged by, so moving again is enough.
        let froze_together =
            |at: &usize| self.has_stuck_alarm(*at) && self.has_stuck_witnesses(*at);
        let unjudged: Vec<usize> = (0..self.states.len()).filter(froze_together).collect();
        for at in 0..self.states.len() {
            let Some(index) = self.states[at].symptom else {
                continue;
            };
            let is_stuck = self.is_stuck(at);
            let state = &mut self.states[at];
            let is_revisable = match self.symptoms[index].origin {
                Origin::Resumed => false,
                Origin::Distinct => is_stuck,
                _ => true,
            };
            let alarm = &mut self.symptoms[index].alarm;
            let usual_rest = self.watches[at].repeats.usual().max(2.0);
            let is_frozen =
                is_stuck || (alarm.kind == FaultKind::Stuck && state.repeats as f32 > usual_rest);
            let is_calm =
                (state.ratio < CALM && state.standing_step.is_none()) || unjudged.contains(&at);
            state.calm = if state.missing == 0 && is_calm && !is_frozen {
                state.calm + 1
            } else {
                0
            };
            let has_spoken = alarm.kind == FaultKind::Silent && state.missing == 0 && !is_stuck;
            if has_spoken || (unjudged.contains(&at) && state.calm >= CALM_ROWS) {
                state.gauge.excuse();
                (state.ratio, state.present) = (0.0, 1);
            }
            if has_spoken || state.calm >= CALM_ROWS {
                (state.symptom, alarm.end) = (None, Some(self.time));
            } else if alarm.kind.is_broken_sensor()
                && is_revisable
                && state.calm == 0
                && state.missing == 0
                && (state.trail.len() < ONSET_ROWS && state.unusual > 0 || is_stuck)
            {
                alarm.kind = if is_stuck {
                    FaultKind::Stuck
                } else {
                    FaultKind::of(state.trail.make_contiguous(), state.repeats)
                };
            }
        }
        // An alarm that several channels share lasts as long as any of them.
        self.states
            .iter()
            .filter_map(|state| state.symptom)
            .for_each(|index| self.symptoms[index].alarm.end = None);
        for entity in 0..self.groups.len() {
            let Some(index) = self.groups[entity].symptom else {
                continue;
            };
            let is_calm = (0..self.states.len()).all(|at| {
                self.entities[at] != entity
                    || self.states[at].symptom.is_some()
                    || self.states[at].ratio < CALM && !self.is_stuck(at)
            });
            let group = &mut self.groups[entity];
            group.calm = if is_calm && group.ratio < 0.95 {
                group.calm + 1
            } else {
                0
            };
            if group.calm >= CALM_ROWS {
                (group.symptom, self.symptoms[index].alarm.end) = (None, Some(self.time));
            }
        }
    }
}
