//! The forecasts that a home has: in its entities' attributes, and behind its services.

mod attributes;
mod services;

pub(super) use attributes::carried;
pub(super) use services::{Provider, keep_asking};
