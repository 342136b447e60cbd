//! A channel's level from its neighbours' levels. Unlike the dynamics it does not drift, however long the hole.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Form;
use super::evidence::Scene;
use crate::data::{FOLDS, Training};

use crate::numeric::{Folded, Gram, Regressor, memory};

/// Stretches of the history that are weighted by their age.
const PARTS: usize = 6 * FOLDS;
/// The share of the history over which the weights of the recent fit halve.
const RECENT_SHARE: f64 = 0.04;
const PENALTIES: [f64; 7] = [1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3];
/// The first few neighbours also take part through their recent means, over these many rows.
const MEMORIES: [f32; 2] = [3.0, 24.0];
const REMEMBERED: usize = 6;
/// In a hole longer than this a neighbour's estimate adds nothing, and the regression is solved without it.
const LONG_HOLE: usize = 96;

/// Sums from which the regression can be solved for whichever neighbours are present.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LevelModel {
    pub(super) neighbours: Vec<usize>,
    /// Over the neighbours, the memories of the first few, and the waves of the calendar.
    /// The first weights the whole history, the second only its end.
    sums: [Gram; 2],
    penalty: f64,
}

impl LevelModel {
    /// Fits on the whole history, and once without each fold.
    pub(super) fn fit(channel: usize, neighbours: &[usize], training: &Training) -> (Self, Vec<Self>) {
        let values: Vec<&[f32]> = neighbours.iter().map(|other| training.tracks[*other].values.as_slice()).collect();
        let memories = memories(&values);
        let mut columns = regressors(&values, &memories, &training.calendar.waves);
        let own = &training.tracks[channel];
        columns.push(Regressor::level(&own.values, 0));
        let mut scales = own.presence(0);
        let all: Vec<usize> = (0..columns.len() - 1).collect();
        // Large errors count for less, which brings the fit nearer to the median.
        let rough = Gram::of(&columns, &scales, 0..scales.len());
        let fit = rough.ridge(&all, 1e-2);
        let usual = (rough.error(&fit) / rough.weight().max(1.0)).sqrt().max(1e-4) as f32 * 0.5;
        let mut errors: Vec<f32> = own.values.iter().map(|value| value - fit[0] as f32).collect();
        subtract(&mut errors, 0, &columns, &fit);
        scales.iter_mut().zip(errors).for_each(|(scale, error)| *scale *= (usual / error.abs().max(usual)).sqrt());

        let edge =
            |part: usize| training.active.get(training.active.len() * part / PARTS).copied().unwrap_or(scales.len());
        let parts: Vec<Gram> = (0..PARTS).map(|part| Gram::of(&columns, &scales, edge(part)..edge(part + 1))).collect();
        let weighted = |weight: &dyn Fn(usize) -> f64| {
            let mut sums = parts[0].clone();
            parts.iter().enumerate().for_each(|(at, part)| sums.add(part, weight(at) - f64::from(at == 0)));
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
            [|age: f64| (age + 0.02).recip(), |age: f64| 0.5f64.powf(age / RECENT_SHARE) + 1e-3]
                .map(|weight| weighted(&|part| if fold_of(part) == fold { 0.0 } else { weight(age(part)) }))
        };
        let mut sums: Vec<[Gram; 2]> = (0..=FOLDS).map(without).collect();
        let folded = Folded {
            whole: rough,
            parts: (0..FOLDS).map(|fold| weighted(&|part| f64::from(fold_of(part) == fold))).collect(),
            others: sums.iter().map(|sums| sums[0].clone()).collect(),
        };
        let penalty = folded.best_penalty(&all, &PENALTIES);
        let model = |sums: [Gram; 2]| Self { neighbours: neighbours.to_vec(), sums, penalty };
        (model(sums.remove(FOLDS)), sums.into_iter().map(model).collect())
    }

    /// The level at every row of a scene, and how much less sure it is for the neighbours that are absent.
    pub(super) fn estimate(&self, scene: &Scene<'_, '_>) -> Levels {
        let rows = scene.calendar.rows();
        let values: Vec<&[f32]> =
            self.neighbours.iter().map(|other| (scene.tracks)(*other).values.as_slice()).collect();
        let memories = memories(&values);
        let columns = regressors(&values, &memories, &scene.calendar.waves);
        let mut absent = vec![0u64; rows];
        for (at, other) in self.neighbours.iter().enumerate() {
            for hole in &(scene.tracks)(*other).holes {
                absent[useless_part(hole, rows, scene.form)].iter_mut().for_each(|absent| *absent |= 1 << at);
            }
        }
        let ([mut lasting, mut recent, mut errors], mut start) = ([(); 3].map(|()| vec![0.0; rows]), 0);
        for run in absent.chunk_by(|a, b| a == b) {
            let owner = |column: usize| match column.checked_sub(values.len()) {
                None => Some(column),
                Some(memory) => (memory < memories.len()).then_some(memory / MEMORIES.len()),
            };
            let used: Vec<usize> =
                (0..columns.len()).filter(|column| owner(*column).is_none_or(|at| run[0] >> at & 1 == 0)).collect();
            for (sums, levels) in self.sums.iter().zip([&mut lasting, &mut recent]) {
                let (fit, part) = (sums.ridge(&used, self.penalty), &mut levels[start..start + run.len()]);
                subtract(part, start, &columns, &fit);
                part.iter_mut().for_each(|level| *level = fit[0] as f32 - *level);
                errors[start..start + run.len()]
                    .fill((self.sums[0].error(&fit) / self.sums[0].weight().max(1e-9)).sqrt() as f32);
            }
            start += run.len();
        }
        let values = lasting.iter().zip(&recent).map(|(lasting, recent)| (lasting + recent) / 2.0).collect();
        Levels { values, lasting, errors }
    }
}

/// A channel's level at each row.
pub(super) struct Levels {
    /// Halfway between what the whole history and what its end would say.
    pub(super) values: Vec<f32>,
    /// What the whole history alone would say.
    pub(super) lasting: Vec<f32>,
    /// The usual error with the neighbours that are present.
    pub(super) errors: Vec<f32>,
}

/// The rows of a neighbour's hole in which its estimate is too weak to use.
fn useless_part(hole: &Range<usize>, rows: usize, form: Form) -> Range<usize> {
    match form {
        Form::Whole if hole.len() > LONG_HOLE || hole.len() == rows => hole.clone(),
        Form::Whole => 0..0,
        Form::Live if hole.start == 0 => hole.clone(),
        Form::Live => (hole.start + LONG_HOLE / 2).min(hole.end)..hole.end,
    }
}

fn memories(values: &[&[f32]]) -> Vec<Vec<f32>> {
    values.iter().take(REMEMBERED).flat_map(|values| MEMORIES.map(|rows| memory(values, rows))).collect()
}

fn regressors<'a>(values: &[&'a [f32]], memories: &'a [Vec<f32>], waves: &'a [Vec<f32>]) -> Vec<Regressor<'a>> {
    let recent = memories
        .iter()
        .enumerate()
        .map(|(at, memory)| Regressor::level(memory, 0).minus(values[at / MEMORIES.len()], 0));
    let levels = values.iter().map(|values| Regressor::level(values, 0));
    levels.chain(recent).chain(waves.iter().map(|wave| Regressor::level(wave, 0))).collect()
}

/// Takes the weighted regressors of a fit away from `out`, which starts at row `start`.
fn subtract(out: &mut [f32], start: usize, columns: &[Regressor<'_>], fit: &[f64]) {
    for (column, weight) in columns.iter().zip(&fit[1..]).filter(|(_, weight)| **weight != 0.0) {
        column.add_to(out, start, -*weight as f32);
    }
}
