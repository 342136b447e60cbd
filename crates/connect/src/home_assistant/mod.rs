//! Home Assistant's WebSocket API, what its states mean, and the source and sink on it.

mod client;
mod forecasts;
mod home;
mod names;
mod sink;
mod source;

pub use client::{Client, Hub};
pub use home::{Home, Registered};
pub use source::HubSource;
