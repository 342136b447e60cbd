//! Arithmetic that knows nothing of twins. Only this module calls the linear algebra library.

mod adam;
mod conditioning;
mod conjugate_gradients;
mod curvature;
mod gram;
mod kernels;
mod lanes;
mod perceptron;
mod products;
mod selection;
mod statistics;

pub(crate) use adam::{Adam, AdamSettings, Decay};
pub(crate) use conditioning::Moments;
pub(crate) use conjugate_gradients::{Convergence, LinearSystem, conjugate_gradients};
pub(crate) use curvature::Curvature;
pub(crate) use gram::{Folded, Gram, Regressor, errors_into, narrowed, widened};
pub(crate) use kernels::{dot, mix, padded};
pub(crate) use lanes::{LANES, Lanes};
pub(crate) use perceptron::{Activations, BATCH, Perceptron};
pub(crate) use products::{Vectors, greedy_selection, strongest};
pub(crate) use selection::{PENALTY, Selection, gain};
pub(crate) use statistics::{mean, memory, quantile, scattered, seeded, weighted_median};
