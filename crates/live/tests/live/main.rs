//! The live twin on a clock that the tests move, with devices that only take notes.
#![expect(clippy::unwrap_used, reason = "helpers of tests may fail the test")]

mod alarms;
mod clocks;
mod forecasts;
mod guard;
mod health;
mod learning;
mod months;
mod readings;
mod rig;
mod rooms;
mod twins;
