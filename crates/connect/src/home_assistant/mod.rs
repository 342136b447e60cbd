//! Home Assistant's WebSocket API, and what its states mean.

mod client;
mod home;

pub use client::{Client, Hub};
pub use home::{Home, Registered};
