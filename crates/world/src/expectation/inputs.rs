//! The series that an expectation reads.

use crate::data::Calendar;
use crate::numeric::{Regressor, memory};

/// The first few neighbours also take part through their recent means, over these many rows.
pub(crate) const MEMORIES: [f32; 2] = [3.0, 24.0];
/// The curves also see their means over this many rows. In the regression, those would fit the seasons by chance.
pub(crate) const LONG_MEMORY: f32 = 150.0;

pub(super) struct Inputs<'a> {
    values: Vec<&'a [f32]>,
    memories: Vec<Vec<f32>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(
        neighbours: &[usize],
        remembered: usize,
        values: &dyn Fn(usize) -> &'a [f32],
    ) -> Self {
        let values: Vec<&[f32]> = neighbours.iter().map(|other| values(*other)).collect();
        Self {
            memories: values[..remembered]
                .iter()
                .flat_map(|values| MEMORIES.map(|rows| memory(values, rows)))
                .collect(),
            values,
        }
    }

    pub(super) fn remembered(&self) -> usize {
        self.memories.len() / MEMORIES.len()
    }

    /// The neighbours, how far the memories of the first few lie from them, and the waves of the calendar.
    pub(super) fn regressors<'b>(&'b self, calendar: &'b Calendar) -> Vec<Regressor<'b>> {
        let recent = self.memories.iter().enumerate().map(|(at, memory)| {
            Regressor::level(memory, 0).minus(self.values[at / MEMORIES.len()], 0)
        });
        let levels = self.values.iter().map(|values| Regressor::level(values, 0));
        levels
            .chain(recent)
            .chain(calendar.waves.iter().map(|wave| Regressor::level(wave, 0)))
            .collect()
    }

    /// How far the long memory of each remembered neighbour lies from its value.
    pub(super) fn long_memories(&self) -> Vec<Vec<f32>> {
        let apart = |values: &&[f32]| {
            let mut means = memory(values, LONG_MEMORY);
            means
                .iter_mut()
                .zip(*values)
                .for_each(|(mean, value)| *mean -= value);
            means
        };
        self.values[..self.remembered()].iter().map(apart).collect()
    }
}
