//! Whether the parts of a twin that was read from a file fit together.
//!
//! A checksum tells a damaged file, but not one that was made up. Each type that is saved has an `is_sound`, which checks what
//! its other methods take for granted.

use crate::{Change, World};

/// What every model of a world must agree with.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) channels: usize,
    /// The waves of the calendar.
    pub(crate) waves: usize,
    /// The slots of a day in a timetable.
    pub(crate) slots: usize,
}

impl Size {
    pub(crate) fn has(self, channels: impl IntoIterator<Item = usize>) -> bool {
        channels.into_iter().all(|channel| channel < self.channels)
    }
}

impl World {
    /// Whether it can answer without fault. Ask this of one that was read, and before one is stored.
    pub fn is_sound(&self) -> bool {
        let signals = &self.schema.signals;
        let size = Size {
            channels: self.channels.len(),
            waves: 2 * self.rhythm.harmonics.min(99),
            slots: self.rhythm.slots(),
        };
        let parts = signals
            .iter()
            .enumerate()
            .flat_map(|(at, signal)| (0..signal.channels()).map(move |part| (at, part)));
        let is_pinned_whole = |(name, parts): &(String, Vec<f64>)| {
            self.schema
                .find(name)
                .is_ok_and(|at| signals[at].channels() == parts.len())
        };
        let entities: std::collections::HashSet<&String> =
            self.entities.iter().map(|entity| &entity.name).collect();
        self.schema.is_sound()
            && self.rhythm.is_sound(self.schema.step)
            && (self.grid.step == self.schema.step
                && (1..1 << 48).contains(&self.grid.rows)
                && self.grid.start.is_sound()
                && self.grid.end().is_sound())
            && (0.0..=1e3).contains(&self.scored_horizon.ratio(self.schema.step))
            && self.free_run_rows <= 1000
            && signals
                .iter()
                .all(|signal| entities.contains(&signal.entity))
            && self.design.pinned.iter().all(is_pinned_whole)
            && self.design.changes.iter().all(Change::is_sound)
            && (size.channels > 0 && self.models.len() == size.channels)
            && self
                .channels
                .iter()
                .map(|channel| (channel.signal, channel.part))
                .eq(parts)
            && self.channels.iter().all(|channel| channel.is_sound())
            && self
                .models
                .iter()
                .enumerate()
                .all(|(at, model)| model.is_sound(at, size))
            && self.bridges.iter().all(|bridge| bridge.is_sound(size))
            && self.fusion.iter().all(|fused| fused.is_sound())
    }
}
