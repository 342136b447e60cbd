//! What a detector remembers of each channel and of each entity.

use std::collections::VecDeque;

use gemelo_series::Role;

use super::extent::Extent;
use super::leeway::{Leeway, Widening};
use super::rounding::Decimals;
use crate::World;
use crate::faults::gauge::{Gauge, TESTS};
use crate::faults::limit::Limit;
use crate::faults::step::{StandingStep, Step};

/// Whether a signal says what was asked for, and so cannot be a broken sensor.
pub(super) fn is_setting(role: Role) -> bool {
    matches!(role, Role::Setpoint | Role::Command)
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// See [`is_setting`].
    pub(super) is_setting: bool,
    pub(super) gauge: Gauge,
    pub(super) limits: [f32; TESTS],
    pub(super) leeway: Leeway,
    pub(super) step: Step,
    pub(super) step_limit: f32,
    /// The step that its symptom is about, while that stays.
    pub(super) standing_step: Option<StandingStep>,
    pub(super) decimals: Decimals,
    /// What its last decimal is worth, if that is more than in the history.
    pub(super) resolution: f32,
    pub(super) repeat_limit: f32,
    /// Its largest statistic as a share of the limit.
    pub(super) ratio: f32,
    pub(super) expected: f32,
    /// Its last readings, newest first, whether or not they were trusted.
    pub(super) readings: [f32; 3],
    /// The range of its level since its reading last changed.
    pub(super) expected_range: (f32, f32),
    /// The variance that its rounding and estimated neighbours add to its two errors.
    pub(super) doubt: [f32; 2],
    /// Rows for which it has been read, missing, the same, unusual, and calm.
    pub(super) present: usize,
    pub(super) missing: usize,
    pub(super) repeats: usize,
    pub(super) unusual: usize,
    pub(super) calm: usize,
    /// Rows for which its quick errors have been far too small for noise.
    pub(super) steady: usize,
    /// Rows since an estimate last stood in for it.
    pub(super) since_estimate: usize,
    /// Its level's error less the baseline: over the last few rows, at its worst in this episode, and row by row.
    pub(super) offset: f32,
    pub(super) worst_offset: f32,
    pub(super) trail: VecDeque<f32>,
    pub(super) evidence: Evidence,
    pub(super) extent: Extent,
    pub(super) symptom: Option<usize>,
    pub(super) has_been_seen: bool,
    /// Rows for which it had not changed before the first one.
    pub(super) rested_before: usize,
    /// It is known to have reported before the first row, so it is missed even if it never comes.
    pub(super) is_awaited: bool,
    /// Whether the row is one that an accepted change has made unfit to judge.
    pub(super) is_outdated: bool,
}

/// The recent reading that lay furthest from what the channel's most unusual statistic expected.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub(super) reading: f32,
    pub(super) expected: f32,
    /// How far apart they are, fading with each row.
    pub(super) gap: f32,
}

/// An entity's statistics together.
#[derive(Clone, Default)]
pub(super) struct Group {
    pub(super) learned: [Limit; TESTS],
    pub(super) limits: [f32; TESTS],
    pub(super) ratio: f32,
    pub(super) unusual: usize,
    pub(super) calm: usize,
    pub(super) waited: usize,
    /// Rows since one of its settings was changed.
    pub(super) rows_since_setting: usize,
    pub(super) symptom: Option<usize>,
}

impl State {
    pub(super) fn of(world: &World, at: usize, rows_per_alarm: f64, seasonal_room: f32) -> Self {
        let model = &world.models[at];
        let watch = &model.watch;
        let leeway = Leeway::of(world, at, rows_per_alarm, seasonal_room);
        let is_setting = is_setting(model.response.role);
        Self {
            is_setting,
            limits: leeway.limits(Widening::NONE),
            leeway,
            step_limit: if is_setting {
                f32::MAX
            } else {
                watch.step_limit()
            },
            repeat_limit: watch
                .repeats
                .once_in(rows_per_alarm)
                .min(watch.longest_rest),
            since_estimate: usize::MAX,
            ..Self::default()
        }
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.symptom.is_none() && self.missing == 0
    }

    /// Keeps a reading from the tests. The sensor has spoken, so no silence builds up.
    pub(super) fn withhold(&mut self, reading: &mut f32) {
        *reading = f32::NAN;
        self.missing = 0;
        self.repeats = 0;
    }
}
