//! Removing the steps that come from how a forecast is made, and not from the signal.

use super::repeats::nearness;

/// Each period of a forecast looks back at the same day, whose end need not meet its start. This spreads the mismatch
/// over the rows that follow. `last` is the value at the origin.
pub(super) fn close(values: &mut [f32], last: f32, period: usize) {
    for seam in (period..values.len()).step_by(period) {
        // The signal may really move at this time of day, as it did in the first row.
        let first_step = values[0] - last;
        let step_before = values[seam - 1] - values[seam - 2];
        let step = values[seam] - values[seam - 1];
        let excess = step - step.clamp(first_step.min(step_before), first_step.max(step_before));
        for (after, value) in values[seam..].iter_mut().take(period).enumerate() {
            *value -= excess * nearness(after, period);
        }
    }
}

/// Lets no value lie further than `largest_step` from the one before it.
pub(super) fn limit_steps(values: &mut [f32], mut last: f32, largest_step: f32) {
    for value in values {
        *value = value.max(last - largest_step).min(last + largest_step);
        last = *value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_at_a_seam_is_spread_and_a_daily_one_stays() {
        let mut sawtooth: Vec<f32> = (0..48).map(|row| 0.1 * (row % 24 + 1) as f32).collect();
        close(&mut sawtooth, 0.0, 24);
        assert!(
            sawtooth
                .windows(2)
                .all(|pair| (pair[1] - pair[0]).abs() < 0.5)
        );

        let schedule: Vec<f32> = (0..48).map(|row| f32::from(row % 24 < 8)).collect();
        let mut closed = schedule.clone();
        close(&mut closed, 0.0, 24);
        assert_eq!(closed, schedule);
    }
}
