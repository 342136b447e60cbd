//! A twin: what was learned, and from what.

use std::path::Path;

use gemelo_series::plural;
use serde::{Deserialize, Serialize};

use crate::{Config, Error, History, World, twin_file};

/// A learned twin of a home, a building or a plant.
#[derive(Clone, Debug, PartialEq)]
pub struct Twin {
    pub(crate) provenance: Provenance,
    pub(crate) world: World,
}

/// What a twin was learned from. It holds no paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The number of files.
    pub files: usize,
    /// The number of readings.
    pub readings: usize,
    /// What was assumed or skipped in reading them.
    pub notes: Vec<String>,
}

impl Twin {
    /// Learns a twin. The same history and seed give the same twin on any number of threads.
    ///
    /// # Errors
    /// If the history is too short or too large, or nothing in it changes.
    pub fn learn(history: &History, config: &Config) -> Result<Self, Error> {
        Ok(Self { world: World::learn(history, &config.learn_options()?)?, provenance: Provenance::of(history) })
    }

    /// Opens a saved twin.
    ///
    /// # Errors
    /// If the file cannot be read, is not a twin, is damaged, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        twin_file::read(path.as_ref())
    }

    /// Saves the twin. A file that is already there stays whole until the new one is.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        twin_file::write(self, path.as_ref())
    }

    /// The model of the signals, which fills and forecasts them.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The zone that it was learned in, spelled for [`Config::timezone`], unless that is UTC.
    pub fn timezone(&self) -> Option<String> {
        let zone = self.world.timezone();
        let offset =
            || zone.to_fixed_offset().ok().filter(|offset| offset.seconds() != 0).map(|offset| offset.to_string());
        zone.iana_name().filter(|name| *name != "UTC").map(str::to_owned).or_else(offset)
    }

    /// What it was learned from.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }
}

impl Provenance {
    /// Sums up a history's sources, naming each assumption once.
    pub fn of(history: &History) -> Self {
        const MOST_NOTES: usize = 12;
        let mut notes: Vec<String> = Vec::new();
        for note in history.sources.iter().flat_map(|source| &source.notes).chain(&history.notes) {
            if !notes.contains(note) && notes.len() <= MOST_NOTES {
                notes.push(note.clone());
            }
        }
        if let Some(last) = notes.get_mut(MOST_NOTES) {
            *last = "and more; `gemelo inspect` lists everything".into();
        }
        let skipped: u64 =
            history.sources.iter().flat_map(|source| &source.skipped).map(|run| run.last_line - run.line + 1).sum();
        notes.extend(
            (skipped > 0)
                .then(|| format!("{} skipped; `gemelo inspect` says which and why", plural(skipped as usize, "line"))),
        );
        Self { files: history.sources.len(), readings: history.readings(), notes }
    }
}
