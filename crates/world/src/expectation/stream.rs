//! An expectation one row at a time, for a detector.

use super::Expectation;
use super::inputs::{LONG_MEMORY, MEMORIES};
use crate::data::Calendar;
use crate::numeric::{dot, narrowed};

/// It gives what [`Levels::lasting`](super::Levels::lasting) does with every neighbour present.
pub(crate) struct Stream<'a> {
    expectation: &'a Expectation,
    weights: Vec<f32>,
    /// For each remembered neighbour, its means over [`MEMORIES`] and over [`LONG_MEMORY`]. Empty before the first row.
    means: Vec<[f32; 3]>,
    inputs: Vec<f32>,
}

impl<'a> Stream<'a> {
    pub(crate) fn of(expectation: &'a Expectation) -> Self {
        Self {
            expectation,
            weights: narrowed(expectation.level.lasting_fit()),
            means: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// The expectation at a row of a calendar, given each channel's value there.
    pub(crate) fn next(
        &mut self,
        value: impl Fn(usize) -> f32,
        calendar: &Calendar,
        row: usize,
    ) -> f32 {
        let level = &self.expectation.level;
        let inputs = &mut self.inputs;
        inputs.clear();
        inputs.extend(level.neighbours.iter().map(|other| value(*other)));
        if self.means.is_empty() {
            self.means
                .extend(inputs[..level.remembered].iter().map(|value| [*value; 3]));
        }
        for (at, means) in self.means.iter_mut().enumerate() {
            let value = inputs[at];
            for (mean, rows) in means
                .iter_mut()
                .zip([MEMORIES[0], MEMORIES[1], LONG_MEMORY])
            {
                *mean += (value - *mean) / rows;
            }
            inputs.extend([means[0] - value, means[1] - value]);
        }
        inputs.extend(calendar.waves.iter().map(|wave| wave[row]));
        let linear = self.weights[0] + dot(&self.weights[1..], inputs);
        let Some(curves) = &self.expectation.curves else {
            return linear;
        };
        for (at, means) in self.means.iter().enumerate() {
            inputs.push(means[2] - inputs[at]);
        }
        let curved = curves.estimate_one(inputs, calendar, row);
        curves.within_limits(linear + curves.ensemble.share * (curved - linear))
    }
}
