//! From a channel's errors, row by row, to the statistics that are held against limits.

/// The statistics, in order: the last quick error; the quick errors' mean and their root mean square; the level's
/// error, less its baseline, over a few rows and over some dozens; and the level's whole error over a long time.
pub(super) const TESTS: usize = 6;
pub(crate) const BIAS: usize = 1;
pub(crate) const NOISE: usize = 2;
pub(crate) const SHIFT: usize = 3;
pub(crate) const STANDING: usize = 5;
/// Keeps squares finite. Learning and checking must share it, or bursts that were learned as normal would pass their limits.
pub(crate) const LARGEST_STATISTIC: f32 = 1e6;
/// Those that remember an offset for long.
const LASTING: [usize; 3] = [BIAS, SHIFT + 1, STANDING];
/// The rows that each statistic remembers.
pub(crate) const ROWS: [f32; TESTS] = [1.0, 64.0, 12.0, 4.0, 32.0, 96.0];
/// The rows over which the baseline follows the level's error, which is how seasons pass unnoticed.
pub(crate) const BASELINE_ROWS: f32 = 400.0;

/// One row counts toward the noise by at most this multiple of its cap, so that it takes five wild rows to reach it.
const WILDEST_ROW: f32 = 1.4;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gauge {
    means: [f32; TESTS],
    pub(super) baseline: f32,
    baseline_rows: f32,
}

/// One row's errors in standard deviations of the channel, and the sizes to expect of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    pub(super) quick: f32,
    pub(super) quick_size: f32,
    /// The same for the mean of many, in which what estimated neighbours get wrong does not cancel.
    pub(super) lasting_size: f32,
    pub(super) level: f32,
    pub(super) level_size: f32,
    /// How far the level lies outside what the history covers.
    pub(super) novelty: f32,
}

impl Gauge {
    /// Takes a row. No statistic rises above its cap.
    #[inline]
    pub(super) fn push(
        &mut self,
        errors: &Errors,
        caps: &[f32; TESTS],
        holds_baseline: bool,
    ) -> [f32; TESTS] {
        if !holds_baseline {
            self.baseline_rows = (self.baseline_rows + 1.0).min(BASELINE_ROWS);
            self.baseline += (errors.level - self.baseline) / self.baseline_rows;
        }
        let quick = errors.quick / errors.quick_size;
        let level = (errors.level - self.baseline) / errors.level_size;
        let inputs = [
            quick,
            errors.quick / errors.lasting_size,
            (quick * quick).min((WILDEST_ROW * caps[NOISE]).powi(2)),
            level,
            level,
            errors.level / (errors.level_size + errors.novelty),
        ];
        for test in 0..TESTS {
            let cap = if test == NOISE {
                caps[test] * caps[test]
            } else {
                caps[test]
            };
            self.means[test] =
                (self.means[test] + (inputs[test] - self.means[test]) / ROWS[test] + 1e-25)
                    .clamp(-cap, cap);
        }
        self.statistics()
    }

    #[inline]
    pub(super) fn statistics(&self) -> [f32; TESTS] {
        std::array::from_fn(|test| {
            if test == NOISE {
                self.means[test].sqrt()
            } else {
                self.means[test].abs()
            }
        })
    }

    /// The factor by which a level's error seems larger while the baseline has seen too few rows to be sure.
    #[inline]
    pub(super) fn immaturity(&self, persistence: f32) -> f32 {
        let rows = self.baseline_rows.max(1.0);
        if rows >= BASELINE_ROWS {
            1.0
        } else {
            (1.0 + 4.0 * persistence * (1.0 / rows - 1.0 / BASELINE_ROWS)).sqrt()
        }
    }

    /// Whether its baseline still rests on few rows.
    pub(super) fn is_young(&self) -> bool {
        self.baseline_rows < BASELINE_ROWS
    }

    /// Whether this one row would take a statistic past its limit, even from zero.
    #[inline]
    pub(super) fn is_wild(&self, errors: &Errors, limits: &[f32; TESTS]) -> bool {
        errors.quick.abs() / errors.quick_size > limits[0]
            || (errors.level - self.baseline).abs() / errors.level_size / ROWS[SHIFT]
                > limits[SHIFT]
    }

    /// Counts what the baseline has taken in as an error again. `size` is that of a usual one.
    pub(super) fn release_baseline(&mut self, size: f32) {
        self.means[SHIFT] += self.baseline / size;
        self.means[SHIFT + 1] += self.baseline / size;
        self.baseline = 0.0;
        self.baseline_rows = BASELINE_ROWS;
    }

    /// Forgets what the slow statistics remember of an offset that has ended.
    pub(super) fn forget_offsets(&mut self) {
        LASTING.into_iter().for_each(|test| self.means[test] = 0.0);
    }

    /// Forgets a noise that has ended.
    pub(super) fn forget_noise(&mut self) {
        self.means[NOISE] = 0.0;
    }

    /// Forgets its errors, which another sensor's fault has caused.
    pub(super) fn excuse(&mut self) {
        self.means = [0.0; TESTS];
    }
}
