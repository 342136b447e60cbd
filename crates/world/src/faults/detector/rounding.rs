//! Readings with fewer decimals than the history had. No difference smaller than their resolution counts.

use std::collections::BTreeSet;

use super::Detector;

/// Readings with more decimals than this are taken as exact.
const MOST_DECIMALS: i32 = 9;
/// Readings are coarser than the history's if their last decimal is worth this many of its smallest changes.
const COARSER: f32 = 1.5;

/// The most decimals that a channel's readings have had.
#[derive(Clone, Copy, Default)]
pub(super) struct Decimals(Option<i32>);

impl Decimals {
    /// Takes a reading, and returns the count if that has changed. Zero has every number of decimals.
    #[inline]
    fn push(&mut self, reading: f64) -> Option<i32> {
        if self.0 == Some(MOST_DECIMALS) || reading == 0.0 || reading.is_nan() {
            return None;
        }
        let fits = |decimals: &i32| {
            let scaled = reading * 10f64.powi(*decimals);
            (scaled - scaled.round()).abs() < 1e-4
        };
        let count = (self.0.unwrap_or(0)..MOST_DECIMALS)
            .find(fits)
            .unwrap_or(MOST_DECIMALS);
        (self.0.replace(count) != Some(count)).then_some(count)
    }
}

impl Detector<'_> {
    /// Takes a row's readings in their own units, and lets the relations rely less on those that are rounded.
    pub(super) fn allow_for_rounding(&mut self, reading: impl Fn(usize) -> f64) {
        let mut affected = BTreeSet::new();
        for (at, state) in self.states.iter_mut().enumerate() {
            let Some(count) = state.decimals.push(reading(at)) else {
                continue;
            };
            let channel = &self.world.channels[at];
            let last_decimal = (10f64.powi(-count) / channel.deviation) as f32;
            let is_coarser = last_decimal > COARSER * self.watches[at].norms.resolution;
            // What is set or switched is exact, however few decimals it has.
            let is_rounded = is_coarser && !channel.is_share && !state.is_setting;
            let resolution = if is_rounded { last_decimal } else { 0.0 };
            if std::mem::replace(&mut state.resolution, resolution) != resolution {
                affected.insert(at);
                affected.extend(
                    self.dependents[at]
                        .iter()
                        .map(|dependent| dependent.channel),
                );
            }
        }
        for at in affected {
            let learned = &self.world.models[at].watch;
            let watch = self.watches[at].to_mut();
            let rounding = |channel: usize| variance(self.states[channel].resolution);
            watch.quick = learned.quick.with_rounding(rounding);
            watch.level = learned.level.with_rounding(rounding);
            let state = &mut self.states[at];
            state.leeway.rescale(watch);
            state.limits = state.leeway.limits(self.conditions.widening());
        }
    }
}

/// Of an error that is spread evenly over one step of a resolution.
pub(super) fn variance(resolution: f32) -> f32 {
    resolution * resolution / 12.0
}
