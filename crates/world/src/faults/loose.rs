//! Watches that tolerate more than they were learned to.

use super::Watch;
use super::gauge::{SHIFT, TESTS};
use super::limit::Limit;

/// The largest error that is known to be normal counts as this many usual ones.
const LARGEST_IN_ERRORS: f32 = 3.0;
/// The least limit where nothing is known of how errors follow each other: one that a single error hardly reaches.
const LOOSE_LIMIT: f32 = 5.0;
/// Errors that grow by more than this factor when an input is lost are of another nature, and last longer.
const CHANGED_NATURE: f32 = 1.5;

impl Watch {
    /// Tolerates errors of this size, in standard deviations, however they follow each other.
    pub(crate) fn widen(&mut self, largest: f32) {
        let size = largest / LARGEST_IN_ERRORS;
        // The quick relation compares two rows, which may be off in opposite directions.
        for (relation, size) in [(&mut self.level, size), (&mut self.quick, 2.0 * size)] {
            relation.size = (relation.size.0.max(size), 0.0);
        }
        self.limits = self.limits.map(|limit| {
            if limit.is_used() {
                Limit::fixed(LOOSE_LIMIT)
            } else {
                limit
            }
        });
        self.shares = [0.0; TESTS];
        self.norms.step = self.norms.step.max(2.0 * largest);
        if let Some(meter) = &mut self.norms.meter {
            meter.scatter = None;
            meter.running = None;
        }
    }

    /// Lets the channel stay at a value for good, while the rest of the system goes through its whole range.
    pub(crate) fn let_rest(&mut self, value: f32) {
        self.resting.push(value);
        self.longest_rest = f32::MAX;
        self.widen(value.abs() + LARGEST_IN_ERRORS);
    }

    /// Tolerates that the offset taken out of a `shifted` channel is wrong by `doubt`. `at` is the watch's channel.
    ///
    /// The level's baseline takes that in by itself, but the quick errors have none.
    pub(crate) fn allow_for_offset(&mut self, at: usize, shifted: usize, doubt: f32) {
        let inputs = self.quick.inputs.iter().zip(&self.quick.weights[1..]);
        let followed: f32 = inputs
            .filter(|((channel, _), _)| *channel == shifted)
            .map(|(_, weight)| weight)
            .sum();
        let margin = (f32::from(at == shifted) - followed).abs() * doubt / self.quick.size.0;
        for test in 0..SHIFT {
            let usual = self.limits[test].usual().max(f32::MIN_POSITIVE);
            self.shares[test] *= usual / (usual + margin);
            self.limits[test] = self.limits[test].raised_by(margin);
        }
    }

    /// Keeps the level's limits safe after its errors have grown by a factor.
    pub(super) fn allow_for_growth(&mut self, growth: f32) {
        if growth > CHANGED_NATURE {
            for test in SHIFT..TESTS {
                self.limits[test] = self.limits[test].at_least(LOOSE_LIMIT);
                self.shares[test] = 0.0;
            }
        }
    }

    /// The usual size of the level's error, in standard deviations.
    pub(crate) fn usual_error(&self) -> f32 {
        self.level.size.0
    }

    /// Whether it judges single readings, which it does not for a switch or a setting.
    pub(super) fn sees_jumps(&self) -> bool {
        self.limits[0].is_used()
    }
}
