//! The stored form of the models that forecast.

use gemelo_series::stored::Part;
use gemelo_series::{frozen, stored};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::expectation::{self, Ensemble, Expectation};
use crate::forecast::linear::{self, past};
use crate::forecast::{self, conditional, view};

/// For each channel, a regression for each distance ahead, and its rivals.
#[derive(Default, Serialize, Deserialize)]
pub struct ForecastPart {
    pub(super) models: Vec<ForecastModel>,
    /// For each of the graph part's accuracies, the error of repeating earlier days. Version 1 has none.
    pub(super) baselines: Vec<Option<f64>>,
}

/// A channel in version 1 is its regressions alone.
impl From<LinearForecast> for ForecastModel {
    fn from(linear: LinearForecast) -> Self {
        Self {
            linear,
            rivals: None,
        }
    }
}

impl Part for ForecastPart {
    const NAME: &'static str = "forecast";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => Vec::<LinearForecast>::deserialize(decoder).map(|models| Self {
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
            past::WINDOWS => [2, 4, 8, 16, 32, 64, 168, 336, 1024],
            past::SHAPE_DAYS => [10.0, 1.0, 3.0, 30.0],
            past::SHAPE_WEEKS => 5.0,
            past::USUAL_CYCLE => 24,
            past::SHARED => 26,
            past::MOST_LEADERS => 4,
            view::OWN_INPUTS => 42,
            view::COMPANION_INPUTS => 4,
            view::WIDEST_INPUT => 4.0,
            view::LEARNED_PERIODS => 4,
            conditional::COVARIATE_INPUTS => 13,
        }
    }
}

stored! {
    pub(super) struct ForecastModel for forecast::ForecastModel { linear: LinearForecast, rivals: Option<Rivals> };
    struct Rivals for forecast::Rivals {
        companions: Vec<Option<usize>>,
        usual_change: f32,
        largest_step: f32,
        ensemble: Ensemble,
        conditional: Option<Conditional>,
        simulated_share: f32,
    };
    struct Conditional for conditional::Conditional {
        expectation: Expectation,
        optimism: f32,
        importances: Vec<f32>,
        ensemble: Ensemble,
    };

    pub(super) struct LinearForecast for linear::LinearForecast {
        leaders: Vec<usize>,
        shape: Vec<f32>,
        unrest: f32,
        heads: Vec<Head>,
    };
    struct Head for linear::Head { ahead: f32, weights: Vec<f32>, interval: [f32; 2] };
}
