//! Finding faults as errors of the twin, and telling the owner of each event once.
//!
//! Each channel has a `watch`: two regressions on its neighbours, and its `norms`. A `gauge` turns their errors into a
//! few statistics, each with a `limit` that was learned on held-out stretches, and a `step` that stays has a test of its
//! own. A `meter` is also held against its expectation, day by day, in a `ledger`. The `detector` takes one row at a
//! time; when a limit is passed, it asks which one signal, once ignored, makes the rest agree. What it finds, and what
//! each `rule` of the owner's does, are symptoms, which `incidents` gathers into alarms.

mod alarm;
mod detector;
pub(crate) mod gauge;
mod incidents;
mod ledger;
pub(crate) mod limit;
mod loose;
pub(crate) mod meter;
pub(crate) mod norms;
pub(crate) mod relation;
mod rule;
pub(crate) mod step;
pub(crate) mod watch;
mod wording;

pub use alarm::{Alarm, FaultKind, Tally};
pub use detector::{Assessment, Detector};
pub(crate) use detector::{Departure, departures};
pub use limit::FalseAlarms;
pub use rule::Rule;
pub(crate) use watch::{Watch, fit_watches};
