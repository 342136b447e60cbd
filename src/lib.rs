//! A digital twin that builds itself from sensor history.
//!
//! [`read`] a history from files, [`Twin::learn`] a twin from it, and ask the twin what missing readings were and
//! what comes next. The `gemelo` command does nothing that this library cannot. This crate only names what the others
//! offer; a program that needs no live twin and no model files builds far sooner on `gemelo-twin` alone.
//!
//! ```
//! use gemelo::{Config, House, Twin};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let csv = folder.path().join("history.csv");
//! # let saved = folder.path().join("home.twin");
//! gemelo::write_history(&House::new(7, 0).history(), &csv)?;
//!
//! let config = Config::default();
//! let mut history = gemelo::read(&[csv], &config)?;
//! Twin::learn(&history, &config)?.save(&saved)?;
//!
//! let twin = Twin::open(&saved)?;
//! let tomorrow = twin.forecast(&history, "1d".parse()?)?;
//! assert_eq!(tomorrow.times.len(), 144);
//! assert!(twin.check(&history)?.alarms.is_empty());
//!
//! history.series.retain(|series| series.name != "kitchen/temperature");
//! let filled = twin.fill(&history)?;
//! assert!(filled.get("kitchen/temperature").is_some_and(|kitchen| kitchen.is_estimate(0)));
//! # Ok(())
//! # }
//! ```

pub use gemelo_codelets as codelets;
pub use gemelo_habits::{
    Action, Actuator, Agent, Behaviour, Choice, Habit, HabitError, HabitOptions, Location, Record,
    Sensed, Trial, Verdict, experiment,
};
pub use gemelo_house::{self as house, House};
pub use gemelo_ingest::{DateOrder, Decimal, Problem, ReadError, TimeUnit, limits};
pub use gemelo_models::{ModelFile, ModelHost};
pub use gemelo_perceive as perceive;
pub use gemelo_series::{
    Cause, Column, Datum, Frame, Grid, GridError, History, Kind, Period, Profile, Progress,
    Reading, Recording, Role, Sampling, Schema, Series, Signal, Skipped, Source, Span, SpanError,
    Time, UnknownName,
};
pub use gemelo_store::StoreError;
pub use gemelo_twin::{
    Amount, Caution, Config, DailyTotal, Error, Filter, FusionSummary, HabitSummary,
    InspectedSignal, Inspection, PerceiveOptions, Perceived, Provenance, SettingError,
    SignalSummary, Skip, Sources, Summary, Twin, Usage, automations_yaml, combined_plan, graphviz,
    habit_summaries, open_memory, perceive, read, save_memory, write_actions, write_estimates,
    write_events, write_file, write_history, write_labels, write_scores, write_wide,
};
pub use gemelo_world::{
    Accuracy, Alarm, Assessment, Candidate, Change, Changes, Check, Comparison, Correlation,
    Courses, Detector, Difference, Distillation, DomainModel, Edge, Edit, Effect, Entity,
    Estimated, Estimates, FalseAlarms, FaultKind, Form, Formula, FuseOptions, Fused, Influence,
    Layers, LearnOptions, Link, Member, Origins, Plan, Propagation, Repair, Reuse, Rule, Score,
    Simulator, Tally, Total, Unknown, WhatIf, World, WorldError,
};
pub use jiff::tz::TimeZone;

/// The live twin: readings come in; estimates, alarms and actions go out.
pub mod live {
    pub use gemelo_connect::{
        Alert, Announcement, Command, ConnectError, Device, Forecast, ForecastError, Sink,
    };
    pub use gemelo_live::{
        Controls, Counts, Decision, Entry, Given, Glimpse, Live, LiveError, ManualClock, Notice,
        Outcome, Outlook, Present, Prospect, Receipt, Reception, Replayed, Surroundings, backup,
    };
    pub use gemelo_store::{About, Extent, Folded, Misfits, Reader};
    pub use gemelo_twin::{LiveSettings, Secret};
}

/// The dashboard, its API, and the report.
pub mod web {
    pub use gemelo_web::{Site, SiteError, write_report, write_report_with_rules};
}

/// Runs the examples of the guides as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/codelets.md")]
struct Guides;
