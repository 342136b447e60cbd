//! What drives what: the channels whose past predicts each channel's next step, and the links that they make.

mod drivers;
mod link;

pub(crate) use drivers::Drivers;
pub use link::Link;
