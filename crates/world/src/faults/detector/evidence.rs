//! A symptom in the owner's terms: names, units, and the settings at the time.

use gemelo_series::{Kind, Role};

use super::Detector;
use crate::faults::incidents::{Origin, Reading};
use crate::faults::wording::quantity;
use crate::faults::{Alarm, FaultKind};
use crate::numeric::strongest;

impl Detector<'_> {
    /// Adds a symptom that has lasted for so many rows, and returns its place.
    pub(super) fn raise(
        &mut self,
        at: usize,
        kind: FaultKind,
        rows: usize,
        others: Vec<usize>,
    ) -> usize {
        let world = self.world;
        let state = &self.states[at];
        let channel = &world.channels[at];
        let signal = |at: usize| &world.schema.signals[world.channels[at].signal];
        let mut neighbours: Vec<String> = others
            .into_iter()
            .map(|other| signal(other).name.clone())
            .filter(|name| *name != signal(at).name)
            .collect();
        neighbours.dedup();
        let (least, most) = if signal(at).kind == Kind::Angle {
            (0.0, 360.0)
        } else {
            channel.bounds
        };
        let in_unit = |value: &dyn Fn(usize) -> f32| world.value_of(channel.signal, value);
        // The parts of an angle or a category must be of one row.
        let is_now =
            matches!(kind, FaultKind::Silent | FaultKind::Stuck) || signal(at).channels() > 1;
        let shown = |at: usize| match &self.states[at] {
            own if is_now => (own.readings[0], own.expected),
            own => (own.evidence.reading, own.evidence.expected),
        };
        let alarm = Alarm {
            expected: in_unit(&|at| shown(at).1).clamp(least, most),
            measured: (state.missing == 0).then(|| in_unit(&|at| shown(at).0)),
            unit: if channel.is_share {
                signal(at)
                    .states
                    .get(usize::from(signal(at).kind == Kind::OnOff))
                    .map(|state| format!("of the time {state}"))
            } else {
                signal(at).unit.clone()
            },
            neighbours,
            circumstances: if kind == FaultKind::Silent {
                Vec::new()
            } else {
                self.settings_behind(at)
            },
            ..Alarm::on(signal(at), kind, self.start_of(rows), self.time)
        };
        self.append(alarm, Origin::Ordinary)
    }

    pub(super) fn reading_of(&self, at: usize) -> Reading {
        /// The share of the weights in its level from which a reading follows commands.
        const DRIVEN: f32 = 1.0 / 3.0;
        /// From this usual error of its level on, in standard deviations, its neighbours say next to nothing about it.
        const UNWITNESSED: f32 = 0.85;
        let watch = &self.watches[at];
        let role = |channel: usize| self.world.models[channel].response.role;
        let is_driven = watch.level.share_of(|other| role(other) == Role::Command) > DRIVEN;
        if watch.norms.meter.is_some() {
            Reading::Metered
        } else if role(at) == Role::Sensor && (is_driven || watch.usual_error() > UNWITNESSED) {
            Reading::Unwitnessed
        } else {
            Reading::Witnessed
        }
    }

    /// The commands, and then the set-points, of a channel's entity that its level rests on most, with their present values.
    fn settings_behind(&self, at: usize) -> Vec<(String, String)> {
        /// More would not fit in a sentence.
        const MOST: usize = 3;
        let level = &self.watches[at].level;
        let is_setting = |input: &usize| {
            let other = level.inputs[*input].0;
            self.states[other].is_setting
                && self.states[other].missing == 0
                && self.entities[other] == self.entities[at]
        };
        let described = |input: usize| {
            let other = level.inputs[input].0;
            let number = self.world.channels[other].signal;
            let signal = &self.world.schema.signals[number];
            let value = self.world.value_of(number, &|part| self.recent[0][part]);
            (signal.channels() == 1)
                .then(|| (signal.name.clone(), quantity(value, signal.unit.as_deref())))
        };
        let inputs = (0..level.inputs.len()).filter(is_setting);
        let mut inputs = strongest(inputs, usize::MAX, |input| level.weights[1 + input]);
        inputs.sort_by_key(|input| {
            self.world.models[level.inputs[*input].0].response.role != Role::Command
        });
        inputs
            .into_iter()
            .filter_map(described)
            .take(MOST)
            .collect()
    }
}
