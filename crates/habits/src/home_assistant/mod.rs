//! What Home Assistant's names mean, and habits as its automations.

mod automation;
mod entity;

pub use automation::automations;
pub use entity::{Entity, ServiceCall};
