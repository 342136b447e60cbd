//! The stored form of the models that find faults.

use gemelo_series::stored::Part;
use gemelo_series::{frozen, stored};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Gram;
use crate::faults::{gauge, limit, meter, norms, relation, step, watch};

/// For each channel, the relations that it keeps when healthy, and the limits of their errors.
#[derive(Serialize, Deserialize)]
pub struct WatchPart {
    pub(super) watches: Vec<Watch>,
    /// One for each channel. Version 1 has none.
    pub(super) norms: Vec<Norms>,
}

impl Part for WatchPart {
    const NAME: &'static str = "watch";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => Deserialize::deserialize(decoder).map(|watches| Self {
                watches,
                norms: Vec::new(),
            }),
            2 => Self::deserialize(decoder),
            _ => Err(D::Error::custom("unknown version")),
        }
    }

    fn check_constants() {
        frozen! {
            [gauge::BIAS, gauge::NOISE, gauge::SHIFT, gauge::STANDING] => [1, 2, 3, 5],
            gauge::ROWS => [1.0, 64.0, 12.0, 4.0, 32.0, 96.0],
            gauge::BASELINE_ROWS => 400.0,
            gauge::LARGEST_STATISTIC => 1e6,
            (step::SMOOTHING, step::HOLD_ROWS) => (3.0, 16),
            meter::IDLE_SHARE => 0.3,
        }
    }
}

stored! {
    pub(super) struct Watch for watch::Watch {
        quick: Relation,
        level: Relation,
        persistence: f32,
        limits: [Limit; 6],
        shares: [f32; 6],
        entity_limits: [Limit; 6],
        repeats: Limit,
        resting: Vec<f32>,
        longest_rest: f32,
        longest_hole: f32,
    } without [norms];
    pub(super) struct Norms for norms::Norms { resolution: f32, familiar: [f32; 2], step: f32, meter: Option<MeterNorms> };
    struct MeterNorms for meter::MeterNorms { usual: f64, scatter: Option<f32>, running: Option<f64> };
    struct Relation for relation::Relation {
        inputs: Vec<(usize, usize)>,
        sums: Gram,
        penalty: f64,
        weights: Vec<f32>,
        size: (f32, f32),
    };
    struct Limit for limit::Limit { usual: f32, spread: f32, least: f32, block: f32 };
}
