//! The world twin: how the signals of a system depend on each other, and the answers that follow.
//!
//! [`World::learn`] finds entities and links in a history and fits the models behind [`World::fill`],
//! [`World::forecast`], [`World::whatif`] and [`World::check`].
//! [`World::edit`], [`World::update`], [`World::relearn`], [`World::restructure`] and [`World::accept`] make a
//! changed twin.
//! Everything here is synchronous and seeded, does no I/O, and gives the same result on any number of threads.

mod accept;
mod accuracy;
mod answers;
mod bridge;
mod change;
mod comparison;
mod data;
mod edit;
mod ensemble;
mod error;
mod estimates;
mod expectation;
mod faults;
mod fill;
mod forecast;
mod fusion;
mod graph;
mod learn;
mod linear;
mod model;
mod numeric;
mod simulator;
mod soundness;
pub mod stored;
mod trees;
mod world;

pub use accuracy::{Accuracy, Score};
pub use answers::{Check, Courses, Effect, Plan, Repair, Simulator, Total, Unknown, WhatIf};
pub use change::Change;
pub use comparison::{Changes, Comparison, Difference};
pub use edit::Edit;
pub use error::WorldError;
pub use estimates::{Estimated, Estimates};
pub use faults::{Alarm, Assessment, Detector, FalseAlarms, FaultKind, Rule, Tally};
pub use fill::Form;
pub use forecast::Origins;
pub use fusion::{Candidate, Distillation, DomainModel, Formula, FuseOptions, Fused, Member};
pub use graph::{Correlation, Edge, Entity, Influence, Link};
pub use learn::{Layers, LearnOptions, Reuse};
pub use linear::Propagation;
pub use world::World;

// The types of other crates that this one's signatures name.
pub use gemelo_series::{
    Frame, Grid, GridError, History, Kind, Period, Progress, Role, Schema, Span, Time, UnknownName,
};
pub use jiff::tz::TimeZone;
