//! Decision trees, and the evolution strategy that chooses which codelets they are wired to.

mod evolution;
mod grow;
mod tree;
mod wiring;

pub(crate) use evolution::{Strategy, evolve};
pub(crate) use grow::{Column, Growth, MOST_ROWS, Split, Tally, UNKNOWN, grow};
pub(crate) use tree::{Node, Tree};
pub(crate) use wiring::{Examples, FOLDS, wire};
