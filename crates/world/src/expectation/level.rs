//! The linear part of an expectation: a regression on the neighbours' levels, kept as sums.

use super::inputs::{Inputs, MEMORIES};
use super::{Levels, Surroundings};
use crate::data::{Calendar, FOLDS, Track, Training};
use crate::numeric::{Folded, Gram, Regressor, narrowed};
use crate::soundness::Size;

/// Stretches of the history that are weighted by their age.
const PARTS: usize = 6 * FOLDS;
/// The share of the history over which the weights of the recent fit halve.
const RECENT_SHARE: f64 = 0.04;
const PENALTIES: [f64; 7] = [1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3];
/// A neighbour is told from the others with this penalty, which keeps near copies from being played off.
const STAND_IN_PENALTY: f64 = 1e-2;

/// Sums from which the regression can be solved for whichever neighbours are present.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LevelModel {
    pub(crate) neighbours: Vec<usize>,
    /// How many of the first neighbours have memories.
    pub(crate) remembered: usize,
    /// Over the neighbours, the memories of the first few, and the waves of the calendar.
    /// The first weights the whole history, the second only its end.
    pub(crate) sums: [Gram; 2],
    pub(crate) penalty: f64,
}

impl LevelModel {
    /// Fits on the whole history, and once without each fold.
    pub(super) fn fit(
        neighbours: &[usize],
        inputs: &Inputs<'_>,
        target: &Track,
        training: &Training,
    ) -> (Self, Vec<Self>) {
        let remembered = inputs.remembered();
        let mut columns = inputs.regressors(&training.calendar);
        let all: Vec<usize> = (0..columns.len()).collect();
        columns.push(Regressor::level(&target.values, 0));
        let (scales, rough) = robust_scales(&columns, target);
        let edge = |part: usize| {
            training
                .active
                .get(training.active.len() * part / PARTS)
                .copied()
                .unwrap_or(scales.len())
        };
        let parts: Vec<Gram> = (0..PARTS)
            .map(|part| Gram::of(&columns, &scales, edge(part)..edge(part + 1)))
            .collect();
        let weighted = |weight: &dyn Fn(usize) -> f64| {
            let mut sums = parts[0].clone();
            parts
                .iter()
                .enumerate()
                .for_each(|(at, part)| sums.add(part, weight(at) - f64::from(at == 0)));
            sums
        };
        let fold_of = |part: usize| part * FOLDS / PARTS;
        // As it would stand at the start of a fold, or for `FOLDS` at the end of the history.
        let without = |fold: usize| {
            let age = |part: usize| match (fold * PARTS / FOLDS).checked_sub(part) {
                _ if fold == 0 => (part as f64 + 0.5) / PARTS as f64 - 1.0 / FOLDS as f64,
                Some(parts) => (parts as f64 - 0.5) / PARTS as f64,
                None => 0.5,
            };
            [
                |age: f64| (age + 0.02).recip(),
                |age: f64| 0.5f64.powf(age / RECENT_SHARE) + 1e-3,
            ]
            .map(|weight| {
                weighted(&|part| {
                    if fold_of(part) == fold {
                        0.0
                    } else {
                        weight(age(part))
                    }
                })
            })
        };
        let mut sums: Vec<[Gram; 2]> = (0..=FOLDS).map(without).collect();
        let folded = Folded {
            whole: rough,
            parts: (0..FOLDS)
                .map(|fold| weighted(&|part| f64::from(fold_of(part) == fold)))
                .collect(),
            others: sums.iter().map(|sums| sums[0].clone()).collect(),
        };
        let penalty = folded.best_penalty(&all, &PENALTIES);
        let model = |sums: [Gram; 2]| Self {
            neighbours: neighbours.to_vec(),
            remembered,
            sums,
            penalty,
        };
        (
            model(sums.remove(FOLDS)),
            sums.into_iter().map(model).collect(),
        )
    }

    /// The regression at every row, solved for the neighbours that are present there.
    pub(super) fn estimate(&self, inputs: &Inputs<'_>, around: &Surroundings<'_, '_>) -> Levels {
        let absent = around.absent;
        let columns = inputs.regressors(around.calendar);
        let [mut lasting, mut recent, mut errors] = [(); 3].map(|()| vec![0.0; absent.len()]);
        let mut start = 0;
        for run in absent.chunk_by(|a, b| a == b) {
            let used = self.columns(|at| run[0] >> at & 1 == 0);
            for (sums, levels) in self.sums.iter().zip([&mut lasting, &mut recent]) {
                let fit = sums.ridge(&used, self.penalty);
                let part = &mut levels[start..start + run.len()];
                subtract(part, start, &columns, &fit);
                part.iter_mut()
                    .for_each(|level| *level = fit[0] as f32 - *level);
                errors[start..start + run.len()].fill(self.error(&fit) as f32);
            }
            start += run.len();
        }

        let values = lasting
            .iter()
            .zip(&recent)
            .map(|(lasting, recent)| lasting.midpoint(*recent))
            .collect();
        Levels {
            values,
            linear: lasting.clone(),
            lasting,
            errors,
        }
    }

    /// The regressors that remain with only the neighbours at the positions that pass the test.
    pub(super) fn columns(&self, is_used: impl Fn(usize) -> bool) -> Vec<usize> {
        let owner = |column: usize| match column.checked_sub(self.neighbours.len()) {
            None => Some(column),
            Some(memory) => Some(memory / MEMORIES.len()).filter(|owner| *owner < self.remembered),
        };
        (0..self.sums[0].regressors())
            .filter(|column| owner(*column).is_none_or(&is_used))
            .collect()
    }

    /// Each regressor that is lost with the neighbours that fail the test, and its fit on those that remain.
    pub(super) fn stand_ins(&self, is_used: impl Fn(usize) -> bool) -> Vec<(usize, Vec<f32>)> {
        let used = self.columns(is_used);
        let lost = (0..self.sums[0].regressors()).filter(|column| !used.contains(column));
        let fit = |column: usize| {
            self.sums[0]
                .with_target(Some(column))
                .ridge(&used, STAND_IN_PENALTY)
        };
        lost.map(|column| (column, narrowed(fit(column)))).collect()
    }

    fn error(&self, fit: &[f64]) -> f64 {
        (self.sums[0].error(fit) / self.sums[0].weight().max(1e-9)).sqrt()
    }

    pub(super) fn lasting_fit(&self) -> Vec<f64> {
        self.sums[0].ridge(&self.columns(|_| true), self.penalty)
    }

    /// Renumbers its neighbours and drops those that are gone. Returns by what factor its errors grow.
    pub(super) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) -> f32 {
        let moved: Vec<Option<usize>> = self.neighbours.iter().map(|other| map(*other)).collect();
        let before = moved
            .contains(&None)
            .then(|| self.error(&self.lasting_fit()));
        if before.is_some() {
            let kept = self.columns(|at| moved[at].is_some());
            self.sums = self.sums.each_ref().map(|sums| sums.keeping(&kept));
            self.remembered = moved[..self.remembered].iter().flatten().count();
        }
        self.neighbours = moved.into_iter().flatten().collect();
        before.map_or(1.0, |before| {
            (self.error(&self.lasting_fit()) / before.max(1e-3)).max(1.0) as f32
        })
    }

    /// Folds in newer history that makes up this share of all rows, weighted by age as in fitting.
    pub(super) fn update(
        &mut self,
        inputs: &Inputs<'_>,
        target: &Track,
        calendar: &Calendar,
        share: f64,
    ) {
        let newer = robust_sums(inputs, target, calendar);
        for (sums, weight) in self.sums.iter_mut().zip(weights_of_newer(share)) {
            sums.absorb(&newer, weight);
        }
    }

    /// The fit to some `errors` on such newer history, where the errors on the older history were zero.
    pub(super) fn line_through_newer(
        &self,
        inputs: &Inputs<'_>,
        errors: &Track,
        calendar: &Calendar,
        share: f64,
    ) -> Vec<f64> {
        let [lasting, recent] = weights_of_newer(share);
        let mut sums = self.sums[0].with_target(None);
        sums.absorb(
            &robust_sums(inputs, errors, calendar),
            lasting.midpoint(recent),
        );
        sums.ridge_on_all(self.penalty)
    }

    /// How far the levels of an earlier version of this model typically lie from this one's.
    pub(crate) fn distance(&self, earlier: &Self) -> Option<f64> {
        let present_error = self.error(&self.lasting_fit());
        (self.neighbours == earlier.neighbours
            && self.sums[0].regressors() == earlier.sums[0].regressors())
        .then(|| {
            (self.error(&earlier.lasting_fit()).powi(2) - present_error * present_error)
                .max(0.0)
                .sqrt()
        })
    }

    pub(super) fn is_sound(&self, size: Size) -> bool {
        let count = self.neighbours.len();
        (count <= 64 && self.remembered <= count && size.has(self.neighbours.iter().copied()))
            && self
                .sums
                .iter()
                .all(|sums| sums.is_sound(count + MEMORIES.len() * self.remembered + size.waves))
    }
}

/// The weight of newer history that makes up this share of all rows, in the lasting sums and in the recent ones.
fn weights_of_newer(share: f64) -> [f64; 2] {
    [
        (1.0 + share / 0.02).ln() / 51f64.ln(),
        (1.0 - 0.5f64.powf(share / RECENT_SHARE)).min(0.98),
    ]
}

fn robust_sums(inputs: &Inputs<'_>, target: &Track, calendar: &Calendar) -> Gram {
    let mut columns = inputs.regressors(calendar);
    columns.push(Regressor::level(&target.values, 0));
    let (scales, _) = robust_scales(&columns, target);
    Gram::of(&columns, &scales, 0..scales.len())
}

/// Scales under which large errors count for less, which brings a fit nearer to the median; and the unscaled sums.
fn robust_scales(columns: &[Regressor<'_>], target: &Track) -> (Vec<f32>, Gram) {
    let mut scales = target.presence(0);
    let rough = Gram::of(columns, &scales, 0..scales.len());
    let fit = rough.ridge_on_all(1e-2);
    let usual = (rough.error(&fit) / rough.weight().max(1.0))
        .sqrt()
        .max(1e-4) as f32
        * 0.5;
    let mut errors: Vec<f32> = target
        .values
        .iter()
        .map(|value| value - fit[0] as f32)
        .collect();
    subtract(&mut errors, 0, columns, &fit);
    scales
        .iter_mut()
        .zip(errors)
        .for_each(|(scale, error)| *scale *= (usual / error.abs().max(usual)).sqrt());
    (scales, rough)
}

/// Takes the weighted regressors of a fit away from `out`, which starts at row `start`.
fn subtract(out: &mut [f32], start: usize, columns: &[Regressor<'_>], fit: &[f64]) {
    for (column, weight) in columns
        .iter()
        .zip(&fit[1..])
        .filter(|(_, weight)| **weight != 0.0)
    {
        column.add_to(out, start, -*weight as f32);
    }
}
