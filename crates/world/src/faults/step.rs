//! A step that stays. Showers, open windows and thermostats move a reading at once too, but what they do takes a few
//! rows to arrive, and then wears off.

/// The rows over which the level's error is smoothed.
pub(crate) const SMOOTHING: f32 = 3.0;
/// The rows for which a step must hold.
pub(crate) const HOLD_ROWS: usize = 16;
/// A step counts up to this multiple of the error that it leaves. One back to normal is the end of something.
const OF_THE_ERROR: f32 = 1.5;
/// A step that has been found is over once this share of it is left, on average over so many rows.
const FADED: f32 = 0.4;
const FADING_ROWS: f32 = 16.0;
/// It is over at once if the reading steps back by this share of it.
const REVERSED: f32 = 0.7;

/// Follows the largest recent step of one channel. All sizes are in its standard deviations.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    /// The level's error over the last few rows, and before the step.
    smoothed: f32,
    before: f32,
    last_change: f32,
    /// The step as it came, with its sign, and how much of it has held in every row since.
    size: f32,
    held: f32,
    rows: usize,
}

impl Step {
    /// Takes a row's change of reading, its quick error, and its level's error less the baseline. Returns the size of a
    /// step that has now held for long enough, and else 0.
    #[inline]
    pub(super) fn push(&mut self, change: f32, quick: f32, offset: f32) -> f32 {
        // The reading itself must have moved, which tells a sensor from the neighbours that are expected from it.
        let foreseen = (change - quick).abs();
        let sudden = change.abs() - foreseen.max(self.last_change);
        self.last_change = change.abs();
        if self.rows == 1 {
            self.keep_at_most(self.size.abs() - change.abs());
        }
        if sudden > self.held {
            self.before = self.smoothed;
            self.smoothed += change;
            self.size = change;
            self.held = sudden;
            self.rows = 0;
        }
        self.smoothed += (offset - self.smoothed) / SMOOTHING;
        let sign = self.size.signum();
        self.keep_at_most(sign * (self.smoothed - self.before));
        self.keep_at_most(OF_THE_ERROR * sign * self.smoothed);
        self.rows += 1;
        if self.rows > HOLD_ROWS {
            self.forget();
        }
        if self.rows == HOLD_ROWS {
            self.held
        } else {
            0.0
        }
    }

    fn keep_at_most(&mut self, size: f32) {
        self.held = self.held.min(size.max(0.0));
    }

    /// What has held so far of a step that is still being followed.
    pub(super) fn held(&self) -> f32 {
        self.held
    }

    pub(super) fn forget(&mut self) {
        self.held = 0.0;
    }

    /// The step that it is following, as one that has been found.
    pub(super) fn found(&self) -> StandingStep {
        StandingStep {
            size: self.size,
            left: 1.0,
        }
    }
}

/// A step that has been found, for as long as it stays.
#[derive(Clone, Copy, Debug)]
pub(super) struct StandingStep {
    pub(super) size: f32,
    /// The share of it that the level's error has lately shown.
    left: f32,
}

impl StandingStep {
    /// Takes a row's change of reading and its level's error less the baseline, and says whether the step is over.
    pub(super) fn has_ended(&mut self, change: f32, offset: f32) -> bool {
        let share = offset / self.size;
        self.left += (share.min(OF_THE_ERROR) - self.left) / FADING_ROWS;
        self.left < FADED || (change / self.size < -REVERSED && share < REVERSED)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The most that is found in readings of which nothing else is known.
    fn found_in(readings: impl Iterator<Item = f32>) -> f32 {
        let mut step = Step::default();
        let mut last = 0.0;
        let held = readings.map(|reading| {
            let change = reading - std::mem::replace(&mut last, reading);
            step.push(change, change, reading)
        });
        held.fold(0.0, f32::max)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_a_step_that_is_sudden_and_stays_is_found(size in 0.1f32..50.0, sign in prop::sample::select(vec![-1.0f32, 1.0]), onset in 2..40usize) {
            let course = |shape: fn(f32) -> f32| found_in((0..100usize).map(|row| row.checked_sub(onset).map_or(0.0, |since| sign * size * shape(since as f32))));
            prop_assert!((course(|_| 1.0) / size - 1.0).abs() < 1e-3);
            prop_assert!(course(|since| (-since / 4.0).exp()) < 0.1 * size, "it wears off");
            prop_assert!(course(|since| ((since + 1.0) / 3.0).min(1.0)) < 0.1 * size, "it takes three rows");
        }
    }
}
