//! The live twin: readings come in; estimates, alarms and actions go out.
//!
//! ```text
//! sources ──► intake ──► store ──► journal ──► estimator ───────────────────► sinks
//! (MQTT, Home Assistant,  │                 ├► detector ──► incidents ──────► (MQTT, Home Assistant,
//!  cameras, replay, API)  ├► learner        └► habits ──► guard ─► dispatch ─► a webhook)
//!                         └► housekeeper
//! ```
//!
//! Each part owns its state and is handed the others that it needs; [`Live`] puts them together. The estimator, the
//! detector, the habits, the learner and the housekeeper are codelets on a node of its own, and use the same models as
//! the commands on files. The clock and the devices can be handed in, as [`Surroundings`].

mod backup;
mod board;
mod clock;
mod connections;
mod error;
mod estimator;
mod follower;
mod forecasts;
mod guard;
mod handle;
mod health;
mod housekeeper;
mod incidents;
mod intake;
mod learner;
mod outlook;
mod replay;
mod start;
mod storage;
mod tasks;
mod twins;
mod wiring;

pub use backup::backup;
pub use clock::ManualClock;
pub use connections::camera::Glimpse;
pub use error::LiveError;
pub use estimator::Present;
pub use forecasts::Reception;
pub use guard::{Controls, Entry, Outcome};
pub use handle::{Counts, Live};
pub use incidents::{Decision, Notice};
pub use intake::Receipt;
pub use outlook::{Given, Outlook, Prospect};
pub use replay::Replayed;
pub use start::Surroundings;
