//! A few small networks that together correct a linear estimate. The expectation and the forecasts both use them.
//!
//! Each member first learns without one stretch of the history, so every row has an estimate from a network that did
//! not see it. Those estimates say how much of the correction to believe, and calibrate the intervals. The members then
//! finish on the whole history, with more weight on its end.

mod effort;
mod fit;

pub(crate) use effort::Effort;
pub(crate) use fit::{Example, Fit, Lessons, Manner};

use crate::numeric::Perceptron;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ensemble {
    /// Empty if they did not help.
    pub(crate) members: Vec<Perceptron>,
    /// What the members' mean output is multiplied by to give the correction.
    pub(crate) scale: f32,
    /// The share of that correction which held on rows that the members had not seen.
    pub(crate) share: f32,
    /// By what factor the errors on such rows exceed those on the rows that were learned.
    pub(crate) optimism: f32,
}

/// One that corrects nothing.
impl Default for Ensemble {
    fn default() -> Self {
        Self {
            members: Vec::new(),
            scale: 0.0,
            share: 0.0,
            optimism: 1.0,
        }
    }
}

impl Ensemble {
    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The whole correction for each of the `rows` of a table.
    pub(crate) fn corrections(&self, table: &[f32], rows: usize) -> Vec<f32> {
        let mut corrections = vec![0.0; rows];
        let weight = self.scale / self.members.len() as f32;
        for member in &self.members {
            member.predict(table, |row, output| corrections[row] += weight * output);
        }
        corrections
    }

    pub(crate) fn is_sound(&self, inputs: usize) -> bool {
        self.members.iter().all(|member| member.is_sound(inputs))
            && self.scale.is_finite()
            && (0.0..=1.0).contains(&self.share)
            && self.optimism >= 1.0
    }
}
