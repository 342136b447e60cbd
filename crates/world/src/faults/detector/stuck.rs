//! Readings that no longer change.

use gemelo_series::Role;

use super::Detector;
use crate::FaultKind;
use crate::data::Channel;

/// An expectation has moved if it has by this many of its usual errors.
const MOVED: f32 = 6.0;

impl Detector<'_> {
    /// For a command, it is whether the controller has been at its limit for far longer than it ever is.
    pub(super) fn is_stuck(&self, at: usize) -> bool {
        let state = &self.states[at];
        let watch = &self.watches[at];
        let channel = &self.world.channels[at];
        if state.repeats as f32 <= state.repeat_limit {
            return false;
        }
        let moved = state.expected_range.1 - state.expected_range.0;
        // A steady reading is less odd while its neighbours say that it should be steady.
        let should_have_moved = moved > MOVED * watch.level.size_at(state.expected);
        let is_resolved = state.resolution == 0.0
            || moved > 2.0 * state.resolution + MOVED * state.doubt[1].sqrt();
        // A signal that holds plateaus, as the power of a fan does, may hold a new one.
        let may_rest = watch
            .resting
            .iter()
            .any(|value| *value == state.readings[0] || !channel.is_at_an_end(*value));
        let limit = match (
            self.world.models[at].response.role,
            may_rest,
            should_have_moved,
        ) {
            (Role::Command, _, true) if !channel.is_share => watch.longest_rest,
            (Role::Command | Role::Setpoint, ..) => return false,
            // The sun may stay away, whatever the time of day says.
            (Role::Outside, true, _) | (_, true, false) => 3.0 * watch.longest_rest,
            (_, true, true) => watch.longest_rest,
            (_, false, true) => state.repeat_limit,
            (_, false, false) => (2.0 * state.repeat_limit).min(watch.longest_rest),
        };
        // One state's share, or an angle's cosine, may rest while the signal changes.
        let parts = &self.states[Channel::of_signal(&self.world.channels, channel.signal)];
        is_resolved && parts.iter().all(|part| part.repeats as f32 > limit)
    }

    pub(super) fn has_stuck_alarm(&self, at: usize) -> bool {
        self.states[at]
            .symptom
            .is_some_and(|index| self.symptoms[index].alarm.kind == FaultKind::Stuck)
    }

    /// Whether most of what a channel is expected from is stuck itself, or missing.
    pub(super) fn has_stuck_witnesses(&self, at: usize) -> bool {
        self.watches[at]
            .level
            .share_of(|other| self.has_stuck_alarm(other) || self.states[other].missing > 0)
            > 0.5
    }
}
