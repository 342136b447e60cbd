//! The stored form of the graph and the held-out errors.

use gemelo_series::stored;
use gemelo_series::stored::{Microseconds, Part};
use serde::{Deserialize, Serialize};

use crate::graph::drivers;

/// The entities, what drives each channel, and how well each signal was estimated.
#[derive(Serialize, Deserialize)]
pub struct GraphPart {
    pub(super) entities: Vec<Entity>,
    /// One for each channel.
    pub(super) drivers: Vec<Drivers>,
    pub(super) accuracy: Vec<Accuracy>,
    pub(super) held_out_from: Microseconds,
    pub(super) scored_horizon: Microseconds,
}

impl Part for GraphPart {
    const NAME: &'static str = "graph";
    const VERSION: u32 = 1;
}

stored! {
    pub(super) struct Entity for crate::Entity {
        name: String,
        signals: Vec<String>,
        correlation: Correlation,
        edges: Vec<Edge>,
    };
    enum Correlation for crate::Correlation { Pearson, Spearman, Kendall };
    struct Edge for crate::Edge { a: String, b: String, correlation: f32 };

    pub(super) struct Drivers for drivers::Drivers { mates: Vec<usize>, outside: Vec<Driver>, explained: f32 };
    struct Driver for drivers::Driver { channel: usize, gain: f32, delay: usize, is_link: bool, is_asked_for: bool };

    pub(super) struct Accuracy for crate::Accuracy {
        signal: String,
        points: Option<Score>,
        gaps: Option<Score>,
        outage: Option<Score>,
        forecast: Option<Score>,
    } without [free_run, outage_by_regression, forecast_by_repetition];
    pub(super) struct Score for crate::Score { error: f64, naive: f64 };
}
