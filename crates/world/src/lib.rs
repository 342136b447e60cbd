//! The world twin: how the signals of a system depend on each other, and the answers that follow.
//!
//! [`World::learn`] finds entities and links in a history and fits the models behind [`World::fill`] and
//! [`World::forecast`]. Everything here is synchronous and seeded, does no I/O, and gives the same result on any
//! number of threads.

mod accuracy;
mod data;
mod dynamics;
mod error;
mod estimates;
mod fill;
mod forecast;
mod graph;
mod learn;
mod linear;
mod numeric;
mod trees;
mod world;

pub use accuracy::{Accuracy, Score};
pub use dynamics::Link;
pub use error::WorldError;
pub use estimates::{Estimated, Estimates};
pub use fill::Form;
pub use forecast::Origins;
pub use graph::{Correlation, Edge, Entity};
pub use learn::LearnOptions;
pub use linear::Propagation;
pub use world::World;

pub(crate) fn knob(name: &'static str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect()
    });
    ALL.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}
pub(crate) fn tick(name: &str) {
    static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    if knob("TICK", 0.0) > 0.0 {
        eprintln!("{name} {:.2}", START.elapsed().as_secs_f64());
    }
}
