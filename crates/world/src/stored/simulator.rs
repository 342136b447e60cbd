//! The stored form of the responses and the link models.

use gemelo_series::stored::Part;
use gemelo_series::{frozen, stored};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Gram;
use super::design::Role;
use super::graph::Score;
use super::simulator_v1::SimulatorPartV1;
use crate::bridge::{self, adaptation};
use crate::simulator::model::{self, companion, network};

/// How each channel responds to its causes, how good that is, and the networks that fill a silent entity.
#[derive(Serialize, Deserialize)]
pub struct SimulatorPart {
    /// One for each channel.
    pub(super) responses: Vec<Response>,
    /// For each channel, the response that an edit replaced.
    pub(super) former_responses: Vec<Option<Response>>,
    pub(super) bridges: Vec<Bridge>,
    /// The length of the held-out runs, and their errors in the order of the graph's `accuracy`.
    pub(super) free_run_rows: usize,
    pub(super) free_run_scores: Vec<Option<Score>>,
    /// Whether it was read from version 1, and so has yet to take its roles and links from the other parts.
    #[serde(skip)]
    pub(super) is_from_version_1: bool,
}

impl Part for SimulatorPart {
    const NAME: &'static str = "simulator";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => SimulatorPartV1::deserialize(decoder).map(Self::from),
            2 => Self::deserialize(decoder),
            _ => Err(D::Error::custom("unknown version")),
        }
    }

    fn check_constants() {
        frozen! {
            model::MEMORIES => [4.0, 16.0, 64.0, 256.0],
            model::GROUP => 7,
            network::MESSAGE => 4,
            network::HIDDEN => 8,
            network::EXTRAS => 3,
            crate::data::MOST_SLOTS => 96,
            bridge::LAGS => [0, 1, 3, 8],
            bridge::network::INPUTS => 6,
            bridge::network::LATENT => 6,
        }
    }
}

stored! {
    pub(super) struct Response for model::Response {
        pub(super) role: Role,
        pub(super) causes: Vec<Cause>,
        pub(super) law: Law,
        pub(super) rank: f32,
        pub(super) sums: Gram,
        pub(super) penalty: f64,
        pub(super) fit: Vec<f32>,
        pub(super) noise: f32,
        pub(super) leak: f32,
        pub(super) routine: Option<Timetable>,
        pub(super) holds: Vec<Hold>,
        pub(super) draws: Vec<Draw>,
        pub(super) network: Option<Network>,
        pub(super) companions: Vec<Companion>,
        pub(super) uses: Vec<Use>,
        pub(super) half_width: f32,
        pub(super) off_routine: f32,
    };
    // Version 1 reads these too. It has neither the last law nor the last three bends.
    pub(super) enum Law for model::Law { Change, Switch, Held, Level };
    pub(super) struct Cause for model::Cause { tap: Tap, bend: Bend, is_immediate: bool };
    struct Tap for model::Tap { channel: usize, scale: f32, offset: f32 };
    enum Bend for model::Bend { None, Above(level: f32), Times(factor: Tap), ShortOf(setpoint: Tap), Routine, Slow };

    pub(super) struct Timetable for crate::data::Timetable { kinds: [u8; 7], slots: usize, values: Vec<f32> };
    enum Side for gemelo_series::Side { Floor, Ceiling };
    pub(super) struct Hold for model::Hold { setpoint: Tap, side: Side, gain: f32, capacity: f32 };
    pub(super) struct Draw for model::Draw { channel: usize, side: Side, weight: f32 };
    pub(super) struct Network for network::Network {
        routes: Vec<Route>,
        messages: usize,
        inner: Vec<f32>,
        outer: Vec<f32>,
        timetable: Option<Timetable>,
    };
    enum Route for network::Route { Linear, Hidden, Message(number: usize) };
    pub(super) struct Companion for model::Companion { leader: usize, points: Vec<Point> };
    struct Point for companion::Point { leader: f32, mean: f32, deviation: f32 };
    pub(super) struct Use for model::Use { channel: usize, strength: f32, delay: usize, is_link: bool };

    pub(super) struct Bridge for bridge::Bridge {
        source: Adapted,
        targets: Vec<usize>,
        profile: Profile,
        weights: Vec<f32>,
        shares: Vec<f32>,
        error_removed: f32,
    };
    struct Adapted for adaptation::Adapted { nodes: Vec<Vec<(usize, f32)>>, adjacency: Vec<Vec<f32>> };
    enum Profile for bridge::network::Profile { Default, Paper };
}
