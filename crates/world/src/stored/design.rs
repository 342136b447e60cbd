//! The stored form of what the owner decided.

use gemelo_series::stored;
use gemelo_series::stored::{Microseconds, Part, Period};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// The settings and changes of a twin, and the digests of what its models were learned from.
#[derive(Serialize, Deserialize)]
pub struct DesignPart {
    pub(super) design: Design,
    /// One for each channel.
    pub(super) digests: Vec<u64>,
    /// The roles that the owner gave. Version 1 has none.
    pub(super) roles: Vec<(String, Role)>,
}

impl Part for DesignPart {
    const NAME: &'static str = "design";
    const VERSION: u32 = 2;

    fn decode<'de, D: Deserializer<'de>>(version: u32, decoder: D) -> Result<Self, D::Error> {
        match version {
            1 => Deserialize::deserialize(decoder).map(|(design, digests)| Self {
                design,
                digests,
                roles: Vec::new(),
            }),
            2 => Self::deserialize(decoder),
            _ => Err(D::Error::custom("unknown version")),
        }
    }
}

stored! {
    pub(super) struct Design for crate::learn::Design {
        pub(super) seed: u64,
        pub(super) layers: Layers,
        pub(super) skipped: Vec<Period>,
        pub(super) inputs: Vec<String>,
        pub(super) removed: Vec<String>,
        pub(super) cuts: Vec<(String, String)>,
        pub(super) links: Vec<(String, String)>,
        pub(super) pinned: Vec<(String, Vec<f64>)>,
        pub(super) changes: Vec<Change>,
    } without [roles];
    pub(super) enum Role for gemelo_series::Role { Outside, Setpoint, Command, Sensor, Meter };
    pub(super) enum Layers for crate::Layers { All, Linear, Links, Trees, Paper };
    pub(super) enum Change for crate::Change {
        Removed { entity: String },
        BrokeDown { entity: String, held: String },
        Stuck { signal: String, value: String },
        Added { entity: String },
        Copied { entity: String, model: String },
        Replaced { old: String, new: String },
        Cut { a: String, b: String },
        Linked { from: String, to: String },
        StaleErrors { entities: String },
        Updated { rows: usize, end: Microseconds },
        LeftOutFaults { signals: String },
        LeftOutUnknown { signals: String },
        Shifted { signal: String, start: Microseconds, settled: Microseconds, offset: f64, doubt: f32 },
        Loosened { signal: String, start: Microseconds },
        Renewed { signal: String, start: Microseconds },
        Other(words: String),
    };
}
