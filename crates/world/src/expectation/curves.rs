//! The nonlinear part of an expectation: an ensemble that corrects a fixed regression.
//!
//! Its inputs are, in order: the level's regressors, the long memories, the day of the week, and that regression's
//! estimate. A neighbour that is absent is replaced by what the others say of it, so one training serves every pattern.

use super::Surroundings;
use super::inputs::Inputs;
use super::level::LevelModel;
use crate::data::{Calendar, Channel, DAY_MARKS, Training};
use crate::ensemble::{Effort, Ensemble, Example, Lessons, Manner};
use crate::numeric::{Regressor, dot, narrowed};

/// The networks see inputs up to this many standard deviations. Beyond, only the regression goes on.
pub(crate) const WIDEST_INPUT: f32 = 3.0;
/// Rows whose inputs are laid out at a time.
const CHUNK: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Curves {
    /// The regression that is corrected: a constant, and a weight for each of the level's regressors.
    pub(crate) base: Vec<f32>,
    pub(crate) ensemble: Ensemble,
    /// The values that the channel can take.
    pub(crate) limits: [f32; 2],
}

/// The series from which the networks' inputs are taken.
struct Columns<'a> {
    regressors: Vec<Regressor<'a>>,
    long_memories: Vec<Vec<f32>>,
    calendar: &'a Calendar,
}

/// Which neighbours are absent, and how their regressors follow from the others'.
#[derive(Default)]
struct StandIns {
    absent: u64,
    fits: Vec<(usize, Vec<f32>)>,
}

impl StandIns {
    fn of(level: &LevelModel, absent: u64) -> Self {
        Self {
            absent,
            fits: level.stand_ins(|at| absent >> at & 1 == 0),
        }
    }
}

impl<'a> Columns<'a> {
    fn of(inputs: &'a Inputs<'a>, calendar: &'a Calendar) -> Self {
        Self {
            regressors: inputs.regressors(calendar),
            long_memories: inputs.long_memories(),
            calendar,
        }
    }

    fn width(&self) -> usize {
        width(self.regressors.len(), self.long_memories.len())
    }

    /// The inputs of some rows end to end, and the estimate of the regression `base` at each.
    fn table(&self, rows: &[usize], base: &[f32], stand_ins: &StandIns) -> (Vec<f32>, Vec<f32>) {
        let width = self.width();
        let count = self.regressors.len();
        let mut table = vec![0.0; rows.len() * width];
        for (at, regressor) in self.regressors.iter().enumerate() {
            regressor.gather(rows, table.iter_mut().skip(at).step_by(width));
        }
        for (at, memory) in self.long_memories.iter().enumerate() {
            if stand_ins.absent >> at & 1 == 0 {
                Regressor::level(memory, 0)
                    .gather(rows, table.iter_mut().skip(count + at).step_by(width));
            }
        }
        let mut estimates = Vec::with_capacity(rows.len());
        for (inputs, row) in table.chunks_exact_mut(width).zip(rows) {
            for (at, fit) in &stand_ins.fits {
                inputs[*at] = fit[0] + dot(&fit[1..], &inputs[..count]);
            }
            estimates.push(complete(inputs, base, self.calendar.day_marks(*row)));
        }
        (table, estimates)
    }
}

/// Fills in the last inputs of a row, and bounds them all. Returns the estimate of the regression `base`.
fn complete(inputs: &mut [f32], base: &[f32], day_marks: [f32; DAY_MARKS]) -> f32 {
    let last = inputs.len() - 1;
    let estimate = base[0] + dot(&base[1..], &inputs[..base.len() - 1]);
    inputs[last - DAY_MARKS..last].copy_from_slice(&day_marks);
    inputs[last] = estimate;
    for input in inputs {
        *input = input.clamp(-WIDEST_INPUT, WIDEST_INPUT);
    }
    estimate
}

fn width(regressors: usize, remembered: usize) -> usize {
    regressors + remembered + DAY_MARKS + 1
}

impl Curves {
    /// The curves for a `level`, and for each of its versions without a fold. None if they do not help.
    pub(super) fn fit(
        (at, channel): (usize, &Channel),
        (level, folds): (&LevelModel, &[LevelModel]),
        inputs: &Inputs<'_>,
        training: &Training,
        effort: Effort,
    ) -> Option<(Self, Vec<Self>)> {
        if !effort.has_networks() {
            return None;
        }
        let track = &training.tracks[at];
        let rows = training.spread_over_readings(at, effort.examples);
        let columns = Columns::of(inputs, &training.calendar);
        let base = narrowed(level.lasting_fit());
        let (mut table, estimates) = columns.table(&rows, &base, &StandIns::default());
        let width = columns.width();
        let first_mark = width - 1 - DAY_MARKS;
        if !training.shows_weekdays() {
            table
                .chunks_exact_mut(width)
                .for_each(|inputs| inputs[first_mark..width - 1].fill(0.0));
        }
        let example = |(row, base): (&usize, f32)| Example {
            truth: track.values[*row],
            base,
            unit: 1.0,
            fold: training.fold_of(*row),
        };
        let limits = channel.limits();
        let lessons = Lessons {
            table: &table,
            width,
            examples: &rows.iter().zip(estimates).map(example).collect::<Vec<_>>(),
            limits,
        };
        let manner = Manner {
            purpose: "curves",
            decay: 0.1,
            least_deviation: 1.0,
            noise: 0.0,
            whitens: true,
            caution: 0.36,
            optional: columns.regressors.len()..first_mark,
        };
        let fit = lessons.fit(&manner, effort, at);
        let of_fold = |(level, ensemble): (&LevelModel, Ensemble)| Self {
            base: narrowed(level.lasting_fit()),
            ensemble,
            limits,
        };
        (!fit.ensemble.is_empty()).then(|| {
            let whole = Self {
                base,
                ensemble: fit.ensemble,
                limits,
            };
            (whole, folds.iter().zip(fit.without).map(of_fold).collect())
        })
    }

    pub(super) fn within_limits(&self, value: f32) -> f32 {
        value.clamp(self.limits[0], self.limits[1])
    }

    /// The wholly corrected estimate at each of the rows.
    pub(super) fn estimate(
        &self,
        level: &LevelModel,
        inputs: &Inputs<'_>,
        around: &Surroundings<'_, '_>,
        rows: &[usize],
    ) -> Vec<f32> {
        let columns = Columns::of(inputs, around.calendar);
        let mut all = Vec::with_capacity(rows.len());
        for run in rows.chunk_by(|a, b| around.absent[*a] == around.absent[*b]) {
            let stand_ins = StandIns::of(level, around.absent[run[0]]);
            for rows in run.chunks(CHUNK) {
                let (table, estimates) = columns.table(rows, &self.base, &stand_ins);
                let corrections = self.ensemble.corrections(&table, rows.len());
                all.extend(
                    estimates
                        .iter()
                        .zip(corrections)
                        .map(|(estimate, correction)| estimate + correction),
                );
            }
        }
        all
    }

    /// The same at one row, whose `inputs` reach as far as the long memories.
    pub(super) fn estimate_one(
        &self,
        inputs: &mut Vec<f32>,
        calendar: &Calendar,
        row: usize,
    ) -> f32 {
        inputs.resize(inputs.len() + DAY_MARKS + 1, 0.0);
        let estimate = complete(inputs, &self.base, calendar.day_marks(row));
        estimate + self.ensemble.corrections(inputs, 1)[0]
    }

    /// Does without the neighbours of `level` at the positions that fail the test, for good.
    pub(super) fn keep(&mut self, level: &LevelModel, is_kept: impl Fn(usize) -> bool + Copy) {
        let count = self.base.len() - 1;
        let old_width = width(count, level.remembered);
        let regressors = level.columns(is_kept);
        let long_memories = (0..level.remembered)
            .filter(|at| is_kept(*at))
            .map(|at| count + at);
        let kept: Vec<usize> = regressors
            .iter()
            .copied()
            .chain(long_memories)
            .chain(count + level.remembered..old_width)
            .collect();
        let mut map = vec![0.0; (kept.len() + 1) * old_width];
        for (new, old) in kept.iter().enumerate() {
            map[new * old_width + old] = 1.0;
        }
        let old_base = std::mem::take(&mut self.base);
        self.base.push(old_base[0]);
        self.base
            .extend(regressors.iter().map(|old| old_base[1 + old]));
        for (dropped, fit) in level.stand_ins(is_kept) {
            map[kept.len() * old_width + dropped] = fit[0];
            self.base[0] += old_base[1 + dropped] * fit[0];
            for (new, old) in regressors.iter().enumerate() {
                map[new * old_width + dropped] = fit[1 + old];
                self.base[1 + new] += old_base[1 + dropped] * fit[1 + old];
            }
        }
        for member in &mut self.ensemble.members {
            *member = member.substituted(&map);
        }
    }

    /// Adds the straight line that takes up its errors on newer history, as far as that history's share warrants.
    pub(super) fn update(
        &mut self,
        (at, channel): (usize, &Channel),
        level: &LevelModel,
        inputs: &Inputs<'_>,
        training: &Training,
        share: f64,
    ) {
        let rows: Vec<usize> = (0..training.calendar.rows()).collect();
        let around = Surroundings {
            values: &|other| &training.tracks[other].values,
            calendar: &training.calendar,
            absent: &vec![0; rows.len()],
        };
        self.limits = channel.limits();
        let mut errors = training.tracks[at].clone();
        for (error, estimate) in errors
            .values
            .iter_mut()
            .zip(self.estimate(level, inputs, &around, &rows))
        {
            *error -= self.within_limits(estimate);
        }
        let line = level.line_through_newer(inputs, &errors, &training.calendar, share);
        let line: Vec<f32> = line
            .iter()
            .map(|weight| *weight as f32 / self.ensemble.scale)
            .collect();
        for member in &mut self.ensemble.members {
            member.add_linear(line[0], &line[1..]);
        }
    }

    pub(super) fn is_sound(&self, level: &LevelModel) -> bool {
        let regressors = level.sums[0].regressors();
        self.base.len() == 1 + regressors
            && self.limits[0] <= self.limits[1]
            && !self.ensemble.is_empty()
            && self.ensemble.is_sound(width(regressors, level.remembered))
    }
}
