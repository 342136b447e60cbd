//! How each rival forecast has done lately, and the weights that follow.

use super::repeats::REPEATS;

/// The regressions, the repeats, the ensemble, and the expectation from covariates.
pub(super) const RIVALS: usize = REPEATS + 3;
pub(super) const LINEAR: usize = 0;
pub(super) const ENSEMBLE: usize = REPEATS + 1;
pub(super) const EXPECTATION: usize = REPEATS + 2;

/// A rival with a tenth more error than another gets half of its weight.
const SHARPNESS: i32 = 7;
/// What each is worth before any record: a trained rival has been tried on far more than the last days.
const PRIORS: [f32; RIVALS] = [1.0, 1.0, 1.0, 1.0, 4.0, 2.0];
/// Every record starts with this many trials' worth of the regressions' errors, times the factors below.
const PRIOR_TRIALS: f32 = 2.0;
const PRIOR_ERRORS: [f32; RIVALS] = [1.0, 1.3, 1.3, 1.3, 1.0, 1.2];

/// One value for each rival. NaN stands for one that is not running.
pub(super) type Each = [f32; RIVALS];

/// Weighted sums of the sizes of each rival's errors.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    errors: Each,
    trials: f32,
}

impl Record {
    pub(super) fn add(&mut self, errors: &Each, weight: f32) {
        for (sum, error) in self.errors.iter_mut().zip(errors) {
            *sum += weight * error.abs();
        }
        self.trials += weight;
    }

    pub(super) fn fade(&mut self, kept: f32) {
        self.errors = self.errors.map(|sum| kept * sum);
        self.trials *= kept;
    }

    /// The weights of the rivals that have a value in `running`. They add up to 1.
    pub(super) fn weights(&self, running: &Each) -> Each {
        let usual = (self.errors[LINEAR] + 1e-6) / (self.trials + 1e-6);
        let error = |at: usize| self.errors[at] / usual + PRIOR_TRIALS * PRIOR_ERRORS[at];
        let is_running = |at: &usize| !running[*at].is_nan();
        let least = (0..RIVALS)
            .filter(is_running)
            .map(error)
            .fold(f32::MAX, f32::min);
        let mut weights = [0.0; RIVALS];
        for at in (0..RIVALS).filter(is_running) {
            weights[at] = PRIORS[at] * (least / error(at)).powi(SHARPNESS);
        }
        let total: f32 = weights.iter().sum();
        weights.map(|weight| weight / total)
    }
}

pub(super) fn weighed(values: &Each, weights: &Each) -> f32 {
    let counted = values
        .iter()
        .zip(weights)
        .filter(|(_, weight)| **weight > 0.0);
    counted.map(|(value, weight)| value * weight).sum()
}

/// How much of its weight a trial keeps after this many periods.
pub(super) fn kept_after(periods: f32) -> f32 {
    const REMEMBERED_PERIODS: f32 = 10.0;
    (-periods / REMEMBERED_PERIODS).exp()
}
