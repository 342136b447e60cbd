//! The protocols of the live twin: MQTT, Home Assistant and webhooks.
//!
//! A [`Source`] gives readings and each [`Forecast`] to an [`Inlet`], and a [`Sink`] takes commands, estimates and alarms.
//! [`keep_following`] connects a source again whenever it fails.

mod error;
mod forecast;
pub mod home_assistant;
pub mod mqtt;
mod sink;
mod source;
mod text;
mod webhook;

pub use error::ConnectError;
pub use forecast::{Forecast, ForecastError, OWN_SIGNAL};
pub use sink::{Alert, Announcement, Command, Device, Sink};
pub use source::{Description, Event, Inlet, LONGEST_DELAY, Source, keep_following};
pub use webhook::post;
