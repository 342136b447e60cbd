//! The stored form of expectations and ensembles. The fill and forecast parts hold both, so a change here is a change to each.

use gemelo_series::{frozen, stored};

use super::Gram;
use crate::expectation::{self, curves, level};
use crate::{data, ensemble, numeric};

pub(super) fn check_constants() {
    frozen! {
        expectation::MEMORIES => [3.0, 24.0],
        expectation::LONG_MEMORY => 150.0,
        curves::WIDEST_INPUT => 3.0,
        data::DAY_MARKS => 8,
    }
}

stored! {
    pub(super) struct Expectation for expectation::Expectation {
        pub(super) level: LevelModel,
        pub(super) curves: Option<Curves>,
    };
    pub(super) struct LevelModel for level::LevelModel {
        neighbours: Vec<usize>,
        remembered: usize,
        sums: [Gram; 2],
        penalty: f64,
    };
    pub(super) struct Curves for curves::Curves { base: Vec<f32>, ensemble: Ensemble, limits: [f32; 2] };

    pub(super) struct Ensemble for ensemble::Ensemble {
        members: Vec<Perceptron>,
        scale: f32,
        share: f32,
        optimism: f32,
    };
    struct Perceptron for numeric::Perceptron { inputs: usize, width: usize, weights: Vec<f32> };
}
