//! The stored form of the signals, their channels and the calendar.

use gemelo_series::stored;
use gemelo_series::stored::{Microseconds, Part, Signal};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::data;

/// The signals, the rows that were learned from, and how both become the numbers that models see.
#[derive(Serialize, Deserialize)]
pub struct SchemaPart {
    pub(super) schema: Schema,
    pub(super) grid: Grid,
    pub(super) rhythm: Rhythm,
    pub(super) channels: Vec<Channel>,
    /// For each channel, the rows in a day if it pauses at night. Version 1 has none.
    pub(super) days_of_pausing: Vec<Option<usize>>,
}

impl Part for SchemaPart {
    const NAME: &'static str = "schema";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => Deserialize::deserialize(decoder).map(|(schema, grid, rhythm, channels)| Self {
                schema,
                grid,
                rhythm,
                channels,
                days_of_pausing: Vec::new(),
            }),
            2 => Self::deserialize(decoder),
            _ => Err(D::Error::custom("unknown version")),
        }
    }
}

stored! {
    pub(super) struct Schema for gemelo_series::Schema {
        signals: Vec<Signal>,
        step: Microseconds,
        longest_silence: Microseconds,
        notes: Vec<String>,
    };
    pub(super) struct Grid for gemelo_series::Grid { start: Microseconds, step: Microseconds, rows: usize };
    pub(super) struct Rhythm for data::Rhythm {
        zone: String,
        offset: i32,
        harmonics: usize,
        day: Option<usize>,
        has_weeks: bool,
    };
    pub(super) struct Channel for data::Channel {
        signal: usize,
        part: usize,
        mean: f64,
        deviation: f64,
        seen: (f64, f64),
        plausible: (f64, f64),
        bounds: (f64, f64),
        is_share: bool,
        is_count: bool,
        is_averaged: bool,
    } without [day_of_pausing];
}
