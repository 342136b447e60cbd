//! The learned twin.

use std::collections::HashMap;

use gemelo_series::{Grid, Period, Schema, Span, Time, UnknownName};
use jiff::tz::TimeZone;

use crate::bridge::Bridge;
use crate::data::{Channel, Rhythm};
use crate::learn::Design;
use crate::model::Model;
use crate::{Accuracy, Change, Entity};

/// A learned model of a system's signals.
#[derive(Clone, Debug, PartialEq)]
pub struct World {
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    pub(crate) grid: Grid,
    pub(crate) entities: Vec<Entity>,
    pub(crate) accuracy: Vec<Accuracy>,
    pub(crate) held_out_from: Time,
    pub(crate) scored_horizon: Span,
    /// The length of the held-out free runs. 0 for a twin from before those were measured.
    pub(crate) free_run_rows: usize,
    pub(crate) rhythm: Rhythm,
    pub(crate) channels: Vec<Channel>,
    /// One for each channel.
    pub(crate) models: Vec<Model>,
    pub(crate) bridges: Vec<Bridge>,
    pub(crate) fusion: Vec<crate::Fused>,
}

impl World {
    /// Its signals and step, and what was assumed about them.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The rows that it learned from.
    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// The zone whose clock it lives by.
    pub fn timezone(&self) -> TimeZone {
        self.rhythm.zone()
    }

    /// Its entities, each with its own graph.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// The held-out errors of each signal that changes.
    pub fn accuracy(&self) -> &[Accuracy] {
        &self.accuracy
    }

    /// The start of the stretch on which [`World::accuracy`] was measured.
    pub fn held_out_from(&self) -> Time {
        self.held_out_from
    }

    /// How far ahead the forecasts in [`World::accuracy`] looked.
    pub fn scored_horizon(&self) -> Span {
        self.scored_horizon
    }

    /// How long the free runs in [`World::accuracy`] were, unless the twin was learned before those were measured.
    pub fn free_run_horizon(&self) -> Option<Span> {
        (self.free_run_rows > 0).then(|| self.schema.step * self.free_run_rows as i64)
    }

    /// The edits, updates and accepted alarms since it was first learned, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.design.changes
    }

    /// The periods that it does not learn from.
    pub fn skipped(&self) -> &[Period] {
        &self.design.skipped
    }

    /// The signals that were declared as set from outside.
    pub fn inputs(&self) -> &[String] {
        &self.design.inputs
    }

    pub(crate) fn find_entity(&self, name: &str) -> Result<usize, UnknownName> {
        UnknownName::find(
            "entity",
            name,
            self.entities.iter().map(|entity| entity.name.as_str()),
        )
    }

    /// For each channel, the position of its entity.
    pub(crate) fn entity_numbers(&self) -> Vec<usize> {
        let numbers: HashMap<&str, usize> = self
            .entities
            .iter()
            .map(|entity| entity.name.as_str())
            .zip(0..)
            .collect();
        self.channels
            .iter()
            .map(|channel| numbers[self.schema.signals[channel.signal].entity.as_str()])
            .collect()
    }

    /// For each channel, the value at which a breakdown holds it, if one does.
    pub(crate) fn pinned(&self) -> Vec<Option<f64>> {
        let pin = |channel: &Channel| {
            let name = &self.schema.signals[channel.signal].name;
            self.design
                .pinned
                .iter()
                .find(|(pinned, _)| pinned == name)
                .map(|(_, parts)| parts[channel.part])
        };
        self.channels.iter().map(pin).collect()
    }
}
