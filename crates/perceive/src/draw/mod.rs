//! Pictures that show what was perceived.

mod chart;
mod raster;

pub use chart::{Mark, Panel, chart};
pub use raster::Image;
