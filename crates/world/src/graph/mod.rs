//! Which signals belong together: entities, the graph inside each, the roles of their signals, the links between them,
//! and the neighbours and drivers from which each channel's models choose.

mod cluster;
pub(crate) mod drivers;
mod entity;
mod link;
mod neighbours;
mod roles;

pub(crate) use cluster::{WHOLE_SYSTEM, place_alone, place_remaining};
pub(crate) use drivers::Drivers;
pub(crate) use entity::WEAKEST_EDGE;
pub use entity::{Correlation, Edge, Entity};
pub(crate) use link::linked_entities;
pub use link::{Influence, Link};
pub(crate) use neighbours::Neighbours;
pub(crate) use roles::{Declared, rests_and_jumps, role_by_behaviour};
