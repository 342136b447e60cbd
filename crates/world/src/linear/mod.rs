//! Layer 1: a sparse vector autoregression, and the readings that it implies for any pattern of holes.
//!
//! Each channel has one equation whose error is independent of the others'. An equation may use the same row of
//! earlier channels, which carries the covariance of the errors. The likeliest values for the holes are then those
//! that make the sum of all squared errors least: one positive-definite system. `smooth` solves it over all rows,
//! and `filter` one row at a time.

mod banded;
mod equation;
mod filter;
mod smooth;

pub(crate) use equation::{Equation, EquationModel, NEAR_LAGS};
pub(crate) use filter::Filter;
pub use smooth::Propagation;
pub(crate) use smooth::{smooth, smooth_window};
