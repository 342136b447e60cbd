//! A channel's level from its neighbours' levels. Unlike the dynamics it does not drift, however long the hole.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Form;
use super::evidence::Scene;
use crate::data::Training;
use crate::numeric::{Folded, Gram, Regressor, memory};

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
    sums: Gram,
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
        let mut sums = Folded::of(&columns, &scales, &training.folds);
        if crate::knob("ROBUST", 1.0) > 0.0 {
            // A second pass counts large errors for less, which brings the fit nearer to the median.
            let fit = sums.whole.ridge(&all, 1e-2);
            let usual = (sums.whole.error(&fit) / sums.whole.weight().max(1.0)).sqrt().max(1e-4) as f32
                * crate::knob("HUBER", 0.5) as f32;
            let mut errors: Vec<f32> = own.values.iter().map(|value| value - fit[0] as f32).collect();
            subtract(&mut errors, 0, &columns, &fit);
            scales.iter_mut().zip(errors).for_each(|(scale, error)| *scale *= (usual / error.abs().max(usual)).sqrt());
            sums = Folded::of(&columns, &scales, &training.folds);
        }
        let penalty = sums.best_penalty(&all, &PENALTIES) * crate::knob("LPEN", 1.0);
        let model = |sums: Gram| Self { neighbours: neighbours.to_vec(), sums, penalty };
        (model(sums.whole), sums.others.into_iter().map(model).collect())
    }

    /// The level at every row of a scene, and how much less sure it is for the neighbours that are absent.
    pub(super) fn estimate(&self, scene: &Scene<'_, '_>) -> (Vec<f32>, Vec<f32>) {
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
        let (mut levels, mut errors, mut start) = (vec![0.0; rows], vec![0.0; rows], 0);
        for run in absent.chunk_by(|a, b| a == b) {
            let owner = |column: usize| match column.checked_sub(values.len()) {
                None => Some(column),
                Some(memory) => (memory < memories.len()).then_some(memory / MEMORIES.len()),
            };
            let used: Vec<usize> =
                (0..columns.len()).filter(|column| owner(*column).is_none_or(|at| run[0] >> at & 1 == 0)).collect();
            let fit = self.sums.ridge(&used, self.penalty);
            let part = &mut levels[start..start + run.len()];
            subtract(part, start, &columns, &fit);
            part.iter_mut().for_each(|level| *level = fit[0] as f32 - *level);
            errors[start..start + run.len()].fill((self.sums.error(&fit) / self.sums.weight().max(1e-9)).sqrt() as f32);
            start += run.len();
        }
        (levels, errors)
    }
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
