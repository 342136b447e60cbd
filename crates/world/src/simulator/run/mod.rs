//! Rolling responses forward, sixteen runs side by side.
//!
//! A `node` is a response made ready to run, and a `pass` steps all nodes through one row. `simulation` continues a
//! history with them. `replay` runs them through stretches of the history instead, and `gradient` walks back along such
//! a run.

mod gradient;
mod memory;
mod node;
mod pass;
mod replay;
mod simulation;
#[cfg(test)]
mod tests;

pub(super) use gradient::{Gradient, backward};
pub(super) use node::Node;
pub(super) use pass::Luck;
pub(super) use replay::{Batch, Replay, Silence, Tape};
pub(crate) use simulation::{Course, Forced, Simulation};
