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
mod error;
mod graphviz;
mod inspection;
mod library;
mod output;
mod overrides;
mod twin;
mod twin_file;

use std::path::Path;

pub use config::{Config, Skip};
pub use error::Error;
pub use gemelo_habits::{
    Action, Actuator, Agent, Behaviour, Choice, Habit, HabitError, Location, Profile, Record, Trial, Verdict,
    experiment,
};
pub use gemelo_house::{self as house, House};
pub use gemelo_ingest::{DateOrder, Decimal, Problem, ReadError, TimeUnit, limits};
pub use gemelo_series::{
    Cause, Column, Frame, Grid, History, Kind, Period, Progress, Recording, Sampling, Schema, Series, Signal, Skipped,
    Source, Span, Time,
};
pub use gemelo_world::*;
pub use graphviz::graphviz;
pub use inspection::{InspectedSignal, Inspection};
pub use output::{
    automations_yaml, write_actions, write_estimates, write_file, write_history, write_scores, write_states,
};
pub use twin::{Provenance, Twin};

/// Reads files and folders into one history, and applies the configuration's overrides. `-` is standard input.
///
/// # Errors
/// If a file cannot be read or is ambiguous, or the configuration is wrong.
pub fn read(paths: &[impl AsRef<Path>], config: &Config) -> Result<History, Error> {
    let mut history = gemelo_ingest::read(paths, &config.read_options()?)?;
    overrides::apply(config, &mut history)?;
    Ok(history)
}
