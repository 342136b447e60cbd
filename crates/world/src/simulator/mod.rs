//! The simulator: what follows if something is changed.
//!
//! - `model` is what is stored: each channel's response to its causes.
//! - `fit` chooses the causes, and fits the linear part one step ahead.
//! - `train` improves the responses together on free runs, adds their networks, and measures how good they are.
//! - `run` rolls the responses forward, for training and for answers alike.

mod fit;
pub(crate) mod model;
mod run;
mod train;

pub(crate) use fit::{Cast, fit_responses, update_response};
pub(crate) use model::Response;
pub(crate) use run::{Course, Forced, Simulation};
pub(crate) use train::{FreeRuns, free_run_rows, train, train_further};
