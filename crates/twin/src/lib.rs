//! A [`Twin`] with its verbs, its settings, its file and its tables. It needs no runtime and no network.
//!
//! [`read`] a history from files, [`Twin::learn`] a twin from it, and ask the twin what missing readings were, what
//! comes next and what is broken. The `write_` functions put its answers into CSV or Parquet files.

mod answers;
mod cautions;
mod error;
mod file;
mod given;
mod graphviz;
mod inspection;
mod learning;
mod library;
mod perception;
mod plan;
mod provenance;
mod reading;
mod settings;
mod summary;
mod tables;
mod twin;
mod usage;

pub use cautions::Caution;
pub use error::{Error, SettingError};
pub use file::{open_memory, save_memory, write_file};
pub use graphviz::graphviz;
pub use inspection::{InspectedSignal, Inspection};
pub use perception::{PerceiveOptions, Perceived, Sources, perceive};
pub use plan::combined_plan;
pub use provenance::Provenance;
pub use reading::read;
pub use settings::{Config, Filter, LiveSettings, Secret, Skip};
pub use summary::{FusionSummary, HabitSummary, SignalSummary, Summary, habit_summaries};
pub use tables::{
    automations_yaml, write_actions, write_estimates, write_events, write_history, write_labels,
    write_scores, write_wide,
};
pub use twin::Twin;
pub use usage::{Amount, DailyTotal, Usage};
