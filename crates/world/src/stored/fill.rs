//! The stored form of the models that fill holes.

use gemelo_series::stored::Part;
use gemelo_series::{frozen, stored};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::expectation::{Expectation, LevelModel};
use super::{Gram, expectation};
use crate::fill::{copies, corrector, evidence};
use crate::linear::equation;
use crate::trees;

/// For each channel, its equation, its expectation and the trees that correct them.
#[derive(Default, Serialize, Deserialize)]
pub struct FillPart {
    pub(super) models: Vec<FillModel>,
    /// For each of the graph part's accuracies, the error of a plain regression. Version 1 has none.
    pub(super) baselines: Vec<Option<f64>>,
}

/// A channel in version 1, whose expectation is its level alone.
#[derive(Deserialize)]
pub(super) struct FillModelV1 {
    equation: EquationModel,
    level: LevelModel,
    watched: Vec<Option<usize>>,
    correctors: [Corrector; 2],
}

impl From<FillModelV1> for FillModel {
    fn from(old: FillModelV1) -> Self {
        Self {
            equation: old.equation,
            expectation: Expectation {
                level: old.level,
                curves: None,
            },
            watched: old.watched,
            correctors: old.correctors,
            copies: Vec::new(),
        }
    }
}

impl Part for FillPart {
    const NAME: &'static str = "fill";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => Vec::<FillModelV1>::deserialize(decoder).map(|models| Self {
                models: models.into_iter().map(Into::into).collect(),
                baselines: Vec::new(),
            }),
            2 => Self::deserialize(decoder),
            _ => Err(D::Error::custom("unknown version")),
        }
    }

    fn check_constants() {
        expectation::check_constants();
        frozen! {
            equation::NEAR_LAGS => 5,
            equation::LONGEST_DAY => 150,
            evidence::RIVALS => 7,
            evidence::LEVEL => 2,
            evidence::WATCHED => 10,
            evidence::HINTS => 7,
            evidence::CIRCUMSTANCES => 8,
            evidence::MOVES => 6,
            evidence::CLASS_DISTANCES => [1, 3, 8, 20, 64],
            corrector::FEATURES => 50,
            corrector::LEVERS => 15,
            corrector::ERROR_FLOOR => 0.1,
            corrector::REGIMES => [0..1, 1..5, 5..6],
        }
    }
}

stored! {
    pub(super) struct FillModel for crate::fill::FillModel {
        equation: EquationModel,
        expectation: Expectation,
        watched: Vec<Option<usize>>,
        correctors: [Corrector; 2],
        copies: Vec<Duplicate>,
    };
    struct Duplicate for copies::Duplicate { channel: usize, offset: f32, slope: f32, reach: f32 };

    struct EquationModel for equation::EquationModel {
        inputs: Vec<Input>,
        penalty: f64,
        weights: Vec<f32>,
        deviation: f32,
        sums: Gram,
    };
    struct Input for equation::Input { channel: usize, lag: usize, is_change: bool };

    struct Corrector for corrector::Corrector { classes: [Class; 6], forests: [[Forest; 2]; 3] };
    struct Class for corrector::Class {
        blend: [f32; 6],
        usual_error: f32,
        usual_unrest: f32,
        width: f32,
        shortfall: f32,
    };
    struct Forest for trees::Forest { trees: Vec<Tree> };
    struct Tree for trees::tree::Tree { splits: Vec<(u8, f32)>, leaves: Vec<f32>, lever: u8 };
}
