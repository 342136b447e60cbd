//! Format 1 of the twin's file, which held the whole world in one part, and its changes as sentences.
//!
//! Its pieces have the layouts of version 1 of today's parts. When a part gets a new version, this module keeps the
//! types of version 1 and converts them as that part's decoder does.

use gemelo_series::Time;
use gemelo_series::stored::{Microseconds, Period};
use serde::Deserialize;

use super::design::{Change, Design, Layers};
use super::simulator_v1::{ResponseV1, SimulatorPartV1};
use super::{
    DesignPart, FillPart, ForecastPart, FusionPart, GraphPart, SchemaPart, WatchPart, WorldParts,
    fill, forecast, graph, schema, simulator, watch,
};

/// The part `world` of a format 1 file.
#[derive(Deserialize)]
pub struct Format1World {
    schema: schema::Schema,
    design: DesignInWords,
    grid: schema::Grid,
    entities: Vec<graph::Entity>,
    accuracy: Vec<graph::Accuracy>,
    held_out_from: Microseconds,
    scored_horizon: Microseconds,
    rhythm: schema::Rhythm,
    channels: Vec<schema::Channel>,
    models: Vec<Model>,
    bridges: Vec<simulator::Bridge>,
}

/// The part `changes` of a format 1 file. The earliest files lack it.
#[derive(Default, Deserialize)]
pub struct Format1Changes(Vec<Change>);

#[derive(Deserialize)]
struct DesignInWords {
    seed: u64,
    layers: Layers,
    skipped: Vec<Period>,
    inputs: Vec<String>,
    removed: Vec<String>,
    cuts: Vec<(String, String)>,
    links: Vec<(String, String)>,
    pinned: Vec<(String, Vec<f64>)>,
    changes: Vec<String>,
}

#[derive(Deserialize)]
struct Model {
    drivers: graph::Drivers,
    fill: fill::FillModelV1,
    forecast: forecast::LinearForecast,
    watch: watch::Watch,
    response: ResponseV1,
    former: Option<ResponseV1>,
    digest: u64,
}

impl Format1World {
    /// Splits it into today's parts, with the `changes` and the `fusion` that were stored beside it.
    pub fn split(self, changes: Format1Changes, fusion: FusionPart) -> WorldParts {
        let mut parts = WorldParts {
            schema: SchemaPart {
                schema: self.schema,
                grid: self.grid,
                rhythm: self.rhythm,
                channels: self.channels,
                days_of_pausing: Vec::new(),
            },
            design: DesignPart {
                design: self.design.typed(changes),
                digests: Vec::new(),
                roles: Vec::new(),
            },
            graph: GraphPart {
                entities: self.entities,
                drivers: Vec::new(),
                accuracy: self.accuracy,
                held_out_from: self.held_out_from,
                scored_horizon: self.scored_horizon,
            },
            fill: FillPart::default(),
            forecast: ForecastPart::default(),
            simulator: SimulatorPartV1::default().into(),
            watch: WatchPart {
                watches: Vec::new(),
                norms: Vec::new(),
            },
            fusion,
        };
        parts.simulator.bridges = self.bridges;
        for model in self.models {
            parts.graph.drivers.push(model.drivers);
            parts.fill.models.push(model.fill.into());
            parts.forecast.models.push(model.forecast.into());
            parts.watch.watches.push(model.watch);
            parts.simulator.responses.push(model.response.into());
            parts
                .simulator
                .former_responses
                .push(model.former.map(Into::into));
            parts.design.digests.push(model.digest);
        }
        parts
    }
}

impl DesignInWords {
    fn typed(self, Format1Changes(mut changes): Format1Changes) -> Design {
        if changes.is_empty() {
            changes = self
                .changes
                .iter()
                .map(|words| change_from_words(words))
                .collect();
        }
        Design {
            seed: self.seed,
            layers: self.layers,
            skipped: self.skipped,
            inputs: self.inputs,
            removed: self.removed,
            cuts: self.cuts,
            links: self.links,
            pinned: self.pinned,
            changes,
        }
    }
}

/// The change that a sentence stands for. These are the words of the old files, whatever a change displays as today.
fn change_from_words(words: &str) -> Change {
    let one = |before: &str, after: &str| {
        Some(words.strip_prefix(before)?.strip_suffix(after)?.to_owned())
    };
    let two = |before: &str, between: &str, after: &str| {
        one(before, after)?
            .split_once(between)
            .map(|(first, second)| (first.to_owned(), second.to_owned()))
    };
    let updated = || {
        let (rows, end) = two(
            "updated with ",
            " up to ",
            "; held-out errors are from before",
        )?;
        let digits: String = rows.chars().filter(char::is_ascii_digit).collect();
        Some(Change::Updated {
            rows: digits.parse().ok()?,
            end: end.parse::<Time>().ok()?.0,
        })
    };
    let candidates = [
        two(
            "",
            " now responds like ",
            "; its fill and held-out errors are from before",
        )
        .map(|(entity, model)| Change::Copied { entity, model }),
        one("removed ", "").map(|entity| Change::Removed { entity }),
        two("broke ", " down, holding ", " still")
            .map(|(entity, held)| Change::BrokeDown { entity, held }),
        two("", " is stuck at ", "").map(|(signal, value)| Change::Stuck { signal, value }),
        one("added ", "").map(|entity| Change::Added { entity }),
        two("replaced ", " with ", "").map(|(old, new)| Change::Replaced { old, new }),
        two("cut ", " from ", "").map(|(a, b)| Change::Cut { a, b }),
        two("linked ", " to ", "").map(|(from, to)| Change::Linked { from, to }),
        one("held-out errors of ", " are from before that edit")
            .map(|entities| Change::StaleErrors { entities }),
        updated(),
        one(
            "the update left out readings that raised alarms (--accept learns them): ",
            "",
        )
        .map(|signals| Change::LeftOutFaults { signals }),
        one(
            "the update left out signals that the twin does not have: ",
            "",
        )
        .map(|signals| Change::LeftOutUnknown { signals }),
    ];
    candidates
        .into_iter()
        .flatten()
        .next()
        .unwrap_or_else(|| Change::Other(words.to_owned()))
}

#[cfg(test)]
mod tests {
    use gemelo_series::stored::Stored;

    use super::*;

    fn read(words: &str) -> crate::Change {
        change_from_words(words).restore().unwrap()
    }

    #[test]
    fn each_sentence_of_an_earlier_file_becomes_a_typed_change_with_the_same_words() {
        for words in [
            "removed living room",
            "broke boiler down, holding boiler/on and boiler/gas still",
            "hall/valve is stuck at open",
            "added attic",
            "hall now responds like attic; its fill and held-out errors are from before",
            "replaced hall with attic",
            "cut hall from attic",
            "linked hall to attic",
            "held-out errors of hall are from before that edit",
            "updated with 1,008 rows up to 2026-02-01T00:00:00Z; held-out errors are from before",
            "the update left out signals that the twin does not have: attic/t",
        ] {
            let change = read(words);
            assert!(!matches!(change, crate::Change::Other(_)), "{words}");
            assert_eq!(change.to_string(), words);
        }
    }

    #[test]
    fn a_sentence_that_names_a_flag_of_the_command_is_understood() {
        let change =
            read("the update left out readings that raised alarms (--accept learns them): hall/t");
        assert_eq!(
            change,
            crate::Change::LeftOutFaults {
                signals: "hall/t".into()
            }
        );
    }
}
