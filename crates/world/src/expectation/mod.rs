//! What should this channel read, given some others? Unlike the dynamics, the answer does not drift, however long the
//! channel goes unread.
//!
//! The `level` is a regression, which follows the system into a new season and can be solved for whichever neighbours are
//! present. The `curves` are networks that learn what it misses: saturation, switching, and the hour of the week.

pub(crate) mod curves;
mod inputs;
pub(crate) mod level;
mod stream;

use std::ops::Range;

use curves::Curves;
use inputs::Inputs;
pub(crate) use inputs::{LONG_MEMORY, MEMORIES};
use level::LevelModel;
pub(crate) use stream::Stream;

use crate::data::{Calendar, Channel, FOLDS, Track, Training};
use crate::ensemble::Effort;
use crate::soundness::Size;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expectation {
    pub(crate) level: LevelModel,
    pub(crate) curves: Option<Curves>,
}

/// A channel's expected value at each row.
pub(crate) struct Levels {
    /// Its linear part lies halfway between what the whole history and what its end would say.
    pub(crate) values: Vec<f32>,
    /// What the whole history alone would say.
    pub(crate) lasting: Vec<f32>,
    /// The regression on the whole history, without the curves.
    pub(crate) linear: Vec<f32>,
    /// That regression's usual error with the neighbours that are present.
    pub(crate) errors: Vec<f32>,
}

/// The neighbours of an expectation over some rows.
pub(crate) struct Surroundings<'a, 'b> {
    pub(crate) values: &'b dyn Fn(usize) -> &'a [f32],
    pub(crate) calendar: &'b Calendar,
    /// For each row, a bit for each neighbour that is not to be used.
    pub(crate) absent: &'b [u64],
}

impl Expectation {
    /// Fits on the whole history, and once without each fold.
    pub(crate) fn fit(
        (at, channel): (usize, &Channel),
        neighbours: &[usize],
        training: &Training,
        effort: Effort,
    ) -> (Self, Vec<Self>) {
        let remembered = neighbours.len().min(effort.remembered);
        let inputs = Inputs::new(neighbours, remembered, &|other| {
            &training.tracks[other].values
        });
        let (level, levels) = LevelModel::fit(neighbours, &inputs, &training.tracks[at], training);
        let fitted = Curves::fit((at, channel), (&level, &levels), &inputs, training, effort);
        let (curves, folds) = match fitted {
            Some((whole, folds)) => (Some(whole), folds.into_iter().map(Some).collect()),
            None => (None, vec![None; FOLDS]),
        };
        let folds = levels
            .into_iter()
            .zip(folds)
            .map(|(level, curves)| Self { level, curves });
        (Self { level, curves }, folds.collect())
    }

    pub(crate) fn neighbours(&self) -> &[usize] {
        &self.level.neighbours
    }

    /// For each of some rows, a bit for each neighbour that is in the part of a hole that `useless` gives.
    pub(crate) fn absences<'a>(
        &self,
        tracks: &dyn Fn(usize) -> &'a Track,
        rows: usize,
        useless: impl Fn(&Range<usize>) -> Range<usize>,
    ) -> Vec<u64> {
        let mut absent = vec![0u64; rows];
        for (at, other) in self.neighbours().iter().enumerate() {
            for hole in &tracks(*other).holes {
                absent[useless(hole)]
                    .iter_mut()
                    .for_each(|absent| *absent |= 1 << at);
            }
        }
        absent
    }

    /// The expectation at every row. Only the `curved` rows, which must ascend, get more than the regression.
    pub(crate) fn estimate(&self, around: &Surroundings<'_, '_>, curved: &[usize]) -> Levels {
        let inputs = Inputs::new(self.neighbours(), self.level.remembered, around.values);
        let mut levels = self.level.estimate(&inputs, around);
        if let Some(curves) = &self.curves {
            let share = curves.ensemble.share;
            for (row, value) in
                curved
                    .iter()
                    .zip(curves.estimate(&self.level, &inputs, around, curved))
            {
                for level in [&mut levels.values[*row], &mut levels.lasting[*row]] {
                    *level = curves.within_limits(*level + share * (value - *level));
                }
            }
        }
        levels
    }

    /// The expectation over the history that it is learned from, without the neighbours that pass the test.
    pub(crate) fn estimate_apart(
        &self,
        is_absent: impl Fn(usize) -> bool,
        training: &Training,
        curved: &[usize],
    ) -> Levels {
        let bits = self.neighbours().iter().enumerate();
        let absent = bits
            .map(|(at, other)| u64::from(is_absent(*other)) << at)
            .sum();
        let around = Surroundings {
            values: &|other| &training.tracks[other].values,
            calendar: &training.calendar,
            absent: &vec![absent; training.calendar.rows()],
        };
        self.estimate(&around, curved)
    }

    /// Renumbers its neighbours and drops those that are gone. Returns by what factor its errors grow.
    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) -> f32 {
        let is_kept = |at: usize| map(self.level.neighbours[at]).is_some();
        if let Some(curves) = &mut self.curves
            && !(0..self.level.neighbours.len()).all(is_kept)
        {
            curves.keep(&self.level, is_kept);
        }
        self.level.rewire(map)
    }

    /// Folds in newer history that makes up this share of all rows.
    pub(crate) fn update(
        &mut self,
        (at, channel): (usize, &Channel),
        training: &Training,
        share: f64,
    ) {
        let values = |other: usize| &training.tracks[other].values[..];
        let inputs = Inputs::new(self.neighbours(), self.level.remembered, &values);
        if let Some(curves) = &mut self.curves {
            curves.update((at, channel), &self.level, &inputs, training, share);
        }
        self.level
            .update(&inputs, &training.tracks[at], &training.calendar, share);
    }

    pub(crate) fn is_sound(&self, size: Size) -> bool {
        self.level.is_sound(size)
            && self
                .curves
                .iter()
                .all(|curves| curves.is_sound(&self.level))
    }
}
