//! MQTT: a session with a broker, and what its topics and payloads mean.

mod payload;
mod session;

pub use payload::{command, is_reading, readings};
pub use session::{Broker, Message, Publisher, Session};
