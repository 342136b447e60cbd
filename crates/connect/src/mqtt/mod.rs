//! MQTT: a session with a broker, what its topics and payloads mean, and the source and sink on it.

mod backlog;
mod payload;
mod session;
mod sink;
mod source;

pub use payload::{Decoder, command, forecast, is_reading};
pub use session::Broker;
pub use source::MqttSource;

/// Where the twin says whether it is `online` or `offline`.
pub const STATUS_TOPIC: &str = "gemelo/$status";
/// Where the owner pauses the twin with `ON`, and lets it go on with `OFF`.
pub const PAUSE_TOPIC: &str = "gemelo/$paused/set";
/// With a signal's name after it, where others send their forecasts of that signal.
pub const FORECAST_TOPICS: &str = "gemelo/$given/";

/// Where a signal's value is published. Wildcards cannot be part of a topic.
pub fn value_topic(signal: &str) -> String {
    format!("gemelo/{}", signal.replace(['#', '+'], "_"))
}
