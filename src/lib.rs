//! A digital twin that builds itself from sensor history.
//!
//! [`read`] a history from files, [`Twin::learn`] a twin from it, and ask the twin what missing readings were and
//! what comes next. The `gemelo` command does nothing that this library cannot.
//!
//! ```
//! use gemelo::{Config, Form, House, Origins, Twin};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let (csv, saved) = (folder.path().join("history.csv"), folder.path().join("home.twin"));
//! gemelo::write_history(&House::new(7, 0).history(), &csv)?;
//!
//! let config = Config::default();
//! let mut history = gemelo::read(&[csv], &config)?;
//! Twin::learn(&history, &config)?.save(&saved)?;
//!
//! let twin = Twin::open(&saved)?;
//! let tomorrow = twin.world().forecast(&history, "1d".parse()?, Origins::End)?;
//! assert_eq!(tomorrow.times.len(), 144);
//!
//! history.series.retain(|series| series.name != "kitchen/temperature");
//! let filled = twin.world().fill(&history, Form::Whole, &config.progress)?;
//! assert!(filled.get("kitchen/temperature").is_some_and(|kitchen| kitchen.is_estimate(0)));
//! # Ok(())
//! # }
//! ```

mod config;
mod container;
mod error;
mod graphviz;
mod inspection;
mod library;
pub mod live;
mod model_file;
mod output;
mod overrides;
mod perception;
mod summary;
mod twin;
pub mod web;

use std::path::Path;

use gemelo_store::Reader;

pub use config::{Config, Skip};
pub use error::Error;
pub use gemelo_codelets as codelets;
pub use gemelo_habits::{
    Action, Actuator, Agent, Behaviour, Choice, Habit, HabitError, Location, Record, Trial, Verdict, experiment,
};
pub use gemelo_house::{self as house, House};
pub use gemelo_ingest::{DateOrder, Decimal, Problem, ReadError, TimeUnit, limits};
pub use gemelo_perceive as perceive;
pub use gemelo_series::{
    Cause, Column, Datum, Frame, Grid, History, Kind, Period, Profile, Progress, Reading, Recording, Sampling, Schema,
    Series, Signal, Skipped, Source, Span, Time,
};
pub use gemelo_world::*;
pub use graphviz::graphviz;
pub use inspection::{InspectedSignal, Inspection};
pub use model_file::{ModelFile, ModelHost};
pub use output::{
    automations_yaml, write_actions, write_estimates, write_events, write_file, write_history, write_labels,
    write_scores, write_wide,
};
pub use perception::{PerceiveOptions, Perceived, Sources, open_memory, perceive, save_memory};
pub use summary::habit_summaries;
pub use twin::{Provenance, Twin};

/// Reads files and folders into one history, and applies the configuration's overrides. `-` is standard input.
/// A live twin's data folder is a history too. Sound, video and pictures become the signals that [`perceive()`] gives.
///
/// # Errors
/// If a file cannot be read or is ambiguous, or the configuration is wrong.
pub fn read(paths: &[impl AsRef<Path>], config: &Config) -> Result<History, Error> {
    let is_media = |path: &&Path| perceive::Media::named(path).map_or(true, |media| media.is_recognised());
    let (media, tables): (Vec<&Path>, Vec<&Path>) = paths.iter().map(AsRef::as_ref).partition(is_media);
    let (stores, tables): (Vec<&Path>, Vec<&Path>) = tables.into_iter().partition(|path| Reader::find(path).is_some());
    let mut history =
        if tables.is_empty() { History::default() } else { gemelo_ingest::read(&tables, &config.read_options()?)? };
    let always = Period { start: Time(i64::MIN), end: Time(i64::MAX) };
    let mut others: Vec<History> = stores
        .into_iter()
        .filter_map(Reader::find)
        .map(|file| Reader::open(&file)?.history(always))
        .collect::<Result<_, _>>()?;
    if !media.is_empty() {
        others.push(perceive(&media, &PerceiveOptions::default(), config)?.history);
        history
            .notes
            .extend(config.start.is_none().then(|| "media are timed from 1970-01-01 (--start changes this)".into()));
    }
    for seen in others {
        if let Some(twice) = seen.series.iter().find(|series| history.get(&series.name).is_some()) {
            return Err(Error::Config(format!(
                "`{}` comes from a store or media and from another source; `gemelo convert` each to a table first",
                twice.name
            )));
        }
        history.series.extend(seen.series);
        history.sources.extend(seen.sources);
        history.notes.extend(seen.notes);
    }
    overrides::apply(config, &mut history)?;
    Ok(history)
}

/// Runs the examples of the guides as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/codelets.md")]
struct Guides;
