//! Raising symptoms from the channels' statistics: for a sensor, for an entity, or for a silence.

use gemelo_series::{Role, Sampling};

use super::blame::SUSPICIOUS;
use super::{CALM, Detector, UNUSUAL};
use crate::data::Channel;
use crate::faults::alarm::{Alarm, FaultKind};
use crate::faults::gauge::SHIFT;
use crate::faults::incidents::Origin;
use crate::faults::step::HOLD_ROWS;
use crate::numeric::strongest;

/// Rows that an unclear blame may wait for more evidence.
const PATIENCE: usize = 5;
/// A step of this many usual errors of the level is plain to see for as long as it stays.
const PLAIN_STEP: f32 = 4.0;
impl Detector<'_> {
    pub(super) fn raise_alarms(&mut self) {
        for at in 0..self.states.len() {
            let state = &self.states[at];
            if state.symptom.is_none() && (state.has_been_seen || state.is_awaited) {
                self.raise_what_is_plain(at);
            }
        }
        self.raise_disagreements();
    }

    /// Raises what needs no blame: a silence, a frozen reading, or a step that has stayed.
    fn raise_what_is_plain(&mut self, at: usize) {
        let state = &self.states[at];
        if state.missing as f32 > self.watches[at].longest_hole {
            self.raise_silence(at, state.missing);
        } else if state.missing == 0 && self.is_stuck(at) {
            self.raise_rest(at);
        } else if let Some(step) = state.standing_step {
            let state = &mut self.states[at];
            state.evidence.reading = state.readings[0];
            state.evidence.expected = state.readings[0] - step.size;
            self.raise_sensor(at, FaultKind::Jump, HOLD_ROWS, Origin::Distinct);
        }
    }

    fn raise_rest(&mut self, at: usize) {
        let state = &self.states[at];
        let sampling = self.world.schema.signals[self.world.channels[at].signal].sampling;
        if state.is_setting {
            if self.groups[self.entities[at]].symptom.is_none() {
                self.raise_process(at);
            }
        } else if sampling == Sampling::OnChange {
            // A sensor that reports only changes cannot be told from a dead one by its value.
            self.raise_silence(at, state.repeats);
        } else {
            self.raise_sensor(at, FaultKind::Stuck, state.repeats, Origin::Distinct);
        }
    }

    /// Whether a channel can be the broken sensor behind the disagreement `around` another.
    fn may_be_broken(&self, at: usize, around: usize) -> bool {
        let is_outside = |at: usize| self.world.models[at].response.role == Role::Outside;
        // A damper that sticks looks just like a wrong thermometer outside, so that needs evidence of its own.
        let least = if is_outside(at) && !is_outside(around) {
            1.0
        } else {
            UNUSUAL
        };
        !self.states[at].is_setting && self.states[at].ratio >= least
    }

    fn raise_disagreements(&mut self) {
        let is_open = |detector: &Self, at: usize| {
            detector.states[at].is_trusted()
                && detector.groups[detector.entities[at]].symptom.is_none()
        };
        let is_over = |at: &usize| {
            is_open(self, *at)
                && (self.states[*at].ratio >= 1.0 || self.groups[self.entities[*at]].ratio >= 1.0)
        };
        let mut seen = Vec::new();
        let over = strongest((0..self.states.len()).filter(is_over), usize::MAX, |at| {
            self.states[at].ratio
        });
        for at in over {
            let entity = self.entities[at];
            if seen.contains(&entity) || !is_open(self, at) || self.states[at].ratio == 0.0 {
                continue;
            }
            seen.push(entity);
            let blame = self.blame(at);
            let is_sensor = self.may_be_broken(blame.channel, at) && blame.unexplained.len() < 2;
            // An offset will still be there in a few rows, but the trace of a jump will not.
            let state = &self.states[at];
            let can_wait = state.gauge.statistics()[SHIFT] >= state.limits[SHIFT];
            if is_sensor && !blame.is_clear && can_wait && self.groups[entity].waited < PATIENCE {
                self.groups[entity].waited += 1;
            } else if !is_open(self, blame.channel) {
                // It is part of a change in the process that already has its alarm.
            } else if is_sensor {
                let state = &mut self.states[blame.channel];
                let kind = FaultKind::of(state.trail.make_contiguous(), state.repeats);
                let rows = state.unusual;
                let mut origin = Origin::Ordinary;
                // A jump stands for as long as it stays, even where the level's limits are too wide to see it.
                if state.step.held()
                    > (state.evidence.gap / 2.0)
                        .max(PLAIN_STEP * self.watches[blame.channel].usual_error())
                {
                    state.standing_step = Some(state.step.found());
                    origin = Origin::Sudden;
                }
                self.raise_sensor(blame.channel, kind, rows, origin);
            } else {
                // An entity that is calm itself would end the alarm at once.
                self.raise_process(
                    if self.entities[blame.channel] == entity
                        || self.states[blame.channel].ratio >= CALM
                    {
                        blame.channel
                    } else {
                        at
                    },
                );
            }
        }
        (0..self.groups.len())
            .filter(|entity| !seen.contains(entity))
            .for_each(|entity| self.groups[entity].waited = 0);
    }

    /// Stops trusting a signal, and clears the neighbours that it has dragged along.
    pub(super) fn raise_sensor(&mut self, at: usize, kind: FaultKind, rows: usize, origin: Origin) {
        let level = &self.watches[at].level;
        let present = (0..level.inputs.len())
            .filter(|input| self.states[level.inputs[*input].0].missing == 0);
        let witnesses = strongest(present, 3, |input| level.weights[1 + input])
            .into_iter()
            .map(|input| level.inputs[input].0);
        let index = self.raise(at, kind, rows, witnesses.collect());
        self.symptoms[index].origin = origin;
        for part in Channel::of_signal(&self.world.channels, self.world.channels[at].signal) {
            (self.states[part].symptom, self.states[part].calm) = (Some(index), 0);
            self.states[part].extent.take_in_leap();
            for channel in self.dependents[part]
                .iter()
                .map(|dependent| dependent.channel)
            {
                let state = &mut self.states[channel];
                if state.symptom.is_none() {
                    state.gauge.excuse();
                    state.extent.forget_leap();
                    state.step.forget();
                    state.standing_step = None;
                    state.ratio = 0.0;
                }
            }
            (self.recent[0][part], self.states[part].since_estimate) =
                (self.states[part].expected, 1);
        }
        self.groups[self.entities[at]].ratio = 0.0;
    }

    /// Signals that fall silent together share one alarm: those that had stopped by the time that the first was missed.
    fn raise_silence(&mut self, at: usize, rows: usize) {
        let start = self.time - self.world.schema.step * (rows - 1) as i64;
        let name = &self.world.schema.signals[self.world.channels[at].signal].name;
        let is_same = |alarm: &Alarm| {
            alarm.kind == FaultKind::Silent && alarm.end.is_none() && start <= alarm.raised
        };
        let index = self
            .symptoms
            .iter()
            .map(|symptom| &symptom.alarm)
            .rposition(is_same)
            .unwrap_or_else(|| self.raise(at, FaultKind::Silent, rows, Vec::new()));
        let alarm = &mut self.symptoms[index].alarm;
        alarm.neighbours.extend(
            (alarm.signal != *name && !alarm.neighbours.contains(name)).then(|| name.clone()),
        );
        (self.states[at].symptom, self.states[at].calm) = (Some(index), 0);
    }

    fn raise_process(&mut self, at: usize) {
        let entity = self.entities[at];
        let involved = (0..self.states.len()).filter(|other| {
            self.entities[*other] == entity && self.states[*other].ratio > SUSPICIOUS / 2.0
        });
        let rows = self.groups[entity].unusual.max(self.states[at].unusual);
        // A command only shows what the controller makes of it.
        let readings = (0..self.states.len()).filter(|other| {
            self.entities[*other] == entity
                && !self.states[*other].is_setting
                && self.states[*other].ratio > SUSPICIOUS / 2.0
        });
        let shown = strongest(readings, 1, |other| self.states[other].ratio)
            .first()
            .copied();
        let at = shown.filter(|_| self.states[at].is_setting).unwrap_or(at);
        let index = self.raise(
            at,
            FaultKind::Process,
            rows,
            strongest(involved, 5, |other| self.states[other].ratio),
        );
        (self.groups[entity].symptom, self.groups[entity].calm) = (Some(index), 0);
    }
}
